"""How policies' kernels read an observation: one scene at a time, in px and frames, with named columns.

Python makes all scratch space, because a kernel that allocates takes far longer to compile. Each thread keeps its own.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, get_args

import numpy as np

from attention_env.common.errors import InputError
from attention_env.common.settings import Settings, did_you_mean
from attention_env.numerics.geometry import cell_at, cell_centre, clip, share_before
from attention_env.numerics.jit import entry_kernel, inline_kernel, kernel, specialised
from attention_env.numerics.records import Array, Rows, record_dtype
from attention_env.observer.encoding import TRACK_CODES, decode_rows, scale_of
from attention_env.observer.layout import COLUMNS, GazeRow, TrackRow
from attention_env.observer.observation import Observation
from attention_env.scenario.params import Params

UNLIMITED = 1e9  # px: an infinite reach or speed decodes to more than this
MISS_COST = 0.5  # of a missed or false target in GOSPA, in squared cutoffs
_LOST_AFTER = 1.5  # misses in a row: two, with room for the rounding of a decoded count
_LIKELY = 0.5
_FLOAT32 = [np.dtype(np.float32)] * len(Observation._fields)


class DecodedRows(NamedTuple):
    """Room for decoded rows. `decode_rows` writes the values, and kernels read the same memory by column name."""

    values: Array  # (rows, columns)
    rows: Any  # (rows,) records


def new_decoded_rows(key: str, rows: int, kind: type = np.float32) -> DecodedRows:
    values: Array = np.empty((rows, len(COLUMNS[key])), kind)
    return DecodedRows(values, np.frombuffer(values, record_dtype(dict.fromkeys(COLUMNS[key], kind))))


def as_float32(arrays: Iterable[Any]) -> Iterator[Array]:
    """An observation's arrays, contiguous, as kernels need them."""
    return map(np.ascontiguousarray, arrays, _FLOAT32)


def kept_columns(hide: Sequence[str]) -> dict[str, Array]:
    """For an ablation: for each key that loses a column, a (columns,) factor of 0 or 1.

    `"tracks.saliency"` names one column, and `"saliency"` that column of every key that has it.
    """
    kept: dict[str, Array] = {}
    places = [(key, index, column) for key, columns in COLUMNS.items() for index, column in enumerate(columns)]
    for name in [hide] if isinstance(hide, str) else hide:
        found = [(key, index) for key, index, column in places if name in (column, f"{key}.{column}")]
        if not found:
            known = dict.fromkeys(f"{key}.{column}" if "." in name else column for key, _, column in places)
            raise InputError(f"No column of the observation is named '{name}': {did_you_mean(name, list(known))}")
        for key, index in found:
            kept.setdefault(key, np.ones(len(COLUMNS[key]), np.float32))[index] = 0
    return kept


def hidden(observation: Mapping[str, Any], kept: Mapping[str, Any]) -> dict[str, Any]:
    return {key: rows * kept[key] if key in kept else rows for key, rows in observation.items()}


def run(entry: Callable[..., Any], *arguments: Any) -> Any:
    """Call an entry kernel without a dispatch. The arguments must have the same types every time."""
    return specialised(entry, *arguments)(*arguments)


def as_record(settings: Settings) -> Array:
    """(1,) record with the same fields, for a kernel. A choice among words is stored as the word's place."""
    fields, values = [], []
    for name, field in type(settings).model_fields.items():
        words, value = get_args(field.annotation), getattr(settings, name)
        fields.append((name, int if words else field.annotation))
        values.append(words.index(value) if words else value)
    return np.array([tuple(values)], record_dtype(dict(fields)))


@inline_kernel
def can_attend(params: Params, track: TrackRow) -> bool:
    """Whether an action can reach the track: a cell or a point must lie inside the scene."""
    return params.target_actions > 0 or cell_at(params.grid, track.x, track.y) >= 0


@inline_kernel
def weight_of(params: Params, track: TrackRow) -> float:
    """How much the track's error counts in the aim."""
    return float(track.relevance) if params.weighted else 1.0


@inline_kernel
def total_weight(params: Params, tracks: Rows[TrackRow], mask: Array) -> float:
    """What the sum of the weighted errors is divided by, to give a frame's mean."""
    total = 0.0
    for slot in range(len(mask)):
        if mask[slot] > 0:
            total += weight_of(params, tracks[slot])
    return total if total > 0.0 else 1.0


