"""One episode in each of several scenes, played natively or through a user's wrappers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from attention_env.common.errors import InputError
from attention_env.envs import AttentionEnv
from attention_env.envs.batch import Batch
from attention_env.envs.face import INFO_KEYS
from attention_env.observer.actions import store_actions

Wrapper = Callable[[gym.Env[Any, Any]], gym.Env[Any, Any]]


class Scenes:
    """The first episodes of these seeds, in one batch."""

    def __init__(self, batch: Batch, seeds: range) -> None:
        self.batch, self.size = batch, len(seeds)
        batch.seed(seeds)
        out, scores, errors = batch.blank()
        batch.reset(out, scores, errors)
        self.observation: Any = out._asdict()

    def step(self, actions: Any, scores: NDArray[Any]) -> None:
        """Fills `scores` (scenes,) Score."""
        store_actions(self.batch.spec, actions, (self.size,), self.batch.state.actions)
        out, _, errors = self.batch.blank()
        self.batch.step(out, scores, errors)
        self.observation = out._asdict()

    def action_masks(self) -> NDArray[Any]:
        return self.batch.action_masks()

    def pursued(self) -> NDArray[Any]:
        """(scenes,) the slot that the last action went for, or NOBODY."""
        return np.asarray(self.batch.state.belief.gaze["pursued"])


class WrappedScenes(Scenes):
    """The same episodes in single environments, which is what wrappers wrap. `batch` is the first one's."""

    def __init__(self, make: Callable[[], AttentionEnv], wrappers: tuple[Wrapper, ...], seeds: range) -> None:
        self.size, self._gauges = len(seeds), [_Gauge(make()) for _ in seeds]
        self.batch = self._gauges[0].batch
        self._envs = gym.vector.SyncVectorEnv([partial(_wrap, gauge, wrappers) for gauge in self._gauges])
        self.observation, _ = self._envs.reset(seed=list(seeds))

    def step(self, actions: Any, scores: NDArray[Any]) -> None:
        self.observation = self._envs.step(actions)[0]
        if any(len(gauge.scores) != 1 or gauge.resets != 1 for gauge in self._gauges):
            raise InputError("A wrapper skips frames or cuts episodes short, so its score would not be comparable.")
        scores[:] = [gauge.scores.pop() for gauge in self._gauges]

    def action_masks(self) -> NDArray[Any]:
        return np.array(self._envs.call("action_masks"))

    def pursued(self) -> NDArray[Any]:
        return np.concatenate([gauge.batch.state.belief.gaze["pursued"] for gauge in self._gauges])


class _Gauge(gym.Wrapper[Any, Any, Any, Any]):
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
        self.scores.append((reward, truncated, *(info[key] for key in INFO_KEYS)))
        return outcome


def _wrap(env: gym.Env[Any, Any], wrappers: tuple[Wrapper, ...]) -> gym.Env[Any, Any]:
    for wrapper in wrappers:
        env = wrapper(env)
    return env
