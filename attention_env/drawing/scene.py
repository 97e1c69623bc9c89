"""One scene: the truth, the tracks over it and the sensors over both."""

from collections.abc import Callable, Iterator, Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike

from attention_env.drawing import symbols, theme
from attention_env.drawing.canvas import Box, Canvas
from attention_env.drawing.snapshot import Array, Components, Page, Snapshot, sensor_name
from attention_env.drawing.symbols import outlines
from attention_env.drawing.theme import Colour

SIGMAS = 2.448  # the radius of the ellipse that holds 95% of a two-dimensional normal distribution
_TRAIL = 25  # frames
_BROAD = (0.08, 0.16, 0.3)  # shares of the scene; past each an ellipse is fainter, so as not to bury the rest
_BROAD_FADE = 0.6  # of its opacity is left to an ellipse past each of those
_TENTATIVE_FADES = 2  # the ellipse of a track that is not scored is as faint as one past so many more
_SALIENCY_OPACITY = 0.55  # at the most, so that targets show through
_SACCADES, _SACCADE_FADE = 4, 0.55  # how many are drawn, over all sensors, and the strength of each beside the next
_BRIGHTNESS = 0.75  # of a painted frame, so that thin lines show against it
_CROWD = 40  # tracks; past it, most numbers, error lines and the broadest ellipses would bury the scene
_NUMBER_SIZE = 14  # points that a number takes
_NUMBER_CORNERS = np.array([(1, -1), (-1, -1), (1, 1), (-1, 1)])
_SMALLEST_TARGET = 2.5  # points
_FAR = 20_000.0  # points; lengths stop here, since Agg and SDL count in 32 bits
_WEIGHTS = (0.02, 0.15, 0.5)  # of a component: below the first it is left out, and past each it is bolder
_SMALLEST_COMPONENT = 7.0  # points from its estimate; any nearer, it would only smudge the cross
_MOST_NAMED_SENSORS = 26  # a badge holds one letter
_BADGE_OFFSET = (0, 27)  # points from a gaze to its badge; the sign of rest is opposite


