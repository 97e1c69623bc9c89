"""What a network is told of each track, and of the scene's tracks together. See `features`."""

import math

import numpy as np

from attention_env.numerics.geometry import Rectangle, clip, squared
from attention_env.numerics.jit import entry_kernel, inline_kernel
from attention_env.numerics.records import Array, Record, Rows
from attention_env.observer.layout import COLUMNS, TrackRow
from attention_env.tracking.kalman import whittle_index

# Columns that are passed on as they are: the gaze's, and the tracks' tripled and less their usual value.
_OF_GAZE = (
    *("travelling", "since_search", "speed_limit", "reach", "attended_reach", "falloff", "noise"),
    *("periphery", "labelled", "cutoff"),
)
_OF_TRACK = {
    **dict.fromkeys(("misses", "pursued"), 0.0),
    **dict.fromkeys(("since_seen", "since_looked", "surprise", "relevance"), 1.0),
    **dict.fromkeys(("radius", "confidence"), 1.5),
    **dict.fromkeys(("age", "detections", "overlap", "recent_overlap"), 2.2),
    **dict.fromkeys(("visibility", "visibility_in_2", "visibility_in_6"), 2.7),
}
_GAZE_COLUMNS = np.array([COLUMNS["gaze"].index(name) for name in _OF_GAZE])
_TRACK_COLUMNS = np.array([COLUMNS["tracks"].index(name) for name in _OF_TRACK])
_USUAL_VALUES = np.array([*_OF_TRACK.values()])
_SURPRISE = COLUMNS["tracks"].index("surprise")

_SCENERY_AFTER = np.array([-3.0, 1.0, 4.0, 12.0])  # frames from now at which the distance to scenery is given
_NEIGHBOURS_AFTER = np.array([0.0, 2.0, 5.0])  # the same for the nearest other track
ERRORS = 4  # measures of a track's error
_LEAST_ERROR = 1e-4  # px², so that its logarithm is finite

_LEAST_RELEVANCE = 1e-6  # the column may be hidden
FAR = 1e4  # px: beyond anything that matters, and safe to square
USUAL_COUNT = 12.0  # tracks
INDICES = 8  # reasons to look at a track, each compared with the scene's strongest

# Where each group starts in a candidate's own features. Cells have only that of the place.
_ERRORS_AT = len(_OF_TRACK)
_LEVELS_AT = _ERRORS_AT + ERRORS
_SCENERY_AT = _LEVELS_AT + 9
_NEIGHBOURS_AT = _SCENERY_AT + len(_SCENERY_AFTER)
PLACE_AT = _NEIGHBOURS_AT + len(_NEIGHBOURS_AFTER)
INDICES_AT = PLACE_AT + 13  # this group and the next came with version 2
STANDING_AT = INDICES_AT + INDICES
OWN_FEATURES = {1: INDICES_AT, 2: STANDING_AT + 9}  # by version
TASK_AT = len(_OF_GAZE) + 3  # in the shared features; also of version 2
SHARED_FEATURES = {1: TASK_AT, 2: TASK_AT + 9}

# The features that the network knows by name.
PURSUED, SINCE_LOOKED = (list(_OF_TRACK).index(name) for name in ("pursued", "since_looked"))
SUSPECTED_ERROR, OVER_PRICE, LEAST_CONFIDENT = INDICES_AT + 3, STANDING_AT, STANDING_AT + 6
MAY_REST = TASK_AT


class Facts(Record):
    """What the observation does not say of the task."""

    sensors: int
    mixture: bool
    weighted: bool
    rests: bool
    look_cost: float  # px² of a 500 px scene


class Candidate(Record):
    """What later stages need of a track. A cell has only a position."""

    x: float
    y: float
    mismatch: float  # from 0 to 1: a poor overlap with something that should be in view
    error: float  # px²: the filter's variance, plus what the mismatch suggests
    weight: float  # in the score, over the mean track's
    worth: float  # px²: the part of the error that a look could see, weighted
    shows: float  # the chance that it shows in the saliency map


