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
from attention_env.policies.calibration import Calibration, calibrate, calibrated_variance
from attention_env.policies.decoding import MISS_COST, can_attend, count_tracks, weight_of
from attention_env.scenario.params import Params

MOST_CELLS = 6  # the most promising ones; the rest are not planned for
_HORIZON, _STRIDE = 40, 2  # frames: how far ahead an error's growth is summed, and in what steps
_NEGLIGIBLE = 0.01  # the chance of still being unseen at which that sum stops

# Lengths of a calm error, in root-mean-squares: two of a steady target, then five equally likely ones of a 2-D normal
# error. The last is split to show the tail.
_STEADY = 2
_CALM_ERRORS = np.array([0.03, 0.12, 0.32, 0.60, 0.83, 1.10, 1.45, 2.1])
_CALM_CHANCES = np.array([0.5, 0.5, 0.2, 0.2, 0.2, 0.2, 0.16, 0.04])
# How much of the time since it was seen a turned target has spent on its new course.
_TURNED_SHARES = np.array([0.1, 0.2, 0.35, 0.55, 0.85])
_TURNED_CHANCES = np.array([0.15, 0.125, 0.175, 0.25, 0.3])
_CALM_LAG, _TURNED_LAG = 2.5, 2.0  # frames: about how old the readings in `recent_overlap` are
_MIXTURE_SHARE = 0.35  # of the allowance for turns and misses, which the mixture mostly makes itself
_LEAST_SWERVE = 4.0  # calm errors, so that a target at rest can turn too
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
_FALSE_AT_FIRST = 0.3  # the odds that a track with one detection is clutter
_BLOCKED_AT_FIRST = 0.02  # the odds, before any miss, that something keeps a target from the sensor
_ELSEWHERE = 3.0  # frames' worth of doubt about a miss, where it may have been another sensor's, in another area
_TURNED_PATIENCE = 0.35  # as `patience`, for the error of a turn
_PATIENCE_IF_MISLED = 10.0  # is added to it if the filter's noises say nothing; so high that tracks take turns
_OVERDUE = 1.25  # cycles, after which that adds no more, or it would outweigh any price
_LONGEST_RELIEF = 2.0  # cycles: a longer wait says more of a slow gaze or a blocked view than of the track
_CLAIMED_SHARE = 0.1  # of its worth, that a track keeps while another sensor is heading for it

# The saliency that tracks explain in a cell: it rises to a ceiling with the first, and more slowly with the others.
_FIRST_TRACK_SLOPE, _FIRST_TRACK_SALIENCY, _OTHER_TRACK_SALIENCY = 1.2, 0.6, 0.5
_CELL_BLUR = 0.1  # cells: a target near a border shows on both sides
_CELL_BACK_OFF = 8.0  # frames until a searched cell's saliency is believed again
_INCONSPICUOUS = 0.03  # the share of newcomers that the periphery does not show
_NOISE_MARGIN = 1.5  # σ of the saliency's noise: among many cells, some are always that high
_SOFTNESS = 0.4  # of the step from "empty" to "a newcomer", in the saliency's noise

Amount = Annotated[float, Field(ge=0, le=1e6)]
Positive = Annotated[float, Field(ge=1e-6, le=1e6)]


