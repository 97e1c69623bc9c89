"""Actions: their spaces, checking what a policy hands in, and moving the gaze."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

from attention_env.common.errors import InputError
from attention_env.glimpse import NO_SLOT, Glimpse
from attention_env.numerics.geometry import cell_at, cell_centre, clip, squared
from attention_env.numerics.jit import entry_kernel, inline_kernel, lazy_kernel
from attention_env.numerics.records import Array, Rows
from attention_env.observer.search import guide_to_track, search_if_due
from attention_env.scenario import Spec
from attention_env.scenario.params import RESTING_POINT, Params
from attention_env.tracking.belief import Belief, Track


def action_space(spec: Spec) -> spaces.Space[Any]:
    if spec.action == "point":
        return spaces.Box(-1.0, 1.0, (_point_size(spec),))
    return spaces.Discrete(spec.discrete_actions)


def _point_size(spec: Spec) -> int:
    return 2 if spec.look_cost is None else 3


def action_masks(spec: Spec, alive: Array) -> Array:
    """(..., actions) bool from (..., slots): the actions that do not waste the frame, or all if each would."""
    if spec.action == "point":
        raise InputError("Point actions have no mask: every point is a valid action.")
    masks = np.ones((*alive.shape[:-1], spec.discrete_actions), np.bool_)
    masks[..., : spec.target_actions] = alive[..., : spec.target_actions]
    looks = masks[..., : spec.target_actions + spec.region_actions]  # resting must never be the only way
    looks |= ~looks.any(axis=-1, keepdims=True)
    return masks


def store_actions(spec: Spec, actions: Any, scenes: tuple[int, ...], out: Array) -> None:
    """Check actions for a batch of shape `scenes`, () for a single one, and write them to `out` (scenes, 2)."""
    try:
        given = np.asarray(actions)
    except ValueError:
        given = np.asarray(None)
    if spec.action == "point":
        if (
            given.shape != (*scenes, _point_size(spec))
            or given.dtype.kind not in "fiu"
            or not np.abs(given).max() <= 1.0
        ):
            form = "(x, y) with both" if spec.look_cost is None else "(x, y, rest) with each"
            raise _refusal(actions, scenes, f"a point {form} from -1 to 1")
        out[:] = given if spec.look_cost is None else np.where(given[..., 2:] > 0, RESTING_POINT, given[..., :2])
    else:
        count = spec.discrete_actions
        whole = given.shape == scenes and given.dtype.kind in "iu"
        if not (whole and _store_indices(np.ascontiguousarray(given, np.int64), count, out)):
            raise _refusal(actions, scenes, f"a whole number from 0 to {count - 1}")


@entry_kernel
def _store_indices(indices: Array, count: int, out: Array) -> bool:
    """Returns whether all are in range. NumPy's `min` and `max` would take a fifth of a small batch's step."""
    valid = True
    for scene in range(len(indices)):
        out[scene, 0] = indices[scene]
        valid &= 0 <= indices[scene] < count
    return valid


def _refusal(actions: Any, scenes: tuple[int, ...], wanted: str) -> InputError:
    each = f"each of the {scenes[0]} scenes needs" if scenes else "it must be"
    return InputError(f"Invalid action {actions!r:.80}: {each} {wanted}.")


@inline_kernel
def aim(params: Params, action: Array, dt: float, glimpse: Glimpse, belief: Belief) -> None:
    """Move the gaze towards its goal for `dt` frames. `action` is (2,): a point, or an index in its first place."""
    gaze, index = belief.gaze, int(action[0])
    if action[0] == params.rest_action:
        gaze.goal_x, gaze.goal_y, gaze.idle, gaze.travelling = gaze.x, gaze.y, True, False
        gaze.pursued = gaze.attended = NO_SLOT
        return
    belief.memory.looks += 1
    if not (params.labelled or params.searches):
        index = search_if_due(params, glimpse, belief, index)
    gaze.pursued, gaze.idle = NO_SLOT, False
    if params.points or index >= params.target_actions:
        _choose_place(params, action, index - params.target_actions, belief)
    elif belief.tracks[index].alive:
        gaze.goal_x, gaze.goal_y, gaze.pursued = belief.tracks[index].x.position, belief.tracks[index].y.position, index
        if not (params.labelled or params.searches):
            guide_to_track(params, glimpse, belief)
    else:
        gaze.goal_x, gaze.goal_y, gaze.idle = gaze.x, gaze.y, True
    if gaze.sensor.confined:
        area = gaze.sensor.area
        gaze.goal_x, gaze.goal_y = clip(gaze.goal_x, area.left, area.right), clip(gaze.goal_y, area.top, area.bottom)

    dx, dy = gaze.goal_x - gaze.x, gaze.goal_y - gaze.y
    stride = gaze.sensor.gaze_speed * dt
    gaze.travelling = squared(dx, dy) > stride**2
    if gaze.travelling:
        share = stride / math.sqrt(squared(dx, dy))
        gaze.x, gaze.y, gaze.attended = gaze.x + share * dx, gaze.y + share * dy, NO_SLOT
    else:
        gaze.x, gaze.y, gaze.attended = gaze.goal_x, gaze.goal_y, gaze.pursued


@lazy_kernel
def _choose_place(params: Params, point: Array, cell: int, belief: Belief) -> None:
    """Make a point or a cell the goal."""
    gaze = belief.gaze
    if params.points:
        gaze.goal_x, gaze.goal_y = 0.5 * (point[0] + 1.0) * params.width, 0.5 * (point[1] + 1.0) * params.height
        gaze.pursued = _track_under(belief.tracks, gaze.goal_x, gaze.goal_y)
    else:
        gaze.goal_x, gaze.goal_y = cell_centre(params.grid, cell)
    if gaze.pursued == NO_SLOT and _is_untracked(params, belief.tracks, gaze.goal_x, gaze.goal_y):
        gaze.since_search = 0.0


@inline_kernel
def _is_untracked(params: Params, tracks: Rows[Track], x: float, y: float) -> bool:
    """Whether the cell under a point holds no track or, on a crowded grid, no more than its share."""
    cell, inside, total = cell_at(params.grid, x, y), 0, 0
    for track in tracks:
        if track.alive:
            inside += cell_at(params.grid, track.x.position, track.y.position) == cell
            total += 1
    return inside * params.grid.columns * params.grid.rows <= total


@inline_kernel
def _track_under(tracks: Rows[Track], x: float, y: float) -> int:
    """A point on a track's footprint attends that track."""
    nearest, least = NO_SLOT, math.inf
    for slot in range(len(tracks)):
        track = tracks[slot]
        apart = squared(track.x.position - x, track.y.position - y)
        if track.alive and apart < min(least, track.radius**2):
            nearest, least = slot, apart
    return nearest