@entry_kernel
def describe_tracks(
    all_facts: Array,
    coded_gazes: Array,
    coded: Array,
    mask: Array,
    tracks: Array,
    scenery: Array,
    errors: Array,
    candidates: Array,
    own: Array,
    shared: Array,
    choices: Array,
) -> None:
    """How wrong each track may be, outright and beside the others, and how near it is to scenery."""
    for scene in range(len(mask)):
        count = mismatches = most_mismatch = surprises = 0.0
        worst = 0.0, 0.0, 0.0, 0.0
        _weigh(all_facts[scene].weighted, mask[scene], tracks[scene], candidates[scene])
        for slot in range(mask.shape[1]):
            track, candidate, live = tracks[scene, slot], candidates[scene, slot], mask[scene, slot]
            variance = track.var_x + track.var_y
            mismatch = (1.0 - 0.5 * (track.overlap + track.recent_overlap)) ** 2 * track.visibility
            candidate.x, candidate.y, candidate.mismatch, choices[scene, slot] = track.x, track.y, mismatch, slot
            candidate.error = variance + mismatch * (2.0 * track.radius) ** 2
            candidate.worth = candidate.error * track.visibility * live * candidate.weight
            candidate.shows = live * track.visibility * (1.0 - mismatch)
            count += live
            mismatches += live * mismatch
            surprises += live * coded[scene, slot, _SURPRISE]
            if live:
                pv, vv = track.cov_x_vx + track.cov_y_vy, track.var_vx + track.var_vy
                noise = track.process_noise_x + track.process_noise_y
                now, soon = max(variance, _LEAST_ERROR), max(variance + 6.0 * pv + 9.0 * vv, _LEAST_ERROR)  # 3 frames
                whittle = max(whittle_index(track.since_seen, pv, vv, noise, variance), _LEAST_ERROR)
                suspected = max(candidate.error, _LEAST_ERROR)
                weight = candidate.weight
                now, soon, whittle, suspected = weight * now, weight * soon, weight * whittle, weight * suspected
                errors[0, slot], errors[1, slot], errors[2, slot], errors[3, slot] = now, soon, whittle, suspected
                worst = max(worst[0], now), max(worst[1], soon), max(worst[2], whittle), max(worst[3], suspected)
                most_mismatch = max(most_mismatch, mismatch)

        divisor = max(count, 1.0)
        of_scene = count / (count + USUAL_COUNT), mismatches / divisor, surprises / divisor
        for index in range(TASK_AT):
            derived = index - len(_GAZE_COLUMNS)
            value = coded_gazes[scene, _GAZE_COLUMNS[index]] if derived < 0 else np.float32(of_scene[derived])
            shared[scene, index] = 2.0 * value - 1.0

        boxes = scenery[scene]
        for slot in range(mask.shape[1]):
            if not mask[scene, slot]:
                continue
            track, row, mismatch = tracks[scene, slot], own[scene, slot], candidates[scene, slot].mismatch
            for index in range(_ERRORS_AT):
                row[index] = 3.0 * coded[scene, slot, _TRACK_COLUMNS[index]] - _USUAL_VALUES[index]
            for index in range(ERRORS):
                row[_ERRORS_AT + index] = _beside(errors[index, slot], worst[index])
            variance = track.var_x + track.var_y
            levels = (
                level(variance, 10.0),
                level(track.var_vx + track.var_vy, 0.5),
                level(track.process_noise_x + track.process_noise_y, 0.1),
                level(squared(track.vx, track.vy) + 0.01, 4.0),
                level(squared(track.innovation_x, track.innovation_y) + 0.1, 10.0),
                level(variance / (track.radius**2 + 1e-4), 0.2),
                2.0 * squash(track.since_seen, divisor / all_facts[scene].sensors) - 1.0,
                3.0 * mismatch,
                3.0 * (mismatch - most_mismatch),
            )
            for index in range(len(levels)):
                row[_LEVELS_AT + index] = levels[index]
            for index in range(len(_SCENERY_AFTER)):
                frames = _SCENERY_AFTER[index]
                clearance = clearance_at(boxes, track.x + frames * track.vx, track.y + frames * track.vy)
                row[_SCENERY_AT + index] = squash(clearance, 6.0)


