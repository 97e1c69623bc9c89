"""What the single and the vector environment share beyond the batch."""

from typing import Any

from attention_env.envs.batch import Batch
from attention_env.envs.scoring import Score
from attention_env.errors import InputError
from attention_env.jit import Array
from attention_env.scenario import Scenario, ScenarioLike, Spec

INFO_KEYS = (Score.dtype.names or ())[2:]
RENDER_METADATA: dict[str, Any] = {"render_modes": ["human", "rgb_array"], "render_fps": 15}


class Face:
    def __init__(self, batch: Batch, truth: bool, render_mode: str | None) -> None:
        if render_mode not in (None, *RENDER_METADATA["render_modes"]):
            raise InputError(f"render_mode = {render_mode!r}: choose 'human' or 'rgb_array'.")
        self.batch, self.render_mode, self._tells_truth = batch, render_mode, truth
        batch.watched = truth or render_mode is not None

    @property
    def scenario(self) -> Scenario:
        return self.batch.scenario

    @property
    def task_spec(self) -> Spec:
        """What a policy may know. (`spec` is Gymnasium's own record of how the environment was made.)"""
        return self.batch.spec

    def set_scenario(self, scenario: ScenarioLike) -> None:
        """Use another scenario from the next reset on, as in a curriculum. The spaces stay as they are."""
        self.batch.set_scenario(scenario)

    def _apply_options(self, options: dict[str, Any] | None) -> None:
        if options and "scenario" in options:
            self.set_scenario(options["scenario"])

    def _truth_info(self) -> dict[str, Array]:
        return self.batch.moment.truth() if self._tells_truth and self.batch.moment else {}

    def _picture(self, scene: int) -> Array:
        raise NotImplementedError

    def _show(self) -> None:
        pass
