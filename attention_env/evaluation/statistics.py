"""Intervals from resampling whole episodes, the same ones for every policy."""

import math
from collections.abc import Sequence

import numpy as np

from attention_env.evaluation.episodes import Floats, Sums

RESAMPLES = 2000
_MOST_PICKS = 1_000_000  # held at once


def resampled_mse(runs: Sequence[Sums]) -> Floats:
    """(runs, RESAMPLES). The picks depend on the number of episodes alone, so any two runs are paired."""
    episodes, generator = len(runs[0].live), np.random.default_rng(0)
    draws, step = np.full((len(runs), RESAMPLES), np.nan), max(_MOST_PICKS // episodes, 1)
    for start in range(0, RESAMPLES if episodes > 1 else 0, step):
        picks = generator.integers(episodes, size=(min(step, RESAMPLES - start), episodes))
        for row, sums in zip(draws, runs, strict=True):
            error, live = sums.squared_error.take(picks).sum(axis=1), sums.live.take(picks).sum(axis=1)
            row[start : start + step] = error / np.maximum(live, 1)
    return draws


def interval(draws: Floats) -> tuple[float | None, float | None]:
    """The central 95%. There is none for a single episode."""
    if not len(finite := draws[np.isfinite(draws)]):
        return None, None
    low, high = np.percentile(finite, (2.5, 97.5)).tolist()
    return low, high


def quotient(above: float, below: float) -> float | None:
    return float(above / below) if below > 0 and math.isfinite(above) else None


def improvement(run: Sums, baseline: Sums) -> float:
    """The share of episodes in which `run` has the lower error. A tie counts as half."""
    return float(np.mean(np.sign(baseline.squared_error - run.squared_error)) / 2 + 0.5)
