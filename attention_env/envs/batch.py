"""Many scenes, stepped together. Every public environment is a thin layer on this."""

import copy
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from attention_env.common.errors import InputError
from attention_env.envs import step
from attention_env.envs.capture import Capture, copy_records
from attention_env.envs.scoring import REWARDS, FrameScore, Match, ScoringParams
from attention_env.envs.step import State, StepConfig
from attention_env.glimpse import Gaze, new_glimpses
from attention_env.numerics.jit import specialised
from attention_env.numerics.records import Array
from attention_env.numerics.threads import cores, spread
from attention_env.observer import layout
from attention_env.observer.actions import action_masks
from attention_env.observer.observation import Observation
from attention_env.scenario import Scenario, ScenarioLike, Split, load_scenario
from attention_env.scenario.params import make_params, make_sensor_params
from attention_env.tracking.belief import new_beliefs
from attention_env.tracking.user_filter import UserFilter
from attention_env.world.config import make_world_config
from attention_env.world.state import new_worlds

if TYPE_CHECKING:
    from attention_env.envs.pixels import PixelPerception

MOST_TRACK_SLOTS = 20_000_000  # over all scenes; about 20 GB
_CELLS_PER_SLOT = 16  # that take as much memory
_SCENE_COST = 3  # a scene's fixed work, in tracks
_USUAL_WARMUP = 10  # frames
_SHAPING_LENGTH = 10.0  # px, in a scene of the usual size
_PIXEL_STAGES = step.LOOK | step.SURVEY | step.SENSE_PERIPHERY
_USER_STAGES = step.USER_UPDATE | step.USER_PREDICT | step.USER_PERIPHERY

_run: Callable[..., None] | None = None


@dataclass(frozen=True, eq=False)
class _Loaded:
    scenario: Scenario
    config: StepConfig
    user_filter: UserFilter | None


