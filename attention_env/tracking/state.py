"""A track, and the fixed rules by which tracks are kept."""

import math
from typing import Any

from attention_env.glimpse import Optics
from attention_env.numerics.geometry import Grid
from attention_env.numerics.jit import Record
from attention_env.scenario import Spec
from attention_env.tracking.kalman import Axis


class Track(Record):
    alive: bool
    measured: bool  # in this frame
    x: Axis
    y: Axis
    radius: float
    relevance: float
    age: float  # frames
    since_seen: float
    since_looked: float
    detections: int
    misses: int  # looks since the last detection that did not measure it
    strikes: int  # those of them that certainly should have
    surprise: float  # running mean of the normalised squared innovation per axis; 1 for a matched filter
    visibility: float  # the chance that it is not hidden
    confidence: float
    overlap: float
    recent_overlap: float
    identity: int


class Model(Record):
    """A `Spec`, as kernels read it."""

    optics: Optics
    grid: Grid
    width: float
    height: float
    unit: float
    bounces: bool
    leaves: bool
    accelerates: bool
    occlusion: bool
    hidden_above: float
    target_actions: int
    searches: bool  # whether an action can send the gaze where there is no track
    points: bool  # whether an action is a point
    periphery: bool
    overlap_noise: float
    saliency_noise: float
    confidence_decay: float
    process_noise: float
    initial_position_variance: float  # 0: that of the detection
    initial_velocity_variance: float
    initial_acceleration_variance: float
    sharp_variance: float  # px²: the vaguest detection that starts a track
    gate: float
    drop_after_misses: int
    drop_beyond_sigma: float
    cutoff: float


def make_model(spec: Spec) -> Any:
    """(1,) Model."""
    scene, sensor, rules = spec.scene, spec.sensor, spec.filter
    accelerates = scene.motion == "constant-acceleration"
    optics = Optics.one(
        **sensor.model_dump(exclude={"kind", "reach", "attended_reach"}),
        fovea=sensor.kind == "fovea",
        reach=spec.reach,
        attended_reach=spec.attended_reach,
    )
    return Model.one(
        optics=optics,
        grid=(*scene.grid, *scene.cell_size, scene.grid[0] / scene.width, scene.grid[1] / scene.height),
        width=scene.width,
        height=scene.height,
        unit=scene.unit,
        bounces=scene.edge == "bounce",
        leaves=scene.edge == "leave",
        accelerates=accelerates,
        occlusion=scene.occlusion,
        hidden_above=scene.hidden_above,
        target_actions=spec.target_actions,
        searches=spec.action != "target",
        points=spec.action == "point",
        periphery=spec.periphery.enabled,
        **spec.periphery.model_dump(exclude={"enabled"}),
        process_noise=0.2 * scene.unit**2 if rules.process_noise is None else rules.process_noise,
        initial_position_variance=rules.initial_position_variance or 0.0,
        initial_velocity_variance=rules.initial_velocity_variance or 4.0 * scene.unit**2,
        initial_acceleration_variance=(rules.initial_acceleration_variance or 0.25 * scene.unit**2) * accelerates,
        sharp_variance=max((spec.cutoff / 6) ** 2, 4 * sensor.noise),
        gate=rules.gate,
        drop_after_misses=rules.drop_after_misses,
        drop_beyond_sigma=rules.drop_beyond_sigma or math.sqrt(2) * spec.cutoff,
        cutoff=spec.cutoff,
    )
