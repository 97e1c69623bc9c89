"""The task that a policy is loaded for: finding it, following it as it changes, and refusing another's observations."""

import weakref
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from attention_env.common import bundled
from attention_env.common.errors import InputError
from attention_env.common.settings import Settings
from attention_env.numerics.records import Array
from attention_env.observer.encoding import GAZE_CODES, encode, scale_of
from attention_env.observer.layout import COLUMNS, noted_spec
from attention_env.scenario import Scenario, Sensor, Spec, load_scenario

_WORLD_KEYS = ("scene", "targets", "scenery")
_OBSERVER_KEYS = ("sensor", "periphery", "filter")
_COPY_AGREEMENT = 2 / 3  # lets a copy change one of the four keys that describe the plainest bundled world

_GAZE_SHAPE = (len(COLUMNS["gaze"]),)
_FIRST_FIXED = COLUMNS["gaze"].index("speed_limit")  # from here on, the `gaze` row depends on the Spec alone
_FIXED_COLUMNS = COLUMNS["gaze"][_FIRST_FIXED:]
_MAY_BE_ZERO = np.isin(_FIXED_COLUMNS, ("falloff", "periphery", "labelled"))
_TOLERANCE = 1e-3  # of a scaled value; enough for observations that were stored as float16
_AGE = COLUMNS["tracks"].index("age")
_NEWBORN = 0.05  # a scaled age of a frame and a half

Values = dict[str, Any]


class Task(NamedTuple):
    """All that a policy's behaviour may depend on. It holds nothing of the truth."""

    spec: Spec
    name: str | None = None  # of the scenario; None for a bare Spec
    original: str = ""  # the bundled scenario that it is, or is a changed copy of

    @classmethod
    def of(cls, source: Any) -> "Task":
        """From a Spec, a Scenario, or a single or vector environment."""
        if isinstance(source, Spec):
            return cls(source)
        env = getattr(source, "unwrapped", source)
        scenario = source if isinstance(source, Scenario) else getattr(env, "scenario", None)
        if scenario is None and hasattr(env, "get_attr"):  # Gymnasium's and Stable-Baselines3's vectors of single ones
            scenario = env.get_attr("scenario")[0]
        if not isinstance(scenario, Scenario):
            kinds = "an attention environment, a Scenario or a Spec"
            raise InputError(f"A policy is loaded for {kinds}, not {source!r:.60}.")
        return cls(scenario.spec, scenario.name, _original_of(scenario))


def _original_of(scenario: Scenario) -> str:
    """The most similar of the bundled scenarios whose world this one mostly shares. Its name plays no part."""
    world, whole = _content(scenario)
    similarity = {
        name: _agreement(whole, its_whole)
        for name, (its_world, its_whole) in _bundled_contents().items()
        if _agreement(world, its_world) >= _COPY_AGREEMENT
    }
    return max(similarity, key=similarity.__getitem__, default="")


@cache
def _bundled_contents() -> dict[str, tuple[Values, Values]]:
    return {name: _content(load_scenario(name)) for name in bundled.names(bundled.SCENARIOS)}


def _content(scenario: Scenario) -> tuple[Values, Values]:
    """The values that are not defaults: those of the world, and those of the world and its observer."""
    world, observer = (
        dict(pair for key in keys for pair in _chosen_values(key, getattr(scenario, key)))
        for keys in (_WORLD_KEYS, _OBSERVER_KEYS)
    )
    return world, world | observer


def _chosen_values(key: str, tables: Settings | tuple[Settings, ...]) -> Iterator[tuple[str, Any]]:
    for place, table in enumerate(tables if isinstance(tables, tuple) else (tables,)):
        fields = type(table).model_fields
        for name in table.model_fields_set:
            if (value := getattr(table, name)) != fields[name].default:
                yield f"{key}[{place}].{name}", value


def _agreement(one: Values, other: Values) -> float:
    """Of the keys that either sets, the share that both set alike."""
    return sum(one[key] == other[key] for key in one.keys() & other.keys()) / max(len(one.keys() | other.keys()), 1)


