"""The symbols of the scene, which the legend shares. Centres are (n, 2), and all lengths are in points."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from attention_env.drawing import theme
from attention_env.drawing.canvas import Box, Canvas
from attention_env.drawing.snapshot import Array
from attention_env.drawing.theme import Colour

# How many corners, how many radii out (to match the disc's area), and the share of a turn to the first.
_CORNERS = {"square": (4, 1.253, 0.125), "triangle": (3, 1.555, -0.25)}
_CROSS = np.array([[(-1, 0), (1, 0)], [(0, -1), (0, 1)]])
_TICKS = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])[:, None] * np.array([9, 16])[:, None]


@cache
def _ring(corners: int, radius: float = 1.0, turn: float = 0.0) -> Array:
    angles = 2 * np.pi * (np.arange(corners + 1) / corners + turn)
    return np.stack([radius * np.cos(angles), radius * np.sin(angles)], axis=-1)


def outlines(centres: Array, radii: ArrayLike, shape: str = "circle") -> Array:
    """(n, points, 2) closed outlines. Radii are (n, 1), or (n, 2) for ellipses, or one for all."""
    radii = np.atleast_2d(radii)
    smooth = 4 * int(1.6 * radii.max(initial=2) ** 0.5 + 1)  # corners enough to pass for a curve
    return np.asarray(centres[:, None] + radii[:, None] * _ring(*_CORNERS.get(shape, (smooth,))))


def targets(canvas: Canvas, shapes: Array, colour: Colour) -> None:
    canvas.polygons(shapes, colour)


def hidden_targets(canvas: Canvas, shapes: Array, colour: Colour) -> None:
    canvas.lines(shapes, colour, 1.6)


def scenery(canvas: Canvas, box: Box) -> None:
    canvas.block(box, theme.SCENERY)


def estimates(canvas: Canvas, centres: Array) -> None:
    """The dark rim keeps them legible on a bright target."""
    canvas.lines(centres[:, None, None] + 4.8 * _CROSS, theme.PAGE, 3.2, 0.75)
    canvas.lines(centres[:, None, None] + 4.0 * _CROSS, theme.INK, 1.5)


def corrected(canvas: Canvas, ellipses: Array, strength: float = 1.0) -> None:
    canvas.lines(ellipses, theme.INK, 1.1, 0.75 * strength)


def predicted(canvas: Canvas, ellipses: Array) -> None:
    canvas.lines(ellipses, theme.GAZE, 1.3, dash=3.5)


def errors(canvas: Canvas, segments: ArrayLike) -> None:
    canvas.lines(segments, theme.INK, 1.0, 0.55, dash=1.5)


def gaze(canvas: Canvas, centre: Array, size: float = 1.0) -> None:
    canvas.lines(centre + size * _TICKS, theme.PAGE, 3.8, 0.6)  # or a yellow target would hide it
    canvas.lines(centre + size * _TICKS, theme.GAZE, 2.0)


def reach(canvas: Canvas, centre: Array, radius: float) -> None:
    if radius < 2 * (canvas.width + canvas.height):
        canvas.lines(outlines(centre[None], radius), theme.GAZE, 1.2, 0.55)


def fovea(canvas: Canvas, centre: Array, radius: float) -> None:
    """A pool of light, as wide as the sensor sees sharply."""
    canvas.polygons(outlines(centre[None], min(radius, canvas.width + canvas.height)), theme.GAZE, 0.1)


def saccade(canvas: Canvas, segment: ArrayLike, strength: float = 1.0) -> None:
    canvas.lines(segment, theme.GAZE, 0.8 + 0.7 * strength, 0.7 * strength)
