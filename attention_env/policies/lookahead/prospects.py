"""What there is to gain by looking: at each track, and at cells that may hold a target without one."""

import math

import numpy as np

from attention_env.numerics.geometry import cell_centre, chance_clear_of, disc_overlap, fold, squared
from attention_env.numerics.jit import Array, Record, Rows, inline_kernel, kernel
from attention_env.observer.coding import Seen
from attention_env.observer.layout import TrackRow
from attention_env.policies.lookahead.settings import Assumptions
from attention_env.policies.reading import can_attend, count_tracks, worth_searching
from attention_env.tracking.state import Model

MOST_CELLS = 6  # the most promising ones; the rest are not planned for
_HORIZON, _STRIDE = 40, 2  # frames
# Five equally likely lengths of a 2-D normal error, in root-mean-squares. The last is split to show the tail.
_CALM_ERRORS = np.array([0.32, 0.60, 0.83, 1.10, 1.45, 2.1])
_CALM_CHANCES = np.array([0.2, 0.2, 0.2, 0.2, 0.16, 0.04])
# How much of the time since it was seen a turned target has spent on its new course.
_TURNED_SHARES = np.array([0.1, 0.2, 0.35, 0.55, 0.85])
_TURNED_CHANCES = np.array([0.15, 0.125, 0.175, 0.25, 0.3])


class Prospect(Record):
    choice: int  # its slot, or the number of slots plus its cell
    x: float
    y: float
    vx: float
    vy: float
    error: float  # px², expected
    variance: float  # px², as the filter has it, over both axes
    worth: float  # px² frames that an exact measurement would save, times the chance that it is in view


@kernel
def survey(assume: Assumptions, model: Model, seen: Seen, expected: Array, prospects: Rows[Prospect]) -> int:
    """Fill `prospects` and return how many there are. `expected` is scratch, one number for each cell."""
    count = 0
    for slot in range(len(seen.tracks)):
        if can_attend(model, seen, slot):
            track, prospect = seen.tracks[slot], prospects[count]
            prospect.choice, prospect.x, prospect.y, prospect.vx, prospect.vy = (
                slot,
                track.x,
                track.y,
                track.vx,
                track.vy,
            )
            prospect.variance = max(track.var_x + track.var_y, 1e-12)
            prospect.error, in_view = _weigh_evidence(assume, model, seen, track)
            prospect.worth = prospect.error * in_view * _duration(assume, model, seen, track)
            count += 1
    if worth_searching(model, seen):
        _chances_of_newcomers(assume, model, seen, expected)
        for _ in range(min(MOST_CELLS, len(expected))):
            cell, prospect = int(np.argmax(expected)), prospects[count]
            prospect.choice, prospect.vx, prospect.vy = len(seen.tracks) + cell, 0.0, 0.0
            prospect.x, prospect.y = cell_centre(model.grid, cell)
            prospect.error = prospect.variance = squared(model.grid.cell_width, model.grid.cell_height) / 12.0
            prospect.worth = expected[cell] * assume.discovery_worth * 0.5 * model.cutoff**2
            expected[cell] = -1.0
            count += 1
    return count


@kernel
def _weigh_evidence(assume: Assumptions, model: Model, seen: Seen, track: TrackRow) -> tuple[float, float]:
    """The track's expected squared error if it is in view, and the chance that it is.

    The hypotheses are distances by which it may have strayed, calmly or after a turn, each in view or hidden, and
    that it is gone. The peripheral overlap of this frame and of the last few decides between them.
    """
    age, temper = track.since_seen, max(track.surprise, 0.05) ** assume.temper
    jolt = assume.jolt * squared(track.innovation_x, track.innovation_y) * age**2
    variance = track.var_x + track.var_y
    calm_share = assume.calm_at_first if track.detections < 1.5 else assume.calm
    calm = math.sqrt(calm_share * temper * variance + jolt)
    turned = 1.0 - math.exp(-assume.turn_rate * temper * age)
    swerve = assume.turn_size * max(math.hypot(track.vx, track.vy) * age, 2.0 * math.sqrt(variance))
    # The predicted visibility without the scenery's part, which each hypothesis has its own of.
    uncovered = min((track.visibility + 0.05) / (_clear(model, seen, track, 0.0, math.sqrt(track.var_x)) + 0.05), 1.0)
    if track.misses > 0:
        uncovered *= 1.0 - math.exp(-track.since_looked / assume.back_off)
    limit = math.inf if model.optics.labelled else model.cutoff**2

    blank = _likelihood(assume, model, track, 0.0, 0.0)
    total = in_view = error = 0.0
    for index in range(len(_CALM_ERRORS) + len(_TURNED_SHARES)):
        if index < len(_CALM_ERRORS):
            distance, prior = calm * _CALM_ERRORS[index], (1.0 - turned) * _CALM_CHANCES[index]
            earlier = distance * max(1.0 - 2.5 / max(age, 1.0), 0.0)
        else:
            share, prior = (
                _TURNED_SHARES[index - len(_CALM_ERRORS)],
                turned * _TURNED_CHANCES[index - len(_CALM_ERRORS)],
            )
            distance = math.hypot(calm, swerve * share)
            earlier = math.hypot(calm, swerve * max(share - 2.0 / max(age, 1.0), 0.0))
        visible = uncovered * _clear(model, seen, track, 0.0, 0.7 * distance)
        now, before = (
            disc_overlap(distance, track.radius, track.radius),
            disc_overlap(earlier, track.radius, track.radius),
        )
        weight = prior * visible * _likelihood(assume, model, track, now, before)
        total += weight + prior * (1.0 - visible) * blank
        in_view, error = in_view + weight, error + weight * min(distance**2, limit)
    if not model.optics.labelled:
        weight = blank * (assume.vanishing * age + 0.5 * (track.detections < 1.5))
        total += weight
        weight *= track.visibility > 0.5  # only there does a miss count against a track
        in_view, error = in_view + weight, error + weight * assume.ghost_worth * 0.5 * limit
    return error / max(in_view, 1e-300), in_view / max(total, 1e-300)


