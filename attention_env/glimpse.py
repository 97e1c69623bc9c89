"""What passes between the truth and the belief: a gaze one way, a glimpse the other."""

import math
from typing import Any, NamedTuple

import numpy as np

from attention_env.numerics.geometry import squared
from attention_env.numerics.jit import inline_kernel, kernel, pasted_kernel
from attention_env.numerics.records import Record
from attention_env.scenario.params import Params, SensorParams

NO_SLOT = -1
SPARE_DETECTIONS = 32  # room for clutter
BLANK_SALIENCY = 0.15  # noise alone seldom gives a cell more
HUE_TOLERANCE = 14.0  # °, within which hues are the same colour: half way from red to orange


class Gaze(Record):
    """A sensor and where it points, in px."""

    x: float
    y: float
    goal_x: float
    goal_y: float
    pursued: int  # the slot that the gaze is on or heading for, or NO_SLOT
    attended: int  # the same, once the gaze has arrived
    travelling: bool
    idle: bool  # it rests, or the action named an empty slot, so nothing is measured
    since_search: float  # frames since it was sent to a cell that holds no track
    turn: int  # its place among the sensors
    sensor: SensorParams


class Appearance(Record):
    """What a sensor can tell of a target besides its place. All zeros say that it can tell nothing."""

    has_hue: bool
    category: int  # a detector's class, counted from 1
    hue: float  # °
    width: float  # px, of a detector's box
    height: float


class Detection(Record):
    x: float
    y: float
    variance: float  # px², per axis
    radius: float
    relevance: float
    label: int  # the target's slot, or NO_SLOT where identities are not given
    appearance: Appearance


class TargetEvent(Record):
    """The birth or death of a labelled target."""

    born: bool
    detection: Detection  # that its track starts from
    process_noise_x: float  # what the filter is told
    process_noise_y: float


class Counts(Record):
    detections: int
    events: int


class Glimpse(NamedTuple):
    """Everything that the sensors return. In a batch, each field has a leading scene axis."""

    counts: Any  # Counts: how many of the next two are in use
    detections: Any  # (most detections,) Detection
    events: Any  # (slots,) TargetEvent
    overlap: Any  # (slots,) float64, 0 to 1: each predicted footprint against what is there
    saliency: Any  # (cells,) float32, 0 to 1


def new_glimpses(scenes: int, slots: int, cells: int, detections: int) -> Glimpse:
    return Glimpse(
        Counts.zeros(scenes),
        Detection.zeros(scenes, detections + SPARE_DETECTIONS),
        TargetEvent.zeros(scenes, slots),
        np.ones((scenes, slots)),
        np.zeros((scenes, cells), np.float32),
    )


@pasted_kernel
def glimpse_of(batch: Glimpse, scene: int) -> Glimpse:
    return Glimpse(
        batch.counts[scene], batch.detections[scene], batch.events[scene], batch.overlap[scene], batch.saliency[scene]
    )


@kernel
def reset_gaze(params: Params, sensor: SensorParams, turn: int, gaze: Gaze) -> None:
    """Point a sensor at the centre of what it can cover."""
    area = sensor.area
    gaze.sensor, gaze.turn, gaze.since_search = sensor, turn, 0.0
    gaze.x = gaze.goal_x = (max(area.left, 0.0) + min(area.right, params.width)) / 2
    gaze.y = gaze.goal_y = (max(area.top, 0.0) + min(area.bottom, params.height)) / 2
    gaze.pursued = gaze.attended = NO_SLOT
    gaze.travelling = gaze.idle = False


@inline_kernel
def covers(sensor: SensorParams, x: float, y: float) -> bool:
    """Whether a point lies in the sensor's area."""
    area = sensor.area
    return not sensor.confined or (area.left <= x <= area.right and area.top <= y <= area.bottom)


@kernel
def measurement_variance(sensor: SensorParams, eccentricity: float) -> float:
    """px² per axis. Acuity falls exponentially away from the fovea (Singh 2.1); a spotlight is even."""
    if sensor.fovea:
        return float(sensor.noise * math.exp(2.0 * min(eccentricity, sensor.reach) / sensor.falloff))
    return float(sensor.noise)


@kernel
def keep_nearest(gaze: Gaze, glimpse: Glimpse) -> None:
    """Drop all detections but the one nearest the gaze: a spotlight measures one thing."""
    detections = glimpse.detections
    for index in range(1, glimpse.counts.detections):
        other, best = detections[index], detections[0]
        if squared(other.x - gaze.x, other.y - gaze.y) < squared(best.x - gaze.x, best.y - gaze.y):
            detections[0] = other
    glimpse.counts.detections = min(glimpse.counts.detections, 1)
