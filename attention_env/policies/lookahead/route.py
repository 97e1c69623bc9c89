"""A beam search over the gaze's next moves, for the route that removes the most error soonest."""

import math
from typing import Any, NamedTuple

import numpy as np

from attention_env.numerics.geometry import cell_centre, share_before, squared
from attention_env.numerics.jit import Array, Record, Rows, allocating_kernel, inline_kernel, kernel
from attention_env.observer.coding import Seen
from attention_env.policies.lookahead.prospects import Prospect
from attention_env.policies.lookahead.settings import Assumptions
from attention_env.tracking.state import Model

_BEARINGS = 16  # moves that fall short of their goals in much the same direction are tried once
_NONE = -1


class Route(Record):
    first: int  # the choice that it starts with
    x: float  # where it ends
    y: float
    gain: float  # px² frames, discounted
    promise: float  # the gain, and a guess at what could follow


_ROUTE = Route.dtype


class Beam(NamedTuple):
    """The best routes of one depth."""

    routes: Any  # (width,) Route
    left: Array  # (width, prospects): the share of each prospect's error that a route leaves


@allocating_kernel
def new_beam(width: int, prospects: int) -> Beam:
    return Beam(np.zeros(width, _ROUTE), np.ones((width, prospects)))


@kernel
def plan(
    assume: Assumptions, model: Model, seen: Seen, prospects: Rows[Prospect], beam: Beam, spare: Beam, trial: Array
) -> int:
    """The first choice of the best route. The two beams and `trial` (prospects,) are scratch."""
    slots, limited = len(seen.tracks), model.optics.gaze_speed < math.inf
    # A fovea may do best between targets, so every cell's centre is a goal as well.
    goals = len(prospects) + (len(seen.cells) if model.searches and model.optics.fovea else 0)
    _clear(beam)
    start = beam.routes[0]
    start.first, start.x, start.y, start.gain, start.promise = _NONE, seen.gaze.x, seen.gaze.y, 0.0, 0.0
    for index in range(len(prospects)):
        beam.left[0, index] = 1.0

    for depth in range(assume.depth if limited else 1):
        _clear(spare)
        discount = math.exp(-assume.impatience * depth)
        for parent in range(len(beam.routes)):
            route, tried = beam.routes[parent], 0
            for goal in range(goals if route.promise > -math.inf else 0):
                if goal < len(prospects):
                    prospect = prospects[goal]
                    choice, x, y = prospect.choice, prospect.x + depth * prospect.vx, prospect.y + depth * prospect.vy
                else:
                    choice = slots + goal - len(prospects)
                    x, y = cell_centre(model.grid, goal - len(prospects))
                attended, distance = goal, math.sqrt(squared(x - route.x, y - route.y))
                if distance > model.optics.gaze_speed:
                    bearing = 1 << int(_BEARINGS * (math.atan2(y - route.y, x - route.x) / math.tau + 0.5))
                    if tried & bearing and (depth > 0 or goal >= len(prospects)):
                        continue
                    tried, attended, share = tried | bearing, _NONE, model.optics.gaze_speed / distance
                    x, y = route.x + share * (x - route.x), route.y + share * (y - route.y)
                gain = _look(assume, model, slots, prospects, depth, x, y, attended, beam.left[parent], trial)
                gain = route.gain + discount * gain
                promise = gain + (discount * _pull(assume, model, prospects, x, y, trial) if limited else 0.0)
                _offer(spare, choice if depth == 0 else route.first, x, y, gain, promise, trial[: len(prospects)])
        beam, spare = spare, beam

    best = beam.routes[0]
    for route in beam.routes:
        best = route if route.promise > best.promise else best
    return best.first if best.promise > -math.inf else slots * model.searches


@inline_kernel
def _clear(beam: Beam) -> None:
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
def _look(
    assume: Assumptions,
    model: Model,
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
    optics, gain = model.optics, 0.0
    nearest, least = _NONE, optics.reach**2
    for index in range(len(prospects)):
        prospect, after[index] = prospects[index], before[index]
        apart = squared(prospect.x + depth * prospect.vx - x, prospect.y + depth * prospect.vy - y)
        if not optics.fovea:
            if apart < least:
                nearest, least = index, apart
        elif apart < optics.reach**2:
            removed = _foveal_share(
                assume, model, prospect, before[index], apart, prospect.choice >= slots, index == attended
            )
            gain, after[index] = gain + prospect.worth * before[index] * removed, before[index] * (1.0 - removed)
    if nearest != _NONE:
        nearest = attended if attended != _NONE else nearest
        gain, after[nearest] = prospects[nearest].worth * before[nearest], 0.0
    return gain


@inline_kernel
def _foveal_share(
    assume: Assumptions, model: Model, prospect: Prospect, left: float, apart: float, untracked: bool, attended: bool
) -> float:
    """The share of a prospect's error that the fovea removes, from a squared distance of `apart`."""
    optics, error, variance = model.optics, prospect.error * left + 1e-12, prospect.variance * left
    eccentricity = math.sqrt(apart + assume.blur * error)
    noise = 2.0 * optics.noise * math.exp(2.0 * min(eccentricity, optics.reach) / optics.falloff)
    if untracked:
        return 1.0 / (1.0 + (noise / (2.0 * model.sharp_variance)) ** 2)
    reach = optics.attended_reach if attended else optics.reach
    reached = share_before(min((reach - math.sqrt(apart)) / (1.4 * math.sqrt(error)), 1.0))
    kalman_gain = variance / (variance + noise)  # the filter's own, which may be far from right
    return reached * max(1.0 - (1.0 - kalman_gain) ** 2 - kalman_gain**2 * noise / error, 0.0)


@inline_kernel
def _pull(assume: Assumptions, model: Model, prospects: Rows[Prospect], x: float, y: float, left: Array) -> float:
    """What is still to be gained near the end of a route."""
    pull, span = 0.0, (assume.pull_range * model.optics.gaze_speed) ** 2
    for index in range(len(prospects)):
        prospect = prospects[index]
        pull += prospect.worth * left[index] * span / (span + squared(prospect.x - x, prospect.y - y))
    return assume.pull * pull
