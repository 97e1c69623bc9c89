"""What a single frame shows at each pixel: brightness, colour and orientation."""

from functools import cache
from typing import Annotated, TypeAlias

import cv2
import numpy as np
from PIL import ImageColor
from pydantic import BeforeValidator, Field

from attention_env.vision.arrays import Array, Frame, Map

ORIENTATIONS = (0, 45, 90, 135)  # degrees

_Level: TypeAlias = Annotated[int, Field(ge=0, le=255)]
Colour: TypeAlias = Annotated[  # RGB; a setting also takes a CSS name or "#rrggbb"
    tuple[_Level, _Level, _Level],
    BeforeValidator(lambda colour: ImageColor.getrgb(colour) if isinstance(colour, str) else colour),
]

_TOLERANCES = {"h": 0.04, "s": 0.5, "v": 0.7, "r": 0.3, "g": 0.3, "b": 0.3}  # shares of each channel's range


def planes(frame: Frame, names: str) -> list[Map]:
    """Channels from 0 to 1, named by letters of "rgb" or of "hsv". Hue is in turns."""
    image: Array = frame * np.float32(1 / 255)
    if names[0] in "rgb":
        return [cv2.extractChannel(image, "rgb".index(name)) for name in names]
    hue, saturation, brightness = cv2.split(cv2.cvtColor(image, cv2.COLOR_RGB2HSV))
    return [(hue / 360, saturation, brightness)["hsv".index(name)] for name in names]


def difference(name: str, first: Map, second: Map) -> Map:
    """The absolute difference in one channel. Hue goes the short way round, so reds on both sides of 0 are close."""
    gap: Map = np.abs(first - second)
    return np.minimum(gap, 1 - gap) if name == "h" else gap


def intensity(frame: Frame) -> Map:
    return cv2.cvtColor(frame * np.float32(1 / 255), cv2.COLOR_RGB2GRAY)


def value(frame: Frame) -> Array:
    """The largest of the three channels, as uint8: the V of HSV."""
    red, green, blue = cv2.split(frame)
    return cv2.max(cv2.max(red, green), blue)


def opponency(frame: Frame) -> list[Map]:
    """Red against green and blue against yellow (thesis 4.1-4.6), relative to brightness."""
    r, g, b = planes(frame, "rgb")
    brightness = np.maximum(np.maximum(r, g), np.maximum(b, 0.25))  # the floor stops noise in the dark from counting
    red, green, blue = r - (g + b) / 2, g - (r + b) / 2, b - (r + g) / 2
    yellow = np.minimum(r, g) - b  # (r + g)/2 - |r - g|/2 - b
    return [(red.clip(0) - green.clip(0)) / brightness, (blue.clip(0) - yellow.clip(0)) / brightness]


def hue_vector(frame: Frame) -> Array:
    """Hue as a point on a circle, (height, width, 2), which can be averaged. Greys lie at the centre."""
    hue, saturation, brightness = planes(frame, "hsv")
    return cv2.merge(cv2.polarToCart(np.minimum(2 * saturation * brightness, 0.5), 2 * np.pi * hue))


def orientation(brightness: Map, degrees: int) -> Map:
    """The strength of edges that run at this angle."""
    return np.abs(cv2.filter2D(brightness, -1, _gabor(degrees), borderType=cv2.BORDER_REFLECT))


def colour_match(frame: Frame, target: Colour, names: str, tolerance: tuple[float, ...] | None = None) -> Map:
    """1 where every named channel lies within its tolerance of the target's (thesis 4.3.2), and 0 elsewhere."""
    wanted = planes(np.array([[target]], np.uint8), names)
    limits = tolerance or [_TOLERANCES[name] for name in names]
    match = np.ones(frame.shape[:2], np.float32)
    for name, plane, level, limit in zip(names, planes(frame, names), wanted, limits, strict=True):
        match *= difference(name, plane, level) <= limit
    return match


@cache
def _gabor(degrees: int) -> Map:
    """Odd in phase, so that flat areas give nothing."""
    kernel = cv2.getGaborKernel((5, 5), 1.2, np.radians(90 - degrees), 5.0, 1.0, np.pi / 2, cv2.CV_32F)
    return kernel / float(kernel.clip(0).sum())
