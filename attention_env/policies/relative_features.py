"""The features that version 2 added. Most set a candidate beside the scene's others. See `features`."""

from attention_env.numerics.geometry import squared
from attention_env.numerics.jit import entry_kernel, inline_kernel
from attention_env.numerics.records import Array
from attention_env.observer.layout import TrackRow
from attention_env.policies.calibration import Calibration, calibrate, calibrated_variance
from attention_env.policies.place_features import LINKS, MEASURED, SALIENCY, WAITED, centre, unexplained
from attention_env.policies.track_features import (
    INDICES,
    INDICES_AT,
    LEAST_ERROR,
    REACHED_AT,
    STANDING_AT,
    STRAYS_AT,
    TASK_AT,
    USUAL_COUNT,
    beside,
    level,
    squash,
)
from attention_env.tracking.kalman import whittle_index

_FAINTEST = 0.2  # unexplained saliency below this is taken for noise
_STRAY_ANYWAY = 0.02  # the chance that a target has strayed although its footprint is full
_UNTRACKED = 0.01  # how well a target with no track fits a salient cell


@entry_kernel
def compare_tracks(
    all_facts: Array,
    gazes: Array,
    mask: Array,
    tracks: Array,
    indices: Array,
    candidates: Array,
    own: Array,
    shared: Array,
) -> None:
    """Where each track stands by the rules that one might write by hand, and what a look is worth beside its cost."""
    for scene in range(len(mask)):
        facts, noise = all_facts[scene], gazes[scene].noise
        count = looked = surprises = process_noises = longest_wait = accelerates = 0.0
        least_confidence = 1.0
        for slot in range(mask.shape[1]):
            if mask[scene, slot]:
                track = tracks[scene, slot]
                count, looked = count + 1.0, looked + (track.since_looked < 0.5)
                surprises += track.surprise
                process_noises += track.process_noise_x + track.process_noise_y
                longest_wait = max(longest_wait, track.since_looked)
                least_confidence = min(least_confidence, track.confidence)
                accelerates = max(accelerates, 1.0 if track.var_ax > 0.0 else 0.0)
        may_rest = facts.rests and (count > 0.0 or gazes[scene].labelled > 0.0 or own.shape[1] > mask.shape[1])
        count = max(count, 1.0)
        surprise, process_noise = surprises / count + 1e-4, process_noises / count + 1e-9
        period = max(count / facts.sensors, 1.0)  # frames between looks at a track, if all take turns
        price = max(facts.look_cost * count, LEAST_ERROR)  # px² of one track's error

        calibration, strongest = calibrate(tracks[scene], mask[scene]), indices[-1]
        for index in range(INDICES):
            strongest[index] = LEAST_ERROR
        for slot in range(mask.shape[1]):
            if mask[scene, slot]:
                track, candidate = tracks[scene, slot], candidates[scene, slot]
                values = _indices(track, calibration, candidate.error, noise, period)
                for index in range(INDICES):
                    indices[slot, index] = max(values[index] * candidate.weight * track.visibility, LEAST_ERROR)
                    strongest[index] = max(strongest[index], indices[slot, index])

        for slot in range(mask.shape[1]):
            if not mask[scene, slot]:
                continue
            track, row = tracks[scene, slot], own[scene, slot]
            for index in range(INDICES):
                row[INDICES_AT + index] = beside(indices[slot, index], strongest[index])
            standing = (
                level(indices[slot, 0], price) if facts.rests else 0.0,
                level(candidates[scene, slot].weight, 1.0),
                level(track.var_x + track.var_y, 20.0 * noise + 1e-9),
                level(track.surprise, surprise),
                level(track.process_noise_x + track.process_noise_y + 1e-9, process_noise),
                1.0 - 2.0 * squash(longest_wait - track.since_looked, 1.0),
                1.0 - 2.0 * squash(track.confidence - least_confidence, 0.05),
                level(track.since_seen + 0.5, period),
                2.0 if track.since_looked < 0.5 else 0.0,  # by another sensor, in this frame
            )
            for index in range(len(standing)):
                row[STANDING_AT + index] = standing[index]
        of_task = (
            1.0 if may_rest else 0.0,  # with no tracks and no cells, a look is a search
            level(strongest[0], price) if facts.rests else 0.0,
            1.0 if facts.mixture else 0.0,
            2.0 * squash(facts.sensors - 1.0, 2.0),
            min(looked / facts.sensors, 1.0),
            level(period, USUAL_COUNT),
            level(surprise, 1.0),
            level(strongest[0], 300.0),
            accelerates,
            -2.0 * calibration.slope,
            2.0 * calibration.doubt - 1.0,
            3.0 * facts.miss_chance,
            2.0 * squash(facts.clutter, 0.5),
            (5.0 * facts.overlap_noise - 0.75) * gazes[scene].periphery,
        )
        for index in range(len(of_task)):
            shared[scene, TASK_AT + index] = of_task[index]


