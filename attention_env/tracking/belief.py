"""What the observer believes. Lengths are in px and times in frames."""

from typing import Any, NamedTuple

import numpy as np

from attention_env.glimpse import Appearance, Gaze
from attention_env.numerics.geometry import Disc, Rectangle
from attention_env.numerics.jit import inline_kernel, pasted_kernel
from attention_env.numerics.records import Record
from attention_env.scenario import Spec


class Covariance(Record):
    """The upper triangle of P, for a position p, a velocity v and an acceleration a."""

    pp: float
    pv: float
    pa: float
    vv: float
    va: float
    aa: float


class Estimate(Record):
    """A mean and its covariance along one axis."""

    position: float
    velocity: float
    acceleration: float
    cov: Covariance


class Measurement(Record):
    x: float
    y: float
    variance: float  # px² per axis; 0 if there is none


class Track(Record):
    alive: bool
    reported: bool  # it counts as an estimate: it is sure and sharp enough, as a labelled track always is
    measured: bool  # by the latest look of this frame
    claimed: bool  # another sensor is heading for it

    # What the filter publishes. Nothing else writes these, and nothing outside the filter reads more of it.
    x: Estimate
    y: Estimate
    visibility: float  # the chance that it is not hidden

    visibility_in_2: float  # the chance that scenery leaves it in view so many frames from now
    visibility_in_6: float
    process_noise_x: float  # the σ² that the filter is told
    process_noise_y: float
    innovation_x: float  # of the last detection
    innovation_y: float
    surprise: float  # running mean of the normalised squared innovation per axis; 1 for a matched filter
    radius: float
    relevance: float
    age: float
    since_seen: float
    since_looked: float
    detections: int
    misses: int  # looks since the last detection that did not measure it
    confidence: float
    overlap: float
    recent_overlap: float
    identity: int

    # Of unlabelled tracks only.
    existence: float  # the chance that it has a target
    strikes: int  # looks since the last detection that should have found it
    detection_chance: float  # in the latest look, if it has a target
    blob: int  # the detection of that look that it is in, or -1
    appearance: Appearance

    measurement: Measurement  # that a user's filter has yet to be given


class Component(Record):
    """One of the Kalman filters of a track's mixture. Only that filter and the viewer read it."""

    weight: float
    x: Estimate
    y: Estimate
    visibility: float  # the chance that scenery does not hide it


class Memory(Record):
    tracks_started: int
    looks: int  # spent in this frame
    has_scenery: bool


class Belief(NamedTuple):
    """In a batch, each field has a leading scene axis."""

    memory: Any  # Memory
    gaze: Any  # Gaze
    tracks: Any  # (slots,) Track
    footprints: Any  # (slots,) Disc: where the tracks are predicted to be, sorted by x
    since_searched: Any  # (cells,) float32
    scenery: Any  # (scenery slots,) Rectangle, as surveyed
    components: Any  # (slots, components) Component; none under the Kalman filter


def new_beliefs(scenes: int, spec: Spec) -> Belief:
    return Belief(
        Memory.zeros(scenes),
        Gaze.zeros(scenes),
        Track.zeros(scenes, spec.slots),
        Disc.zeros(scenes, spec.slots),
        np.zeros((scenes, spec.scene.cells), np.float32),
        Rectangle.zeros(scenes, spec.scenery_slots),
        Component.zeros(scenes, spec.slots, spec.filter.components if spec.filter.kind == "mixture" else 0),
    )


@pasted_kernel
def belief_of(batch: Belief, scene: int) -> Belief:
    return Belief(
        batch.memory[scene],
        batch.gaze[scene],
        batch.tracks[scene],
        batch.footprints[scene],
        batch.since_searched[scene],
        batch.scenery[scene],
        batch.components[scene],
    )


@inline_kernel
def position_variance(track: Track) -> float:
    """px², summed over both axes: the squared error that the filter expects."""
    return track.x.cov.pp + track.y.cov.pp
