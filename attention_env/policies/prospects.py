"""What the planner could gain by looking: at each track, and at cells that may hold a target without one."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from attention_env.common.settings import Settings
from attention_env.numerics.geometry import Rectangle, cell_centre, clip, disc_overlap, forecast_visibility, squared
from attention_env.numerics.jit import inline_kernel, kernel
from attention_env.numerics.records import Array, Record, Rows
from attention_env.observer.layout import CellRow, TrackRow
from attention_env.policies.decoding import count_tracks
from attention_env.scenario.params import Params

MOST_CELLS = 6  # the most promising ones; the rest are not planned for
_HORIZON, _STRIDE = 40, 2  # frames: how far ahead an error's growth is summed, and in what steps
_NEGLIGIBLE = 0.01  # the chance of still being unseen at which that sum stops

# Five equally likely lengths of a 2-D normal error, in root-mean-squares. The last is split to show the tail.
_CALM_ERRORS = np.array([0.32, 0.60, 0.83, 1.10, 1.45, 2.1])
_CALM_CHANCES = np.array([0.2, 0.2, 0.2, 0.2, 0.16, 0.04])
# How much of the time since it was seen a turned target has spent on its new course.
_TURNED_SHARES = np.array([0.1, 0.2, 0.35, 0.55, 0.85])
_TURNED_CHANCES = np.array([0.15, 0.125, 0.175, 0.25, 0.3])
_CALM_LAG, _TURNED_LAG = 2.5, 2.0  # frames: about how old the readings in `recent_overlap` are
_PER_AXIS = 0.7  # of a distance in an unknown direction: about 1/√2
_ONE_AT_MOST = 1.5  # of a decoded count, which is not exactly whole

# Floors, which keep one extreme reading from ruling a hypothesis out, or a division from failing.
_LEAST_SURPRISE = 0.05
_LEAST_VISIBILITY = 0.05
_LEAST_OVERLAP_NOISE = 0.03
_LEAST_SOFTNESS = 0.01  # saliency
_LEAST_SIGMA, _LEAST_VARIANCE, _LEAST_WEIGHT = 1e-3, 1e-12, 1e-300

_CLIPPED_MEAN = 0.4  # σ: the mean of noise that is clipped at 0, 1/√(2π)
_AVERAGED_NOISE = 0.8  # the noise of `recent_overlap`, as a share of one reading's
_COINCIDENCE_NOW = 0.1  # the share of `coincidence` that is allowed for this frame's overlap
_FALSE_AT_FIRST = 0.5  # the odds that a track with one detection is clutter
_MISS_COST = 0.5  # of a missed or false target in GOSPA, in squared cutoffs

# The saliency that tracks explain in a cell: it rises to a ceiling with the first, and more slowly with the others.
_FIRST_TRACK_SLOPE, _FIRST_TRACK_SALIENCY, _OTHER_TRACK_SALIENCY = 1.2, 0.6, 0.5
_CELL_BLUR = 0.1  # cells: a target near a border shows on both sides
_SOFTNESS = 0.4  # of the step from "empty" to "a newcomer", in the saliency's noise

Amount = Annotated[float, Field(ge=0, le=1e6)]
Positive = Annotated[float, Field(ge=1e-6, le=1e6)]


class LookaheadSettings(Settings):
    # How far a track may have strayed.
    calm: Positive = 0.25  # its squared error if it has not turned, as a share of the filter's variance
    calm_at_first: Positive = 1  # the same after one detection, when the variance is the prior's
    turn_rate: Amount = 0.005  # turns a frame
    turn_size: Positive = 1.5  # the change of velocity in a turn, as a multiple of the speed
    temper: Amount = 0.25  # the power of a track's surprise by which both of those grow
    jolt: Amount = 0.008  # the velocity error left by the last correction, per px² of its innovation
    coincidence: Positive = 0.008  # the likelihood of an overlap that has nothing to do with the track
    back_off: Positive = 12  # frames for a missed target to come back into view

    # What a look is worth.
    revisit: Positive = 0.3  # the rate, per frame in view, at which a track will be seen anyway
    patience: Amount = 0.5  # the power of the time since a track was seen by which its worth grows
    vanishing: Amount = 0.01  # unlabelled targets that vanish, a frame
    ghost_worth: Amount = 0.5  # of clearing a false track, in the cost of a frame of it
    discovery_worth: Amount = 8  # of finding a target, in the cost of a frame of missing it
    salient: Positive = 0.3  # the saliency, beyond what tracks explain, at which a newcomer is as likely as not
    neglect: Amount = 0.0005  # newcomers that a cell gathers, a frame

    # The route.
    depth: Annotated[int, Field(ge=1, le=16)] = 4  # frames, if the gaze's speed is limited
    width: Annotated[int, Field(ge=1, le=64)] = 3  # routes kept at each depth
    impatience: Amount = 0.15  # the rate, per frame, at which later gains are discounted
    pull: Amount = 0.5  # the share of what is left beyond a route's end that counts for it
    pull_range: Positive = 1.5  # frames of travel at which that is halved
    blur: Amount = 0.5  # how much of a track's squared error adds to its squared eccentricity


class Prospect(Record):
    choice: int  # its slot, or the number of slots plus its cell
    x: float
    y: float
    vx: float
    vy: float
    error: float  # px², expected
    variance: float  # px², as the filter has it, over both axes
    worth: float  # px² frames that an exact measurement would save, times the chance that it is in view


@inline_kernel
def value_track(
    settings: LookaheadSettings,
    params: Params,
    scenery: Rows[Rectangle],
    track: TrackRow,
    slot: int,
    prospect: Prospect,
) -> None:
    prospect.choice, prospect.x, prospect.y, prospect.vx, prospect.vy = slot, track.x, track.y, track.vx, track.vy
    prospect.variance = max(track.var_x + track.var_y, _LEAST_VARIANCE)
    prospect.error, in_view = _expected_error(settings, params, scenery, track)
    prospect.worth = prospect.error * in_view * _error_duration(settings, params, scenery, track)


@kernel
def _expected_error(
    settings: LookaheadSettings, params: Params, scenery: Rows[Rectangle], track: TrackRow
) -> tuple[float, float]:
    """The track's expected squared error if it is in view, and the chance that it is.

    The hypotheses are distances by which it may have strayed, calmly or after a turn, each in view or hidden, and
    that it is gone. The peripheral overlap of this frame and of the last few decides between them.
    """
    age, temper = track.since_seen, max(track.surprise, _LEAST_SURPRISE) ** settings.temper
    jolt = settings.jolt * squared(track.innovation_x, track.innovation_y) * age**2
    variance, is_new = track.var_x + track.var_y, track.detections < _ONE_AT_MOST
    calm = math.sqrt((settings.calm_at_first if is_new else settings.calm) * temper * variance + jolt)
    turned = 1.0 - math.exp(-settings.turn_rate * temper * age)
    swerve = settings.turn_size * max(math.hypot(track.vx, track.vy) * age, 2.0 * math.sqrt(variance))
    # The predicted visibility without the scenery's part, which each hypothesis has its own of.
    clear = _visibility(params, scenery, track, 0.0, math.sqrt(track.var_x))
    uncovered = min((track.visibility + _LEAST_VISIBILITY) / (clear + _LEAST_VISIBILITY), 1.0)
    if track.misses > 0:
        uncovered *= 1.0 - math.exp(-track.since_looked / settings.back_off)
    limit = math.inf if params.labelled else params.cutoff**2

    blank = _likelihood(settings, params, track, 0.0, 0.0)
    total = in_view = error = 0.0
    for index in range(len(_CALM_ERRORS) + len(_TURNED_SHARES)):
        if index < len(_CALM_ERRORS):
            distance, prior = calm * _CALM_ERRORS[index], (1.0 - turned) * _CALM_CHANCES[index]
            earlier = distance * max(1.0 - _CALM_LAG / max(age, 1.0), 0.0)
        else:
            turn = index - len(_CALM_ERRORS)
            share, prior = _TURNED_SHARES[turn], turned * _TURNED_CHANCES[turn]
            distance = math.hypot(calm, swerve * share)
            earlier = math.hypot(calm, swerve * max(share - _TURNED_LAG / max(age, 1.0), 0.0))
        visible = uncovered * _visibility(params, scenery, track, 0.0, _PER_AXIS * distance)
        now = disc_overlap(distance, track.radius, track.radius)
        before = disc_overlap(earlier, track.radius, track.radius)
        weight = prior * visible * _likelihood(settings, params, track, now, before)
        total += weight + prior * (1.0 - visible) * blank
        in_view, error = in_view + weight, error + weight * min(distance**2, limit)
    if not params.labelled:
        weight = blank * (settings.vanishing * age + (_FALSE_AT_FIRST if is_new else 0.0))
        total += weight
        if track.visibility > 0.5:  # only there does a miss count against a track
            in_view, error = in_view + weight, error + weight * settings.ghost_worth * _MISS_COST * limit
    return error / max(in_view, _LEAST_WEIGHT), in_view / max(total, _LEAST_WEIGHT)


@inline_kernel
def _likelihood(settings: LookaheadSettings, params: Params, track: TrackRow, now: float, before: float) -> float:
    """Of the overlaps that were read, if the true ones were `now` and, over the frames before, `before`."""
    if not params.periphery.enabled:
        return 1.0
    noise, recent = max(params.periphery.overlap_noise, _LEAST_OVERLAP_NOISE), 1.0
    if track.since_seen > _ONE_AT_MOST:
        read_before = 2.0 * track.recent_overlap - track.overlap  # the running mean without this frame
        before = clip(before, _CLIPPED_MEAN * noise, 1.0 - _CLIPPED_MEAN * noise)
        recent = math.exp(-0.5 * ((read_before - before) / (_AVERAGED_NOISE * noise)) ** 2)
    current = math.exp(-0.5 * ((track.overlap - now) / noise) ** 2)
    return (current + _COINCIDENCE_NOW * settings.coincidence) * (recent + settings.coincidence)


@kernel
def _error_duration(settings: LookaheadSettings, params: Params, scenery: Rows[Rectangle], track: TrackRow) -> float:
    """For how many frames' worth an error would last and grow if left now. It is long just before a target hides."""
    growth = (track.cov_x_vx + track.cov_y_vy) / max(track.var_x + track.var_y, _LEAST_VARIANCE)
    # A target that is in view although its track says otherwise is not about to hide.
    on_course = track.visibility * track.recent_overlap if track.misses < 0.5 else 0.0
    frames, unseen, stays_unseen = 1.0, 1.0, math.exp(-_STRIDE * settings.revisit)
    for ahead in range(1, _HORIZON, _STRIDE):
        sigma = math.sqrt(track.var_x) * (1.0 + abs(growth) * ahead)
        hides = on_course * (1.0 - _visibility(params, scenery, track, float(ahead), _PER_AXIS * sigma))
        unseen *= stays_unseen + hides * (1.0 - stays_unseen)
        frames += _STRIDE * unseen * (1.0 + growth * ahead) ** 2
        if unseen < _NEGLIGIBLE:
            break
    return frames * math.pow(max(track.since_seen, 1.0), settings.patience)


