"""What a look at a place would measure, what the grid shows there, and which cells are worth scoring."""

import math

import numpy as np

from attention_env.numerics.geometry import clip, squared
from attention_env.numerics.jit import Array, inline_kernel, kernel
from attention_env.policies.features.view import USUAL_COUNT, View, clearance, put, squash

PLACE_FEATURES = 13
LINKS = 3
_MEASURED, _NEAR_GOAL, _ON_THE_WAY = range(LINKS)
_SALIENCY, _WAITED = range(2)  # a cell's columns


@kernel
def describe_place(cells: Array, view: View, x: float, y: float, is_cell: bool, row: Array, links: Array) -> None:
    """Fill PLACE_FEATURES of `row`, and LINKS rows of `links`."""
    gaze, whole = view.gaze[0], view.whole[0]
    dx, dy, goal_x, goal_y = x - gaze.x, y - gaze.y, gaze.goal_x - gaze.x, gaze.goal_y - gaze.y
    distance = math.sqrt(squared(dx, dy)) + 1e-3
    share = min(gaze.speed_limit / distance, 1.0)  # of the way that the gaze would get
    measured, removed = _link(view, x, y, gaze.x + share * dx, gaze.y + share * dy, links)
    rows, columns = view.expected.shape
    down, along = _index(y, gaze.height, rows), _index(x, gaze.width, columns)
    features = (
        1.0 * is_cell,
        share,
        2.0 * squash(distance / (gaze.speed_limit + 1e-3), 2.0),
        (dx * goal_x + dy * goal_y) / (distance * (math.sqrt(squared(goal_x, goal_y)) + 1.0)),
        2.0 * squash(removed, whole.most_worth + 1e-6),
        squash(measured, 2.0),
        squash(min(gaze.width / 2 - abs(x), gaze.height / 2 - abs(y)), 30.0),
        squash(clearance(view, x, y), 15.0),
        2.0 * cells[down * columns + along, _SALIENCY],
        2.0 * cells[down * columns + along, _WAITED] - 1.0,
        min(view.expected[down, along], 2.0),
        4.0 * view.unexplained[down, along],
        4.0 * whole.most_unexplained,
    )
    put(row, 0, features)


@inline_kernel
def _link(view: View, x: float, y: float, landing_x: float, landing_y: float, links: Array) -> tuple[float, float]:
    """Returns how many tracks the look would measure, and their worth."""
    gaze, apart, crowd = view.gaze[0], view.apart, USUAL_COUNT / max(view.whole[0].count, USUAL_COUNT)
    for slot in range(len(apart)):
        apart[slot] = squared(landing_x - view.x[slot], landing_y - view.y[slot])
        from_goal, weight = squared(x - view.x[slot], y - view.y[slot]), crowd * view.mask[slot]
        links[_NEAR_GOAL, slot] = weight * 60.0**2 / (60.0**2 + from_goal)
        links[_ON_THE_WAY, slot] = weight * 0.5 * 100.0**2 / (100.0**2 + apart[slot])

    falloff = gaze.falloff if gaze.falloff > 0.0 else 2.0  # a spotlight measures one thing, like a very narrow fovea
    farthest, measured, removed = min(gaze.reach, 25.0 * falloff) ** 2, 0.0, 0.0
    for slot in range(len(apart)):
        if apart[slot] < farthest and view.mask[slot]:
            distance, odds = math.sqrt(apart[slot]), max(view.suspected[slot] / (2.0 * gaze.noise + 1e-6), 1e-6)
            gain = odds / (odds + math.exp(np.float32(2.0 * distance / falloff))) * min(gaze.reach - distance, 1.0)
            links[_MEASURED, slot] = gain
            measured, removed = measured + gain, removed + gain * view.worth[slot]
    return measured, removed


@kernel
def draw_maps(cells: Array, view: View, searches: bool) -> None:
    """Set the grid's saliency beside what the tracks account for."""
    gaze, whole, expected, across = view.gaze[0], view.whole[0], view.expected, view.across
    rows, columns = expected.shape
    expected[:] = 0.0
    for slot in range(len(view.mask)):
        weight = view.mask[slot] * view.tracks[slot].visibility * (1.0 - view.doubt[slot])
        sharpness = 0.5 / (math.sqrt(view.suspected[slot]) + 1.0)
        for column in range(columns):
            across[column] = _share_in(column, gaze.width, columns, view.x[slot], sharpness)
        for row in range(rows):
            down = weight * _share_in(row, gaze.height, rows, view.y[slot], sharpness)
            if down != 0.0:
                for column in range(columns):
                    expected[row, column] += down * across[column]
    most, unexplained = 0.0, view.unexplained.flat
    for cell in range(len(cells)):
        unexplained[cell] = max(cells[cell, _SALIENCY] - 0.7 * expected.flat[cell], 0.0)
        most = max(most, unexplained[cell])
    whole.most_unexplained = most
    if searches:
        _rate_cells(cells, view)


@inline_kernel
def _rate_cells(cells: Array, view: View) -> None:
    """Cells appeal if they are likely to hold a newcomer, or if a fovea there would cover uncertain tracks."""
    gaze, covered, across = view.gaze[0], view.appeal, view.across
    rows, columns = covered.shape
    covered[:] = 0.0
    for slot in range(len(view.mask) if gaze.falloff > 0.0 else 0):
        for column in range(columns):
            across[column] = _cover(_centre(column, gaze.width, columns) - view.x[slot], gaze.falloff)
        for row in range(rows):
            down = view.worth[slot] * _cover(_centre(row, gaze.height, rows) - view.y[slot], gaze.falloff)
            for column in range(columns):
                covered[row, column] += down * across[column]
    most, appeal = 0.0, covered.flat
    for cell in range(len(cells)):
        most = max(most, appeal[cell])
    for cell in range(len(cells)):
        waited = cells[cell, _WAITED]
        promise = view.unexplained.flat[cell] * (0.6 + waited) + 0.1 * waited
        tie_break = 1e-3 * waited - 1e-6 * cell
        appeal[cell] = (1.0 - gaze.labelled) * promise + 0.3 * appeal[cell] / (most + 1e-6) + tie_break


@kernel
def take_best_cell(view: View) -> tuple[int, float, float]:
    """The most appealing cell that is not yet taken, and its centre."""
    best, appeal, gaze = 0, view.appeal.flat, view.gaze[0]
    rows, columns = view.appeal.shape
    for cell in range(rows * columns):
        if appeal[cell] > appeal[best]:
            best = cell
    appeal[best] = -np.inf
    return best, _centre(best % columns, gaze.width, columns), _centre(best // columns, gaze.height, rows)


@inline_kernel
def _centre(index: int, side: float, count: int) -> float:
    return (index + 0.5) * (side / count) - side / 2


@inline_kernel
def _index(position: float, side: float, count: int) -> int:
    return min(max(int((position + side / 2) / (side / count + 1e-6)), 0), count - 1)


@inline_kernel
def _share_in(index: int, side: float, count: int, position: float, sharpness: float) -> float:
    return clip(0.5 + (side / count / 2 - abs(_centre(index, side, count) - position)) * sharpness, 0.0, 1.0)


@inline_kernel
def _cover(offset: float, falloff: float) -> float:
    return 1.0 / (1.0 + (offset / (2.0 * falloff + 1.0)) ** 4)
