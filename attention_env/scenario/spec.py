"""The parts of a scenario that a policy may know, and the `Spec` that gathers them."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from attention_env.common.settings import Settings, Share
from attention_env.scenario.truth import LONGEST, MOST_SCENERY, MOST_TARGETS

Action = Literal["target", "region", "both", "point"]
Positive = Annotated[float, Field(ge=1e-9, le=LONGEST**2)]
Unlimited = Annotated[float, Field(gt=0)]  # may be `inf`
Side = Annotated[int, Field(ge=1, le=32)]

USUAL_SIZE = 500.0  # px; defaults and the observation's scaling are in proportion to this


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


class Periphery(Settings):
    enabled: bool = True
    overlap_noise: Share = 0.15
    saliency_noise: Share = 0.1
    confidence_decay: Share = 0.95


class Filter(Settings):
    process_noise: Annotated[float, Field(ge=0, le=LONGEST)] | None = None
    initial_position_variance: Positive | None = None
    initial_velocity_variance: Positive | None = None
    initial_acceleration_variance: Positive | None = None
    gate: Positive = 16.0
    drop_after_misses: Annotated[int, Field(ge=1, le=1_000_000)] = 2
    drop_beyond_sigma: Unlimited | None = None


class Spec(Settings):
    """All that a policy may know beside the observation. It holds no true noise, starts, scripts or recordings."""

    slots: Annotated[int, Field(ge=1, le=MOST_TARGETS)]
    scenery_slots: Annotated[int, Field(ge=1, le=MOST_SCENERY)] = 1
    action: Action = "target"
    scene: Scene = Field(default_factory=Scene)
    sensor: Sensor = Field(default_factory=Sensor)
    periphery: Periphery = Field(default_factory=Periphery)
    filter: Filter = Field(default_factory=Filter)
    cutoff: Positive = 50.0  # px, of GOSPA

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.reach < self._cell_reach - 1e-9:
            raise ValueError(
                f"'sensor.reach' must cover a grid cell; make it at least {math.ceil(self._cell_reach)}, "
                "or make 'scene.grid' finer"
            )
        if self.sensor.kind == "fovea" and self.reach > 20 * self.sensor.falloff:
            raise ValueError(
                "a fovea sees nothing beyond 20 times 'sensor.falloff'; raise that or lower 'sensor.reach'"
            )
        return self

    @property
    def _cell_reach(self) -> float:
        return math.hypot(*self.scene.cell_size) / 2

    @property
    def reach(self) -> float:
        """px from the gaze within which anything can be measured."""
        return self.sensor.reach or max(self._cell_reach, 4 * self.sensor.falloff * (self.sensor.kind == "fovea"))

    @property
    def attended_reach(self) -> float:
        """The same for the attended target: unlimited for a spotlight that knows its target, as in the thesis."""
        if self.sensor.kind == "fovea" and not self.sensor.labelled:
            return self.reach  # it cannot single its target out, so a longer reach would show it the whole scene
        unlimited = self.sensor.labelled and self.sensor.kind == "spotlight"
        return max(self.reach, self.sensor.attended_reach or (math.inf if unlimited else 0))

    @property
    def target_actions(self) -> int:
        """How many discrete actions name a slot. They come first."""
        return self.slots if self.action in ("target", "both") else 0

    @property
    def region_actions(self) -> int:
        return self.scene.cells if self.action in ("region", "both") else 0
