"""The native batch as a Stable-Baselines3 `VecEnv`."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from attention_env.envs import AttentionVectorEnv
from attention_env.observer.layout import flattened
from attention_env.policies.hiding import hidden, kept_columns
from attention_env.scenario import Scenario, ScenarioLike


class AttentionVecEnv(VecEnv):
    """`PPO("MultiInputPolicy", AttentionVecEnv("occluders", 64))`.

    An episode's last info holds `episode`, as under a `Monitor`, with the episode's `mse` added.

    Args:
        hide: columns of the observation that read as 0, such as `"overlap"` or `"cells.saliency"`.
        flatten: give the observation as `FlattenObservation` does, for `MlpPolicy`.
        infos: put all of the environment's `info` in each step's infos. This slows a large batch.
        **options: those of the environment, such as `action`, `image`, `split` or any key of the scenario.
    """

    def __init__(
        self,
        scenario: ScenarioLike = "occluders",
        num_envs: int = 64,
        *,
        hide: Sequence[str] = (),
        flatten: bool = False,
        infos: bool = False,
        **options: Any,
    ) -> None:
        self.env = AttentionVectorEnv(num_envs, scenario, autoreset_mode=AutoresetMode.SAME_STEP, **options)
        self._kept, self._flattens, self._tells_all = kept_columns(hide), flatten, infos
        space = self.env.single_observation_space
        super().__init__(num_envs, gym.spaces.flatten_space(space) if flatten else space, self.env.single_action_space)
        self._sums = np.zeros((3, num_envs))  # of each episode so far: reward, squared error, live targets
        self._frame, self._first_frames = 0, np.zeros(num_envs, np.int64)
        self._started = time.monotonic()

    @property
    def scenario(self) -> Scenario:
        return self.env.scenario

    def reset(self) -> Any:
        observation, _ = self.env.reset(seed=self._seeds, options=self._options[0])
        self._reset_seeds()
        self._reset_options()
        self._sums[:], self._first_frames[:] = 0, self._frame
        return self._shown(observation)

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observation, rewards, _, ended, info = self.env.step(self._actions)
        returns, errors, live = self._sums[0], self._sums[1], self._sums[2]
        returns += rewards
        np.add(errors, info["squared_error"], out=errors, where=info["scored"])
        np.add(live, info["live"], out=live, where=info["scored"])
        self._frame += 1
        infos = _by_scene(info) if self._tells_all else [{} for _ in range(self.num_envs)]
        if "final_obs" in info:
            self._report_endings(np.flatnonzero(ended), info["final_obs"], infos)
        return self._shown(observation), rewards.astype(np.float32), ended, infos

    def _report_endings(self, scenes: NDArray[np.int64], last: NDArray[Any], infos: list[dict[str, Any]]) -> None:
        lengths, seconds = self._frame - self._first_frames[scenes], time.monotonic() - self._started
        episodes = zip(scenes.tolist(), lengths.tolist(), *self._sums[:, scenes].tolist(), strict=True)
        for scene, frames, reward, error, live in episodes:
            infos[scene] |= {
                "terminal_observation": self._shown(last[scene]),
                "TimeLimit.truncated": True,
                "episode": {"r": reward, "l": frames, "t": seconds, "mse": error / max(live, 1)},
            }
        self._sums[:, scenes], self._first_frames[scenes] = 0, self._frame

    def action_masks(self) -> NDArray[np.bool_]:
        return self.env.action_masks()

    def get_images(self) -> Sequence[NDArray[Any] | None]:
        return list(self.env.render())

    def close(self) -> None:
        self.env.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self.env, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """All scenes share their attributes."""
        setattr(self.env, attr_name, value)

    def env_method(self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **options: Any) -> list[Any]:
        """Calls the batch's method once, for all scenes. An array is taken to have a row for each."""
        answer = getattr(self.env, method_name)(*arguments, **options)
        return [answer[scene] if isinstance(answer, np.ndarray) else answer for scene in self._get_indices(indices)]

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [wrapper_class.__name__ == "Monitor" for _ in self._get_indices(indices)]  # it does a Monitor's job

    def _shown(self, observation: dict[str, NDArray[Any]]) -> Any:
        observation = hidden(observation, self._kept) if self._kept else observation
        return flattened(observation) if self._flattens else observation


def _by_scene(info: dict[str, NDArray[Any]]) -> list[dict[str, Any]]:
    keys = [key for key in info if not key.startswith(("_", "final_"))]
    columns = [info[key].tolist() if info[key].ndim == 1 else info[key] for key in keys]
    return list(map(dict, map(partial(zip, keys), zip(*columns, strict=True))))
