"""Spending a detector's budget: which window to look at in each frame, or none.

The longer an object goes unseen, the more it costs in each frame, so the worth of a look grows with the square of the
wait. The window with the most worth for each pixel is taken, as soon as enough pixels have been saved up for it.
"""

import math
from typing import TYPE_CHECKING

import numpy as np

from attention_env.live.answers import Bounds
from attention_env.numerics.geometry import clip
from attention_env.numerics.jit import allocating_entry_kernel, as_records, entry_kernel, inline_kernel
from attention_env.numerics.records import Array, Record, Rows
from attention_env.tracking.belief import Track

_STEPS = 16  # along each side of the frame: where a window's edges can lie, and the cells of the map of arrivals
_NARROWEST = 2  # steps
_MOST_SAVED = 1.5  # frames' worth of pixels, so that a quiet spell buys no burst of looks
_LEAST_COST = 0.8  # of what has been saved: with one look a frame, a far smaller window would leave the rest unspent

_ARRIVAL_RATE = 0.02  # the worth of searching the whole frame, against that of looking at every track
_FEWEST = 4  # tracks that are added to their number for that, since an empty scene has arrivals too
_UNEXPECTED = 0.2  # the share of arrivals that is expected anywhere, whatever has been seen so far
_ARRIVAL_MEMORY = 0.99  # the weight that the map keeps at each arrival
_OVERDUE = 3.0  # whole frames' worth of pixels, after which a cell that has had none of them soon outranks all else
_FIRST_WAIT = 3.0  # seconds

_MARGIN, _MARGIN_SIGMAS = 0.15, 0.5  # around a track's box: a share of its sides, and of its uncertainty
_SLACK = 0.2  # the share of that which can be cut off before the track counts for nothing
_HALF_LOST, _FRESH_LOSS = 0.3, 0.2  # the error, in its own sides, that half loses a track; the loss just after a look
_LOSS_SECONDS = 2.5  # the wait that is as urgent as a whole loss

_ROUNDING = 1e-9
_FAR = 1e12  # px

if TYPE_CHECKING:
    CellShares = Array
else:
    CellShares = np.dtype((np.float64, _STEPS))  # the share of each column or row of cells


class Interest(Record):
    """A box that is worth seeing whole."""

    left: float
    top: float
    right: float
    bottom: float
    worth: float


class Extent(Record):
    """A window's extent along one axis."""

    start: int
    end: int
    low: float  # the start and the end, or far away at the frame's own edges, which cut nothing
    high: float
    share: float  # of the frame's side
    fixed: bool  # whether all have this length
    cells: CellShares


class WindowPlanner:
    """Chooses windows that hold `share` of the pixels a frame, on average.

    `window` fixes their width and height. A `second` is so many frames.
    """

    def __init__(self, size: tuple[int, int], share: float, window: tuple[int, int] | None, second: float) -> None:
        self._size, self._share, self._second = size, share, second
        window = window or (size if share == 1 else None)
        self._across, self._down = (_extents(size[axis], window[axis] if window else None) for axis in range(2))
        self._saved = 1.0 - share  # frames' worth of pixels, so that the first look may be a whole frame
        self._waits = np.full((_STEPS, _STEPS), _FIRST_WAIT)  # seconds since each cell was searched
        self._arrivals = np.zeros((_STEPS, _STEPS))  # where tracks have begun

    def advance(self, dt: float) -> None:
        """Go on to the next frame, `dt` usual frames later."""
        self._saved = min(self._saved + self._share, _MOST_SAVED)
        self._waits += dt / self._second

    def best_window(
        self, tracks: Array, camera: tuple[float, float], moving: Array | None, point: tuple[float, float] | None
    ) -> Bounds:
        """Among those that hold any `point`. It may cost more than has been saved.

        `camera` is the variance that all (slots,) `tracks` share, and `moving` any (n, 4) boxes of the periphery.
        """
        if len(self._across) == len(self._down) == 1:
            return 0, 0, *self._size
        interests = Interest.zeros(len(tracks))
        interests = interests[: _list_tracks(tracks, camera, self._second, interests)]
        expected = (1 - _UNEXPECTED) * self._arrivals / (self._arrivals.sum() or 1) + _UNEXPECTED / _STEPS**2
        unseen = _ARRIVAL_RATE * (len(interests) + _FEWEST) * expected * self._waits**2
        unseen *= 1 + np.minimum(self._waits * self._second * self._share / _OVERDUE, 100) ** 4
        if moving is not None and len(moving):
            waits = self.waits_at((moving[:, :2] + moving[:, 2:]) / 2) / self._second
            interests = np.append(interests, as_records(np.column_stack([moving, waits**2]), Interest.dtype))
        across, down = self._across, self._down
        if point is not None:
            across, down = _holding(across, point[0]), _holding(down, point[1])
        column, row = _best_pair(interests, unseen, across, down, _LEAST_COST * self._saved)
        (left, right), (top, bottom) = across[column].item()[:2], down[row].item()[:2]
        return left, top, right, bottom

    def pay_for(self, box: Bounds) -> bool:
        """Returns whether enough had been saved."""
        cost = (box[2] - box[0]) * (box[3] - box[1]) / math.prod(self._size)
        if cost > self._saved + _ROUNDING:
            return False
        self._saved -= cost
        return True

    def note_look(self, box: Bounds, newcomers: Array) -> None:
        """`newcomers` are the (n, 4) boxes at which the look started tracks."""
        _note_look(self._size, np.array(box, np.float64), np.ascontiguousarray(newcomers), self._waits, self._arrivals)

    def waits_at(self, points: Array) -> Array:
        """The frames since each of (n, 2) points was in a window."""
        column, row = np.minimum(np.maximum(points / self._size * _STEPS, 0), _STEPS - 1).astype(int).T
        return np.asarray(self._waits[row, column] * self._second)


