"""From what a user tells a `Tracker` to what the observer needs."""

import math
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from attention_env.common.errors import InputError
from attention_env.scenario import Filter, Scene, Sensor, Spec
from attention_env.scenario.truth import LONGEST

MOST_DETECTIONS = 10_000  # in one look

# As shares of the frame's longer side.
_REACH = 0.25
_DETECTOR_SIGMA = 0.004
_ACCELERATION_SIGMA = 0.0012  # a frame²
_SPEED_SIGMA = 0.008  # a frame
_CUTOFF = 0.06


def check_number(name: str, value: Any, least: float, most: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) <= most:
        raise InputError(f"{name} = {value!r:.60}: give a number from {least:g} to {most:,.0f}.")
    return float(value)


def video_spec(width: float, height: float, reach: float | None, changes: dict[str, Any]) -> Spec:
    """A task in proportion to the frame. The sensor is a nearly even fovea, since a detector finds all in its box."""
    width, height = check_number("width", width, 1, LONGEST), check_number("height", height, 1, LONGEST)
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
            miss_chance=0.1,
            clutter=0.02,
        ),
        filter=Filter(
            process_noise=(_ACCELERATION_SIGMA * side) ** 2,
            initial_velocity_variance=(_SPEED_SIGMA * side) ** 2,
            miss_frames=5,
        ),
        cutoff=_CUTOFF * side,
    ).changed(**changes)
    if spec.sensor.labelled:
        raise InputError("A tracker's detections have no identities; leave out 'sensor.labelled'.")
    return spec


def as_boxes(detections: ArrayLike | None, origin: ArrayLike) -> NDArray[np.float64]:
    """(n, 4) left, top, right and bottom in the frame. A point is a box of no size."""
    forms = "Give rows of (x, y) or of (left, top, right, bottom), or an empty list if nothing was found."
    try:
        given = np.array([] if detections is None else detections, np.float64, ndmin=2)
        shift = np.tile(np.array(origin, np.float64).reshape(2), 2)
    except (TypeError, ValueError):
        raise InputError(f"Cannot read the detections {detections!r:.60} from {origin!r:.30}. {forms}") from None
    if not given.size:
        return np.zeros((0, 4))
    if given.shape[1:] not in ((2,), (4,)):
        raise InputError(f"Detections of shape {given.shape} are neither points nor boxes. {forms}")
    if len(given) > MOST_DETECTIONS:
        raise InputError(f"{len(given):,} detections are more than the limit of {MOST_DETECTIONS:,} in one look.")
    boxes: NDArray[np.float64] = np.tile(given, 4 // given.shape[1]) + shift
    if not (np.abs(boxes) <= 2 * LONGEST).all():
        raise InputError("A detection is not a finite position in pixels. Leave it out.")
    if (boxes[:, 2:] < boxes[:, :2]).any():
        raise InputError("A box ends before it begins. Give (left, top, right, bottom), not a width and a height.")
    return boxes
