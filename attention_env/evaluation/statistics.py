"""From episodes' totals to the figures of merit, with paired bootstrap intervals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from attention_env.evaluation.episodes import Floats, Sums

RESAMPLES = 2000
_MOST_PICKS = 1_000_000  # held at once


@dataclass(frozen=True)
class Row:
    """Errors are in px². What does not apply is None. docs/comparing.md defines each field."""

    scenario: str
    policy: str
    mse: float
    ci_low: float | None
    ci_high: float | None
    episodes: int
    seed: int
    split: str
    reference: bool  # if so, it is no policy
    baseline: str
    baseline_mse: float
    ratio: float | None
    ratio_low: float | None
    ratio_high: float | None
    improvement: float
    weighted_mse: float | None
    missed: float | None
    false_tracks: float | None
    switches: float | None
    hidden_mse: float | None
    visible_mse: float | None
    nees: float | None
    worst_seed: int
    worst_mse: float
    tuned: bool | None  # None for what is no hand-written rule
    baseline_tuned: bool | None
    sample: bool

    def __getitem__(self, field: str) -> Any:
        return vars(self)[field]


@dataclass(frozen=True)
class Summary:
    """The geometric mean, over the scenarios, of a policy's ratio to the best baseline."""

    policy: str
    ratio: float
    ratio_low: float | None
    ratio_high: float | None
    reference: bool


def bootstrap_means(totals: Sequence[Floats], counts: Sequence[Floats]) -> Floats:
    """(runs, RESAMPLES) of sum(total) / sum(count) over resampled episodes; NaN if there is only one episode.

    The picks depend on the number of episodes alone, so any two runs are paired. They are those of
    `scipy.stats.bootstrap`, whose import alone would make a short comparison take 40% longer.
    """
    episodes, generator = len(counts[0]), np.random.default_rng(0)
    draws = np.full((len(counts), RESAMPLES), np.nan)
    if episodes == 1:
        return draws
    step = max(_MOST_PICKS // episodes, 1)
    for start in range(0, RESAMPLES, step):
        picks = generator.integers(episodes, size=(min(step, RESAMPLES - start), episodes))
        for row, total, count in zip(draws, totals, counts, strict=True):
            row[start : start + step] = total.take(picks).sum(axis=1) / np.maximum(count.take(picks).sum(axis=1), 1)
    return draws


def ratio_draws(runs: list[Sums], baseline: Sums) -> tuple[Floats, Floats]:
    """(runs, resamples) each: the MSE, and its ratio to the baseline's on the same episodes."""
    every = [*runs, baseline]
    draws = bootstrap_means([sums.squared_error for sums in every], [sums.live for sums in every])
    with np.errstate(divide="ignore", invalid="ignore"):
        return draws[:-1], draws[:-1] / draws[-1]


def interval(draws: Floats) -> tuple[float | None, float | None]:
    """The central 95%. There is none for a single episode."""
    if not len(finite := draws[np.isfinite(draws)]):
        return None, None
    low, high = np.percentile(finite, (2.5, 97.5)).tolist()
    return low, high


def quotient(above: Any, below: Any) -> float | None:
    return float(above / below) if below > 0 and math.isfinite(above) else None


def improvement(run: Sums, baseline: Sums) -> float:
    """The share of episodes in which `run` has the lower error. A tie counts as half."""
    return float(np.mean(np.sign(baseline.squared_error - run.squared_error)) / 2 + 0.5)


def summarise(rows: list[Row], draws: list[Floats]) -> Summary:
    """Scenarios share their seeds, so they are resampled together."""
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = np.exp(np.log([row["ratio"] for row in rows]).mean())
        low, high = interval(np.exp(np.log(draws).mean(axis=0)))
    return Summary(rows[0].policy, float(mean), low, high, rows[0].reference)
