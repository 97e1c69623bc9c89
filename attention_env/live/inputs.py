"""From what a user tells a `Tracker` to what the observer needs."""

import math
import re
from fractions import Fraction
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

from attention_env.common.errors import InputError
from attention_env.common.settings import Amount, Settings
from attention_env.scenario import Filter, Periphery, Scene, Sensor, Spec
from attention_env.scenario.truth import LONGEST
from attention_env.vision.models import MotionSettings

MOST_DETECTIONS = 10_000  # in one look
USUAL_FPS = 25.0  # assumed where none is given
_USUAL_SCORE = 0.9  # likewise
_MOST_CLASSES = 2**31

_MISS_CHANCE, _MISS_SECONDS = 0.2, 0.15  # a detector's misses come in runs about so long
_CLUTTER = 0.05  # false detections within reach of a look

# As shares of the frame's longer side. The last three are for detections that have no size.
_REACH = 0.25
_CUTOFF = 0.06
_DETECTOR_SIGMA = 0.004
_ACCELERATION_SIGMA = 0.0012  # a frame²
_SPEED_SIGMA = 0.008  # a frame


class ReportSettings(Settings):
    """What a track must have reached to be reported. What is not set depends on the detector."""

    min_detections: int | None = Field(default=None, ge=1)
    min_age: Amount | None = None  # frames
    min_travel: Amount | None = None  # in its own sizes, against the scenery
    min_size: Amount | None = None  # px: the root of its box's area


class TrackerSettings(Spec):
    """Only lists the keys that `--set` takes."""

    motion: MotionSettings
    report: ReportSettings


def check_number(name: str, value: Any, least: float, most: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) <= most:
        raise InputError(f"{name} = {value!r:.60}: give a number from {least:g} to {most:,.0f}.")
    return float(value)


def check_window(window: Any, size: tuple[int, int]) -> tuple[int, int]:
    """One number stands for a square."""
    sides = np.atleast_1d(np.array(window, object)).tolist()
    if len(sides) not in (1, 2):
        raise InputError(f"window = {window!r:.60}: give its width and height in pixels.")
    width, height = (round(check_number("window", side, 1, LONGEST)) for side in (sides[0], sides[-1]))
    if width > size[0] or height > size[1]:
        raise InputError(
            f"A window of {width}x{height} does not fit in a frame of {size[0]}x{size[1]}. "
            f"Give {min(width, size[0])}x{min(height, size[1])}, and pad the picture for the detector."
        )
    return width, height


def parse_share(name: str, text: str | None) -> float | None:
    """From `1/8`, `0.125` or `12.5%`."""
    if text is None:
        return None
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(Fraction(text) if "/" in text else text)
    except (ValueError, ArithmeticError):
        raise InputError(f"Cannot read {name} {text!r:.60}. Write a share such as 1/8, 0.125 or 12.5%.") from None


def parse_size(name: str, text: str | None) -> tuple[int, int] | None:
    """From `640x480`, or `640` for a square."""
    if text is None:
        return None
    if not (sides := re.fullmatch(r"\s*([1-9]\d{0,8})\s*(?:[xX×,]\s*([1-9]\d{0,8})\s*)?", text)):
        raise InputError(f"Cannot read {name} {text!r:.60}. Write a width and a height in pixels, such as 640x480.")
    return int(sides[1]), int(sides[2] or sides[1])


def video_spec(width: float, height: float, reach: float | None, fps: float, changes: dict[str, Any]) -> Spec:
    """A task in proportion to the frame. The sensor is a nearly even fovea, since a detector finds all in its box."""
    side = max(width, height)
    reach = _REACH * side if reach is None else check_number("reach", reach, math.ceil(side / 32), LONGEST)
    columns, rows = (max(math.ceil(length / reach), 8) for length in (width, height))
    spec = Spec(
        slots=64,
        action="both",
        scene=Scene(width=width, height=height, edge="leave", grid=(columns, rows)),
        sensor=Sensor(
            kind="fovea",
            labelled=False,
            reach=reach,
            falloff=reach,
            noise=(_DETECTOR_SIGMA * side) ** 2,
            miss_chance=_MISS_CHANCE,
            clutter=_CLUTTER,
        ),
        periphery=Periphery(overlap_noise=1.0),  # a motion mask tells the mixture filter no distance
        filter=Filter(
            process_noise=(_ACCELERATION_SIGMA * side) ** 2,
            initial_velocity_variance=(_SPEED_SIGMA * side) ** 2,
            miss_frames=_MISS_SECONDS * fps,
        ),
        cutoff=_CUTOFF * side,
    ).changed(**changes)
    if spec.sensor.labelled:
        raise InputError("A tracker's detections have no identities; leave out 'sensor.labelled'.")
    if len(spec.sensors) > 1 or spec.look_cost is not None:
        raise InputError("A tracker has one sensor, and no 'look_cost'. To save on looks, give it a budget.")
    return spec


def as_rows(detections: Any, origin: ArrayLike) -> NDArray[np.float64]:
    """(n, 6) left, top, right and bottom in the frame, a score, and a class counted from 1 or else 0.

    A point is a box of no size.
    """
    forms = (
        "Give rows of (x, y), or of (left, top, right, bottom) and then any score and class; "
        "or an empty list if nothing was found."
    )
    try:
        given = np.array(_columns_of(detections), np.float64, ndmin=2)
        shift = np.array(origin, np.float64).reshape(2)[[0, 1, 0, 1]]
    except (TypeError, ValueError, RuntimeError):
        raise InputError(f"Cannot read the detections {detections!r:.60} from {origin!r:.30}. {forms}") from None
    if not given.size:
        return np.zeros((0, 6))
    if given.shape[1:] not in ((2,), (4,), (5,), (6,)):
        raise InputError(f"Detections of shape {given.shape} are neither points nor boxes. {forms}")
    if len(given) > MOST_DETECTIONS:
        raise InputError(f"{len(given):,} detections are more than the limit of {MOST_DETECTIONS:,} in one look.")
    given = np.tile(given, 2) if given.shape[1] == 2 else given
    rows = np.full((len(given), 6), (0, 0, 0, 0, _USUAL_SCORE, -1.0))
    rows[:, : given.shape[1]] = given
    rows[:, :4] += shift
    rows[:, 5] += 1
    if not (np.abs(rows[:, :4]) <= 2 * LONGEST).all():
        raise InputError("A detection is not a finite position in pixels. Leave it out.")
    if (rows[:, 2:4] < rows[:, :2]).any():
        raise InputError("A box ends before it begins. Give (left, top, right, bottom), not a width and a height.")
    if not np.isfinite(rows[:, 4]).all():
        raise InputError("A detection's score is not a finite number. Leave it out.")
    if (rows[:, 5] != rows[:, 5].clip(0, _MOST_CLASSES).round()).any():
        raise InputError("A detection's class is not a whole number from 0. The score comes fifth, and the class last.")
    return rows


def _columns_of(detections: Any) -> Any:
    """An object with `xyxy` names the rest as supervision does, or as Ultralytics does."""
    if not hasattr(detections, "xyxy"):
        return [] if detections is None else detections
    boxes = np.array(detections.xyxy.tolist() if hasattr(detections.xyxy, "tolist") else detections.xyxy).reshape(-1, 4)
    columns = [boxes]
    for names, missing in ((("confidence", "conf"), _USUAL_SCORE), (("class_id", "cls"), -1)):
        column = next((each for name in names if (each := getattr(detections, name, None)) is not None), None)
        columns.append(np.full(len(boxes), missing) if column is None else np.array([float(each) for each in column]))
    return np.column_stack(columns)
