"""One scene: the truth, the tracks over it and the gaze over both. Also the legend of its symbols."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

import cv2
import numpy as np
from numpy.typing import ArrayLike

from attention_env.drawing import theme
from attention_env.drawing.canvas import Box, Canvas
from attention_env.drawing.snapshot import Array, Layer, Page, Snapshot
from attention_env.drawing.theme import Colour

SIGMAS = 2.448  # the radius of the ellipse that holds 95% of a two-dimensional normal distribution
_TRAIL = 25  # frames
_BROAD = (0.08, 0.16, 0.3)  # shares of the scene; past each an ellipse is fainter, so as not to bury the rest
_BROAD_FADE = 0.6  # of its opacity is left to an ellipse past each of those
_SALIENCY_OPACITY = 0.55  # at the most, so that targets show through
_SACCADES, _SACCADE_FADE = 4, 0.55  # how many are drawn, and the strength of each beside the next
_BRIGHTNESS = 0.75  # of a painted frame, so that thin lines show against it
_CROWD = 40  # tracks; past it, numbers, error lines and the broadest ellipses would bury the scene
_NUMBER_SIZE = 14  # points that a number takes
_NUMBER_CORNERS = np.array([(1, -1), (-1, -1), (1, 1), (-1, 1)])
_SMALLEST_TARGET = 2.5  # points
_FAR = 20_000.0  # points; lengths stop here, since Agg and SDL count in 32 bits

_SYMBOL, _SPACE = 24, 17  # points that a symbol of the legend takes, and between its entries

# How many corners, how many radii out (to match the disc's area), and the share of a turn to the first.
_POLYGONS = {"square": (4, 1.253, 0.125), "triangle": (3, 1.555, -0.25)}
_CROSS = np.array([[(-1, 0), (1, 0)], [(0, -1), (0, 1)]])
_TICKS = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])[:, None] * np.array([9, 16])[:, None]


class ScenePainter:
    def __init__(self, canvas: Canvas, box: Box, recent: Sequence[Snapshot], page: Page) -> None:
        self.canvas, self.box, self.page = canvas, box, page
        self.recent, self.now = recent[-_TRAIL:], recent[-1]
        self.scale = box.width / self.now.info.width  # points per px
        self.truth, self.estimate = self._to_page(self.now.truth), self._to_page(self.now.estimate)
        self.gaze, self.tracked = self._to_page(self.now.gaze), ~np.isnan(self.estimate[:, 0])
        self.crowded = self.tracked.sum() > _CROWD

    def paint(self) -> None:
        canvas, layers = self.canvas, self.page.layers
        with canvas.inside(self.box):
            self._background()
            self._reach_and_saccades()
            if "truth" in layers and "foveated" not in layers:
                self._unseen_truth()
            elif "trails" in layers:
                paths = self._paths([each.estimate for each in self.recent], [e.track_identity for e in self.recent])
                self._trails(paths, theme.MUTED)
            self._tracks()
            _draw_crosshair(canvas, self.gaze)

    def _to_page(self, points: ArrayLike) -> Array:
        return np.asarray((np.multiply(points, self.scale) + self.box[:2]).clip(-_FAR, _FAR))

    def _clamped(self, points: Array, margin: float = 0.0) -> Array:
        """The nearest points that are `margin` inside the scene."""
        box = self.box
        return points.clip((box.left + margin, box.top + margin), (box.right - margin, box.bottom - margin))

    def _background(self) -> None:
        """What a camera would see, or just the scenery if the truth is hidden."""
        canvas, now, layers = self.canvas, self.now, self.page.layers
        foveate = self.page.foveate if "foveated" in layers else None
        seen = "truth" in layers or "foveated" in layers
        backdrop = now.backdrop if seen else None
        if backdrop:
            canvas.paste(cv2.convertScaleAbs(backdrop(), alpha=_BRIGHTNESS), self.box)
        else:
            canvas.block(self.box, theme.FIELD)
            if not foveate:
                self._saliency_and_fovea()  # beneath the targets, which so keep their colours
            for shapes, colour in self._targets(now.visible & seen):
                _draw_targets(canvas, shapes, colour)
            for left, top, right, bottom in self._to_page(now.scenery.reshape(-1, 2)).reshape(-1, 4).tolist():
                _draw_scenery(canvas, Box(left, top, right - left, bottom - top))
        if foveate:
            x, y = (self.gaze - self.box[:2]) * canvas.zoom
            radius = min(now.info.sharp_within * self.scale, _FAR) * canvas.zoom
            canvas.paste(foveate(canvas.picture(self.box), (x, y), radius), self.box)
        if backdrop or foveate:
            self._saliency_and_fovea()

    def _saliency_and_fovea(self) -> None:
        if "saliency" in self.page.layers:
            self.canvas.tint(_SALIENCY_OPACITY * self.now.saliency.clip(0, 1), self.box, theme.SALIENCY)
        _draw_fovea(self.canvas, self.gaze, self.now.info.sharp_within * self.scale)

    def _targets(self, chosen: Array) -> Iterator[tuple[Array, Colour]]:
        """Outlines and colours, back to front."""
        now, info = self.now, self.now.info
        radii = (now.radius * self.scale).clip(_SMALLEST_TARGET, _FAR)[:, None]
        kinds, colours = now.shape[chosen].tolist(), now.colour[chosen].tolist()
        shapes = {kind: _outlines(self.truth[chosen], radii[chosen], info.shapes[kind]) for kind in set(kinds)}
        for index in reversed(range(len(kinds))):
            yield shapes[kinds[index]][index], self._colour(colours[index])

    def _colour(self, number: int) -> Colour:
        return theme.TARGETS[self.now.info.colours[number]]

    def _unseen_truth(self) -> None:
        """What no camera would show: trails, hidden targets, those outside the frame, and each estimate's error."""
        canvas, now, alive = self.canvas, self.now, ~np.isnan(self.truth[:, 0])
        if "trails" in self.page.layers:
            paths = self._paths([each.truth for each in self.recent], [each.target_identity for each in self.recent])
            for number in set(now.colour[alive].tolist()):
                self._trails(paths[alive & (now.colour == number)], self._colour(number))
        for shapes, colour in self._targets(alive & ~now.visible):
            _draw_hidden_targets(canvas, shapes, colour)
        beyond = np.abs(self.truth - self._clamped(self.truth)).max(axis=1) > now.radius * self.scale
        for index in np.flatnonzero(beyond):
            self._pointer(self.truth[index], self._colour(now.colour[index]))
        if now.info.labelled and not self.crowded:
            count = min(len(self.truth), len(self.estimate))
            pairs = np.stack([self.truth[:count], self.estimate[:count]], axis=1)
            _draw_errors(canvas, pairs[np.hypot(*(pairs[:, 0] - pairs[:, 1]).T) > now.radius[:count] * self.scale])

    def _pointer(self, point: Array, colour: Colour) -> None:
        """An arrowhead at the edge, towards something outside the frame."""
        tip = self._clamped(point, 3)
        dx, dy = (point - tip) / np.hypot(*(point - tip))
        self.canvas.polygons(tip + np.array([(0, 0), (-11, 5), (-8, 0), (-11, -5)]) @ [(dx, dy), (-dy, dx)], colour)

    def _paths(self, positions: list[Array], identities: list[Array]) -> Array:
        """(n, points, 2), newest first, each as far back as it had the same holder."""
        paths, holders = self._to_page(positions[::-1]), np.array(identities[::-1])
        paths[holders != holders[0]] = np.nan
        paths[np.logical_or.accumulate(np.isnan(paths[..., 0]))] = np.nan
        return paths.swapaxes(0, 1)

    def _trails(self, paths: Array, colour: Colour) -> None:
        self.canvas.lines(paths, colour, 1.8, 0.5)

    def _reach_and_saccades(self) -> None:
        canvas, info = self.canvas, self.now.info
        _draw_reach(canvas, self.gaze, info.reach * self.scale)
        if "trails" in self.page.layers:
            fixations = self._to_page([each.gaze for each in self.recent[-_SACCADES - 1 :]])[::-1]
            for age in range(len(fixations) - 1):
                _draw_saccade(canvas, fixations[age : age + 2], _SACCADE_FADE**age)
        if self.now.goal != self.now.gaze:
            canvas.lines([self.gaze, self._to_page(self.now.goal)], theme.GAZE, 1.2, 0.6, dash=1.5)

    def _tracks(self) -> None:
        canvas, now, tracked = self.canvas, self.now, self.tracked
        updated = now.measured & ~np.isnan(now.predicted[:, 0])
        breadth = np.digitize(SIGMAS * now.sigma.max(axis=1) / max(now.info.width, now.info.height), _BROAD)
        for level in set(breadth[tracked & ~(self.crowded & (breadth > 1))].tolist()):
            alike = tracked & (breadth == level)
            _draw_posterior(canvas, self._ellipses(self.estimate[alike], now.sigma[alike]), _BROAD_FADE**level)
        _draw_prior(canvas, self._ellipses(self._to_page(now.predicted[updated]), now.predicted_sigma[updated]))
        _draw_estimates(canvas, self.estimate[tracked])
        if not self.crowded:
            self._numbers(np.flatnonzero(tracked))

    def _numbers(self, slots: Array) -> None:
        """Each goes at the first corner of its estimate that no other number has taken."""
        offset = min(0.75 * self.now.radius.max() * self.scale, 26) + 7
        corners = self._clamped(self.estimate[slots, None] + offset * _NUMBER_CORNERS, 9)
        chosen = corners[:, 0].copy()
        neighbours = _chebyshev_distances(self.estimate[slots], self.estimate[slots]) < 2 * offset + _NUMBER_SIZE
        for index in np.flatnonzero(np.tril(neighbours, -1).any(axis=1)):
            chosen[index] = corners[
                index, (_chebyshev_distances(corners[index], chosen[:index]) < _NUMBER_SIZE).any(axis=1).argmin()
            ]
        for slot, (x, y) in zip(slots.tolist(), chosen.tolist(), strict=True):
            attended = slot == self.now.attended
            self.canvas.text(str(slot), x + 1, y + 1, theme.PAGE, 11, "center", bold=attended)
            self.canvas.text(str(slot), x, y, theme.GAZE if attended else theme.INK, 11, "center", bold=attended)

    def _ellipses(self, centres: Array, sigmas: Array) -> Array:
        return _outlines(centres, np.minimum(SIGMAS * self.scale * sigmas, _FAR))


