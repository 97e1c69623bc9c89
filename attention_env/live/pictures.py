"""Tracks and the look, drawn over a frame."""

import colorsys
from collections import deque

import cv2
import numpy as np
from numpy.typing import NDArray

from attention_env.live.answers import Look, Track

_TRAIL = 25  # frames
_GAZE = (255, 255, 255)
_OUT_OF_REACH = 0.7  # of its brightness is left to what the look does not reach
_GOLDEN_TURN = 0.381966  # between the hues of successive tracks, so that no two near in number look alike


class Annotator:
    """A box is bold in the frames in which its track is measured, and thin while it is predicted."""

    def __init__(self, reach: float) -> None:
        self._reach = reach
        self._trails: dict[int, deque[tuple[float, float]]] = {}

    def __call__(self, frame: NDArray[np.uint8], look: Look, tracks: list[Track]) -> NDArray[np.uint8]:
        line = max(round(max(frame.shape) / 800), 1)
        gaze, reach = (round(look.point[0]), round(look.point[1])), round(min(self._reach, 2 * max(frame.shape)))
        picture = cv2.convertScaleAbs(frame, alpha=_OUT_OF_REACH)
        cv2.copyTo(frame, cv2.circle(np.zeros(frame.shape[:2], np.uint8), gaze, reach, 1, cv2.FILLED), picture)
        cv2.drawMarker(picture, gaze, _GAZE, cv2.MARKER_CROSS, 12 * line, line)

        self._trails = {track.id: self._trails.get(track.id, deque(maxlen=_TRAIL)) for track in tracks}
        for track in tracks:
            colour = [255 * level for level in colorsys.hsv_to_rgb(track.id * _GOLDEN_TURN % 1, 0.7, 1)]
            left, top, right, bottom = map(round, track.box)
            self._trails[track.id].append((track.x, track.y))
            cv2.polylines(picture, [np.rint(self._trails[track.id]).astype(np.int32)], False, colour, line, cv2.LINE_AA)
            cv2.rectangle(picture, (left, top), (right, bottom), colour, line * (1 + track.measured))
            label_at = (left, max(top - 4 * line, 12 * line))
            cv2.putText(
                picture,
                str(track.id),
                label_at,
                cv2.FONT_HERSHEY_SIMPLEX,
                max(frame.shape) / 2000 + 0.15,
                colour,
                line,
                cv2.LINE_AA,
            )
        return np.asarray(picture, np.uint8)