class LookaheadSettings(Settings):
    # How far a track may have strayed.
    calm: Positive = 0.6  # its squared error if it has not turned, as a share of the calibrated variance
    calm_at_first: Positive = 1.8  # the same after one detection, when the variance is the prior's
    steady: Amount = 3  # the odds that it keeps far closer to its course than that, if the filter is in doubt
    temper: Amount = 0.25  # the power of its own surprise by which its error grows, likewise
    turn_rate: Amount = 0.003  # turns a frame, likewise
    turn_size: Positive = 2.5  # the change of velocity in a turn, as a multiple of the speed
    jolt: Amount = 0.003  # the velocity error left by the last correction, per px² of its innovation
    coincidence: Positive = 0.006  # the likelihood of an overlap that has nothing to do with the track
    back_off: Positive = 20  # frames for a missed target to come back into view

    # What a look is worth.
    patience: Amount = 0.55  # the power of a calm track's wait by which its worth grows
    crowded_patience: Amount = 1.2  # is added to that where footprints cover the scene, and overlaps say little
    hiding: Amount = 0.3  # how much the error that would build up behind scenery counts
    revisit: Positive = 0.2  # the rate, per frame in view, at which a track will be seen anyway before it hides
    rest_below: Amount = 1  # prices: rest if no look would save as much
    vanishing: Amount = 0.007  # unlabelled targets that vanish, a frame
    ghost_worth: Amount = 1  # of clearing a false track, in the cost of a frame of it
    discovery_worth: Amount = 3  # of finding a target, in the cost of a frame of missing it
    salient: Positive = (
        0.3  # the saliency, beyond what tracks and noise explain, at which a newcomer is as likely as not
    )
    neglect: Amount = 0.0017  # newcomers that a cell gathers, a frame

    # The route.
    depth: Annotated[int, Field(ge=1, le=16)] = 4  # frames, if the gaze's speed is limited
    width: Annotated[int, Field(ge=1, le=64)] = 3  # routes kept at each depth
    impatience: Amount = 0.15  # the rate, per frame, at which later gains are discounted
    pull: Amount = 0.5  # the share of the best that is left near a route's end that counts for it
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
    is_goal: bool  # whether routes may head for it


@kernel
def value_tracks(
    settings: LookaheadSettings,
    params: Params,
    confined: bool,
    scenery: Rows[Rectangle],
    tracks: Rows[TrackRow],
    mask: Array,
    prospects: Rows[Prospect],
) -> int:
    """Fill `prospects` with the tracks that can be attended, and return how many.

    `confined` says whether any sensor has an area.
    """
    calibration, live, covered, count = calibrate(tracks, mask), 0, 0.0, 0
    for slot in range(len(mask)):
        if mask[slot] > 0:
            live, covered = live + 1, covered + math.pi * (2.0 * tracks[slot].radius) ** 2
    crowding = 1.0 - math.exp(-covered / (params.width * params.height))  # the chance that a footprint meets a target
    patience = settings.patience + settings.crowded_patience * crowding
    cycle = max(live / params.sensors, 1.0)  # frames in which every track could have a look
    for slot in range(len(mask)):
        track, prospect = tracks[slot], prospects[count]
        if mask[slot] == 0 or not can_attend(params, track):
            continue
        prospect.choice, prospect.x, prospect.y, prospect.vx, prospect.vy = slot, track.x, track.y, track.vx, track.vy
        prospect.variance = max(track.var_x + track.var_y, _LEAST_VARIANCE)
        prospect.error, in_view, turned = _expected_error(settings, params, calibration, confined, scenery, track)
        frames = _frames_saved(params, calibration, track, cycle, patience, turned)
        if scenery[0].right > scenery[0].left:
            frames += settings.hiding * _frames_hidden(settings, params, scenery, track)
        prospect.worth = weight_of(params, track) * prospect.error * in_view * frames
        if confined:  # the periphery may show a target that this sensor cannot cover
            prospect.worth *= track.visibility
        if track.pursued < 0:
            prospect.worth *= _CLAIMED_SHARE
        count += 1
    return count