def _chebyshev_distances(some: Array, others: Array) -> Array:
    """(some, others) distances along whichever axis is the farther."""
    return np.asarray(np.maximum(abs(some[:, :1] - others[:, 0]), abs(some[:, 1:] - others[:, 1])))


def paint_legend(canvas: Canvas, box: Box, page: Page) -> None:
    has_scenery = len(page.panes[0].recent[-1].scenery) > 0
    canvas.reuse(
        (page.layers, has_scenery), box, lambda: _paint_symbols(canvas, box.centre[1], page.layers, has_scenery)
    )


def _paint_symbols(canvas: Canvas, y: float, layers: frozenset[Layer], has_scenery: bool) -> None:
    blue = theme.TARGETS["blue"]
    whole_truth = "truth" in layers and "foveated" not in layers
    slope = np.array([(-7, 5), (7, -5)])

    def swatch(at: Array) -> Box:
        return Box(at[0, 0] - 7, at[0, 1] - 7, 14, 14)

    entries: list[tuple[bool, str, Callable[[Array], None]]] = [
        (bool(layers & {"truth", "foveated"}), "target", lambda at: _draw_targets(canvas, _outlines(at, 7), blue)),
        (whole_truth, "hidden", lambda at: _draw_hidden_targets(canvas, _outlines(at, 6.5), blue)),
        (has_scenery, "scenery", lambda at: _draw_scenery(canvas, swatch(at))),
        (True, "estimate", lambda at: _draw_estimates(canvas, at)),
        (True, "95% region", lambda at: _draw_posterior(canvas, _outlines(at, (9, 6.5)))),
        (True, "before the look", lambda at: _draw_prior(canvas, _outlines(at, (9, 6.5)))),
        (True, "gaze", lambda at: _draw_crosshair(canvas, at, 0.55)),
        (True, "reach", lambda at: _draw_reach(canvas, at[0], 8)),
        ("trails" in layers, "saccade", lambda at: _draw_saccade(canvas, at + slope)),
        ("saliency" in layers, "saliency", lambda at: canvas.block(swatch(at), theme.SALIENCY)),
    ]
    shown = [(name, symbol, _SYMBOL + canvas.text_width(name) + _SPACE) for wanted, name, symbol in entries if wanted]
    x = (canvas.width - sum(width for *_, width in shown) + _SPACE) / 2
    for name, symbol, width in shown:
        symbol(np.array([(x + 9, y)]))
        canvas.text(name, x + _SYMBOL, y, theme.MUTED)
        x += width


