"""The parts of a scenario that a policy may know, and the `Spec` that gathers them."""

import math
from functools import cached_property
from itertools import chain
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, Field, model_validator

from attention_env.common.settings import Amount, Settings, Share
from attention_env.scenario.truth import LONGEST, MOST_SCENERY, MOST_TARGETS

Action = Literal["target", "region", "both", "point"]
FilterKind = Literal["kalman", "mixture"]
FILTER_KINDS: tuple[FilterKind, ...] = get_args(FilterKind)
Positive = Annotated[float, Field(ge=1e-9, le=LONGEST**2)]
Unlimited = Annotated[float, Field(gt=0)]  # may be `inf`
Side = Annotated[int, Field(ge=1, le=32)]

MOST_SENSORS = 1024
USUAL_SIZE = 500.0  # px; defaults and the observation's scaling are in proportion to this
_REACH_IN_FALLOFFS, _MOST_FALLOFFS = 4, 20  # a fovea's usual and longest reach: σ has grown by e⁴ and e²⁰


class Scene(Settings):
    width: Annotated[float, Field(ge=1, le=LONGEST)] = USUAL_SIZE
    height: Annotated[float, Field(ge=1, le=LONGEST)] = USUAL_SIZE
    edge: Literal["bounce", "leave", "open"] = "bounce"
    motion: Literal["constant-velocity", "constant-acceleration"] = "constant-velocity"
    occlusion: bool = False
    hidden_above: Annotated[float, Field(gt=0, lt=1)] = 0.5
    grid: tuple[Side, Side] = (8, 8)  # columns, rows

    @property
    def unit(self) -> float:
        """The scene's size as a multiple of the usual one."""
        return max(self.width, self.height) / USUAL_SIZE

    @property
    def cells(self) -> int:
        return self.grid[0] * self.grid[1]

    @property
    def cell_size(self) -> tuple[float, float]:
        return self.width / self.grid[0], self.height / self.grid[1]

    @property
    def cell_reach(self) -> float:
        """px from a cell's centre to its corners."""
        return math.hypot(*self.cell_size) / 2


def _check_area(area: tuple[float, ...]) -> tuple[float, ...]:
    if len(area) != 4 or area[0] >= area[2] or area[1] >= area[3]:
        raise ValueError("write [left, top, right, bottom] in px, with left below right and top below bottom")
    return area


class Sensor(Settings):
    kind: Literal["spotlight", "fovea"] = "spotlight"
    noise: Positive = 0.38
    reach: Unlimited | None = None
    attended_reach: Unlimited | None = None
    falloff: Positive = 25.0
    gaze_speed: Unlimited = math.inf
    miss_chance: Share = 0.0
    clutter: Annotated[float, Field(ge=0, le=10)] = 0.0
    labelled: bool = True
    count: Annotated[int, Field(ge=1, le=MOST_SENSORS)] = 1
    area: Annotated[tuple[Amount, ...], AfterValidator(_check_area)] | None = None  # left, top, right, bottom

    def with_reaches(self, scene: Scene) -> Self:
        """One such sensor, with the defaults of `reach` and `attended_reach` filled in."""
        fovea = self.kind == "fovea"
        reach = self.reach or max(scene.cell_reach, _REACH_IN_FALLOFFS * self.falloff if fovea else 0)
        if fovea and not self.labelled:
            attended = reach  # it cannot single its target out, so a longer reach would show it the whole scene
        else:  # unlimited for a spotlight that knows its target, as in the thesis
            attended = max(reach, self.attended_reach or (math.inf if self.labelled and not fovea else 0))
        return self.changed(count=1, reach=reach, attended_reach=attended)


class Periphery(Settings):
    enabled: bool = True
    overlap_noise: Share = 0.15
    saliency_noise: Share = 0.1
    confidence_decay: Share = 0.95


