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
LEAST_ERROR = 1e-4  # px², so that its logarithm is finite

_LEAST_RELEVANCE = 1e-6  # the column may be hidden
FAR = 1e4  # px: beyond anything that matters, and safe to square
USUAL_COUNT = 12.0  # tracks
INDICES = 9  # reasons to look at a track, each compared with the scene's strongest

# Where each group starts in a candidate's own features. Cells have only those of the place and of its reach.
_ERRORS_AT = len(_OF_TRACK)
_LEVELS_AT = _ERRORS_AT + ERRORS
_SCENERY_AT = _LEVELS_AT + 9
_NEIGHBOURS_AT = _SCENERY_AT + len(_SCENERY_AFTER)
PLACE_AT = _NEIGHBOURS_AT + len(_NEIGHBOURS_AFTER)
INDICES_AT = PLACE_AT + 13  # this group and those after it came with version 2
STANDING_AT = INDICES_AT + INDICES
STRAYS_AT = STANDING_AT + 9
REACHED_AT = STRAYS_AT + 2
OWN_FEATURES = {1: INDICES_AT, 2: REACHED_AT + 3}  # by version
TASK_AT = len(_OF_GAZE) + 3  # in the shared features; also of version 2
SHARED_FEATURES = {1: TASK_AT, 2: TASK_AT + 14}

# The features that the network knows by name.
PURSUED, SINCE_LOOKED = (list(_OF_TRACK).index(name) for name in ("pursued", "since_looked"))
SUSPECTED_ERROR, OVER_PRICE, LEAST_CONFIDENT = INDICES_AT + 3, STANDING_AT, STANDING_AT + 6
GAIN, NEGLECT, UNEXPLAINED, MAY_REST = REACHED_AT, REACHED_AT + 1, PLACE_AT + 11, TASK_AT


class Facts(Record):
    """`layout.task_facts`, as kernels read them."""

    sensors: int
    mixture: bool
    weighted: bool
    rests: bool
    look_cost: float  # px² of a 500 px scene
    miss_chance: float  # of the first sensor, like the next
    clutter: float
    overlap_noise: float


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
                now, soon = max(variance, LEAST_ERROR), max(variance + 6.0 * pv + 9.0 * vv, LEAST_ERROR)  # 3 frames
                whittle = max(whittle_index(track.since_seen, pv, vv, noise, variance), LEAST_ERROR)
                suspected = max(candidate.error, LEAST_ERROR)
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
                row[_ERRORS_AT + index] = beside(errors[index, slot], worst[index])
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


@inline_kernel
def beside(value: float, greatest: float) -> float:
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
