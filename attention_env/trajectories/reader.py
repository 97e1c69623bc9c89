"""From a file or DataFrame to trajectories on a regular clock."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from attention_env.common.errors import InputError
from attention_env.common.output import expanded
from attention_env.trajectories import timeline
from attention_env.trajectories.columns import (
    LAYOUTS,
    ColumnError,
    Columns,
    Roles,
    find_roles,
    format_roles,
    match_names,
    missing_roles,
    parse_columns,
    position_roles,
    recognise_layout,
)
from attention_env.trajectories.table import Floats, Ints, Table, check_limit
from attention_env.trajectories.text import read_table
from attention_env.trajectories.tracks import (
    IgnoredRows,
    TrackRows,
    check_tracks,
    gives_trajectories,
    read_tracks,
    search_roles,
)


@dataclass(frozen=True, eq=False)
class Trajectories:
    """One row per target and frame, sorted by frame and identity."""

    frame: Ints  # (n,) steps from 0; the file's frame or time is first_frame + frame * frame_step
    identity: Ints  # (n,) from 0, in order of appearance
    position: Floats  # (n, 2) in the file's units, or metres for degrees; the centres of boxes
    size: Floats | None  # (n, 2) the width and height of boxes
    layout: str
    first_frame: float
    frame_step: float
    names: tuple[str, ...] = ()  # the file's id of each identity
    seconds: Floats | None = None  # (n,) each row's time, if the file has times and not frames
    ignored: IgnoredRows | None = None
    summary: str = ""

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """x0, y0, x1, y1 of the positions."""
        x, y = self.position.T
        return float(x.min()), float(y.min()), float(x.max()), float(y.max())

    def describe(self) -> str:
        """The columns, the numbers of tracks and steps, the time step, and the rows filled or dropped."""
        return self.summary


def read_trajectories(
    source: str | Path | pd.DataFrame,
    layout: str | None = None,
    columns: Columns | None = None,
    *,
    fill_gaps: bool = True,
) -> Trajectories:
    """Read a recording. Its columns are recognised, unless `layout` or `columns` says what they are.

    Short gaps are interpolated. After a long gap, or rows marked as lost, a target returns as a new identity, so that
    each identity has one unbroken run of frames. With `fill_gaps=False`, rows stay as labelled, one identity to an id.
    """
    if layout is not None and layout not in LAYOUTS:
        raise InputError(f"Unknown trajectory layout {layout!r}. Choose from {', '.join(LAYOUTS)}.")
    given = {} if columns is None else parse_columns(columns)
    headings = [column for column in given.values() if not column.isdecimal()]
    table = _open(source, headings)
    if not (layout or given or table.header) and table.cells.iloc[0].tolist() == list(range(table.width)):
        fix = "Put a header such as frame,id,x,y in its place, or above it."
        raise InputError(f"{table.source}, {table.place(0)} may be a row or a header. {fix}")
    layout = layout or ("table" if given else recognise_layout(table))
    try:
        roles = find_roles(table, layout, given)
        if not isinstance(source, pd.DataFrame) and _dots_group_thousands(table, roles):
            table = _open(source, headings, dots_group=True)
        tracks = _accept(table, roles, given)
    except ColumnError as error:
        raise InputError(f"{error} {_advice(table)}") from None
    return _on_steps(table, tracks, layout, fill_gaps)


def _open(source: str | Path | pd.DataFrame, headings: list[str], *, dots_group: bool = False) -> Table:
    if isinstance(source, str | os.PathLike):
        return read_table(expanded(source), headings, dots_group=dots_group)
    if not isinstance(source, pd.DataFrame):
        raise InputError(f"Trajectories come from a path or a pandas DataFrame, not from {type(source).__name__}.")
    check_limit("The DataFrame", len(source), "rows")
    levels = [name for name in source.index.names if name is not None and name not in source.columns]
    cells = source.reset_index(levels) if levels else source
    header = [str(name) for name in cells.columns]
    is_numbered = header == [str(column) for column in range(len(header))]
    cells = cells.set_axis(range(len(header)), axis=1).reset_index(drop=True).dropna(how="all")
    if cells.empty:
        raise InputError("The DataFrame is empty. Add a row for each target in each frame.")
    return Table("The DataFrame", cells, None if is_numbered else header, row_word="row")


def _dots_group_thousands(table: Table, roles: Roles) -> bool:
    """Where nothing shows the decimal mark, 997 and 1.006 are neighbours: as decimals, the two kinds lie far apart."""
    for role in position_roles(roles) if table.decimal is None else ():
        size = np.abs(table.numbers_or_nan(roles[role]))
        whole, dotted = size[size == np.floor(size)], size[size > np.floor(size)]
        if len(whole) and len(dotted) and np.median(whole) > 10 * dotted.max():
            return True
    return False


def _accept(table: Table, roles: Roles, given: dict[str, str]) -> TrackRows:
    """The tracks, if they are trajectories. Of several columns named like ids, the first that gives any is taken."""
    if missing := missing_roles([*roles, "id"] if given else roles):  # the user may name one target's columns
        cause = f"has the header {table.header[:20]}" if table.header else f"has {table.width} columns and no header"
        raise ColumnError(f"{table.source} {cause}, and no known column for {', nor for '.join(missing)}.")
    tracks = read_tracks(table, roles)
    try:
        check_tracks(table, tracks, stated=bool(given))
    except ColumnError:
        for column in [] if "id" in given else match_names(table.header or []).get("id", [])[1:]:
            if gives_trajectories(table, roles | {"id": column}):
                return read_tracks(table, roles | {"id": column})
        raise
    return tracks


def _advice(table: Table) -> str:
    """Only what has been tried on the table, and found to give trajectories, is offered as an option."""
    named = {role: found[0] for role, found in match_names(table.header or []).items()}
    offers = []
    if not table.header and table.width >= 6 and gives_trajectories(table, find_roles(table, "mot", {})):
        offers.append("--layout mot if the columns start with frame, id, left, top, width and height")
    if roles := search_roles(table, named):
        degrees = "" if position_roles(named) else " (name degrees lat and lon, not x and y)"
        offers.append(f"--columns {format_roles(table, roles)} if that is what they hold{degrees}")
    if offers:
        return f"It gives trajectories with {', or with '.join(offers)}. In Python, use the argument of that name."
    return (
        "The table needs a row for each target (each player, say) and frame. If it has them, name its frame or time, "
        "x and y, and its id if it has several targets, with --columns (in Python, columns=)."
    )


def _on_steps(table: Table, tracks: TrackRows, layout: str, fill_gaps: bool) -> Trajectories:
    track, values, unit = tracks.track, tracks.values, tracks.seconds_per_unit
    start = float(tracks.time.min())
    elapsed = tracks.time - start
    step = timeline.typical_step(elapsed, np.diff(track) == 0)
    stray = "Look for a stray frame number or time, or use a part of the recording."
    check_limit(table.source, float(elapsed.max()) / step + 1, "steps", stray)
    unbroken = tracks.stays & ~timeline.long_gaps(elapsed, track, step)
    run = np.append(0, np.cumsum(~unbroken))
    clock = timeline.rounded_clock(elapsed, values[:, :2], run, step) if unit else None
    clock = clock or timeline.fit_clock(elapsed, run, step)
    if fill_gaps:
        track_of = track[np.append(True, ~unbroken)]
        frame, target, values = timeline.interpolate(table.source, clock.tick, run, values)
        time, filled = start + frame * clock.step, len(frame) - int((clock.tick == np.floor(clock.tick)).sum())
    else:
        clock = timeline.exact_clock(elapsed) or clock
        check_limit(table.source, clock.tick.max() + 1, "steps", stray)
        track_of, target = np.unique(track, return_inverse=True)
        is_irregular = (clock.tick % 1).any()  # then each distinct time is a step
        frame = np.unique(elapsed, return_inverse=True)[1] if is_irregular else clock.tick.astype(np.int64)
        time, filled = tracks.time, 0

    # Numbering targets by when and where they appear makes the result independent of ids and row order.
    entry = np.flatnonzero(np.diff(target, prepend=-1))
    by_entry = np.lexsort((values[entry, 1], values[entry, 0], frame[entry]))
    identity = by_entry.argsort()[target]
    order = np.argsort(frame * len(entry) + identity, kind="stable")
    frame, values = frame[order], values.take(order, axis=0)
    check_limit(table.source, np.diff(np.flatnonzero(np.diff(frame, prepend=-1, append=-1))).max(), "targets at once")

    interval = f"{clock.step * unit:.4g} s" if unit else f"{clock.step:.4g} frame{'s' * (clock.step != 1)}"
    dropped = ", ".join(f"{count:,} {reason}" for reason, count in tracks.dropped.items()) or "0"
    return Trajectories(
        frame=frame - frame[0],
        identity=identity[order],
        position=np.ascontiguousarray(values[:, :2]),
        size=np.ascontiguousarray(values[:, 2:]) if values.shape[1] == 4 else None,
        layout=layout,
        first_frame=start + float(frame[0]) * clock.step,
        frame_step=clock.step,
        names=tuple(tracks.names[track_of[by_entry]]),
        seconds=time[order] * unit if unit else None,
        ignored=tracks.ignored,
        summary=f"Columns {format_roles(table, tracks.roles)}: {len(entry):,} track{'s' * (len(entry) > 1)} over "
        f"{frame[-1] - frame[0] + 1:,} steps of {interval}. Rows filled: {filled:,}. Rows dropped: {dropped}.",
    )