@inline_kernel
def _weigh(weighted: bool, mask: Array, tracks: Rows[TrackRow], candidates: Rows[Candidate]) -> None:
    count = total = 0.0
    for slot in range(len(mask)):
        candidates[slot].weight = max(tracks[slot].relevance, _LEAST_RELEVANCE) if weighted and mask[slot] else 1.0
        count, total = count + mask[slot], total + mask[slot] * candidates[slot].weight
    if weighted and count > 0.0:
        for candidate in candidates:
            candidate.weight *= count / total


@entry_kernel
def describe_neighbours(mask: Array, tracks: Array, by_slot: Array, own: Array) -> None:
    """How near each track is, and soon will be, to another."""
    x, y, nearest = by_slot[0], by_slot[1], by_slot[2]  # plain arrays, so that the loop over pairs vectorises
    for scene in range(len(mask)):
        for index in range(len(_NEIGHBOURS_AFTER)):
            frames = _NEIGHBOURS_AFTER[index]
            for slot in range(len(x)):
                track = tracks[scene, slot]
                x[slot], y[slot], nearest[slot] = track.x + frames * track.vx, track.y + frames * track.vy, FAR * FAR
            for other in range(len(x)):
                if mask[scene, other]:
                    other_x, other_y, kept = x[other], y[other], nearest[other]
                    for slot in range(len(x)):
                        nearest[slot] = min(nearest[slot], squared(x[slot] - other_x, y[slot] - other_y))
                    nearest[other] = kept
            for slot in range(len(x)):
                if mask[scene, slot]:
                    diameters = math.sqrt(nearest[slot]) / (2.0 * tracks[scene, slot].radius + 0.01)
                    own[scene, slot, _NEIGHBOURS_AT + index] = 2.0 * math.exp(np.float32(-min(diameters, 20.0)))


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
        price = max(facts.look_cost * count, _LEAST_ERROR)  # px² of one track's error

        strongest = indices[-1]
        for index in range(INDICES):
            strongest[index] = _LEAST_ERROR
        for slot in range(mask.shape[1]):
            if mask[scene, slot]:
                track, candidate = tracks[scene, slot], candidates[scene, slot]
                values = _indices(track, candidate.error, noise, period)
                for index in range(INDICES):
                    indices[slot, index] = max(values[index] * candidate.weight * track.visibility, _LEAST_ERROR)
                    strongest[index] = max(strongest[index], indices[slot, index])

        for slot in range(mask.shape[1]):
            if not mask[scene, slot]:
                continue
            track, row = tracks[scene, slot], own[scene, slot]
            for index in range(INDICES):
                row[INDICES_AT + index] = _beside(indices[slot, index], strongest[index])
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
        )
        for index in range(len(of_task)):
            shared[scene, TASK_AT + index] = of_task[index]


@inline_kernel
def _indices(track: TrackRow, suspected: float, noise: float, period: float) -> tuple[float, ...]:
    """INDICES estimates of what a look is worth. The last three hold up when the filter is told the wrong noise."""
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
        waited**3,
        waited**3 * (squared(track.vx, track.vy) + 0.01),  # what a turn would cost
        waited**3 * (squared(track.innovation_x, track.innovation_y) + 2.0 * noise),
    )


@inline_kernel
def _beside(value: float, greatest: float) -> float:
    return 0.5 * max(math.log(np.float32(value / greatest)), -6.0) + 1.0


@inline_kernel
def clearance_at(scenery: Rows[Rectangle], x: float, y: float) -> float:
    """px to the nearest piece of scenery, negative inside one."""
    least = math.inf
    for box in scenery:
        outside = max(max(box.left - x, x - box.right), max(box.top - y, y - box.bottom))
        least = min(least, outside + FAR if box.right <= box.left else outside)  # an unused row has no width
    return least


@inline_kernel
def squash(value: float, typical: float) -> float:
    return value / (abs(value) + typical)


@inline_kernel
def level(value: float, typical: float) -> float:
    return clip(0.4 * math.log(np.float32(value / typical + 1e-6)), -3.0, 3.0)