@kernel
def _expected_error(
    settings: LookaheadSettings,
    params: Params,
    calibration: Calibration,
    confined: bool,
    scenery: Rows[Rectangle],
    track: TrackRow,
) -> tuple[float, float, float]:
    """The track's expected squared error if it is in view, the chance that it is, and the share that a turn explains.

    The hypotheses are distances by which it may have strayed, calmly or after a turn, each in view or behind scenery,
    and that it is gone. The peripheral overlap of this frame and of the last few decides between them.
    """
    age, doubt, is_new = track.since_seen, calibration.doubt, track.age < track.since_seen + 0.5
    variance = calibrated_variance(calibration, track) * max(track.surprise, _LEAST_SURPRISE) ** (
        doubt * settings.temper
    )
    own = _MIXTURE_SHARE if params.filter.mixture else 1.0
    jolt = own * doubt * settings.jolt * squared(track.innovation_x, track.innovation_y) * age**2
    calm = math.sqrt(
        settings.calm_at_first * (track.var_x + track.var_y) if is_new else settings.calm * variance + jolt
    )
    turned = 1.0 - math.exp(-doubt * settings.turn_rate * age)
    swerve = own * settings.turn_size * max(math.hypot(track.vx, track.vy) * age, _LEAST_SWERVE * calm)
    waited = track.since_looked + (_ELSEWHERE if confined else 0.0)
    emerged = 1.0 - _chance_blocked(params, track) * math.exp(-waited / (own * settings.back_off))
    limit = math.inf if params.labelled else params.cutoff**2

    blank = _likelihood(settings, params, track, 0.0, 0.0)
    total = in_view = error = calm_error = 0.0
    for index in range(len(_CALM_ERRORS) + len(_TURNED_SHARES)):
        if index < len(_CALM_ERRORS):
            distance, prior = calm * _CALM_ERRORS[index], (1.0 - turned) * _CALM_CHANCES[index]
            prior *= doubt * settings.steady if index < _STEADY else 1.0
            earlier = distance * max(1.0 - _CALM_LAG / max(age, 1.0), 0.0)
        else:
            turn = index - len(_CALM_ERRORS)
            share, prior = _TURNED_SHARES[turn], turned * _TURNED_CHANCES[turn]
            distance = math.sqrt(squared(calm, swerve * share))
            earlier = math.sqrt(squared(calm, swerve * max(share - _TURNED_LAG / max(age, 1.0), 0.0)))
        visible = emerged * _visibility(params, scenery, track, 0.0, _PER_AXIS * distance)
        now = disc_overlap(distance, track.radius, track.radius)
        before = disc_overlap(earlier, track.radius, track.radius)
        weight = prior * visible * _likelihood(settings, params, track, now, before)
        total += weight + prior * (1.0 - visible) * blank
        in_view, error = in_view + weight, error + weight * min(distance**2, limit)
        calm_error = error if index < len(_CALM_ERRORS) else calm_error
    if not params.labelled:
        weight = blank * (settings.vanishing * age + (_FALSE_AT_FIRST if is_new else 0.0))
        total += weight
        if track.visibility > 0.5:  # only there does a miss count against a track
            in_view, error = in_view + weight, error + weight * settings.ghost_worth * MISS_COST * limit

    # The rest of the predicted visibility is about targets in front. They fill the footprint, so it tells nothing.
    clear = _visibility(params, scenery, track, 0.0, math.sqrt(track.var_x))
    uncovered = min((track.visibility + _LEAST_VISIBILITY) / (clear + _LEAST_VISIBILITY), 1.0)
    chance = uncovered * in_view / max(total, _LEAST_WEIGHT)
    return error / max(in_view, _LEAST_WEIGHT), chance, 1.0 - calm_error / max(error, _LEAST_WEIGHT)


@inline_kernel
def _chance_blocked(params: Params, track: TrackRow) -> float:
    """That the track's latest misses have a lasting cause, and are not the sensor's bad luck."""
    if track.misses == 0:
        return 0.0
    return _BLOCKED_AT_FIRST / (_BLOCKED_AT_FIRST + math.pow(params.sensor.miss_chance, track.misses))


@inline_kernel
def _likelihood(settings: LookaheadSettings, params: Params, track: TrackRow, now: float, before: float) -> float:
    """Of the overlaps that were read, if the true ones were `now` and, over the frames before, `before`."""
    if not params.periphery.enabled or track.since_seen == 0:  # then they were read before another sensor's update
        return 1.0
    noise, recent = max(params.periphery.overlap_noise, _LEAST_OVERLAP_NOISE), 1.0
    if track.since_seen > _ONE_AT_MOST:
        read_before = 2.0 * track.recent_overlap - track.overlap  # the running mean without this frame
        before = clip(before, _CLIPPED_MEAN * noise, 1.0 - _CLIPPED_MEAN * noise)
        recent = math.exp(-0.5 * ((read_before - before) / (_AVERAGED_NOISE * noise)) ** 2)
    current = math.exp(-0.5 * ((track.overlap - now) / noise) ** 2)
    return (current + _COINCIDENCE_NOW * settings.coincidence) * (recent + settings.coincidence)