@inline_kernel
def worth_searching(params: Params, gaze: GazeRow, tracks: Rows[TrackRow], mask: Array) -> bool:
    """Whether a search can find what attending cannot: a newcomer, or a lost target beyond the sensor's reach."""
    if not (params.searches and params.labelled):
        return params.searches
    if gaze.attended_reach < UNLIMITED or not (params.target_actions or params.points):
        for slot in range(len(mask)):
            if mask[slot] > 0 and tracks[slot].misses > _LOST_AFTER and tracks[slot].visibility > _LIKELY:
                return True
    return False


@inline_kernel
def search_pays(params: Params, gaze: GazeRow, price: float) -> bool:
    """Whether a target that was missed ever since the last search would have cost as much, in px² frames."""
    return MISS_COST * params.cutoff**2 * gaze.since_search >= price


@inline_kernel
def rest_or_search(params: Params, mask: Array, search_due: bool) -> int:
    """The choice when no track is worth its price. Where actions name only slots, an empty one asks for a search."""
    if search_due and not (params.labelled or params.searches):
        for slot in range(len(mask)):
            if mask[slot] == 0:
                return slot
    return len(mask) + params.grid.columns * params.grid.rows


@kernel
def count_tracks(params: Params, tracks: Rows[TrackRow], mask: Array, blur: float, expected: Array) -> None:
    """Fill `expected` (cells,) with how many tracked targets each cell should hold. `blur` px widens each track."""
    grid = params.grid
    for cell in range(len(expected)):
        expected[cell] = 0.0
    for slot in range(len(mask)):
        track = tracks[slot]
        home = cell_at(grid, track.x, track.y)
        if mask[slot] > 0 and home >= 0:
            width, height = 2.0 * math.sqrt(track.var_x) + blur, 2.0 * math.sqrt(track.var_y) + blur
            home_row, home_column = divmod(home, grid.columns)
            for row in range(max(home_row - 1, 0), min(home_row + 2, grid.rows)):
                down = _share_within(row * grid.cell_height - track.y, grid.cell_height, height)
                if down > 0.0:
                    for column in range(max(home_column - 1, 0), min(home_column + 2, grid.columns)):
                        across = _share_within(column * grid.cell_width - track.x, grid.cell_width, width)
                        expected[row * grid.columns + column] += across * down


@inline_kernel
def _share_within(start: float, length: float, radius: float) -> float:
    return share_before((start + length) / radius) - share_before(start / radius)


def points_and_cells(params: Array, tracks: Array, choices: Array) -> tuple[Array, Array]:
    """For each scene's choice of a slot or a cell: its point, from -1 to 1, and the cell under that."""
    tracks, cells = np.ascontiguousarray(tracks, np.float32), np.array(choices, np.int64)
    points = np.empty((len(cells), 2), np.float32)
    fits = tracks.shape[::2] == (*cells.shape, len(COLUMNS["tracks"])) and tracks.ndim == 3
    if not (fits and run(_locate, params, tracks, cells, points)):
        raise InputError(f"Tracks of shape {tracks.shape} need one slot or cell for each scene, not {choices!r:.60}.")
    return points, cells


@entry_kernel
def _locate(task_params: Any, tracks: Array, choices: Array, points: Array) -> bool:
    """Overwrites each choice with its cell. Returns whether all were in range."""
    params, slots = task_params[0], tracks.shape[1]
    for scene in range(len(choices)):
        choice = choices[scene]
        if not 0 <= choice < slots + params.grid.columns * params.grid.rows:
            return False
        if choice < slots:
            xy = TRACK_CODES[:, :2]  # they come first
            decode_rows(xy, scale_of(params), tracks[scene, choice : choice + 1], points[scene : scene + 1])
            x, y = float(points[scene, 0]), float(points[scene, 1])
        else:
            x, y = cell_centre(params.grid, choice - slots)
        x, y = clip(x / params.width, 0.0, 1.0 - 1e-9), clip(y / params.height, 0.0, 1.0 - 1e-9)
        points[scene, 0], points[scene, 1] = 2.0 * x - 1.0, 2.0 * y - 1.0
        choices[scene] = max(cell_at(params.grid, x * params.width, y * params.height), 0)
    return True
