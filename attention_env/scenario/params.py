"""A `Spec` as kernels read it: records whose fields are its settings, with every default filled in."""

import math
from typing import Any

import numpy as np

from attention_env.numerics.geometry import Grid, Rectangle
from attention_env.numerics.records import SettingsRecord
from attention_env.scenario.spec import Filter, Periphery, Scene, Sensor, Spec

# The filter's priors for a `Spec` that states none, in a scene of the usual size.
_PROCESS_NOISE = 0.2  # the thesis's
_VELOCITY_VARIANCE = 4.0
_ACCELERATION_VARIANCE = 0.25

RESTING_POINT = 2.0  # stands for a point action that rests, since no real one is beyond 1


class SceneParams(SettingsRecord, of=Scene):
    grid: Grid
    unit: float
    bounces: bool
    leaves: bool
    accelerates: bool


class SensorParams(SettingsRecord, of=Sensor):
    fovea: bool
    confined: bool  # to an area
    area: Rectangle  # endless if it is not


class PeripheryParams(SettingsRecord, of=Periphery): ...


class FilterParams(SettingsRecord, of=Filter):
    """An `initial_position_variance` of 0 stands for that of the detection. A limit of 0 is not set."""

    mixture: bool
    is_users: bool  # Python then replaces each estimate that the Kalman filter makes


class Params(SceneParams):
    sensor: SensorParams  # the first
    sensors: int  # how many take turns in a frame
    periphery: PeripheryParams
    filter: FilterParams
    labelled: bool
    target_actions: int
    searches: bool  # whether an action can send the gaze where there is no track
    points: bool  # whether an action is a point
    rest_action: float  # what an action's first number is when it rests; infinite if none can
    look_cost: float
    weighted: bool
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
    points = spec.action == "point"
    return Params.from_settings(
        spec.scene,
        **scene_fields(spec.scene),
        sensor=_sensor_params(spec.sensors[0]),
        sensors=len(spec.sensors),
        periphery=PeripheryParams.from_settings(spec.periphery),
        filter=_filter_params(spec),
        labelled=spec.sensor.labelled,
        target_actions=spec.target_actions,
        searches=spec.action != "target",
        points=points,
        rest_action=math.inf if spec.look_cost is None else RESTING_POINT if points else spec.discrete_actions - 1,
        look_cost=spec.look_cost or 0.0,
        weighted=spec.weighted,
        cutoff=spec.cutoff,
    )


def make_sensor_params(spec: Spec) -> Any:
    """(sensors,) SensorParams."""
    return np.array([_sensor_params(sensor)[0] for sensor in spec.sensors], SensorParams.dtype)


def _sensor_params(sensor: Sensor) -> Any:
    return SensorParams.from_settings(
        sensor,
        fovea={"spotlight": False, "fovea": True}[sensor.kind],
        confined=sensor.area is not None,
        area=sensor.area or (-math.inf, -math.inf, math.inf, math.inf),
    )


def _filter_params(spec: Spec) -> Any:
    given, area = spec.filter, spec.scene.unit**2
    acceleration_variance = given.initial_acceleration_variance or _ACCELERATION_VARIANCE * area
    return FilterParams.from_settings(
        given,
        mixture=given.kind == "mixture",
        calm_noise=math.inf if given.calm_noise is None else given.calm_noise,
        process_noise=_PROCESS_NOISE * area if given.process_noise is None else given.process_noise,
        initial_velocity_variance=given.initial_velocity_variance or _VELOCITY_VARIANCE * area,
        initial_acceleration_variance=acceleration_variance if spec.scene.motion == "constant-acceleration" else 0.0,
    )
