"""The parts of a scenario that describe the truth and its camera, in px, frames and degrees."""

from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from attention_env.common.errors import InputError
from attention_env.common.settings import Settings
from attention_env.scenario.spans import Span, Within, fixed

if TYPE_CHECKING:
    from attention_env.trajectories import SceneFit, Trajectories

MOST_TARGETS = 1024
MOST_SCENERY = 256
MOST_FRAMES = 10_000_000
LONGEST = 1_000_000  # px

Colour = Literal["red", "yellow", "blue", "green", "orange", "purple", "cyan", "pink"]
Shape = Literal["circle", "square", "triangle"]
COLOURS: tuple[Colour, ...] = get_args(Colour)
SHAPES: tuple[Shape, ...] = get_args(Shape)

Signed = Annotated[Span, Within(-LONGEST, LONGEST)]
Unsigned = Annotated[Span, Within(0, LONGEST)]
Length = Annotated[Span, Within(0.001, LONGEST)]
Chance = Annotated[Span, Within(0, 1)]
FrameNumber = Annotated[Span, Within(0, MOST_FRAMES, whole=True)]
_OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)


class Change(Settings):
    """A scripted change to a target. What is left out stays as it is."""

    frame: FrameNumber
    colour: Colour | None = None
    shape: Shape | None = None
    vx: Signed | None = None
    vy: Signed | None = None


class Targets(Settings):
    """Targets of one kind. Each draws its own numbers; those listed first pass in front."""

    count: Annotated[Span, Within(0, MOST_TARGETS, whole=True)] = fixed(1)
    radius: Length = fixed(10)
    colour: Annotated[tuple[Colour, ...], _OneOrMore, Field(min_length=1)] = COLOURS
    shape: Annotated[tuple[Shape, ...], _OneOrMore, Field(min_length=1)] = ("circle",)
    contrast: Chance = fixed(0.3)

    x: Signed | None = None
    y: Signed | None = None
    speed: Unsigned | None = None
    heading: Signed = Span(0, 360)
    vx: Signed | None = None
    vy: Signed | None = None
    ax: Signed = fixed(0)
    ay: Signed = fixed(0)

    process_noise: Unsigned = fixed(0.01)
    process_noise_y: Unsigned | None = None
    filter_noise: Annotated[float, Field(ge=0, le=LONGEST)] | None = None
    filter_noise_y: Annotated[float, Field(ge=0, le=LONGEST)] | None = None

    turn_chance: Chance = fixed(0)
    turn_angle: Annotated[Span, Within(0, 180)] = Span(60, 180)
    circling: Annotated[Span, Within(-180, 180)] = fixed(0)
    circling_swing: Annotated[Span, Within(0, 0.95)] = fixed(0)
    circling_period: Annotated[Span, Within(2, MOST_FRAMES)] = fixed(100)

    together: bool = False
    spread: Unsigned = fixed(40)
    contrarians: Annotated[Span, Within(0, MOST_TARGETS, whole=True)] = fixed(0)

    born: FrameNumber = fixed(0)
    dies: FrameNumber | None = None
    present_chance: Chance = fixed(1)
    birth_chance: Chance = fixed(0)
    death_chance: Chance = fixed(0)
    colour_change_chance: Chance = fixed(0)
    shape_change_chance: Chance = fixed(0)
    changes: Annotated[tuple[Change, ...], Field(max_length=256)] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.speed is not None and (self.vx is not None or self.vy is not None):
            raise ValueError("give either 'speed' and 'heading', or 'vx' and 'vy'")
        if self.contrarians.high and not self.together:
            raise ValueError("'contrarians' need a group to oppose; set 'together = true'")
        if self.contrarians.high and self.contrarians.high >= self.count.high:
            raise ValueError("'contrarians' are part of 'count'; make them fewer")
        if self.dies is not None and self.dies.low <= self.born.high:
            raise ValueError("make 'dies' later than 'born'")
        return self

    @property
    def start_speed(self) -> Span:
        return self.speed or (Span(1, 3) if self.vx is None and self.vy is None else fixed(0))


class Scenery(Settings):
    """Rectangles in front of all targets. `x` and `y` are the centre, anywhere in the scene if left out."""

    count: Annotated[Span, Within(0, MOST_SCENERY, whole=True)] = fixed(1)
    x: Signed | None = None
    y: Signed | None = None
    width: Length = fixed(70)
    height: Length = fixed(70)


class Recording(Settings):
    """Recorded trajectories as the truth. What is left out is fitted from them."""

    source: Any  # a path or a DataFrame
    layout: str | None = None
    columns: str | tuple[str, ...] | dict[str, str | int] | None = None
    scale: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None  # px per unit of the file
    radius: Annotated[float, Field(gt=0, le=LONGEST)] | None = None

    @cached_property
    def trajectories(self) -> "Trajectories":
        from attention_env.trajectories import read_trajectories

        return read_trajectories(self.source, self.layout, self.columns)

    @cached_property
    def fit(self) -> "SceneFit":
        from attention_env.trajectories import fit_scene

        fit = fit_scene(self.trajectories, scale=self.scale)
        if not (1 <= fit.width <= LONGEST and 1 <= fit.height <= LONGEST):
            size = f"{fit.width:.3g} by {fit.height:.3g} px"
            raise InputError(f"a scale of {fit.scale:g} makes the scene {size}; keep its sides from 1 to {LONGEST:,}")
        return fit


MOST_RESOLUTION = 2048


class Camera(Settings):
    """How the scene is painted. Only pixel perception and the `image` observation depend on it."""

    resolution: Annotated[int, Field(ge=16, le=MOST_RESOLUTION)] | None = None  # pixels along the longer side
    texture: Annotated[float, Field(ge=0, le=1)] = 0.0  # the strength of the backdrop's pattern
    illumination: Annotated[float, Field(ge=0, le=0.9)] = 0.0  # the share of the light that a passing shade takes
    illumination_period: Annotated[float, Field(ge=2, le=MOST_FRAMES)] = 60.0  # frames
    noise: Annotated[float, Field(ge=0, le=64)] = 0.0  # σ of each channel, in grey levels
    pan: Annotated[float, Field(ge=0, le=LONGEST)] = 0.0  # px a frame at which the backdrop slides past
    shake: Annotated[float, Field(ge=0, le=LONGEST)] = 0.0  # px: σ of the whole picture's jitter, per axis
