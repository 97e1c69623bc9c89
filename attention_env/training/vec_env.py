"""The native batch as a Stable-Baselines3 `VecEnv`, and a wrapper that hides columns as it does."""

import os
import time
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from attention_env.common.errors import InputError
from attention_env.common.settings import did_you_mean
from attention_env.envs import AttentionVectorEnv
from attention_env.observer.layout import flattened
from attention_env.policies.decoding import hidden, kept_columns
from attention_env.scenario import Scenario, ScenarioLike


class AttentionVecEnv(VecEnv):
    """`PPO("MultiInputPolicy", AttentionVecEnv("occluders", 64))`. It acts as a `DummyVecEnv` of single environments.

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
        self.env = AttentionVectorEnv(num_envs, scenario, autoreset_mode=AutoresetMode.DISABLED, **options)
        self._kept, self._flattens, self._full_infos = kept_columns(hide), flatten, infos
        self._scenarios = [self.env.scenario] * num_envs  # of each scene's next episode
        space = self.env.single_observation_space
        super().__init__(num_envs, gym.spaces.flatten_space(space) if flatten else space, self.env.single_action_space)
        self.metadata = {key: value for key, value in self.env.metadata.items() if key != "autoreset_mode"}
        self._sums = np.zeros((3, num_envs))  # of each episode so far: reward, squared error, live targets
        self._step, self._first_steps = 0, np.zeros(num_envs, np.int64)
        self._started = time.monotonic()

    @property
    def scenario(self) -> Scenario:
        return self.env.scenario

    def reset(self) -> Any:
        observation = self._reset(list(range(self.num_envs)), self._seeds, self._options)
        self._reset_seeds()
        self._reset_options()
        return observation

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observation, rewards, _, dones, info = self.env.step(self._actions)
        returns, errors, live = self._sums[0], self._sums[1], self._sums[2]
        returns += rewards
        np.add(errors, info["squared_error"], out=errors, where=info["scored"])
        np.add(live, info["live"], out=live, where=info["scored"])
        self._step += 1
        infos = _by_scene(info) if self._full_infos else [{} for _ in range(self.num_envs)]
        observation = self._transformed(observation)
        if np.count_nonzero(dones):
            scenes = np.flatnonzero(dones).tolist()
            self._report_episodes(scenes, observation, infos)
            observation = self._reset(scenes)
        return observation, rewards.astype(np.float32), dones, infos

    def action_masks(self) -> NDArray[np.bool_]:
        return self.env.action_masks()

    def get_images(self) -> Sequence[NDArray[Any] | None]:
        return list(self.env.render() or [None] * self.num_envs)

    def close(self) -> None:
        self.env.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        scenes = self._scenes(indices)
        if attr_name == "scenario":
            return [self._scenarios[scene] for scene in scenes]
        if attr_name == "task_spec":
            return [self._scenarios[scene].spec for scene in scenes]
        owner = self if attr_name in ("observation_space", "action_space", "metadata") else self.env
        return [getattr(owner, attr_name)] * len(scenes)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._require_all(self._scenes(indices), attr_name)
        setattr(self.env, attr_name, value)

    def env_method(self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **options: Any) -> list[Any]:
        """What the single environment's method gives for each of these scenes. Other scenes are left as they are."""
        scenes = self._scenes(indices)
        match method_name:
            case "set_scenario":
                self._set_scenario(scenes, *arguments, **options)
                return [None] * len(scenes)
            case "reset":
                return self._reset_each(scenes, *arguments, **options)
            case "get_wrapper_attr":
                return self.get_attr(arguments[0], scenes)
            case "action_masks":
                return list(self.action_masks()[scenes])
            case "render":
                images = self.get_images()
                return [images[scene] for scene in scenes]
            case "step":
                raise InputError("The scenes of an AttentionVecEnv step together: call its own step().")
        method = getattr(self.env, method_name)
        self._require_all(scenes, method_name)
        return [method(*arguments, **options)] * len(scenes)

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [wrapper_class.__name__ == "Monitor" for _ in self._get_indices(indices)]  # it does a Monitor's job

    def _scenes(self, indices: VecEnvIndices) -> list[int]:
        every = range(self.num_envs)
        return [every[index] for index in self._get_indices(indices)]

    def _require_all(self, scenes: list[int], name: str) -> None:
        if len(set(scenes)) < self.num_envs:
            raise InputError(f"The scenes of an AttentionVecEnv share '{name}'. Leave out `indices`.")

    def _set_scenario(self, scenes: list[int], scenario: ScenarioLike) -> None:
        if len(set(scenes)) == self.num_envs:
            self.env.set_scenario(scenario)
        elif scenes:
            self.env.set_scenario(scenario, scenes=scenes)
        for scene in scenes:
            self._scenarios[scene] = self.env.scenario  # as the environment has adapted it

    def _reset(
        self, scenes: list[int], seeds: Sequence[int | None] | None = None, options: Sequence[dict[str, Any]] = ()
    ) -> Any:
        """Returns the observation of all scenes. `seeds` and `options` have an entry for every scene, or none."""
        if options:
            self._apply_options({scene: options[scene] for scene in scenes if options[scene]})
        mask = np.zeros(self.num_envs, np.bool_)
        mask[scenes] = True
        observation, info = self.env.reset(seed=seeds, options={"reset_mask": mask})
        if info and (seeds or self._full_infos):  # an automatic reset has no `seeds`, and is spared the time
            infos = _by_scene(info)
            for scene in scenes:
                self.reset_infos[scene] = infos[scene]
        self._sums[:, mask], self._first_steps[mask] = 0, self._step
        return self._transformed(observation)

    def _reset_each(
        self, scenes: list[int], *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> list[Any]:
        observation = self._reset(scenes, [seed] * self.num_envs, [options or {}] * self.num_envs)
        return list(zip(_rows(observation, scenes), [self.reset_infos[scene] for scene in scenes], strict=True))

    def _apply_options(self, by_scene: dict[int, dict[str, Any]]) -> None:
        """Scenes that are given one scenario get it together, so that they go on being stepped together."""
        groups: dict[object, list[int]] = {}
        for scene, options in by_scene.items():
            for key in options.keys() - {"scenario"}:
                raise InputError(f"reset() has no option '{key}': {did_you_mean(str(key), ['scenario'])}")
            scenario = options["scenario"]
            groups.setdefault(scenario if isinstance(scenario, str | os.PathLike) else id(scenario), []).append(scene)
        for scenes in groups.values():
            self._set_scenario(scenes, by_scene[scenes[0]]["scenario"])

    def _report_episodes(self, scenes: list[int], observation: Any, infos: list[dict[str, Any]]) -> None:
        lengths, seconds = (self._step - self._first_steps[scenes]).tolist(), time.monotonic() - self._started
        episodes = zip(scenes, _rows(observation, scenes), lengths, *self._sums[:, scenes].tolist(), strict=True)
        for scene, last, steps, reward, error, live in episodes:
            infos[scene] |= {
                "terminal_observation": last,
                "TimeLimit.truncated": True,
                "episode": {"r": reward, "l": steps, "t": seconds, "mse": error / max(live, 1)},
            }

    def _transformed(self, observation: dict[str, NDArray[Any]]) -> Any:
        observation = hidden(observation, self._kept) if self._kept else observation
        return flattened(observation) if self._flattens else observation


class HideColumns(gym.ObservationWrapper[Any, Any, Any]):
    """Makes the named columns of a single environment's observation read as 0, for ablations."""

    def __init__(self, env: gym.Env[Any, Any], hide: Sequence[str]) -> None:
        super().__init__(env)
        self._kept = kept_columns(hide)

    def observation(self, observation: Mapping[str, Any]) -> dict[str, Any]:
        return hidden(observation, self._kept)


def _rows(observation: Any, scenes: list[int]) -> list[Any]:
    """A copy of each scene's own observation, from a batch of either kind."""
    if not isinstance(observation, dict):
        return list(observation[scenes])
    parts = [rows[scenes] for rows in observation.values()]
    return [dict(zip(observation, own, strict=True)) for own in zip(*parts, strict=True)]


def _by_scene(info: dict[str, NDArray[Any]]) -> list[dict[str, Any]]:
    keys = [key for key in info if not key.startswith("_")]
    columns = [info[key].tolist() if info[key].ndim == 1 else info[key] for key in keys]
    return list(map(dict, map(partial(zip, keys), zip(*columns, strict=True))))
