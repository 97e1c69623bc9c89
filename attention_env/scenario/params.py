"""A `Spec` as kernels read it: records whose fields are its settings, with every default filled in."""

import math
from typing import Any

from attention_env.numerics.geometry import Grid
from attention_env.numerics.records import SettingsRecord
from attention_env.scenario.spec import Filter, Periphery, Scene, Sensor, Spec

# The filter's priors for a `Spec` that states none, in a scene of the usual size.
_PROCESS_NOISE = 0.2  # the thesis's
_VELOCITY_VARIANCE = 4.0
_ACCELERATION_VARIANCE = 0.25


class SceneParams(SettingsRecord, of=Scene):
    grid: Grid
    unit: float
    bounces: bool
    leaves: bool
    accelerates: bool


class SensorParams(SettingsRecord, of=Sensor):
    fovea: bool
    initiation_variance: float  # px²: the vaguest detection that starts a track


class PeripheryParams(SettingsRecord, of=Periphery): ...


class FilterParams(SettingsRecord, of=Filter):
    """An `initial_position_variance` of 0 stands for that of the detection."""


class Params(SceneParams):
    sensor: SensorParams
    periphery: PeripheryParams
    filter: FilterParams
    labelled: bool
    target_actions: int
    searches: bool  # whether an action can send the gaze where there is no track
    points: bool  # whether an action is a point
    cutoff: float


def scene_fields(scene: Scene) -> dict[str, Any]:
    """What `SceneParams` holds beside the scene's own numbers."""
    columns, rows = scene.grid
    return {
        "grid": (columns, rows, *scene.cell_size, columns / scene.width, rows / scene.height),
        "unit": scene.unit,
        "bounces": scene.edge == "bounce",
        "leaves": scene.edge == "leave",
        "accelerates": scene.motion == "constant-acceleration",
    }


def make_params(spec: Spec) -> Any:
    """(1,) Params."""
    return Params.from_settings(
        spec.scene,
        **scene_fields(spec.scene),
        sensor=_sensor_params(spec),
        periphery=PeripheryParams.from_settings(spec.periphery),
        filter=_filter_params(spec),
        labelled=spec.sensor.labelled,
        target_actions=spec.target_actions,
        searches=spec.action != "target",
        points=spec.action == "point",
        cutoff=spec.cutoff,
    )


def _sensor_params(spec: Spec) -> Any:
    return SensorParams.from_settings(
        spec.sensor,
        fovea=spec.sensor.kind == "fovea",
        reach=spec.reach,
        attended_reach=spec.attended_reach,
        # Three σ either way stay within the cut-off. A poor sensor may start a track at twice its best σ.
        initiation_variance=max((spec.cutoff / 6) ** 2, 4 * spec.sensor.noise),
    )


def _filter_params(spec: Spec) -> Any:
    given, area = spec.filter, spec.scene.unit**2
    acceleration_variance = given.initial_acceleration_variance or _ACCELERATION_VARIANCE * area
    return FilterParams.from_settings(
        given,
        process_noise=_PROCESS_NOISE * area if given.process_noise is None else given.process_noise,
        initial_velocity_variance=given.initial_velocity_variance or _VELOCITY_VARIANCE * area,
        initial_acceleration_variance=acceleration_variance if spec.scene.motion == "constant-acceleration" else 0.0,
        drop_beyond_sigma=given.drop_beyond_sigma or math.sqrt(2) * spec.cutoff,
    )
