"""Finding targets in real video by their motion."""

import numpy as np

from attention_env.sensing.pixels import Glance, as_detections
from attention_env.vision.arrays import Array, Frame, resize
from attention_env.vision.detector import MotionDetector

_SALIENCE = 0.4  # of a moving object: about that of a simulated target, so that policies carry over


class VideoEye:
    def __init__(self) -> None:
        self._detect = MotionDetector()

    def glance(self, frame: Frame) -> tuple[Glance, Array]:
        """The next frame's moving objects, and their (n, 4) boxes as left, top, right and bottom."""
        moving = self._detect(frame)
        # The map's pixels are square but for rounding, which in a very long frame adds up.
        pitch = max(frame.shape[:2]) / max(moving.saliency.shape)
        shape = tuple(max(round(side / pitch), 1) for side in frame.shape[:2])
        mask = resize(moving.saliency, shape) > moving.threshold
        found = as_detections(moving.blobs, (0.5, 0.5), 1.0)
        corners, sizes = np.hsplit(moving.blobs.boxes, 2)
        seen = Glance(mask, (pitch / 2, pitch / 2), pitch, found, np.full(len(found), _SALIENCE))
        return seen, np.hstack([corners, corners + sizes])
