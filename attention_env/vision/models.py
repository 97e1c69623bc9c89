"""The saliency models. To add one, subclass `SaliencyModel` and name it in `MODELS`."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from math import prod
from typing import Annotated, Any, Generic, Literal, Self, TypeAlias, TypeVar

import cv2
import numpy as np
from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from attention_env.common.errors import InputError
from attention_env.common.settings import Settings, Share
from attention_env.vision import features
from attention_env.vision.arrays import Array, Frame, Map, Shape, blur, check_frame, resize, working_shape
from attention_env.vision.background import RunningBackground, VotingBackground
from attention_env.vision.features import (
    Colour,
    Normalisation,
    centre_surround,
    feature_contrast,
    mean_map,
    normalise,
    pyramid,
    scale_to_peak,
)
from attention_env.vision.flow import EgoMotion, EgoMotionEstimator, flow_speed, moving_objects, rarity

Resolution: TypeAlias = Annotated[int, Field(ge=16, le=4096)]  # the model works on about this many pixels, squared
Channel: TypeAlias = Literal["intensity", "colour", "orientation"]
Cue: TypeAlias = Literal["colour", "change", "flow", "background"]
CommaSeparated = BeforeValidator(lambda names: names.split(",") if isinstance(names, str) else names)

# For the `motion` model.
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
_MOTION_SMOOTHING = 0.8  # σ in pixels, which closes pinholes in an object

# For the `conspicuity` model.
_SLOWEST, _SLOWEST_IN_A_PAN = 0.15, 0.75  # pixels a frame; parallax leaves a slow flow in every direction
_STATIC_RESOLUTION = 64  # of the `itti` map inside `conspicuity`, kept coarse for speed
_TASK_SMOOTHING, _OBJECT_SMOOTHING = 1, 1.5  # σ in pixels, so that an object peaks at its middle


class ModelSettings(Settings):
    model_config = ConfigDict(allow_inf_nan=False)

    resolution: Resolution = 128


S = TypeVar("S", bound=ModelSettings)


class SaliencyModel(ABC, Generic[S]):
    """Call it on an RGB uint8 frame for a float32 map of the same height and width, from 0 to 1."""

    settings_type: type[S]
    is_temporal = False  # whether a map depends on earlier frames

    def __init__(self, /, **settings: Any) -> None:
        self.settings = self.settings_type(**settings)
        self.reset()

    def __call__(self, frame: Frame) -> Map:
        saliency = resize(self.coarse(frame), frame.shape)
        return saliency.clip(0, 1, out=saliency)  # interpolation can round to just over 1

    def coarse(self, frame: Frame) -> Map:
        """The map at the working resolution. Use it instead of a call, not as well: each is the video's next frame."""
        check_frame(frame)
        if self.is_temporal and self._shape not in (None, frame.shape):
            raise InputError(
                f"The frame size changed to {frame.shape[1]}x{frame.shape[0]}, but this model compares each frame "
                "with earlier ones. All frames must have one size; in Python, reset() it before another video."
            )
        self._shape: Shape | None = frame.shape
        small = resize(frame, working_shape(frame.shape, self.settings.resolution))
        return self._saliency(np.ascontiguousarray(small))

    def reset(self) -> None:
        """Forget earlier frames."""
        self._shape = None

    @abstractmethod
    def _saliency(self, frame: Frame) -> Map:
        """A new map for a frame at the working resolution. The frame may be the caller's, so keep only copies."""


class IttiSettings(ModelSettings):
    channels: Annotated[tuple[Channel, ...], CommaSeparated, Field(min_length=1)] = (
        "intensity",
        "colour",
        "orientation",
    )
    normalisation: Normalisation = "peaks"
    smoothing: Share = 0.02  # σ of the last blur, as a share of the longer side


