"""Policies that give each track a priority and attend the highest: the three baselines and their simpler rivals."""

import math
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from attention_env.common.settings import Amount, Settings
from attention_env.glimpse import NOBODY
from attention_env.numerics.geometry import cell_at
from attention_env.numerics.jit import Array, Record, allocating_entry_kernel, inline_kernel, kernel
from attention_env.observer.coding import Seen
from attention_env.observer.layout import TrackRow
from attention_env.observer.observation import Observation
from attention_env.observer.reflex import search_appeal
from attention_env.policies.protocol import Chooser
from attention_env.policies.reading import can_attend, columns_of, count_tracks, new_page, read, worth_searching
from attention_env.scenario import Spec
from attention_env.tracking.kalman import whittle_index
from attention_env.tracking.state import Model

RULES = ("alternating", "max-uncertainty", "confidence-decay", "saliency", "saliency-confidence", "whittle")
_ALTERNATING, _MAX_UNCERTAINTY, _CONFIDENCE_DECAY, _SALIENCY, _SALIENCY_CONFIDENCE, _WHITTLE = range(len(RULES))


class PrioritySettings(Settings):
    """The first five give every rule a fair fight; at 0 and false, the rule is taken literally."""

    min_visibility: Annotated[float, Field(ge=0, le=1)] = 0.1  # pass over tracks less likely than this to be in view
    back_off: Amount = 1  # frames to wait after a miss, times the misses in a row
    longest_wait: Amount = 4  # frames
    hold: bool = True  # keep a choice until the gaze arrives
    search_every: Amount = 4  # frames between searches, where a target can be new or lost
    staleness: Amount = 0.2  # in a search, how much a cell's neglect counts beside its saliency
    measure: Literal["sum", "area"] = "sum"  # of max-uncertainty: the variances' sum, or the ellipse's area
    recovery: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 20  # frames: inhibition of return's time constant
    doubt_weight: Amount = 1  # of low confidence, in saliency-confidence
    relevance_weight: Amount = 0.25


class _Rule(Record):
    rule: int
    by_area: bool
    min_visibility: float
    back_off: float
    longest_wait: float
    hold: bool
    search_every: float
    staleness: float
    recovery: float
    doubt_weight: float
    relevance_weight: float


class PriorityPolicy(Chooser):
    def __init__(self, name: str, spec: Spec, rule: str, settings: PrioritySettings) -> None:
        super().__init__(name, spec)
        self.settings = settings
        values = settings.model_dump(exclude={"measure"})
        self._rule = _Rule.one(rule=RULES.index(rule), by_area=settings.measure == "area", **values)

    def choose(self, observation: Observation, deterministic: bool) -> Array:
        return self._choose_by(_choose_all, self._rule, observation, self.spec.slots // 4 + 1)


@inline_kernel
def _priority(rule: _Rule, track: TrackRow) -> float:
    waited = float(track.since_looked)
    if rule.rule == _ALTERNATING:
        return waited
    if rule.rule == _MAX_UNCERTAINTY:  # thesis 3.2.4
        return math.sqrt(float(track.var_x) * track.var_y) if rule.by_area else float(track.var_x) + track.var_y
    if rule.rule == _CONFIDENCE_DECAY:  # Singh 5.1 and 5.3; the longest wait settles a tie
        return 1e-6 * waited - track.confidence
    if rule.rule == _WHITTLE:
        along_x = whittle_index(track.since_seen, track.cov_x_vx, track.var_vx, track.process_noise_x, track.var_x)
        along_y = whittle_index(track.since_seen, track.cov_y_vy, track.var_vy, track.process_noise_y, track.var_y)
        return (along_x + along_y) * track.visibility
    salience = track.saliency + 1e-3  # so that, with a blank map, inhibition alone decides
    if rule.rule == _SALIENCY_CONFIDENCE:  # Singh 5.1 to 5.3
        salience += rule.doubt_weight * (1.0 - track.confidence) + rule.relevance_weight * track.relevance
    return salience * (1.0 - math.exp(-waited / rule.recovery))


@kernel
def _best_track(rule: _Rule, model: Model, seen: Seen) -> int:
    """The highest priority among tracks worth a look or, if there is none, among all."""
    best, highest, best_worthwhile = NOBODY, -math.inf, False
    for slot in range(len(seen.tracks)):
        if can_attend(model, seen, slot):
            track = seen.tracks[slot]
            wait = min(rule.back_off * track.misses, rule.longest_wait)
            worthwhile = track.visibility >= rule.min_visibility and track.since_looked > wait + 0.01
            priority = _priority(rule, track)
            if worthwhile > best_worthwhile or (worthwhile == best_worthwhile and priority > highest):
                best, highest, best_worthwhile = slot, priority, worthwhile
    return best


@kernel
def _best_cell(rule: _Rule, model: Model, seen: Seen, expected: Array) -> int:
    """The most salient or most neglected of the cells that no track accounts for."""
    count_tracks(model, seen, 1e-3, expected)
    best, highest = 0, -math.inf
    for cell in range(len(seen.cells)):
        row = seen.cells[cell]
        appeal = search_appeal(row.saliency, row.since_looked, rule.back_off, rule.staleness) - 2.0 * expected[cell]
        if appeal > highest:
            best, highest = cell, appeal
    return best


@kernel
def _choose(rule: _Rule, model: Model, seen: Seen, expected: Array) -> int:
    gaze, slots = seen.gaze, len(seen.tracks)
    if rule.hold and gaze.travelling > 0:
        for slot in range(slots):
            if seen.tracks[slot].pursued > 0:
                return slot
        goal = cell_at(model.grid, gaze.goal_x, gaze.goal_y)
        if model.searches and goal >= 0:
            return slots + goal
    track = _best_track(rule, model, seen)
    search_due = 0.0 < rule.search_every < gaze.since_search + 0.01 and worth_searching(model, seen)
    if model.searches and (track == NOBODY or search_due):
        return slots + _best_cell(rule, model, seen, expected)
    return max(track, 0)


@allocating_entry_kernel
def _choose_all(rules: Any, models: Any, batch: Observation, choices: Array, scenes: Array) -> None:
    page, expected = new_page(batch), np.empty(batch.cells.shape[1])
    seen = columns_of(page)
    for scene in scenes:
        read(models[0], batch, scene, page)
        choices[scene] = _choose(rules[0], models[0], seen, expected)
