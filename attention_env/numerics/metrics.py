"""Measures of tracking error."""

from typing import Any

import numpy as np

from attention_env.numerics.assignment import OPTION, UNASSIGNED, assign
from attention_env.numerics.geometry import Disc, nearby, squared
from attention_env.numerics.jit import allocating_entry_kernel, allocating_kernel, inline_kernel
from attention_env.numerics.records import Array, Rows


@inline_kernel
def nees(dx: float, dy: float, variance_x: float, variance_y: float) -> float:
    """Normalised squared error of a position. It averages 2 for a filter whose covariance is honest."""
    return (dx * dx * variance_y + dy * dy * variance_x) / (variance_x * variance_y)


@allocating_kernel
def gospa_assignment(truth: Rows[Disc], estimates: Rows[Disc], cutoff: float) -> Any:
    """GOSPA's pairing (p = 2, α = 2): for each of the sorted truths, a `Column` whose row is its estimate's owner."""
    options, count = np.empty(len(truth) * len(estimates), OPTION), 0
    for estimate in estimates:
        for place in nearby(truth, estimate.x, cutoff, len(truth)):
            option = options[count]  # overwritten unless it is kept, which spares a branch
            option.row, option.column = estimate.owner, place
            option.cost = cost = squared(truth[place].x - estimate.x, truth[place].y - estimate.y)
            count += cost < cutoff**2
    return assign(options, count, len(truth), cutoff**2)  # a broken pair is one miss and one false track


@allocating_entry_kernel
def _match(truth: Rows[Disc], estimates: Rows[Disc], cutoff: float) -> Any:
    return gospa_assignment(truth, estimates, cutoff)


def squared_gospa(truth: Array, estimates: Array, cutoff: float) -> tuple[float, Array]:
    """Squared GOSPA in px² between (n, 2) and (m, 2) points, and the estimate paired with each truth, or -1."""
    truth, estimates = np.reshape(truth, (-1, 2)), np.reshape(estimates, (-1, 2))
    discs, partners = _sorted_discs(truth), np.empty(len(truth), np.int64)
    partners[discs["owner"]] = _match(discs, _sorted_discs(estimates), float(cutoff))["row"]
    paired = partners != UNASSIGNED
    unpaired = len(truth) + len(estimates) - 2 * paired.sum()
    return float(np.square(truth[paired] - estimates[partners[paired]]).sum() + 0.5 * cutoff**2 * unpaired), partners


def _sorted_discs(points: Array) -> Any:
    discs, order = Disc.zeros(len(points)), points[:, 0].argsort()
    discs["x"], discs["y"], discs["owner"] = *points[order].T, order
    return discs
