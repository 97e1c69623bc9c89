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
from attention_env.policies.decoding import (
    UNLIMITED,
    DecodedRows,
    as_record,
    new_decoded_rows,
    rest_or_search,
    run,
    search_pays,
    total_weight,
    worth_searching,
)
from attention_env.policies.prospects import MOST_CELLS, LookaheadSettings, Prospect, value_cells, value_tracks
from attention_env.policies.protocol import HandWrittenPolicy
from attention_env.policies.tasks import Task
from attention_env.scenario.params import Params

_FOVEA_GOALS, _SPOTLIGHT_GOALS = 16, 6  # a fovea needs more, as a middling goal may have good neighbours
_SEARCH_AFTER = 3.5  # frames between searches that interrupt a rest, where actions name only slots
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
        self._confined = any(sensor.area for sensor in task.spec.sensors)

    def _choose(self, batch: Observation, deterministic: bool) -> Array:
        spec, choices = self.spec, np.empty(len(batch.mask), np.int64)

        def work(scenes: Array) -> None:
            scratch = _scratch(get_ident(), spec.slots, batch.cells.shape[1], spec.scenery_slots, self.settings.width)
            run(_plan_all, self._record, self.params, self._confined, batch, scenes, choices, *scratch)

        spread(work, np.arange(len(choices)), 4 * spec.slots)
        return choices


@lru_cache(maxsize=64)
def _scratch(thread: int, slots: int, cells: int, pieces: int, width: int) -> Sequence[Any]:
    """The last arguments of `_plan_all`, for one thread."""
    most = slots + MOST_CELLS
    tables = (
        new_decoded_rows("tracks", slots),
        new_decoded_rows("gaze", 1),
        new_decoded_rows("scenery", pieces),
        new_decoded_rows("cells", cells),
    )
    beams = [Beam(Route.zeros(width), np.ones((width, most))) for _ in range(2)]
    return *tables, np.empty(cells), Prospect.zeros(most), *beams, np.empty(most)


@entry_kernel
def _plan_all(
    records: Any,
    task_params: Any,
    confined: bool,
    batch: Observation,
    scenes: Array,
    choices: Array,
    tracks: DecodedRows,
    gazes: DecodedRows,
    scenery: DecodedRows,
    cells: DecodedRows,
    per_cell: Array,
    prospects: Any,
    beam: Beam,
    spare: Beam,
    trial: Array,
) -> None:
    settings, params, gaze, slots = records[0], task_params[0], gazes.rows[0], len(tracks.rows)
    scale = scale_of(params)
    for scene in scenes:
        decode_rows(TRACK_CODES, scale, batch.tracks[scene], tracks.values)
        decode_rows(GAZE_CODES, scale, batch.gaze[scene : scene + 1], gazes.values)
        decode_rows(SCENERY_CODES, scale, batch.scenery[scene], scenery.values)
        mask = batch.mask[scene]
        count = value_tracks(settings, params, confined, scenery.rows, tracks.rows, mask, prospects)
        if worth_searching(params, gaze, tracks.rows, mask):
            decode_rows(CELL_CODES, scale, batch.cells[scene], cells.values)
            count += value_cells(settings, params, tracks.rows, mask, cells.rows, per_cell, prospects[count:])
        choices[scene], best_rate = _beam_search(settings, params, gaze, slots, prospects[:count], beam, spare, trial)
        price = settings.rest_below * params.look_cost * total_weight(params, tracks.rows, mask)
        if best_rate < price:
            choices[scene] = rest_or_search(
                params, mask, gaze.since_search > _SEARCH_AFTER and search_pays(params, gaze, price)
            )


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
) -> tuple[int, float]:
    """The first choice of the best route, and the most that any first choice gains for each look that it takes.

    The two beams and `trial` (prospects,) are scratch.
    """
    speed, goals, rate = gaze.speed_limit, len(prospects), 0.0
    if params.searches and gaze.falloff > 0:  # it may do best between targets, so every cell's centre is a goal too
        goals += params.grid.columns * params.grid.rows
    _shortlist(gaze, prospects, trial)
    _empty(beam)
    start = beam.routes[0]
    start.first, start.x, start.y, start.gain, start.promise = _NONE, gaze.x, gaze.y, 0.0, 0.0
    for index in range(len(prospects)):
        beam.left[0, index] = 1.0

    for depth in range(settings.depth if speed < UNLIMITED else 1):
        _empty(spare)
        discount = math.exp(-settings.impatience * depth)
        for parent in range(len(beam.routes)):
            route, tried = beam.routes[parent], 0
            if not route.promise > -math.inf:
                continue
            for goal in range(goals):
                if goal < len(prospects):
                    prospect = prospects[goal]
                    if not prospect.is_goal:
                        continue
                    choice, x, y = prospect.choice, prospect.x + depth * prospect.vx, prospect.y + depth * prospect.vy
                else:
                    choice = slots + goal - len(prospects)
                    x, y = cell_centre(params.grid, goal - len(prospects))
                attended, distance = goal, math.sqrt(squared(x - route.x, y - route.y))
                if distance > speed:
                    if depth == 0 and goal < len(prospects):
                        rate = max(rate, prospects[goal].worth / math.ceil(distance / speed))
                    bearing = 1 << int(_BEARINGS * (math.atan2(y - route.y, x - route.x) / math.tau + 0.5))
                    if tried & bearing and (depth > 0 or goal >= len(prospects)):
                        continue
                    tried, attended, share = tried | bearing, _NONE, speed / distance
                    x, y = route.x + share * (x - route.x), route.y + share * (y - route.y)
                gain = _look_gain(
                    settings, params, gaze, slots, prospects, depth, x, y, attended, beam.left[parent], trial
                )
                if depth == 0:
                    rate = max(rate, gain)
                promise = gain = route.gain + discount * gain
                if speed < UNLIMITED:
                    promise += discount * _remaining_gain(settings, gaze, prospects, x, y, trial)
                _offer(spare, choice if depth == 0 else route.first, x, y, gain, promise, trial[: len(prospects)])
        beam, spare = spare, beam

    best = beam.routes[0]
    for route in beam.routes:
        if route.promise > best.promise:
            best = route
    if best.promise > -math.inf:
        return int(best.first), rate
    return slots if params.searches else 0, rate


