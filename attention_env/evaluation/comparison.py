"""Several policies on several scenarios, all on the same episodes."""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import product
from typing import Any, get_args

from attention_env.common.errors import InputError
from attention_env.common.output import expanded
from attention_env.evaluation.cells import Cell, Run
from attention_env.evaluation.entries import name_policies, name_scenarios, typed
from attention_env.evaluation.episodes import episode_seeds
from attention_env.evaluation.parcels import versions
from attention_env.evaluation.players import PlayerLike, load_player
from attention_env.evaluation.references import Reference
from attention_env.evaluation.results import Results
from attention_env.evaluation.resuming import run_cells
from attention_env.evaluation.setting import Setting, plain
from attention_env.evaluation.storage import lacks_failed_cells, refuse_outputs, save_results
from attention_env.evaluation.sweep import Failure, attempt
from attention_env.policies import BASELINES
from attention_env.scenario import Scenario, ScenarioLike, Split

Key = tuple[str, int]  # a scenario's name, and a policy's place in the line-up


class IncompleteError(InputError):
    """Some policies failed. `results` holds all that finished."""

    def __init__(self, results: Results) -> None:
        self.results = results
        super().__init__("\n".join("'{policy}' failed on '{scenario}': {error}".format(**f) for f in results.failures))


def compare(
    scenarios: "ScenarioLike | Iterable[ScenarioLike] | Mapping[str, ScenarioLike]",
    policies: PlayerLike | Iterable[PlayerLike] | Mapping[str, PlayerLike] = BASELINES,
    episodes: int = 256,
    seed: int = 0,
    split: Split = "test",
    *,
    references: bool = False,
    traces: bool = True,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    jobs: int = 1,
    cluster: str | None = None,
    progress: Callable[[float, int], None] = lambda done, total: None,
    **changes: Any,
) -> Results:
    """Score each policy on each scenario. Episode `i` is the first of the scene seeded `seed + i`, for all of them.

    Args:
        scenarios: names, groups, files, `Scenario`s or DataFrames. A dict gives them names of your own.
        policies: anything that `load_policy` takes, or `Wrapped` ones. A dict gives them names of your own.
        split: which worlds the seeds pick, or which part of a recording.
        references: also run the floor and the greedy chooser that sees the truth.
        traces: keep what the figures of error over time and of attention need.
        out: a folder for the results and the report. Cells are saved there as they finish, and reused.
        overwrite: replace finished results in `out`.
        jobs: how many processes to use.
        cluster: the address of a Dask scheduler to use instead.
        progress: called with how many cells (one policy on one scenario) are done, and how many there are.
        **changes: any keys of the scenarios, such as `action="point"` or `periphery={"enabled": False}`.

    Raises:
        IncompleteError: if a policy fails, once the others have finished.
    """
    seeds = episode_seeds(episodes, seed)
    if split not in get_args(Split):
        raise InputError(f"split = {split!r}: choose from {', '.join(get_args(Split))}.")
    changes = {key: change for key, change in changes.items() if change is not None}
    named, asked = name_scenarios(scenarios, changes), name_policies(policies)
    settings = {name: Setting.of(scenario, source, split) for name, (scenario, source) in named.items()}
    for reference in Reference if references else ():
        asked[reference.value + " (reference)" * (reference.value in asked)] = reference
    texts = [typed(source) for source in asked.values()]
    lineup = [*asked.items(), *((name, name) for name in BASELINES if name not in texts)]
    if folder := None if out is None else expanded(out):
        wanted = set(product(named, asked)), episodes, seed, split, plain(changes)
        refuse_outputs(folder, overwrite=overwrite or lacks_failed_cells(folder, *wanted))

    cells = {
        (name, place): attempt(partial(_cell, source, scenario, seeds, split, traces))
        for name, (scenario, _) in named.items()
        for place, (_, source) in enumerate(lineup)
    }
    outcomes = run_cells(cells, folder and folder / "cells", jobs, cluster, progress)

    runs = {key: run for key in sorted(outcomes) if isinstance(run := outcomes[key], Run)}
    failed = {key: failure for key in sorted(outcomes) if isinstance(failure := outcomes[key], Failure)}
    results = Results(
        episodes=len(seeds),
        seed=seeds.start,
        split=split,
        changes=plain(changes),
        versions=versions(),
        scenarios=settings,
        policies=dict(zip(asked, texts, strict=True)),
        references=[name for name, source in asked.items() if isinstance(source, Reference)],
        runs={(name, lineup[place][0]): run for (name, place), run in runs.items() if place < len(asked)},
        baselines={name: best for name in named if (best := _best_baseline(name, lineup, runs))},
        failures=[
            {"scenario": name, "policy": lineup[place][0], "error": failure.message}
            for (name, place), failure in failed.items()
        ],
    )
    if folder:
        save_results(results, folder)
    if failed:
        error = IncompleteError(results)
        error.add_note(f"\nThe first failure:\n{next(iter(failed.values())).traceback}")
        raise error
    return results


def _cell(source: PlayerLike, scenario: Scenario, seeds: range, split: Split, traced: bool) -> Cell:
    return Cell(load_player(source, scenario), seeds, split, traced)


def _best_baseline(scenario: str, lineup: list[tuple[str, Any]], runs: dict[Key, Run]) -> tuple[str, Run] | None:
    """Known by what was typed, not by name: a user's own policy may be called the same. None if one of them failed."""
    places = {typed(source): place for place, (_, source) in enumerate(lineup)}
    three = [(name, runs[key]) for name in BASELINES if (key := (scenario, places[name])) in runs]
    return min(three, key=lambda each: each[1].sums.mse) if len(three) == len(BASELINES) else None
