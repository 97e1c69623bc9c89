"""Two yardsticks that are not policies, because they use what no policy has."""

import math
from enum import Enum
from functools import lru_cache
from typing import Any

import numpy as np

from attention_env.envs.capture import Capture
from attention_env.glimpse import NO_SLOT, covers, measurement_variance
from attention_env.numerics.geometry import cell_centre, clip, squared
from attention_env.numerics.jit import allocating_entry_kernel, kernel
from attention_env.numerics.records import Array, Record, Rows
from attention_env.scenario import Scenario, Spec
from attention_env.scenario.params import Params, SensorParams, make_params
from attention_env.tracking.belief import Track
from attention_env.world.state import Target

_LOOKS_AT_A_FALSE_TRACK = 2  # about how many fruitless looks end one
_DISCOVERY_FRAMES = 10.0  # about how long a target without a track would stay so
_REST = -1


class Reference(Enum):
    FLOOR = "floor"  # every visible target is measured every frame
    GREEDY = "greedy-truth"  # sees the truth, and takes the look that removes most error for the frames it takes


class _Stake(Record):
    """What there is to gain by measuring a target."""

    slot: int  # its track, or NO_SLOT
    error: float  # px²
    variance: float  # px² per axis, as the filter has it
    merged: bool  # with another into one detection, which tells where neither is
    weight: float  # of its error


_STAKE = _Stake.dtype
_model = lru_cache(maxsize=1)(make_params)


def floor_actions(spec: Spec, scenes: int) -> Array:
    """The floor sees all wherever it points, so it rests if it can, and pays for no looks."""
    return _as_actions(spec, np.full(scenes, 0 if spec.look_cost is None else _REST), np.zeros((scenes, 2)))


def greedy_actions(scenario: Scenario, now: Capture) -> Array:
    spec, sees_colour = scenario.spec, scenario.perception == "pixels"
    choices, points = np.zeros(len(now.frame), np.int64), np.zeros((len(now.frame), 2))
    weights = now.targets["alive"] * (now.targets["relevance"] if spec.weighted else 1.0)
    prices = np.full(len(choices), -math.inf) if spec.look_cost is None else spec.look_cost * weights.sum(axis=1)
    _choose_all(_model(spec), sees_colour, now.targets, now.tracks, now.gaze, weights, prices, choices, points)
    return _as_actions(spec, choices, points)


def _as_actions(spec: Spec, choices: Array, points: Array) -> Array:
    if spec.action != "point":
        return np.where(choices == _REST, spec.discrete_actions - 1, choices)
    return points if spec.look_cost is None else np.column_stack([points, np.where(choices == _REST, 1.0, -1.0)])


@kernel
def _pair(
    params: Params, sees_colour: bool, targets: Rows[Target], tracks: Rows[Track], stakes: Rows[_Stake], false: Array
) -> None:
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
        stake.merged = not params.labelled and _merges(sees_colour, targets, index)


@kernel
def _set_weights(priced: bool, weights: Array, tracks: Rows[Track], stakes: Rows[_Stake]) -> None:
    """Against a price, a gain counts for as many frames as it will last: about as many as the error took to grow."""
    for index in range(len(stakes)):
        stake = stakes[index]
        stake.weight = weights[index]
        if priced:
            stake.weight *= _DISCOVERY_FRAMES if stake.slot == NO_SLOT else max(tracks[stake.slot].since_seen, 1.0)


@kernel
def _merges(sees_colour: bool, targets: Rows[Target], index: int) -> bool:
    """Whether the target touches another that the sensor cannot tell from it."""
    target, touching = targets[index], 0
    for other in targets:
        apart = squared(other.x.position - target.x.position, other.y.position - target.y.position)
        alike = not sees_colour or other.colour == target.colour
        touching += other.visible and alike and apart < (other.radius + target.radius) ** 2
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
def _worth(
    params: Params, sensor: SensorParams, targets: Rows[Target], stakes: Rows[_Stake], attended: int, x: float, y: float
) -> float:
    """Of a look at (x, y): a fovea measures all in reach, a spotlight the attended target or else the nearest."""
    total, nearest = 0.0, math.inf
    for index in range(len(targets)):
        target, stake = targets[index], stakes[index]
        own = attended != NO_SLOT and stake.slot == attended
        apart = squared(target.x.position - x, target.y.position - y)
        in_reach = apart <= (sensor.attended_reach if own else sensor.reach) ** 2
        if target.visible and in_reach and covers(sensor, target.x.position, target.y.position):
            removed = stake.weight * _removed(params, stake, measurement_variance(sensor, math.sqrt(apart)))
            if sensor.fovea:
                total += removed
            elif own and sensor.labelled:
                return removed
            elif apart < nearest:
                total, nearest = removed, apart
    return total


@allocating_entry_kernel
def _choose_all(
    task_params: Any,
    sees_colour: bool,
    targets: Any,
    tracks: Any,
    gazes: Any,
    weights: Array,
    prices: Array,
    choices: Array,
    points: Array,
) -> None:
    """`prices` (scenes,) is the worth below which a sensor rests, or -inf if none can."""
    params, slots = task_params[0], tracks.shape[1]
    stakes, false = np.empty(targets.shape[1], _STAKE), np.empty(slots, np.bool_)
    first = 0 if params.points or params.target_actions else slots
    for scene in range(len(choices)):
        gaze, best, priced = gazes[scene], prices[scene], prices[scene] >= 0.0
        sensor, choices[scene] = gaze.sensor, _REST if priced else 0
        _pair(params, sees_colour, targets[scene], tracks[scene], stakes, false)
        _set_weights(priced, weights[scene], tracks[scene], stakes)
        for choice in range(first, slots + params.grid.rows * params.grid.columns * params.searches):
            if choice >= slots:
                x, y = cell_centre(params.grid, choice - slots)
            elif tracks[scene, choice].alive and not tracks[scene, choice].claimed:
                x, y = tracks[scene, choice].x.position, tracks[scene, choice].y.position
            else:
                continue
            if params.points:
                x, y = clip(x, 0.0, params.width), clip(y, 0.0, params.height)
            false_in_view = choice < slots and false[choice] and covers(sensor, x, y)
            x, y = clip(x, sensor.area.left, sensor.area.right), clip(y, sensor.area.top, sensor.area.bottom)
            worth = _worth(params, sensor, targets[scene], stakes, choice if choice < slots else NO_SLOT, x, y)
            if false_in_view:
                worth += 0.5 * params.cutoff**2 / _LOOKS_AT_A_FALSE_TRACK
            worth /= max(math.sqrt(squared(x - gaze.x, y - gaze.y)) / sensor.gaze_speed, 1.0)
            if worth > best:
                best, choices[scene] = worth, choice - first
                points[scene, 0], points[scene, 1] = 2.0 * x / params.width - 1.0, 2.0 * y / params.height - 1.0
