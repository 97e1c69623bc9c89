"""From the kernels' records to the plain snapshots that `drawing` takes."""

from typing import Any

import numpy as np

from attention_env.drawing import Snapshot, Stage
from attention_env.drawing.snapshot import Array
from attention_env.envs.batch import Batch
from attention_env.envs.moment import Moment
from attention_env.scenario import COLOURS, SHAPES


def stage_of(batch: Batch) -> Stage:
    """For an episode that starts now."""
    spec = batch.spec
    return Stage(
        name=batch.scenario.name,
        width=spec.scene.width,
        height=spec.scene.height,
        grid=spec.scene.grid,
        frames=batch.frames,
        reach=spec.reach,
        sharp_within=spec.sensor.falloff if spec.sensor.kind == "fovea" else spec.reach,
        labelled=spec.sensor.labelled,
        colours=COLOURS,
        shapes=SHAPES,
    )


def snapshot(stage: Stage, moment: Moment, scene: int, mse: float, running_mse: float) -> Snapshot:
    """It shares no memory with the moment, which holds every scene of the batch."""
    targets, tracks, predicted = moment.targets[scene], moment.tracks[scene], moment.predicted[scene]
    gaze = moment.gaze[scene]
    scenery = moment.scenery[scene].view(np.float64).reshape(-1, 4)
    continued = predicted["alive"] & (predicted["identity"] == tracks["identity"])
    return Snapshot(
        stage=stage,
        frame=int(moment.frame[scene]),
        scenery=scenery[scenery[:, 2] > scenery[:, 0]],
        saliency=moment.saliency[scene].reshape(stage.grid[::-1]).copy(),
        truth=_pairs(targets, "position", targets["alive"]),
        target_identity=targets["identity"].copy(),
        radius=targets["radius"] * targets["alive"],
        colour=targets["colour"].copy(),
        shape=targets["shape"].copy(),
        visible=targets["visible"] & targets["alive"],
        estimate=_pairs(tracks, "p", tracks["alive"]),
        track_identity=tracks["identity"].copy(),
        sigma=np.sqrt(_pairs(tracks, "pp", tracks["alive"])),
        predicted=_pairs(predicted, "p", continued),
        predicted_sigma=np.sqrt(_pairs(predicted, "pp", continued)),
        confidence=tracks["confidence"].copy(),
        measured=tracks["measured"] & tracks["alive"],
        gaze=(float(gaze["x"]), float(gaze["y"])),
        goal=(float(gaze["goal_x"]), float(gaze["goal_y"])),
        attended=int(gaze["attended"]),
        mse=mse,
        running_mse=running_mse,
    )


def _pairs(records: Any, field: str, present: Array) -> Array:
    return np.where(present, (records["x"][field], records["y"][field]), np.nan).T
