"""Perception from pixels: the stages of a step that sense are done on painted pictures, between runs of the kernel."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from attention_env.envs.step import SENSE_PERIPHERY, SURVEY, State
from attention_env.glimpse import NO_SLOT
from attention_env.scenario import Scenario
from attention_env.scenario.params import make_params
from attention_env.sensing.colour import ColourDetector
from attention_env.sensing.pixels import alike_in_reach, measure, read_periphery
from attention_env.vision.arrays import resize
from attention_env.vision.fixation import foveate
from attention_env.world.painting import SceneContents


class PixelPerception:
    """A camera and a detector for each scene of a batch."""

    def __init__(self, state: State, sees_all: bool) -> None:
        self._state, self._sees_all = state, sees_all
        self._detectors: dict[int, tuple[ColourDetector, Any]] = {}

    def sense(self, stage: int, scene: int, scenario: Scenario) -> None:
        """Fill the scene's glimpse, as the kernel would in this stage."""
        (detector, grid), contents = self._detector(scene, scenario), self._contents(scene)
        belief, glimpse = self._state.belief, self._state.glimpse
        if stage != SENSE_PERIPHERY:
            everywhere, gaze = stage == SURVEY or self._sees_all, belief.gaze[scene]
            found = (
                detector.survey(contents) if everywhere else detector.look(contents, *gaze[["turn", "x", "y"]].item())
            )
            if not (everywhere or gaze["sensor"]["fovea"] or gaze["attended"] == NO_SLOT):
                found = alike_in_reach(found, belief.tracks["appearance"]["hue"][scene, gaze["attended"]], gaze)
            measure(belief.gaze, found, everywhere, glimpse, scene)
        elif scenario.periphery.enabled and belief.gaze[scene]["turn"] == 0:
            footprints, overlap, saliency = belief.footprints[scene], glimpse.overlap[scene], glimpse.saliency[scene]
            read_periphery(detector.peripheral_view(contents), grid, footprints, overlap, saliency)

    def image(self, scene: int, scenario: Scenario, side: int) -> NDArray[np.uint8]:
        """(side, side, 3): the frame that the policy is about to act on, foveated at the gaze."""
        painter, gaze = self._detector(scene, scenario)[0].painter, self._state.belief.gaze[scene]
        width, height = scenario.spec.scene.width, scenario.spec.scene.height
        stride = max(min(painter.width, painter.height) // (2 * side), 1)  # enough samples to anti-alias
        picture = resize(painter.sample(self._contents(scene), stride), (side, side))
        x, y = gaze["x"] * side / width - 0.5, gaze["y"] * side / height - 0.5
        return foveate(picture, (x, y), gaze["sensor"]["reach"] * side / max(width, height))

    def _contents(self, scene: int) -> SceneContents:
        world = self._state.world
        clock = world.clock[scene]
        return SceneContents(clock["key"], int(clock["frame"]), world.targets[scene], world.scenery[scene])

    def _detector(self, scene: int, scenario: Scenario) -> tuple[ColourDetector, Any]:
        """The scene's detector, and its (1,) Grid."""
        if scene not in self._detectors or self._detectors[scene][0].scenario is not scenario:
            self._detectors[scene] = ColourDetector(scenario), make_params(scenario.spec)["grid"].copy()
        return self._detectors[scene]
