"""The search that is made for a policy whose actions name only tracks, so that a lost target can be found again."""

import math

from attention_env.glimpse import BLANK_SALIENCY, NO_SLOT, Glimpse, covers
from attention_env.numerics.geometry import cell_at, cell_centre, squared
from attention_env.numerics.jit import inline_kernel, kernel, lazy_kernel
from attention_env.scenario.params import Params
from attention_env.tracking.belief import Belief, position_variance

_SEARCH_EVERY = 4.0  # frames
_TRACKED_SALIENCE = 0.5  # how much of a cell's saliency one track accounts for
_RETURN_AFTER = 4.0  # frames for which a searched cell's saliency is ignored
_NEGLECT_WEIGHT, _HALF_NEGLECTED = 0.2, 30.0  # the second in frames
_VAGUE = 0.3  # a variance, in squared reaches, from which a look at the estimate begins to fail
_EMPTY_OVERLAP = 0.3  # below it, the periphery shows nothing at the estimate
_LEAST_PROMISE = 0.003  # saliency times nearness: a target about three reaches away


@inline_kernel
def search_appeal(saliency: float, waited: float, return_after: float, neglect_weight: float) -> float:
    """How well worth searching a cell is, `waited` frames after its last search, if no track accounts for it."""
    return (saliency if waited > return_after else 0.0) + neglect_weight * waited / (waited + _HALF_NEGLECTED)


@lazy_kernel
def search_if_due(params: Params, glimpse: Glimpse, belief: Belief, slot: int) -> int:
    """The chosen slot, or in its place the number of slots plus a cell.

    While a slot has no reported track, every fourth frame is a search. So is an action that names an empty slot.
    """
    gaze, vacant = belief.gaze, False
    for track in belief.tracks:
        vacant |= not (track.alive and track.reported)
    due = vacant and gaze.since_search >= _SEARCH_EVERY and not gaze.travelling
    if gaze.travelling and gaze.pursued == NO_SLOT:
        cell = cell_at(params.grid, gaze.goal_x, gaze.goal_y)
    elif due or not belief.tracks[slot].alive:
        cell = _least_explained(params, glimpse, belief)
    else:
        return slot
    gaze.since_search = 0.0
    return params.target_actions + cell


@kernel
def _least_explained(params: Params, glimpse: Glimpse, belief: Belief) -> int:
    """The cell with the most saliency that no track accounts for or, failing that, the most neglected."""
    best, highest = 0, -math.inf
    for cell in range(len(belief.since_searched)):
        saliency = glimpse.saliency[cell] * params.periphery.enabled
        appeal = search_appeal(saliency, belief.since_searched[cell], _RETURN_AFTER, _NEGLECT_WEIGHT)
        x, y = cell_centre(params.grid, cell)
        if appeal > highest and covers(belief.gaze.sensor, x, y):
            for track in belief.tracks:
                if track.alive and cell_at(params.grid, track.x.position, track.y.position) == cell:
                    appeal -= _TRACKED_SALIENCE * track.visibility * track.reported
            if appeal > highest:
                best, highest = cell, appeal
    return best


@lazy_kernel
def guide_to_track(params: Params, glimpse: Glimpse, belief: Belief) -> None:
    """If a look at the pursued track's estimate would likely be in vain, aim at unexplained saliency near it."""
    gaze = belief.gaze
    sought = belief.tracks[gaze.pursued]
    variance = position_variance(sought)
    astray = sought.strikes > 0 or variance > _VAGUE * gaze.sensor.attended_reach**2
    if not (params.periphery.enabled and astray and sought.overlap < _EMPTY_OVERLAP and sought.visibility > 0.5):
        return
    width, highest = 2.0 * variance + gaze.sensor.attended_reach**2, _LEAST_PROMISE
    for cell in range(len(belief.since_searched)):
        x, y = cell_centre(params.grid, cell)
        nearness = (width / (width + squared(x - sought.x.position, y - sought.y.position))) ** 2
        saliency = glimpse.saliency[cell] - BLANK_SALIENCY
        if saliency * nearness > highest and belief.since_searched[cell] > 1.0 and covers(gaze.sensor, x, y):
            for track in belief.tracks:
                if track.alive and track.reported and cell_at(params.grid, track.x.position, track.y.position) == cell:
                    saliency -= _TRACKED_SALIENCE * track.visibility * (track.identity != sought.identity)
            if saliency * nearness > highest:
                gaze.goal_x, gaze.goal_y, highest = x, y, saliency * nearness
