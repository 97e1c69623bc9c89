"""Optical flow: the camera's own motion, and the objects that move against it (Singh 2.4, 3 and 7)."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from attention_env.vision.arrays import Array, Frame, Map, Mask, Shape, length, resize
from attention_env.vision.features import value

_GRID = 10  # points along each side
_AGREEING_SHARE = 0.2  # of the grid; a few objects on a plain backdrop must not pass for the scene
_INLIER_ERROR = 0.5  # pixels
_STILL = 0.3  # pixels; a smaller median shift is noise
_KEYFRAME_LIFE = 25  # frames, after which the scene has changed too much to register against
_FLOW_SCALE = 0.6  # flow is smooth, so it is found on smaller copies
_SMALLEST_FLOW = 32  # pixels a side; DIS fails on less

_SIMILAR = 12  # grey levels between neighbours of one group
_CHANGED = 16  # grey levels between frames
_SMALLEST_GROUP = 12  # pixels
_LARGEST_SHARE = 0.2  # of the frame; a larger group is backdrop
_CHANGED_SHARE = 0.03  # of a group; a plain object changes only at its rim
_MOST_CORNERS = 150  # bounds the cost of a frame
_CORNER_QUALITY, _CORNER_SPACING = 0.005, 5  # a share of the best corner's; pixels
_SPREAD = np.radians(25)  # σ of each component of the mixture over directions
_DIRECTIONS = np.radians(np.arange(0, 360, 5))
_NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class EgoMotion:
    """How the camera's own motion shifted the picture."""

    homography: Array | None = None  # (3, 3), from the last frame to this one; None for a still camera
    parallax: float = 0.0  # the share of the scene that the homography does not explain

    def warp(self, image: Array) -> Array:
        """An image of the last frame, as this frame would show it."""
        if self.homography is None:
            return image
        return cv2.warpPerspective(image, self.homography, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)

    def align(self, last: Array, current: Array) -> Array:
        """As `warp`, with what has just come into view taken from the current image, so that it shows no change."""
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


class EgoMotionEstimator:
    """Tracks a grid of points from a keyframe, so that a drift too slow to see between two frames adds up."""

    def __init__(self, grey: Array) -> None:
        self._keyframe, self._age = grey, 0

    def update(self, grey: Array) -> EgoMotion:
        gain = (cv2.mean(grey)[0] + 1) / (cv2.mean(self._keyframe)[0] + 1)  # or a change of light looks like motion
        move = _register(cv2.convertScaleAbs(self._keyframe, alpha=gain), grey)
        self._age += 1
        if move is None or move.homography is not None or self._age >= _KEYFRAME_LIFE:
            self._keyframe, self._age = grey, 0
        return move or EgoMotion()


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


def _register(before: Array, after: Array) -> EgoMotion | None:
    """None if too little of the scene can be followed to tell."""
    grid = _grid(after.shape)
    start, end = track_points(before, after, grid)
    needed = _AGREEING_SHARE * len(grid)
    if len(start) < needed:
        return None
    if np.median(np.linalg.norm(end - start, axis=1)) < _STILL:
        return EgoMotion()
    homography, inliers = cv2.findHomography(start, end, cv2.RANSAC, 2 * _INLIER_ERROR, maxIters=100)
    if homography is None or inliers.sum() < needed:
        return None
    error = np.linalg.norm(cv2.perspectiveTransform(start[None], homography)[0] - end, axis=1)
    return EgoMotion(homography, float(np.mean(error > _INLIER_ERROR)))


@lru_cache(maxsize=8)
def _grid(shape: Shape) -> Array:
    steps = (np.arange(_GRID) + 0.5) / _GRID
    return np.dstack(np.meshgrid(steps * shape[1], steps * shape[0])).reshape(-1, 2).astype(np.float32)


@dataclass(frozen=True)
class MovingObjects:
    labels: Array  # (height, width): 0, or 1 + the object's row below
    centres: Array  # (n, 2) x, y
    velocities: Array  # (n, 2) pixels a frame
    shares: Array  # (n,) of the motion segment that the object is part of, by area


def colour_groups(frame: Frame) -> Array:
    """Label the pixels from 1, so that neighbours of similar colour share a label."""
    height, width = frame.shape[:2]
    graph = np.zeros((2 * height - 1, 2 * width - 1), np.uint8)  # pixels at even places, with their links between
    graph[::2, ::2] = 1
    if width > 1:
        graph[::2, 1::2] = _within(frame[:, 1:], frame[:, :-1], _SIMILAR)
    if height > 1:
        graph[1::2, ::2] = _within(frame[1:], frame[:-1], _SIMILAR)
    return np.ascontiguousarray(cv2.connectedComponents(graph, connectivity=4)[1][::2, ::2])


