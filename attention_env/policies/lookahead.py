"""The planner: it estimates what each look would save, and searches for the route that saves most."""

import math
from collections.abc import Sequence
from functools import lru_cache
from threading import get_ident
from typing import Any, NamedTuple

import numpy as np

from attention_env.numerics.geometry import cell_centre, share_before, squared
from attention_env.numerics.jit import entry_kernel, inline_kernel, kernel
from attention_env.numerics.records import Array, Record, Rows
from attention_env.numerics.threads import spread
from attention_env.observer.encoding import CELL_CODES, GAZE_CODES, SCENERY_CODES, TRACK_CODES, decode_rows, scale_of
from attention_env.observer.layout import GazeRow
from attention_env.observer.observation import Observation
from attention_env.policies.decoding import Table, as_record, can_attend, new_table, run, worth_searching
from attention_env.policies.prospects import MOST_CELLS, LookaheadSettings, Prospect, value_cells, value_track
from attention_env.policies.protocol import HandWrittenPolicy
from attention_env.policies.tasks import Task
from attention_env.scenario.params import Params

_BEARINGS = 16  # moves that fall short of their goals in much the same direction are tried once
_TWO_SIGMA = 1.4  # along one axis, in root-mean-square errors over both: about √2
_TINY = 1e-12  # px², so that nothing is divided by 0
_NONE = -1


class Route(Record):
    first: int  # the choice that it starts with
    x: float  # where it ends
    y: float
    gain: float  # px² frames, discounted
    promise: float  # the gain, and a guess at what could follow


class Beam(NamedTuple):
    """The best routes of one depth."""

    routes: Any  # (width,) Route
    left: Array  # (width, prospects): the share of each prospect's error that a route leaves


class LookaheadPolicy(HandWrittenPolicy):
    def _set_task(self, task: Task) -> None:
        super()._set_task(task)
        self._record = as_record(self.settings)

    def _choose(self, batch: Observation, deterministic: bool) -> Array:
        spec, choices = self.spec, np.empty(len(batch.mask), np.int64)

        def work(scenes: Array) -> None:
            scratch = _scratch(get_ident(), spec.slots, batch.cells.shape[1], spec.scenery_slots, self.settings.width)
            run(_plan_all, self._record, self.params, batch, scenes, choices, *scratch)

        spread(work, np.arange(len(choices)), 4 * spec.slots)
        return choices


@lru_cache(maxsize=64)
def _scratch(thread: int, slots: int, cells: int, pieces: int, width: int) -> Sequence[Any]:
    """The last arguments of `_plan_all`, for one thread."""
    most = slots + MOST_CELLS
    tables = new_table("tracks", slots), new_table("gaze", 1), new_table("scenery", pieces), new_table("cells", cells)
    beams = [Beam(Route.zeros(width), np.ones((width, most))) for _ in range(2)]
    return *tables, np.empty(cells), Prospect.zeros(most), *beams, np.empty(most)


@entry_kernel
def _plan_all(
    records: Any,
    task_params: Any,
    batch: Observation,
    scenes: Array,
    choices: Array,
    tracks: Table,
    gaze: Table,
    scenery: Table,
    cells: Table,
    per_cell: Array,
    prospects: Any,
    beam: Beam,
    spare: Beam,
    trial: Array,
) -> None:
    settings, params, slots = records[0], task_params[0], len(tracks.rows)
    scale = scale_of(params)
    for scene in scenes:
        decode_rows(TRACK_CODES, scale, batch.tracks[scene], tracks.values)
        decode_rows(GAZE_CODES, scale, batch.gaze[scene : scene + 1], gaze.values)
        decode_rows(SCENERY_CODES, scale, batch.scenery[scene], scenery.values)
        mask, count = batch.mask[scene], 0
        for slot in range(slots):
            if mask[slot] > 0 and can_attend(params, tracks.rows[slot]):
                value_track(settings, params, scenery.rows, tracks.rows[slot], slot, prospects[count])
                count += 1
        if worth_searching(params, gaze.rows[0], tracks.rows, mask):
            decode_rows(CELL_CODES, scale, batch.cells[scene], cells.values)
            count += value_cells(settings, params, tracks.rows, mask, cells.rows, per_cell, prospects[count:])
        choices[scene] = _beam_search(settings, params, gaze.rows[0], slots, prospects[:count], beam, spare, trial)


