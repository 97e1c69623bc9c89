"""From a map to a mask, and from a mask to objects."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from attention_env.vision.arrays import Array, Map, Mask, Shape, rescale_points, to_bytes

_FAINTEST = 0.3  # saliency; the noise of an empty scene stays below it
_JAGGEDNESS = 0.05  # pixels² of elongation for each pixel of radius: what the pixel grid lends to a true disc
_OUTLINE_TOLERANCE, _INSET = 0.8, 0.3  # pixels: how far a disc's outline strays from a circle, and lies inside its hull
_SECTOR = 2.0  # pixels of arc, in which an outline along it has at least one point
_LEAST_ARC, _LEAST_ROUND = 2.4, 0.45  # radians, and share of the outline, that make a disc; polygons reach neither
_NARROWEST = 4  # pixels; no narrower piece is cut off a region


@dataclass(frozen=True)
class Blobs:
    """Connected regions, largest first, in pixels."""

    centroids: Array  # (n, 2) x, y; the centre of the top-left pixel is (0, 0)
    areas: Array  # (n,)
    boxes: Array  # (n, 4) left, top, width, height; the top-left pixel alone is (0, 0, 1, 1)
    elongations: Array  # (n,) pixels²: the variance along the long axis less that along the short one
    means: Array  # (n, planes)

    def __len__(self) -> int:
        return len(self.areas)

    def __getitem__(self, chosen: Array) -> "Blobs":
        return Blobs(
            self.centroids[chosen], self.areas[chosen], self.boxes[chosen], self.elongations[chosen], self.means[chosen]
        )

    @property
    def radii(self) -> Array:
        """(n,) of discs of the same areas."""
        return np.asarray(np.sqrt(self.areas / np.pi))

    @property
    def lopsidedness(self) -> Array:
        """(n,) pixels²: the elongation that the pixel grid does not explain."""
        return np.asarray(np.maximum(self.elongations - _JAGGEDNESS * self.radii, 0))

    def rescaled(self, old: Shape, new: Shape) -> "Blobs":
        """The same blobs after a picture of shape `old` is resized to `new`."""
        scale = np.divide(new[1::-1], old[1::-1])
        centroids, boxes = rescale_points(self.centroids, old, new), self.boxes * np.tile(scale, 2)
        return Blobs(centroids, self.areas * scale.prod(), boxes, self.elongations * scale.prod(), self.means)


def otsu_threshold(saliency: Map) -> float:
    """The level that best splits a map from 0 to 1 in two (Otsu 1979). Salient pixels lie above it."""
    level, _ = cv2.threshold(to_bytes(saliency), 0, 1, cv2.THRESH_OTSU)
    return (level + 0.5) / 255


def own_threshold(saliency: Map) -> float:
    """Otsu's threshold, with a floor: Otsu splits any map, even the noise of an empty scene."""
    return max(otsu_threshold(saliency), _FAINTEST)


def label(mask: Mask) -> tuple[int, Array]:
    """Number the 8-connected regions from 1, the rest being 0. Returns how many labels there are, and the labels."""
    return cv2.connectedComponents(mask.view(np.uint8))


def find_blobs(mask: Mask, weights: Map | None = None, min_area: float = 0, planes: Sequence[Array] = ()) -> Blobs:
    """The 8-connected regions of a mask, with the mean of each of `planes` over each.

    Positive `weights`, such as the map itself, sharpen the centroids.
    """
    mask = mask.astype(bool, copy=False)
    count, labels = label(mask)
    inside = np.flatnonzero(mask)
    if not len(inside):
        return Blobs(*(np.zeros((0, *shape)) for shape in ((2,), (), (4,), (), (len(planes),))))
    # With the pixels sorted by region, each sum over the regions is one call.
    owners = labels.ravel()[inside]
    inside, areas = inside[owners.argsort(kind="stable")], np.bincount(owners, minlength=count)[1:]
    starts = areas.cumsum() - areas
    y, x = np.divmod(inside, mask.shape[1])
    terms = np.array([np.ones(len(x)), x, y, x * x - y * y, x * y, *(plane.ravel()[inside] for plane in planes)])
    if weights is not None:
        terms *= weights.ravel()[inside]
    sums = np.add.reduceat(terms, starts, axis=1)
    means = sums[1:] / sums[0]
    cx, cy, squares, product = means[:4]
    elongations = np.hypot(squares - cx * cx + cy * cy, 2 * (product - cx * cy))
    left, right = np.minimum.reduceat(x, starts), np.maximum.reduceat(x, starts)
    boxes = np.array([left, y[starts], right + 1 - left, y[starts + areas - 1] + 1 - y[starts]], float)
    kept = np.argsort(-areas, kind="stable")[: np.count_nonzero(areas >= min_area)]
    return Blobs(means[:2].T, areas.astype(float), boxes.T, elongations, means[4:].T)[kept]


