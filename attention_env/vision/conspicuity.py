"""Singh, Maji and Mukerjee's model: an object is conspicuous if it moves unlike its neighbours."""

from typing import Annotated

import cv2
import numpy as np
from pydantic import Field

from attention_env.common.settings import Share
from attention_env.vision import features
from attention_env.vision.arrays import Array, Frame, Map, blur, resize
from attention_env.vision.camera import Camera, CameraMove
from attention_env.vision.contrast import stretch
from attention_env.vision.grouping import MovingObjects, moving_objects
from attention_env.vision.itti import Itti
from attention_env.vision.model import Resolution, SaliencyModel, Settings

_SPREAD = np.radians(25)  # σ of each component of the mixture
_DIRECTIONS = np.radians(np.arange(0, 360, 5))
_SLOWEST, _SLOWEST_IN_A_PAN = 0.15, 0.75  # pixels a frame; parallax leaves a slow flow in every direction
_STATIC_RESOLUTION = 64


class ConspicuitySettings(Settings):
    resolution: Resolution = 180
    radius: Annotated[float, Field(gt=0)] = 0.5  # of an object's neighbourhood, as a share of the longer side
    exponent: Annotated[float, Field(ge=0, le=20)] = 3  # n in equation 5; at 0 all moving objects count alike
    motion_weight: Share = 0.5  # 0.25 is the paper's plain mean of four maps
    target: features.Colour | None = None  # the colour that the task is about
    task_weight: Share = 0.3
    compensate: bool = True  # for the camera's motion


class Conspicuity(SaliencyModel[ConspicuitySettings]):
    """Local motion conspicuity (Singh 7), averaged with the static maps (4) and the task map (5.2)."""

    settings_type = ConspicuitySettings
    remembers = True

    def reset(self) -> None:
        super().reset()
        self._static = Itti(resolution=_STATIC_RESOLUTION)
        self._last: Frame | None = None

    def _saliency(self, frame: Frame) -> Map:
        settings = self.settings
        static = resize(self._static.coarse(frame), frame.shape)
        saliency = static + settings.motion_weight * (self._motion_map(frame) - static)
        if settings.target:
            task = blur(features.colour_match(frame, settings.target, "hsv"), 1)
            saliency += settings.task_weight * (task - saliency)
        return stretch(saliency.clip(0))

    def _motion_map(self, frame: Frame) -> Map:
        grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
        last, self._last = self._last, frame.copy()
        if last is None:
            self._camera = Camera(grey)
            return np.zeros(grey.shape, np.float32)
        move = self._camera.track(grey) if self.settings.compensate else CameraMove()
        slowest = _SLOWEST if move.homography is None else _SLOWEST_IN_A_PAN
        objects = moving_objects(move.align(last, frame), frame, slowest)
        scores = rarity(objects, self.settings.radius * max(grey.shape)) ** self.settings.exponent
        return stretch(blur(np.append(0, scores).astype(np.float32).take(objects.labels), 1.5), least=1e-12)


def rarity(objects: MovingObjects, radius: float) -> Array:
    """1 - P(g) of equation 5 for each object, g being the nearest component of a mixture over directions.

    The components lie at the modes of the directions' density, which also settles their number. P(g) is g's share of
    the motion segments within `radius`. The still scene counts as one more, or a lone mover would score nothing.
    """
    if not len(objects.shares):
        return np.empty(0)
    headings = np.arctan2(objects.velocities[:, 1], objects.velocities[:, 0])
    closeness = np.cos(headings[:, None] - _DIRECTIONS)
    density = objects.shares @ np.exp((closeness - 1) / _SPREAD**2)
    modes = (density >= np.roll(density, 1)) & (density >= np.roll(density, -1))
    component = closeness[:, modes].argmax(axis=1)

    places = objects.centres @ (1, 1j)
    votes = (abs(places[:, None] - places) <= radius) * objects.shares
    alike = (votes * (component[:, None] == component)).sum(axis=1)
    return 1 - alike / (votes.sum(axis=1) + 1)  # type: ignore[no-any-return]
