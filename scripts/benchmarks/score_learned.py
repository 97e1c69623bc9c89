"""Score trained policies on the test split, as ratios to the best baseline with paired 95% intervals.

python scripts/benchmarks/score_learned.py DATA [--policy learned --policy runs/other] [--jobs 2]
"""

from pathlib import Path
from typing import Annotated

import numpy as np
from cyclopts import Parameter, run

import attention_env
from attention_env.evaluation.statistics import interval, ratio_draws
from attention_env.scenario import group, load_scenario, load_scenarios
from attention_env.training.random_worlds import FAMILIES

RECORDINGS = ("eth_*/*.txt", "football/*.csv", "mot/*/gt/gt.txt", "sdd/*/annotations.txt")


def main(
    data: Path,
    /,
    *,
    policies: Annotated[list[str] | None, Parameter(name="--policy")] = None,
    only: list[str] | None = None,
    episodes: int = 512,
    pixel_episodes: int = 32,
    jobs: int = 1,
) -> None:
    """Print the table of docs/model-card.md.

    Parameters
    ----------
    data
        A folder with trajectories/eth_ucy, eth_obsmat, football, mot and sdd.
    policies
        May be repeated. By default, learned.
    only
        Some of challenge, classic, real, crowded, pixels and blind. May be repeated.
    """
    policies = policies or ["learned"]
    recordings = sorted(path for pattern in RECORDINGS for path in (data / "trajectories").glob(pattern))
    if not recordings:
        raise SystemExit(f"There are no recordings in {data / 'trajectories'}.")
    matched = [each for each in load_scenarios("classic") if all(kind.filter_noise is None for kind in each.targets)]
    mismatched = [name for name in group("classic") if name not in [each.name for each in matched]]
    count = 2 * max(family.slots for family in FAMILIES.values())
    crowded = load_scenario("occluders")
    crowded = crowded.changed(name=f"occluders with {count} targets", targets=[crowded.targets[0].changed(count=count)])

    # Each part: its name, a note for its rows, the scenarios, whether to give their mean, and options.
    parts = [
        ("challenge", "", "challenge", True, {}),
        ("classic", "", matched, False, {}),
        ("classic", ", wrong filter", mismatched, False, {}),
        ("real", "", recordings, True, {}),
        ("blind", ", periphery off", "challenge", True, {"periphery": {"enabled": False}}),
        ("crowded", "", [crowded], False, {}),
        ("pixels", ", pixels", "challenge", True, {"perception": "pixels", "episodes": pixel_episodes}),
    ]
    show("Test", "Best baseline's MSE", *policies)
    show(*["---"] * (len(policies) + 2))
    for part, note, scenarios, averaged, options in parts:
        if only and part not in only:
            continue
        lineup = [*policies, "lookahead"] if part == "challenge" else policies
        results = attention_env.compare(scenarios, lineup, traces=False, jobs=jobs, **{"episodes": episodes} | options)
        for name in results.scenarios:
            rows = [results[name, policy] for policy in policies]
            ratios = [cell(row.ratio, row.ratio_low, row.ratio_high) for row in rows]
            show(f"{name}{note}", f"{rows[0].baseline_mse:,.2f}", *ratios)
        if averaged:
            means = {mean.policy: cell(mean.ratio, mean.ratio_low, mean.ratio_high) for mean in results.summary}
            title = "recordings" if part == "real" else "challenge"
            show(f"**{title}{note}, geometric mean**", "", *(means[policy] for policy in policies))
        if part == "challenge":
            show("**challenge, as a ratio to lookahead**", "", *(to_lookahead(results, p) for p in policies))


def to_lookahead(results, policy):
    pairs = [[results.runs[name, each].sums for each in (policy, "lookahead")] for name in results.scenarios]
    ratio = np.exp(np.mean([np.log(own.mse / other.mse) for own, other in pairs]))
    draws = np.exp(np.mean([np.log(ratio_draws([own], other)[1][0]) for own, other in pairs], axis=0))
    return cell(ratio, *interval(draws))


def cell(ratio, low, high):
    return f"{ratio:.3f} ({low:.3f} to {high:.3f})"


def show(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    run(main)
