"""One scene: the truth, the belief over it, and the gaze over both."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike

from attention_env.drawing import marks, theme
from attention_env.drawing.canvas import Box, Canvas
from attention_env.drawing.snapshot import Array, Page, Snapshot
from attention_env.drawing.theme import Colour

SIGMAS = 2.448  # the radius of the ellipse that holds 95% of a two-dimensional normal distribution
_TRAIL = 25  # frames
_BROAD = (0.08, 0.16, 0.3)  # shares of the scene; past each an ellipse is fainter, so as not to bury the rest
_BRIGHTNESS = 0.75  # of a painted frame, so that thin lines show against it
_SACCADES = 4
_CROWD = 40  # tracks; past it, numbers, error lines and the broadest ellipses would bury the scene
_NUMBER = 14  # points that a number takes
_CORNERS = np.array([(1, -1), (-1, -1), (1, 1), (-1, 1)])
_SMALLEST_TARGET = 2.5  # points
_FAR = 20_000.0  # points; lengths stop here, since Agg and SDL count in 32 bits


class ScenePainter:
    def __init__(self, canvas: Canvas, box: Box, recent: Sequence[Snapshot], page: Page) -> None:
        self.canvas, self.box, self.page = canvas, box, page
        self.recent, self.now = recent[-_TRAIL:], recent[-1]
        self.scale = box.width / self.now.stage.width  # points per px
        self.truth, self.estimate = self._at(self.now.truth), self._at(self.now.estimate)
        self.gaze, self.tracked = self._at(self.now.gaze), ~np.isnan(self.estimate[:, 0])
        self.crowded = self.tracked.sum() > _CROWD

    def paint(self) -> None:
        canvas, layers = self.canvas, self.page.layers
        with canvas.inside(self.box):
            self._ground()
            self._looking()
            if "truth" in layers and "foveated" not in layers:
                self._unseen_truth()
            elif "trails" in layers:
                paths = self._paths([each.estimate for each in self.recent], [e.track_identity for e in self.recent])
                self._trails(paths, theme.MUTED)
            self._belief()
            marks.gaze(canvas, self.gaze)

    def _at(self, points: ArrayLike) -> Array:
        return np.asarray((np.multiply(points, self.scale) + self.box[:2]).clip(-_FAR, _FAR))

    def _within(self, points: Array, margin: float = 0.0) -> Array:
        """The nearest points that are `margin` inside the scene."""
        box = self.box
        return points.clip((box.left + margin, box.top + margin), (box.right - margin, box.bottom - margin))

    def _ground(self) -> None:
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
                self._light()  # beneath the targets, which so keep their colours
            for shapes, colour in self._targets(now.visible & seen):
                marks.targets(canvas, shapes, colour)
            for left, top, right, bottom in self._at(now.scenery.reshape(-1, 2)).reshape(-1, 4).tolist():
                marks.scenery(canvas, Box(left, top, right - left, bottom - top))
        if foveate:
            x, y = (self.gaze - self.box[:2]) * canvas.zoom
            radius = min(now.stage.sharp_within * self.scale, _FAR) * canvas.zoom
            canvas.paste(foveate(canvas.picture(self.box), (x, y), radius), self.box)
        if backdrop or foveate:
            self._light()

    def _light(self) -> None:
        if "saliency" in self.page.layers:
            self.canvas.tint(0.55 * self.now.saliency.clip(0, 1), self.box, theme.SALIENCY)
        marks.fovea(self.canvas, self.gaze, self.now.stage.sharp_within * self.scale)

    def _targets(self, chosen: Array) -> Iterator[tuple[Array, Colour]]:
        """Outlines and colours, back to front."""
        now, stage = self.now, self.now.stage
        radii = (now.radius * self.scale).clip(_SMALLEST_TARGET, _FAR)[:, None]
        kinds, colours = now.shape[chosen].tolist(), now.colour[chosen].tolist()
        shapes = {kind: marks.outlines(self.truth[chosen], radii[chosen], stage.shapes[kind]) for kind in set(kinds)}
        for index in reversed(range(len(kinds))):
            yield shapes[kinds[index]][index], self._colour(colours[index])

    def _colour(self, number: int) -> Colour:
        return theme.TARGETS[self.now.stage.colours[number]]

    def _unseen_truth(self) -> None:
        """What no camera would show: trails, hidden targets, those outside the frame, and each estimate's error."""
        canvas, now, alive = self.canvas, self.now, ~np.isnan(self.truth[:, 0])
        if "trails" in self.page.layers:
            paths = self._paths([each.truth for each in self.recent], [each.target_identity for each in self.recent])
            for number in set(now.colour[alive].tolist()):
                self._trails(paths[alive & (now.colour == number)], self._colour(number))
        for shapes, colour in self._targets(alive & ~now.visible):
            marks.hidden_targets(canvas, shapes, colour)
        beyond = np.abs(self.truth - self._within(self.truth)).max(axis=1) > now.radius * self.scale
        for index in np.flatnonzero(beyond):
            self._pointer(self.truth[index], self._colour(now.colour[index]))
        if now.stage.labelled and not self.crowded:
            count = min(len(self.truth), len(self.estimate))
            pairs = np.stack([self.truth[:count], self.estimate[:count]], axis=1)
            marks.errors(canvas, pairs[np.hypot(*(pairs[:, 0] - pairs[:, 1]).T) > now.radius[:count] * self.scale])

    def _pointer(self, point: Array, colour: Colour) -> None:
        """An arrowhead at the edge, towards something outside the frame."""
        tip = self._within(point, 3)
        dx, dy = (point - tip) / np.hypot(*(point - tip))
        self.canvas.polygons(tip + np.array([(0, 0), (-11, 5), (-8, 0), (-11, -5)]) @ [(dx, dy), (-dy, dx)], colour)

    def _paths(self, positions: list[Array], identities: list[Array]) -> Array:
        """(n, points, 2), newest first, each as far back as it had the same holder."""
        paths, holders = self._at(positions[::-1]), np.array(identities[::-1])
        paths[holders != holders[0]] = np.nan
        paths[np.logical_or.accumulate(np.isnan(paths[..., 0]))] = np.nan
        return paths.swapaxes(0, 1)

    def _trails(self, paths: Array, colour: Colour) -> None:
        self.canvas.lines(paths, colour, 1.8, 0.5)

    def _looking(self) -> None:
        canvas, stage = self.canvas, self.now.stage
        marks.reach(canvas, self.gaze, stage.reach * self.scale)
        if "trails" in self.page.layers:
            fixations = self._at([each.gaze for each in self.recent[-_SACCADES - 1 :]])[::-1]
            for age in range(len(fixations) - 1):
                marks.saccade(canvas, fixations[age : age + 2], 0.55**age)
        if self.now.goal != self.now.gaze:
            canvas.lines([self.gaze, self._at(self.now.goal)], theme.GAZE, 1.2, 0.6, dash=1.5)

    def _belief(self) -> None:
        canvas, now, tracked = self.canvas, self.now, self.tracked
        updated = now.measured & ~np.isnan(now.predicted[:, 0])
        breadth = np.digitize(SIGMAS * now.sigma.max(axis=1) / max(now.stage.width, now.stage.height), _BROAD)
        for level in set(breadth[tracked & ~(self.crowded & (breadth > 1))].tolist()):
            alike = tracked & (breadth == level)
            marks.corrected(canvas, self._ellipses(self.estimate[alike], now.sigma[alike]), 0.6**level)
        marks.predicted(canvas, self._ellipses(self._at(now.predicted[updated]), now.predicted_sigma[updated]))
        marks.estimates(canvas, self.estimate[tracked])
        if not self.crowded:
            self._numbers(np.flatnonzero(tracked))

    def _numbers(self, slots: Array) -> None:
        """Each goes at the first corner of its estimate that no other number has taken."""
        offset = min(0.75 * self.now.radius.max() * self.scale, 26) + 7
        corners = self._within(self.estimate[slots, None] + offset * _CORNERS, 9)
        chosen = corners[:, 0].copy()
        neighbours = _apart(self.estimate[slots], self.estimate[slots]) < 2 * offset + _NUMBER
        for index in np.flatnonzero(np.tril(neighbours, -1).any(axis=1)):
            chosen[index] = corners[index, (_apart(corners[index], chosen[:index]) < _NUMBER).any(axis=1).argmin()]
        for slot, (x, y) in zip(slots.tolist(), chosen.tolist(), strict=True):
            attended = slot == self.now.attended
            self.canvas.text(str(slot), x + 1, y + 1, theme.PAGE, 11, "center", bold=attended)
            self.canvas.text(str(slot), x, y, theme.GAZE if attended else theme.INK, 11, "center", bold=attended)

    def _ellipses(self, centres: Array, sigmas: Array) -> Array:
        return marks.outlines(centres, np.minimum(SIGMAS * self.scale * sigmas, _FAR))


def _apart(some: Array, others: Array) -> Array:
    """(some, others) distances along whichever axis is the farther."""
    return np.asarray(np.maximum(abs(some[:, :1] - others[:, 0]), abs(some[:, 1:] - others[:, 1])))
