"""The world as a camera sees it: frames, any part of one, and exact masks."""

import colorsys
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from attention_env.scenario import COLOURS, Scenario
from attention_env.scenario.truth import MOST_RESOLUTION
from attention_env.world.rasteriser import BACKDROP_GREY, CameraParams, paint

HUES = {"red": 0, "orange": 28, "yellow": 55, "green": 125, "cyan": 185, "blue": 225, "purple": 275, "pink": 325}  # °
_PURE = np.array([colorsys.hsv_to_rgb(HUES[colour] / 360, 1, 1) for colour in COLOURS])
_SMALLEST_RADIUS = 4.0  # pixels; the default resolution rises until targets are this large
_TILE = 512  # pixels
_NO_PATTERN, _NO_OWNERS = np.zeros((1, 1, 3), np.float32), np.zeros((0, 0), np.int16)


class SceneContents(NamedTuple):
    """What there is to paint in one frame of one scene."""

    key: np.uint64  # of the episode's random numbers
    frame: int
    targets: Any  # (targets,) Target, front to back
    scenery: Any  # (scenery slots,) Rectangle


class Shot(NamedTuple):
    """A painted frame and its truth."""

    frame: NDArray[np.uint8]  # (height, width, 3) RGB
    owners: NDArray[np.int16]  # (height, width): 1 + the slot of the target that shows in each pixel, or 0
    positions: NDArray[np.float64]  # (targets, 2) in the scene's px; NaN for an empty slot
    pixel: float  # px of the scene that one pixel spans

    @property
    def mask(self) -> NDArray[np.bool_]:
        return self.owners > 0


class Painter:
    def __init__(self, scenario: Scenario) -> None:
        scene, camera, recording = scenario.spec.scene, scenario.camera, scenario.recording
        radii = [end for kind in scenario.targets for end in kind.radius[:2]]
        radii = radii or [(recording.radius or recording.fit.radius) if recording else _SMALLEST_RADIUS]
        self.smallest_radius, self.largest_radius = float(min(radii)), float(max(radii))
        side = max(scene.width, scene.height)
        usual = max(side * max(1.0, _SMALLEST_RADIUS / self.smallest_radius), 16)
        self.pixel = side / (camera.resolution or round(min(usual, MOST_RESOLUTION)))
        self.height, self.width = (max(round(length / self.pixel), 1) for length in (scene.height, scene.width))
        self._camera = CameraParams.from_settings(camera, pixel=self.pixel, columns=self.width)
        self._textured = camera.texture > 0

    def shoot(self, contents: SceneContents) -> Shot:
        owners, targets = np.zeros((self.height, self.width), np.int16), contents.targets
        frame = self._paint(contents, (0, 0, 1), owners.shape, owners)
        positions = np.column_stack([targets["x"]["position"], targets["y"]["position"]])
        return Shot(frame, owners, np.where(targets["alive"][:, None], positions, np.nan), self.pixel)

    def crop(self, contents: SceneContents, left: int, top: int, side: int) -> NDArray[np.uint8]:
        """A square of the frame. It may reach past the frame's edges, as the view of a camera that turns does."""
        return self._paint(contents, (left, top, 1), (side, side), _NO_OWNERS)

    def sample(self, contents: SceneContents, stride: int = 1) -> NDArray[np.uint8]:
        """`frame[stride // 2 :: stride, stride // 2 :: stride]`, without the cost of the pixels between."""
        rows, columns = (max(len(range(stride // 2, side, stride)), 1) for side in (self.height, self.width))
        return self._paint(contents, (stride // 2, stride // 2, stride), (rows, columns), _NO_OWNERS)

    def _paint(
        self, contents: SceneContents, window: tuple[int, int, int], shape: tuple[int, ...], owners: NDArray[np.int16]
    ) -> NDArray[np.uint8]:
        picture = np.full((*shape, 3), BACKDROP_GREY, np.uint8)
        paint(self._camera, _PURE, _pattern() if self._textured else _NO_PATTERN, *contents, window, picture, owners)
        return picture


@cache
def _pattern() -> NDArray[np.float32]:
    """A seamless tile, in grey levels about the backdrop's: mottled light and dark, with a faint tint."""
    frequency = np.hypot(np.fft.fftfreq(_TILE)[:, None], np.fft.rfftfreq(_TILE))
    spectrum = np.exp(-((frequency / 0.1) ** 2)) / (frequency + 0.01)
    white = np.random.default_rng(0).standard_normal((4, _TILE, _TILE))
    fields = np.fft.irfft2(np.fft.rfft2(white) * spectrum)
    light, *tints = np.tanh(fields / fields.std())
    colour = (BACKDROP_GREY + 40 * light[..., None]) * (1 + 0.1 * np.stack(tints, axis=-1))
    return np.asarray(colour - BACKDROP_GREY, np.float32)
