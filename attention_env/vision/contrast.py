"""From a feature to a map of where it stands out: pyramids, centre-surround and Itti's two normalisations."""

from collections.abc import Iterable
from typing import Literal, TypeAlias

import cv2
import numpy as np

from attention_env.vision.arrays import Array, Map, blur, halve, length, resize

Normalisation: TypeAlias = Literal["peaks", "iterative"]

# Level 0 is the working resolution, which stands for level 2 of Itti's nine.
_CENTRES = (0, 1, 2)
_SURROUND_STEPS = (3, 4)
_FAINT = 0.02  # a contrast below this is noise, and is not stretched to the full range
_ROUNDING = 1e-5
_EARLIER_NEIGHBOURS = np.array([[1, 1, 1], [1, 0, 0], [0, 0, 0]], np.uint8)
_NEIGHBOURS = np.ones((5, 5), np.uint8)
_ITERATIONS = 3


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


def stand_out(feature: Array, *, pyramidal: bool, normalisation: Normalisation = "peaks") -> Map:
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


def stretch(saliency: Map, least: float = 1e-4) -> Map:
    """Scale the peak to 1, unless it is under `least`: a blank picture stays blank."""
    return saliency / max(float(saliency.max()), least)


def mean(maps: Iterable[Map]) -> Map:
    first, *rest = maps
    return sum(rest, first) / (1 + len(rest))


def _peak_weight(scaled: Map) -> float:
    """(1 - m)², m being the mean of the other local maxima (Itti, Koch and Niebur 1998).

    The highest counts as a peak of 0, so that a few equal targets are weakened and not wiped out.
    """
    tops = (scaled >= np.maximum(cv2.dilate(scaled, _NEIGHBOURS), 0.1)).view(np.uint8)
    peaks = scaled[tops > cv2.dilate(tops, _EARLIER_NEIGHBOURS)].tolist()  # a plateau counts once
    return max(1 - (sum(peaks) - max(peaks)) / len(peaks), 0.1) ** 2 if peaks else 1.0


def _compete(scaled: Map) -> Map:
    """Near excitation against far inhibition, by a difference of Gaussians (Itti and Koch 2001)."""
    side = max(scaled.shape)
    for _ in range(_ITERATIONS):
        scaled = np.maximum(scaled + 0.25 * blur(scaled, 0.02 * side) - 2.25 * blur(scaled, 0.25 * side) - 0.02, 0)
    return scaled