@kernel
def _beam_search(
    settings: LookaheadSettings,
    params: Params,
    gaze: GazeRow,
    slots: int,
    prospects: Rows[Prospect],
    beam: Beam,
    spare: Beam,
    trial: Array,
) -> int:
    """The first choice of the best route. The two beams and `trial` (prospects,) are scratch."""
    speed, goals = params.sensor.gaze_speed, len(prospects)
    if params.searches and params.sensor.fovea:  # it may do best between targets, so every cell's centre is a goal too
        goals += params.grid.columns * params.grid.rows
    _empty(beam)
    start = beam.routes[0]
    start.first, start.x, start.y, start.gain, start.promise = _NONE, gaze.x, gaze.y, 0.0, 0.0
    for index in range(len(prospects)):
        beam.left[0, index] = 1.0

    for depth in range(settings.depth if speed < math.inf else 1):
        _empty(spare)
        discount = math.exp(-settings.impatience * depth)
        for parent in range(len(beam.routes)):
            route, tried = beam.routes[parent], 0
            if not route.promise > -math.inf:
                continue
            for goal in range(goals):
                if goal < len(prospects):
                    prospect = prospects[goal]
                    choice, x, y = prospect.choice, prospect.x + depth * prospect.vx, prospect.y + depth * prospect.vy
                else:
                    choice = slots + goal - len(prospects)
                    x, y = cell_centre(params.grid, goal - len(prospects))
                attended, distance = goal, math.sqrt(squared(x - route.x, y - route.y))
                if distance > speed:
                    bearing = 1 << int(_BEARINGS * (math.atan2(y - route.y, x - route.x) / math.tau + 0.5))
                    if tried & bearing and (depth > 0 or goal >= len(prospects)):
                        continue
                    tried, attended, share = tried | bearing, _NONE, speed / distance
                    x, y = route.x + share * (x - route.x), route.y + share * (y - route.y)
                gain = _look_gain(settings, params, slots, prospects, depth, x, y, attended, beam.left[parent], trial)
                promise = gain = route.gain + discount * gain
                if speed < math.inf:
                    promise += discount * _remaining_gain(settings, params, prospects, x, y, trial)
                _offer(spare, choice if depth == 0 else route.first, x, y, gain, promise, trial[: len(prospects)])
        beam, spare = spare, beam

    best = beam.routes[0]
    for route in beam.routes:
        if route.promise > best.promise:
            best = route
    if best.promise > -math.inf:
        return int(best.first)
    return slots if params.searches else 0


@inline_kernel
def _empty(beam: Beam) -> None:
    for route in beam.routes:
        route.promise = -math.inf


@inline_kernel
def _offer(beam: Beam, first: int, x: float, y: float, gain: float, promise: float, left: Array) -> None:
    """Put a route in the place of the beam's worst, if it is better."""
    worst = 0
    for place in range(len(beam.routes)):
        worst = place if beam.routes[place].promise < beam.routes[worst].promise else worst
    route = beam.routes[worst]
    if promise > route.promise:
        route.first, route.x, route.y, route.gain, route.promise = first, x, y, gain, promise
        for index in range(len(left)):
            beam.left[worst, index] = left[index]


@inline_kernel
def _look_gain(
    settings: LookaheadSettings,
    params: Params,
    slots: int,
    prospects: Rows[Prospect],
    depth: int,
    x: float,
    y: float,
    attended: int,
    before: Array,
    after: Array,
) -> float:
    """What one look from (x, y) gains. `after` gets the share of each prospect's error that it leaves."""
    sensor, gain = params.sensor, 0.0
    nearest, least = _NONE, sensor.reach**2
    for index in range(len(prospects)):
        prospect, after[index] = prospects[index], before[index]
        apart = squared(prospect.x + depth * prospect.vx - x, prospect.y + depth * prospect.vy - y)
        if not sensor.fovea:
            if apart < least:
                nearest, least = index, apart
        elif apart < sensor.reach**2:
            removed = _foveal_share(
                settings, params, prospect, before[index], apart, prospect.choice >= slots, index == attended
            )
            gain, after[index] = gain + prospect.worth * before[index] * removed, before[index] * (1.0 - removed)
    if nearest != _NONE:
        nearest = attended if attended != _NONE else nearest
        gain, after[nearest] = prospects[nearest].worth * before[nearest], 0.0
    return gain


@inline_kernel
def _foveal_share(
    settings: LookaheadSettings,
    params: Params,
    prospect: Prospect,
    left: float,
    apart: float,
    untracked: bool,
    attended: bool,
) -> float:
    """The share of a prospect's error that the fovea removes, from a squared distance of `apart`."""
    sensor, error, variance = params.sensor, prospect.error * left + _TINY, prospect.variance * left
    eccentricity = math.sqrt(apart + settings.blur * error)
    noise = 2.0 * sensor.noise * math.exp(2.0 * min(eccentricity, sensor.reach) / sensor.falloff)
    if untracked:
        return 1.0 / (1.0 + float(noise / (2.0 * params.sensor.initiation_variance)) ** 2)
    reach = sensor.attended_reach if attended else sensor.reach
    reached = share_before(min((reach - math.sqrt(apart)) / (_TWO_SIGMA * math.sqrt(error)), 1.0))
    kalman_gain = variance / (variance + noise)  # the filter's own, which may be far from right
    return reached * max(1.0 - (1.0 - kalman_gain) ** 2 - kalman_gain**2 * noise / error, 0.0)


@inline_kernel
def _remaining_gain(
    settings: LookaheadSettings, params: Params, prospects: Rows[Prospect], x: float, y: float, left: Array
) -> float:
    """What is still to be gained near the end of a route."""
    pull, span = 0.0, (settings.pull_range * params.sensor.gaze_speed) ** 2
    for index in range(len(prospects)):
        prospect = prospects[index]
        pull += prospect.worth * left[index] * span / (span + squared(prospect.x - x, prospect.y - y))
    return settings.pull * pull