@entry_kernel
def _note_look(size: tuple[int, int], box: Array, newcomers: Array, waits: Array, arrivals: Array) -> None:
    width, height = size
    for row in range(_STEPS):
        for column in range(_STEPS):
            waits[row, column] *= 1.0 - _overlap(box[0], box[2], width, column) * _overlap(box[1], box[3], height, row)
            for index in range(len(newcomers)):
                left, top = newcomers[index, 0] - 1.0, newcomers[index, 1] - 1.0  # so that a point covers something
                right, bottom = newcomers[index, 2] + 1.0, newcomers[index, 3] + 1.0
                cells = (right - left) * (bottom - top) * _STEPS**2 / (width * height)
                share = _overlap(left, right, width, column) * _overlap(top, bottom, height, row) / cells
                arrivals[row, column] = _ARRIVAL_MEMORY * arrivals[row, column] + share


@inline_kernel
def _overlap(start: float, end: float, length: int, cell: int) -> float:
    """The share of a column or a row of cells that lies from `start` to `end`, along a side of this `length`."""
    return max(min(end * _STEPS / length, cell + 1.0) - max(start * _STEPS / length, float(cell)), 0.0)


@entry_kernel
def _list_tracks(tracks: Rows[Track], camera: tuple[float, float], second: float, out: Rows[Interest]) -> int:
    """Returns how many. `camera` is the variance, along x and y, that all tracks share."""
    count = 0
    for track in tracks:
        if track.alive:
            width, height = track.appearance.width or 2.0 * track.radius, track.appearance.height or 2.0 * track.radius
            sigma_x, sigma_y = math.sqrt(track.x.cov.pp + camera[0]), math.sqrt(track.y.cov.pp + camera[1])
            half_width = (0.5 + _MARGIN) * width + _MARGIN_SIGMAS * sigma_x
            half_height = (0.5 + _MARGIN) * height + _MARGIN_SIGMAS * sigma_y
            error, wait = math.hypot(sigma_x / width, sigma_y / height), track.since_looked / second
            loss = 0.0 if track.strikes else max(error / (error + _HALF_LOST) - _FRESH_LOSS, 0.0)
            interest = out[count]
            interest.left, interest.right = track.x.position - half_width, track.x.position + half_width
            interest.top, interest.bottom = track.y.position - half_height, track.y.position + half_height
            interest.worth = track.existence * wait * (wait + _LOSS_SECONDS * loss)
            count += 1
    return count


def _extents(length: int, fixed: int | None) -> Array:
    """Every Extent that a window can have along one side of the frame."""
    if fixed:
        starts = np.unique(np.linspace(0, length - fixed, 2 * _STEPS + 1).round())
        ends = starts + fixed
    else:
        edges = np.linspace(0, length, _STEPS + 1)
        first, last = np.triu_indices(_STEPS + 1, _NARROWEST)
        starts, ends = np.floor(edges[first]), np.ceil(edges[last])
    extents: Array = Extent.zeros(len(starts))
    extents["start"], extents["end"], extents["share"] = starts, ends, (ends - starts) / length
    extents["low"], extents["high"] = np.where(starts > 0, starts, -_FAR), np.where(ends < length, ends, _FAR)
    extents["fixed"] = bool(fixed)
    extents["cells"] = [
        [_overlap(*extent, length, cell) for cell in range(_STEPS)] for extent in zip(starts, ends, strict=True)
    ]
    return extents


def _holding(extents: Array, position: float) -> Array:
    """The extents that hold a position or, failing that, come nearest to it."""
    gaps = np.maximum(np.maximum(extents["start"] - position, position - extents["end"]), 0)
    return np.asarray(extents[gaps == gaps.min()])


@allocating_entry_kernel
def _best_pair(
    interests: Rows[Interest], unseen: Array, across: Rows[Extent], down: Rows[Extent], least_cost: float
) -> tuple[int, int]:
    """The extents of the window with the most worth for its cost. `unseen` is each cell's worth."""
    # A thing's worth in a window is a product of one share across and one down. Each row of cells is one thing.
    count = len(interests)
    worth_across = np.zeros((count + _STEPS, len(across)), np.float32)
    for column in range(len(across)):
        for index in range(count):
            interest = interests[index]
            worth_across[index, column] = interest.worth * _wholeness(across[column], interest.left, interest.right)
        for y in range(_STEPS):
            for x in range(_STEPS):
                worth_across[count + y, column] += unseen[y, x] * across[column].cells[x]

    best, highest, worth = (0, 0), -1.0, np.empty(len(across), np.float32)
    for row in range(len(down)):
        for column in range(len(across)):
            worth[column] = 0.0
        for index in range(count + _STEPS):
            if index < count:
                share = _wholeness(down[row], interests[index].top, interests[index].bottom)
            else:
                share = down[row].cells[index - count]
            if share > 0.0:
                for column in range(len(across)):
                    worth[column] += np.float32(share) * worth_across[index, column]
        for column in range(len(across)):
            cost = max(across[column].share * down[row].share, least_cost)
            if worth[column] > highest * cost:
                best, highest = (column, row), worth[column] / cost
    return best


@inline_kernel
def _wholeness(extent: Extent, start: float, end: float) -> float:
    """1 where the extent holds all from `start` to `end`, or as much as it can, and falling quickly to 0."""
    most = min(end - start, extent.end - extent.start) if extent.fixed else end - start
    inside = (min(end, extent.high) - max(start, extent.low)) / most
    return clip(1.0 - (1.0 - inside) / _SLACK, 0.0, 1.0)
