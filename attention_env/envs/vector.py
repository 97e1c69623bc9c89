"""The native Gymnasium vector environment."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from attention_env.common.errors import InputError
from attention_env.envs.base import INFO_KEYS, RENDER_METADATA, BaseEnv
from attention_env.envs.batch import Batch
from attention_env.numerics.records import Array
from attention_env.observer.actions import action_space, store_actions
from attention_env.observer.layout import note_spec
from attention_env.observer.observation import Observation
from attention_env.scenario import ScenarioLike, Split, load_scenario


class AttentionVectorEnv(BaseEnv, VectorEnv[dict[str, Array], Array, Array]):
    """`num_envs` copies of `AttentionEnv` in one compiled step.

    Scene `i` of a batch seeded `s` is the single environment seeded `s + i`.
    It takes that environment's arguments, and also `autoreset_mode`, `max_episode_steps` and the most `threads` to use.
    """

    metadata = RENDER_METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}
    _batch_type = Batch

    def __init__(
        self,
        num_envs: int = 1,
        scenario: ScenarioLike = "occluders",
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        threads: int | None = None,
        split: Split = "train",
        truth: bool = False,
        image: bool | int = False,
        render_mode: str | None = None,
        **changes: Any,
    ) -> None:
        super().__init__(
            self._batch_type(load_scenario(scenario, **changes), num_envs, split, threads=threads),
            truth,
            render_mode,
            image,
        )
        modes = [mode.value for mode in AutoresetMode]
        if getattr(autoreset_mode, "value", autoreset_mode) not in modes:
            raise InputError(f"autoreset_mode = {autoreset_mode!r}: choose from {', '.join(modes)}.")
        limit = None if max_episode_steps == -1 else max_episode_steps  # -1 is Gymnasium's "no limit"
        if limit is not None and not (isinstance(limit, int | np.integer) and limit >= 1):
            raise InputError(f"max_episode_steps = {limit!r}: give a whole number from 1.")
        self._step_limit = limit
        self.num_envs, self.autoreset_mode = num_envs, AutoresetMode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self.single_observation_space = self._observation_space()
        self.single_action_space = action_space(self.task_spec)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._started, self._all_true = False, np.ones(num_envs, np.bool_)
        self._finished = self.batch.all[:0]  # scenes whose episode has ended and that are not yet reset

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], dict[str, Any]]:
        batch, scenes = self.batch, self._scenes_to_reset(options)
        self._apply_options(options, ["scenario", "reset_mask"], scenes)
        if isinstance(seed, int | np.integer):
            super().reset(seed=(seed := int(seed)))
        if seed is not None:
            batch.seed(seed, scenes)
        out, scores, errors = batch.blank()
        if scenes is not None:
            batch.observe(out)
        batch.reset(out, scores, errors, scenes)
        self._finished = batch.all[:0] if scenes is None else np.setdiff1d(self._finished, scenes)
        self._started, batch.capture = True, None
        self._show()
        began = self._all_true.copy() if scenes is None else np.isin(batch.all, scenes)
        observation = self._observation(out)
        if len(running := batch.running_scenarios()) == 1:
            note_spec(observation, running[0][0].spec)
        return observation, _only(self._info(scores, errors), began)

    def step(self, actions: Array) -> tuple[dict[str, Array], Array, Array, Array, dict[str, Any]]:
        batch, finished = self.batch, self._finished
        if not self._started or (len(finished) and self.autoreset_mode is AutoresetMode.DISABLED):
            raise gym.error.ResetNeeded("Some scenes have no episode running: call reset() first.")
        store_actions(batch.spec, actions, (self.num_envs,), batch.state.actions)
        out, scores, errors = batch.blank()
        if len(finished):
            batch.reset(out, scores, errors, finished)
        batch.step(out, scores, errors, np.setdiff1d(batch.all, finished, True) if len(finished) else None)
        rewards, truncated = scores["reward"].copy(), scores["truncated"].copy()
        if self._step_limit:
            truncated |= batch.steps_taken() >= self._step_limit
        info = self._info(scores, errors)
        self._finished = truncated.nonzero()[0]
        if len(self._finished) and self.autoreset_mode is AutoresetMode.SAME_STEP:
            info = self._reset_finished(out, info, truncated.copy())
        else:
            _masked(info, self._all_true.copy())
        self._show(scores)
        return self._observation(out), rewards, np.zeros(self.num_envs, np.bool_), truncated, info

    def action_masks(self) -> Array:
        """(scenes, actions) bool: false for a slot that holds no track."""
        return self.batch.action_masks()

    def render(self) -> Any:
        return self._pictures()

    def close_extras(self, **_: Any) -> None:
        self._close_window()

    def _info(self, scores: Array, errors: Array) -> dict[str, Any]:
        info: dict[str, Any] = {key: scores[key] for key in INFO_KEYS}
        info["errors"] = errors
        return info | self._truth_info() if self._tells_truth else info

    def _reset_finished(self, out: Observation, info: dict[str, Any], ended: Array) -> dict[str, Any]:
        """The same-step reset. As in `SyncVectorEnv`, the last step's info of those scenes moves to `final_info`."""
        batch, scenes = self.batch, self._finished
        final = {"final_obs": _last_observations(self._observation(out), scenes), "final_info": _only(info, ended)}
        batch.reset(out, *batch.blank()[1:], scenes)
        self._finished = batch.all[:0]
        first = batch.present().truth() if self._tells_truth else {}
        info = {key: values.copy() for key, values in info.items()}
        for key, values in info.items():
            values[scenes] = first[key][scenes] if key in first else 0
        return _masked(info, self._all_true.copy()) | _masked(final, ended)

    def _observation(self, out: Observation) -> dict[str, Array]:
        if not self._image_side:
            return out._asdict()
        return out._asdict() | {"image": np.stack([self._image(scene) for scene in range(self.num_envs)])}

    def _scenes_to_reset(self, options: dict[str, Any] | None) -> Array | None:
        if not options or "reset_mask" not in options:
            return None
        mask = np.asarray(options["reset_mask"])
        if mask.shape != (self.num_envs,) or mask.dtype != np.bool_:
            raise InputError(f"'reset_mask' must be an array of {self.num_envs} booleans.")
        if not (self._started or mask.all()):
            raise gym.error.ResetNeeded("The first reset() must be of every scene.")
        return None if mask.all() else np.flatnonzero(mask)


@cache
def _mask_keys(*keys: str) -> list[str]:
    return [f"_{key}" for key in keys]


def _masked(info: dict[str, Any], mask: Array) -> dict[str, Any]:
    """`info` itself, with Gymnasium's note of the scenes for which each key holds."""
    for key in _mask_keys(*info):
        info[key] = mask
    return info


def _only(info: dict[str, Any], mask: Array) -> dict[str, Any]:
    """A masked copy of `info`, with zeros for the other scenes."""
    kept = {key: values.copy() for key, values in info.items()}
    for values in kept.values():
        values[~mask] = 0
    return _masked(kept, mask)


def _last_observations(observation: dict[str, Array], scenes: Array) -> Array:
    last = np.full(len(observation["mask"]), None)
    last[scenes] = [
        dict(zip(observation, rows, strict=True))
        for rows in zip(*(part[scenes] for part in observation.values()), strict=True)
    ]
    return last
