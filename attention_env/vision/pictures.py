"""Maps and fixations as pictures for people."""

import cv2
import numpy as np

from attention_env.vision.arrays import Array, Frame, Map, resize, to_bytes

_MARK = (0, 255, 255)


def overlay(frame: Frame, saliency: Map, fixations: Array | None = None) -> Frame:
    """The frame under a heat map of any size, with any (n, 2) fixations ringed and joined in order."""
    heat = cv2.cvtColor(cv2.applyColorMap(to_bytes(saliency), cv2.COLORMAP_INFERNO), cv2.COLOR_BGR2RGB)
    opacity = 0.3 + 0.4 * cv2.merge([saliency] * 3)
    glow, through = (resize(cv2.convertScaleAbs(part), frame.shape) for part in (opacity * heat, 255 * (1 - opacity)))
    picture = cv2.add(cv2.multiply(frame, through, scale=1 / 255), glow)
    if fixations is None:
        return picture
    points = np.rint(fixations).astype(np.int32)
    radius, thickness = max(frame.shape) // 40, max(1, max(frame.shape) // 400)
    cv2.polylines(picture, [points], False, _MARK, thickness, cv2.LINE_AA)
    for order, point in enumerate(points.tolist()):
        cv2.circle(picture, point, radius, _MARK, thickness * (1 if order else 2), cv2.LINE_AA)
    return picture
