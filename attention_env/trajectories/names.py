"""The usual names of a trajectory table's columns."""

import re
from collections.abc import Collection, Sequence

RENAME = "Name the columns frame, id, x and y."

_SUBJECTS = "track tracking tracker trajectory traj person pedestrian ped agent object obj target player vehicle"
_SUBJECTS += " particle animal individual subject entity"


def _axis(axis: str) -> str:
    return f"{axis} pos{axis} {axis}pos position{axis} {axis}position {axis}coord {axis}coordinate coord{axis}"


def _centre(axis: str) -> str:
    return f"c{axis} {axis}c " + " ".join(f"{word}{axis} {axis}{word}" for word in ("center", "centre", "centroid"))


# Each role's names, best first: beside a `track_id`, a plain `id` most likely numbers the rows.
_NAMES = {
    "frame": "frame frameid framenumber framenum frameno framenr frameindex frameidx frames step timestep tick",
    "time": "time t timestamp seconds sec secs times timesec timems timestampms datetime",
    "id": " ".join([*(f"{s}id" for s in _SUBJECTS.split()), "id identity", _SUBJECTS, "pid tid uid name"]),
    "x": _axis("x"),
    "y": _axis("y"),
    "cx": _centre("x"),
    "cy": _centre("y"),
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
_DECORATION = {"bb", "bbox", "box", "in", "m", "cm", "mm", "km", "ft", "px", "s", "ms", "us", "ns", "sec"}
_DECORATION |= {"pixel", "pixels", "meters", "metres", "seconds"}


def _plain(name: str) -> str:
    """`Pos. X (m)` and `pos_x_m` both become `posx`."""
    words = re.findall(r"[^\W_]+", re.sub(r"[(\[][^()\[\]]*[)\]]", "", name).lower())
    return "".join([word for word in words if word not in _DECORATION] or words)


def match_names(header: Sequence[str]) -> dict[str, list[int]]:
    """For each role that the header names, the columns that bear its best name."""
    plain = [_plain(name) for name in header]
    found = {}
    for role, names in _NAMES.items():
        if best := next((name for name in names.split() if name in plain), None):
            found[role] = [column for column, name in enumerate(plain) if name == best]
    return found


def position_roles(roles: Collection[str]) -> tuple[str, ...]:
    """The roles that give the position: a pair for a point, four for a box, none if the table has neither."""
    choices = [
        ("left", "top", "width", "height"),
        ("left", "top", "right", "bottom"),
        ("cx", "cy", "width", "height"),
        ("x", "y", "width", "height"),
        ("x", "y"),
        ("cx", "cy"),
    ]
    return next((choice for choice in choices if all(role in roles for role in choice)), ())


def missing_roles(roles: Collection[str]) -> str:
    """What a table still needs, in words; empty if nothing."""
    present = {
        "frame (or time)": "frame" in roles or "time" in roles,
        "id": "id" in roles,
        "x and y (or a box)": bool(position_roles(roles)),
    }
    return ", nor for ".join(name for name, found in present.items() if not found)
