"""A whole task: the truth, the sensor, the filter and the score."""

from collections.abc import Callable, Mapping
from functools import cached_property
from statistics import fmean
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainValidator, SerializeAsAny, TypeAdapter, model_validator

from attention_env.common.errors import InputError
from attention_env.common.importing import import_named
from attention_env.common.settings import Amount, Settings, did_you_mean
from attention_env.scenario.spans import fixed
from attention_env.scenario.spec import FILTER_KINDS, Action, Filter, Periphery, Positive, Scene, Sensor, Spec
from attention_env.scenario.truth import (
    MOST_FRAMES,
    MOST_SCENERY,
    MOST_TARGETS,
    Camera,
    Colour,
    Recording,
    Scenery,
    Targets,
)

Reward = Literal["shaped", "mse", "weighted", "covariance"]
Perception = Literal["analytic", "pixels"]
Split = Literal["train", "validation", "test", "all"]
_FILTER_METHODS = ("reset", "start", "predict", "update", "estimate")


def _one_or_more_sensors(value: Any) -> Any:
    """A plain union would report every mistake twice, once for each form."""
    if not isinstance(value, list | tuple):
        return Sensor.model_validate(value)
    if not value:
        raise ValueError("list at least one sensor")
    return TypeAdapter(tuple[Sensor, ...]).validate_python(value)


class Score(Settings):
    look_cost: Amount | None = None  # px² of a frame's mean squared error that one look is worth
    cutoff: Positive | None = None
    relevance: dict[Colour, Annotated[float, Field(gt=0, le=1000)]] = Field(default_factory=dict)


