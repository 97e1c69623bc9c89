"""Motion saliency from colour, colour change, optical flow and background subtraction (thesis 4.4 and 4.5)."""

from math import prod
from typing import Annotated, Any, Literal, TypeAlias

import cv2
import numpy as np
from pydantic import Field, model_validator

from attention_env.vision import features
from attention_env.vision.arrays import Frame, Map, blur
from attention_env.vision.background import RunningBackground, VotingBackground
from attention_env.vision.camera import Camera, CameraMove, flow_speed
from attention_env.vision.contrast import mean, stand_out, stretch
from attention_env.vision.features import Colour
from attention_env.vision.model import CommaSeparated, Resolution, SaliencyModel, Settings

Cue: TypeAlias = Literal["colour", "change", "flow", "background"]

_THESIS = {
    "cues": ("colour", "change", "flow", "background"),
    "combine": "product",
    "contrast": "pyramidal",
    "background": "running",
    "compensate": False,
    "resolution": 128,
}
_HALF_SURE_CHANGE = 0.08  # of the range of V
_HALF_SURE_SPEED = 2.0  # pixels a frame
_FLAT_SCENE, _DEEP_SCENE = 0.02, 0.1  # parallax at which flow begins to count, and at which it counts in full
_SMOOTHING = 0.8  # pixels


class MotionSettings(Settings):
    preset: Literal["thesis"] | None = None
    resolution: Resolution = 280
    cues: Annotated[tuple[Cue, ...], CommaSeparated, Field(min_length=1)] = ("background", "flow")
    combine: Literal["adaptive", "sum", "product"] = "adaptive"
    contrast: Literal["none", "pyramidal", "non-pyramidal"] = "none"
    background: Literal["voting", "running"] = "voting"
    memory: Annotated[int, Field(ge=1, le=1_000_000)] = 200  # frames before a parked object becomes background
    compensate: bool = True  # for the camera's motion
    target: Colour | None = None  # for the colour cue, which is saturation without one

    @model_validator(mode="before")
    @classmethod
    def _fill_from_preset(cls, given: dict[str, Any]) -> dict[str, Any]:
        cues = {"cues": ("colour", "background", "flow")} if given.get("target") is not None else {}
        return cues | (_THESIS if given.get("preset") == "thesis" else {}) | given


class Motion(SaliencyModel[MotionSettings]):
    """What moves against the scene. By default the map is not stretched: where nothing moves, it stays near 0."""

    settings_type = MotionSettings
    remembers = True

    def reset(self) -> None:
        super().reset()
        self._last: Frame | None = None

    def _saliency(self, frame: Frame) -> Map:
        settings = self.settings
        grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
        last, self._last = self._last, frame.copy()
        if last is None:
            self._camera = Camera(grey)
            voting = settings.background == "voting"
            self._background = VotingBackground(frame, settings.memory) if voting else RunningBackground(frame)
            return np.zeros(grey.shape, np.float32)

        move = self._camera.track(grey) if settings.compensate else CameraMove()
        weights = self._weights(move)
        maps = {cue: self._contrast(self._cue(cue, frame, last, move)) for cue in weights}
        if settings.combine == "sum":
            saliency = mean(maps.values())
        else:
            saliency = prod(maps[cue] ** weight for cue, weight in weights.items())  # type: ignore[assignment]
        saliency = blur(saliency, _SMOOTHING).clip(0, 1)
        return saliency if settings.contrast == "none" else stretch(saliency)

    def _weights(self, move: CameraMove) -> dict[Cue, float]:
        """Each cue's exponent in the product.

        Flow smears outlines and misses what is small or has paused, so the adaptive product calls on it only as far
        as the scene has depth, which no warp of the background can follow.
        """
        weights = dict.fromkeys(self.settings.cues, 1.0)
        if self.settings.combine != "adaptive":
            return weights
        if "flow" in weights and "background" in weights:
            weights["flow"] = float(np.interp(move.parallax, (_FLAT_SCENE, _DEEP_SCENE), (0, 1)))
        return {cue: weight / sum(weights.values()) for cue, weight in weights.items() if weight}

    def _cue(self, cue: Cue, frame: Frame, last: Frame, move: CameraMove) -> Map:
        if cue == "background":
            return self._background.subtract(frame, move)
        if cue == "colour":
            target = self.settings.target
            return features.colour_match(frame, target, "hsv") if target else features.planes(frame, "s")[0]
        after = features.value(frame)
        before = move.align(features.value(last), after)
        if cue == "change":
            return _sureness(cv2.absdiff(before, after) * np.float32(1 / 255), _HALF_SURE_CHANGE)
        return _sureness(flow_speed(before, after), _HALF_SURE_SPEED)

    def _contrast(self, cue: Map) -> Map:
        if self.settings.contrast == "none":
            return cue
        if self.settings.contrast == "pyramidal":
            return stretch(stand_out(cue, pyramidal=True))
        return stretch(stand_out(cue, pyramidal=False, normalisation="iterative"))


def _sureness(evidence: Map, half: float) -> Map:
    """From 0 towards 1, and 0.5 at `half`."""
    squared: Map = evidence**2
    return squared / (squared + half**2)
