"""The observation's keys and named columns, and a typical value of each, by which `encoding` scales it."""

import weakref
from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

import numpy as np
from gymnasium import spaces

from attention_env.numerics.records import Array, Record
from attention_env.scenario import Spec

LAYOUT_VERSION = 1


class Coding(NamedTuple):
    typical: float | None  # in a 500 px scene; None for a share or a flag
    length: bool = False
    root: bool = False
    centre_of: str = ""


X = Annotated[float, Coding(500, length=True, centre_of="width")]
Y = Annotated[float, Coding(500, length=True, centre_of="height")]
Distance = Annotated[float, Coding(100, length=True)]
Length = Annotated[float, Coding(10, length=True)]
Speed = Annotated[float, Coding(3, length=True)]
Acceleration = Annotated[float, Coding(1, length=True)]
WideSpread = Annotated[float, Coding(10, length=True, root=True)]
Spread = Annotated[float, Coding(3, length=True, root=True)]
NarrowSpread = Annotated[float, Coding(1, length=True, root=True)]
Frames = Annotated[float, Coding(10)]
LongFrames = Annotated[float, Coding(30)]
Count = Annotated[float, Coding(2)]
Share = Annotated[float, Coding(None)]


class Row(Record):
    @classmethod
    def _stored(cls, kind: Any) -> Any:
        return np.float32


class TrackRow(Row):
    x: X
    y: Y
    vx: Speed
    vy: Speed
    ax: Acceleration
    ay: Acceleration
    var_x: WideSpread
    var_y: WideSpread
    var_vx: NarrowSpread
    var_vy: NarrowSpread
    var_ax: NarrowSpread
    var_ay: NarrowSpread
    cov_x_vx: Spread
    cov_y_vy: Spread
    cov_x_ax: Spread
    cov_y_ay: Spread
    cov_vx_ax: NarrowSpread
    cov_vy_ay: NarrowSpread
    process_noise_x: NarrowSpread
    process_noise_y: NarrowSpread
    innovation_x: Length
    innovation_y: Length
    surprise: Count
    age: LongFrames
    detections: Count
    since_seen: Frames
    since_looked: Frames
    misses: Count
    visibility: Share
    visibility_in_2: Share
    visibility_in_6: Share
    confidence: Share
    overlap: Share
    recent_overlap: Share
    saliency: Share
    relevance: Count
    radius: Length
    offset_x: Distance
    offset_y: Distance
    pursued: Share


class CellRow(Row):
    saliency: Share
    since_looked: LongFrames


class GazeRow(Row):
    """Where the gaze is and what it can do. The second lets one network serve every scenario."""

    x: X
    y: Y
    goal_x: X
    goal_y: Y
    travelling: Share
    since_search: Frames
    speed_limit: Distance
    reach: Distance
    attended_reach: Distance
    falloff: Length
    noise: NarrowSpread
    periphery: Share
    labelled: Share
    cutoff: Distance
    width: Distance
    height: Distance


class SceneryRow(Row):
    left: X
    top: Y
    right: X
    bottom: Y


ROWS: dict[str, type[Row]] = {"tracks": TrackRow, "cells": CellRow, "gaze": GazeRow, "scenery": SceneryRow}
COLUMNS: dict[str, tuple[str, ...]] = {key: row.dtype.names or () for key, row in ROWS.items()}


def shapes(spec: Spec) -> dict[str, tuple[int, ...]]:
    return {
        "cells": (spec.scene.cells, len(COLUMNS["cells"])),
        "gaze": (len(COLUMNS["gaze"]),),
        "mask": (spec.slots,),
        "scenery": (spec.scenery_slots, len(COLUMNS["scenery"])),
        "tracks": (spec.slots, len(COLUMNS["tracks"])),
    }


def observation_space(spec: Spec) -> spaces.Dict[Any]:
    lowest = {"mask": 0.0, "cells": 0.0}
    boxes: dict[str, Any] = {key: spaces.Box(lowest.get(key, -1.0), 1.0, shape) for key, shape in shapes(spec).items()}
    boxes["cells"].grid, boxes["cells"].action = spec.scene.grid, spec.action  # for a network that gets only the spaces
    boxes["cells"].facts = task_facts(spec)
    return spaces.Dict(boxes)


def task_facts(spec: Spec) -> dict[str, float]:
    """What a network is told of the task, because the observation does not say it."""
    return {
        "sensors": len(spec.sensors),
        "mixture": spec.filter.kind == "mixture",
        "weighted": spec.weighted,
        "rests": spec.look_cost is not None,
        "look_cost": (spec.look_cost or 0.0) / spec.scene.unit**2,
        "miss_chance": spec.sensor.miss_chance,
        "clutter": spec.sensor.clutter,
        "overlap_noise": spec.periphery.overlap_noise,
    }


def flattened(observation: dict[str, Array]) -> Array:
    """As `FlattenObservation` does, for one scene or a batch."""
    scenes = observation["mask"].shape[:-1]
    return np.concatenate([observation[key].reshape(*scenes, -1) for key in sorted(observation)], axis=-1)


# The observation does not show the kind of action or the filter's model, so an episode's first is noted with its Spec.
# A policy can then tell that it was handed one from another task.
_specs: dict[int, Spec] = {}  # by the identity of the `gaze` array, for as long as that lives


def note_spec(observation: Mapping[str, Any], spec: Spec) -> None:
    gaze = observation["gaze"]
    _specs[id(gaze)] = spec
    weakref.finalize(gaze, _specs.pop, id(gaze), None)


def noted_spec(gaze: Any) -> Spec | None:
    return _specs.get(id(gaze))
