"""The model of Itti, Koch and Niebur (1998), as Singh 2.2-2.3 and thesis 2.6 use it."""

from collections.abc import Iterable
from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from attention_env.common.settings import Share
from attention_env.vision import features
from attention_env.vision.arrays import Frame, Map, blur
from attention_env.vision.contrast import Normalisation, centre_surround, mean, normalise, pyramid, stretch
from attention_env.vision.model import CommaSeparated, SaliencyModel, Settings

Channel: TypeAlias = Literal["intensity", "colour", "orientation"]


class IttiSettings(Settings):
    channels: Annotated[tuple[Channel, ...], CommaSeparated, Field(min_length=1)] = (
        "intensity",
        "colour",
        "orientation",
    )
    normalisation: Normalisation = "peaks"
    smoothing: Share = 0.02  # σ of the last blur, as a share of the longer side


class Itti(SaliencyModel[IttiSettings]):
    """Contrast in intensity, colour opponency and orientation. It has no preference for the picture's centre."""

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
        saliency = mean(
            normalise(mean(centre_surround(levels, how) for levels in pyramids[channel]), how)
            for channel in dict.fromkeys(self.settings.channels)
        )
        return stretch(blur(saliency, self.settings.smoothing * max(frame.shape)))
