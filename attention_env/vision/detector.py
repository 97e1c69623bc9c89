"""Moving objects in a video, in one call for each frame."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from attention_env.vision.arrays import Array, Frame, Map, Mask, Shape, resize
from attention_env.vision.blobs import Blobs, find_blobs, own_threshold, part_neighbours
from attention_env.vision.models import Motion

# Areas in pixels of the working resolution. Between the two, a blob is a fragment if it is far smaller than its peers.
_SPECK, _OBJECT = 8, 40
_FRAGMENT_SHARE = 0.25  # of the median area


@dataclass(frozen=True)
class Detections:
    blobs: Blobs  # in the frame's pixels
    saliency: Map  # at the working resolution
    threshold: float
    frame_shape: Shape
    camera_motion: Array | None = None  # (3, 3) homography from the last frame's pixels to this one's, if it moved

    def mask(self) -> Mask:
        """The moving pixels, at the frame's size."""
        return resize(self.saliency, self.frame_shape) > self.threshold


class MotionDetector:
    """The `motion` model with these settings, a threshold chosen for each frame, and the blobs above it."""

    def __init__(self, **settings: Any) -> None:
        self.model = Motion(**settings)

    def __call__(self, frame: Frame) -> Detections:
        saliency = self.model.coarse(frame)
        threshold = own_threshold(saliency)
        blobs = find_blobs(part_neighbours(saliency > threshold), saliency, min_area=_SPECK)
        if len(blobs):
            blobs = blobs[blobs.areas >= min(_OBJECT, _FRAGMENT_SHARE * float(np.median(blobs.areas)))]
        if (homography := self.model.ego_motion.homography) is not None:
            scale = np.append(np.divide(frame.shape[1::-1], saliency.shape[::-1]), 1)
            homography = scale[:, None] * homography / scale
        return Detections(blobs.rescaled(saliency.shape, frame.shape), saliency, threshold, frame.shape[:2], homography)

    def reset(self) -> None:
        """Forget earlier frames."""
        self.model.reset()
