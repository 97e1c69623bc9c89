"""How wrong each track may be, outright and beside the others, and how near it is to scenery and neighbours."""

import math
from typing import Any

import numpy as np

from attention_env.numerics.geometry import clip, squared
from attention_env.numerics.jit import Array, inline_kernel, kernel
from attention_env.observer.layout import COLUMNS
from attention_env.policies.features.view import FAR, View, clearance, put, squash
from attention_env.tracking.kalman import whittle_index

# Columns that are passed on as they are, but tripled and less their usual value.
_PASSED_ON = {
    **dict.fromkeys(("misses", "pursued"), 0.0),
    **dict.fromkeys(("since_seen", "since_looked", "surprise", "relevance"), 1.0),
    **dict.fromkeys(("radius", "confidence"), 1.5),
    **dict.fromkeys(("age", "detections", "overlap", "recent_overlap"), 2.2),
    **dict.fromkeys(("visibility", "visibility_in_2", "visibility_in_6"), 2.7),
}
_COLUMNS, _USUAL = np.array([COLUMNS["tracks"].index(name) for name in _PASSED_ON]), np.array([*_PASSED_ON.values()])
_SCENERY_AFTER, _NEIGHBOURS_AFTER = (-3.0, 1.0, 4.0, 12.0), (0.0, 2.0, 5.0)  # frames
TRACK_FEATURES = len(_PASSED_ON) + 13 + len(_SCENERY_AFTER) + len(_NEIGHBOURS_AFTER)


@kernel
def describe_tracks(coded: Array, view: View, rows: Array) -> None:
    """Fill the first TRACK_FEATURES of each live slot's row."""
    worst, most_doubt = (0.0, 0.0, 0.0, 0.0), 0.0
    for slot in range(len(coded)):
        if view.mask[slot]:
            now, soon, whittle, suspected = _errors(view.tracks[slot], view.suspected[slot])
            worst = max(worst[0], now), max(worst[1], soon), max(worst[2], whittle), max(worst[3], suspected)
            most_doubt = max(most_doubt, view.doubt[slot])
    _find_neighbours(view)

    for slot in range(len(coded)):
        if not view.mask[slot]:
            continue
        track, row, doubt = view.tracks[slot], rows[slot], view.doubt[slot]
        for place in range(len(_COLUMNS)):
            row[place] = 3.0 * coded[slot, _COLUMNS[place]] - _USUAL[place]
        place = len(_COLUMNS)
        for rank, error in enumerate(_errors(track, view.suspected[slot])):
            row[place + rank] = 0.5 * max(math.log(np.float32(error / worst[rank])), -6.0) + 1.0
        variance = track.var_x + track.var_y
        levels = (
            _level(variance, 10.0),
            _level(track.var_vx + track.var_vy, 0.5),
            _level(track.process_noise_x + track.process_noise_y, 0.1),
            _level(squared(track.vx, track.vy) + 0.01, 4.0),
            _level(squared(track.innovation_x, track.innovation_y) + 0.1, 10.0),
            _level(variance / (track.radius**2 + 1e-4), 0.2),
            2.0 * squash(track.since_seen, max(view.whole[0].count, 1.0)) - 1.0,
            3.0 * doubt,
            3.0 * (doubt - most_doubt),
        )
        place = put(row, place + len(worst), levels)
        for frames in _SCENERY_AFTER:
            row[place] = squash(clearance(view, track.x + frames * track.vx, track.y + frames * track.vy), 6.0)
            place += 1
        for when in range(len(_NEIGHBOURS_AFTER)):
            diameters = math.sqrt(view.nearest[when, slot]) / (2.0 * track.radius + 0.01)
            row[place + when] = 2.0 * math.exp(np.float32(-min(diameters, 20.0)))


@inline_kernel
def _errors(track: Any, suspected: float) -> tuple[float, float, float, float]:
    """px²: now, in three frames, as Whittle's index counts it, and with doubt."""
    age, variance = track.since_seen, track.var_x + track.var_y
    pv, vv = track.cov_x_vx + track.cov_y_vy, track.var_vx + track.var_vy
    noise = track.process_noise_x + track.process_noise_y
    whittle = whittle_index(age, pv, vv, noise, variance)
    return max(variance, 1e-4), max(variance + 6.0 * pv + 9.0 * vv, 1e-4), max(whittle, 1e-4), max(suspected, 1e-4)


@inline_kernel
def _find_neighbours(view: View) -> None:
    """Fill `nearest` with squared distances. The present comes last, which puts `x` and `y` back."""
    x, y = view.x, view.y
    for when in range(len(_NEIGHBOURS_AFTER) - 1, -1, -1):
        frames, nearest = _NEIGHBOURS_AFTER[when], view.nearest[when]
        for slot in range(len(x)):
            track = view.tracks[slot]
            x[slot], y[slot], nearest[slot] = track.x + frames * track.vx, track.y + frames * track.vy, FAR * FAR
        for other in range(len(x)):
            if view.mask[other]:
                other_x, other_y, kept = x[other], y[other], nearest[other]
                for slot in range(len(x)):
                    nearest[slot] = min(nearest[slot], squared(x[slot] - other_x, y[slot] - other_y))
                nearest[other] = kept


@inline_kernel
def _level(value: float, typical: float) -> float:
    return clip(0.4 * math.log(np.float32(value / typical + 1e-6)), -3.0, 3.0)
