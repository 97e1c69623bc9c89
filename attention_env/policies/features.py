"""What a network is told of each place that it could look at, worked out from the observation alone.

The candidates are all slots, then a shortlist of cells. Lengths are in px of a 500 px scene, whatever the real size,
because the observation is scaled that way. Positions are measured from the scene's centre.

Nothing here is learned. The bare numbers in a list of features only bring each to about unit size, but weights are
trained on them: a change to any makes every policy file wrong, so raise `trained.FORMAT` with it.

Python calls the stages in turn, because Numba optimises a kernel again inside each of its callers.
"""

import math
from functools import lru_cache
from threading import get_ident
from typing import Any, NamedTuple

import numpy as np

from attention_env.common.errors import InputError
from attention_env.numerics.geometry import Rectangle, clip, squared
from attention_env.numerics.jit import entry_kernel, inline_kernel
from attention_env.numerics.records import Array, Record, Rows
from attention_env.observer.encoding import GAZE_CODES, ROOTED, SCENERY_CODES, TRACK_CODES, decode_rows
from attention_env.observer.layout import COLUMNS
from attention_env.observer.observation import Observation
from attention_env.policies.decoding import as_float32, new_table, run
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
_SALIENCY, _WAITED = range(2)  # a cell's columns

_SCENERY_AFTER = np.array([-3.0, 1.0, 4.0, 12.0])  # frames from now at which the distance to scenery is given
_NEIGHBOURS_AFTER = np.array([0.0, 2.0, 5.0])  # the same for the nearest other track
_ERRORS = 4  # measures of a track's error
_LEAST_ERROR = 1e-4  # px², so that its logarithm is finite

# Where each group starts in a candidate's own features. Cells have only the last.
_ERRORS_AT = len(_OF_TRACK)
_LEVELS_AT = _ERRORS_AT + _ERRORS
_SCENERY_AT = _LEVELS_AT + 9
_NEIGHBOURS_AT = _SCENERY_AT + len(_SCENERY_AFTER)
_PLACE_AT = _NEIGHBOURS_AT + len(_NEIGHBOURS_AFTER)
OWN_FEATURES, SHARED_FEATURES, LINKS = _PLACE_AT + 13, len(_OF_GAZE) + 3, 3
_MEASURED, _NEAR_GOAL, _ON_THE_WAY = range(LINKS)

_TRACKS_AT_ONCE = 1024  # so that the stages hand their work on within the processor's cache
_FAR = 1e4  # px: beyond anything that matters, and safe to square
_USUAL_COUNT = 12.0  # tracks
_GOAL_RANGE, _WAY_RANGE = 60.0, 100.0  # px at which a link to a track is halved
_SPOTLIGHT_FALLOFF = 2.0  # px: a spotlight measures one thing, like a very narrow fovea
_BLIND_BEYOND = 25.0  # falloffs
_TRACK_SALIENCY = 0.7  # what one track in view explains of its cell's saliency
_CENTRED = np.float32(1.0), np.float32(0.0), np.float32(0.0)  # the `Scale` of a 500 px scene about its centre
# Read-only, as the rules' kernels see them, so that one compiled decoder serves all.
_CODES = [np.broadcast_to(codes, codes.shape) for codes in (TRACK_CODES, GAZE_CODES, SCENERY_CODES)]


class Features(NamedTuple):
    """Arrays, or tensors in training. All but `choices` are float32, and are the network's inputs."""

    own: Any  # (scenes, candidates, OWN_FEATURES)
    shared: Any  # (scenes, SHARED_FEATURES)
    links: Any  # (scenes, candidates * LINKS, slots): how much each track bears on each candidate
    mask: Any  # (scenes, slots)
    choices: Any  # (scenes, candidates) int64: a slot, or the number of slots plus a cell


class Candidate(Record):
    """What later stages need of a track. A cell has only a position."""

    x: float
    y: float
    mismatch: float  # from 0 to 1: a poor overlap with something that should be in view
    error: float  # px²: the filter's variance, plus what the mismatch suggests
    worth: float  # px²: the part of that which a look could see
    shows: float  # the chance that it shows in the saliency map


