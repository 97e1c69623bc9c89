"""Whatever takes the actions (a policy, a policy under its wrappers, or a reference), and the scenes it acts in."""

import inspect
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import count
from threading import RLock
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from attention_env.common.errors import InputError
from attention_env.envs import AttentionEnv
from attention_env.envs.base import INFO_KEYS
from attention_env.envs.batch import Batch
from attention_env.evaluation.references import Reference, floor_actions, greedy_actions
from attention_env.observer.actions import action_space, store_actions
from attention_env.observer.layout import flattened, observation_space
from attention_env.policies import Policy, PolicyLike, load_policy
from attention_env.policies.custom import checked_answer
from attention_env.policies.protocol import Chooser
from attention_env.scenario import Scenario, Split

Wrapper = Callable[[gym.Env[Any, Any]], gym.Env[Any, Any]]

_GLOBAL_GENERATORS = RLock()  # they belong to the process, and a cluster's worker has several threads


class Wrapped:
    """A policy with the Gymnasium wrappers that it was trained under, innermost first.

    Each is called with an environment: `Wrapped(model, FlattenObservation, lambda env: FrameStackObservation(env, 4))`.
    `image` is the environment's option of that name, for a policy that sees the foveated frame.
    """

    def __init__(self, policy: PolicyLike, *wrappers: Wrapper, image: bool | int = False) -> None:
        self.policy, self.wrappers, self.image = policy, wrappers, image


AgentLike: TypeAlias = PolicyLike | Wrapped | Reference


class Scenes:
    """The first episodes of these seeds, in one batch."""

    def __init__(self, batch: Batch, seeds: range) -> None:
        self.batch, self.seeds, self.size = batch, seeds, len(seeds)
        batch.seed(seeds)
        out, scores, errors = batch.blank()
        batch.reset(out, scores, errors)
        self.observation: Any = out._asdict()

    def step(self, actions: Any, scores: NDArray[Any]) -> None:
        """One sensor's turn. Fills `scores` (scenes,) FrameScore, which is all 0 until the frame's last turn."""
        store_actions(self.batch.spec, actions, (self.size,), self.batch.state.actions)
        out, _, errors = self.batch.blank()
        self.batch.step(out, scores, errors)
        self.observation = out._asdict()

    def action_masks(self) -> NDArray[Any]:
        return self.batch.action_masks()

    def measured(self) -> NDArray[Any]:
        """(slots,) which tracks of the first scene were measured in the frame that has just ended."""
        tracks = self.batch.state.belief.tracks[0]  # already predicted one frame on
        return np.asarray(tracks["alive"] & (tracks["since_seen"] == 1) & (tracks["age"] > 1))

    def gazes(self) -> NDArray[Any]:
        """(scenes, sensors) Gaze, in the frame that has just ended."""
        return _gazes(self.batch)


class WrappedScenes(Scenes):
    """The same episodes in single environments, which is what wrappers wrap. `batch` is the first one's."""

    def __init__(self, make: Callable[[], AttentionEnv], wrappers: tuple[Wrapper, ...], seeds: range) -> None:
        self.seeds, self.size = seeds, len(seeds)
        self._recorders = [_ScoreRecorder(make()) for _ in seeds]
        self.batch = self._recorders[0].batch
        self._envs = gym.vector.SyncVectorEnv([partial(_wrap, each, wrappers) for each in self._recorders])
        self.observation, _ = self._envs.reset(seed=list(seeds))

    def step(self, actions: Any, scores: NDArray[Any]) -> None:
        self.observation = self._envs.step(actions)[0]
        if any(len(recorder.scores) != 1 or recorder.resets != 1 for recorder in self._recorders):
            raise InputError("A wrapper skips frames or cuts episodes short, so its score would not be comparable.")
        scores[:] = [recorder.scores.pop() for recorder in self._recorders]

    def action_masks(self) -> NDArray[Any]:
        return np.array(self._envs.call("action_masks"))

    def gazes(self) -> NDArray[Any]:
        return np.concatenate([_gazes(recorder.batch) for recorder in self._recorders])


def _gazes(batch: Batch) -> NDArray[Any]:
    return np.asarray(batch.state.gazes if len(batch.spec.sensors) > 1 else batch.state.belief.gaze[:, None])


