"""The cheapest pairing of rows with columns, where a row may stay single."""

import math

import numpy as np

from attention_env.jit import Array, allocating_kernel

SINGLE = -1


@allocating_kernel
def assign(cost: Array, single_cost: float, partners: Array) -> None:
    """Fill `partners` (rows,) with each row's column or SINGLE, so that the total cost is least.

    `cost` is (rows, columns), infinite where a pair is forbidden. This is the Hungarian method by shortest augmenting
    paths. Staying single acts as a column of the row's own, so there is always a solution.
    """
    rows, columns = cost.shape
    row_price, column_price, distance = np.zeros(rows), np.zeros(columns), np.empty(columns)
    holder, reached_from = np.full(columns, SINGLE), np.empty(columns, np.int64)
    settled = np.empty(columns, np.bool_)
    for newcomer in range(rows):
        distance[:] = math.inf
        settled[:] = False
        partners[newcomer] = SINGLE
        row, travelled = newcomer, 0.0
        leaver, leaver_distance = newcomer, math.inf
        while True:
            if travelled + single_cost - row_price[row] < leaver_distance:
                leaver, leaver_distance = row, travelled + single_cost - row_price[row]
            end, shortest = SINGLE, leaver_distance
            for column in range(columns):
                if not settled[column]:
                    through = travelled + cost[row, column] - row_price[row] - column_price[column]
                    if through < distance[column]:
                        distance[column], reached_from[column] = through, row
                    if distance[column] < shortest:
                        end, shortest = column, distance[column]
            travelled = shortest
            if end == SINGLE or holder[end] == SINGLE:
                break
            settled[end], row = True, holder[end]

        row_price[newcomer] += travelled
        for column in range(columns):
            if settled[column]:
                row_price[holder[column]] += travelled - distance[column]
                column_price[column] -= travelled - distance[column]

        if end == SINGLE:
            end, partners[leaver] = partners[leaver], SINGLE
        while end != SINGLE:
            row = reached_from[end]
            holder[end] = row
            end, partners[row] = partners[row], end