class Itti(SaliencyModel[IttiSettings]):
    """Contrast in intensity, colour opponency and orientation (Itti, Koch and Niebur 1998), with no centre prior."""

    settings_type = IttiSettings

    def _saliency(self, frame: Frame) -> Map:
        how = self.settings.normalisation
        brightness = pyramid(features.intensity(frame))
        pyramids: dict[Channel, Iterable[list[Map]]] = {
            "intensity": [brightness],
            "colour": map(pyramid, features.opponency(frame)),
            "orientation": (
                [features.orientation(level, angle) for level in brightness] for angle in features.ORIENTATIONS
            ),
        }
        saliency = mean_map(
            normalise(mean_map(centre_surround(levels, how) for levels in pyramids[channel]), how)
            for channel in dict.fromkeys(self.settings.channels)
        )
        return scale_to_peak(blur(saliency, self.settings.smoothing * max(frame.shape)))


class HsvSettings(ModelSettings):
    channels: Annotated[str, Field(pattern="^([hsv]{1,3}|[rgb]{1,3}|opponency)$")] = "hsv"
    pyramidal: bool = True
    normalisation: Normalisation | None = None  # as in the thesis: "peaks" with a pyramid, "iterative" without
    target: Colour | None = None
    tolerance: tuple[Share, ...] | None = None  # around the target, one for each channel
    smoothing: Share = 0.02  # σ of the last blur, as a share of the longer side

    @model_validator(mode="after")
    def _target_fits_channels(self) -> Self:
        if self.target and self.channels == "opponency":
            raise ValueError("a target needs channels from 'hsv' or from 'rgb'")
        if self.tolerance is not None and not (self.target and len(self.tolerance) == len(self.channels)):
            raise ValueError("tolerance needs a target, and one value for each channel")
        return self


class Hsv(SaliencyModel[HsvSettings]):
    """Saliency in any of the HSV or RGB channels, in RGB opponency, or of one known colour (thesis 4.2 and 4.3)."""

    settings_type = HsvSettings

    def _saliency(self, frame: Frame) -> Map:
        settings = self.settings
        how = settings.normalisation or ("peaks" if settings.pyramidal else "iterative")
        maps = [
            feature_contrast(each, pyramidal=settings.pyramidal, normalisation=how) for each in self._features(frame)
        ]
        saliency = (
            mean_map(normalise(each, how) for each in maps) if settings.pyramidal else normalise(mean_map(maps), how)
        )
        return scale_to_peak(blur(saliency, settings.smoothing * max(frame.shape)))

    def _features(self, frame: Frame) -> list[Array]:
        names, target = self.settings.channels, self.settings.target
        if target:
            return [features.colour_match(frame, target, names, self.settings.tolerance)]
        if names == "opponency":
            return [pair if self.settings.pyramidal else abs(pair) for pair in features.opponency(frame)]
        planes = zip(names, features.planes(frame, names), strict=True)
        return [features.hue_vector(frame) if name == "h" else plane for name, plane in planes]


class MotionSettings(ModelSettings):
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
    """What moves against the scene (thesis 4.4 and 4.5). By default a map stays near 0 where nothing moves."""

    settings_type = MotionSettings
    is_temporal = True

    def reset(self) -> None:
        super().reset()
        self._last: Frame | None = None
        self.ego_motion = EgoMotion()  # up to the latest frame, at the working resolution

    def _saliency(self, frame: Frame) -> Map:
        settings = self.settings
        grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
        last, self._last = self._last, frame.copy()
        if last is None:
            self._estimator = EgoMotionEstimator(grey)
            voting = settings.background == "voting"
            self._background = VotingBackground(frame, settings.memory) if voting else RunningBackground(frame)
            return np.zeros(grey.shape, np.float32)

        move = self.ego_motion = self._estimator.update(grey) if settings.compensate else EgoMotion()
        weights = self._weights(move)
        maps = {cue: self._contrast(self._cue(cue, frame, last, move)) for cue in weights}
        if settings.combine == "sum":
            saliency = mean_map(maps.values())
        else:
            saliency = prod(maps[cue] ** weight for cue, weight in weights.items())  # type: ignore[assignment]
        saliency = blur(saliency, _MOTION_SMOOTHING).clip(0, 1)
        return saliency if settings.contrast == "none" else scale_to_peak(saliency)

    def _weights(self, move: EgoMotion) -> dict[Cue, float]:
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

    def _cue(self, cue: Cue, frame: Frame, last: Frame, move: EgoMotion) -> Map:
        if cue == "background":
            return self._background.subtract(frame, move)
        if cue == "colour":
            target = self.settings.target
            return features.colour_match(frame, target, "hsv") if target else features.planes(frame, "s")[0]
        after = features.value(frame)
        before = move.align(features.value(last), after)
        if cue == "change":
            return _soft_threshold(cv2.absdiff(before, after) * np.float32(1 / 255), _HALF_SURE_CHANGE)
        return _soft_threshold(flow_speed(before, after), _HALF_SURE_SPEED)

    def _contrast(self, cue: Map) -> Map:
        if self.settings.contrast == "none":
            return cue
        if self.settings.contrast == "pyramidal":
            return scale_to_peak(feature_contrast(cue, pyramidal=True))
        return scale_to_peak(feature_contrast(cue, pyramidal=False, normalisation="iterative"))


