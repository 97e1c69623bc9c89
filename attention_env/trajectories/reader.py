"""From a file or DataFrame to tidy tracks."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from attention_env.common.errors import InputError
from attention_env.common.output import expanded
from attention_env.trajectories import timeline
from attention_env.trajectories.layouts import LAYOUTS, Columns, IgnoredRows, Labels, read_labels
from attention_env.trajectories.limits import MAX_FRAMES, MAX_PRESENT, MAX_ROWS, check_limit
from attention_env.trajectories.table import Flags, Floats, Ints, Table
from attention_env.trajectories.text import read_table

if TYPE_CHECKING:
    import pandas as pd

_FILES_IN_FOLDER = ("gt/gt.txt", "gt.txt", "annotations.txt", "obsmat.txt")
_SHORTEST_STEP = 1e-12  # times closer than this are the same moment


@dataclass(frozen=True, eq=False)
class Trajectories:
    """One row per person and frame, sorted by frame and identity."""

    frame: Ints  # (n,) steps from 0; the file's frame or time is first_frame + frame * frame_step
    identity: Ints  # (n,) from 0, in order of appearance
    position: Floats  # (n, 2) in the file's units; the centres of boxes
    size: Floats | None  # (n, 2) the width and height of boxes
    layout: str
    first_frame: float
    frame_step: float
    names: tuple[str, ...] = ()  # the file's id of each identity
    seconds: Floats | None = None  # (n,) each row's time, if the file has times and not frames
    ignored: IgnoredRows | None = None
    columns: str = ""

    def describe(self) -> str:
        """What was read, in plain words."""
        counts = f"{len(self.names):,} tracks over {self.frame[-1] + 1:,} steps of {self.frame_step:g}"
        return f"Read {self.columns}: {counts}."

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """x0, y0, x1, y1 of the positions."""
        x, y = self.position.T
        return float(x.min()), float(y.min()), float(x.max()), float(y.max())


def read_trajectories(
    source: str | Path | pd.DataFrame,
    layout: str | None = None,
    columns: Columns | None = None,
    *,
    fill_gaps: bool = True,
) -> Trajectories:
    """Read a recording in one of `LAYOUTS`, which is recognised unless `layout` names it.

    Short gaps are interpolated. After a long gap, or rows marked as lost, a person returns as a new identity, so that
    each identity has one unbroken run of frames. With `fill_gaps=False`, rows stay as labelled, one identity to an id.
    """
    if layout is not None and layout not in LAYOUTS:
        raise InputError(f"Unknown trajectory layout {layout!r}. Choose from {', '.join(LAYOUTS)}.")
    labels = read_labels(_open(source, "mot" if columns else layout), layout, columns)
    name = labels.table.source
    rows, unbroken = _rows_in_view(labels)
    track, values = labels.track[rows], labels.values[rows]
    start = float(labels.time[rows].min())
    elapsed = labels.time[rows] - start

    step = timeline.typical_step(elapsed, np.diff(track) == 0)
    advice = "Look for a stray frame number or time, or use a part of the recording."
    check_limit(name, float(elapsed.max()) / step + 1, MAX_FRAMES, f"frames at a step of {step:g}", advice)
    unbroken &= np.diff(elapsed) < (timeline.LONGEST_FILLED_GAP + 1.5) * step
    run = np.append(0, np.cumsum(~unbroken))
    clock = timeline.fit_clock(elapsed, run, step)
    if fill_gaps:
        first, length = timeline.run_spans(clock.tick, run)
        check_limit(name, length.sum(), MAX_ROWS, "rows once its gaps are filled")
        track_of = track[np.append(True, ~unbroken)]
        frame, person, values = timeline.interpolate(clock.tick, run, values, first, length)
    else:
        clock = timeline.exact_clock(elapsed) or clock
        if (clock.tick % 1).any():
            raise InputError(f"{name} is sampled at irregular times, which are no frames. Add a column of frames.")
        check_limit(name, clock.tick.max() + 1, MAX_FRAMES, f"frames at a step of {clock.step:g}", advice)
        track_of, person = np.unique(track, return_inverse=True)
        frame = clock.tick.astype(np.int64)

    # Numbering people by when and where they appear makes the result independent of ids and row order.
    entry = np.flatnonzero(np.diff(person, prepend=-1))
    by_entry = np.lexsort((values[entry, 1], values[entry, 0], frame[entry]))
    identity = by_entry.argsort()[person]
    order = np.argsort(frame * len(entry) + identity, kind="stable")
    frame, values = frame[order], values[order]
    check_limit(name, np.unique(frame, return_counts=True)[1].max(), MAX_PRESENT, "people at once")
    return Trajectories(
        frame=frame - frame[0],
        identity=identity[order],
        position=np.ascontiguousarray(values[:, :2]),
        size=np.ascontiguousarray(values[:, 2:]) if values.shape[1] == 4 else None,
        layout=labels.layout,
        first_frame=start + float(frame[0]) * clock.step,
        frame_step=clock.step,
        names=tuple(labels.names[track_of[by_entry]]),
        seconds=None if (unit := labels.seconds_per_unit) is None else (start + frame * clock.step) * unit,
        ignored=labels.ignored,
        columns=",".join(f"{role}={column + 1}" for role, column in labels.columns.items()),
    )


def _open(source: str | Path | pd.DataFrame, layout: str | None) -> Table:
    import pandas as pd

    if isinstance(source, str | os.PathLike):
        return read_table(_find_file(expanded(source)), by_position=layout not in (None, "table"))
    if not isinstance(source, pd.DataFrame):
        raise InputError(f"Trajectories come from a path or a pandas DataFrame, not from {type(source).__name__}.")
    check_limit("The DataFrame", len(source), MAX_ROWS, "rows")
    levels = [name for name in source.index.names if name is not None and name not in source.columns]
    cells = source.reset_index(levels) if levels else source
    header = [str(name) for name in cells.columns]
    is_numbered = header == [str(column) for column in range(len(header))]
    cells = cells.set_axis(range(len(header)), axis=1).reset_index(drop=True).dropna(how="all")
    if cells.empty:
        raise InputError("The DataFrame is empty. Add a row for each person in each frame.")
    return Table("The DataFrame", cells, None if is_numbered else header, row_word="row")


def _find_file(path: Path) -> Path:
    try:
        for candidate in (path, *(path / name for name in _FILES_IN_FOLDER)):
            if candidate.is_file():
                return candidate
        if path.is_dir():
            raise InputError(f"The folder {path} holds none of {', '.join(_FILES_IN_FOLDER)}. Name the file to read.")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    raise InputError(f"There is no file at {path}. Check the path.")


def _rows_in_view(labels: Labels) -> tuple[Ints, Flags]:
    """Rows by track and time, without repeats, and whether each follows the one before with no loss in between."""
    rows = np.lexsort((labels.time, labels.track))
    repeat = (np.diff(labels.track[rows]) == 0) & (np.diff(labels.time[rows]) < _SHORTEST_STEP)
    one, other = rows[:-1][repeat], rows[1:][repeat]
    differ = (labels.values[one] != labels.values[other]).any(axis=1) | (labels.lost[one] != labels.lost[other])
    if differ.any():
        row, twin, table = one[differ][0], other[differ][0], labels.table
        raise InputError(
            f"{table.source}, {table.place(row)} and {table.place(twin)}: duplicate rows put id "
            f"{labels.names[labels.track[row]]!r} in two places at frame or time {labels.time[row]:.15g}. "
            "Delete one, or give each person an id of their own."
        )
    rows = rows[np.append(True, ~repeat)]
    in_view = np.flatnonzero(~labels.lost[rows])
    rows = rows[in_view]
    return rows, (np.diff(labels.track[rows]) == 0) & (np.diff(in_view) == 1)
