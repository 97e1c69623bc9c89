"""The Gymnasium environment for one scene."""

from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np

from attention_env.envs.base import RENDER_METADATA, BaseEnv
from attention_env.envs.batch import Batch
from attention_env.numerics.records import Array
from attention_env.observer import actions
from attention_env.observer.layout import note_spec
from attention_env.scenario import ScenarioLike, Split, load_scenario


class AttentionEnv(BaseEnv, gym.Env[Any, Any]):
    """Choose, each frame, which target or region to fixate, so as to keep the tracking error low.

    A step moves the gaze, senses, corrects the Kalman filters and scores them; then the world moves on, the filters
    predict, and the periphery is read. So a policy chooses on the predicted belief and is scored on the corrected
    one. Episodes end by truncation alone. docs/environment.md lists the observation's columns and `info`.

    Args:
        scenario: a bundled name, a TOML or trajectory file, a DataFrame or a `Scenario`.
        split: which worlds the seeds pick: "train", "validation" or "test" ("all" for the whole of a recording).
        truth: whether `info` also holds the true positions, the estimates and the gaze.
        image: whether the observation also holds the foveated frame, 84 pixels square, or the side that it is to have.
        **changes: any keys of the scenario, such as `action`, `reward`, `perception` or `slots`.
    """

    metadata = RENDER_METADATA

    def __init__(
        self,
        scenario: ScenarioLike = "occluders",
        *,
        split: Split = "train",
        truth: bool = False,
        image: bool | int = False,
        render_mode: str | None = None,
        **changes: Any,
    ) -> None:
        super().__init__(Batch(load_scenario(scenario, **changes), 1, split), truth, render_mode, image)
        self.observation_space = self._observation_space()
        self.action_space = actions.action_space(self.task_spec)
        self._choices = 0 if self.task_spec.action == "point" else self.task_spec.discrete_actions
        self._running = False

    @cached_property
    def _buffers(self) -> tuple[Any, ...]:
        """A step's arrays, then views of their only scene: copying those is quicker than making fresh arrays."""
        out, scores, errors = self.batch.blank()
        return out, scores, errors, errors[0], *(rows[0] for rows in out)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_buffers"}  # a copy would part the views

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], dict[str, Any]]:
        super().reset(seed=seed)
        self._apply_options(options, ["scenario"])
        if seed is not None:
            self.batch.seed(seed)
        out, scores, errors = self.batch.blank()
        self.batch.reset(out, scores, errors)
        self._running, self.batch.capture = True, None
        self._show()
        observation = {key: rows[0] for key, rows in out._asdict().items()}
        if self._image_side:
            observation["image"] = self._image(0)
        note_spec(observation, self.task_spec)
        # Nothing is scored yet, but recorders such as Minari need a step's keys.
        info = _unpack(scores.item(), errors[0])[0]
        return observation, info | {key: rows[0] for key, rows in self._truth_info().items()}

    def step(self, action: Any) -> tuple[dict[str, Array], float, bool, bool, dict[str, Any]]:
        if not self._running:
            raise gym.error.ResetNeeded("No episode is running: call reset() first.")
        batch = self.batch
        if (type(action) is int or type(action) is np.int64) and 0 <= action < self._choices:
            batch.state.actions[0, 0] = action  # the usual case, without the cost of making an array
        else:
            actions.store_actions(batch.spec, action, (), batch.state.actions)
        out, scores, errors, own_errors, cells, gaze, mask, scenery, tracks = self._buffers
        batch.step(out, scores, errors)
        info, reward, truncated = _unpack(scores.item(), own_errors.copy())
        self._running = not truncated
        if batch.watched:
            info |= {key: rows[0] for key, rows in self._truth_info().items()}
            self._show(scores)
        observation = {
            "cells": cells.copy(),
            "gaze": gaze.copy(),
            "mask": mask.copy(),
            "scenery": scenery.copy(),
            "tracks": tracks.copy(),
        }
        if self._image_side:
            observation["image"] = self._image(0)
        return observation, reward, False, truncated, info

    def action_masks(self) -> Array:
        """(actions,) bool: false for a slot that holds no track."""
        return np.asarray(self.batch.action_masks()[0])

    def render(self) -> Any:
        pictures = self._pictures()
        return pictures[0] if pictures else None

    def close(self) -> None:
        self._close_window()


def _unpack(score: tuple[Any, ...], errors: Array) -> tuple[dict[str, Any], float, bool]:
    """A `FrameScore` as the info, reward and truncation. Zipping its names with it would add a tenth to a step."""
    scored, mse, weighted, error, live, weight, hidden, hidden_error, nees, missed, false, switches, looks = score[:-2]
    info = {
        "scored": scored,
        "mse": mse,
        "weighted_mse": weighted,
        "squared_error": error,
        "live": live,
        "weight": weight,
        "hidden": hidden,
        "hidden_error": hidden_error,
        "nees": nees,
        "missed": missed,
        "false_tracks": false,
        "switches": switches,
        "looks": looks,
        "errors": errors,
    }
    return info, score[-2], score[-1]