class _ScoreRecorder(gym.Wrapper[Any, Any, Any, Any]):
    """Takes the scores from beneath the wrappers, which may change rewards and `info`."""

    def __init__(self, env: AttentionEnv) -> None:
        super().__init__(env)
        self.batch, self.resets = env.batch, 0
        self.scores: list[tuple[Any, ...]] = []

    def reset(self, **arguments: Any) -> Any:
        self.resets += 1
        return self.env.reset(**arguments)

    def step(self, action: Any) -> Any:
        _, reward, _, truncated, info = outcome = self.env.step(action)
        self.scores.append((*(info[key] for key in INFO_KEYS), reward, truncated))
        return outcome


def _wrap(env: gym.Env[Any, Any], wrappers: tuple[Wrapper, ...]) -> gym.Env[Any, Any]:
    for wrapper in wrappers:
        env = wrapper(env)
    return env


@dataclass(frozen=True)
class Agent:
    """A policy or a reference, loaded for one scenario."""

    scenario: Scenario
    policy: Policy | Reference
    wrappers: tuple[Wrapper, ...] = ()
    image: bool | int = False
    flattens: bool = False
    sample: bool = False  # whether `predict` gets `deterministic=False`

    @property
    def is_wrapped(self) -> bool:
        return bool(self.wrappers or self.image)

    @property
    def is_built_in(self) -> bool:
        """Whether it runs this package's code alone, which reads no files and no global state as it runs."""
        is_ours = type(self.policy).__module__.startswith("attention_env.")
        has_additions = bool(self.wrappers) or self.scenario.user_filter is not None
        return is_ours and isinstance(self.policy, Chooser | Reference) and not has_additions

    def begin(self, seeds: range, split: Split, threads: int | None = None) -> Scenes:
        if self.is_wrapped:
            make = partial(AttentionEnv, self.scenario, split=split, image=self.image)
            return WrappedScenes(make, self.wrappers, seeds)
        sees_all = self.policy is Reference.FLOOR
        return Scenes(Batch(self.scenario, len(seeds), split, threads=threads, sees_all=sees_all), seeds)

    def actor(self, scenes: Scenes) -> Callable[[], Any]:
        """A function that gives the actions for each step of these episodes in turn."""
        policy, spec = self.policy, self.scenario.spec
        if policy is Reference.GREEDY:
            return lambda: greedy_actions(self.scenario, scenes.batch.present())
        if policy is Reference.FLOOR:
            idle = floor_actions(spec, scenes.size)
            return lambda: idle
        takes_masks = spec.action != "point" and "action_masks" in inspect.signature(policy.predict).parameters
        needs_seeding = self.sample and not self.is_built_in
        state, steps = None, count()

        def act() -> Any:
            nonlocal state
            step = next(steps)
            observation = flattened(scenes.observation) if self.flattens else scenes.observation
            starts = np.full(scenes.size, step == 0)
            options: dict[str, Any] = {"episode_start": starts, "deterministic": not self.sample}
            if takes_masks:
                options["action_masks"] = scenes.action_masks()
            # Seeded step by step, because `play` steps several policies in turn.
            with seeded_globals(_step_seed(scenes.seeds.start, step)) if needs_seeding else nullcontext():
                actions, state = checked_answer(policy.predict(observation, state=state, **options))
            return actions

        return act


def load_agent(source: AgentLike, scenario: Scenario, *, sample: bool = False) -> Agent:
    if isinstance(source, Reference):
        return Agent(scenario, source)
    if isinstance(source, Wrapped):
        return Agent(scenario, load_policy(source.policy, scenario), source.wrappers, source.image, sample=sample)
    policy, spec = load_policy(source, scenario), scenario.spec
    expected, given = getattr(policy, "observation_space", None), observation_space(spec)
    flattens = expected == spaces.flatten_space(given)
    if isinstance(expected, spaces.Space) and expected != given and not flattens:
        raise InputError(
            f"It was trained on other observations than those of '{scenario.name}'. "
            "If that was under wrappers or with an image, say so with attention_env.Wrapped(policy, *wrappers)."
        )
    actions = getattr(policy, "action_space", None)
    if isinstance(actions, spaces.Space) and actions != action_space(spec):
        raise InputError(f"It was trained for the actions {actions}, but '{scenario.name}' has {action_space(spec)}.")
    return Agent(scenario, policy, flattens=flattens, sample=sample)


@contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Seed `random`, `np.random` and, if it is loaded, PyTorch. The caller's own sequences go on afterwards."""
    with _GLOBAL_GENERATORS, ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        random.seed(seed)
        np.random.seed(seed % 2**32)  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            restore.callback(torch.set_rng_state, torch.get_rng_state())
            torch.manual_seed(seed % 2**64)
        yield


def _step_seed(seed: int, step: int) -> int:
    return int(np.random.SeedSequence([step, seed]).generate_state(1)[0])