class Scenario(Settings):
    """A frozen, validated task. docs/scenarios.md describes every key."""

    format: Literal[1] = 1
    name: str = "custom"
    description: str = ""
    group: str = ""
    frames: Annotated[int, Field(ge=1, le=MOST_FRAMES)] = 200
    warmup: Annotated[int, Field(ge=0)] | None = None
    slots: Annotated[int, Field(ge=1, le=MOST_TARGETS)] | None = None
    scenery_slots: Annotated[int, Field(ge=1, le=MOST_SCENERY)] | None = None
    action: Action = "target"
    reward: Reward = "shaped"
    perception: Perception = "analytic"

    scene: Scene = Field(default_factory=Scene)
    targets: Annotated[tuple[Targets, ...], Field(max_length=MOST_TARGETS)] = ()
    scenery: Annotated[tuple[Scenery, ...], Field(max_length=MOST_SCENERY)] = ()
    recording: Recording | None = None
    sensor: SerializeAsAny[Annotated[Sensor | tuple[Sensor, ...], PlainValidator(_one_or_more_sensors)]] = Field(
        default_factory=Sensor
    )
    periphery: Periphery = Field(default_factory=Periphery)
    camera: Camera = Field(default_factory=Camera)
    filter: Filter = Field(default_factory=Filter)
    user_filter: Any = None  # a class or an object; see `with_filter`
    score: Score = Field(default_factory=Score)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.recording and self.targets:
            raise ValueError("give either 'recording' or 'targets', not both")
        if self.user_filter is not None:
            if missing := [name for name in _FILTER_METHODS if not callable(getattr(self.user_filter, name, None))]:
                raise ValueError(f"{self.user_filter!r:.60} is not a filter: it has no {', '.join(missing)}")
            if self.filter.kind != "kalman":
                raise ValueError("a filter of your own takes the place of 'filter.kind'; leave that out")
        if self.warmup is not None and self.warmup >= self.frames:
            raise ValueError("nothing would be scored; make 'warmup' less than 'frames'")
        if self.most_targets > MOST_TARGETS:
            raise ValueError(f"{self.most_targets:,} targets are more than the limit of {MOST_TARGETS:,}")
        if self.most_scenery > (self.scenery_slots or MOST_SCENERY):
            raise ValueError(f"'scenery' has more pieces than 'scenery_slots' ({self.scenery_slots or MOST_SCENERY})")
        if self.labelled and self.spec.slots < self.most_targets:
            raise ValueError(
                f"labelled targets each need a slot; raise 'slots' to {self.most_targets} "
                "or set 'sensor.labelled = false'"
            )
        scene = self.spec.scene
        for number, kind in enumerate(self.targets):
            if scene.edge == "bounce" and 2 * kind.radius.high >= min(scene.width, scene.height):
                raise ValueError(f"'targets[{number}].radius' leaves no room to bounce; make it smaller")
            if scene.motion == "constant-velocity" and (kind.ax != fixed(0) or kind.ay != fixed(0)):
                raise ValueError(f"'targets[{number}]' accelerates; set 'scene.motion = \"constant-acceleration\"'")
            for axis, start, size in (("x", kind.x, scene.width), ("y", kind.y, scene.height)):
                if scene.edge != "open" and start and not (start.low >= 0 and start.high <= size):
                    raise ValueError(f"'targets[{number}].{axis}' is outside the scene; keep it from 0 to {size:g}")
        return self

    def changed(self, **changes: Any) -> Self:
        """A key that is changed for `sensor` as a whole changes in each of its tables."""
        change = changes.get("sensor")
        if isinstance(change, Mapping) and isinstance(self.sensor, tuple):
            own = {str(key): each for key, each in change.items() if str(key).isdecimal()}
            shared = {key: each for key, each in change.items() if str(key) not in own}
            changes["sensor"] = own | {str(at): shared | own.get(str(at), {}) for at in range(len(self.sensor))}
        return super().changed(**changes)

    def with_filter(self, choice: Any) -> Self:
        """A copy under "kalman", "mixture", or your own filter: a class, an object, or `file.py:Name` for either."""
        if isinstance(choice, str) and choice in FILTER_KINDS:
            return self.changed(filter={"kind": choice}, user_filter=None)
        if isinstance(choice, str) and ":" not in choice:
            raise InputError(f"No filter is named '{choice}': {did_you_mean(choice, [*FILTER_KINDS, 'FILE.py:NAME'])}")
        own = import_named(choice) if isinstance(choice, str) else choice
        return self.changed(filter={"kind": "kalman"}, user_filter=own)

    @property
    def sensor_tables(self) -> tuple[Sensor, ...]:
        return self.sensor if isinstance(self.sensor, tuple) else (self.sensor,)

    @property
    def most_targets(self) -> int:
        return self.recording.fit.slots if self.recording else sum(int(kind.count.high) for kind in self.targets)

    @property
    def most_scenery(self) -> int:
        return sum(int(kind.count.high) for kind in self.scenery)

    @property
    def labelled(self) -> bool:
        """Whether detections say which target they are of. Pixels never do."""
        return self.sensor_tables[0].labelled and self.perception == "analytic"

    @cached_property
    def spec(self) -> Spec:
        scene = self.scene
        if self.recording:
            fit = self.recording.fit
            fitted: dict[str, Any] = {"width": fit.width, "height": fit.height, "edge": "open"}
            scene = Scene(**fitted | scene.model_dump(exclude_unset=True))
        shake = self.camera.shake if self.perception == "pixels" else 0.0  # it moves every centroid
        first, *others = (
            table.changed(labelled=table.labelled and self.perception == "analytic", noise=table.noise + shake**2)
            for table in self.sensor_tables
        )
        return Spec(
            slots=self.slots or max(self.most_targets, 1),
            scenery_slots=self.scenery_slots or max(self.most_scenery, 1),
            action=self.action,
            scene=scene,
            sensor=first,
            other_sensors=tuple(others),
            periphery=self.periphery,
            filter=Filter(**self._filter_defaults() | self.filter.model_dump(exclude_none=True)),
            cutoff=self.score.cutoff or 50 * scene.unit,
            weighted=self.reward == "weighted",
            look_cost=self.score.look_cost,
        )

    def _filter_defaults(self) -> dict[str, Any]:
        """Priors of the scale of this scenario, so that starting a track does not swamp the score."""
        if self.recording:
            fit = self.recording.fit
            return {"process_noise": fit.process_noise, "initial_velocity_variance": max(fit.speed**2, 0.01)}
        if not self.most_targets:
            return {}

        def mean(of_kind: Callable[[Targets], float]) -> float:
            return fmean([of_kind(kind) for kind in self.targets], [kind.count.mean for kind in self.targets])

        velocity = mean(lambda kind: sum(span.mean_square for span in (kind.start_speed, kind.vx, kind.vy) if span))
        acceleration = mean(lambda kind: kind.ax.mean_square + kind.ay.mean_square)
        noise = mean(lambda kind: kind.process_noise.mean if kind.filter_noise is None else kind.filter_noise)
        mixture = {"turn_chance": mean(lambda kind: kind.turn_chance.mean)} if self.filter.kind == "mixture" else {}
        if mixture.get("turn_chance") and self.filter.process_noise is not None:  # which then allows for the turns
            mixture["calm_noise"] = noise
        return mixture | {
            "process_noise": noise,
            "initial_velocity_variance": max(velocity / 2, 0.01),
            "initial_acceleration_variance": max(acceleration / 2, 0.01),
        }
