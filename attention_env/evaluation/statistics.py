"""From episodes' totals to the figures of merit, with paired bootstrap intervals."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from attention_env.evaluation.episodes import Floats, Sums, objective_of

RESAMPLES = 2000
_MOST_PICKS = 1_000_000  # held at once


def entrant_name(policy: str, filter: str | None) -> str:
    """An entrant is a policy with one of the filters that are compared, or the policy alone if none are."""
    return policy if filter is None else f"{policy} + {filter}"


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
    filter: str | None  # None unless filters are compared
    objective: float  # what rows are ranked by, and ratios are of
    objective_low: float | None
    objective_high: float | None
    baseline_objective: float
    looks: float | None

    @property
    def entrant(self) -> str:
        return entrant_name(self.policy, self.filter)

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
    filter: str | None

    @property
    def entrant(self) -> str:
        return entrant_name(self.policy, self.filter)


def _resamples(episodes: int) -> Iterator[tuple[slice, Any]]:
    """Some of the resamples at a time: their places, and the episodes that each picks. One episode has none.

    The picks depend on the number of episodes alone, so any two runs are paired. They are those of
    `scipy.stats.bootstrap`, whose import alone would make a short comparison take 40% longer.
    """
    generator, step = np.random.default_rng(0), max(_MOST_PICKS // episodes, 1)
    for start in range(0, RESAMPLES if episodes > 1 else 0, step):
        yield slice(start, start + step), generator.integers(episodes, size=(min(step, RESAMPLES - start), episodes))


def _add_picks(picks: Any, totals: Floats) -> Floats:
    return np.asarray(totals.take(picks).sum(axis=1))


def bootstrap_means(totals: Sequence[Floats], counts: Sequence[Floats]) -> Floats:
    """(runs, RESAMPLES) of sum(total) / sum(count) over resampled episodes; NaN if there is only one episode."""
    draws = np.full((len(counts), RESAMPLES), np.nan)
    for places, picks in _resamples(len(counts[0])):
        for row, total, count in zip(draws, totals, counts, strict=True):
            row[places] = _add_picks(picks, total) / np.maximum(_add_picks(picks, count), 1)
    return draws


def ratio_draws(runs: list[Sums], baseline: Sums) -> tuple[Floats, Floats]:
    """(runs, RESAMPLES) each: the objective, and its ratio to the baseline's on the same episodes."""
    draws = np.full((len(runs) + 1, RESAMPLES), np.nan)
    for places, picks in _resamples(len(baseline.live)):
        for row, sums in zip(draws, [*runs, baseline], strict=True):
            row[places] = objective_of(sums, partial(_add_picks, picks))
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
    """The share of episodes in which `run` has the lower objective. A tie counts as half."""
    return float(np.mean(np.sign(baseline.episode_objective - run.episode_objective)) / 2 + 0.5)


def summarise(rows: list[Row], draws: list[Floats]) -> Summary:
    """Scenarios share their seeds, so they are resampled together."""
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = np.exp(np.log([row["ratio"] for row in rows]).mean())
        low, high = interval(np.exp(np.log(draws).mean(axis=0)))
    return Summary(rows[0].policy, float(mean), low, high, rows[0].reference, rows[0].filter)
