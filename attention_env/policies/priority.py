"""Rules that give each track a priority and attend the highest: the baselines, their rivals, and the random policy."""

import math
from functools import lru_cache, partial
from threading import get_ident
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from attention_env.common.settings import Amount, Settings
from attention_env.glimpse import NO_SLOT
from attention_env.numerics.geometry import cell_at
from attention_env.numerics.jit import entry_kernel, inline_kernel, lazy_kernel
from attention_env.numerics.records import Array
from attention_env.numerics.rng import fold_in, uniform
from attention_env.numerics.threads import spread
from attention_env.observer.encoding import CELL_CODES, GAZE_CODES, TRACK_CODES, decode_rows, scale_of
from attention_env.observer.layout import GazeRow, TrackRow
from attention_env.observer.observation import Observation
from attention_env.observer.search import search_appeal
from attention_env.policies.decoding import (
    DecodedRows,
    as_record,
    can_attend,
    count_tracks,
    new_decoded_rows,
    rest_or_search,
    run,
    search_pays,
    total_weight,
    weight_of,
    worth_searching,
)
from attention_env.policies.protocol import HandWrittenPolicy
from attention_env.policies.tasks import Task
from attention_env.scenario.params import Params
from attention_env.tracking.kalman import whittle_index

RULES = ("alternating", "max-uncertainty", "confidence-decay", "saliency", "saliency-confidence", "whittle")
_ALTERNATING, _MAX_UNCERTAINTY, _CONFIDENCE_DECAY, _SALIENCY, _SALIENCY_CONFIDENCE, _WHITTLE = range(len(RULES))
_AREA: Any = 1  # the place of "area" among the measures
# An error that grows as the cube of the wait is least if each wait goes as the weight to the power -1/4. So a rule's
# priority is multiplied by the weight to a quarter of the power of the wait that it grows with. Confidence levels
# off, so it gets less, or a lost track would never outrank a weighty one.
_WEIGHT_POWERS = (0.25, 0.75, 0.18, 0.25, 0.25, 1.0)

_ONE_SCENE = np.arange(1)
_SEARCH = -1  # in place of a choice, until a cell is chosen
_ROUNDING = 0.01  # frames: a decoded time is not exactly whole
_TIE_BREAK = 1e-6  # confidence a frame, so that the longest wait settles a tie
_BASE_SALIENCY = 1e-3  # so that, with a blank map, inhibition of return alone decides
_LEAST_BLUR = 1e-3  # px, so that a track with no variance still has a width
_LEAST_CONFIDENCE = 0.01  # below this, confidence no longer tells how far a target has strayed
_TRACK_PENALTY = 2.0  # for each track in a cell; more than any cell's appeal, so tracked cells are searched last


class PrioritySettings(Settings):
    """The first five give every rule a fair fight; at 0 and false, the rule is taken literally."""

    # Pass over tracks that are less likely than this to be in view.
    min_visibility: Annotated[float, Field(ge=0, le=1, examples=[0, 0.1, 0.3, 0.5, 0.7, 0.9])] = 0.1
    back_off: Annotated[Amount, Field(examples=[0, 1, 2, 4, 8])] = 1  # frames to wait for each miss in a row
    longest_wait: Amount = 4  # frames
    hold: bool = True  # keep a choice until the gaze arrives
    # Frames between searches, where a target can be new or lost.
    search_every: Annotated[Amount, Field(examples=[0, 2, 3, 4, 6, 9, 14, 24])] = 4
    staleness: Amount = 0.2  # in a search, how much a cell's neglect counts beside its saliency
    measure: Literal["sum", "area"] = "sum"  # of max-uncertainty: the variances' sum, or the ellipse's area
    recovery: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 20  # frames: inhibition of return's time constant
    doubt_weight: Amount = 1  # of low confidence, in saliency-confidence
    relevance_weight: Amount = 0.25
    # Where the aim is weighted: 0 ignores the weights, and 1 suits an error that grows as the filter expects.
    weighting: Annotated[Amount, Field(examples=[0, 0.5, 0.75, 1, 1.25, 1.5, 2])] = 1
    rest_below: Amount = 1  # prices: pass over tracks whose look would save less, and rest if none is left


