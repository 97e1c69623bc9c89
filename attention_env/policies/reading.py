"""How hand-written policies read an observation: one scene at a time, in px and frames."""

import math

import numpy as np

from attention_env.numerics.geometry import cell_at, share_before
from attention_env.numerics.jit import Array, allocating_kernel, inline_kernel, kernel, pasted_kernel
from attention_env.observer.coding import (
    CELL_CODES,
    GAZE_CODES,
    SCENERY_CODES,
    TRACK_CODES,
    Seen,
    decode_rows,
    scale_of,
)
from attention_env.observer.layout import CellRow, GazeRow, SceneryRow, TrackRow
from attention_env.observer.observation import Observation
from attention_env.tracking.state import Model

_TRACK_ROW, _CELL_ROW, _GAZE_ROW, _SCENERY_ROW = TrackRow.dtype, CellRow.dtype, GazeRow.dtype, SceneryRow.dtype


@allocating_kernel
def new_page(batch: Observation) -> Observation:
    """Room for one scene's decoded values."""
    return Observation(
        np.empty(batch.cells.shape[1:], np.float32),
        np.empty((1, batch.gaze.shape[1]), np.float32),
        np.empty(batch.mask.shape[1], np.float32),
        np.empty(batch.scenery.shape[1:], np.float32),
        np.empty(batch.tracks.shape[1:], np.float32),
    )


@pasted_kernel
def columns_of(page: Observation) -> Seen:
    """The same memory, with named columns."""
    return Seen(
        np.frombuffer(page.tracks, _TRACK_ROW),
        page.mask,
        np.frombuffer(page.cells, _CELL_ROW),
        np.frombuffer(page.gaze, _GAZE_ROW)[0],
        np.frombuffer(page.scenery, _SCENERY_ROW),
    )


@kernel
def read(model: Model, batch: Observation, scene: int, page: Observation) -> None:
    scale = scale_of(model)
    decode_rows(TRACK_CODES, scale, batch.tracks[scene], page.tracks)
    decode_rows(GAZE_CODES, scale, batch.gaze[scene : scene + 1], page.gaze)
    decode_rows(SCENERY_CODES, scale, batch.scenery[scene], page.scenery)
    if model.searches:
        decode_rows(CELL_CODES, scale, batch.cells[scene], page.cells)
    for slot in range(len(page.mask)):
        page.mask[slot] = batch.mask[scene, slot]


@inline_kernel
def can_attend(model: Model, seen: Seen, slot: int) -> bool:
    """Whether the slot holds a track that an action can reach: a cell or a point must lie inside the scene."""
    track = seen.tracks[slot]
    return bool(seen.mask[slot] > 0) and (model.target_actions > 0 or cell_at(model.grid, track.x, track.y) >= 0)


@kernel
def worth_searching(model: Model, seen: Seen) -> bool:
    """Whether a search can find what attending cannot: a newcomer, or a lost target beyond the sensor's reach."""
    optics = model.optics
    if not (model.searches and optics.labelled):
        return model.searches
    lost = 0
    if optics.attended_reach < math.inf or not (model.target_actions or model.points):
        for slot in range(len(seen.tracks)):
            lost += seen.mask[slot] > 0 and seen.tracks[slot].misses > 1.5 and seen.tracks[slot].visibility > 0.5
    return lost > 0


@kernel
def count_tracks(model: Model, seen: Seen, slack: float, expected: Array) -> None:
    """Fill `expected` (cells,) with how many tracked targets each cell should hold. `slack` px blurs each track."""
    grid = model.grid
    for cell in range(len(expected)):
        expected[cell] = 0.0
    for slot in range(len(seen.tracks)):
        track = seen.tracks[slot]
        home = cell_at(grid, track.x, track.y)
        if seen.mask[slot] > 0 and home >= 0:
            blur_x, blur_y = 2.0 * math.sqrt(track.var_x) + slack, 2.0 * math.sqrt(track.var_y) + slack
            home_row, home_column = divmod(home, grid.columns)
            for row in range(max(home_row - 1, 0), min(home_row + 2, grid.rows)):
                down = _share_within(row * grid.cell_height - track.y, grid.cell_height, blur_y)
                for column in range(max(home_column - 1, 0), min(home_column + 2, grid.columns) * (down > 0.0)):
                    across = _share_within(column * grid.cell_width - track.x, grid.cell_width, blur_x)
                    expected[row * grid.columns + column] += across * down


@inline_kernel
def _share_within(start: float, length: float, blur: float) -> float:
    return share_before((start + length) / blur) - share_before(start / blur)
