"""What passes between the truth and the belief: a gaze one way, a glimpse the other."""

import math
from typing import Any, NamedTuple

import numpy as np

from attention_env.numerics.geometry import squared
from attention_env.numerics.jit import Record, kernel, pasted_kernel

NOBODY = -1
SPARE_DETECTIONS = 32  # room for clutter


class Optics(Record):
    """The sensor, as both wings know it. The fields are those of `scenario.Sensor`."""

    fovea: bool
    labelled: bool
    noise: float  # px², per axis, at the gaze
    reach: float  # px
    attended_reach: float  # px
    falloff: float  # px of eccentricity over which the fovea's σ grows by a factor of e
    gaze_speed: float  # px a frame
    miss_chance: float
    clutter: float  # false detections per look


class Gaze(Record):
    x: float
    y: float
    goal_x: float
    goal_y: float
    pursued: int  # the slot that the gaze is on or heading for, or NOBODY
    attended: int  # the same, once the gaze has arrived
    travelling: bool
    wasted: bool  # the action named an empty slot, so nothing is measured


class Detection(Record):
    x: float
    y: float
    variance: float  # px², per axis
    radius: float
    relevance: float
    label: int  # the target's slot, or NOBODY where identities are not given


class Notice(Record):
    """Where identities are given, word that a slot's target has come or gone."""

    present: bool
    sighting: Detection  # the one noisy detection that its track starts from
    process_noise_x: float  # what the filter is told
    process_noise_y: float


class Tally(Record):
    detections: int
    notices: int


class Glimpse(NamedTuple):
    """Everything that the sensors return. In a batch, each field has a leading scene axis."""

    tally: Any  # Tally: how many of the next two are in use
    detections: Any  # (most detections,) Detection
    notices: Any  # (slots,) Notice
    overlap: Any  # (slots,) float64, 0 to 1: each predicted footprint against what is there
    saliency: Any  # (cells,) float32, 0 to 1


def new_glimpses(scenes: int, slots: int, cells: int, detections: int) -> Glimpse:
    return Glimpse(
        Tally.zeros(scenes),
        Detection.zeros(scenes, detections + SPARE_DETECTIONS),
        Notice.zeros(scenes, slots),
        np.ones((scenes, slots)),
        np.zeros((scenes, cells), np.float32),
    )


@pasted_kernel
def glimpse_of(batch: Glimpse, scene: int) -> Glimpse:
    return Glimpse(
        batch.tally[scene], batch.detections[scene], batch.notices[scene], batch.overlap[scene], batch.saliency[scene]
    )


@kernel
def measurement_variance(optics: Optics, eccentricity: float) -> float:
    """px² per axis. Acuity falls exponentially away from the fovea (Singh 2.1); a spotlight is even."""
    if optics.fovea:
        return optics.noise * math.exp(2.0 * min(eccentricity, optics.reach) / optics.falloff)
    return optics.noise


@kernel
def keep_nearest(gaze: Gaze, glimpse: Glimpse) -> None:
    """Drop all detections but the one nearest the gaze: a spotlight measures one thing."""
    detections = glimpse.detections
    for index in range(1, glimpse.tally.detections):
        other, best = detections[index], detections[0]
        if squared(other.x - gaze.x, other.y - gaze.y) < squared(best.x - gaze.x, best.y - gaze.y):
            detections[0] = other
    glimpse.tally.detections = min(glimpse.tally.detections, 1)