class PriorityPolicy(HandWrittenPolicy):
    def _set_task(self, task: Task) -> None:
        super()._set_task(task)
        self._record, self._rule_index = as_record(self.settings), RULES.index(self.rule)

    def _choose(self, batch: Observation, deterministic: bool) -> Array:
        choices = np.empty(len(batch.mask), np.int64)
        if len(choices) == 1:  # deciding how to spread it would take as long as the choice
            self._choose_for(batch, choices, _ONE_SCENE)
        else:
            spread(partial(self._choose_for, batch, choices), np.arange(len(choices)), self.spec.slots // 4 + 1)
        return choices

    def _choose_for(self, batch: Observation, choices: Array, scenes: Array) -> None:
        tracks, gaze, cells, expected = _scratch(get_ident(), batch.mask.shape[1], batch.cells.shape[1])
        common = self._record, self.params, scenes, batch.mask, batch.tracks, tracks, choices
        if run(_choose_tracks, *common, self._rule_index, batch.gaze, gaze):
            run(_choose_cells, *common, batch.cells, cells, expected)  # a task without searches never compiles this


@lru_cache(maxsize=64)
def _scratch(thread: int, slots: int, cells: int) -> tuple[DecodedRows, DecodedRows, DecodedRows, Array]:
    return (
        new_decoded_rows("tracks", slots),
        new_decoded_rows("gaze", 1),
        new_decoded_rows("cells", cells),
        np.empty(cells),
    )


@inline_kernel
def _priority(rule: int, settings: PrioritySettings, track: TrackRow) -> float:
    waited = float(track.since_looked)
    if rule == _ALTERNATING:
        return waited
    if rule == _MAX_UNCERTAINTY:  # thesis 3.2.4
        if settings.measure == _AREA:
            return math.sqrt(float(track.var_x) * track.var_y)
        return float(track.var_x) + track.var_y
    if rule == _CONFIDENCE_DECAY:  # Singh 5.1 and 5.3
        return _TIE_BREAK * waited - track.confidence
    if rule == _WHITTLE:
        along_x = whittle_index(track.since_seen, track.cov_x_vx, track.var_vx, track.process_noise_x, track.var_x)
        along_y = whittle_index(track.since_seen, track.cov_y_vy, track.var_vy, track.process_noise_y, track.var_y)
        return (along_x + along_y) * track.visibility
    saliency = track.saliency + _BASE_SALIENCY
    if rule == _SALIENCY_CONFIDENCE:  # Singh 5.1 to 5.3
        saliency += settings.doubt_weight * (1.0 - track.confidence) + settings.relevance_weight * track.relevance
    return saliency * (1.0 - math.exp(-waited / settings.recovery))


@lazy_kernel
def _weighted(rule: int, settings: PrioritySettings, track: TrackRow, priority: float) -> float:
    if rule == _CONFIDENCE_DECAY:
        priority += 1.0  # only a priority that starts from 0 can be scaled
    return priority * math.pow(track.relevance, settings.weighting * _WEIGHT_POWERS[rule])


@lazy_kernel
def _saving(rule: int, params: Params, gaze: GazeRow, track: TrackRow) -> float:
    """Roughly the px² frames that a look saves: the variance that it removes, for as long as that took to build up."""
    variance = float(track.var_x) + track.var_y
    saving = variance**2 / (variance + 2.0 * gaze.noise) * track.since_seen
    if rule in (_CONFIDENCE_DECAY, _SALIENCY_CONFIDENCE) and params.periphery.enabled:
        # These go by confidence instead. At one half, the target is about a radius off its track.
        strayed = (track.radius * (1.0 - track.confidence) / max(track.confidence, _LEAST_CONFIDENCE)) ** 2
        saving = strayed if track.confidence > _LEAST_CONFIDENCE else max(strayed, saving)
    return weight_of(params, track) * saving


@inline_kernel
def _is_available(settings: PrioritySettings, params: Params, track: TrackRow) -> bool:
    """Whether the track may be in this sensor's view, has waited out its misses, and is no other sensor's goal."""
    if (params.sensors > 1 or params.sensor.confined) and (track.visibility == 0 or track.pursued < 0):
        return False
    wait = min(settings.back_off * track.misses, settings.longest_wait)
    return track.visibility >= settings.min_visibility and track.since_looked > wait + _ROUNDING


@entry_kernel
def _choose_tracks(
    records: Any,
    task_params: Any,
    scenes: Array,
    masks: Array,
    coded_tracks: Array,
    tracks: DecodedRows,
    choices: Array,
    rule: int,
    coded_gazes: Array,
    gazes: DecodedRows,
) -> bool:
    """Choose the highest priority among tracks worth a look or, if there is none, rest or choose among all.

    Returns whether any scene is to search instead.
    """
    settings, params, gaze, slots = records[0], task_params[0], gazes.rows[0], masks.shape[1]
    scale, searching = scale_of(params), False
    for scene in scenes:
        decode_rows(TRACK_CODES, scale, coded_tracks[scene], tracks.values)
        decode_rows(GAZE_CODES, scale, coded_gazes[scene : scene + 1], gazes.values)
        mask = masks[scene]

        if settings.hold and gaze.travelling > 0:
            cell = cell_at(params.grid, gaze.goal_x, gaze.goal_y)
            held = slots + cell if params.searches and cell >= 0 else NO_SLOT
            for slot in range(slots):
                if tracks.rows[slot].pursued > 0:
                    held = slot
                    break
            if held != NO_SLOT:
                choices[scene] = held
                continue

        price = settings.rest_below * params.look_cost  # px² frames, summed over the tracks
        if price > 0.0:
            price *= total_weight(params, tracks.rows, mask)
        best, highest, best_worthwhile = NO_SLOT, -math.inf, False
        for slot in range(slots):
            track = tracks.rows[slot]
            if mask[slot] > 0 and can_attend(params, track):
                worthwhile, priority = _is_available(settings, params, track), _priority(rule, settings, track)
                if price > 0.0 and worthwhile:
                    worthwhile = _saving(rule, params, gaze, track) >= price
                if params.weighted:
                    priority = _weighted(rule, settings, track, priority)
                if worthwhile > best_worthwhile or (worthwhile == best_worthwhile and priority > highest):
                    best, highest, best_worthwhile = slot, priority, worthwhile

        search_due = 0.0 < settings.search_every < gaze.since_search + _ROUNDING
        if price > 0.0:
            search_due = (search_due or best == NO_SLOT) and search_pays(params, gaze, price)
        if search_due and worth_searching(params, gaze, tracks.rows, mask):
            choices[scene], searching = _SEARCH, True
        elif price > 0.0 and not best_worthwhile:
            choices[scene] = rest_or_search(params, mask, search_due)
        elif best == NO_SLOT and params.searches:
            choices[scene], searching = _SEARCH, True
        else:
            choices[scene] = 0 if best == NO_SLOT else best
    return searching


@entry_kernel
def _choose_cells(
    records: Any,
    task_params: Any,
    scenes: Array,
    masks: Array,
    coded_tracks: Array,
    tracks: DecodedRows,
    choices: Array,
    coded_cells: Array,
    cells: DecodedRows,
    expected: Array,
) -> None:
    """Where a scene is to search, choose the most salient or most neglected cell that no track accounts for."""
    settings, params = records[0], task_params[0]
    scale = scale_of(params)
    for scene in scenes:
        if choices[scene] == _SEARCH:
            decode_rows(TRACK_CODES, scale, coded_tracks[scene], tracks.values)
            decode_rows(CELL_CODES, scale, coded_cells[scene], cells.values)
            count_tracks(params, tracks.rows, masks[scene], _LEAST_BLUR, expected)
            best, highest = 0, -math.inf
            for cell in range(len(expected)):
                row = cells.rows[cell]
                appeal = search_appeal(row.saliency, row.since_looked, settings.back_off, settings.staleness)
                appeal -= _TRACK_PENALTY * expected[cell]
                if appeal > highest:
                    best, highest = cell, appeal
            choices[scene] = masks.shape[1] + best


class RandomSettings(Settings):
    seed: int = 0


class RandomPolicy(HandWrittenPolicy):
    """Any look that does not waste the frame, each as likely as another.

    Asked to be deterministic, it hashes the observation, so an episode does not depend on the batch that it is in.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._generator = np.random.default_rng(self.settings.seed % 2**64)

    def _choose(self, batch: Observation, deterministic: bool) -> Array:
        action = self.spec.action
        seed = np.uint64(self.settings.seed % 2**64 if deterministic else self._generator.integers(2**63))
        choices, cells = np.empty(len(batch.mask), np.int64), 0 if action == "target" else batch.cells.shape[1]
        words = batch.cells.reshape(len(choices), -1).view(np.uint32)
        run(_choose_at_random, seed, action != "region", cells, words, batch.mask, batch.tracks, choices)
        return choices


@entry_kernel
def _choose_at_random(
    seed: np.uint64, slots_allowed: bool, cells: int, words: Array, masks: Array, tracks: Array, choices: Array
) -> None:
    for scene in range(len(choices)):
        mask, bits, live = masks[scene], seed, 0
        for word in words[scene]:
            bits = bits * np.uint64(31) + np.uint64(word)
        for slot in range(len(mask)):
            bits = fold_in(bits, int(tracks[scene, slot, 0] * 2**30))
            live += slots_allowed and mask[slot] > 0
        rank = int(uniform(bits) * (live + cells))
        choices[scene] = len(mask) + rank - live if cells else 0
        if slots_allowed:
            for slot in range(len(mask)):
                if mask[slot] > 0:
                    if rank == 0:
                        choices[scene] = slot
                    rank -= 1
