"""The search that is made for a policy whose actions name only tracks, so that a lost target can be found again."""

import math

from attention_env.glimpse import NOBODY, Glimpse
from attention_env.numerics.geometry import cell_at
from attention_env.numerics.jit import inline_kernel, kernel
from attention_env.observer.state import Belief
from attention_env.tracking.state import Model

_SEARCH_EVERY = 4.0  # frames
_TRACKED_SALIENCE = 0.5  # how much of a cell's saliency one track accounts for
_RETURN_AFTER = 4.0  # frames for which a searched cell's saliency is ignored
_NEGLECT_WEIGHT, _HALF_NEGLECTED = 0.2, 30.0  # the second in frames


@inline_kernel
def with_reflex(model: Model, glimpse: Glimpse, belief: Belief, action: float) -> float:
    """The action, or the index of a cell to search in its place."""
    if model.optics.labelled or model.searches:
        return action
    return _search_if_due(model, glimpse, belief, action)


@inline_kernel
def search_appeal(saliency: float, waited: float, return_after: float, neglect_weight: float) -> float:
    """How well worth searching a cell is, `waited` frames after its last search, if no track accounts for it."""
    return saliency * (waited > return_after) + neglect_weight * waited / (waited + _HALF_NEGLECTED)


@kernel
def _search_if_due(model: Model, glimpse: Glimpse, belief: Belief, action: float) -> float:
    """While a slot is empty, every fourth frame is a search. So is an action that names an empty slot."""
    gaze, vacant = belief.gaze, False
    for track in belief.tracks:
        vacant |= not track.alive
    if gaze.travelling and gaze.pursued == NOBODY:
        cell = cell_at(model.grid, gaze.goal_x, gaze.goal_y)
    elif not belief.tracks[int(action)].alive or (
        vacant and belief.memory.since_search >= _SEARCH_EVERY and not gaze.travelling
    ):
        cell = _least_explained(model, glimpse, belief)
    else:
        return action
    belief.memory.since_search = 0.0
    return float(model.target_actions + cell)


@kernel
def _least_explained(model: Model, glimpse: Glimpse, belief: Belief) -> int:
    """The cell with the most saliency that no track accounts for or, failing that, the most neglected."""
    best, highest = 0, -math.inf
    for cell in range(len(belief.unvisited)):
        saliency = glimpse.saliency[cell] * model.periphery
        appeal = search_appeal(saliency, belief.unvisited[cell], _RETURN_AFTER, _NEGLECT_WEIGHT)
        if appeal > highest:
            for track in belief.tracks:
                if track.alive and cell_at(model.grid, track.x.p, track.y.p) == cell:
                    appeal -= _TRACKED_SALIENCE * track.visibility
            if appeal > highest:
                best, highest = cell, appeal
    return best