@cache
def _ring(corners: int, radius: float = 1.0, turn: float = 0.0) -> Array:
    angles = 2 * np.pi * (np.arange(corners + 1) / corners + turn)
    return np.stack([radius * np.cos(angles), radius * np.sin(angles)], axis=-1)


def _outlines(centres: Array, radii: ArrayLike, shape: str = "circle") -> Array:
    """(n, points, 2) closed outlines. Radii are (n, 1), or (n, 2) for ellipses, or one for all."""
    radii = np.atleast_2d(radii)
    smooth = 4 * int(1.6 * radii.max(initial=2) ** 0.5 + 1)  # corners enough to pass for a curve
    return np.asarray(centres[:, None] + radii[:, None] * _ring(*_POLYGONS.get(shape, (smooth,))))


# The symbols that the scene and the legend share. Centres are (n, 2), and all lengths are in points.


def _draw_targets(canvas: Canvas, shapes: Array, colour: Colour) -> None:
    canvas.polygons(shapes, colour)


def _draw_hidden_targets(canvas: Canvas, shapes: Array, colour: Colour) -> None:
    canvas.lines(shapes, colour, 1.6)


def _draw_scenery(canvas: Canvas, box: Box) -> None:
    canvas.block(box, theme.SCENERY)


def _draw_estimates(canvas: Canvas, centres: Array) -> None:
    """The dark rim keeps them legible on a bright target."""
    canvas.lines(centres[:, None, None] + 4.8 * _CROSS, theme.PAGE, 3.2, 0.75)
    canvas.lines(centres[:, None, None] + 4.0 * _CROSS, theme.INK, 1.5)