@inline_kernel
def _frames_saved(
    params: Params, calibration: Calibration, track: TrackRow, cycle: float, patience: float, turned: float
) -> float:
    """For how many frames a look spares the track its present error.

    A calm error comes back in the time that it took to grow, as in Whittle's index. A turn's is gone for good.
    """
    waited = track.since_seen + _chance_blocked(params, track) * (track.since_looked - track.since_seen)
    cycles = min((waited + 0.5) / cycle, _LONGEST_RELIEF)
    in_turn = math.pow(min(track.since_looked / cycle, _OVERDUE), -_PATIENCE_IF_MISLED * calibration.slope)
    return cycle * ((1.0 - turned) * in_turn * math.pow(cycles, patience) + turned * math.pow(cycles, _TURNED_PATIENCE))


@inline_kernel
def _growth(track: TrackRow) -> float:
    """The share by which the track's σ grows in a frame."""
    return (track.cov_x_vx + track.cov_y_vy) / max(track.var_x + track.var_y, _LEAST_VARIANCE)


@kernel
def _frames_hidden(settings: LookaheadSettings, params: Params, scenery: Rows[Rectangle], track: TrackRow) -> float:
    """How many more frames' worth of its present error the track will gather because scenery is about to hide it."""
    # A target that is in view although its track says otherwise is not about to hide.
    on_course = track.visibility * track.recent_overlap if track.misses == 0 else 0.0
    growth, stays_unseen = _growth(track), math.exp(-_STRIDE * settings.revisit)
    frames, unseen, unseen_in_the_open = 0.0, 1.0, 1.0
    for ahead in range(1, _HORIZON, _STRIDE):
        sigma = math.sqrt(track.var_x) * (1.0 + abs(growth) * ahead)
        hides = on_course * (1.0 - _visibility(params, scenery, track, float(ahead), _PER_AXIS * sigma))
        unseen *= stays_unseen + hides * (1.0 - stays_unseen)
        unseen_in_the_open *= stays_unseen
        frames += _STRIDE * (unseen - unseen_in_the_open) * (1.0 + growth * ahead) ** 2
        if unseen < _NEGLIGIBLE:
            break
    return frames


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
    threshold = settings.salient + _NOISE_MARGIN * params.periphery.saliency_noise
    neglect = settings.neglect * (_INCONSPICUOUS if params.periphery.enabled else 1.0)
    for cell in range(len(chances)):
        tracked, waited = chances[cell], cells[cell].since_looked
        by_first = min(_FIRST_TRACK_SLOPE * tracked, _FIRST_TRACK_SALIENCY)
        excess = cells[cell].saliency - by_first - _OTHER_TRACK_SALIENCY * max(tracked - 1.0, 0.0) - threshold
        salient = params.periphery.enabled / (1.0 + math.exp(-excess / softness))
        chances[cell] = salient * (1.0 - math.exp(-waited / _CELL_BACK_OFF)) + min(neglect * waited, 1.0)

    count = min(MOST_CELLS, len(chances))
    for rank in range(count):
        cell, prospect = int(np.argmax(chances)), prospects[rank]
        prospect.choice, prospect.vx, prospect.vy = len(mask) + cell, 0.0, 0.0
        prospect.x, prospect.y = cell_centre(params.grid, cell)
        prospect.error = prospect.variance = squared(params.grid.cell_width, params.grid.cell_height) / 12.0  # uniform
        prospect.worth = chances[cell] * settings.discovery_worth * MISS_COST * params.cutoff**2
        chances[cell] = -1.0
    return count
