"""From the kernels' records to the plain snapshots that `drawing` takes."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from attention_env.drawing import Snapshot, Stage
from attention_env.drawing.snapshot import Array
from attention_env.envs.batch import Batch
from attention_env.envs.moment import Moment, copy_records
from attention_env.scenario import COLOURS, SHAPES
from attention_env.world import painting


class Episode(NamedTuple):
    stage: Stage
    painter: painting.Painter | None  # under pixel perception


def new_episode(batch: Batch) -> Episode:
    """For the scenes of a batch that have just been reset."""
    spec = batch.spec
    stage = Stage(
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
    return Episode(stage, painting.Painter(batch.scenario) if batch.scenario.perception == "pixels" else None)


def snapshot(episode: Episode, moment: Moment, scene: int, mse: float, running_mse: float) -> Snapshot:
    """It shares no memory with the moment, which holds every scene of the batch."""
    targets, tracks, predicted = moment.targets[scene], moment.tracks[scene], moment.predicted[scene]
    (stage, painter), gaze = episode, moment.gaze[scene]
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
        backdrop=partial(painter.sample, _to_paint(moment, scene)) if painter else None,
    )


def _to_paint(moment: Moment, scene: int) -> painting.Stage:
    """Far smaller than the picture, which is painted only when it is shown."""
    targets, scenery = copy_records(moment.targets[scene]), copy_records(moment.scenery[scene])
    return painting.Stage(moment.key[scene], int(moment.frame[scene]), targets, scenery)


def _pairs(records: Any, field: str, present: Array) -> Array:
    return np.where(present, (records["x"][field], records["y"][field]), np.nan).T
