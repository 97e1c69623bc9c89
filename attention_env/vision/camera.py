"""The camera's own motion, and the optical flow that is left when it is taken out."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from attention_env.vision.arrays import Array, Map, Shape, length, resize

_GRID = 10  # points along each side
_AGREEING_SHARE = 0.2  # of the grid; a few objects on a plain backdrop must not pass for the scene
_INLIER_ERROR = 0.5  # pixels
_STILL = 0.3  # pixels
_KEYFRAME_LIFE = 25  # frames
_FLOW_SCALE = 0.6  # flow is smooth, so it is found on smaller copies
_SMALLEST_FLOW = 32  # pixels a side; DIS fails on less


@dataclass(frozen=True)
class CameraMove:
    homography: Array | None = None  # (3, 3), from the last frame to this one; None for a still camera
    parallax: float = 0.0  # the share of the scene that the homography does not explain

    def follow(self, image: Array) -> Array:
        """An image of the last frame, as this frame would show it."""
        if self.homography is None:
            return image
        return cv2.warpPerspective(image, self.homography, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)

    def align(self, last: Array, current: Array) -> Array:
        """As `follow`, with what has just come into view taken from the current image, so that it shows no change."""
        if self.homography is None:
            return last
        size = last.shape[1::-1]
        return cv2.warpPerspective(last, self.homography, size, current.copy(), borderMode=cv2.BORDER_TRANSPARENT)

    def uncovered(self, shape: Shape) -> Array:
        """The pixels that have just come into view."""
        seen: Array = np.ones(shape[:2], np.uint8)
        if self.homography is not None:
            seen = cv2.warpPerspective(seen, self.homography, shape[1::-1], flags=cv2.INTER_NEAREST)
        return np.logical_not(seen)


class Camera:
    """Tracks a grid of points from a keyframe, so that a drift too slow to see between two frames adds up."""

    def __init__(self, grey: Array) -> None:
        self._keyframe, self._age = grey, 0

    def track(self, grey: Array) -> CameraMove:
        gain = (cv2.mean(grey)[0] + 1) / (cv2.mean(self._keyframe)[0] + 1)  # or a change of light looks like motion
        move = _register(cv2.convertScaleAbs(self._keyframe, alpha=gain), grey)
        self._age += 1
        if move is None or move.homography is not None or self._age >= _KEYFRAME_LIFE:
            self._keyframe, self._age = grey, 0
        return move or CameraMove()


def track_points(before: Array, after: Array, points: Array, levels: int = 3) -> tuple[Array, Array]:
    """Pyramidal Lucas-Kanade on (n, 2) points: where those that could be followed were, and where they are."""
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        before, after, points, points.copy(), winSize=(16, 16), maxLevel=levels, criteria=stop, minEigThreshold=1e-3
    )
    return points[found[:, 0] == 1], moved[found[:, 0] == 1]


def flow_speed(before: Array, after: Array) -> Map:
    """Pixels moved between two grey frames, at each pixel of the later one, by dense inverse search."""
    shape = tuple(max(round(_FLOW_SCALE * side), _SMALLEST_FLOW) for side in after.shape)
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    search.setFinestScale(1)
    flow = search.calc(resize(after, shape), resize(before, shape), None)  # type: ignore[call-overload]
    flow[..., 0] *= after.shape[1] / shape[1]
    flow[..., 1] *= after.shape[0] / shape[0]
    return resize(length(flow), after.shape)


def _register(before: Array, after: Array) -> CameraMove | None:
    """None if too little of the scene can be followed to tell."""
    grid = _grid(after.shape)
    start, end = track_points(before, after, grid)
    needed = _AGREEING_SHARE * len(grid)
    if len(start) < needed:
        return None
    if np.median(np.linalg.norm(end - start, axis=1)) < _STILL:
        return CameraMove()
    homography, inliers = cv2.findHomography(start, end, cv2.RANSAC, 2 * _INLIER_ERROR, maxIters=100)
    if homography is None or inliers.sum() < needed:
        return None
    error = np.linalg.norm(cv2.perspectiveTransform(start[None], homography)[0] - end, axis=1)
    return CameraMove(homography, float(np.mean(error > _INLIER_ERROR)))


@lru_cache(maxsize=8)
def _grid(shape: Shape) -> Array:
    steps = (np.arange(_GRID) + 0.5) / _GRID
    return np.dstack(np.meshgrid(steps * shape[1], steps * shape[0])).reshape(-1, 2).astype(np.float32)
