"""How a scenario looks when it is painted. Only pixel perception and the `image` observation depend on it."""

from typing import Annotated

from pydantic import Field

from attention_env.common.settings import Settings
from attention_env.scenario.truth import LONGEST, MOST_FRAMES

MOST_RESOLUTION = 2048


class Camera(Settings):
    resolution: Annotated[int, Field(ge=16, le=MOST_RESOLUTION)] | None = None  # pixels along the longer side
    texture: Annotated[float, Field(ge=0, le=1)] = 0.0  # the strength of the backdrop's pattern
    illumination: Annotated[float, Field(ge=0, le=0.9)] = 0.0  # the share of the light that a passing shade takes
    illumination_period: Annotated[float, Field(ge=2, le=MOST_FRAMES)] = 60.0  # frames
    noise: Annotated[float, Field(ge=0, le=64)] = 0.0  # σ of each channel, in grey levels
    pan: Annotated[float, Field(ge=0, le=LONGEST)] = 0.0  # px a frame at which the backdrop slides past
    shake: Annotated[float, Field(ge=0, le=LONGEST)] = 0.0  # px: σ of the whole picture's jitter, per axis
