"""What a single frame shows at each pixel (brightness, colour and orientation), and where that stands out."""

from collections.abc import Iterable
from functools import cache
from typing import Annotated, Literal, TypeAlias

import cv2
import numpy as np
from PIL import ImageColor
from pydantic import BeforeValidator, Field

from attention_env.vision.arrays import Array, Frame, Map, blur, halve, length, resize

ORIENTATIONS = (0, 45, 90, 135)  # degrees

_Level: TypeAlias = Annotated[int, Field(ge=0, le=255)]
Colour: TypeAlias = Annotated[  # RGB; a setting also takes a CSS name or "#rrggbb"
    tuple[_Level, _Level, _Level],
    BeforeValidator(lambda colour: ImageColor.getrgb(colour) if isinstance(colour, str) else colour),
]

_TOLERANCES = {"h": 0.04, "s": 0.5, "v": 0.7, "r": 0.3, "g": 0.3, "b": 0.3}  # shares of each channel's range
_DARK = 0.25  # a floor on brightness, which stops noise in the dark from counting as colour

Normalisation: TypeAlias = Literal["peaks", "iterative"]

# Level 0 is the working resolution, which stands for level 2 of Itti's nine.
_CENTRES = (0, 1, 2)
_SURROUND_STEPS = (3, 4)
_FAINT = 0.02  # a contrast below this is noise, and is not stretched to the full range
_ROUNDING = 1e-5  # a contrast below this comes from float32 alone
_EARLIER_NEIGHBOURS = np.array([[1, 1, 1], [1, 0, 0], [0, 0, 0]], np.uint8)
_PEAK_WINDOW = np.ones((5, 5), np.uint8)
_LOWEST_PEAK = 0.1  # of the highest; lower local maxima are texture
_LEAST_LEAD = 0.1  # of the highest peak over the others, so that no map is wiped out
# The iterative normalisation's difference of Gaussians. Each σ is a share of the map's longer side.
_ITERATIONS = 3
_EXCITATION, _EXCITATION_SIGMA = 0.5**2, 0.02
_INHIBITION, _INHIBITION_SIGMA = 1.5**2, 0.25
_CONSTANT_INHIBITION = 0.02  # makes an even texture fade, where the other two would balance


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
    brightness = np.maximum(np.maximum(r, g), np.maximum(b, _DARK))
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


def pyramid(feature: Array, halvings: int = _CENTRES[-1] + _SURROUND_STEPS[-1]) -> list[Array]:
    levels = [feature]
    for _ in range(halvings):
        levels.append(halve(cv2.GaussianBlur(levels[-1], (3, 3), 0, borderType=cv2.BORDER_REFLECT)))
    return levels


def centre_surround(levels: list[Array], normalisation: Normalisation) -> Map:
    """The mean over six pairs of scales of the normalised |centre - surround| (Singh 4), at the size of level 0."""
    total = np.zeros((1, 1), np.float32)
    for centre in reversed(_CENTRES):
        fine = levels[centre]
        total = resize(total, fine.shape)
        for step in _SURROUND_STEPS:
            gap = cv2.absdiff(fine, resize(levels[centre + step], fine.shape))
            total += normalise(gap if gap.ndim == 2 else length(gap), normalisation)
    return total / (len(_CENTRES) * len(_SURROUND_STEPS))


def feature_contrast(feature: Array, *, pyramidal: bool, normalisation: Normalisation = "peaks") -> Map:
    """Local contrast of the feature, or, without a pyramid, its own strongest regions (thesis 4.2.4)."""
    if pyramidal:
        return centre_surround(pyramid(feature), normalisation)
    if feature.ndim == 3:  # a hue has no "more" or "less", only a distance from the usual one
        feature = length(feature - feature.mean(axis=(0, 1)))
    return normalise(feature - feature.min(), normalisation)


def normalise(contrast: Map, normalisation: Normalisation) -> Map:
    """Promote a map with one strong peak, and suppress a map with many alike."""
    peak = float(contrast.max())
    if peak < _ROUNDING:
        return np.zeros_like(contrast)
    scaled = contrast / max(peak, _FAINT)
    return scaled * _peak_weight(scaled) if normalisation == "peaks" else _compete(scaled)


def scale_to_peak(saliency: Map, least: float = 1e-4) -> Map:
    """Scale the peak to 1, unless it is under `least`: a blank picture stays blank."""
    return saliency / max(float(saliency.max()), least)


def mean_map(maps: Iterable[Map]) -> Map:
    first, *rest = maps
    return sum(rest, first) / (1 + len(rest))


def _peak_weight(scaled: Map) -> float:
    """(1 - m)², m being the mean of the other local maxima (Itti, Koch and Niebur 1998).

    The highest counts as a peak of 0, so that a few equal targets are weakened and not wiped out.
    """
    tops = (scaled >= np.maximum(cv2.dilate(scaled, _PEAK_WINDOW), _LOWEST_PEAK)).view(np.uint8)
    peaks = scaled[tops > cv2.dilate(tops, _EARLIER_NEIGHBOURS)].tolist()  # a plateau counts once
    return max(1 - (sum(peaks) - max(peaks)) / len(peaks), _LEAST_LEAD) ** 2 if peaks else 1.0


def _compete(scaled: Map) -> Map:
    """Near excitation against far inhibition, by a difference of Gaussians (Itti and Koch 2001)."""
    side = max(scaled.shape)
    for _ in range(_ITERATIONS):
        excitation = _EXCITATION * blur(scaled, _EXCITATION_SIGMA * side)
        inhibition = _INHIBITION * blur(scaled, _INHIBITION_SIGMA * side)
        scaled = np.maximum(scaled + excitation - inhibition - _CONSTANT_INHIBITION, 0)
    return scaled
