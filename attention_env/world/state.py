"""The truth's records: a `WorldConfig` that is fixed by the scenario, and a `World` that changes."""

from typing import Any, NamedTuple

import numpy as np

from attention_env.numerics.geometry import Disc, Rectangle
from attention_env.numerics.jit import pasted_kernel
from attention_env.numerics.records import Record, SettingsRecord
from attention_env.scenario import Change, Scenery, Targets
from attention_env.scenario.params import SceneParams

NEVER = 2**40  # a frame that no episode reaches
NO_LEADER = -1
UNCHANGED = -1


class WorldParams(SceneParams):
    frames: int
    largest_radius: float
    radii_differ: bool
    has_scenery: bool
    recorded: bool


class TargetPrior(SettingsRecord, of=Targets):
    """The ranges from which one target is drawn. A negative `filter_noise` tells the filter the truth's."""

    table: int  # which `[[targets]]` table it is from
    rank: int  # its place among the targets of that table
    colours: int  # a bit for each allowed colour
    shapes: int
    same_noise_y: bool
    first_change: int  # its rows of `WorldConfig.changes`
    last_change: int


class SceneryPrior(SettingsRecord, of=Scenery):
    table: int
    rank: int


class ScriptedChange(SettingsRecord, of=Change):
    colour: int  # or UNCHANGED
    shape: int
    sets_vx: bool
    sets_vy: bool


class RecordedPosition(Record):
    frame: int
    slot: int
    identity: int
    x: float
    y: float


class WorldConfig(NamedTuple):
    params: Any  # (1,) WorldParams
    targets: Any  # (targets,) TargetPrior; spare slots have none
    changes: Any  # (changes,) ScriptedChange
    scenery: Any  # (pieces,) SceneryPrior
    relevance: Any  # (colours,) float64
    recording: Any  # (rows,) RecordedPosition, by frame
    windows: Any  # (windows,) int64: the rows of `recording` at which an episode may start


class AxisState(Record):
    """A target along one axis."""

    position: float
    velocity: float
    acceleration: float
    sigma: float  # of the process noise


class Target(Record):
    alive: bool
    visible: bool
    unreported: bool  # born or gone since the observer was last told
    has_events: bool  # a script, or a chance of a birth, a death or a change
    x: AxisState
    y: AxisState
    radius: float
    relevance: float
    contrast: float
    flash: float  # 1 on appearing or changing, then fading
    turn_chance: float
    circling: float  # radians a frame, on average
    leader: int  # the target whose turns it shares, or NO_LEADER
    follows: bool  # keeps its place beside the leader; a contrarian does not
    identity: int  # differs between successive holders of the slot
    colour: int
    shape: int
    offset_x: float  # from the leader
    offset_y: float
    circling_swing: float
    circling_rate: float  # radians a frame of the swing's phase
    circling_phase: float
    filter_noise_x: float
    filter_noise_y: float
    born: int
    dies: int
    birth_chance: float
    death_chance: float
    colour_change_chance: float
    shape_change_chance: float


class Clock(Record):
    seed: np.uint64
    episode: int  # since the seed was set
    key: np.uint64  # of all this episode's random numbers
    frame: int
    window: int  # the recorded frame that is frame 0
    row: int  # the next of the recording to replay


class World(NamedTuple):
    """In a batch, each field has a leading scene axis."""

    clock: Any  # Clock
    targets: Any  # (targets,) Target, front to back
    discs: Any  # (targets,) Disc, sorted by x
    scenery: Any  # (scenery slots,) Rectangle; an unused one has no area


def new_worlds(scenes: int, targets: int, scenery_slots: int) -> World:
    return World(
        Clock.zeros(scenes),
        Target.zeros(scenes, targets),
        Disc.zeros(scenes, targets),
        Rectangle.zeros(scenes, scenery_slots),
    )


@pasted_kernel
def world_of(batch: World, scene: int) -> World:
    return World(batch.clock[scene], batch.targets[scene], batch.discs[scene], batch.scenery[scene])
