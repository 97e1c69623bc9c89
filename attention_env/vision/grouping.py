"""From two frames to moving objects and their velocities (Singh 2.4, 3 and 7)."""

from dataclasses import dataclass

import cv2
import numpy as np

from attention_env.vision.arrays import Array, Frame, Mask
from attention_env.vision.camera import track_points
from attention_env.vision.features import value

_SIMILAR = 12  # grey levels between neighbours of one group
_CHANGED = 16  # grey levels between frames
_SMALLEST_GROUP = 12  # pixels
_LARGEST_SHARE = 0.2  # of the frame; a larger group is backdrop
_CHANGED_SHARE = 0.03  # of a group; a plain object changes only at its rim
_MOST_CORNERS = 150
_NEIGHBOURS = np.ones((3, 3), np.uint8)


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
    corners = cv2.goodFeaturesToTrack(later, _MOST_CORNERS, 0.005, 5, mask=near)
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
