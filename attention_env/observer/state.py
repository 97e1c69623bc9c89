"""What the observer believes."""

from typing import Any, NamedTuple

import numpy as np

from attention_env.glimpse import Gaze
from attention_env.numerics.geometry import Disc, Rectangle
from attention_env.numerics.jit import Record, pasted_kernel
from attention_env.scenario import Spec
from attention_env.tracking.state import Track


class Memory(Record):
    tracks_started: int
    since_search: float  # frames since the gaze was sent to a cell that holds no track
    has_scenery: bool


class Belief(NamedTuple):
    """In a batch, each field has a leading scene axis."""

    memory: Any  # Memory
    gaze: Any  # Gaze
    tracks: Any  # (slots,) Track
    footprints: Any  # (slots,) Disc: where the tracks are predicted to be, lined up
    unvisited: Any  # (cells,) float32: frames since each cell was searched
    scenery: Any  # (scenery slots,) Rectangle, as surveyed


def new_beliefs(scenes: int, spec: Spec) -> Belief:
    return Belief(
        Memory.zeros(scenes),
        Gaze.zeros(scenes),
        Track.zeros(scenes, spec.slots),
        Disc.zeros(scenes, spec.slots),
        np.zeros((scenes, spec.scene.cells), np.float32),
        Rectangle.zeros(scenes, spec.scenery_slots),
    )


@pasted_kernel
def belief_of(batch: Belief, scene: int) -> Belief:
    return Belief(
        batch.memory[scene],
        batch.gaze[scene],
        batch.tracks[scene],
        batch.footprints[scene],
        batch.unvisited[scene],
        batch.scenery[scene],
    )
