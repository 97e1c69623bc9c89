"""A copy of a frame as it is scored, for whoever may see the truth: viewers and analysis."""

from typing import Any, NamedTuple, Self

import numpy as np

from attention_env.envs.step import State
from attention_env.numerics.records import Array
from attention_env.world.painting import SceneContents


class Capture(NamedTuple):
    """Each field has a leading scene axis."""

    frame: Array  # int64
    key: Array  # uint64, of the episode's random numbers
    targets: Any  # (targets,) Target
    scenery: Any  # (scenery slots,) Rectangle
    predicted: Any  # (slots,) Track, before this step's look
    tracks: Any  # (slots,) Track, after it
    components: Any  # (slots, components) Component, after it
    gaze: Any  # Gaze, of the sensor whose turn it is
    gazes: Any  # (sensors,) Gaze, of them all
    detections: Any  # (most detections,) Detection
    detection_count: Array  # int64
    saliency: Array  # (cells,) float32

    @classmethod
    def of(cls, state: State, predicted: Array) -> Self:
        world, belief, glimpse = state.world, state.belief, state.glimpse
        truth = world.clock["frame"], world.clock["key"], world.targets, world.scenery
        seen = belief.gaze, state.gazes, glimpse.detections, glimpse.counts["detections"], glimpse.saliency
        capture = cls(*map(copy_records, (*truth, predicted, belief.tracks, belief.components, *seen)))
        capture.gazes[np.arange(len(capture.gaze)), capture.gaze["turn"]] = capture.gaze
        return capture

    def contents(self, scene: int) -> SceneContents:
        """A copy of what there is to paint."""
        targets, scenery = copy_records(self.targets[scene]), copy_records(self.scenery[scene])
        return SceneContents(self.key[scene], int(self.frame[scene]), targets, scenery)

    def truth(self) -> dict[str, Array]:
        """Positions are (..., 2) in px, and 0 where there is no target or track."""
        detected = np.arange(self.detections.shape[1]) < self.detection_count[:, None]
        detections = np.stack([self.detections[name] for name in ("x", "y", "variance")], axis=-1)
        tracked = self.tracks["alive"] & self.tracks["reported"]
        return {
            "truth": _positions(self.targets, self.targets["alive"]),
            "alive": self.targets["alive"].copy(),
            "visible": self.targets["visible"].copy(),
            "estimate": _positions(self.tracks, tracked),
            "tracked": tracked,
            "measured": self.tracks["measured"] & self.tracks["alive"],
            "gaze": np.stack([self.gaze["x"], self.gaze["y"]], axis=-1),
            "detections": np.where(detected[..., None], detections, 0.0),
            "detected": detected,
        }


def copy_records(records: Array) -> Array:
    """NumPy copies records field by field; as opaque bytes they go many times faster."""
    return records.view(f"V{records.itemsize}").copy().view(records.dtype)


def _positions(records: Any, present: Array) -> Array:
    positions = np.stack([records["x"]["position"], records["y"]["position"]], axis=-1)
    return np.where(present[..., None], positions, 0.0)