def describe(observation: Observation, grid: tuple[int, int], shortlist: int) -> Features:
    """The features of a batch. `grid` is (columns, rows)."""
    batch = Observation._make(as_float32(observation))
    _check_shapes(tuple(grid), *[array.shape for array in batch])
    return describe_unchecked(batch, grid, shortlist)


def describe_unchecked(batch: Observation, grid: tuple[int, int], shortlist: int) -> Features:
    """For contiguous float32 arrays whose shapes have been checked."""
    scenes, slots = batch.mask.shape
    count = slots + min(max(shortlist, 0), grid[0] * grid[1])
    features = Features(
        own=np.zeros((scenes, count, OWN_FEATURES), np.float32),
        shared=np.empty((scenes, SHARED_FEATURES), np.float32),
        links=np.zeros((scenes, count * LINKS, slots), np.float32),
        mask=batch.mask,
        choices=np.empty((scenes, count), np.int64),
    )
    at_once = max(_TRACKS_AT_ONCE // max(slots, 1), 1)
    if scenes <= at_once:
        _describe_part(batch, grid, features)
        return features
    for start in range(0, scenes, at_once):
        part = slice(start, start + at_once)
        _describe_part(Observation(*[rows[part] for rows in batch]), grid, Features(*[rows[part] for rows in features]))
    return features


def _describe_part(batch: Observation, grid: tuple[int, int], features: Features) -> None:
    (own, shared, links, mask, choices), cells, slots = features, batch.cells, batch.mask.shape[1]
    scratch = _scratch(get_ident(), *choices.shape, slots, batch.scenery.shape[1], *grid)
    (tracks, gazes, scenery), candidates, expected = scratch.rows, scratch.candidates, scratch.expected
    for codes, coded, (narrow, wide) in zip(
        _CODES, (batch.tracks, batch.gaze, batch.scenery), scratch.values, strict=True
    ):
        run(_decode, codes, coded.reshape(wide.shape), narrow, wide)
    run(
        _describe_tracks,
        batch.gaze,
        batch.tracks,
        mask,
        tracks,
        scenery,
        scratch.by_slot,
        candidates,
        own,
        shared,
        choices,
    )
    run(_describe_neighbours, mask, tracks, scratch.by_slot, own)
    expected.fill(0.0)
    run(_map_tracks, gazes, slots, candidates, scratch.by_column, expected)
    if choices.shape[1] > slots:
        run(_shortlist_cells, gazes, cells, expected, slots, scratch.by_column, scratch.by_cell, candidates, choices)
    run(_describe_places, gazes, cells, mask, scenery, expected, candidates, own, links)


class _Scratch:
    """What the stages hand on to one another."""

    def __init__(self, scenes: int, candidates: int, slots: int, pieces: int, columns: int, rows: int) -> None:
        shapes = {"tracks": (scenes, slots), "gaze": (scenes,), "scenery": (scenes, pieces)}
        tables = [new_table(key, math.prod(shape), np.float64) for key, shape in shapes.items()]
        self.values = [(np.empty_like(table.values, np.float32), table.values) for table in tables]
        self.rows = [table.rows.reshape(shape) for table, shape in zip(tables, shapes.values(), strict=True)]
        self.candidates = Candidate.zeros(scenes, candidates)
        self.expected = np.empty((scenes, rows, columns))  # how many tracks should show in each cell
        self.by_slot, self.by_column, self.by_cell = (
            np.empty((_ERRORS, slots)),
            np.empty(columns),
            np.empty(rows * columns),
        )


@lru_cache(maxsize=64)
def _scratch(thread: int, *sizes: int) -> _Scratch:
    return _Scratch(*sizes)


@lru_cache(maxsize=64)
def _check_shapes(grid: tuple[int, int], *shapes: tuple[int, ...]) -> None:
    """Kernels do not check bounds."""
    found = dict(zip(Observation._fields, shapes, strict=True))
    if len(found["mask"]) != 2 or len(found["scenery"]) != 3 or min(grid) < 1:
        raise InputError(f"Features need a batch of observations and its grid, not a mask of shape {found['mask']}.")
    scenes, slots = found["mask"]
    rows = {"cells": (grid[0] * grid[1],), "gaze": (), "scenery": found["scenery"][1:2], "tracks": (slots,)}
    for key, columns in COLUMNS.items():
        if found[key] != (shape := (scenes, *rows[key], len(columns))):
            raise InputError(f"'{key}' has shape {found[key]}, not {shape}. Is the grid really {grid}?")


@entry_kernel
def _decode(codes: Array, coded: Array, narrow: Array, wide: Array) -> None:
    """Decode rows into float64, and bound them: an unlimited reach or a diverged track would overflow when squared."""
    decode_rows(codes, _CENTRED, coded, narrow)
    for row in range(len(coded)):
        for column in range(codes.shape[1]):
            limit = _FAR * _FAR if codes[ROOTED, column] else _FAR
            wide[row, column] = clip(np.float64(narrow[row, column]), -limit, limit)


@entry_kernel
def _describe_tracks(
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
        for slot in range(mask.shape[1]):
            track, candidate, live = tracks[scene, slot], candidates[scene, slot], mask[scene, slot]
            variance = track.var_x + track.var_y
            mismatch = (1.0 - 0.5 * (track.overlap + track.recent_overlap)) ** 2 * track.visibility
            candidate.x, candidate.y, candidate.mismatch, choices[scene, slot] = track.x, track.y, mismatch, slot
            candidate.error = variance + mismatch * (2.0 * track.radius) ** 2
            candidate.worth = candidate.error * track.visibility * live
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
                errors[0, slot], errors[1, slot], errors[2, slot], errors[3, slot] = now, soon, whittle, suspected
                worst = max(worst[0], now), max(worst[1], soon), max(worst[2], whittle), max(worst[3], suspected)
                most_mismatch = max(most_mismatch, mismatch)

        divisor = max(count, 1.0)
        of_scene = count / (count + _USUAL_COUNT), mismatches / divisor, surprises / divisor
        for index in range(SHARED_FEATURES):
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
            for index in range(_ERRORS):
                row[_ERRORS_AT + index] = (
                    0.5 * max(math.log(np.float32(errors[index, slot] / worst[index])), -6.0) + 1.0
                )
            variance = track.var_x + track.var_y
            levels = (
                _level(variance, 10.0),
                _level(track.var_vx + track.var_vy, 0.5),
                _level(track.process_noise_x + track.process_noise_y, 0.1),
                _level(squared(track.vx, track.vy) + 0.01, 4.0),
                _level(squared(track.innovation_x, track.innovation_y) + 0.1, 10.0),
                _level(variance / (track.radius**2 + 1e-4), 0.2),
                2.0 * _squash(track.since_seen, divisor) - 1.0,
                3.0 * mismatch,
                3.0 * (mismatch - most_mismatch),
            )
            for index in range(len(levels)):
                row[_LEVELS_AT + index] = levels[index]
            for index in range(len(_SCENERY_AFTER)):
                frames = _SCENERY_AFTER[index]
                clearance = _clearance(boxes, track.x + frames * track.vx, track.y + frames * track.vy)
                row[_SCENERY_AT + index] = _squash(clearance, 6.0)


@entry_kernel
def _describe_neighbours(mask: Array, tracks: Array, by_slot: Array, own: Array) -> None:
    """How near each track is, and soon will be, to another."""
    x, y, nearest = by_slot[0], by_slot[1], by_slot[2]  # plain arrays, so that the loop over pairs vectorises
    for scene in range(len(mask)):
        for index in range(len(_NEIGHBOURS_AFTER)):
            frames = _NEIGHBOURS_AFTER[index]
            for slot in range(len(x)):
                track = tracks[scene, slot]
                x[slot], y[slot], nearest[slot] = track.x + frames * track.vx, track.y + frames * track.vy, _FAR * _FAR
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
def _map_tracks(gazes: Array, slots: int, candidates: Array, across: Array, expected: Array) -> None:
    """Add to each cell the share of each track that should show in it."""
    scenes, rows, columns = expected.shape
    for scene in range(scenes):
        width, height = gazes[scene].width, gazes[scene].height
        for slot in range(slots):
            track = candidates[scene, slot]
            if track.shows != 0.0:
                x, y, sharpness = track.x, track.y, 0.5 / (math.sqrt(track.error) + 1.0)
                for column in range(columns):
                    across[column] = _share_in(column, width, columns, x, sharpness)
                for row in range(rows):
                    down = track.shows * _share_in(row, height, rows, y, sharpness)
                    if down != 0.0:
                        for column in range(columns):
                            expected[scene, row, column] += down * across[column]


@entry_kernel
def _shortlist_cells(
    gazes: Array,
    cells: Array,
    expected: Array,
    slots: int,
    across: Array,
    appeal: Array,
    candidates: Array,
    choices: Array,
) -> None:
    """Cells appeal if they are likely to hold a newcomer, or if a fovea there would cover uncertain tracks."""
    scenes, rows, columns = expected.shape
    for scene in range(scenes):
        gaze = gazes[scene]
        width, height, falloff = gaze.width, gaze.height, gaze.falloff
        for cell in range(len(appeal)):
            appeal[cell] = 0.0
        for slot in range(slots):
            track = candidates[scene, slot]
            if falloff > 0.0 and track.worth != 0.0:
                x, y = track.x, track.y
                for column in range(columns):
                    across[column] = _cover(_centre(column, width, columns) - x, falloff)
                for row in range(rows):
                    down, covered = (
                        track.worth * _cover(_centre(row, height, rows) - y, falloff),
                        appeal[row * columns :],
                    )
                    for column in range(columns):
                        covered[column] += down * across[column]
        most = 0.0
        for cell in range(len(appeal)):
            most = max(most, appeal[cell])
        for row in range(rows):
            for column in range(columns):
                cell = row * columns + column
                waited = cells[scene, cell, _WAITED]
                unexplained = _unexplained(cells[scene, cell, _SALIENCY], expected[scene, row, column])
                newcomer, tie_break = unexplained * (0.6 + waited) + 0.1 * waited, 1e-3 * waited - 1e-6 * cell
                appeal[cell] = (1.0 - gaze.labelled) * newcomer + 0.3 * appeal[cell] / (most + 1e-6) + tie_break

        for place in range(slots, choices.shape[1]):
            best = 0
            for cell in range(len(appeal)):
                if appeal[cell] > appeal[best]:
                    best = cell
            appeal[best], choices[scene, place], chosen = -math.inf, slots + best, candidates[scene, place]
            chosen.x, chosen.y = _centre(best % columns, width, columns), _centre(best // columns, height, rows)


@entry_kernel
def _describe_places(
    gazes: Array,
    cells: Array,
    mask: Array,
    scenery: Array,
    expected: Array,
    candidates: Array,
    own: Array,
    links: Array,
) -> None:
    """What a look at each candidate would measure, and what the grid shows there."""
    (scenes, rows, columns), slots = expected.shape, mask.shape[1]
    for scene in range(scenes):
        gaze, count, most_worth, most_unexplained = gazes[scene], 0.0, 0.0, 0.0
        for slot in range(slots):
            count += mask[scene, slot]
            most_worth = max(most_worth, candidates[scene, slot].worth)
        for row in range(rows):
            for column in range(columns):
                unexplained = _unexplained(
                    cells[scene, row * columns + column, _SALIENCY], expected[scene, row, column]
                )
                most_unexplained = max(most_unexplained, unexplained)
        crowding, falloff = _USUAL_COUNT / max(count, _USUAL_COUNT), gaze.falloff or _SPOTLIGHT_FALLOFF
        farthest, goal_x, goal_y = (
            min(gaze.reach, _BLIND_BEYOND * falloff) ** 2,
            gaze.goal_x - gaze.x,
            gaze.goal_y - gaze.y,
        )

        for place in range(candidates.shape[1]):
            if place < slots and not mask[scene, place]:
                continue
            x, y = candidates[scene, place].x, candidates[scene, place].y
            dx, dy = x - gaze.x, y - gaze.y
            distance = math.sqrt(squared(dx, dy)) + 1e-3
            share = min(gaze.speed_limit / distance, 1.0)  # of the way that the gaze would get
            landing_x, landing_y, link = gaze.x + share * dx, gaze.y + share * dy, place * LINKS
            measured = removed = 0.0  # how many tracks the look would measure, and their worth
            for slot in range(slots):
                if mask[scene, slot]:
                    track, weight = candidates[scene, slot], crowding * mask[scene, slot]
                    from_goal, apart = (
                        squared(x - track.x, y - track.y),
                        squared(landing_x - track.x, landing_y - track.y),
                    )
                    links[scene, link + _NEAR_GOAL, slot] = weight * _GOAL_RANGE**2 / (_GOAL_RANGE**2 + from_goal)
                    links[scene, link + _ON_THE_WAY, slot] = weight * 0.5 * _WAY_RANGE**2 / (_WAY_RANGE**2 + apart)
                    if apart < farthest:
                        away, odds = math.sqrt(apart), max(track.error / (2.0 * gaze.noise + 1e-6), 1e-6)
                        gain = odds / (odds + math.exp(np.float32(2.0 * away / falloff))) * min(gaze.reach - away, 1.0)
                        links[scene, link + _MEASURED, slot] = gain
                        measured, removed = measured + gain, removed + gain * track.worth

            row, column = _index(y, gaze.height, rows), _index(x, gaze.width, columns)
            saliency, tracked = cells[scene, row * columns + column, _SALIENCY], expected[scene, row, column]
            features = (
                1.0 if place >= slots else 0.0,
                share,
                2.0 * _squash(distance / (gaze.speed_limit + 1e-3), 2.0),  # frames of travel
                (dx * goal_x + dy * goal_y) / (distance * (math.sqrt(squared(goal_x, goal_y)) + 1.0)),  # a cosine
                2.0 * _squash(removed, most_worth + 1e-6),
                _squash(measured, 2.0),
                _squash(min(gaze.width / 2 - abs(x), gaze.height / 2 - abs(y)), 30.0),  # to the scene's edge
                _squash(_clearance(scenery[scene], x, y), 15.0),
                2.0 * saliency,
                2.0 * cells[scene, row * columns + column, _WAITED] - 1.0,
                min(tracked, 2.0),
                4.0 * _unexplained(saliency, tracked),
                4.0 * most_unexplained,
            )
            for index in range(len(features)):
                own[scene, place, _PLACE_AT + index] = features[index]


@inline_kernel
def _clearance(scenery: Rows[Rectangle], x: float, y: float) -> float:
    """px to the nearest piece of scenery, negative inside one."""
    least = math.inf
    for box in scenery:
        outside = max(max(box.left - x, x - box.right), max(box.top - y, y - box.bottom))
        least = min(least, outside + _FAR if box.right <= box.left else outside)  # an unused row has no width
    return least


@inline_kernel
def _unexplained(saliency: float, tracks: float) -> float:
    return max(saliency - _TRACK_SALIENCY * tracks, 0.0)


@inline_kernel
def _squash(value: float, typical: float) -> float:
    return value / (abs(value) + typical)


@inline_kernel
def _level(value: float, typical: float) -> float:
    return clip(0.4 * math.log(np.float32(value / typical + 1e-6)), -3.0, 3.0)


@inline_kernel
def _centre(index: int, side: float, count: int) -> float:
    return (index + 0.5) * (side / count) - side / 2


@inline_kernel
def _index(position: float, side: float, count: int) -> int:
    return min(max(int((position + side / 2) / (side / count + 1e-6)), 0), count - 1)


@inline_kernel
def _share_in(index: int, side: float, count: int, position: float, sharpness: float) -> float:
    return clip(0.5 + (side / count / 2 - abs(_centre(index, side, count) - position)) * sharpness, 0.0, 1.0)


@inline_kernel
def _cover(offset: float, falloff: float) -> float:
    return 1.0 / (1.0 + (offset / (2.0 * falloff + 1.0)) ** 4)
