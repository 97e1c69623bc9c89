"""Several policies on several scenarios, all on the same episodes. A trial is one policy on one scenario."""

import copy
import os
import platform
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import Any, get_args

import numpy as np

from attention_env import __version__
from attention_env.common.archives import jsonable, read_archive, write_archive
from attention_env.common.errors import InputError
from attention_env.common.output import claiming, expanded
from attention_env.common.settings import Settings
from attention_env.evaluation.agents import Agent, AgentLike, Scenes, Wrapped, load_agent, seeded_globals
from attention_env.evaluation.episodes import Trace, episode_length, episode_seeds, run_episodes
from attention_env.evaluation.references import Reference
from attention_env.evaluation.results import Results, is_unfinished, refuse_outputs, write_results
from attention_env.evaluation.scoreboard import RuleSettings, ScenarioInfo, TrialResult
from attention_env.evaluation.sweep import Failure, attempt, package_digest, sweep
from attention_env.policies import BASELINES
from attention_env.policies.loading import find_policy
from attention_env.scenario import GROUPS, Scenario, ScenarioLike, Split, group, load_scenario
from attention_env.scenario.files import holds_trajectories

Key = tuple[str, int]  # a scenario's name, and a policy's place in the line-up


class IncompleteError(InputError):
    """Some policies failed. `results` holds all that finished."""

    def __init__(self, results: Results) -> None:
        self.results = results
        super().__init__("\n".join("'{policy}' failed on '{scenario}': {error}".format(**f) for f in results.failures))


def compare(
    scenarios: "ScenarioLike | Iterable[ScenarioLike] | Mapping[str, ScenarioLike]",
    policies: AgentLike | Iterable[AgentLike] | Mapping[str, AgentLike] = BASELINES,
    episodes: int = 256,
    seed: int = 0,
    split: Split = "test",
    *,
    sample: bool = False,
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
        sample: call `predict` with `deterministic=False`. The draws are seeded, so the results repeat.
        references: also run the floor and the greedy chooser that sees the truth.
        traces: keep what the figures of error over time and of attention need.
        out: a folder for the results and the report. Built-in policies' trials are saved there and reused.
        overwrite: replace finished results in `out`.
        jobs: how many processes to use.
        cluster: the address of a Dask scheduler to use instead.
        progress: called with how many trials (one policy on one scenario) are done, and how many there are.
        **changes: any keys of the scenarios, such as `action="point"` or `periphery={"enabled": False}`.

    Raises:
        IncompleteError: if a policy fails, once the others have finished.
    """
    seeds = episode_seeds(episodes, seed)
    if split not in get_args(Split):
        raise InputError(f"split = {split!r}: choose from {', '.join(get_args(Split))}.")
    changes = {key: change for key, change in changes.items() if change is not None}
    if "columns" in changes:
        changes["recording"] = dict(changes.get("recording", {}), columns=changes.pop("columns"))
    named, asked = _name_scenarios(scenarios, changes), name_policies(policies)
    infos = {name: ScenarioInfo.of(scenario, source, split) for name, (scenario, source) in named.items()}
    if references:
        for reference in Reference:
            asked[f"{reference.value} (reference)" if reference.value in asked else reference.value] = reference
    texts = [_as_typed(source) for source in asked.values()]
    lineup = [*asked.items(), *((name, name) for name in BASELINES if name not in texts)]
    conditions: dict[str, Any] = {
        "episodes": len(seeds),
        "seed": seeds.start,
        "split": split,
        "sample": bool(sample),
        "changes": jsonable(changes),
    }
    folder = None if out is None else expanded(out)

    with claiming(folder) if folder else nullcontext():
        if folder:
            refuse_outputs(folder, overwrite=overwrite or is_unfinished(folder, set(product(named, asked)), conditions))
        trials: dict[Key, Trial | Failure] = {}
        for (name, (scenario, _)), (place, (_, source)) in product(named.items(), enumerate(lineup)):
            agent = attempt(partial(load_agent, source, scenario, sample=sample))
            trials[name, place] = agent if isinstance(agent, Failure) else Trial(agent, seeds, split, traces)
        outcomes = _run_trials(trials, folder, jobs, cluster, progress)
        runs = {key: run for key in sorted(outcomes) if isinstance(run := outcomes[key], TrialResult)}
        failed = {key: failure for key in sorted(outcomes) if isinstance(failure := outcomes[key], Failure)}
        results = Results(
            **conditions,
            versions=_versions(),
            scenarios=infos,
            specs={name: jsonable(each.spec.model_dump(exclude_none=True)) for name, (each, _) in named.items()},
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
            write_results(results, folder)
    if failed:
        error = IncompleteError(results)
        error.add_note(f"\nThe first failure:\n{next(iter(failed.values())).traceback}")
        raise error
    return results


def _best_baseline(
    scenario: str, lineup: list[tuple[str, Any]], runs: dict[Key, TrialResult]
) -> tuple[str, TrialResult] | None:
    """Known by what was typed, not by name: a user's own policy may be called the same. None if one of them failed."""
    places = {_as_typed(source): place for place, (_, source) in enumerate(lineup)}
    three = [(name, runs[key]) for name in BASELINES if (key := (scenario, places[name])) in runs]
    return min(three, key=lambda each: each[1].sums.mse) if len(three) == len(BASELINES) else None


@cache
def _versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("gymnasium", "numpy", "numba")}
    return {"attention-env": __version__, "python": platform.python_version(), **libraries}


