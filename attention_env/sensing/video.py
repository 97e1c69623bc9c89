"""Finding targets in real video by their motion."""

from typing import Any, NamedTuple

import numpy as np

from attention_env.sensing.pixels import PeripheralView, as_detections
from attention_env.vision.arrays import Array, Frame, resize
from attention_env.vision.detector import MotionDetector

SALIENCE = 0.4  # of a moving object: about that of a simulated target, so that policies carry over
_FRAGMENT_SHARE = 0.35  # of the area of the box that it is a part of
_FRAGMENT_GAP = 0.2  # of that box's shorter side


class Movement(NamedTuple):
    """What moved in a frame."""

    view: PeripheralView
    boxes: Array  # (n, 4) left, top, right and bottom
    camera: Array | None  # (3, 3) homography since the last frame, if the camera moved


class VideoDetector:
    def __init__(self, **settings: Any) -> None:
        self._detect = MotionDetector(**settings)

    def __call__(self, frame: Frame) -> Movement:
        """For the next frame."""
        moving = self._detect(frame)
        # The map's pixels are square but for rounding, which in a very long frame adds up.
        pitch = max(frame.shape[:2]) / max(moving.saliency.shape)
        shape = tuple(max(round(side / pitch), 1) for side in frame.shape[:2])
        mask = resize(moving.saliency, shape) > moving.threshold
        corners, sizes = np.hsplit(moving.blobs.boxes, 2)
        boxes = np.hstack([corners, corners + sizes])
        whole = _merge_fragments(boxes)
        found = as_detections(moving.blobs[whole], (0.5, 0.5), 1.0)
        seen = PeripheralView(mask, (pitch / 2, pitch / 2), pitch, found, np.full(len(found), SALIENCE))
        return Movement(seen, boxes[whole], moving.camera_motion)


def _merge_fragments(boxes: Array) -> Array:
    """Grow each box, largest first, over the far smaller ones beside it. Returns (n,) bool: those that remain."""
    remains, areas = np.ones(len(boxes), np.bool_), (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
    for index, box in enumerate(boxes):
        gaps = np.maximum(box[:2] - boxes[:, 2:], boxes[:, :2] - box[2:]).max(axis=1)
        parts = remains & (areas < _FRAGMENT_SHARE * areas[index]) & (gaps < _FRAGMENT_GAP * min(box[2:] - box[:2]))
        if remains[index] and parts.any():
            remains &= ~parts
            parts[index] = True
            box[:] = *boxes[parts, :2].min(axis=0), *boxes[parts, 2:].max(axis=0)
    return remains
