"""Which column has which role (frame, id, x and so on): by the user's word, the header's names or a known layout."""

import csv
import re
from collections.abc import Collection, Mapping, Sequence

from attention_env.common.errors import InputError
from attention_env.trajectories.table import Table

Columns = str | Sequence[str] | Mapping[str, str | int]  # as the user gives them
Roles = dict[str, int]  # each role's column, counted from 0

_LAYOUTS = {
    "mot": "frame id left top width height",
    "eth-ucy": "frame id x y",
    "eth-obsmat": "frame id x z y",
    "sdd": "id left top right bottom frame lost",
    "kitti": "frame id type truncated occluded alpha left top right bottom",
}
LAYOUTS = (*_LAYOUTS, "table")

# The ways to give a position, best first. Corners come before sizes, which beside them may be the object's, in metres.
_BOXES = ("left top right bottom", "left top width height", "cx cy width height", "x y width height")
_POSITIONS = [way.split() for way in (*_BOXES, "x y", "cx cy", "lat lon")]
_SUBJECTS = "track tracking tracker trajectory traj person pers pedestrian ped agent object obj target player vehicle"
_SUBJECTS += " particle animal individual subject entity vessel ship aircraft flight"
_OTHER_IDS = "pid tid uid mmsi icao24 icao callsign individuallocalidentifier taglocalidentifier name"
_AXIS = "? pos? ?pos position? ?position ?coord ?coordinate coord? local? start?"
_CENTRE = "c? ?c center? ?center centre? ?centre centroid? ?centroid"
_NAMES = {  # each role's usual names, best first
    "frame": "frame frameid framenumber framenum frameno framenr frameindex frameidx frames fr step timestep tick",
    "time": "time t timestamp seconds sec secs times timesec timems timestampms datetime basedatetime simtime",
    "id": " ".join([*(f"{subject}id" for subject in _SUBJECTS.split()), "id identity", _SUBJECTS, _OTHER_IDS]),
    **{axis: _AXIS.replace("?", axis) for axis in "xy"},
    **{f"c{axis}": _CENTRE.replace("?", axis) for axis in "xy"},
    "lat": "lat latitude locationlat",
    "lon": "lon longitude long lng locationlong",
    "left": "left xmin minx x1 xtl",
    "top": "top ymin miny y1 ytl",
    "right": "right xmax maxx x2 xbr",
    "bottom": "bottom ymax maxy y2 ybr",
    "width": "width w",
    "height": "height h",
    "lost": "lost outside outofview",
    "flag": "flag conf confidence",
    "class": "class classid",
}
_DECORATION = re.compile(r"bb|b?box|in|[cmk]?m|ft|px|[mun]?s|sec|seconds|pixels?|meters|metres|deg|utc|pid\d+")


class ColumnError(InputError):
    """A refusal that another choice of columns may settle."""


def _plain(name: str) -> str:
    """`Pos. X (m)` and `pos_x_m` both become `posx`."""
    words = re.findall(r"[^\W_]+", re.sub(r"[(\[][^()\[\]]*[)\]]", "", name).lower())
    return "".join([word for word in words if not _DECORATION.fullmatch(word)] or words)


def match_names(header: Sequence[str]) -> dict[str, list[int]]:
    """For each role that the header names, the columns that could have it, best first."""
    plain = [_plain(name) for name in header]
    found = {}
    for role, names in _NAMES.items():
        if columns := [column for name in names.split() for column, heading in enumerate(plain) if heading == name]:
            found[role] = columns
    return found


def clock_role(roles: Collection[str]) -> str:
    return "frame" if "frame" in roles else "time"


def position_roles(roles: Collection[str]) -> list[str]:
    """Two roles for a point, four for a box, none if there is neither."""
    return next((way for way in _POSITIONS if all(role in roles for role in way)), [])


def missing_roles(roles: Collection[str]) -> list[str]:
    present = {"frame or time": clock_role(roles) in roles, "id": "id" in roles, "x and y": position_roles(roles)}
    return [name for name, found in present.items() if not found]


