"""The figures of merit: one row for each policy in each scenario, and one for each policy over all of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from attention_env.evaluation.episodes import Floats, Sums
from attention_env.evaluation.setting import Setting
from attention_env.evaluation.statistics import improvement, interval, quotient, resampled_mse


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


def ratio_draws(runs: list[Sums], baseline: Sums) -> tuple[Floats, Floats]:
    """(runs, resamples) each: the MSE, and its ratio to the baseline's on the same episodes."""
    draws = resampled_mse([*runs, baseline])
    with np.errstate(divide="ignore", invalid="ignore"):
        return draws[:-1], draws[:-1] / draws[-1]


def measures(sums: Sums, baseline: Sums, setting: Setting, mse: Floats, ratio: Floats, seed: int) -> dict[str, Any]:
    """The numbers of a `Row`, given the resampled `mse` and `ratio`."""
    total = Sums(*np.sum(sums, axis=1))._asdict()
    per: Any = lambda above, below: quotient(total[above], total[below])  # noqa: E731
    worst, unlabelled = int(sums.episode_mse.argmax()), not setting.labelled
    false_error = total["false_tracks"] * setting.cutoff**2 / 2  # which belongs to no target
    visible_error = total["squared_error"] - total["hidden_error"] - false_error
    return {
        "mse": sums.mse,
        **dict(zip(("ci_low", "ci_high"), interval(mse), strict=True)),
        "episodes": len(sums.live),
        "seed": seed,
        "baseline_mse": baseline.mse,
        "ratio": quotient(sums.mse, baseline.mse),
        **dict(zip(("ratio_low", "ratio_high"), interval(ratio), strict=True)),
        "improvement": improvement(sums, baseline),
        "weighted_mse": per("weighted_error", "weight") if setting.weighted else None,
        "missed": per("missed", "frames") if unlabelled else None,
        "false_tracks": per("false_tracks", "frames") if unlabelled else None,
        "switches": float(sums.switches.mean()) if unlabelled else None,
        "hidden_mse": per("hidden_error", "hidden"),
        "visible_mse": quotient(visible_error, total["live"] - total["hidden"]),
        "nees": quotient(total["nees"], total["live"] - total["missed"]),
        "worst_seed": seed + worst,
        "worst_mse": float(sums.episode_mse[worst]),
    }


def summarise(rows: list[Row], draws: list[Floats]) -> Summary:
    """Scenarios share their seeds, so they are resampled together."""
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = np.exp(np.log([row["ratio"] for row in rows]).mean())
        low, high = interval(np.exp(np.log(draws).mean(axis=0)))
    return Summary(rows[0].policy, float(mean), low, high, rows[0].reference)
