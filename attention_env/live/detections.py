"""A detector's stored output: reading it, and playing it back as if the detector saw only a window."""

import configparser
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from attention_env.common.errors import InputError
from attention_env.live.answers import Bounds
from attention_env.scenario.truth import LONGEST

if TYPE_CHECKING:
    from attention_env.trajectories.table import Table

_MOST_FRAMES = 10_000_000
_LEAST_INSIDE = 0.5  # the share of an object that a detector must see
_MOT_ROLES = {"frame": 0, "left": 2, "top": 3, "width": 4, "height": 5, "flag": 6}  # "flag" is the score
_MOT_FORM = "frame,id,left,top,width,height,score"


@dataclass(frozen=True)
class SequenceInfo:
    """What a MOTChallenge folder says of itself. None is not stated."""

    size: tuple[int, int] | None = None
    fps: float | None = None
    length: int | None = None  # frames
    images: Path | None = None  # the folder of frames, if it is there


@dataclass(frozen=True)
class StoredDetections:
    path: Path
    frames: NDArray[np.int64]  # (n,) in order, from 0
    rows: NDArray[np.float64]  # (n, 4 to 6) left, top, right and bottom in pixels from 0; then any score and class

    def seen_in(self, frame: int, window: Bounds, size: tuple[int, int]) -> NDArray[np.float64]:
        """The rows that lie at least half inside a window, cut at its edges.

        The edges of the picture, of this `size`, cut nothing: detectors report boxes that run past them.
        """
        rows = self.rows[slice(*self.frames.searchsorted([frame, frame + 1]))]
        low = np.where(np.greater(window[:2], 0), window[:2], -np.inf)
        high = np.where(np.less(window[2:], size), window[2:], np.inf)
        cut = rows.copy()
        cut[:, :4] = rows[:, :4].clip(np.tile(low, 2), np.tile(high, 2))
        return cut[_areas(cut) >= _LEAST_INSIDE * _areas(rows)]


def _areas(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray((rows[:, 2] - rows[:, 0]) * (rows[:, 3] - rows[:, 1]))


def is_sequence(path: Path) -> bool:
    """Whether this is a MOTChallenge folder."""
    return (path / "seqinfo.ini").is_file() or (path / "det/det.txt").is_file()


def read_sequence_info(folder: Path) -> SequenceInfo:
    path, info = folder / "seqinfo.ini", configparser.ConfigParser(interpolation=None)
    try:
        info.read_string(path.read_text("utf-8-sig") if path.is_file() else "[Sequence]")
        width, height, length = (
            info.getint("Sequence", key, fallback=None) for key in ("imWidth", "imHeight", "seqLength")
        )
        fps = info.getfloat("Sequence", "frameRate", fallback=None)
    except (configparser.Error, ValueError) as error:
        raise InputError(f"Cannot read {path}: {error}") from None
    if length is not None and not 0 < length <= _MOST_FRAMES:
        raise InputError(f"{path}: seqLength = {length}. Give a number from 1 to {_MOST_FRAMES:,}.")
    images = folder / info.get("Sequence", "imDir", fallback="img1")
    return SequenceInfo((width, height) if width and height else None, fps, length, images if images.is_dir() else None)


def read_detections(path: Path) -> StoredDetections:
    """Read MOTChallenge's `det.txt`, a folder that holds it, or a table whose header names such columns.

    Frames count from 1, unless there is a frame 0. Pixels count from 1 as in MOTChallenge, but from 0 under a header
    with no id column.
    """
    from attention_env.trajectories.text import read_table  # it brings pandas

    if path.is_dir():
        path = path / "det.txt" if (path / "det.txt").is_file() else path / "det/det.txt"
    table = read_table(path, ())
    if table.header and sum(map(bool, table.header)) < 2:  # a title
        table = replace(table, header=None)
    roles = _find_roles(table)
    frames = table.numbers(roles["frame"], _MOST_FRAMES)
    table.refuse((frames < 0) | (frames % 1 > 0), roles["frame"], "is not a frame's number. Count whole frames.")

    corners = [table.numbers(roles[role], LONGEST) for role in ("left", "top")]
    for start, extent, end in ((corners[0], "width", "right"), (corners[1], "height", "bottom")):
        column = roles.get(extent) or roles[end]
        corners.append(table.numbers(column, LONGEST) + (start if extent in roles else 0))
        table.refuse(corners[-1] <= start, column, "leaves the box with no size. Correct it, or delete the row.")
    columns = [corner - (not table.header or "id" in roles) for corner in corners]
    if np.max(np.subtract(corners[2:], corners[:2])) <= 1:
        raise InputError(f"{path}: no box is larger than a pixel. Give pixels, not shares of the picture.")

    scores = table.numbers(roles["flag"]) if "flag" in roles else np.ones(len(frames))
    columns.append(scores if scores.min() < scores.max() else np.ones(len(frames)))  # such as -1 throughout
    if "class" in roles:
        columns.append(table.ids(roles["class"])[0].astype(np.float64))
    order = frames.argsort(kind="stable")
    first = min(frames.min(), 1)
    return StoredDetections(path, (frames[order] - first).astype(np.int64), np.column_stack(columns)[order])


def _find_roles(table: "Table") -> dict[str, int]:
    from attention_env.trajectories.columns import match_names

    if not table.header:
        if table.width not in range(6, 11):
            raise InputError(f"{table.source} has {table.width} columns. Give rows of {_MOT_FORM}, or add a header.")
        return {role: column for role, column in _MOT_ROLES.items() if column < table.width}
    renamed = {"score": "conf", "label": "class", "category": "class"}
    names = [renamed.get(name.strip().casefold(), name) for name in table.header]
    roles = {role: columns[0] for role, columns in match_names(names).items()}
    needed = (["frame"], ["left"], ["top"], ["width", "right"], ["height", "bottom"])
    if missing := [" or ".join(choices) for choices in needed if not roles.keys() & choices]:
        raise InputError(f"{table.source}: the header names no {', '.join(missing)}. Name the columns {_MOT_FORM}.")
    return roles
