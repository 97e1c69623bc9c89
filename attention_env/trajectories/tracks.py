"""A table's rows as tracks, under one choice of columns, and the check that they are trajectories."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from attention_env.common.errors import InputError
from attention_env.trajectories.columns import ColumnError, Roles, clock_role, format_roles, match_names, position_roles
from attention_env.trajectories.table import Flags, Floats, Ints, Table

_EARTH_RADIUS = 6_371_009  # m
_SECONDS_IN = {"ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_SAME_MOMENT = 1e-12
_FEWEST_ROWS = 10  # fewer say too little to be refused
_SAMPLE_ROWS = 3_000  # on which another choice of columns is tried
_SMOOTH, _RANDOM = 0.5, 0.7  # of the spread of all positions: a move that is plainly smooth, and a miss that is not
_WILD = 5  # times as far from the middle as nine rows in ten


@dataclass(frozen=True, eq=False)
class IgnoredRows:
    """The boxes of a MOTChallenge file that are no targets: those with flag 0, or of another class."""

    frame: Floats  # (m,) the file's own frame numbers
    position: Floats  # (m, 2) centres
    size: Floats  # (m, 2)
    class_id: Ints  # (m,) -1 if the file has no classes


@dataclass(frozen=True)
class TrackRows:
    """The rows that show a target, sorted by track and time."""

    roles: Roles
    row: Ints  # (n,) in the table
    time: Floats  # (n,) the file's frame numbers or times
    track: Ints  # (n,) index into names
    values: Floats  # (n, 2) x and y, or (n, 4) with the box's width and height
    stays: Flags  # (n - 1,) the next row is of the same track, which was not lost in between
    names: NDArray[np.object_]  # the file's ids
    seconds_per_unit: float | None  # none for frame numbers
    dropped: dict[str, int]  # rows, by the reason
    ignored: IgnoredRows | None


def read_tracks(table: Table, roles: Roles) -> TrackRows:
    count, clock = len(table.cells), roles[clock_role(roles)]
    time, is_seconds = table.times(clock)
    unit = re.search(r"(?:[\W_]|time|stamp)([mun]s)\W*$", table.header[clock].lower()) if table.header else None
    seconds = 1.0 if is_seconds else None if "frame" in roles else _SECONDS_IN[unit[1]] if unit else 1.0
    track, names = table.ids(roles["id"]) if "id" in roles else (np.zeros(count, np.int64), np.array(["1"], object))
    lost = table.flags(roles["lost"]) != 0 if "lost" in roles else np.zeros(count, bool)
    scored = _scored_rows(table, roles) if "flag" in roles else np.ones(count, bool)
    values = _positions(table.where(~lost), roles)
    if lost.any():  # the cells of a lost row mean nothing
        values = np.insert(values, np.cumsum(~lost)[lost], 0, axis=0)
    empty = np.isnan(values @ np.ones(values.shape[1]))
    untracked = (names == "-1")[track] & (values.shape[1] == 4)  # a bare detection, or KITTI's DontCare

    row = np.flatnonzero(scored & ~empty & ~untracked)
    if lost[row].all():
        problem = "only detections that belong to no track (id -1)" if untracked.all() else "no row with a target"
        raise InputError(f"{table.source} has {problem}. Use ground truth (gt.txt) or a tracker's output.")
    row = row[np.lexsort((time[row], track[row]))]
    repeat = (np.diff(track[row]) == 0) & (np.diff(time[row]) < _SAME_MOMENT)
    if repeat.any():
        one, twin = row[:-1][repeat], row[1:][repeat]
        # Two reports within one tick of a clock are a hair apart; two labels in one frame must agree.
        slack = 0.01 * np.ptp(values[row, :2], axis=0).max() if seconds else 0
        for a, b in np.column_stack([one, twin])[np.abs(values[one] - values[twin]).max(axis=1) > slack][:1]:
            raise ColumnError(
                f"{table.source}, {table.place(a)} and {table.place(b)}: duplicate rows put id {names[track[a]]!r} in "
                f"two places at frame or time {time[a]:.15g}. Delete one, or give each target an id of its own."
            )
        row = row[np.append(True, ~repeat)]
    in_view = np.flatnonzero(~lost[row])
    row = row[in_view]
    stays = (np.diff(track[row]) == 0) & (np.diff(in_view) == 1)

    ignored = None
    if (other := ~scored & ~empty).any():
        classes = table.numbers_or_nan(roles["class"]) if "class" in roles else np.full(count, -1)
        class_id = np.where(np.abs(classes) < 2**31, classes, -1).astype(np.int64)
        ignored = IgnoredRows(time[other], values[other, :2], values[other, 2:], class_id[other])
    reasons = {"flagged to be ignored": ~scored, "with no position": empty & scored, "out of view": lost}
    reasons |= {"with id -1": untracked & scored & ~empty, "repeated": repeat}
    dropped = {reason: int(rows.sum()) for reason, rows in reasons.items() if rows.any()}
    return TrackRows(
        roles, row, time[row], track[row], values.take(row, axis=0), stays, names, seconds, dropped, ignored
    )


def _scored_rows(table: Table, roles: Roles) -> Flags:
    """MOTChallenge's ground truth scores pedestrians (class 1) with flag 1. A tracker's confidence is no flag."""
    flag = table.numbers_or_nan(roles["flag"]) if table.header else table.numbers(roles["flag"])
    scored: Flags = flag == 1
    if not scored.any() or not (scored | (flag == 0) | np.isnan(flag)).all():
        return np.ones(len(flag), bool)
    table.refuse(np.isnan(flag), roles["flag"], "is not a flag. Write 1 for a target, or 0 to ignore the row.")
    # Under a header, class numbers mean the same only if some rows are flagged to be ignored.
    if "class" in roles and not (table.header and scored.all()) and not table.is_text(roles["class"]):
        pedestrian: Flags = scored & (table.numbers(roles["class"]) == 1)
        return pedestrian if pedestrian.any() else scored
    return scored


def _positions(table: Table, roles: Roles) -> Floats:
    way = position_roles(roles)
    x, y, *size = (table.numbers(roles[role], gaps=True) for role in way)
    if "lat" in way:
        lat, lon = np.where((x == 91) | (y == 181), np.nan, (x, y))  # how AIS says "not available"
        table.refuse(np.abs(lat) > 90, roles["lat"], "is no latitude. Write degrees, from -90 to 90.")
        table.refuse(np.abs(lon) > 360, roles["lon"], "is no longitude. Write degrees.")
        x, y = _to_metres(np.radians(lat), np.radians(lon))
    if "right" in way:
        size = [size[0] - x, size[1] - y]
    for role, side in zip(way[2:], size, strict=True):
        fix = "Correct it, or say with --columns which columns hold x and y."
        table.refuse(side < 0, roles[role], f"gives a box of negative size. {fix}")
    if size and "cx" not in way:
        x, y = x + size[0] / 2, y + size[1] / 2
    return np.column_stack([x, y, *size])


def _to_metres(lat: Floats, lon: Floats) -> tuple[Floats, Floats]:
    """East and north of the mean position, by the azimuthal equidistant projection. Angles are in radians."""
    x, y, z = (np.nansum(part) for part in (np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)))
    lat0, lon = np.arctan2(z, np.hypot(x, y)), lon - np.arctan2(y, x)
    east = np.cos(lat) * np.sin(lon)
    north = np.cos(lat0) * np.sin(lat) - np.sin(lat0) * np.cos(lat) * np.cos(lon)
    angle = np.arctan2(np.hypot(east, north), np.sin(lat0) * np.sin(lat) + np.cos(lat0) * np.cos(lat) * np.cos(lon))
    scale = _EARTH_RADIUS / np.sinc(angle / np.pi)
    return east * scale, north * scale


def check_tracks(table: Table, tracks: TrackRows, *, stated: bool = False) -> None:
    """Refuse tracks that do not last, or do not move smoothly. Columns that the user has `stated` get more trust."""
    if len(tracks.row) < _FEWEST_ROWS:
        return
    if _share_of_single_rows(tracks) > (0.9 if stated else 0.5):
        raise ColumnError(f"{table.source}: most ids have a single row, so the columns as read give no tracks.")
    _check_wild_row(table, tracks)
    move, miss, spread = _typical_motion(tracks)
    roles, clock = tracks.roles, clock_role(tracks.roles)
    if "id" in roles and roles["id"] not in match_names(table.header or []).get("id", []):
        swapped = _try_reading(table, roles | {clock: roles["id"], "id": roles[clock]})
        if swapped and move > (10 if stated else 3) * _typical_motion(swapped)[0]:
            problem = f"the tracks move far more smoothly with {clock} and id swapped"
            raise ColumnError(f"{table.source}: {problem}. If they are not swapped, name the columns in a header.")
    # Points drawn at random miss by about their whole spread. A lone target that stands and jitters would too.
    if not stated and miss > _RANDOM * spread and np.ptp(tracks.track) > 0:
        fix = f"Give --columns {format_roles(table, roles)} if the targets really move so."
        raise ColumnError(f"{table.source}: the tracks jump about the scene at random, so the ids may be wrong. {fix}")


def _sample(rows: NDArray[Any]) -> NDArray[Any]:
    return rows if len(rows) <= _SAMPLE_ROWS else rows[np.linspace(0, len(rows) - 1, _SAMPLE_ROWS).astype(int)]


def _share_of_single_rows(tracks: TrackRows) -> float:
    return float((np.bincount(tracks.track) == 1).sum() / len(tracks.track))


def _typical_motion(tracks: TrackRows) -> tuple[float, float, float]:
    """The mean move between rows; the median miss of staying put or going on, whichever is nearer; the spread."""
    row, position = _sample(np.flatnonzero(np.diff(tracks.track) == 0)), tracks.values[:, :2]
    move, before = position[row + 1] - position[row], position[row] - position[row - 1]
    misses = np.minimum(np.hypot(*move.T), np.hypot(*(move - before).T))[tracks.stays[row - 1] & (row > 0)]
    miss = np.median(misses) if len(misses) >= _FEWEST_ROWS else 0
    return float(np.hypot(*move.T).mean()), float(miss), float(np.hypot(*_sample(position).std(axis=0)))


def _check_wild_row(table: Table, tracks: TrackRows) -> None:
    """The row that is farthest out sets the scene's size, so it must have got there by moving and not by a leap."""
    position = tracks.values[:, :2]
    middle = np.median(_sample(position), axis=0)
    distance = np.maximum(np.abs(position[:, 0] - middle[0]), np.abs(position[:, 1] - middle[1]))
    far = int(distance.argmax())
    if 0 < _WILD * np.quantile(_sample(distance), 0.9, method="lower") < distance[far]:
        own = tracks.track == tracks.track[far]
        moves, intervals = np.hypot(*np.diff(position[own], axis=0).T), np.diff(tracks.time[own])
        if own.sum() == 1 or (moves[intervals <= 10 * np.median(intervals)] > distance[far] / 2).any():
            problem = "leaps far outside the scene of the other rows. Correct it, or delete the row"
            raise InputError(f"{table.source}, {table.place(tracks.row[far])}: the position {problem}.")


