"""What each layout's columns mean, and which of its rows are targets."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from attention_env.common.errors import InputError
from attention_env.trajectories.names import RENAME, match_names, missing_roles, position_roles
from attention_env.trajectories.table import Flags, Floats, Ints, Table

_COLUMNS = {
    "mot": ("frame", "id", "left", "top", "width", "height"),
    "eth-ucy": ("frame", "id", "x", "y"),
    "eth-obsmat": ("frame", "id", "x", "z", "y"),
    "sdd": ("id", "left", "top", "right", "bottom", "frame", "lost"),
}
LAYOUTS = (*_COLUMNS, "table")
Columns = str | Sequence[str] | Mapping[str, str | int]


@dataclass(frozen=True, eq=False)
class IgnoredRows:
    """The boxes of a MOTChallenge file that are no targets: those with flag 0, or of another class."""

    frame: Floats  # (m,) the file's own frame numbers
    position: Floats  # (m, 2) centres
    size: Floats  # (m, 2)
    class_id: Ints  # (m,) -1 if the file has no classes


@dataclass(frozen=True)
class Labels:
    """The targets' rows, in the file's order."""

    table: Table
    layout: str
    time: Floats  # (n,) the file's frame numbers or times
    track: Ints  # (n,) index into names
    names: NDArray[np.object_]  # the file's ids
    values: Floats  # (n, 2) x and y, or (n, 4) with the box's width and height
    lost: Flags  # (n,) out of view; such a row's values mean nothing
    columns: dict[str, int]
    ignored: IgnoredRows | None
    seconds_per_unit: float | None


def read_labels(table: Table, layout: str | None, given: Columns | None) -> Labels:
    if layout is None and given is None and table.header is None:
        table = _without_row_numbers(table)
    layout = layout or ("table" if given else _recognise(table))
    if given:
        columns = _given_columns(table, given)
    else:
        columns = _named_columns(table) if layout == "table" else _numbered_columns(table, layout)
    whole, ignored = table, None
    if "flag" in columns and len(position_roles(columns)) == 4:
        table = _scored_rows(table, columns)
        if len(table.cells) < len(whole.cells):
            rest = whole.where(~whole.cells.index.isin(table.cells.index))
            boxes = _positions(rest, columns)
            classes = rest.numbers_or_nan(columns["class"]) if "class" in columns else np.full(len(boxes), -1)
            frames = rest.numbers_or_nan(columns["frame"] if "frame" in columns else columns["time"])
            ignored = IgnoredRows(frames, boxes[:, :2], boxes[:, 2:], np.nan_to_num(classes, nan=-1).astype(np.int64))

    lost = table.flags(columns["lost"]) != 0 if "lost" in columns else np.zeros(len(table.cells), dtype=bool)
    if lost.all():
        raise InputError(f"{table.source} has no row with a target in view. Use another recording.")
    time = table.times(columns["frame"] if "frame" in columns else columns["time"])
    track, names = table.ids(columns["id"])
    if layout == "mot":
        problem = "marks a detection that belongs to no track. Use ground truth (gt.txt) or a tracker's output."
        table.refuse((names == "-1")[track], columns["id"], problem)
    in_view = _positions(table.where(~lost), columns)
    values = np.zeros((len(time), in_view.shape[1]))
    values[~lost] = in_view
    unit = None
    if "frame" not in columns:
        unit = 1e-3 if table.header and re.search(r"ms\W*$", table.header[columns["time"]].lower()) else 1.0
    return Labels(table, layout, time, track, names, values, lost, columns, ignored, unit)


def _given_columns(table: Table, given: Columns) -> dict[str, int]:
    if not isinstance(given, Mapping):
        items = [item.partition("=") for item in (given.split(",") if isinstance(given, str) else given)]
        given = {role.strip(): name.strip() or place for place, (role, _, name) in enumerate(items, 1)}
    header = table.header or []
    return {role: header.index(str(name)) if name in header else int(name) - 1 for role, name in given.items()}


def _without_row_numbers(table: Table) -> Table:
    cells = table.cells
    count, width = cells.shape
    first = table.numbers_or_nan(0)
    if count < 3 or first[0] not in (0, 1) or (np.diff(first) != 1).any():
        return table
    if width in (5, 11):
        return replace(table, cells=cells.iloc[:, 1:].set_axis(range(width - 1), axis=1))
    if width in (9, 10) and not table.is_text(width - 1) and cells[1].nunique() > 1:
        raise InputError(
            f"{table.source}: the first column may hold row numbers or frames. "
            "Delete it if it numbers the rows, or else set the layout to 'mot'."
        )
    return table


def _recognise(table: Table) -> str:
    width = table.cells.shape[1]
    if table.header is not None:
        return "table"
    if width == 4:
        return "eth-ucy"
    if width == 8 and not table.numbers(3).any():  # the unused height above the ground
        return "eth-obsmat"
    if width == 10 and table.is_text(9):
        return "sdd"
    if width in (9, 10):
        return "mot"
    raise InputError(
        f"{table.source} has {width} columns and no header, so their meaning is unclear. "
        f"Add a header that names frame, id, x and y, or set the layout to one of {', '.join(_COLUMNS)}."
    )


def _numbered_columns(table: Table, layout: str) -> dict[str, int]:
    roles, width = _COLUMNS[layout], table.cells.shape[1]
    if width < len(roles):
        raise InputError(
            f"{table.source} has {width} columns, but the layout {layout!r} starts with {', '.join(roles)}. "
            "Choose another layout, or none."
        )
    if layout == "mot":  # in the ten-column form, the eighth is a world coordinate
        roles += ("flag", "class") if width == 9 else ("flag",)
    return {role: column for column, role in enumerate(roles[:width])}


def _named_columns(table: Table) -> dict[str, int]:
    header = table.header or []
    found = match_names(header)
    if missing := missing_roles(found):
        raise InputError(f"{table.source}: the header {header[:20]} has no column for {missing}. {RENAME}")
    for role in ("frame" if "frame" in found else "time", "id", *position_roles(found)):
        if len(found[role]) > 1:
            first, second = (header[column] for column in found[role][:2])
            raise InputError(f"{table.source}: both {first!r} and {second!r} could be {role}. Rename or delete one.")
    return {role: columns[0] for role, columns in found.items()}


def _scored_rows(table: Table, columns: dict[str, int]) -> Table:
    """MOTChallenge's ground truth scores pedestrians (class 1) with flag 1. A tracker's confidence is no flag."""
    flag = table.numbers_or_nan(columns["flag"]) if table.header else table.numbers(columns["flag"])
    if not (flag == 1).any() or not np.isin(flag[~np.isnan(flag)], (0, 1)).all():
        return table
    table.refuse(np.isnan(flag), columns["flag"], "is not a flag. Write 1 for a target, or 0 to ignore the row.")
    table = table.where(flag == 1)
    # Under a header, class numbers mean the same only if some rows are flagged to be ignored.
    if "class" in columns and not (table.header and flag.all()) and not table.is_text(columns["class"]):
        pedestrian = table.numbers(columns["class"]) == 1
        return table.where(pedestrian) if pedestrian.any() else table
    return table


def _positions(table: Table, columns: dict[str, int]) -> Floats:
    roles = position_roles(columns)
    values = np.column_stack([table.numbers(columns[role]) for role in roles])
    if len(roles) == 4:
        if "right" in roles:
            values[:, 2:] -= values[:, :2]
        for axis in (2, 3):
            problem = "gives a box of negative size. Correct it, or name the columns in a header."
            table.refuse(values[:, axis] < 0, columns[roles[axis]], problem)
        if "cx" not in roles:
            values[:, :2] += values[:, 2:] / 2
    return values
