"""The arrays that the package passes around, and changes of their size.

Points are (x, y) in pixels, with the centre of the top-left pixel at (0, 0). Every change of size keeps the picture's
outer edges in place, so that a centroid found at one size holds at any other.
"""

from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from attention_env.common.errors import InputError

Array: TypeAlias = NDArray[Any]  # OpenCV's annotations do not keep element types
Frame: TypeAlias = Array  # (height, width, 3) uint8, RGB
Map: TypeAlias = Array  # (height, width) float32
Mask: TypeAlias = Array  # (height, width) bool
Shape: TypeAlias = tuple[int, ...]  # starts with height and width

_WIDEST_DIRECT_BLUR = 4  # σ in pixels; past it, halving the picture first is cheaper


def check_frame(frame: Frame) -> None:
    if not isinstance(frame, np.ndarray) or frame.dtype != np.uint8 or frame.shape[2:] != (3,) or not frame.size:
        found = f"{frame.dtype} of shape {frame.shape}" if isinstance(frame, np.ndarray) else type(frame).__name__
        raise InputError(f"A frame must be an RGB uint8 array of shape (height, width, 3), not {found}.")


def resize(image: Array, shape: Shape) -> Array:
    """Bilinear, and in halvings when it shrinks: that averages as INTER_AREA does, at a fraction of its cost."""
    height, width = shape[:2]
    while image.shape[:2] != (height, width):
        step = max(width, (image.shape[1] + 1) // 2), max(height, (image.shape[0] + 1) // 2)
        image = cv2.resize(image, step, interpolation=cv2.INTER_LINEAR)
    return image


def working_shape(shape: Shape, resolution: int) -> tuple[int, int]:
    """The frame's proportions in about `resolution`² pixels, and never larger than the frame."""
    scale = min(1.0, resolution / (shape[0] * shape[1]) ** 0.5)
    return max(1, round(shape[0] * scale)), max(1, round(shape[1] * scale))


def rescale_points(points: Array, old: Shape, new: Shape) -> Array:
    """Where (..., 2) points lie after a picture of shape `old` is resized to `new`."""
    return (points + 0.5) * np.divide(new[1::-1], old[1::-1]) - 0.5


def blur(image: Array, sigma: float) -> Array:
    """A Gaussian blur of `sigma` pixels. A wide one is done on a smaller copy, so that its cost does not grow."""
    if sigma <= _WIDEST_DIRECT_BLUR:
        return cv2.GaussianBlur(image, (0, 0), sigma, borderType=cv2.BORDER_REFLECT) if sigma else image
    return resize(blur(halve(image), sigma / 2), image.shape)


def halve(image: Array) -> Array:
    return resize(image, ((image.shape[0] + 1) // 2, (image.shape[1] + 1) // 2))


def length(vectors: Array) -> Map:
    """Of (height, width, 2) vectors. The last digit of cv2.magnitude depends on where in memory they lie."""
    squares: Map = vectors[..., 0] ** 2 + vectors[..., 1] ** 2
    return np.sqrt(squares, out=squares)


def to_bytes(saliency: Map) -> Array:
    """A map from 0 to 1 as 256 grey levels."""
    return cv2.convertScaleAbs(saliency, alpha=255)
