"""Many scenes of one scenario, stepped together. Every public environment is a face on this."""

import copy
import secrets
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from attention_env.common.errors import InputError
from attention_env.envs import frame
from attention_env.envs.frame import State, Task
from attention_env.envs.moment import Moment, capture, copy_records
from attention_env.envs.scoring import REWARDS, Pairing, Rules, Score
from attention_env.glimpse import new_glimpses
from attention_env.numerics.jit import Array, specialised
from attention_env.numerics.threads import cores, spread
from attention_env.observer import layout
from attention_env.observer.actions import action_masks
from attention_env.observer.observation import Observation
from attention_env.observer.state import new_beliefs
from attention_env.scenario import Scenario, ScenarioLike, Split, load_scenario
from attention_env.tracking.state import make_model
from attention_env.world.planning import make_plan
from attention_env.world.state import new_worlds

if TYPE_CHECKING:
    from attention_env.envs.pixels import Cameras

MOST_TRACK_SLOTS = 20_000_000  # over all scenes; about 20 GB
_USUAL_WARMUP = 10  # frames
_SHAPING_LENGTH = 10.0  # px, in a scene of the usual size

_run: Callable[..., None] | None = None


class Batch:
    """Write actions to `state.actions`, then `step`. Nothing here resets by itself."""

    def __init__(
        self, scenario: Scenario, size: int, split: Split, *, threads: int | None = None, sees_all: bool = False
    ) -> None:
        if split not in get_args(Split):
            raise InputError(f"split = {split!r}: choose from {', '.join(get_args(Split))}.")
        spec, targets = scenario.spec, max(scenario.most_targets, scenario.spec.slots)
        most = MOST_TRACK_SLOTS // (targets + spec.scene.cells // 16)
        if not isinstance(size, int | np.integer) or not 1 <= size <= most:
            raise InputError(f"{size!r} scenes: with {targets} targets, ask for a whole number from 1 to {most:,}.")
        if threads is not None and not (isinstance(threads, int | np.integer) and threads >= 1):
            raise InputError(f"threads = {threads!r}: give a whole number from 1, or leave it out to use every core.")
        self.scenario, self.spec, self.size, self.split = scenario, spec, int(size), split
        self.threads, self.sees_all = threads or cores(), sees_all
        self.all = np.arange(size)
        self.state = State(
            new_worlds(size, targets, spec.scenery_slots),
            new_beliefs(size, spec),
            new_glimpses(size, spec.slots, spec.scene.cells, targets),
            Pairing.zeros(size, targets),
            np.zeros((size, 2)),
        )
        self.watched = False  # whether each step keeps its `moment`
        self.moment: Moment | None = None
        self._shapes = [(size, *shape) for shape in layout.shapes(spec).values()]
        self._next_task = self._task(scenario)
        # Scenes keep their task until they are reset, so after `set_scenario` there can be several.
        self._cohorts = [(self._next_task, self.all)]
        self._scenarios = np.full(size, scenario, object)
        self._from_pixels = scenario.perception == "pixels"
        self.seed(secrets.randbits(63))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(copy.deepcopy(state))  # joblib hands over large arrays read-only, and kernels do not check

    @cached_property
    def cameras(self) -> "Cameras":
        from attention_env.envs.pixels import Cameras  # it brings OpenCV with it

        return Cameras(self.state, self._scenarios, self.sees_all)

    def seed(self, seed: int | Sequence[int | None], scenes: Array | None = None) -> None:
        """Scene `i` gets `seed + i`, or `seed[i]`, and starts from its first episode at its next reset."""
        seeds: Any = range(seed, seed + self.size) if isinstance(seed, int) else seed
        if len(seeds) != self.size:
            raise InputError(f"{len(seeds)} seeds for {self.size} scenes: give one number, or one for each scene.")
        chosen = [scene for scene in (self.all if scenes is None else scenes).tolist() if seeds[scene] is not None]
        clock = self.state.world.clock
        clock["seed"][chosen] = np.array([int(seeds[scene]) % 2**64 for scene in chosen], np.uint64)
        clock["episode"][chosen] = -1

    def set_scenario(self, source: ScenarioLike) -> None:
        """Use another scenario from each scene's next reset. It takes on this batch's slots, action and reward."""
        kept = {name: getattr(self.scenario, name) for name in ("action", "reward", "perception")}
        scenario = load_scenario(source, slots=self.spec.slots, scenery_slots=self.spec.scenery_slots, **kept)
        for name in ("width", "height", "grid"):
            if getattr(scenario.spec.scene, name) != (needed := getattr(self.spec.scene, name)):
                raise InputError(f"A running environment keeps its observation, so 'scene.{name}' must stay {needed}.")
        if scenario.most_targets > (room := self.state.pairs.shape[1]):
            raise InputError(f"This environment has room for {room} targets. Make it with more `slots`.")
        self._next_task, self.scenario, self.spec = self._task(scenario), scenario, scenario.spec

    def running_scenarios(self) -> list[tuple[Scenario, Array]]:
        return [(self._scenarios[scenes[0]], scenes) for _, scenes in self._cohorts]

    @property
    def frames(self) -> int:
        """The length of the next episode. A short recording can make it less than the scenario asks."""
        return int(self._next_task.plan.laws["frames"][0])

    def blank(self) -> tuple[Observation, Array, Array]:
        """Fresh arrays for a step's observation, its scores and each target's error."""
        observation = Observation(*[np.empty(shape, np.float32) for shape in self._shapes])
        return observation, np.zeros(self.size, Score.dtype), np.zeros(self.state.pairs.shape)

    def reset(self, out: Observation, scores: Array, errors: Array, scenes: Array | None = None) -> None:
        """Start the next episode of `scenes` (all by default), and write their rows of `out`."""
        if len(self._cohorts) > 1 or self._cohorts[0][0] is not self._next_task:
            self._regroup(self.all if scenes is None else scenes)
        self.run(frame.RESET, out, scores, errors, scenes)

    def step(self, out: Observation, scores: Array, errors: Array, scenes: Array | None = None) -> None:
        if not self.watched:
            self.run(frame.STEP, out, scores, errors, scenes)
            return
        predicted = copy_records(self.state.belief.tracks)
        scoring = frame.AIM | frame.LOOK | frame.CORRECT
        self.run(scoring, out, scores, errors, scenes)
        self.moment = capture(self.state, predicted)
        self.run(frame.STEP & ~scoring, out, scores, errors, scenes)

    def observe(self, out: Observation) -> None:
        """Write the current observation again."""
        self.run(frame.OBSERVE, out, *self.blank()[1:])

    def present(self) -> Moment:
        """The frame that the policy is about to act on, before its look."""
        return capture(self.state, self.state.belief.tracks)

    def action_masks(self) -> Array:
        return action_masks(self.spec, self.state.belief.tracks["alive"])

    def run(self, stages: int, out: Observation, scores: Array, errors: Array, scenes: Array | None = None) -> None:
        """Run some stages of a frame. The arrays must come from `blank`: their types are not checked."""
        if self._from_pixels and stages & (frame.LOOK | frame.SURVEY | frame.GLANCE):
            rest = lambda part: self.run(part, out, scores, errors, scenes)  # noqa: E731
            self.cameras.run(stages, self.all if scenes is None else scenes, rest)
            return
        global _run
        if _run is None:
            _run = specialised(frame.run, stages, self.all, self._next_task, self.state, *self.blank())
        for task, members in self._cohorts:
            if scenes is not None:
                members = scenes if len(self._cohorts) == 1 else np.intersect1d(members, scenes)
            if self.size == 1:
                _run(stages, members, task, self.state, out, scores, errors)
            else:
                work = lambda part, run=_run, task=task: run(stages, part, task, self.state, out, scores, errors)  # noqa: E731
                spread(work, members, self.state.pairs.shape[1] + 3, self.threads)

    def _regroup(self, scenes: Array) -> None:
        self._scenarios[scenes] = self.scenario
        cohorts = [
            (task, np.setdiff1d(members, scenes)) for task, members in self._cohorts if task is not self._next_task
        ]
        staying = np.concatenate([scenes[:0], *(members for _, members in cohorts)])
        cohorts.append((self._next_task, np.setdiff1d(self.all, staying)))
        self._cohorts = [cohort for cohort in cohorts if len(cohort[1])]

    def _task(self, scenario: Scenario) -> Task:
        plan, spec = make_plan(scenario, self.split), scenario.spec
        frames = int(plan.laws["frames"][0])
        rules = Rules.one(
            split=get_args(Split).index(self.split),
            warmup=min(_USUAL_WARMUP, frames // 4) if scenario.warmup is None else min(scenario.warmup, frames - 1),
            reward=REWARDS.index(scenario.reward),
            shaping_length=_SHAPING_LENGTH * spec.scene.unit,
            sees_all=self.sees_all,
        )
        return Task(plan, make_model(spec), rules)