@inline_kernel
def _likelihood(assume: Assumptions, model: Model, track: TrackRow, now: float, before: float) -> float:
    """Of the overlaps that were read, if the true ones were `now` and, over the frames before, `before`."""
    if not model.periphery:
        return 1.0
    noise = max(model.overlap_noise, 0.03)
    read_before = 2.0 * track.recent_overlap - track.overlap  # the running mean without this frame
    before = min(max(before, 0.4 * noise), 1.0 - 0.4 * noise)  # clipping pulls a mean in from the ends
    recent = math.exp(-0.5 * ((read_before - before) / (0.8 * noise)) ** 2) if track.since_seen > 1.5 else 1.0
    return (math.exp(-0.5 * ((track.overlap - now) / noise) ** 2) + 0.1 * assume.coincidence) * (
        recent + assume.coincidence
    )


@kernel
def _duration(assume: Assumptions, model: Model, seen: Seen, track: TrackRow) -> float:
    """For how many frames' worth an error would last and grow if left now. It is long just before a target hides."""
    growth = (track.cov_x_vx + track.cov_y_vy) / max(track.var_x + track.var_y, 1e-12)
    # A target that is in view although its track says otherwise is not about to hide.
    on_course = track.visibility * track.recent_overlap * (track.misses < 0.5)
    frames, unseen, stays_unseen = 1.0, 1.0, math.exp(-_STRIDE * assume.revisit)
    for ahead in range(1, _HORIZON, _STRIDE):
        sigma = math.sqrt(track.var_x) * (1.0 + abs(growth) * ahead)
        hides = on_course * (1.0 - _clear(model, seen, track, ahead, 0.7 * sigma))
        unseen *= stays_unseen + hides * (1.0 - stays_unseen)
        frames += _STRIDE * unseen * (1.0 + growth * ahead) ** 2
        if unseen < 0.01:
            break
    return frames * math.pow(max(track.since_seen, 1.0), assume.patience)


@kernel
def _clear(model: Model, seen: Seen, track: TrackRow, ahead: float, sigma: float) -> float:
    """The chance that scenery leaves the track in view `ahead` frames from now, give or take `sigma` px."""
    x, y, radius, sigma = track.x + ahead * track.vx, track.y + ahead * track.vy, track.radius, max(sigma, 1e-3)
    if model.bounces:
        x, y = fold(x, radius, model.width - radius)[0], fold(y, radius, model.height - radius)[0]
    return chance_clear_of(seen.scenery, model.hidden_above, x, y, sigma, sigma, radius)


@kernel
def _chances_of_newcomers(assume: Assumptions, model: Model, seen: Seen, chances: Array) -> None:
    count_tracks(model, seen, 0.1 * model.grid.cell_width, chances)
    for cell in range(len(chances)):
        tracked, waited = chances[cell], seen.cells[cell].since_looked
        excess = seen.cells[cell].saliency - min(1.2 * tracked, 0.6) - 0.5 * max(tracked - 1.0, 0.0) - assume.salient
        salient = model.periphery / (1.0 + math.exp(-excess / max(0.4 * model.saliency_noise, 0.01)))
        chances[cell] = salient * (1.0 - math.exp(-waited / assume.back_off)) + min(assume.neglect * waited, 1.0)
