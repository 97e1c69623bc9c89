"""A copy of a frame at the moment that it is scored, for whoever may see the truth: viewers and analysis."""

from typing import Any, NamedTuple

import numpy as np

from attention_env.envs.frame import State
from attention_env.numerics.jit import Array
from attention_env.scenario import Scenario
from attention_env.world.painting import Painter, Shot, Stage


class Moment(NamedTuple):
    """Each field has a leading scene axis."""

    frame: Array  # int64
    targets: Any  # (targets,) Target
    predicted: Any  # (slots,) Track, before this frame's look
    tracks: Any  # (slots,) Track, after it
    gaze: Any  # Gaze
    detections: Any  # (most detections,) Detection
    detection_count: Array  # int64
    saliency: Array  # (cells,) float32
    scenery: Any  # (scenery slots,) Rectangle
    key: Array  # uint64, of the episode's random numbers

    def shot(self, scenario: Scenario, scene: int = 0) -> Shot:
        """The frame as the scenario's camera sees it, with its masks."""
        stage = Stage(self.key[scene], int(self.frame[scene]), self.targets[scene], self.scenery[scene])
        return Painter(scenario).shoot(stage)

    def truth(self) -> dict[str, Array]:
        """Positions are (..., 2) in px, and 0 where there is no target or track."""
        return {
            "truth": _positions(self.targets, "position"),
            "alive": self.targets["alive"].copy(),
            "visible": self.targets["visible"].copy(),
            "estimate": _positions(self.tracks, "p"),
            "tracked": self.tracks["alive"].copy(),
            "measured": self.tracks["measured"] & self.tracks["alive"],
            "gaze": np.stack([self.gaze["x"], self.gaze["y"]], axis=-1),
        }


def capture(state: State, predicted: Array) -> Moment:
    world, belief, glimpse = state.world, state.belief, state.glimpse
    arrays = (
        *(world.clock["frame"], world.targets, predicted, belief.tracks, belief.gaze),
        *(glimpse.detections, glimpse.tally["detections"], glimpse.saliency, world.scenery, world.clock["key"]),
    )
    return Moment(*map(copy_records, arrays))


def copy_records(records: Array) -> Array:
    """NumPy copies records field by field; as opaque bytes they go many times faster."""
    return records.view(f"V{records.itemsize}").copy().view(records.dtype)


def _positions(records: Any, field: str) -> Array:
    positions = np.stack([records["x"][field], records["y"][field]], axis=-1)
    return np.where(records["alive"][..., None], positions, 0.0)
