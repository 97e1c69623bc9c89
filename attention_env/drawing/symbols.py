"""The symbols that a scene is drawn with, and their legend. Centres are (n, 2), and all lengths are in points."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from attention_env.drawing import theme
from attention_env.drawing.canvas import Box, Canvas
from attention_env.drawing.snapshot import Array, Page
from attention_env.drawing.theme import Colour

_SYMBOL, _SPACE = 24, 17  # that a symbol of the legend takes, and between its entries
LEGEND_LINE, _LONGEST_LINE = 22, 10  # its height, and its most entries
BADGE = 14  # the side of the square that holds a sensor's letter

# How many corners, how many radii out (to match the disc's area), and the share of a turn to the first.
_POLYGONS = {"square": (4, 1.253, 0.125), "triangle": (3, 1.555, -0.25)}
_CROSS = np.array([[(-1, 0), (1, 0)], [(0, -1), (0, 1)]])
_SALTIRE = np.array([[(-1, -1), (1, 1)], [(-1, 1), (1, -1)]])
_TICKS = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])[:, None] * np.array([9, 16])[:, None]
_PAUSE = np.array([[(-3, -6), (-3, 6)], [(3, -6), (3, 6)]])
_SLOPE, _SPOKE = np.array([(-7, 5), (7, -5)]), np.array([(-9, 0), (3, 0)])


def legend_lines(page: Page) -> list[tuple[str, ...]]:
    """The names of the symbols that this page can show, in lines of even length."""
    layers, now = page.layers, page.panes[0].recent[-1]
    mixture = any(pane.recent[-1].components for pane in page.panes)
    optional = {
        "target": bool(layers & {"truth", "foveated"}),
        "hidden": "truth" in layers and "foveated" not in layers,
        "scenery": len(now.scenery) > 0,
        "tentative": not now.info.labelled,
        "matters more": now.info.weighted,
        "component": mixture and "components" in layers,
        "resting": now.info.look_cost is not None,
        "sensor's area": bool(now.info.areas),
        "saccade": "trails" in layers,
        "saliency": "saliency" in layers,
    }
    names = tuple(name for name in _LEGEND if optional.get(name, True))
    half = (len(names) + 1) // 2
    return [names] if len(names) <= _LONGEST_LINE else [names[:half], names[half:]]


def paint_legend(canvas: Canvas, bottom: float, lines: list[tuple[str, ...]]) -> None:
    box = Box(0, bottom - LEGEND_LINE * len(lines), canvas.width, LEGEND_LINE * len(lines))

    def paint() -> None:
        for line, names in enumerate(lines):
            widths = [_SYMBOL + canvas.text_width(name) + _SPACE for name in names]
            x, y = (canvas.width - sum(widths) + _SPACE) / 2, box.top + (line + 0.5) * LEGEND_LINE
            for name, width in zip(names, widths, strict=True):
                _LEGEND[name](canvas, np.array([(x + 9, y)]))
                canvas.text(name, x + _SYMBOL, y, theme.MUTED)
                x += width

    canvas.reuse(tuple(lines), box, paint)


def _swatch(at: Array) -> Box:
    return Box(at[0, 0] - 7, at[0, 1] - 7, 14, 14)


_LEGEND: dict[str, Callable[[Canvas, Array], None]] = {
    "target": lambda canvas, at: draw_targets(canvas, outlines(at, 7), theme.TARGETS["blue"]),
    "hidden": lambda canvas, at: draw_hidden_targets(canvas, outlines(at, 6.5), theme.TARGETS["blue"]),
    "scenery": lambda canvas, at: draw_scenery(canvas, _swatch(at)),
    "estimate": lambda canvas, at: draw_estimates(canvas, at),
    "tentative": lambda canvas, at: draw_tentative(canvas, at),
    "matters more": lambda canvas, at: draw_importance(canvas, at, 8),
    "95% region": lambda canvas, at: draw_posterior(canvas, outlines(at, (9, 6.5))),
    "component": lambda canvas, at: draw_components(canvas, outlines(at + _SPOKE[1], 6), at + _SPOKE, 0.7),
    "before the look": lambda canvas, at: draw_prior(canvas, outlines(at, (9, 6.5))),
    "gaze": lambda canvas, at: draw_crosshairs(canvas, at, 0.55),
    "resting": lambda canvas, at: draw_resting(canvas, at),
    "reach": lambda canvas, at: draw_reach(canvas, outlines(at, 8)),
    "sensor's area": lambda canvas, at: draw_area(canvas, _swatch(at)),
    "saccade": lambda canvas, at: draw_saccades(canvas, at + _SLOPE),
    "saliency": lambda canvas, at: canvas.block(_swatch(at), theme.SALIENCY),
}


@cache
def _ring(corners: int, radius: float = 1.0, turn: float = 0.0) -> Array:
    angles = 2 * np.pi * (np.arange(corners + 1) / corners + turn)
    return np.stack([radius * np.cos(angles), radius * np.sin(angles)], axis=-1)


def outlines(centres: Array, radii: ArrayLike, shape: str = "circle") -> Array:
    """(n, points, 2) closed outlines. Radii are (n, 1), or (n, 2) for ellipses, or one for all."""
    if not len(centres):
        return np.empty((0, 1, 2))
    radii = np.atleast_2d(radii)
    smooth = 4 * int(1.6 * radii.max(initial=2) ** 0.5 + 1)  # corners enough to pass for a curve
    return np.asarray(centres[:, None] + radii[:, None] * _ring(*_POLYGONS.get(shape, (smooth,))))


def draw_targets(canvas: Canvas, shapes: Array, colour: Colour) -> None:
    canvas.polygons(shapes, colour)


def draw_hidden_targets(canvas: Canvas, shapes: Array, colour: Colour) -> None:
    canvas.lines(shapes, colour, 1.6)


def draw_scenery(canvas: Canvas, box: Box) -> None:
    canvas.block(box, theme.SCENERY)


def draw_estimates(canvas: Canvas, centres: Array) -> None:
    """The dark rim keeps them legible on a bright target."""
    canvas.lines(centres[:, None, None] + 4.8 * _CROSS, theme.PAGE, 3.2, 0.75)
    canvas.lines(centres[:, None, None] + 4.0 * _CROSS, theme.INK, 1.5)


def draw_tentative(canvas: Canvas, centres: Array) -> None:
    canvas.lines(centres[:, None, None] + 3.2 * _SALTIRE, theme.MUTED, 1.3)


def draw_posterior(canvas: Canvas, ellipses: Array, strength: float = 1.0) -> None:
    canvas.lines(ellipses, theme.INK, 1.1, 0.75 * strength)


def draw_prior(canvas: Canvas, ellipses: Array) -> None:
    canvas.lines(ellipses, theme.GAZE, 1.3, dash=3.5)


def draw_errors(canvas: Canvas, segments: ArrayLike) -> None:
    canvas.lines(segments, theme.INK, 1.0, 0.55, dash=1.5)


def draw_components(canvas: Canvas, ellipses: Array, spokes: ArrayLike, strength: float) -> None:
    canvas.polygons(ellipses, theme.BAR, 0.4 * strength)
    canvas.lines(ellipses, theme.BAR, 1.0, min(0.25 + strength, 1))
    canvas.lines(spokes, theme.BAR, 1.0 + strength, min(0.4 + strength, 1))


def draw_importance(canvas: Canvas, centres: Array, radii: ArrayLike) -> None:
    canvas.lines(centres[:, None] + np.reshape(radii, (-1, 1, 1)) * _ring(4), theme.INK, 1.6)


def draw_crosshairs(canvas: Canvas, centres: Array, size: float = 1.0, colour: Colour = theme.GAZE) -> None:
    ticks = centres[:, None, None] + size * _TICKS
    canvas.lines(ticks, theme.PAGE, 3.8, 0.6)  # or a yellow target would hide it
    canvas.lines(ticks, colour, 2.0)


def draw_resting(canvas: Canvas, centres: Array) -> None:
    canvas.lines(centres[:, None, None] + (1, 1.15) * _PAUSE, theme.PAGE, 5.2, 0.75)
    canvas.lines(centres[:, None, None] + _PAUSE, theme.GAZE, 3.2, 0.85)


def draw_reach(canvas: Canvas, rings: Array) -> None:
    canvas.lines(rings, theme.GAZE, 1.2, 0.55)


def draw_area(canvas: Canvas, box: Box) -> None:
    """A faint frame with firm corners, which tell overlapping areas apart."""
    corners = np.array([(box.left, box.top), (box.right, box.top), (box.right, box.bottom), (box.left, box.bottom)])
    arms = min(14, 0.3 * box.width, 0.3 * box.height) * np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)])
    canvas.lines([*corners, corners[0]], theme.GAZE, 1.0, 0.25)
    canvas.lines(corners[:, None] + arms[:, None] * [(1, 0), (0, 0), (0, 1)], theme.GAZE, 1.8, 0.8)


def draw_foveae(canvas: Canvas, discs: Array) -> None:
    """Pools of light, as wide as the sensors see sharply."""
    canvas.polygons(discs, theme.GAZE, 0.1)


def draw_saccades(canvas: Canvas, segments: ArrayLike, strength: float = 1.0) -> None:
    canvas.lines(segments, theme.GAZE, 0.8 + 0.7 * strength, 0.7 * strength)


def draw_badge(canvas: Canvas, letter: str, x: float, y: float) -> None:
    canvas.block(Box(x - BADGE / 2, y - BADGE / 2, BADGE, BADGE), theme.GAZE)
    canvas.text(letter, x, y, theme.PAGE, 11, "center", bold=True)


def draw_name(canvas: Canvas, name: str, x: float, y: float, colour: Colour, bold: bool) -> None:
    """The shadow keeps it legible on a bright target."""
    canvas.text(name, x + 1, y + 1, theme.PAGE, 11, "center", bold)
    canvas.text(name, x, y, colour, 11, "center", bold)