class Batch:
    """Write actions to `state.actions`, then `step`. Nothing here resets by itself."""

    def __init__(
        self, scenario: Scenario, size: int, split: Split, *, threads: int | None = None, sees_all: bool = False
    ) -> None:
        if split not in get_args(Split):
            raise InputError(f"split = {split!r}: choose from {', '.join(get_args(Split))}.")
        spec, targets = scenario.spec, max(scenario.most_targets, scenario.spec.slots)
        most = MOST_TRACK_SLOTS // (targets + len(spec.sensors) + spec.scene.cells // _CELLS_PER_SLOT)
        if not isinstance(size, int | np.integer) or not 1 <= size <= most:
            raise InputError(f"{size!r} scenes: with {targets} targets, ask for a whole number from 1 to {most:,}.")
        if threads is not None and not (isinstance(threads, int | np.integer) and threads >= 1):
            raise InputError(f"threads = {threads!r}: give a whole number from 1, or leave it out to use every core.")
        self.size, self.split, self.threads, self.sees_all = int(size), split, threads or cores(), sees_all
        self.all = np.arange(size)
        self.state = State(
            new_worlds(size, targets, spec.scenery_slots),
            new_beliefs(size, spec),
            new_glimpses(size, spec.slots, spec.scene.cells, targets),
            Gaze.zeros(size, len(spec.sensors)),
            Match.zeros(size, targets),
            np.zeros((size, 2)),
        )
        self.watched = False  # whether each step keeps its `capture`
        self.capture: Capture | None = None
        self._shapes = [(size, *shape) for shape in layout.shapes(spec).values()]
        self._python_stages = _PIXEL_STAGES if scenario.perception == "pixels" else 0
        self._python_stages |= 0 if scenario.user_filter is None else _USER_STAGES
        loaded = self._load(scenario)
        # Each scene's scenario, now and from its next reset. A cohort is the scenes that now share one.
        self._current, self._next = np.full((2, size), loaded, object)
        self._cohorts, self._changing = [(loaded, self.all)], False
        self.seed(secrets.randbits(63))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(copy.deepcopy(state))  # joblib hands over large arrays read-only, and kernels do not check

    @cached_property
    def pixels(self) -> "PixelPerception":
        from attention_env.envs.pixels import PixelPerception  # it brings OpenCV with it

        return PixelPerception(self.state, self.sees_all)

    def seed(self, seed: int | Sequence[int | None], scenes: Array | None = None) -> None:
        """Scene `i` gets `seed + i`, or `seed[i]`, and starts from its first episode at its next reset."""
        seeds: Any = range(seed, seed + self.size) if isinstance(seed, int) else seed
        if len(seeds) != self.size:
            raise InputError(f"{len(seeds)} seeds for {self.size} scenes: give one number, or one for each scene.")
        chosen = [scene for scene in (self.all if scenes is None else scenes).tolist() if seeds[scene] is not None]
        clock = self.state.world.clock
        clock["seed"][chosen] = np.array([int(seeds[scene]) % 2**64 for scene in chosen], np.uint64)
        clock["episode"][chosen] = -1

    def set_scenario(self, source: ScenarioLike, scenes: Any = None) -> None:
        """From the next reset of `scenes`. The scenario takes on this batch's slots, action, reward and filter."""
        try:
            chosen = self.all if scenes is None else self.all[list(scenes)]
        except (IndexError, TypeError):
            raise InputError(f"scenes = {scenes!r:.60}: give numbers from 0 to {self.size - 1}.") from None
        kept = {name: getattr(self.scenario, name) for name in ("action", "reward", "perception")}
        scenario = load_scenario(source, slots=self.spec.slots, scenery_slots=self.spec.scenery_slots, **kept)
        for name in ("width", "height", "grid"):
            if getattr(scenario.spec.scene, name) != (needed := getattr(self.spec.scene, name)):
                raise InputError(f"A running environment keeps its observation, so 'scene.{name}' must stay {needed}.")
        if scenario.most_targets > (room := self.state.matches.shape[1]):
            raise InputError(f"This environment has room for {room} targets. Make it with more `slots`.")
        if len(scenario.spec.sensors) != (sensors := self.state.gazes.shape[1]):
            raise InputError(f"A running environment keeps its number of sensors, so that must stay {sensors}.")
        kind, own = self.spec.filter.model_dump(include={"kind", "components"}), self.scenario.user_filter
        if scenario.filter.model_dump(include=set(kind)) != kind or scenario.user_filter is not own:
            scenario = scenario.changed(filter=kind, user_filter=own)
        if (scenario.spec.look_cost is None) != (self.spec.look_cost is None):
            raise InputError("A running environment keeps its actions, so 'score.look_cost' must stay set, or unset.")
        self._next[chosen], self._changing = self._load(scenario), True

    def running_scenarios(self) -> list[tuple[Scenario, Array]]:
        return [(loaded.scenario, scenes) for loaded, scenes in self._cohorts]

    def scenario_of(self, scene: int) -> Scenario:
        loaded: _Loaded = self._current[scene]
        return loaded.scenario

    def frames_of(self, scene: int) -> int:
        """The length of its episode. A short recording can make that less than the scenario asks."""
        return int(self._current[scene].config.scoring["frames"][0])

    def steps_taken(self) -> Array:
        """(scenes,) in each one's episode so far."""
        return np.asarray(self.state.world.clock["frame"] * len(self.spec.sensors) + self.state.belief.gaze["turn"])

    def blank(self) -> tuple[Observation, Array, Array]:
        """Fresh arrays for a step's observation, its scores and each target's error."""
        observation = Observation(*[np.empty(shape, np.float32) for shape in self._shapes])
        return observation, np.zeros(self.size, FrameScore.dtype), np.zeros(self.state.matches.shape)

    def reset(self, out: Observation, scores: Array, errors: Array, scenes: Array | None = None) -> None:
        """Start the next episode of `scenes` (all by default), and write their rows of `out`."""
        if self._changing:
            self._change_scenarios(self.all if scenes is None else scenes)
        self.run(step.RESET, out, scores, errors, scenes)

    def step(self, out: Observation, scores: Array, errors: Array, scenes: Array | None = None) -> None:
        if not self.watched:
            self.run(step.STEP, out, scores, errors, scenes)
            return
        predicted = copy_records(self.state.belief.tracks)
        self.run(step.THIS_LOOK, out, scores, errors, scenes)
        self.capture = Capture.of(self.state, predicted)
        self.run(step.STEP & ~step.THIS_LOOK, out, scores, errors, scenes)

    def observe(self, out: Observation) -> None:
        """Write the current observation again."""
        self.run(step.OBSERVE, out, *self.blank()[1:])

    def present(self) -> Capture:
        """The frame that the policy is about to act on, before its look."""
        return Capture.of(self.state, self.state.belief.tracks)

    def action_masks(self) -> Array:
        return action_masks(self.spec, self.state.belief.tracks["alive"])

    def run(self, stages: int, out: Observation, scores: Array, errors: Array, scenes: Array | None = None) -> None:
        """Run some stages of a step, into arrays of the types that `blank` gives."""
        while in_python := stages & self._python_stages:
            stage = in_python & -in_python  # the earliest
            if earlier := stages & (stage - 1):
                self.run(earlier, out, scores, errors, scenes)
            self._run_in_python(stage, self.all if scenes is None else scenes)
            stages &= ~(earlier | stage)
        global _run
        if _run is None:
            _run = specialised(step.run, stages, self._cohorts[0][0].config, self.state, *self.blank(), self.all)
        for loaded, members in self._cohorts:
            if scenes is not None:
                members = scenes if len(self._cohorts) == 1 else np.intersect1d(members, scenes)
            if self.size == 1:
                _run(stages, loaded.config, self.state, out, scores, errors, members)
            else:
                work = partial(_run, stages, loaded.config, self.state, out, scores, errors)
                spread(work, members, self.state.matches.shape[1] + _SCENE_COST, self.threads)

    def _run_in_python(self, stage: int, scenes: Array) -> None:
        if stage >= step.ADVANCE:  # the world moves on only after the last sensor
            scenes = scenes[self.state.belief.gaze["turn"][scenes] == 0]
        if stage & _PIXEL_STAGES:
            for scene in scenes.tolist():
                self.pixels.sense(stage, scene, self.scenario_of(scene))
            return
        for loaded, members in self._cohorts:
            own, chosen = loaded.user_filter, np.intersect1d(members, scenes, assume_unique=True)
            assert own
            if stage == step.USER_UPDATE:
                own.update(self.state.belief, chosen)
            elif stage == step.USER_PREDICT:
                own.predict(self.state.belief, chosen)
            else:
                own.update_from_periphery(self.state.belief, chosen)

    def _change_scenarios(self, scenes: Array) -> None:
        self._current[scenes] = self._next[scenes]
        self._cohorts = [(loaded, np.flatnonzero(self._current == loaded)) for loaded in dict.fromkeys(self._current)]
        self._changing = bool((self._current != self._next).any())

    def _load(self, scenario: Scenario) -> _Loaded:
        world, spec = make_world_config(scenario, self.split), scenario.spec
        frames = int(world.params["frames"][0])
        scoring = ScoringParams.one(
            split=get_args(Split).index(self.split),
            warmup=min(_USUAL_WARMUP, frames // 4) if scenario.warmup is None else min(scenario.warmup, frames - 1),
            frames=frames,
            reward=REWARDS.index(scenario.reward),
            shaping_length=_SHAPING_LENGTH * spec.scene.unit,
            sees_all=self.sees_all,
        )
        own = None if scenario.user_filter is None else UserFilter(scenario.user_filter, spec, self.size)
        params = make_params(spec)
        params["filter"]["is_users"] = own is not None
        self.scenario, self.spec = scenario, spec  # the latest to be given
        self.frames, self.steps = frames, frames * len(spec.sensors)  # of its episodes
        return _Loaded(scenario, StepConfig(world, params, scoring, make_sensor_params(spec)), own)
