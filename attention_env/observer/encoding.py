"""Scaling the observation's columns into [-1, 1], and back.

A value `v` is stored as `v / (|v| + typical)`, so that a typical one reads 0.5 and none is ever clipped. Entries of
a covariance go through a signed square root first. Shares and flags are stored as they are. Positions are measured
from the scene's centre, and typical lengths are in proportion to the scene.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple, get_type_hints

import numpy as np

from attention_env.common.errors import InputError
from attention_env.numerics.jit import entry_kernel, inline_kernel, pasted_kernel
from attention_env.numerics.records import Array
from attention_env.observer.layout import ROWS, Coding, Row
from attention_env.scenario import Scene, Spec
from attention_env.scenario.params import Params

TYPICAL, TYPICAL_LENGTH, SQUASHED, ROOTED, IS_X, IS_Y = range(6)  # the rows of a code table
_HUGE = np.float32(1e30)  # stands for infinity, which would turn into NaN

Scale = tuple[np.float32, np.float32, np.float32]  # the scene's unit, and the x and y of its centre in px


class Seen(NamedTuple):
    """An observation in px and frames, with columns as attributes: `seen.tracks.var_x`."""

    tracks: Any  # (..., slots) TrackRow; an empty slot's values mean nothing
    mask: Any  # (..., slots) bool
    cells: Any  # (..., cells) CellRow
    gaze: Any  # (...) GazeRow
    scenery: Any  # (..., scenery slots) SceneryRow


def _code_table(row: type[Row]) -> Array:
    def code(coding: Coding) -> list[float]:
        typical, length, centre_of = coding.typical or 1.0, coding.length, coding.centre_of
        sizes = [typical * (not length), typical * length]
        return [*sizes, coding.typical is not None, coding.root, centre_of == "width", centre_of == "height"]

    hints = get_type_hints(row, include_extras=True)
    return np.array([code(hints[name].__metadata__[0]) for name in row.dtype.names or ()], np.float32).T.copy()


# (6, columns) float32. They are constants to the compiler, which leaves out each step that a column does not need.
_TABLES = {key: _code_table(row) for key, row in ROWS.items()}
TRACK_CODES, CELL_CODES, GAZE_CODES, SCENERY_CODES = _TABLES.values()


@inline_kernel
def scale_of(scene: Scene | Params) -> Scale:
    return np.float32(scene.unit), np.float32(0.5 * scene.width), np.float32(0.5 * scene.height)


@pasted_kernel
def encode(table: Array, scale: Scale, values: Array) -> None:
    """Scale one row in place."""
    for column in range(table.shape[1]):
        origin, typical = _origin_and_typical(table, scale, column)
        value = values[column] - origin
        size = _squashed(abs(value), table[ROOTED, column], table[SQUASHED, column], typical)
        values[column] = np.copysign(size, value)


@inline_kernel
def _squashed(size: Any, rooted: Any, squashed: Any, typical: Any) -> Any:
    size = size if size < _HUGE else _HUGE
    root = np.sqrt(size)
    size = root if rooted else size
    return size / (size * squashed + typical)


@inline_kernel
def decode_rows(table: Array, scale: Scale, coded: Array, plain: Array) -> None:
    """The inverse of `encode`, for (rows, columns) values."""
    for row in range(len(coded)):
        for column in range(table.shape[1]):
            origin, typical = _origin_and_typical(table, scale, column)
            size = abs(coded[row, column])
            room = np.float32(1.0) - size * table[SQUASHED, column]
            size = size * typical / (room if room > np.float32(1e-12) else np.float32(1e-12))
            size = size * size if table[ROOTED, column] else size
            plain[row, column] = np.copysign(size, coded[row, column]) + origin


@inline_kernel
def _origin_and_typical(table: Array, scale: Scale, column: int) -> tuple[Any, Any]:
    unit, centre_x, centre_y = scale
    origin = table[IS_X, column] * centre_x + table[IS_Y, column] * centre_y
    return origin, table[TYPICAL, column] + table[TYPICAL_LENGTH, column] * unit


@entry_kernel
def _decode(table: Array, scale: Scale, coded: Array, plain: Array) -> None:
    decode_rows(table, scale, coded, plain)


def decode(observation: Mapping[str, Array], spec: Spec) -> Seen:
    """Undo the scaling of a single or batched observation."""
    if not (isinstance(spec, Spec) and isinstance(observation, Mapping) and observation.keys() >= {*_TABLES, "mask"}):
        raise InputError("decode takes the environment's own observation, with no wrapper on it, and `env.task_spec`.")
    rows, scale = {}, scale_of(spec.scene)
    for key, table in _TABLES.items():
        coded = np.ascontiguousarray(observation[key], np.float32)
        plain = np.empty_like(coded)
        _decode(table, scale, coded.reshape(-1, table.shape[1]), plain.reshape(-1, table.shape[1]))
        rows[key] = plain.view(ROWS[key].dtype)[..., 0].view(np.recarray)
    return Seen(mask=np.asarray(observation["mask"]) > 0, **rows)
