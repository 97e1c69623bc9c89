"""One scene's observation, decoded, with what several features need.

Lengths are in px of a 500 px scene, whatever the real size, because the observation is scaled that way. Positions
are measured from the scene's centre.
"""

from typing import Any, NamedTuple

import numpy as np

from attention_env.numerics.geometry import clip
from attention_env.numerics.jit import Array, Record, inline_kernel, kernel
from attention_env.observer.coding import GAZE_CODES, ROOTED, SCENERY_CODES, TRACK_CODES, decode_rows
from attention_env.observer.layout import COLUMNS
from attention_env.observer.observation import Observation

FAR = 1e4  # px: beyond anything that matters, and safe to square
USUAL_COUNT = 12.0  # tracks

_KEYS = ("tracks", "gaze", "scenery")
_TRACK, _GAZE, _BOX = (np.dtype([(name, np.float64) for name in COLUMNS[key]], align=True) for key in _KEYS)
_TRACK_COLUMNS, _GAZE_COLUMNS, _BOX_COLUMNS = (len(COLUMNS[key]) for key in _KEYS)
_CENTRED = np.float32(1.0), np.float32(0.0), np.float32(0.0)  # the `Scale` of a 500 px scene about its centre


class Whole(Record):
    count: float  # of tracks
    most_worth: float
    most_unexplained: float


class View(NamedTuple):
    """Scratch space. What is read for each pair of tracks has an array of its own, so that those loops vectorise."""

    plain: tuple[Array, Array, Array]  # (rows, columns): the same memory as the next three
    tracks: Any  # (slots,) records with the observation's columns
    gaze: Any  # (1,)
    boxes: Any  # (pieces,)
    whole: Any  # (1,) Whole
    mask: Array  # (slots,), like the next six
    x: Array
    y: Array
    doubt: Array  # from 0 to 1: a poor overlap with something that should be in view
    suspected: Array  # px²: what the filter thinks, plus what doubt suggests
    worth: Array  # px²: the part of that which a look could see
    apart: Array
    nearest: Array  # (3, slots)
    expected: Array  # (rows, columns), like the next two: how many tracks should show in each cell
    unexplained: Array  # saliency beyond that
    appeal: Array
    across: Array  # (columns,)


def new_view(slots: int, pieces: int, columns: int, rows: int) -> View:
    plain = np.empty((slots, _TRACK_COLUMNS)), np.empty((1, _GAZE_COLUMNS)), np.empty((pieces, _BOX_COLUMNS))
    records = np.frombuffer(plain[0], _TRACK), np.frombuffer(plain[1], _GAZE), np.frombuffer(plain[2], _BOX)
    each, maps = np.empty((10, slots)), np.empty((3, rows, columns))
    of_slots = each[0], each[1], each[2], each[3], each[4], each[5], each[6], each[7:]
    return View(plain, *records, Whole.zeros(1), *of_slots, maps[0], maps[1], maps[2], np.empty(columns))


@kernel
def read_scene(observation: Observation, scene: int, view: View) -> None:
    _decode(TRACK_CODES, observation.tracks[scene], view.plain[0])
    _decode(GAZE_CODES, observation.gaze[scene : scene + 1], view.plain[1])
    _decode(SCENERY_CODES, observation.scenery[scene], view.plain[2])
    whole = view.whole[0]
    whole.count = whole.most_worth = 0.0
    for slot in range(len(view.tracks)):
        track, live = view.tracks[slot], observation.mask[scene, slot]
        view.mask[slot], view.x[slot], view.y[slot] = live, track.x, track.y
        view.doubt[slot] = (1.0 - 0.5 * (track.overlap + track.recent_overlap)) ** 2 * track.visibility
        view.suspected[slot] = track.var_x + track.var_y + view.doubt[slot] * (2.0 * track.radius) ** 2
        view.worth[slot] = view.suspected[slot] * track.visibility * live
        whole.count += live
        whole.most_worth = max(whole.most_worth, view.worth[slot])


@inline_kernel
def _decode(table: Array, coded: Array, plain: Array) -> None:
    decode_rows(table, _CENTRED, coded, plain)
    for row in range(len(coded)):
        for column in range(table.shape[1]):
            limit = FAR * FAR if table[ROOTED, column] else FAR
            plain[row, column] = clip(plain[row, column], -limit, limit)


@inline_kernel
def clearance(view: View, x: float, y: float) -> float:
    """px to the nearest piece of scenery, negative inside one."""
    least = np.inf
    for box in view.boxes:
        outside = max(max(box.left - x, x - box.right), max(box.top - y, y - box.bottom))
        least = min(least, outside + FAR * (box.right <= box.left))
    return least


@inline_kernel
def squash(value: float, typical: float) -> float:
    return value / (abs(value) + typical)


@inline_kernel
def put(row: Array, start: int, values: tuple[float, ...]) -> int:
    """Returns where the next values go."""
    for place in range(len(values)):
        row[start + place] = values[place]
    return start + len(values)