def parse_columns(columns: Columns) -> dict[str, str]:
    """Each role's heading, or its position from 1. A plain list names the columns in order, as a header would."""
    if isinstance(columns, Mapping):
        pairs = [(str(role), str(column)) for role, column in columns.items()]
    else:
        items = next(csv.reader([columns]), []) if isinstance(columns, str) else [str(item) for item in columns]
        pairs = [item.partition("=")[::2] for item in items]
        if not any(column for _, column in pairs) and (found := match_names(items)):
            return {role: str(places[0] + 1) for role, places in found.items()}
    given = {role: column.strip() for name, column in pairs for role in match_names([name])}
    if len(given) < len(pairs) or not all(given.values()):
        example = "frame=1,id=2,x=3,y=4 or time=Date,id=Ship,lat=N,lon=E"
        raise InputError(f"Cannot read the columns {columns!r}. Write {example}. The roles are {', '.join(_NAMES)}.")
    return given


def recognise_layout(table: Table) -> str:
    if table.header is not None:
        return "table"
    if table.width == 8 and not table.numbers_or_nan(3).any():  # the unused height above the ground
        return "eth-obsmat"
    if table.width == 10 and table.is_text(9):
        return "sdd"
    if table.width in (17, 18) and table.is_text(2):
        return "kitti"
    return {4: "eth-ucy", 9: "mot", 10: "mot"}.get(table.width, "table")


def find_roles(table: Table, layout: str, given: dict[str, str]) -> Roles:
    """The columns that will be read. What is `given` replaces what the layout or the header says."""
    names = (table.header or []) if layout == "table" else _LAYOUTS[layout].split()
    if len(names) > table.width:
        raise ColumnError(f"{table.source} has {table.width} columns, but {layout!r} starts with {', '.join(names)}.")
    if layout == "mot":  # in the ten-column form, the eighth is a world coordinate
        names = [*names, "flag", "class" if table.width == 9 else ""][: table.width]
    found = match_names(names)
    chosen = {role: [_locate(table, column)] for role, column in given.items()}
    if position_roles(chosen):
        found = {role: columns for role, columns in found.items() if not any(role in way for way in _POSITIONS)}
    if "time" in chosen:
        found.pop("frame", None)
    found = {role: columns for role, columns in found.items() if columns[:1] not in chosen.values()} | chosen

    needed = [role for role in (clock_role(found), "id", *position_roles(found)) if role in found]
    for role in needed:
        first, *others = found[role]
        if others and _plain(names[first]) == _plain(names[others[0]]):
            choice = f"Give --columns {role}={first + 1} or --columns {role}={others[0] + 1} to choose."
            raise InputError(
                f"{table.source}: both {names[first]!r} and {names[others[0]]!r} could be {role}. {choice}"
            )
    if len({found[role][0] for role in needed}) < len(needed):
        raise InputError(f"{table.source}: --columns gives one column two roles. Give each role its own.")
    optional = ("lost", "flag", "class") if len(position_roles(found)) == 4 else ("lost",)
    return {role: found[role][0] for role in (*needed, *optional) if role in found}


def _locate(table: Table, column: str) -> int:
    header = table.header or []
    if column.isdecimal() and 1 <= int(column) <= table.width:
        return int(column) - 1
    for spell in (str, str.casefold):
        if spell(column) in (headings := [spell(name) for name in header]):
            return headings.index(spell(column))
    choices = f"a position from 1 to {table.width}" + (f", or one of {header[:30]}" if header else "")
    raise InputError(f"{table.source} has no column {column!r}. Give {choices}.")


def format_roles(table: Table, roles: Roles) -> str:
    """As `--columns` takes them: by heading where that is safe to type in a shell, and otherwise by position."""
    header = table.header or []
    safe = {
        i: name for i, name in enumerate(header) if re.fullmatch(r"[^\W\d][\w.-]*", name) and name not in header[:i]
    }
    return ",".join(f"{role}={safe.get(column, column + 1)}" for role, column in roles.items())
