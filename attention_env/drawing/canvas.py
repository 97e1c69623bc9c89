"""A pygame surface with smooth shapes. Agg draws the curves and pygame the rest, in the same memory."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any, Literal, NamedTuple, cast

import cv2
import matplotlib
import numpy as np
import pygame
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.path import Path
from matplotlib.transforms import Affine2D, Bbox
from numpy.typing import ArrayLike

from attention_env.drawing.snapshot import Array
from attention_env.drawing.theme import INK, Colour

Anchor = Literal["midleft", "center", "midright"]
_ANCHORS = {"midleft": 0, "center": 0.5, "midright": 1}  # of a text's width
_LONGEST_TEXT = 200  # characters


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def bottom(self) -> float:
        return self.top + self.height

    @property
    def centre(self) -> tuple[float, float]:
        return self.left + self.width / 2, self.top + self.height / 2


class Canvas:
    """Every length is in points, of `zoom` pixels each, so that one layout serves any size of picture."""

    def __init__(self, size: tuple[int, int]) -> None:
        self.size = size
        self._agg = cast(Any, RendererAgg)(*size, dpi=72)
        self._pen = self._agg.new_gc()
        self._pen.set_snap(False)
        self._pen.set_joinstyle("bevel")
        self._path = lru_cache(maxsize=256)(_blank_path)  # making a path costs as much as drawing it
        self._kept: tuple[Hashable, pygame.Surface] | None = None
        self._pixels = np.asarray(self._agg.buffer_rgba())  # read as BGRA, the order that pygame blends fastest
        self.surface = pygame.image.frombuffer(self._pixels.data, size, "BGRA")
        self.set_zoom(1.0)

    def __reduce__(self) -> tuple[Any, ...]:
        return Canvas, (self.size,)

    def set_zoom(self, zoom: float) -> None:
        self.zoom = zoom
        self.width, self.height = self.size[0] / zoom, self.size[1] / zoom
        self._to_agg = Affine2D.from_values(zoom, 0, 0, -zoom, 0, self.size[1]).get_matrix()  # converted once

    def rect(self, box: Box) -> pygame.Rect:
        """The whole pixels of a box."""
        zoom, (left, top, width, height) = self.zoom, box
        x, y = round(left * zoom), round(top * zoom)
        return pygame.Rect(x, y, max(round((left + width) * zoom) - x, 1), max(round((top + height) * zoom) - y, 1))

    @contextmanager
    def inside(self, box: Box) -> Iterator[None]:
        rect = self.rect(box)
        self.surface.set_clip(rect)
        self._pen.set_clip_rectangle(Bbox.from_bounds(rect.left, self.size[1] - rect.bottom, *rect.size).get_points())
        try:
            yield
        finally:
            self.surface.set_clip(None)
            self._pen.set_clip_rectangle(None)

    def block(self, box: Box, colour: Colour) -> None:
        self.surface.fill(colour, self.rect(box))

    def blocks(self, left: float, tops: Array, widths: ArrayLike, height: float, colour: Colour) -> None:
        """A column of bars of one height."""
        if not len(tops):
            return
        x, thickness = round(left * self.zoom), max(round(height * self.zoom), 1)
        bars = np.empty((2, len(tops)))
        bars[0], bars[1] = tops, widths
        for y, length in np.rint(self.zoom * bars).astype(int).T.tolist():
            self.surface.fill(colour, (x, y, max(length, 1), thickness))

    def reuse(self, key: Hashable, box: Box, paint: Callable[[], None]) -> None:
        """Call `paint` to fill a box, unless the last such call had the same key: then copy what it painted."""
        rect, key = self.rect(box).clip(self.surface.get_rect()), (key, box, self.zoom)
        if self._kept and self._kept[0] == key:
            self.surface.blit(self._kept[1], rect)
        else:
            paint()
            self._kept = key, self.surface.subsurface(rect).copy()

    def lines(
        self, lines: ArrayLike, colour: Colour, width: float = 1.0, alpha: float = 1.0, dash: float = 0.0
    ) -> None:
        """Stroke (..., points, 2) lines. A NaN leaves a gap."""
        self._pen.set_foreground(_bgra(colour, alpha), isRGBA=True)
        self._pen.set_dashes(0, (dash * self.zoom, 0.8 * dash * self.zoom) if dash else None)
        self._draw(lines, width, None)

    def polygons(self, polygons: ArrayLike, colour: Colour, alpha: float = 1.0) -> None:
        """Fill (..., corners, 2) polygons."""
        self._draw(polygons, 0.0, _bgra(colour, alpha))

    def _draw(self, shapes: ArrayLike, width: float, fill: tuple[float, ...] | None) -> None:
        points = np.asarray(shapes, float)
        if points.size:
            path = self._path(points.size // 2, points.shape[-2])
            path.vertices[:] = points.reshape(-1, 2)
            self._pen.set_linewidth(width * self.zoom)
            self._agg.draw_path(self._pen, path, self._to_agg, fill)

    def text(
        self,
        text: str,
        x: float,
        y: float,
        colour: Colour = INK,
        size: float = 12,
        anchor: Anchor = "midleft",
        bold: bool = False,
    ) -> float:
        """Returns the text's width."""
        image = _rendered(text, round(size * self.zoom), colour, bold)
        width, height = image.get_size()
        left = round(x * self.zoom) - int(_ANCHORS[anchor] * width)
        self.surface.blit(image, (left, round(y * self.zoom) - height // 2))
        return width / self.zoom

    def text_width(self, text: str, size: float = 12, bold: bool = False) -> float:
        return _rendered(text, round(size * self.zoom), INK, bold).get_width() / self.zoom

    def shortened(self, text: str, room: float, size: float = 12, bold: bool = False) -> str:
        while len(text) > 1 and self.text_width(text, size, bold) > room:
            text = text[: min(len(text) - 2, _LONGEST_TEXT)] + "…"
        return text

    def paste(self, picture: Array, box: Box) -> None:
        """Stretch an RGB picture over a box that lies within the canvas."""
        part = self._part(box)
        how = cv2.INTER_AREA if picture.shape[1] > 1.5 * part.shape[1] else cv2.INTER_LINEAR
        part[:] = cv2.resize(cv2.cvtColor(picture, cv2.COLOR_RGB2BGRA), part.shape[1::-1], interpolation=how)

    def tint(self, strengths: Array, box: Box, colour: Colour) -> None:
        """Stretch a (rows, columns) grid over a box, and blend in `colour` by each cell's value from 0 to 1."""
        cells = np.empty((*strengths.shape, 4), np.uint8)
        cells[..., :3], cells[..., 3] = colour[::-1], 255 * strengths
        rect = self.rect(box)
        grid = pygame.image.frombuffer(cells.data, strengths.shape[::-1], "BGRA")
        self.surface.blit(pygame.transform.scale(grid, rect.size), rect)

    def shade(self, levels: Array, box: Box, low: Colour, high: Colour) -> None:
        """Colour each pixel of a box by its uint8 level, from `low` to `high`."""
        image = pygame.image.frombuffer(np.ascontiguousarray(levels).data, levels.shape[::-1], "P")
        image.set_palette(_ramp(low, high))
        self.surface.blit(image, self.rect(box))

    def picture(self, box: Box | None = None) -> Array:
        """A (height, width, 3) RGB copy."""
        return cv2.cvtColor(self._part(box) if box else self._pixels, cv2.COLOR_BGRA2RGB)

    def _part(self, box: Box) -> Array:
        rect = self.rect(box)
        return self._pixels[rect.top : rect.bottom, rect.left : rect.right]


def _blank_path(points: int, each: int) -> Any:
    path = Path(np.zeros((points, 2)), np.where(np.arange(points) % each, Path.LINETO, Path.MOVETO))
    path.should_simplify, path.simplify_threshold = True, 0.1  # pixels: a straight trail is stroked as one segment
    return path


@cache
def _ramp(low: Colour, high: Colour) -> list[pygame.Color]:
    return [pygame.Color(low).lerp(high, level / 255) for level in range(256)]


def _bgra(colour: Colour, alpha: float) -> tuple[float, ...]:
    return colour[2] / 255, colour[1] / 255, colour[0] / 255, alpha


@lru_cache(maxsize=2048)
def _rendered(text: str, size: int, colour: Colour, bold: bool) -> pygame.Surface:
    if not pygame.font.get_init():  # at first, and after the user's own `pygame.quit()`
        pygame.font.init()
        _font.cache_clear()
    printable = "".join(letter if letter.isprintable() else "?" for letter in text[: _LONGEST_TEXT + 1])
    return _font(max(size, 4), bold).render(printable, True, colour)


@cache
def _font(size: int, bold: bool) -> pygame.font.Font:
    """Matplotlib's own font, which is the same on every machine."""
    return pygame.font.Font(f"{matplotlib.get_data_path()}/fonts/ttf/DejaVuSans{'-Bold' if bold else ''}.ttf", size)