class ScenePainter:
    def __init__(self, canvas: Canvas, box: Box, recent: Sequence[Snapshot], page: Page) -> None:
        self.canvas, self.box, self.page = canvas, box, page
        self.recent, self.now = recent[-_TRAIL:], recent[-1]
        self.scale = box.width / self.now.info.width  # points per px
        self._origin = np.array(box[:2])
        self.truth, self.estimate = self._to_page(self.now.truth), self._to_page(self.now.estimate)
        self.gaze, self.tracked = self._to_page(self.now.gaze), ~np.isnan(self.estimate[:, 0])
        self.crowded, self.looking = self.tracked.sum() > _CROWD, ~self.now.resting
        self.areas = {turn: self._to_page(np.reshape(area, (2, 2))) for turn, area in self.now.info.areas.items()}

    def paint(self) -> None:
        canvas, layers = self.canvas, self.page.layers
        with canvas.inside(self.box):
            self._background()
            self._areas()
            self._reach_and_saccades()
            if "truth" in layers and "foveated" not in layers:
                self._unseen_truth()
            elif "trails" in layers:
                paths = self._paths([each.estimate for each in self.recent], [e.track_identity for e in self.recent])
                self._trails(paths, theme.MUTED)
            self._tracks()
            self._gazes()

    def _to_page(self, points: ArrayLike) -> Array:
        return np.asarray(np.minimum(np.maximum(np.multiply(points, self.scale) + self._origin, -_FAR), _FAR))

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
                symbols.draw_targets(canvas, shapes, colour)
            for left, top, right, bottom in self._to_page(now.scenery.reshape(-1, 2)).reshape(-1, 4).tolist():
                symbols.draw_scenery(canvas, Box(left, top, right - left, bottom - top))
        if foveate:
            canvas.paste(self._foveated(foveate), self.box)
        if backdrop or foveate:
            self._saliency_and_fovea()

    def _foveated(self, foveate: Callable[[Array, tuple[float, float], float], Array]) -> Array:
        """The scene so far, with each pixel as the sensor that sees it most sharply does."""
        picture, zoom = self.canvas.picture(self.box), self.canvas.zoom
        gazes = (self.gaze[self.looking] - self.box[:2]) * zoom
        radii = np.minimum(self.now.info.sharp_within[self.looking] * self.scale, _FAR) * zoom
        if len(gazes) < 2:
            return foveate(picture, tuple(gazes[0]), radii[0]) if len(gazes) else foveate(picture, (-_FAR, -_FAR), 1)
        down, across = np.ogrid[: picture.shape[0], : picture.shape[1]]
        seen, least = picture.copy(), np.full(picture.shape[:2], np.inf)
        for (x, y), radius in zip(gazes.tolist(), radii.tolist(), strict=True):
            eccentricity = ((across - x) / radius) ** 2 + ((down - y) / radius) ** 2
            cv2.copyTo(foveate(picture, (x, y), radius), (eccentricity < least).view(np.uint8), seen)
            least = np.minimum(least, eccentricity)
        return seen

    def _saliency_and_fovea(self) -> None:
        if "saliency" in self.page.layers:
            self.canvas.tint(_SALIENCY_OPACITY * self.now.saliency.clip(0, 1), self.box, theme.SALIENCY)
        symbols.draw_foveae(self.canvas, self._discs(self.now.info.sharp_within, self.looking))

    def _targets(self, chosen: Array) -> Iterator[tuple[Array, Colour]]:
        """Outlines and colours, back to front."""
        if not chosen.any():
            return
        now, info = self.now, self.now.info
        radii = (now.radius * self.scale).clip(_SMALLEST_TARGET, _FAR)[:, None]
        kinds, colours = now.shape[chosen].tolist(), now.colour[chosen].tolist()
        shapes = {kind: outlines(self.truth[chosen], radii[chosen], info.shapes[kind]) for kind in set(kinds)}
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
            symbols.draw_hidden_targets(canvas, shapes, colour)
        beyond = np.abs(self.truth - self._clamped(self.truth)).max(axis=1) > now.radius * self.scale
        for index in np.flatnonzero(beyond):
            self._pointer(self.truth[index], self._colour(now.colour[index]))
        if now.info.labelled and not self.crowded:
            count = min(len(self.truth), len(self.estimate))
            pairs = np.stack([self.truth[:count], self.estimate[:count]], axis=1)
            symbols.draw_errors(
                canvas, pairs[np.hypot(*(pairs[:, 0] - pairs[:, 1]).T) > now.radius[:count] * self.scale]
            )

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

    def _discs(self, radii: Array, sensors: Array) -> Array:
        """Outlines around the gazes of the chosen sensors, each cut to its area. `radii` is (sensors,) px."""
        discs = outlines(self.gaze, np.minimum(radii[:, None] * self.scale, self.box.width + self.box.height))
        for turn, corners in self.areas.items():
            discs[turn] = discs[turn].clip(*corners)
        return np.asarray(discs[sensors])

    def _areas(self) -> None:
        """Sensors that have the same area share its frame."""
        sharing: dict[tuple[float, ...], list[str]] = {}
        for turn, corners in self.areas.items():
            sharing.setdefault(tuple(self._clamped(corners, 1.5).ravel()), []).append(sensor_name(turn))
        for (left, top, right, bottom), names in sharing.items():
            symbols.draw_area(self.canvas, Box(left, top, right - left, bottom - top))
            if 1 < len(self.gaze) <= _MOST_NAMED_SENSORS:
                for y in (top + 11, bottom - 11):
                    self.canvas.text(" ".join(names), left + 5, y, theme.GAZE, 11)
                    self.canvas.text(" ".join(names), right - 5, y, theme.GAZE, 11, "midright")

    def _reach_and_saccades(self) -> None:
        canvas, now = self.canvas, self.now
        limited = now.info.reach * self.scale < self.box.width + self.box.height
        symbols.draw_reach(canvas, self._discs(now.info.reach, self.looking & limited))
        if "trails" in self.page.layers:
            drawn = max(_SACCADES // len(self.gaze), 1)
            fixations = self._to_page([each.gaze for each in self.recent[-drawn - 1 :]])[::-1].swapaxes(0, 1)
            for age in range(fixations.shape[1] - 1):
                strength = _SACCADE_FADE ** (age + (len(self.gaze) > 1))
                symbols.draw_saccades(canvas, fixations[:, age : age + 2], strength)
        if (travelling := (now.goal != now.gaze).any(axis=1)).any():
            ways = np.stack([self.gaze, self._to_page(now.goal)], axis=1)
            canvas.lines(ways[travelling], theme.GAZE, 1.2, 0.6, dash=1.5)

    def _gazes(self) -> None:
        canvas, steered = self.canvas, self.page.steered
        if not self.looking.all():
            symbols.draw_crosshairs(canvas, self.gaze[~self.looking], colour=theme.MUTED)
            symbols.draw_resting(canvas, self._clamped(self.gaze[~self.looking] - _BADGE_OFFSET, 9))
        symbols.draw_crosshairs(canvas, self.gaze[self.looking])
        if steered >= 0:
            canvas.lines(outlines(self.gaze[[steered]], 16), theme.GAZE, 2.0)
        if 1 < len(self.gaze) <= _MOST_NAMED_SENSORS:
            places = self._clamped(self.gaze + _BADGE_OFFSET, 9)
            before = np.tril(_chebyshev_distances(places, places) < _NUMBER_SIZE, -1).sum(axis=1)  # on the same spot
            for turn, (x, y) in enumerate(places.tolist()):
                symbols.draw_badge(canvas, sensor_name(turn), x + (symbols.BADGE + 1) * before[turn], y)

    def _tracks(self) -> None:
        canvas, now, tracked = self.canvas, self.now, self.tracked
        updated = now.measured & ~np.isnan(now.predicted[:, 0])
        if now.components and "components" in self.page.layers:
            self._components(now.components)
        breadth = self._breadth(now.sigma) + _TENTATIVE_FADES * ~now.reported
        for level in set(breadth[tracked & ~(self.crowded & (breadth > 1))].tolist()):
            alike = tracked & (breadth == level)
            symbols.draw_posterior(
                canvas, self._ellipses(self.estimate[alike], now.sigma[alike]), _BROAD_FADE ** (level + self.crowded)
            )
        symbols.draw_prior(canvas, self._ellipses(self._to_page(now.predicted[updated]), now.predicted_sigma[updated]))
        if (tentative := tracked & ~now.reported).any():
            symbols.draw_tentative(canvas, self.estimate[tentative])
        symbols.draw_estimates(canvas, self.estimate[now.reported])
        if now.info.weighted:
            symbols.draw_importance(canvas, self.estimate[now.important], self._clearance + 3)
        attended = now.attended[now.attended >= 0]
        self._numbers(np.unique(attended[tracked[attended]]) if self.crowded else np.flatnonzero(tracked))

    def _breadth(self, sigmas: Array) -> Array:
        """(n,) how many of `_BROAD` each ellipse passes."""
        shares = SIGMAS * sigmas.max(axis=1) / max(self.now.info.width, self.now.info.height)
        return np.asarray(np.digitize(shares, _BROAD))

    def _components(self, components: Components) -> None:
        """Each out to one σ, so that they stay apart, and tied to the estimate that they make up."""
        slot, weight, mean, sigma = components
        centres, radii = self._to_page(mean), np.minimum(self.scale * sigma, _FAR)
        extent = (abs(centres - self.estimate[slot]) + radii).max(axis=1)
        boldness = np.digitize(weight, _WEIGHTS)
        shown = (boldness > self.crowded) & (extent > _SMALLEST_COMPONENT)
        faintness = len(_WEIGHTS) - boldness + self._breadth(sigma / SIGMAS)
        for level in sorted(set(faintness[shown].tolist()), reverse=True):
            alike = shown & (faintness == level)
            spokes = np.stack([self.estimate[slot[alike]], centres[alike]], axis=1)
            symbols.draw_components(self.canvas, outlines(centres[alike], radii[alike]), spokes, _BROAD_FADE**level)

    @property
    def _clearance(self) -> float:
        """Points from an estimate, along both axes, at which a mark is clear of the target."""
        return float(min(0.75 * self.now.radius.max() * self.scale, 26) + 7)

    def _numbers(self, slots: Array) -> None:
        """Each goes at the first corner of its estimate that is clear of the estimates and of earlier numbers."""
        offset, attended_slots, centres = self._clearance, self.now.attended.tolist(), self.estimate[slots]
        corners = self._clamped(centres[:, None] + offset * _NUMBER_CORNERS, 9)
        covered = (_chebyshev_distances(corners.reshape(-1, 2), centres) < offset - 1).any(axis=1).reshape(-1, 4)
        chosen = corners[np.arange(len(slots)), covered.argmin(axis=1)]
        neighbours = _chebyshev_distances(centres, centres) < 2 * offset + _NUMBER_SIZE
        for index in np.flatnonzero(np.tril(neighbours, -1).any(axis=1)):
            taken = (_chebyshev_distances(corners[index], chosen[:index]) < _NUMBER_SIZE).any(axis=1)
            chosen[index] = corners[index, (2 * taken + covered[index]).argmin()]
        for slot, (x, y) in zip(slots.tolist(), chosen.tolist(), strict=True):
            attended = slot in attended_slots
            colour = theme.GAZE if attended else theme.INK if self.now.reported[slot] else theme.MUTED
            symbols.draw_name(self.canvas, self.now.track_name(slot), x, y, colour, bold=attended)

    def _ellipses(self, centres: Array, sigmas: Array) -> Array:
        return outlines(centres, np.minimum(SIGMAS * self.scale * sigmas, _FAR))


def _chebyshev_distances(some: Array, others: Array) -> Array:
    """(some, others) distances along whichever axis is the farther."""
    return np.asarray(np.maximum(abs(some[:, :1] - others[:, 0]), abs(some[:, 1:] - others[:, 1])))
