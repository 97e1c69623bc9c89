"""What a network is told of each place that it could look at, worked out from the observation and a few `Facts`.

The candidates are all slots, then a shortlist of cells. Lengths are in px of a 500 px scene, whatever the real size,
because the observation is scaled that way. Positions are measured from the scene's centre.

Nothing here is learned. The bare numbers in a list of features only bring each to about unit size, but weights are
trained on them, so a change to any makes every policy file wrong. Append new features as a new `VERSION` instead.

Python calls the stages in turn, because Numba optimises a kernel again inside each of its callers.
"""

import math
from functools import lru_cache
from threading import get_ident
from typing import Any, NamedTuple

import numpy as np

from attention_env.common.errors import InputError
from attention_env.numerics.geometry import clip
from attention_env.numerics.jit import entry_kernel
from attention_env.numerics.records import Array
from attention_env.observer.encoding import GAZE_CODES, ROOTED, SCENERY_CODES, TRACK_CODES, decode_rows
from attention_env.observer.layout import COLUMNS, task_facts
from attention_env.observer.observation import Observation
from attention_env.policies.decoding import as_float32, new_decoded_rows, run
from attention_env.policies.place_features import LINKS, describe_places, map_tracks, shortlist_cells
from attention_env.policies.relative_features import compare_places, compare_tracks, trace_strays
from attention_env.policies.track_features import (
    ERRORS,
    FAR,
    INDICES,
    OWN_FEATURES,
    SHARED_FEATURES,
    Candidate,
    Facts,
    describe_neighbours,
    describe_tracks,
)
from attention_env.scenario import Spec

VERSION = 2  # 1 has fewer features, knows no `Facts` and never rests
_TRACKS_AT_ONCE = 1024  # so that the stages hand their work on within the processor's cache
_CENTRED = np.float32(1.0), np.float32(0.0), np.float32(0.0)  # the `Scale` of a 500 px scene about its centre
# Read-only, as the rules' kernels see them, so that one compiled decoder serves all.
_CODES = [np.broadcast_to(codes, codes.shape) for codes in (TRACK_CODES, GAZE_CODES, SCENERY_CODES)]


class Features(NamedTuple):
    """Arrays, or tensors in training. All but `choices` are float32, and are the network's inputs."""

    own: Any  # (scenes, candidates, OWN_FEATURES)
    shared: Any  # (scenes, SHARED_FEATURES)
    links: Any  # (scenes, candidates * LINKS, slots): how much each track bears on each candidate
    mask: Any  # (scenes, slots)
    choices: Any  # (scenes, candidates + 1) int64: a slot, or the number of slots plus a cell; last, resting


def facts_of(spec: Spec) -> Any:
    """(1,) Facts."""
    return Facts.one(**task_facts(spec))


PLAIN_FACTS = facts_of(Spec(slots=1))


def describe(
    observation: Observation, grid: tuple[int, int], shortlist: int, facts: Array = PLAIN_FACTS, version: int = VERSION
) -> Features:
    """The features of a batch. `grid` is (columns, rows), and `facts` are (1,) or (scenes,)."""
    batch = Observation._make(as_float32(observation))
    _check_shapes(tuple(grid), *[array.shape for array in batch])
    return describe_unchecked(batch, grid, shortlist, facts, version)


def describe_unchecked(
    batch: Observation, grid: tuple[int, int], shortlist: int, facts: Array, version: int
) -> Features:
    """For contiguous float32 arrays whose shapes have been checked."""
    (scenes, slots), cells = batch.mask.shape, grid[0] * grid[1]
    count = slots + min(max(shortlist, 0), cells)
    facts = facts if version > 1 else PLAIN_FACTS
    if len(facts) != scenes:
        facts = facts[:1].repeat(scenes)
    features = Features(
        own=np.zeros((scenes, count, OWN_FEATURES[version]), np.float32),
        shared=np.empty((scenes, SHARED_FEATURES[version]), np.float32),
        links=np.zeros((scenes, count * LINKS, slots), np.float32),
        mask=batch.mask,
        choices=np.empty((scenes, count + 1), np.int64),
    )
    features.choices[:, -1] = slots + cells
    at_once = max(_TRACKS_AT_ONCE // max(slots, 1), 1)
    if scenes <= at_once:
        _describe_part(batch, grid, facts, version, features)
        return features
    for start in range(0, scenes, at_once):
        part = slice(start, start + at_once)
        seen = Observation(*[rows[part] for rows in batch])
        _describe_part(seen, grid, facts[part], version, Features(*[rows[part] for rows in features]))
    return features


def _describe_part(batch: Observation, grid: tuple[int, int], facts: Array, version: int, features: Features) -> None:
    (own, shared, links, mask, choices), cells, slots = features, batch.cells, batch.mask.shape[1]
    scratch = _scratch(get_ident(), *own.shape[:2], slots, batch.scenery.shape[1], *grid)
    (tracks, gazes, scenery), candidates, expected = scratch.rows, scratch.candidates, scratch.expected
    coded = batch.tracks, batch.gaze, batch.scenery
    for codes, rows, (narrow, wide) in zip(_CODES, coded, scratch.values, strict=True):
        run(_decode, codes, rows.reshape(wide.shape), narrow, wide)
    filled = candidates, own, shared
    run(describe_tracks, facts, batch.gaze, batch.tracks, mask, tracks, scenery, scratch.by_slot, *filled, choices)
    run(describe_neighbours, mask, tracks, scratch.by_slot, own)
    expected.fill(0.0)
    run(map_tracks, gazes, slots, candidates, scratch.by_column, expected)
    if own.shape[1] > slots:
        room = scratch.by_column, scratch.by_cell
        run(shortlist_cells, version, gazes, cells, expected, slots, *room, candidates, choices)
    run(describe_places, gazes, cells, mask, scenery, expected, candidates, own, links)
    if version > 1:
        run(compare_tracks, facts, gazes, mask, tracks, scratch.indices, *filled)
        run(trace_strays, gazes, cells, mask, tracks, expected, candidates, scratch.by_slot, own)
        run(compare_places, gazes, cells, mask, expected, candidates, links, scratch.by_candidate, own)


class _Scratch:
    """What the stages hand on to one another."""

    def __init__(self, scenes: int, candidates: int, slots: int, pieces: int, columns: int, rows: int) -> None:
        shapes = {"tracks": (scenes, slots), "gaze": (scenes,), "scenery": (scenes, pieces)}
        tables = [new_decoded_rows(key, math.prod(shape), np.float64) for key, shape in shapes.items()]
        self.values = [(np.empty_like(table.values, np.float32), table.values) for table in tables]
        self.rows = [table.rows.reshape(shape) for table, shape in zip(tables, shapes.values(), strict=True)]
        self.candidates = Candidate.zeros(scenes, candidates)
        self.expected = np.empty((scenes, rows, columns))  # how many tracks should show in each cell
        self.indices = np.empty((slots + 1, INDICES))  # the last row has the greatest of each
        self.by_slot, self.by_candidate = np.empty((ERRORS, slots)), np.empty(candidates)
        self.by_column, self.by_cell = np.empty(columns), np.empty((2, rows * columns))


@lru_cache(maxsize=256)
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
            limit = FAR * FAR if codes[ROOTED, column] else FAR
            wide[row, column] = clip(np.float64(narrow[row, column]), -limit, limit)