@inline_kernel
def _indices(
    track: TrackRow, calibration: Calibration, suspected: float, noise: float, period: float
) -> tuple[float, ...]:
    """INDICES estimates of what a look is worth. The last five hold up when the filter is told the wrong noise."""
    variance, waited = track.var_x + track.var_y, track.since_seen
    pv, vv = track.cov_x_vx + track.cov_y_vy, track.var_vx + track.var_vy
    gain = variance / (variance + 2.0 * noise + 1e-9)
    whittle = gain * whittle_index(waited, pv, vv, track.process_noise_x + track.process_noise_y, variance)
    return (
        whittle,
        gain * variance,  # the variance that a look removes now
        (variance + period * pv) ** 2 / (variance + 2.0 * noise + 1e-9),  # and one period on
        gain * suspected,
        whittle * track.surprise,
        whittle * calibrated_variance(calibration, track) / (variance + 1e-9),
        waited**3,
        waited**3 * (squared(track.vx, track.vy) + 0.01),  # what a turn would cost
        waited**3 * (squared(track.innovation_x, track.innovation_y) + 2.0 * noise),
    )


@entry_kernel
def trace_strays(
    gazes: Array,
    cells: Array,
    mask: Array,
    tracks: Array,
    expected: Array,
    candidates: Array,
    by_slot: Array,
    own: Array,
) -> None:
    """Saliency that no track explains may be a target that has left its track, or has come out of hiding."""
    (scenes, rows, columns), fits = expected.shape, by_slot[0]
    for scene in range(scenes):
        width, height = gazes[scene].width, gazes[scene].height
        for cell in range(rows * columns):
            row, column = divmod(cell, columns)
            excess = unexplained(cells[scene, cell, SALIENCY], expected[scene, row, column]) - _FAINTEST
            if excess <= 0.0:
                continue
            x, y, total = centre(column, width, columns), centre(row, height, rows), _UNTRACKED
            for slot in range(len(fits)):
                track, candidate = tracks[scene, slot], candidates[scene, slot]
                dx = max(abs(track.x - x) - 0.5 * width / columns, 0.0)  # to the cell's nearest point
                dy = max(abs(track.y - y) - 0.5 * height / rows, 0.0)
                roamed = candidate.error + squared(track.vx, track.vy) * track.since_seen**2 + 1.0  # px²
                near = roamed / (roamed + squared(dx, dy))
                fits[slot] = mask[scene, slot] * near**4 * (1.0 - candidate.shows + _STRAY_ANYWAY)
                total += fits[slot]
            for slot in range(len(fits)):
                features = own[scene, slot]
                features[STRAYS_AT] = max(features[STRAYS_AT], 6.0 * excess * fits[slot])
                features[STRAYS_AT + 1] = max(features[STRAYS_AT + 1], 6.0 * excess * fits[slot] / total)


@entry_kernel
def compare_places(
    gazes: Array, cells: Array, mask: Array, expected: Array, candidates: Array, links: Array, gains: Array, own: Array
) -> None:
    """The error that a look at each candidate would remove, beside the best, and the ground that it would search."""
    (scenes, rows, columns), slots = expected.shape, mask.shape[1]
    for scene in range(scenes):
        gaze, most = gazes[scene], LEAST_ERROR
        for place in range(len(gains)):
            gains[place] = LEAST_ERROR
            for slot in range(slots):
                gains[place] += links[scene, place * LINKS + MEASURED, slot] * candidates[scene, slot].worth
            most = max(most, gains[place])

        reach = min(gaze.reach, 3.0 * gaze.falloff)  # a spotlight finds one thing, wherever it is aimed
        for place in range(len(gains)):
            if place < slots and not mask[scene, place]:
                continue
            own[scene, place, REACHED_AT] = beside(gains[place], most)
            if gaze.labelled or reach == 0.0:
                continue
            neglect, salient, candidate = 0.0, 0.0, candidates[scene, place]
            for row in range(rows):
                room = reach**2 - (centre(row, gaze.height, rows) - candidate.y) ** 2
                if room <= 0.0:
                    continue
                for column in range(columns):
                    share = max(room - (centre(column, gaze.width, columns) - candidate.x) ** 2, 0.0) / reach**2
                    cell = cells[scene, row * columns + column]
                    neglect += share * cell[WAITED] ** 2
                    salient += share * max(unexplained(cell[SALIENCY], expected[scene, row, column]) - _FAINTEST, 0.0)
            own[scene, place, REACHED_AT + 1] = 3.0 * squash(neglect, 1.0)
            own[scene, place, REACHED_AT + 2] = 3.0 * squash(salient, 0.3)
