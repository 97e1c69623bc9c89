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
    amounts, links = np.zeros((3, max(rows, columns))), np.full((3, columns), SINGLE)
    row_price, column_price, distance = amounts[0], amounts[1], amounts[2]
    holder, reached_from, settled = links[0], links[1], links[2]
    for newcomer in range(rows):
        # Mostly a row's best column is free, and there is no path to search for.
        end, shortest = SINGLE, single_cost
        for column in range(columns):
            through = cost[newcomer, column] - column_price[column]
            end, shortest = column if through < shortest else end, min(through, shortest)
        if end == SINGLE or holder[end] == SINGLE:
            partners[newcomer], row_price[newcomer] = end, shortest
            if end != SINGLE:
                holder[end] = newcomer
            continue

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
