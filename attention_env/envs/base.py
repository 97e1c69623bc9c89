"""What the single and the vector environment share."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from enum import Enum
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

from attention_env.common.errors import InputError
from attention_env.common.settings import Settings, did_you_mean
from attention_env.envs.batch import Batch
from attention_env.envs.scoring import FrameScore
from attention_env.numerics.records import Array
from attention_env.observer import layout
from attention_env.scenario import Scenario, ScenarioLike, Spec

if TYPE_CHECKING:
    from attention_env.envs.rendering import Renderer

INFO_KEYS = (FrameScore.dtype.names or ())[:-2]
RENDER_METADATA: dict[str, Any] = {"render_modes": ["human", "rgb_array"], "render_fps": 15}
_USUAL_IMAGE, _IMAGE_SIDES = 84, range(36, 1025)  # pixels; Stable-Baselines3's CNN takes none smaller


class BaseEnv:
    metadata: dict[str, Any]
    _env_spec: EnvSpec | None = None

    def __init__(self, batch: Batch, truth: bool, render_mode: str | None, image: bool | int = False) -> None:
        if not isinstance(image, bool) and image not in _IMAGE_SIDES:
            raise InputError(f"image = {image!r}: give True, or a side of 36 to 1024 pixels.")
        self._image_side = _USUAL_IMAGE if image is True else int(image)
        if render_mode not in (None, *RENDER_METADATA["render_modes"]):
            raise InputError(f"render_mode = {render_mode!r}: choose 'human' or 'rgb_array'.")
        self.batch, self.render_mode, self._tells_truth = batch, render_mode, truth
        batch.watched = truth
        self.renderer: Renderer | None = None
        if render_mode is not None:
            from attention_env.envs import rendering

            self.renderer = rendering.Renderer(batch)

    @property
    def spec(self) -> EnvSpec | None:
        """Gymnasium's record of how the environment was made. Its arguments are kept in a form that JSON can hold."""
        return self._env_spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        self._env_spec = spec and replace(spec, kwargs={name: _plain(each) for name, each in spec.kwargs.items()})

    @property
    def scenario(self) -> Scenario:
        return self.batch.scenario

    @property
    def task_spec(self) -> Spec:
        """What a policy may know."""
        return self.batch.spec

    @property
    def running_scenarios(self) -> list[tuple[Scenario, Array]]:
        """Each scenario that is being played, with its scenes. A change waits for each scene's next reset."""
        return self.batch.running_scenarios()

    def set_scenario(self, scenario: ScenarioLike, scenes: Sequence[int] | Array | None = None) -> None:
        """Use another scenario from the next reset on, in all scenes or in these. The spaces stay as they are."""
        self.batch.set_scenario(scenario, scenes)

    def _apply_options(self, options: dict[str, Any] | None, known: list[str], scenes: Array | None = None) -> None:
        for key in options or ():
            if key not in known:
                raise InputError(f"reset() has no option '{key}': {did_you_mean(str(key), known)}")
        if options and "scenario" in options:
            self.set_scenario(options["scenario"], scenes)

    def _observation_space(self) -> spaces.Dict[Any]:
        space, side = layout.observation_space(self.task_spec), self._image_side
        return spaces.Dict({**space, "image": spaces.Box(0, 255, (side, side, 3), np.uint8)}) if side else space

    def _image(self, scene: int) -> Array:
        return self.batch.pixels.image(scene, self.batch.scenario_of(scene), self._image_side)

    def _truth_info(self) -> dict[str, Array]:
        """Of the frame that was just scored or, after a reset, of the first."""
        return (self.batch.capture or self.batch.present()).truth() if self._tells_truth else {}

    def _close_window(self) -> None:
        if self.renderer:
            self.renderer.close()

    def _show(self, scores: Array | None = None) -> None:
        """Call after each reset, and after each step with its scores."""
        if self.renderer:
            self.renderer.note(scores)
            if self.render_mode == "human":
                self.renderer.show(self.metadata["render_fps"])

    def _pictures(self) -> tuple[Array, ...] | None:
        """One for each scene. In "human" mode, `reset` and `step` have already shown the frame."""
        if self.renderer is None:
            gym.logger.warn("render() needs the environment to be made with render_mode='rgb_array' or 'human'.")
        elif self.render_mode == "rgb_array":
            return tuple(map(self.renderer.picture, range(self.batch.size)))
        return None


def _plain(argument: Any) -> Any:
    """As JSON would give it back, or as it is if it has no such form."""
    with suppress(TypeError):
        return json.loads(json.dumps(argument, default=_json_form))
    return argument


def _json_form(value: Any) -> Any:
    if isinstance(value, Settings):
        return value.model_dump(exclude_unset=True)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return value.value if isinstance(value, Enum) else os.fspath(value)
