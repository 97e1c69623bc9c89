"""Overlap, scenery and grid arithmetic that both the truth and the belief need. Lengths are in px."""

import math
from typing import Any

from attention_env.numerics.jit import inline_kernel
from attention_env.numerics.records import Index, Record, Rows

FEW = 24  # up to this many discs, trying all of them beats sorting


class Disc(Record):
    """The footprint of a target or a track. An absent one lies at x = infinity."""

    x: float
    y: float
    radius: float
    owner: Index


class Rectangle(Record):
    left: float
    top: float
    right: float
    bottom: float


class Grid(Record):
    columns: int
    rows: int
    cell_width: float
    cell_height: float
    columns_per_px: float
    rows_per_px: float


@inline_kernel
def clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@inline_kernel
def squared(dx: float, dy: float) -> float:
    return dx * dx + dy * dy


@inline_kernel
def _lens(apart: float) -> float:
    """The share common to two equal discs `apart` diameters apart; within 0.004 of the exact arc cosine form."""
    near = clip(1.0 - apart, 0.0, 1.0)
    return near * math.sqrt(near) * (1.227 - 0.227 * near)


@inline_kernel
def disc_overlap(distance: float, radius: float, other_radius: float) -> float:
    """The share of a disc that another covers. For unequal radii it is exact at both ends, and within 0.1 between."""
    smaller = min(radius, other_radius)
    return _lens((distance - abs(radius - other_radius)) * (0.5 / smaller)) * (smaller / radius) ** 2


@inline_kernel
def share_before(edge: float) -> float:
    """The share of a disc on the near side of a line `edge` radii past its centre.

    With a radius of 2σ this also serves as a cheap normal distribution function.
    """
    return 0.5 + math.copysign(0.5 - 0.5 * _lens(abs(edge)), edge)


@inline_kernel
def rectangle_overlap(box: Rectangle, inset: float, x: float, y: float, radius_x: float, radius_y: float) -> float:
    """The share of an ellipse inside a rectangle shrunk by `inset`. At a corner the axes are taken as independent."""
    left, right, top, bottom = box.left + inset - x, box.right - inset - x, box.top + inset - y, box.bottom - inset - y
    if max(max(left, -right) - radius_x, max(top, -bottom) - radius_y) >= 0.0 or box.right <= box.left:
        return 0.0
    across = share_before(right / radius_x) - share_before(left / radius_x)
    down = share_before(bottom / radius_y) - share_before(top / radius_y)
    return max(across, 0.0) * max(down, 0.0)


@inline_kernel
def chance_clear_of(
    scenery: Rows[Rectangle], hidden_above: float, x: float, y: float, sigma_x: float, sigma_y: float, radius: float
) -> float:
    """The chance that scenery does not hide a disc whose position is uncertain."""
    inset = 1.6 * radius * (hidden_above - 0.5)  # how far past an edge the centre is when the disc counts as hidden
    chance = 1.0
    for box in scenery:
        chance *= 1.0 - rectangle_overlap(box, inset, x, y, 2.0 * sigma_x, 2.0 * sigma_y)
    return chance


@inline_kernel
def reflect(position: float, low: float, high: float) -> tuple[float, float]:
    """A position mirrored back between two walls, and -1 if it now travels the other way, else 1."""
    if low <= position <= high:
        return position, 1.0
    span = max(high - low, 1e-9)
    along = (position - low) / (2.0 * span)
    along = (along - math.floor(along)) * 2.0 * span
    return (low + along, 1.0) if along <= span else (low + 2.0 * span - along, -1.0)


@inline_kernel
def forecast_visibility(
    scene: Any, scenery: Rows[Rectangle], x: float, y: float, sigma_x: float, sigma_y: float, radius: float
) -> float:
    """The chance that scenery does not hide a disc whose straight course ends at about (x, y).

    `scene` has a `width`, a `height`, `hidden_above`, and `bounces` if its walls fold that course back.
    """
    if scene.bounces:
        x, y = reflect(x, radius, scene.width - radius)[0], reflect(y, radius, scene.height - radius)[0]
    return chance_clear_of(scenery, scene.hidden_above, x, y, sigma_x, sigma_y, radius)


@inline_kernel
def cell_at(grid: Grid, x: float, y: float) -> int:
    """The cell under a point, counted along rows from the top left, or -1 outside the scene."""
    column, row = x * grid.columns_per_px, y * grid.rows_per_px
    if (min(column, row) >= 0.0) & (column < grid.columns) & (row < grid.rows):
        return int(row) * grid.columns + int(column)
    return -1


@inline_kernel
def cell_centre(grid: Grid, cell: int) -> tuple[float, float]:
    row, column = divmod(cell, grid.columns)
    return (column + 0.5) * grid.cell_width, (row + 0.5) * grid.cell_height


@inline_kernel
def sort_by_x(discs: Rows[Disc]) -> None:
    """Sort by x for `nearby`. An insertion sort, since the order hardly changes from frame to frame."""
    if len(discs) <= FEW:
        return
    for place in range(1, len(discs)):
        while place > 0 and discs[place].x < discs[place - 1].x:
            one, other = discs[place], discs[place - 1]
            one.x, other.x = other.x, one.x
            one.y, other.y = other.y, one.y
            one.radius, other.radius = other.radius, one.radius
            one.owner, other.owner = other.owner, one.owner
            place -= 1


@inline_kernel
def nearby(discs: Rows[Disc], x: float, reach: float, first: int) -> range:
    """The places, among lined-up discs, of at least all whose centres are within `reach` of `x`.

    A few discs are never sorted, so a place is then an owner, and only the `first` of them are given.
    """
    if len(discs) <= FEW:
        return range(first)
    return range(_first_from(discs, x - reach), _first_from(discs, x + reach))


@inline_kernel
def _first_from(discs: Rows[Disc], x: float) -> int:
    first, count = 0, len(discs)
    while count > 1:
        half = count >> 1
        first += half * (discs[first + half - 1].x < x)  # no branch to mispredict
        count -= half
    return max(first + (discs[first].x < x), 0)  # spares each use a test for a negative index