def part_classes(mask: Mask, classes: Array) -> Mask:
    """Clear the pixels that touch one of another class, so that each region is of one. `classes` is uint8."""
    inside, square = mask.view(np.uint8) * np.uint8(255), np.ones((3, 3), np.uint8)
    highest, lowest = cv2.dilate(classes & inside, square), cv2.erode(classes | ~inside, square)
    return np.asarray(mask & (highest == lowest))


def complete_shapes(blobs: Blobs, mask: Mask) -> Blobs:
    """Undo what hiding a part does to each lopsided blob, as far as its outline allows.

    One that shows enough of a circle becomes that disc. Any other moves to the centre of the smallest circle around
    it, which for a regular polygon stays put while opposite corners show.
    """
    centres, areas, elongations = blobs.centroids.copy(), blobs.areas.copy(), blobs.elongations.copy()
    for index in np.flatnonzero(blobs.lopsidedness):
        left, top, width, height = blobs.boxes[index].astype(int)
        window = mask[top : top + height, left : left + width].view(np.uint8)
        outlines, _ = cv2.findContours(window, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE, offset=(left, top))
        outline = max(outlines, key=len)[:, 0]  # other blobs may reach into its box
        centre, radius = _fit_circle(cv2.convexHull(outline)[:, 0])  # a bite or a cut adds no corner to the hull
        on_circle = np.abs(np.hypot(*(outline - centre).T) - radius + _INSET) < _OUTLINE_TOLERANCE
        sectors = np.unique(np.arctan2(*(outline[on_circle] - centre).T) * radius // _SECTOR)
        if _SECTOR * len(sectors) > _LEAST_ARC * radius and on_circle.mean() > _LEAST_ROUND:
            centres[index], areas[index], elongations[index] = centre, np.pi * radius**2, 0
        else:
            centres[index], _ = cv2.minEnclosingCircle(outline)
    return replace(blobs, centroids=centres, areas=areas, elongations=elongations)


def _fit_circle(points: Array) -> tuple[Array, float]:
    """The centre and radius of the least-squares circle through (n, 2) points (Kåsa 1976)."""
    mean = points.mean(axis=0)
    offsets = points - mean
    centre = np.linalg.lstsq(2 * offsets, (offsets**2).sum(axis=1))[0]
    return mean + centre, float(np.hypot(*(offsets - centre).T).mean())


def part_neighbours(mask: Mask, neck: float = 0.6) -> Mask:
    """Cut each region at the column where it thins to under `neck` of its height on both sides.

    Objects that touch side by side come apart. Rows are never cut: a neck or a waist does not make two people.
    """
    parted = mask.copy()
    _, labels = label(mask)
    for outline in cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        left, top, width, height = cv2.boundingRect(outline)
        x, y = outline.ravel()[:2]
        box = np.s_[top : top + height, left : left + width]
        region = labels[box] == labels[y, x]
        for column in _necks(region.sum(axis=0), neck):
            parted[box][region[:, column], column] = False
    return parted


def _necks(heights: Array, neck: float) -> list[int]:
    if len(heights) <= 2 * _NARROWEST:
        return []
    shoulders = np.minimum(np.maximum.accumulate(heights), np.maximum.accumulate(heights[::-1])[::-1])
    thinness = np.where(2 * shoulders >= heights.max(), heights / shoulders, 1)  # a limb is no neighbour
    cut = _NARROWEST + int(thinness[_NARROWEST:-_NARROWEST].argmin())
    if thinness[cut] >= neck:
        return []
    return [*_necks(heights[:cut], neck), cut, *(cut + 1 + column for column in _necks(heights[cut + 1 :], neck))]
