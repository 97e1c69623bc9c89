"""The colour-space models of thesis 4.2 and 4.3."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from attention_env.common.settings import Share
from attention_env.vision import features
from attention_env.vision.arrays import Array, Frame, Map, blur
from attention_env.vision.contrast import Normalisation, mean, normalise, stand_out, stretch
from attention_env.vision.model import SaliencyModel, Settings


class HsvSettings(Settings):
    channels: Annotated[str, Field(pattern="^([hsv]{1,3}|[rgb]{1,3}|opponency)$")] = "hsv"
    pyramidal: bool = True
    normalisation: Normalisation | None = None  # as in the thesis: "peaks" with a pyramid, "iterative" without
    target: features.Colour | None = None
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
    """Saliency in any of the HSV or RGB channels, in RGB opponency, or of one known colour."""

    settings_type = HsvSettings

    def _saliency(self, frame: Frame) -> Map:
        settings = self.settings
        how = settings.normalisation or ("peaks" if settings.pyramidal else "iterative")
        maps = [stand_out(each, pyramidal=settings.pyramidal, normalisation=how) for each in self._features(frame)]
        saliency = mean(normalise(each, how) for each in maps) if settings.pyramidal else normalise(mean(maps), how)
        return stretch(blur(saliency, settings.smoothing * max(frame.shape)))

    def _features(self, frame: Frame) -> list[Array]:
        names, target = self.settings.channels, self.settings.target
        if target:
            return [features.colour_match(frame, target, names, self.settings.tolerance)]
        if names == "opponency":
            return [pair if self.settings.pyramidal else abs(pair) for pair in features.opponency(frame)]
        planes = zip(names, features.planes(frame, names), strict=True)
        return [features.hue_vector(frame) if name == "h" else plane for name, plane in planes]