@kernel
def _visibility(params: Params, scenery: Rows[Rectangle], track: TrackRow, ahead: float, sigma: float) -> float:
    """The chance that scenery leaves the track in view `ahead` frames from now, give or take `sigma` px."""
    x, y, sigma = track.x + ahead * track.vx, track.y + ahead * track.vy, max(sigma, _LEAST_SIGMA)
    return forecast_visibility(params, scenery, x, y, sigma, sigma, track.radius)


@kernel
def value_cells(
    settings: LookaheadSettings,
    params: Params,
    tracks: Rows[TrackRow],
    mask: Array,
    cells: Rows[CellRow],
    chances: Array,
    prospects: Rows[Prospect],
) -> int:
    """Fill `prospects` with the cells most likely to hold a newcomer, and return how many. `chances` is scratch."""
    count_tracks(params, tracks, mask, _CELL_BLUR * params.grid.cell_width, chances)
    softness = max(_SOFTNESS * params.periphery.saliency_noise, _LEAST_SOFTNESS)
    for cell in range(len(chances)):
        tracked, waited = chances[cell], cells[cell].since_looked
        by_first = min(_FIRST_TRACK_SLOPE * tracked, _FIRST_TRACK_SALIENCY)
        excess = cells[cell].saliency - by_first - _OTHER_TRACK_SALIENCY * max(tracked - 1.0, 0.0) - settings.salient
        salient = params.periphery.enabled / (1.0 + math.exp(-excess / softness))
        chances[cell] = salient * (1.0 - math.exp(-waited / settings.back_off)) + min(settings.neglect * waited, 1.0)

    count = min(MOST_CELLS, len(chances))
    for rank in range(count):
        cell, prospect = int(np.argmax(chances)), prospects[rank]
        prospect.choice, prospect.vx, prospect.vy = len(mask) + cell, 0.0, 0.0
        prospect.x, prospect.y = cell_centre(params.grid, cell)
        prospect.error = prospect.variance = squared(params.grid.cell_width, params.grid.cell_height) / 12.0  # uniform
        prospect.worth = chances[cell] * settings.discovery_worth * _MISS_COST * params.cutoff**2
        chances[cell] = -1.0
    return count