@dataclass(frozen=True)
class Trial:
    """The unit that is run, sent to a worker and saved."""

    agent: Agent
    seeds: range
    split: Split
    traced: bool

    def run(self, threads: int | None = None, advance: Callable[[float], None] | None = None) -> TrialResult:
        """`advance` is told what share of the trial each step was."""
        agent, frames = self.agent, episode_length(self.agent.scenario, self.split)
        trace = Trace.blank(frames, agent.scenario.spec.slots) if self.traced else None

        def watch(scenes: Scenes, frame: int, scores: np.ndarray) -> None:
            if trace:
                trace.watch(scenes, frame, scores)
            if advance:
                advance(scenes.size / (frames * len(self.seeds)))

        # With a copy, what a policy remembers cannot depend on the order of the trials. Some cannot be copied.
        policy = attempt(partial(copy.deepcopy, agent.policy))
        if not isinstance(policy, Failure):
            agent = replace(agent, policy=policy)
        with nullcontext() if agent.is_built_in else seeded_globals(self.seeds.start):
            sums = run_episodes(agent, self.seeds, self.split, threads, watch)
        return TrialResult(sums, trace, _rule_settings(agent.policy))

    def cache_file(self, folder: Path) -> Path | None:
        """Named after all that the result depends on. For a user's own code that cannot be known, so it has none."""
        if not self.agent.is_built_in:
            return None
        import joblib

        agent, recording = self.agent, self.agent.scenario.recording
        world = agent.scenario, recording and recording.trajectories, self.seeds, self.split
        options = agent.image, agent.sample, self.traced
        digest = joblib.hash((package_digest(), _versions(), world, _policy_state(agent.policy), options), "sha1")
        return folder / "cells" / f"{digest}.npz"


def _policy_state(policy: Any) -> Any:
    """Without the records that kernels read: they only repeat its settings, and their padding bytes are arbitrary."""
    if isinstance(policy, Reference):
        return policy.value
    state = policy.__getstate__()
    return type(policy), {k: v for k, v in state.items() if not (isinstance(v, np.ndarray) and v.dtype.names)}


def _rule_settings(policy: object) -> RuleSettings | None:
    settings = getattr(policy, "settings", None)
    if not isinstance(settings, Settings):
        return None
    values = settings.model_dump()
    if getattr(policy, "tuned", False):
        return RuleSettings("tuned", jsonable(values))
    return RuleSettings("defaults" if values == type(settings)().model_dump() else "custom", jsonable(values))


