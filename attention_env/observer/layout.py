"""The observation's named columns, and how each is scaled into [-1, 1] and back.

A value `v` is stored as `v / (|v| + typical)`, so that a typical one reads 0.5 and none is ever clipped. Entries of
a covariance go through a signed square root first. Shares and flags are stored as they are. Positions are measured
from the scene's centre, and typical lengths are in proportion to the scene.
"""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, NamedTuple, get_type_hints

import numpy as np
from gymnasium import spaces

from attention_env.jit import Array, Record, entry_kernel, inline_kernel
from attention_env.scenario import Scene, Spec

LAYOUT_VERSION = 1


class Coding(NamedTuple):
    typical: float | None  # in a 500 px scene; None for a share or a flag
    length: bool = False
    root: bool = False
    centre_of: str = ""


X = Annotated[float, Coding(500, length=True, centre_of="width")]
Y = Annotated[float, Coding(500, length=True, centre_of="height")]
Distance = Annotated[float, Coding(100, length=True)]
Length = Annotated[float, Coding(10, length=True)]
Speed = Annotated[float, Coding(3, length=True)]
Acceleration = Annotated[float, Coding(1, length=True)]
WideSpread = Annotated[float, Coding(10, length=True, root=True)]
Spread = Annotated[float, Coding(3, length=True, root=True)]
NarrowSpread = Annotated[float, Coding(1, length=True, root=True)]
Frames = Annotated[float, Coding(10)]
LongFrames = Annotated[float, Coding(30)]
Count = Annotated[float, Coding(2)]
Share = Annotated[float, Coding(None)]


class Row(Record):
    @classmethod
    def _stored(cls, kind: Any) -> Any:
        return np.float32


class TrackRow(Row):
    x: X
    y: Y
    vx: Speed
    vy: Speed
    ax: Acceleration
    ay: Acceleration
    var_x: WideSpread
    var_y: WideSpread
    var_vx: NarrowSpread
    var_vy: NarrowSpread
    var_ax: NarrowSpread
    var_ay: NarrowSpread
    cov_x_vx: Spread
    cov_y_vy: Spread
    cov_x_ax: Spread
    cov_y_ay: Spread
    cov_vx_ax: NarrowSpread
    cov_vy_ay: NarrowSpread
    process_noise_x: NarrowSpread
    process_noise_y: NarrowSpread
    innovation_x: Length
    innovation_y: Length
    surprise: Count
    age: LongFrames
    detections: Count
    since_seen: Frames
    since_looked: Frames
    misses: Count
    visibility: Share
    visibility_in_2: Share
    visibility_in_6: Share
    confidence: Share
    overlap: Share
    recent_overlap: Share
    saliency: Share
    relevance: Count
    radius: Length
    offset_x: Distance
    offset_y: Distance
    pursued: Share


class CellRow(Row):
    saliency: Share
    since_looked: LongFrames


class GazeRow(Row):
    """Where the gaze is and what it can do. The second lets one network serve every scenario."""

    x: X
    y: Y
    goal_x: X
    goal_y: Y
    travelling: Share
    since_search: Frames
    speed_limit: Distance
    reach: Distance
    attended_reach: Distance
    falloff: Length
    noise: NarrowSpread
    periphery: Share
    labelled: Share
    cutoff: Distance
    width: Distance
    height: Distance


class SceneryRow(Row):
    left: X
    top: Y
    right: X
    bottom: Y


ROWS: dict[str, type[Row]] = {"tracks": TrackRow, "cells": CellRow, "gaze": GazeRow, "scenery": SceneryRow}
COLUMNS: dict[str, tuple[str, ...]] = {key: row.dtype.names or () for key, row in ROWS.items()}

ORIGIN, TYPICAL, SQUASHED, ROOTED = range(4)  # the rows of a code table
_HUGE = np.float32(1e30)  # stands for infinity, which would turn into NaN


class Codes(NamedTuple):
    """A (4, columns) float32 table for each key of the observation."""

    tracks: Array
    cells: Array
    gaze: Array
    scenery: Array


class Seen(NamedTuple):
    """An observation in px and frames, with columns as attributes: `seen.tracks.var_x`."""

    tracks: Any  # (..., slots) TrackRow; an empty slot's values mean nothing
    mask: Any  # (..., slots) bool
    cells: Any  # (..., cells) CellRow
    gaze: Any  # (...) GazeRow
    scenery: Any  # (..., scenery slots) SceneryRow


def shapes(spec: Spec) -> dict[str, tuple[int, ...]]:
    return {
        "cells": (spec.scene.cells, len(COLUMNS["cells"])),
        "gaze": (len(COLUMNS["gaze"]),),
        "mask": (spec.slots,),
        "scenery": (spec.scenery_slots, len(COLUMNS["scenery"])),
        "tracks": (spec.slots, len(COLUMNS["tracks"])),
    }


def observation_space(spec: Spec) -> spaces.Dict[Any]:
    lowest = {"mask": 0.0, "cells": 0.0}
    return spaces.Dict({key: spaces.Box(lowest.get(key, -1.0), 1.0, shape) for key, shape in shapes(spec).items()})


@cache
def codes(scene: Scene) -> Codes:
    return Codes(**{key: _code_table(ROWS[key], scene) for key in ROWS})


def _code_table(row: type[Row], scene: Scene) -> Array:
    hints = get_type_hints(row, include_extras=True)
    codings: list[Coding] = [hints[name].__metadata__[0] for name in row.dtype.names or ()]
    return np.array(
        [
            [getattr(scene, coding.centre_of) / 2 if coding.centre_of else 0.0 for coding in codings],
            [(coding.typical or 1.0) * (scene.unit if coding.length else 1.0) for coding in codings],
            [coding.typical is not None for coding in codings],
            [coding.root for coding in codings],
        ],
        np.float32,
    )


@inline_kernel
def encode(table: Array, values: Array, columns: int) -> None:
    """Scale one row in place. `columns` is a constant at each call, so the loop becomes a few vector instructions."""
    for column in range(columns):
        value = values[column] - table[ORIGIN, column]
        size = abs(value)
        size = size if size < _HUGE else _HUGE
        root = np.sqrt(size)
        size = root if table[ROOTED, column] else size
        values[column] = np.copysign(size / (size * table[SQUASHED, column] + table[TYPICAL, column]), value)


@inline_kernel
def decode_rows(table: Array, coded: Array, plain: Array, columns: int) -> None:
    """The inverse of `encode`, for (rows, columns) values."""
    for row in range(len(coded)):
        for column in range(columns):
            size = abs(coded[row, column])
            room = np.float32(1.0) - size * table[SQUASHED, column]
            size = size * table[TYPICAL, column] / (room if room > np.float32(1e-12) else np.float32(1e-12))
            size = size * size if table[ROOTED, column] else size
            plain[row, column] = np.copysign(size, coded[row, column]) + table[ORIGIN, column]


@entry_kernel
def _decode(table: Array, coded: Array, plain: Array) -> None:
    decode_rows(table, coded, plain, coded.shape[1])


def decode(observation: Mapping[str, Array], spec: Spec) -> Seen:
    """Undo the scaling of a single or batched observation."""
    rows = {}
    for key, table in codes(spec.scene)._asdict().items():
        coded = np.ascontiguousarray(observation[key], np.float32)
        plain = np.empty_like(coded)
        _decode(table, coded.reshape(-1, table.shape[1]), plain.reshape(-1, table.shape[1]))
        rows[key] = plain.view(ROWS[key].dtype)[..., 0].view(np.recarray)
    return Seen(mask=np.asarray(observation["mask"]) > 0, **rows)