def moving_objects(before: Frame, after: Frame, slowest: float) -> MovingObjects:
    """The objects of the later frame, each with the mean flow of its corners, if that reaches `slowest` pixels."""
    parts, segments = _moving_parts(before, after)
    inside = np.flatnonzero(parts)
    _, first, part, areas = np.unique(parts.ravel()[inside], return_index=True, return_inverse=True, return_counts=True)
    segment = segments.ravel()[inside[first]]
    parts.ravel()[inside] = part + 1

    points, flow = _corner_flow(before, after, parts > 0)
    x, y = np.rint(points).astype(int).T
    at_corner = parts[y, x]
    at_corner = np.where(at_corner, at_corner, _widened(parts)[y, x]) - 1  # corners lie on outlines
    own, corners = _means(at_corner, flow, len(areas))
    of_segment, _ = _means(segment[at_corner], flow, segments.max() + 1)
    velocities = np.where(corners[:, None] > 0, own, of_segment[segment])

    moving = np.linalg.norm(velocities, axis=1) >= slowest
    parts.ravel()[inside] = (moving.cumsum() * moving)[part]
    centres, _ = _means(part, np.column_stack(np.divmod(inside, parts.shape[1])[::-1]), len(areas))
    shares = areas / np.bincount(segment, areas)[segment]
    return MovingObjects(parts, centres[moving], velocities[moving], shares[moving])


def rarity(objects: MovingObjects, radius: float) -> Array:
    """1 - P(g) of equation 5 for each object, g being the nearest component of a mixture over directions.

    The components lie at the modes of the directions' density, which also settles their number. P(g) is g's share of
    the motion segments within `radius`. The still scene counts as one more, or a lone mover would score nothing.
    """
    if not len(objects.shares):
        return np.empty(0)
    headings = np.arctan2(objects.velocities[:, 1], objects.velocities[:, 0])
    closeness = np.cos(headings[:, None] - _DIRECTIONS)
    density = objects.shares @ np.exp((closeness - 1) / _SPREAD**2)
    modes = (density >= np.roll(density, 1)) & (density >= np.roll(density, -1))
    component = closeness[:, modes].argmax(axis=1)

    places = objects.centres @ (1, 1j)
    votes = (abs(places[:, None] - places) <= radius) * objects.shares
    alike = (votes * (component[:, None] == component)).sum(axis=1)
    return 1 - alike / (votes.sum(axis=1) + 1)  # type: ignore[no-any-return]


def _moving_parts(before: Frame, after: Frame) -> tuple[Array, Array]:
    """Labels of the colour groups that changed, and of the motion segments that touching ones form.

    Texture breaks into groups too small to follow, so all the changed texture of one segment is one part.
    """
    changed = ~_within(before, after, _CHANGED)
    groups = colour_groups(after)
    areas = np.bincount(groups.ravel())
    plain = (areas >= _SMALLEST_GROUP) & (areas <= _LARGEST_SHARE * groups.size)
    plain &= np.bincount(groups[changed], minlength=len(areas)) >= _CHANGED_SHARE * areas
    in_plain = plain.take(groups)
    texture = changed & (areas < _SMALLEST_GROUP).take(groups)
    moving = cv2.morphologyEx((in_plain | texture).view(np.uint8), cv2.MORPH_CLOSE, _NEIGHBOURS)
    moving = cv2.morphologyEx(moving, cv2.MORPH_OPEN, _NEIGHBOURS)
    count, segments = cv2.connectedComponents(moving)
    return np.where(in_plain, groups + count, segments) * moving, segments


def _corner_flow(before: Frame, after: Frame, moving: Mask) -> tuple[Array, Array]:
    """(n, 2) corners in or beside the moving pixels of the later frame, and the (n, 2) flow that brought them."""
    earlier, later = (cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in (before, after))
    near = cv2.dilate(moving.view(np.uint8), _NEIGHBOURS)
    corners = cv2.goodFeaturesToTrack(later, _MOST_CORNERS, _CORNER_QUALITY, _CORNER_SPACING, mask=near)
    if corners is None:
        return np.empty((0, 2)), np.empty((0, 2))
    now, then = track_points(later, earlier, corners.reshape(-1, 2), levels=1)
    return now, now - then


def _within(first: Frame, second: Frame, limit: int) -> Mask:
    return value(cv2.absdiff(first, second)) <= limit


def _widened(labels: Array) -> Array:
    return cv2.dilate(labels.astype(np.float32), _NEIGHBOURS).astype(np.int32)


def _means(labels: Array, vectors: Array, count: int) -> tuple[Array, Array]:
    """The mean (x, y) vector and the number of members of each label."""
    members = np.bincount(labels, minlength=count)
    sums = np.column_stack([np.bincount(labels, axis, count) for axis in vectors.T])
    return sums / np.maximum(members, 1)[:, None], members