def _run_trials(
    trials: dict[Key, Trial | Failure],
    folder: Path | None,
    jobs: int,
    cluster: str | None,
    progress: Callable[[float, int], None],
) -> dict[Key, TrialResult | Failure]:
    """Saves trials in `folder` as they finish, and reuses those that are there."""
    outcomes: dict[Key, TrialResult | Failure] = {}
    waiting: list[tuple[Key, Trial, Path | None]] = []
    for key, trial in trials.items():
        if isinstance(trial, Failure):
            outcomes[key] = trial
            continue
        path = trial.cache_file(folder) if folder else None
        if path and (saved := _saved_result(path)):
            outcomes[key] = saved
        else:
            waiting.append((key, trial, path))
    done = 0.0

    def advance(share: float) -> None:
        nonlocal done
        done += share
        progress(done, len(trials))

    advance(len(outcomes))
    options: dict[str, Any] = {"advance": advance} if jobs == 1 and not cluster else {"threads": 1}
    tasks = [partial(trial.run, **options) for _, trial, _ in waiting]
    for index, outcome in sweep(tasks, jobs=jobs, cluster=cluster):
        key, _, path = waiting[index]
        if path and isinstance(outcome, TrialResult):
            write_archive(path, "trial", outcome.arrays())
        outcomes[key] = outcome
        done = len(outcomes)
        progress(done, len(trials))
    return outcomes


def _saved_result(path: Path) -> TrialResult | None:
    try:
        return TrialResult.from_arrays(read_archive(path, "trial"))
    except (InputError, KeyError):
        return None


def _name_scenarios(sources: Any, changes: dict[str, Any]) -> dict[str, tuple[Scenario, str | None]]:
    """Each scenario with what was typed for it. Changes to `recording` pass over those that have none."""
    entries = [
        (name if member is source else None, member)
        for name, source in _entries(sources, "scenario")
        for member in (group(source) if isinstance(source, str) and source in GROUPS else [source])
    ]
    entries = _without_repeats(entries)
    others = {key: change for key, change in changes.items() if key != "recording"}
    scenarios = [
        load_scenario(source, **changes if changes != others and _is_recorded(source) else others)
        for _, source in entries
    ]
    if changes.get("recording") and not any(scenario.recording for scenario in scenarios):
        raise InputError("Scale, layout and columns are for recorded trajectories, and no scenario here has any.")
    uses = Counter(scenario.name for scenario in scenarios)
    names = [
        name or (_as_typed(source) if uses[scenario.name] > 1 else None) or scenario.name
        for (name, source), scenario in zip(entries, scenarios, strict=True)
    ]
    texts = [_as_typed(source) for _, source in entries]
    return dict(zip(_distinct(names), zip(scenarios, texts, strict=True), strict=True))


def name_policies(sources: Any) -> dict[str, AgentLike]:
    """A slip in a name is refused here, before any time is spent."""
    entries = _without_repeats(_entries(sources, "policy"))
    for _, source in entries:
        find_policy(source)
    # What was typed keeps its name; an object that calls itself the same gets a number.
    order = sorted(range(len(entries)), key=lambda index: _as_typed(entries[index][1]) is None)
    names = dict(zip(order, _distinct(entries[i][0] or _own_name(entries[i][1]) for i in order), strict=True))
    return {names[index]: source for index, (_, source) in enumerate(entries)}


def _entries(sources: Any, kind: str) -> list[tuple[str | None, Any]]:
    several = isinstance(sources, Iterable) and not isinstance(sources, str | Scenario)
    if isinstance(sources, Mapping):
        entries: list[tuple[str | None, Any]] = [(str(name), source) for name, source in sources.items()]
    elif several and not hasattr(sources, "columns") and not hasattr(sources, "predict"):
        entries = [(None, source) for source in sources]
    else:
        entries = [(None, sources)]
    if not entries:
        raise InputError(f"Name at least one {kind}. `attention-env list` shows those that are bundled.")
    return entries


def _without_repeats(entries: list[tuple[str | None, Any]]) -> list[tuple[str | None, Any]]:
    return list({(name, _as_typed(source) or id(source)): (name, source) for name, source in entries}.values())


def _is_recorded(source: Any) -> bool:
    return holds_trajectories(source) or load_scenario(source).recording is not None


def _own_name(source: Any) -> str:
    if isinstance(source, Wrapped):
        return _own_name(source.policy)
    names = (_as_typed(source), getattr(source, "name", None), getattr(source, "__name__", None), type(source).__name__)
    return next(name for name in names if name and isinstance(name, str))


def _distinct(names: Iterable[str]) -> list[str]:
    taken: list[str] = []
    for name in names:
        numbered = (f"{name} ({number})" for number in range(2, len(taken) + 2))
        taken.append(next(option for option in (name, *numbered) if option not in taken))
    return taken


def _as_typed(source: Any) -> str | None:
    """How a scenario or policy is written on the command line, if it can be."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else None