class TaskWatcher:
    """Tells which tasks an environment is playing. It does not keep the environment alive, and is copied as None."""

    def __init__(self, env: Any) -> None:
        env = getattr(env, "unwrapped", env)
        env = getattr(env, "env", env)  # the batch inside an AttentionVecEnv
        self._env, self._is_native = weakref.ref(env), hasattr(env, "running_scenarios")
        self._known: dict[int, tuple[Scenario, Task]] = {}
        self._only: Scenario | None = None  # the scenario, while all scenes play one
        self._tasks: list[tuple[Task, Any]] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()

    def running(self, observation: Any) -> list[tuple[Task, Any]]:
        """Each task that is being played, with its scenes."""
        if (env := self._env()) is None:
            return self._tasks
        if self._is_native:
            running = env.running_scenarios
            if len(running) > 1 or running[0][0] is not self._only:
                self._update(running)
        # Asking a vector of single environments can mean asking other processes, so that waits for a new episode.
        elif not getattr(env, "closed", False) and (not self._tasks or _may_begin_an_episode(observation)):
            self._update([(each[0][0], [scene]) for scene, each in enumerate(env.get_attr("running_scenarios"))])
        return self._tasks

    def _update(self, running: list[tuple[Scenario, Any]]) -> None:
        self._known = {id(each): self._known.get(id(each)) or (each, Task.of(each)) for each, _ in running}
        scenes_of: dict[Task, list[int]] = {}
        for scenario, scenes in running:
            scenes_of.setdefault(self._known[id(scenario)][1], []).extend(np.asarray(scenes).tolist())
        self._tasks, self._only = list(scenes_of.items()), running[0][0] if len(running) == 1 else None


def _may_begin_an_episode(observation: Any) -> bool:
    """Whether some scene has no track that is more than a frame old."""
    try:
        return bool(observation["tracks"][..., _AGE].max(axis=-1).min() < _NEWBORN)
    except (KeyError, IndexError, TypeError, ValueError):  # wrapped out of recognition
        return True


class ObservationCheck:
    """Refuses an observation that can be seen to come from another task than this one."""

    def __init__(self, name: str, spec: Spec) -> None:
        self.name, self.spec, self._accepted = name, spec, b""

    def __call__(self, observation: Any) -> None:
        gaze = observation.get("gaze") if isinstance(observation, dict) else None
        if not isinstance(gaze, np.ndarray) or gaze.shape[-1:] != _GAZE_SHAPE:
            return  # a user's wrapper has made it into something else
        if (source := noted_spec(gaze)) is not None and source is not self.spec:
            require_spec(self.name, self.spec, source)
        fixed = gaze[..., _FIRST_FIXED:]
        if (found := fixed.tobytes()) != self._accepted:
            hidden = (fixed == 0) & ~_MAY_BE_ZERO
            wrong = (np.abs(fixed[..., None, :] - _fixed_gazes(self.spec)) > _TOLERANCE) & ~hidden[..., None, :]
            wrong = wrong[wrong.any(axis=-1).all(axis=-1)][:, 0]  # the scenes that fit none of the sensors
            if wrong.any():
                columns = np.compress(wrong.reshape(-1, len(_FIXED_COLUMNS)).any(axis=0), _FIXED_COLUMNS)
                raise another_task(self.name, "the observation differs in " + ", ".join(f"'gaze.{c}'" for c in columns))
            self._accepted = found


@lru_cache(maxsize=64)
def _fixed_gazes(spec: Spec) -> Array:
    """(kinds of sensor, fixed columns)."""
    return np.array([_fixed_gaze(spec, sensor) for sensor in dict.fromkeys(spec.sensors)])


def _fixed_gaze(spec: Spec, sensor: Sensor) -> Array:
    scene = spec.scene
    values = {
        "speed_limit": sensor.gaze_speed,
        "reach": sensor.reach,
        "attended_reach": sensor.attended_reach,
        "falloff": sensor.falloff if sensor.kind == "fovea" else 0.0,
        "noise": sensor.noise,
        "periphery": spec.periphery.enabled,
        "labelled": sensor.labelled,
        "cutoff": spec.cutoff,
        "width": scene.width,
        "height": scene.height,
    }
    row = np.array([values.get(column, 0.0) for column in COLUMNS["gaze"]], np.float32)
    encode(GAZE_CODES, scale_of(scene), row)
    return row[_FIRST_FIXED:]


def require_spec(name: str, own: Spec, other: Spec) -> None:
    if own != other:
        keys = ", ".join(f"'{key}'" for key, value in own if value != getattr(other, key))
        raise another_task(name, f"this one differs in {keys}")


def another_task(name: str, difference: str) -> InputError:
    return InputError(
        f"'{name}' was loaded for another environment or scenario: {difference}. Load it again for this one."
    )
