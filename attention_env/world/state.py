"""The truth's records: a `Plan` that is fixed by the scenario, and a `World` that changes."""

from typing import Any, NamedTuple

import numpy as np

from attention_env.numerics.geometry import Disc, Rectangle
from attention_env.numerics.jit import Record, pasted_kernel

NEVER = 2**40  # a frame that no episode reaches
ALONE = -1


class Range(Record):
    low: float
    high: float
    log: bool


class Laws(Record):
    frames: int
    width: float
    height: float
    bounces: bool
    leaves: bool
    accelerates: bool
    occlusion: bool
    hidden_above: float
    largest_radius: float
    has_scenery: bool
    recorded: bool


class Blueprint(Record):
    """How one target is drawn. The ranges are those of `scenario.Targets`."""

    kind: int  # which `[[targets]]` table it is from
    rank: int  # its place among those of its kind
    colours: int  # a bit for each allowed colour
    shapes: int
    together: bool
    same_noise_y: bool
    filter_noise: float  # negative: the filter is told the truth's
    filter_noise_y: float
    first_change: int  # its rows of `Plan.changes`
    last_change: int
    count: Range
    radius: Range
    contrast: Range
    x: Range
    y: Range
    speed: Range
    heading: Range
    vx: Range
    vy: Range
    ax: Range
    ay: Range
    process_noise: Range
    process_noise_y: Range
    turn_chance: Range
    turn_angle: Range
    circling: Range
    circling_swing: Range
    circling_period: Range
    spread: Range
    contrarians: Range
    born: Range
    dies: Range
    present_chance: Range
    birth_chance: Range
    death_chance: Range
    colour_change_chance: Range
    shape_change_chance: Range


class ScriptedChange(Record):
    frame: Range
    colour: int  # negative: unchanged
    shape: int
    sets_vx: bool
    sets_vy: bool
    vx: Range
    vy: Range


class SceneryBlueprint(Record):
    kind: int
    rank: int
    count: Range
    x: Range
    y: Range
    width: Range
    height: Range


class Sighting(Record):
    """One row of a recording."""

    frame: int
    slot: int
    identity: int
    x: float
    y: float


class Plan(NamedTuple):
    laws: Any  # (1,) Laws
    blueprints: Any  # (targets,) Blueprint; spare slots have none
    changes: Any  # (changes,) ScriptedChange
    scenery: Any  # (pieces,) SceneryBlueprint
    relevance: Any  # (colours,) float64
    sightings: Any  # (rows,) Sighting, by frame
    windows: Any  # (windows,) int64: the rows of `sightings` at which an episode may start


class Motion(Record):
    """A target along one axis."""

    position: float
    velocity: float
    acceleration: float
    sigma: float  # of the process noise


class Target(Record):
    alive: bool
    visible: bool
    changed: bool  # born or gone since the observer was last told
    eventful: bool  # has a script or a chance of an event
    x: Motion
    y: Motion
    radius: float
    relevance: float
    contrast: float
    flash: float  # 1 on appearing or changing, then fading
    turn_chance: float
    circling: float  # radians a frame, on average
    leader: int  # the target whose turns it shares, or ALONE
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
    discs: Any  # (targets,) Disc, lined up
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
