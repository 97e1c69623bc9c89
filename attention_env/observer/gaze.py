"""An action in, a gaze out."""

import math

from attention_env.glimpse import NOBODY
from attention_env.numerics.geometry import cell_at, cell_centre, squared
from attention_env.numerics.jit import Rows, inline_kernel, kernel
from attention_env.observer.state import Belief
from attention_env.tracking.state import Model, Track


@inline_kernel
def aim(model: Model, belief: Belief, first: float, second: float) -> None:
    """Move the gaze as far towards its goal as it can go. The action is a point, or its index is `first`."""
    gaze, index = belief.gaze, int(first)
    gaze.pursued, gaze.wasted = NOBODY, False
    if model.points:
        gaze.goal_x, gaze.goal_y = 0.5 * (first + 1.0) * model.width, 0.5 * (second + 1.0) * model.height
        gaze.pursued = _track_under(belief.tracks, gaze.goal_x, gaze.goal_y)
    elif index >= model.target_actions:
        gaze.goal_x, gaze.goal_y = cell_centre(model.grid, index - model.target_actions)
    elif belief.tracks[index].alive:
        gaze.goal_x, gaze.goal_y, gaze.pursued = belief.tracks[index].x.p, belief.tracks[index].y.p, index
    else:
        gaze.goal_x, gaze.goal_y, gaze.wasted = gaze.x, gaze.y, True
    if gaze.pursued == NOBODY and not gaze.wasted and _untracked(model, belief.tracks, gaze.goal_x, gaze.goal_y):
        belief.memory.since_search = 0.0

    dx, dy = gaze.goal_x - gaze.x, gaze.goal_y - gaze.y
    gaze.travelling = squared(dx, dy) > model.optics.gaze_speed**2
    if gaze.travelling:
        share = model.optics.gaze_speed / math.sqrt(squared(dx, dy))
        gaze.x, gaze.y, gaze.attended = gaze.x + share * dx, gaze.y + share * dy, NOBODY
    else:
        gaze.x, gaze.y, gaze.attended = gaze.goal_x, gaze.goal_y, gaze.pursued


@kernel
def _untracked(model: Model, tracks: Rows[Track], x: float, y: float) -> bool:
    """Whether the cell under a point holds no track or, on a crowded grid, no more than its share."""
    cell, inside, total = cell_at(model.grid, x, y), 0, 0
    for track in tracks:
        inside += track.alive and cell_at(model.grid, track.x.p, track.y.p) == cell
        total += track.alive
    return inside * model.grid.columns * model.grid.rows <= total


@kernel
def _track_under(tracks: Rows[Track], x: float, y: float) -> int:
    """A point on a track's footprint attends that track."""
    nearest, least = NOBODY, math.inf
    for slot in range(len(tracks)):
        track = tracks[slot]
        apart = squared(track.x.p - x, track.y.p - y)
        if track.alive and apart < min(least, track.radius**2):
            nearest, least = slot, apart
    return nearest
