"""Two yardsticks that are not policies, because they use what no policy has."""

import math
from enum import Enum
from functools import lru_cache
from typing import Any

import numpy as np

from attention_env.envs.capture import Capture
from attention_env.glimpse import NO_SLOT, measurement_variance
from attention_env.numerics.geometry import cell_centre, clip, squared
from attention_env.numerics.jit import allocating_entry_kernel, kernel
from attention_env.numerics.records import Array, Record, Rows
from attention_env.scenario import Spec
from attention_env.scenario.params import Params, make_params
from attention_env.tracking.belief import Track
from attention_env.world.state import Target


class Reference(Enum):
    FLOOR = "floor"  # every visible target is measured every frame
    GREEDY = "greedy-truth"  # sees the truth, and takes the look that removes most error for the frames it takes


class _Stake(Record):
    """What there is to gain by measuring a target."""

    slot: int  # its track, or NO_SLOT
    error: float  # px²
    variance: float  # px² per axis, as the filter has it
    merged: bool  # with another into one detection, which tells where neither is


_STAKE = _Stake.dtype
_model = lru_cache(maxsize=1)(make_params)


def greedy_actions(spec: Spec, now: Capture) -> Array:
    choices, points = np.zeros(len(now.frame), np.int64), np.zeros((len(now.frame), 2))
    _choose_all(_model(spec), now.targets, now.tracks, now.gaze, choices, points)
    return points if spec.action == "point" else choices


@kernel
def _weigh(params: Params, targets: Rows[Target], tracks: Rows[Track], stakes: Rows[_Stake], false: Array) -> None:
    """Pair each target with its own track or, where there are no labels, the nearest that is still free."""
    for slot in range(len(tracks)):
        false[slot] = tracks[slot].alive
    for index in range(len(targets)):
        target, stake = targets[index], stakes[index]
        stake.slot, stake.error = NO_SLOT, math.inf if params.labelled else params.cutoff**2
        for slot in range(len(tracks) * target.alive):
            track = tracks[slot]
            error = squared(track.x.position - target.x.position, track.y.position - target.y.position)
            if false[slot] and error < stake.error and (slot == index or not params.labelled):
                stake.slot, stake.error, stake.variance = slot, error, 0.5 * (track.x.cov.pp + track.y.cov.pp)
        if stake.slot != NO_SLOT:
            false[stake.slot] = False
        stake.merged = not params.labelled and _touches_another(targets, index)


@kernel
def _touches_another(targets: Rows[Target], index: int) -> bool:
    target, touching = targets[index], 0
    for other in targets:
        apart = squared(other.x.position - target.x.position, other.y.position - target.y.position)
        touching += other.visible and apart < (other.radius + target.radius) ** 2
    return touching > 1  # it touches itself


@kernel
def _removed(params: Params, stake: _Stake, noise: float) -> float:
    """The squared error that a measurement of this variance is expected to remove."""
    if stake.merged:
        return 0.0
    if stake.slot == NO_SLOT:
        return 0.5 * params.cutoff**2 - 2.0 * noise
    gain = stake.variance / (stake.variance + noise)
    return stake.error * gain * (2.0 - gain) - 2.0 * gain**2 * noise


@kernel
def _worth(params: Params, targets: Rows[Target], stakes: Rows[_Stake], attended: int, x: float, y: float) -> float:
    """Of a look at (x, y): a fovea measures all in reach, a spotlight the attended target or else the nearest."""
    sensor, total, nearest = params.sensor, 0.0, math.inf
    for index in range(len(targets)):
        target, stake = targets[index], stakes[index]
        own = attended != NO_SLOT and stake.slot == attended
        apart = squared(target.x.position - x, target.y.position - y)
        if target.visible and apart <= (sensor.attended_reach if own else sensor.reach) ** 2:
            removed = _removed(params, stake, measurement_variance(sensor, math.sqrt(apart)))
            if sensor.fovea:
                total += removed
            elif own and sensor.labelled:
                return removed
            elif apart < nearest:
                total, nearest = removed, apart
    return total


@allocating_entry_kernel
def _choose_all(task_params: Any, targets: Any, tracks: Any, gazes: Any, choices: Array, points: Array) -> None:
    params, slots = task_params[0], tracks.shape[1]
    stakes, false = np.empty(targets.shape[1], _STAKE), np.empty(slots, np.bool_)
    first = 0 if params.points or params.target_actions else slots
    for scene in range(len(choices)):
        _weigh(params, targets[scene], tracks[scene], stakes, false)
        gaze, best = gazes[scene], -math.inf
        for choice in range(first, slots + params.grid.rows * params.grid.columns * params.searches):
            if choice >= slots:
                x, y = cell_centre(params.grid, choice - slots)
            elif tracks[scene, choice].alive:
                x, y = tracks[scene, choice].x.position, tracks[scene, choice].y.position
            else:
                continue
            if params.points:
                x, y = clip(x, 0.0, params.width), clip(y, 0.0, params.height)
            worth = _worth(params, targets[scene], stakes, choice if choice < slots else NO_SLOT, x, y)
            if choice < slots and false[choice]:  # so many fruitless looks end a false track
                worth += 0.5 * params.cutoff**2 / params.filter.drop_after_misses
            worth /= max(math.sqrt(squared(x - gaze.x, y - gaze.y)) / params.sensor.gaze_speed, 1.0)
            if worth > best:
                best, choices[scene] = worth, choice - first
                points[scene, 0], points[scene, 1] = 2.0 * x / params.width - 1.0, 2.0 * y / params.height - 1.0