def _soft_threshold(evidence: Map, half: float) -> Map:
    """From 0 towards 1, and 0.5 at `half`."""
    squared: Map = evidence**2
    return squared / (squared + half**2)


class ConspicuitySettings(ModelSettings):
    resolution: Resolution = 180
    radius: Annotated[float, Field(gt=0)] = 0.5  # of an object's neighbourhood, as a share of the longer side
    exponent: Annotated[float, Field(ge=0, le=20)] = 3  # n in equation 5; at 0 all moving objects count alike
    motion_weight: Share = 0.5  # 0.25 is the paper's plain mean of four maps
    target: Colour | None = None  # the colour that the task is about
    task_weight: Share = 0.3
    compensate: bool = True  # for the camera's motion


class Conspicuity(SaliencyModel[ConspicuitySettings]):
    """Local motion conspicuity (Singh 7), averaged with the static maps (4) and the task map (5.2)."""

    settings_type = ConspicuitySettings
    is_temporal = True

    def reset(self) -> None:
        super().reset()
        self._static = Itti(resolution=_STATIC_RESOLUTION)
        self._last: Frame | None = None

    def _saliency(self, frame: Frame) -> Map:
        settings = self.settings
        static = resize(self._static.coarse(frame), frame.shape)
        saliency = static + settings.motion_weight * (self._motion_map(frame) - static)
        if settings.target:
            task = blur(features.colour_match(frame, settings.target, "hsv"), _TASK_SMOOTHING)
            saliency += settings.task_weight * (task - saliency)
        return scale_to_peak(saliency.clip(0))

    def _motion_map(self, frame: Frame) -> Map:
        grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
        last, self._last = self._last, frame.copy()
        if last is None:
            self._estimator = EgoMotionEstimator(grey)
            return np.zeros(grey.shape, np.float32)
        move = self._estimator.update(grey) if self.settings.compensate else EgoMotion()
        slowest = _SLOWEST if move.homography is None else _SLOWEST_IN_A_PAN
        objects = moving_objects(move.align(last, frame), frame, slowest)
        scores = rarity(objects, self.settings.radius * max(grey.shape)) ** self.settings.exponent
        painted = np.append(0, scores).astype(np.float32).take(objects.labels)
        return scale_to_peak(blur(painted, _OBJECT_SMOOTHING), least=1e-12)


MODELS: dict[str, type[SaliencyModel[Any]]] = {"itti": Itti, "hsv": Hsv, "motion": Motion, "conspicuity": Conspicuity}


def saliency_model(name: str, /, **settings: Any) -> SaliencyModel[Any]:
    """Build "itti", "hsv", "motion" or "conspicuity". Call the model on an RGB uint8 frame for its map."""
    if name not in MODELS:
        raise InputError(f"Unknown saliency model {name!r}. Choose from {', '.join(MODELS)}.")
    return MODELS[name](**settings)