def _try_reading(table: Table, roles: Roles) -> TrackRows | None:
    """The tracks in the first rows, if these columns give plainly smooth ones."""
    with suppress(InputError):
        tracks = read_tracks(replace(table, cells=table.cells.head(_SAMPLE_ROWS)), roles)
        if _share_of_single_rows(tracks) <= 0.5 and tracks.dropped.get("repeated", 0) <= len(tracks.row):
            move, _, spread = _typical_motion(tracks)
            return tracks if move <= _SMOOTH * spread else None
    return None


def gives_trajectories(table: Table, roles: Roles) -> bool:
    with suppress(InputError):
        check_tracks(table, read_tracks(table, roles))
        return True
    return False


def search_roles(table: Table, named: Roles) -> Roles | None:
    """Columns that give trajectories, to offer the user. The `named` clock and position are kept."""
    head = replace(table, cells=table.cells.head(_SAMPLE_ROWS))
    options: list[tuple[int, int, Roles]] = []
    columns = range(min(table.width, 12))  # ids and clocks come early in every format
    numeric = [column for column in range(table.width) if not head.is_text(column)]
    position = {role: named[role] for role in position_roles(named)}
    clocks = [named[clock_role(named)]] if clock_role(named) in named else columns
    for clock, identity in product(clocks, columns):
        is_frame = "frame" in named or ("time" not in named and (head.numbers_or_nan(clock) % 1 == 0).all())
        roles = {"frame" if is_frame else "time": clock, "id": identity}
        if identity == clock and "id" not in named:  # stands for a table of one target
            del roles["id"]
        pairs = [(x, x + 1) for x in numeric if x + 1 in numeric and not {x, x + 1} & {clock, identity}]
        pairs.sort(key=lambda pair: pair[0] < max(clock, identity))  # most formats put the position after both
        roles |= position or dict(zip("xy", pairs[0] if pairs else (), strict=False))
        if position_roles(roles) and len(set(roles.values())) == len(roles) and (tracks := _try_reading(head, roles)):
            moments = len(np.unique(tracks.time))
            # An id that seldom has two targets at once may be anything, such as the half of a match in a wide table.
            if moments < 0.9 * len(tracks.time) or position or not (table.header or "id" in roles):
                options.append((moments, len(options), roles))  # tracks share a true clock, so it has few values
    return next((roles for *_, roles in sorted(options)[:8] if gives_trajectories(table, roles)), None)
