"""The cheapest pairing of rows with columns, where only some pairs are allowed and a row may stay single."""

import math
from typing import Any

import numpy as np

from attention_env.numerics.jit import allocating_kernel, inline_kernel
from attention_env.numerics.records import Index, Record, Rows

UNASSIGNED = -1


class Option(Record):
    """A pair that is allowed."""

    row: int
    column: Index
    cost: float


class Column(Record):
    row: int  # its partner, or UNASSIGNED
    option: Index  # by which it has that partner
    price: float
    # In the search for one row's place:
    distance: float
    settled: bool
    offer: Index  # the option by which it was reached
    vacated: int  # the column that the offer's row would leave, or UNASSIGNED
    reached: Index  # the columns that the search has reached are listed here, one in each record


OPTION, _COLUMN = Option.dtype, Column.dtype


@allocating_kernel
def assign(options: Rows[Option], count: int, width: int, single_cost: float) -> Any:
    """The `width` columns, paired so that the total cost is least. The first `count` options are grouped by row.

    This is the Hungarian method by shortest augmenting paths, which here costs time only where options compete.
    """
    columns: Any = np.empty(width, _COLUMN)
    for column in columns:
        column.row, column.price, column.distance, column.settled = UNASSIGNED, 0.0, math.inf, False
    first, best, least = 0, UNASSIGNED, single_cost
    for index in range(count):
        cost = options[index].cost - columns[options[index].column].price
        best, least = index if cost < least else best, min(cost, least)
        if index + 1 == count or options[index + 1].row != options[index].row:
            if best != UNASSIGNED:
                column = columns[options[best].column]
                if column.row == UNASSIGNED:  # the usual case, with no path to search for
                    column.row, column.option = options[best].row, best
                else:
                    _place(options, count, first, single_cost, columns)
            first, best, least = index + 1, UNASSIGNED, single_cost
    return columns


@inline_kernel
def _place(options: Rows[Option], count: int, first: int, single_cost: float, columns: Rows[Column]) -> None:
    """Add the row whose options start at `first`, moving others along if that is cheapest."""
    reached, vacated, so_far = 0, UNASSIGNED, 0.0
    released, release_distance = UNASSIGNED, single_cost  # the best way yet that ends with a row staying single
    while True:
        for index in range(first, count):
            option = options[index]
            if option.row != options[first].row:
                break
            column = columns[option.column]
            distance = so_far + option.cost - column.price
            if distance < column.distance and not column.settled:
                if column.distance == math.inf:
                    columns[reached].reached = option.column
                    reached += 1
                column.distance, column.offer, column.vacated = distance, index, vacated
        end, shortest = UNASSIGNED, release_distance
        for place in range(reached):
            column = columns[columns[place].reached]
            nearer = (column.distance < shortest) & (not column.settled)
            end, shortest = columns[place].reached if nearer else end, column.distance if nearer else shortest
        if end == UNASSIGNED or columns[end].row == UNASSIGNED:
            break
        column = columns[end]
        column.settled, vacated, first = True, end, column.option
        so_far = shortest - options[first].cost + column.price
        while first > 0 and options[first - 1].row == column.row:
            first -= 1
        if so_far + single_cost < release_distance:
            released, release_distance = end, so_far + single_cost

    for place in range(reached):
        column = columns[columns[place].reached]
        column.price -= (shortest - column.distance) * column.settled
        column.distance, column.settled = math.inf, False
    end = released if end == UNASSIGNED else end
    while end != UNASSIGNED:
        column = columns[end]
        column.row, column.option, end = options[column.offer].row, column.offer, column.vacated