@inline_kernel
def _shortlist(gaze: GazeRow, prospects: Rows[Prospect], rates: Array) -> None:
    """Make goals of those that are worth most for the frames that it takes to reach them. `rates` is scratch."""
    for index in range(len(prospects)):
        prospect = prospects[index]
        distance = math.sqrt(squared(prospect.x - gaze.x, prospect.y - gaze.y))
        prospect.is_goal, rates[index] = False, prospect.worth / (1.0 + distance / gaze.speed_limit)
    for _ in range(min(_FOVEA_GOALS if gaze.falloff > 0 else _SPOTLIGHT_GOALS, len(prospects))):
        best = int(np.argmax(rates[: len(prospects)]))
        prospects[best].is_goal, rates[best] = True, -1.0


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
    gaze: GazeRow,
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
    gain, nearest, least = 0.0, _NONE, gaze.reach**2
    for index in range(len(prospects)):
        prospect, left = prospects[index], before[index]
        apart, removed = squared(prospect.x + depth * prospect.vx - x, prospect.y + depth * prospect.vy - y), 0.0
        if gaze.falloff == 0:
            if apart < least:
                nearest, least = index, apart
        elif apart < gaze.reach**2:
            removed = _foveal_share(
                settings, params, gaze, prospect, left, apart, prospect.choice >= slots, index == attended
            )
        gain, after[index] = gain + prospect.worth * left * removed, left * (1.0 - removed)
    if nearest != _NONE:
        nearest, apart = (attended, 0.0) if attended != _NONE else (nearest, least)
        prospect, left, removed = prospects[nearest], before[nearest], 1.0
        if prospect.choice < slots:
            reached = _chance_reached(gaze, prospect.error * left, apart, nearest == attended)
            removed = reached * _measured_share(prospect, left, 2.0 * gaze.noise)
        gain, after[nearest] = prospect.worth * left * removed, left * (1.0 - removed)
    return gain


@inline_kernel
def _foveal_share(
    settings: LookaheadSettings,
    params: Params,
    gaze: GazeRow,
    prospect: Prospect,
    left: float,
    apart: float,
    untracked: bool,
    attended: bool,
) -> float:
    """The share of a prospect's error that the fovea removes, from a squared distance of `apart`."""
    error = prospect.error * left + _TINY
    eccentricity = math.sqrt(apart + settings.blur * error)
    noise = 2.0 * gaze.noise * math.exp(2.0 * min(eccentricity, gaze.reach) / gaze.falloff)
    if untracked:  # a detection much vaguer than this starts no useful track
        vaguest = 2.0 * max((params.cutoff / 6.0) ** 2, 4.0 * gaze.noise)  # 3σ either way, or twice its best σ
        return 1.0 / (1.0 + float(noise / vaguest) ** 2)
    return _chance_reached(gaze, error, apart, attended) * _measured_share(prospect, left, noise)


@inline_kernel
def _chance_reached(gaze: GazeRow, error: float, apart: float, attended: bool) -> float:
    """That a target is within the look's reach, if its track is `apart` from the gaze and `error` from it, in px²."""
    reach = gaze.attended_reach if attended else gaze.reach
    return share_before(min((reach - math.sqrt(apart)) / (_TWO_SIGMA * math.sqrt(error + _TINY)), 1.0))


@inline_kernel
def _measured_share(prospect: Prospect, left: float, noise: float) -> float:
    """The share of what is `left` of a prospect's error that a measurement removes. `noise` is px² over both axes."""
    error, variance = prospect.error * left, prospect.variance * left
    kalman_gain = variance / (variance + noise)  # the filter's own, which may be too low to remove what it could
    return min(error / (error + noise), 1.0 - (1.0 - kalman_gain) ** 2)


@inline_kernel
def _remaining_gain(
    settings: LookaheadSettings, gaze: GazeRow, prospects: Rows[Prospect], x: float, y: float, left: Array
) -> float:
    """What is still to be gained near the end of a route. A sum would draw the gaze to the middle of a crowd."""
    most, total, span = 0.0, 0.0, (settings.pull_range * gaze.speed_limit) ** 2
    for index in range(len(prospects)):
        prospect = prospects[index]
        pull = prospect.worth * left[index] * span / (span + squared(prospect.x - x, prospect.y - y))
        most, total = max(most, pull), total + pull
    return settings.pull * most + total / max(len(prospects), 1)
