"""Score `learned` and the untuned `lookahead`, as ratios to the best tuned baseline with paired 95% intervals.

python scripts/benchmarks/score_learned.py DATA [--worlds FOLDER] [--only challenge] [--jobs 2]
"""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, get_args

import numpy as np
from cyclopts import Parameter, run
from joblib import Memory
from odd_worlds import odd_worlds

from attention_env import Spec, load_policy, load_scenario, score_episodes
from attention_env.evaluation.agents import load_agent
from attention_env.evaluation.episodes import run_episodes
from attention_env.evaluation.statistics import interval, ratio_draws
from attention_env.evaluation.sweep import Failure, sweep
from attention_env.evaluation.tuning import tune
from attention_env.policies import BASELINES
from attention_env.scenario import load_scenarios

Part = Literal["challenge", "budget", "classic", "worlds", "recordings", "odd", "blind", "pixels"]
RECORDINGS = ("eth_*/*.txt", "football/*.csv", "**/gt/gt.txt", "sdd/*/annotations.txt")
FILTERS = ("kalman", "mixture")
TUNING_EPISODES = 64
EPISODE_SHARES = {"classic": 8, "recordings": 1 / 4, "pixels": 1 / 16}  # for short or costly episodes


class Ratio(NamedTuple):
    value: float
    draws: np.ndarray  # the same in each bootstrap resample

    def __str__(self):
        return "{:.3f} ({:.3f} to {:.3f})".format(self.value, *interval(self.draws))


def main(
    data: Path,
    /,
    *,
    worlds: Path | None = None,
    policies: Annotated[list[str] | None, Parameter(name="--policy")] = None,
    only: list[Part] | None = None,
    episodes: int = 256,
    split: Literal["test", "validation"] = "test",
    cache: Path | None = None,
    jobs: int = 1,
) -> None:
    """Print the tables of docs/model-card.md.

    Parameters
    ----------
    data
        A folder whose trajectories/ holds eth_ucy, eth_obsmat, football, sdd and MOTChallenge sequences.
    worlds
        A folder of further scenario files.
    policies
        May be repeated. By default, learned and lookahead. Rules have their default settings.
    only
        May be repeated. By default, all but blind (challenge with no periphery) and pixels (challenge from pixels).
    episodes
        Of each scenario. Classic ones get eight times as many, recordings a quarter, and pixels a sixteenth.
    cache
        A folder in which to keep the baselines' results. Empty it when the package changes.
    """
    policies, baseline = policies or ["learned", "lookahead"], Memory(cache, verbose=0).cache(best_baseline)
    for part in only or get_args(Part)[:-2]:
        if not (scenarios := scenarios_of(part, data, worlds)):
            continue
        count = max(round(episodes * EPISODE_SHARES.get(part, 1)), 2)
        tasks = [partial(score, each, policies, count, split, baseline, part == "challenge") for each in scenarios]
        outcomes = dict(sweep(tasks, jobs=jobs))
        for index, outcome in outcomes.items():
            if isinstance(outcome, Failure):
                raise SystemExit(f"{scenarios[index].name}: {outcome.traceback or outcome.message}")
        show_table(part, [(scenario.name, *outcomes[index]) for index, scenario in enumerate(scenarios)])


def scenarios_of(part, data, worlds):
    match part:
        case "worlds":
            return [load_scenario(path) for path in sorted(worlds.glob("*.toml"))] if worlds else []
        case "recordings":
            paths = sorted(path for pattern in RECORDINGS for path in (data / "trajectories").glob(pattern))
            if not paths:
                raise SystemExit(f"There are no recordings in {data / 'trajectories'}.")
            return [load_scenario(path) for path in paths]
        case "odd":
            return odd_worlds()
        case "blind":
            return load_scenarios("challenge", periphery={"enabled": False})
        case "pixels":
            return load_scenarios("challenge", perception="pixels")
    return load_scenarios(part)


def best_baseline(scenario, episodes, split):
    """Its totals. A baseline that comes with no tuning for the scenario is first tuned on the validation split."""
    agents = [load_agent(name, scenario) for name in BASELINES]
    agents = [agent if agent.policy.tuned else tune(agent, min(episodes, TUNING_EPISODES)) for agent in agents]
    return min((run_episodes(agent, range(episodes), split) for agent in agents), key=lambda sums: sums.objective)


def score(scenario, policies, episodes, split, baseline, mixture_on_both_sides):
    """The Kalman baseline's objective, and a `Ratio` for each column."""
    tasks = {kind: scenario.with_filter(kind) for kind in FILTERS}
    plain, ratios = baseline(scenario, episodes, split), {}
    mixed = baseline(tasks["mixture"], episodes, split) if mixture_on_both_sides else None
    for name in policies:
        untuned = load_policy(name, Spec(slots=1))
        runs = {kind: score_episodes(task, untuned, episodes, split=split) for kind, task in tasks.items()}
        ratios |= {f"`{name}`, {kind}": ratio_of(sums, plain) for kind, sums in runs.items()}
        if mixed:
            ratios[f"`{name}`, mixture on both sides"] = ratio_of(runs["mixture"], mixed)
    return plain.objective, ratios


def ratio_of(sums, baseline):
    return Ratio(sums.objective / baseline.objective, ratio_draws([sums], baseline)[1][0])


def geometric_mean(ratios):
    return Ratio(*(np.exp(np.log(values).mean(axis=0)) for values in zip(*ratios, strict=True)))


def show_table(part, rows):
    titles = list(rows[0][2])
    columns = [[ratios[title] for *_, ratios in rows] for title in titles]
    print()
    show(part.capitalize(), "Best baseline", *titles)
    show(*["---"] * (len(titles) + 2))
    for name, baseline, ratios in rows:
        show(name, f"{baseline:,.2f}", *ratios.values())
    show("**Geometric mean**", "", *map(geometric_mean, columns))
    show("**Worst**", "", *(max(column, key=lambda ratio: ratio.value) for column in columns))


def show(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    run(main)
