"""Measures of tracking error."""

import numpy as np

from attention_env.assignment import SINGLE, assign
from attention_env.jit import Array, allocating_kernel, entry_kernel, inline_kernel


@inline_kernel
def nees(dx: float, dy: float, variance_x: float, variance_y: float) -> float:
    """Normalised squared error of a position. It averages 2 for a filter whose covariance is honest."""
    return (dx * dx * variance_y + dy * dy * variance_x) / (variance_x * variance_y)


@allocating_kernel
def match(truth: Array, estimates: Array, cutoff: float, partners: Array) -> float:
    """Squared GOSPA (p = 2, α = 2) between (n, 2) and (m, 2) points; `partners` (n,) gets each truth's estimate."""
    cost = np.empty((len(truth), len(estimates)))
    for target in range(len(truth)):
        for track in range(len(estimates)):
            dx, dy = truth[target, 0] - estimates[track, 0], truth[target, 1] - estimates[track, 1]
            cost[target, track] = dx * dx + dy * dy
    assign(cost, cutoff**2, partners)  # a broken pair is one miss and one false track
    total = 0.5 * cutoff**2 * (len(truth) + len(estimates))
    for target in range(len(truth)):
        if partners[target] != SINGLE:
            total += cost[target, partners[target]] - cutoff**2
    return total


@entry_kernel
def _match(truth: Array, estimates: Array, cutoff: float, partners: Array) -> float:
    return match(truth, estimates, cutoff, partners)


def squared_gospa(truth: Array, estimates: Array, cutoff: float) -> tuple[float, Array]:
    """Squared GOSPA in px² between (n, 2) and (m, 2) points, and the estimate paired with each truth, or -1."""
    truth, estimates = (np.array(points, np.float64, order="C").reshape(-1, 2) for points in (truth, estimates))
    partners = np.empty(len(truth), np.int64)
    return _match(truth, estimates, float(cutoff), partners), partners
