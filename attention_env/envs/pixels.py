"""The pixel path: the stages of a frame that sense are done on painted pictures, between runs of the kernel."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from attention_env.envs.frame import GLANCE, LOOK, SURVEY, State
from attention_env.scenario import Scenario
from attention_env.sensing.pixels import measure, read_periphery
from attention_env.sensing.pixels_painted import Eye
from attention_env.tracking.state import make_model
from attention_env.vision.arrays import resize
from attention_env.vision.gaze import foveate
from attention_env.world.painting import Stage


class Cameras:
    """A camera for each scene of a batch."""

    def __init__(self, state: State, scenarios: NDArray[Any], sees_all: bool) -> None:
        """`scenarios` is the batch's own (scenes,) array, which changes as scenes are reset."""
        self._state, self._scenarios, self._sees_all = state, scenarios, sees_all
        self._rigs: dict[int, tuple[Eye, Any, Any]] = {}

    def run(self, stages: int, scenes: NDArray[Any], run_kernel: Callable[[int], None]) -> None:
        """Run `stages` in order: those that sense here, and the rest by `run_kernel`."""
        for sensing in (LOOK, SURVEY, GLANCE):
            if stages & sensing:
                if earlier := stages & (sensing - 1):
                    run_kernel(earlier)
                for scene in scenes.tolist():
                    self._sense(sensing, scene)
                stages &= ~(earlier | sensing)
        if stages:
            run_kernel(stages)

    def image(self, scene: int, side: int) -> NDArray[np.uint8]:
        """(side, side, 3): the frame that the policy is about to act on, foveated at the gaze."""
        eye, gaze = self._rig(scene)[0], self._state.belief.gaze[scene]
        painter, spec = eye.painter, eye.scenario.spec
        stride = max(min(painter.width, painter.height) // (2 * side), 1)  # enough samples to anti-alias
        picture = resize(painter.sample(self._stage(scene), stride), (side, side))
        x, y = gaze["x"] * side / spec.scene.width - 0.5, gaze["y"] * side / spec.scene.height - 0.5
        return foveate(picture, (x, y), spec.reach * side / max(spec.scene.width, spec.scene.height))

    def _sense(self, sensing: int, scene: int) -> None:
        (eye, optics, grid), stage = self._rig(scene), self._stage(scene)
        belief, glimpse = self._state.belief, self._state.glimpse
        if sensing != GLANCE:
            everywhere, gaze = sensing == SURVEY or self._sees_all, belief.gaze[scene]
            found = eye.survey(stage) if everywhere else eye.look(stage, gaze["x"], gaze["y"])
            measure(optics, belief.gaze, found, everywhere, glimpse, scene)
        elif eye.scenario.periphery.enabled:
            footprints, overlap, saliency = belief.footprints[scene], glimpse.overlap[scene], glimpse.saliency[scene]
            read_periphery(eye.glance(stage), grid, footprints, overlap, saliency)

    def _stage(self, scene: int) -> Stage:
        world = self._state.world
        clock = world.clock[scene]
        return Stage(clock["key"], int(clock["frame"]), world.targets[scene], world.scenery[scene])

    def _rig(self, scene: int) -> tuple[Eye, Any, Any]:
        """The scene's eye, its (1,) Optics and its (1,) Grid."""
        scenario: Scenario = self._scenarios[scene]
        if scene not in self._rigs or self._rigs[scene][0].scenario is not scenario:
            model = make_model(scenario.spec)
            self._rigs[scene] = Eye(scenario), model["optics"].copy(), model["grid"].copy()
        return self._rigs[scene]
