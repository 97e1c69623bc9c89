"""Finding targets in painted frames by their colour, as the thesis's tracker does. It reads nothing but pixels."""

import math
from functools import partial
from typing import Any

import cv2
import numpy as np

from attention_env.common.errors import InputError
from attention_env.scenario import COLOURS, Scenario
from attention_env.sensing.pixels import PeripheralView, as_detections
from attention_env.vision.arrays import Array, Frame, Map, Mask
from attention_env.vision.blobs import Blobs, complete_shapes, find_blobs, part_classes
from attention_env.vision.fixation import disarray, foveate
from attention_env.world.painting import HUES, Painter, SceneContents
from attention_env.world.rasteriser import WIDEST

_VIVID = 0.4  # the saturation above which a pixel is a target's
_ABOVE_NOISE = 4.0  # σ of the sensor's noise, by which its chroma must stand out
_NOISE_AFTER_BLUR = 0.375  # the share of that σ that a 3x3 Gaussian leaves
_SPECK = 0.2  # of the smallest target's area
_SAMPLES_PER_RADIUS = 2.0  # in the periphery
_BLURS_IN_REACH = 1.5  # how many times a fovea's blur doubles between the gaze and the limit of its reach
_NEW_COLOUR = 24  # grey levels by which a pixel must differ from the last frame's
_COLOUR_SALIENCE, _CHANGE_SALIENCE = 0.45, 0.5
_HUES = np.array([HUES[colour] for colour in COLOURS])
# For each of OpenCV's hues, of 2° each, its place in COLOURS.
_NEAREST_COLOUR = np.abs((2 * np.arange(256)[:, None] - _HUES + 180) % 360 - 180).argmin(axis=1).astype(np.uint8)


class ColourDetector:
    """One scene's camera. The saliency of a pixel is its saturation, which a change of light leaves alone."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario, self.painter = scenario, Painter(scenario)
        if (
            scenario.perception == "pixels"
            and scenario.most_targets
            and self.painter.largest_radius < self.painter.pixel
        ):
            raise InputError(
                f"{scenario.name}: no target can be seen, since one pixel spans {self.painter.pixel:.3g} px, more than "
                "any radius. Make the targets larger, or raise 'camera.resolution'."
            )
        radius = self.painter.smallest_radius / self.painter.pixel
        self._least_area = _SPECK * math.pi * radius**2
        self._stride = max(
            round(min(radius, max(self.painter.width, self.painter.height) / 32) / _SAMPLES_PER_RADIUS), 1
        )
        self._relevance = _relevance_by_hue(scenario) if scenario.score.relevance else None
        self._last: Frame | None = None

    def survey(self, contents: SceneContents) -> Array:
        """(n,) Detection from the whole frame, at full acuity."""
        return self._find(self.painter.sample(contents), 0, 0)

    def look(self, contents: SceneContents, turn: int, x: float, y: float) -> Array:
        """(n,) Detection from the part of the frame around the gaze of the sensor whose `turn` it is."""
        sensor: Any = self.scenario.spec.sensors[turn]
        painter, pixel = self.painter, self.painter.pixel
        half = (sensor.attended_reach + WIDEST * painter.largest_radius) / pixel + 2
        if half < max(painter.width, painter.height):
            left, top = math.floor(x / pixel - half), math.floor(y / pixel - half)
            picture = painter.crop(contents, left, top, 8 * math.ceil(half / 4))  # a size that halves evenly
        else:
            left, top, picture = 0, 0, painter.sample(contents)
        if sensor.kind == "fovea":
            gaze = (x / pixel - 0.5 - left, y / pixel - 0.5 - top)
            picture = disarray(
                picture,
                gaze,
                partial(self._stray, sensor),
                np.random.default_rng([contents.key, np.uint64(contents.frame), np.uint64(turn)]),
            )
            picture = foveate(picture, gaze, sensor.reach / pixel / _BLURS_IN_REACH, colour=True)
        return self._find(picture, left, top)

    def peripheral_view(self, contents: SceneContents) -> PeripheralView:
        """A blob is salient for its colour, and more so for as much of it as has just changed."""
        picture = self.painter.sample(contents, self._stride)
        last, self._last = picture if self._last is None or contents.frame == 0 else self._last, picture
        hue, saturation, mask = _vivid(picture, self.scenario.camera.noise)
        changed = cv2.cvtColor(cv2.absdiff(picture, last), cv2.COLOR_RGB2GRAY) > _NEW_COLOUR
        planes = (saturation, changed, *self._relevances(hue))
        parted = part_classes(mask, cv2.LUT(hue, _NEAREST_COLOUR))
        blobs = find_blobs(parted, min_area=self._least_area / self._stride**2, planes=planes)
        first, pitch = (self._stride // 2 + 0.5) * self.painter.pixel, self._stride * self.painter.pixel
        salience = _COLOUR_SALIENCE / 255 * blobs.means[:, 0] + _CHANGE_SALIENCE * blobs.means[:, 1]
        return PeripheralView(mask, (first, first), pitch, self._detections(blobs, (first, first), pitch), salience)

    def _stray(self, sensor: Any, eccentricity: Map) -> Map:
        """The σ that a fovea adds to that at its centre. Both lengths are in pixels."""
        pixel, shake = self.painter.pixel, self.scenario.camera.shake
        growth = np.expm1(2 * np.minimum(eccentricity * pixel, sensor.reach) / sensor.falloff)
        return np.asarray(np.sqrt((sensor.noise - shake**2) * growth) / pixel)

    def _find(self, picture: Frame, left: int, top: int) -> Array:
        camera, pixel = self.scenario.camera, self.painter.pixel
        if camera.noise:
            picture = cv2.GaussianBlur(picture, (3, 3), 0)
        hue, saturation, mask = _vivid(picture, _NOISE_AFTER_BLUR * camera.noise)
        colours = cv2.LUT(hue, _NEAREST_COLOUR)
        mask = part_classes(mask, colours)
        blobs = complete_shapes(find_blobs(mask, saturation, self._least_area, (colours, *self._relevances(hue))), mask)
        found = self._detections(blobs, ((left + 0.5) * pixel, (top + 0.5) * pixel), pixel)
        found["appearance"]["has_hue"], found["appearance"]["hue"] = True, _HUES[blobs.means[:, 0].round().astype(int)]
        return found

    def _detections(self, blobs: Blobs, origin: tuple[float, float], pitch: float) -> Array:
        found = as_detections(blobs, origin, pitch)
        if self._relevance is not None:
            found["relevance"] = blobs.means[:, -1]
        return found

    def _relevances(self, hue: Array) -> tuple[Array, ...]:
        return () if self._relevance is None else (cv2.LUT(hue, self._relevance),)


def _vivid(picture: Frame, noise: float) -> tuple[Array, Array, Mask]:
    """Hue, saturation, and where that is a target's. Noise saturates a dark pixel, so chroma must be high too."""
    hue, saturation, value = cv2.split(cv2.cvtColor(picture, cv2.COLOR_RGB2HSV))
    mask = saturation > round(255 * _VIVID)
    if noise:
        mask &= cv2.multiply(saturation, value, scale=1 / 255) > round(_ABOVE_NOISE * noise)
    return hue, saturation, mask


def _relevance_by_hue(scenario: Scenario) -> Array:
    """(256,) float32: for each of OpenCV's hues, the relevance of the nearest colour."""
    relevance = np.array([scenario.score.relevance.get(colour, 1.0) for colour in COLOURS], np.float32)
    return np.asarray(relevance[_NEAREST_COLOUR])