class Filter(Settings):
    kind: FilterKind = "kalman"
    process_noise: Annotated[float, Field(ge=0, le=LONGEST)] | None = None
    initial_position_variance: Positive | None = None
    initial_velocity_variance: Positive | None = None
    initial_acceleration_variance: Positive | None = None
    components: Annotated[int, Field(ge=1, le=8)] = 4  # of the mixture, like the next two
    turn_chance: Share | None = None
    calm_noise: Annotated[float, Field(ge=0, le=LONGEST)] | None = None
    gate: Positive | None = None
    drop_after_misses: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    drop_beyond_sigma: Unlimited | None = None
    miss_frames: Amount = 0.0  # how long whatever makes a detector miss a target tends to last


class Spec(Settings):
    """All that a policy may know beside the observation. It holds no true noise, starts, scripts or recordings."""

    slots: Annotated[int, Field(ge=1, le=MOST_TARGETS)]
    scenery_slots: Annotated[int, Field(ge=1, le=MOST_SCENERY)] = 1
    action: Action = "target"
    scene: Scene = Field(default_factory=Scene)
    sensor: Sensor = Field(default_factory=Sensor)  # the first table
    other_sensors: tuple[Sensor, ...] = ()
    periphery: Periphery = Field(default_factory=Periphery)
    filter: Filter = Field(default_factory=Filter)
    cutoff: Positive = 50.0  # px, of GOSPA
    weighted: bool = False  # whether the aim is the error weighted by each track's relevance
    look_cost: Amount | None = None  # px² a look

    @model_validator(mode="after")
    def _check(self) -> Self:
        tables, scene = (self.sensor, *self.other_sensors), self.scene
        if (count := sum(table.count for table in tables)) > MOST_SENSORS:
            raise ValueError(f"{count:,} sensors are more than the limit of {MOST_SENSORS:,}; lower 'sensor.count'")
        for number, table in enumerate(tables):
            key, reach = f"sensor[{number}]" if self.other_sensors else "sensor", table.with_reaches(scene).reach or 0
            if reach < scene.cell_reach - 1e-9:
                raise ValueError(
                    f"'{key}.reach' must cover a grid cell; make it at least {math.ceil(scene.cell_reach)}, "
                    "or make 'scene.grid' finer"
                )
            if table.kind == "fovea" and reach > _MOST_FALLOFFS * table.falloff:
                raise ValueError(
                    f"a fovea sees nothing beyond {_MOST_FALLOFFS} times '{key}.falloff'; "
                    f"raise that or lower '{key}.reach'"
                )
            if table.labelled != self.sensor.labelled:
                raise ValueError(f"'{key}.labelled' differs from the first sensor's; make it the same for all")
            if table.area and (table.area[2] > scene.width or table.area[3] > scene.height):
                raise ValueError(
                    f"'{key}.area' leaves the scene; keep it within [0, 0, {scene.width:g}, {scene.height:g}]"
                )
        return self

    @cached_property
    def sensors(self) -> tuple[Sensor, ...]:
        """Each sensor, in the order of their turns, with its reaches filled in."""
        tables = (self.sensor, *self.other_sensors)
        return tuple(chain.from_iterable([table.with_reaches(self.scene)] * table.count for table in tables))

    @property
    def reach(self) -> float:
        """px from the first sensor's gaze within which anything can be measured."""
        return self.sensors[0].reach or 0.0

    @property
    def attended_reach(self) -> float:
        """The same for the attended target."""
        return self.sensors[0].attended_reach or 0.0

    @property
    def target_actions(self) -> int:
        """How many discrete actions name a slot. They come first."""
        return self.slots if self.action in ("target", "both") else 0

    @property
    def region_actions(self) -> int:
        return self.scene.cells if self.action in ("region", "both") else 0

    @property
    def discrete_actions(self) -> int:
        """Slots, then cells and, where looks have a cost, one more that rests."""
        return self.target_actions + self.region_actions + (self.look_cost is not None)