def _draw_posterior(canvas: Canvas, ellipses: Array, strength: float = 1.0) -> None:
    canvas.lines(ellipses, theme.INK, 1.1, 0.75 * strength)


def _draw_prior(canvas: Canvas, ellipses: Array) -> None:
    canvas.lines(ellipses, theme.GAZE, 1.3, dash=3.5)


def _draw_errors(canvas: Canvas, segments: ArrayLike) -> None:
    canvas.lines(segments, theme.INK, 1.0, 0.55, dash=1.5)


def _draw_crosshair(canvas: Canvas, centre: Array, size: float = 1.0) -> None:
    canvas.lines(centre + size * _TICKS, theme.PAGE, 3.8, 0.6)  # or a yellow target would hide it
    canvas.lines(centre + size * _TICKS, theme.GAZE, 2.0)


def _draw_reach(canvas: Canvas, centre: Array, radius: float) -> None:
    if radius < 2 * (canvas.width + canvas.height):
        canvas.lines(_outlines(centre[None], radius), theme.GAZE, 1.2, 0.55)


def _draw_fovea(canvas: Canvas, centre: Array, radius: float) -> None:
    """A pool of light, as wide as the sensor sees sharply."""
    canvas.polygons(_outlines(centre[None], min(radius, canvas.width + canvas.height)), theme.GAZE, 0.1)


def _draw_saccade(canvas: Canvas, segment: ArrayLike, strength: float = 1.0) -> None:
    canvas.lines(segment, theme.GAZE, 0.8 + 0.7 * strength, 0.7 * strength)
