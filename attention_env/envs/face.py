"""What the single and the vector environment share beyond the batch."""

from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from attention_env.common.errors import InputError
from attention_env.envs.batch import Batch
from attention_env.envs.scoring import Score
from attention_env.numerics.jit import Array
from attention_env.observer import layout
from attention_env.scenario import Scenario, ScenarioLike, Spec

if TYPE_CHECKING:
    from attention_env.envs.camera import Camera

INFO_KEYS = (Score.dtype.names or ())[2:]
RENDER_METADATA: dict[str, Any] = {"render_modes": ["human", "rgb_array"], "render_fps": 15}
_USUAL_IMAGE, _IMAGE_SIDES = 84, range(36, 1025)  # pixels; Stable-Baselines3's CNN takes none smaller


class Face:
    metadata: dict[str, Any]

    def __init__(self, batch: Batch, truth: bool, render_mode: str | None, image: bool | int = False) -> None:
        if not isinstance(image, bool) and image not in _IMAGE_SIDES:
            raise InputError(f"image = {image!r}: give True, or a side of 36 to 1024 pixels.")
        self._image_side = _USUAL_IMAGE if image is True else int(image)
        if render_mode not in (None, *RENDER_METADATA["render_modes"]):
            raise InputError(f"render_mode = {render_mode!r}: choose 'human' or 'rgb_array'.")
        self.batch, self.render_mode, self._tells_truth = batch, render_mode, truth
        batch.watched = truth
        self.camera: Camera | None = None
        if render_mode is not None:
            from attention_env.envs import camera

            self.camera = camera.Camera(batch)

    @property
    def scenario(self) -> Scenario:
        return self.batch.scenario

    @property
    def task_spec(self) -> Spec:
        """What a policy may know. (`spec` is Gymnasium's own record of how the environment was made.)"""
        return self.batch.spec

    @property
    def running_scenarios(self) -> list[tuple[Scenario, Array]]:
        """Each scenario that is being played, with its scenes. A change waits for each scene's next reset."""
        return self.batch.running_scenarios()

    def set_scenario(self, scenario: ScenarioLike) -> None:
        """Use another scenario from the next reset on, as in a curriculum. The spaces stay as they are."""
        self.batch.set_scenario(scenario)

    def _apply_options(self, options: dict[str, Any] | None) -> None:
        if options and "scenario" in options:
            self.set_scenario(options["scenario"])

    def _observation_space(self) -> spaces.Dict[Any]:
        space, side = layout.observation_space(self.task_spec), self._image_side
        return spaces.Dict({**space, "image": spaces.Box(0, 255, (side, side, 3), np.uint8)}) if side else space

    def _image(self, scene: int) -> dict[str, Array]:
        """The part of a scene's observation that the kernel does not write."""
        return {"image": self.batch.cameras.image(scene, self._image_side)} if self._image_side else {}

    def _truth_info(self) -> dict[str, Array]:
        return self.batch.moment.truth() if self._tells_truth and self.batch.moment else {}

    def _close_window(self) -> None:
        if self.camera:
            self.camera.close()

    def _show(self, scores: Array | None = None) -> None:
        """Call after each reset, and after each step with its scores."""
        if self.camera:
            self.camera.note(scores)
            if self.render_mode == "human":
                self.camera.show(self.metadata["render_fps"])

    def _pictures(self) -> tuple[Array, ...] | None:
        """One for each scene. In "human" mode, `reset` and `step` have already shown the frame."""
        if self.camera is None:
            gym.logger.warn("render() needs the environment to be made with render_mode='rgb_array' or 'human'.")
        elif self.render_mode == "rgb_array":
            return tuple(map(self.camera.picture, range(self.batch.size)))
        return None
