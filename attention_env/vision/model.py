"""What all saliency models share."""

from abc import ABC, abstractmethod
from typing import Annotated, Any, Generic, TypeAlias, TypeVar

import numpy as np
from pydantic import BeforeValidator, ConfigDict, Field

from attention_env.common.errors import InputError
from attention_env.common.settings import Settings as CheckedSettings
from attention_env.vision.arrays import Frame, Map, Shape, check_frame, resize, working_shape

Resolution: TypeAlias = Annotated[int, Field(ge=16, le=4096)]  # the model works on about this many pixels, squared
CommaSeparated = BeforeValidator(lambda names: names.split(",") if isinstance(names, str) else names)


class Settings(CheckedSettings):
    model_config = ConfigDict(allow_inf_nan=False)

    resolution: Resolution = 128


S = TypeVar("S", bound=Settings)


class SaliencyModel(ABC, Generic[S]):
    """Call it on an RGB uint8 frame for a float32 map of the same height and width, from 0 to 1."""

    settings_type: type[S]
    remembers = False  # whether a map depends on earlier frames

    def __init__(self, /, **settings: Any) -> None:
        self.settings = self.settings_type(**settings)
        self.reset()

    def __call__(self, frame: Frame) -> Map:
        saliency = resize(self.coarse(frame), frame.shape)
        return saliency.clip(0, 1, out=saliency)  # interpolation can round to just over 1

    def coarse(self, frame: Frame) -> Map:
        """The map at the working resolution. Use it instead of a call, not as well: each is the video's next frame."""
        check_frame(frame)
        if self.remembers and self._shape not in (None, frame.shape):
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
