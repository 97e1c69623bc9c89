"""Several policies, perhaps with several filters, on several scenarios, all on the same episodes."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, get_args

from attention_env.common.archives import jsonable
from attention_env.common.errors import InputError
from attention_env.common.output import claiming, expanded
from attention_env.common.settings import Settings, read_toml
from attention_env.evaluation.agents import AgentLike, Wrapped, load_agent
from attention_env.evaluation.episodes import episode_seeds
from attention_env.evaluation.references import Reference
from attention_env.evaluation.results import Results, is_unfinished, refuse_outputs, write_results
from attention_env.evaluation.scoreboard import BASELINE_FILTER, ScenarioInfo, TrialResult
from attention_env.evaluation.statistics import entrant_name
from attention_env.evaluation.sweep import Failure, attempt
from attention_env.evaluation.trials import Key, Trial, run_trials, versions
from attention_env.policies import BASELINES
from attention_env.policies.loading import find_policy
from attention_env.policies.protocol import HandWrittenPolicy
from attention_env.scenario import GROUPS, Scenario, ScenarioLike, Split, group, load_scenario
from attention_env.scenario.files import holds_trajectories


class _Entrant(NamedTuple):
    name: str
    policy: Any
    filter: Any  # None for the scenario's own

    def is_baseline(self, name: str) -> bool:
        """Known by what was typed, not by name: a user's own policy or filter may be called the same."""
        return _as_typed(self.policy) == name and (self.filter is None or _as_typed(self.filter) == BASELINE_FILTER)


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
    filters: Any = None,
    tune: bool = False,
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
        filters: "kalman", "mixture", "FILE.py:NAME" or objects. Each policy runs with each of them, and ratios are
            to the best baseline with the Kalman filter. A dict gives them names of your own.
        tune: first tune the baselines and every listed rule on the validation split, and keep the settings in `out`.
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
    if filters is None and not isinstance(changes.get("filter", {}), Mapping | Settings):
        filters = [changes.pop("filter")]  # a name or an object, as the environments take it
    named, asked = _name_scenarios(scenarios, changes), name_policies(policies)
    if tune and split == "all" and any(scenario.recording for scenario, _ in named.values()):
        raise InputError("Split 'all' would score the part of the recording that is tuned on. Use 'test' when tuning.")
    infos = {name: ScenarioInfo.of(scenario, source, split) for name, (scenario, source) in named.items()}
    if references:
        for reference in Reference:
            asked[f"{reference.value} (reference)" if reference.value in asked else reference.value] = reference
    named_filters = {} if filters is None else name_filters(filters)
    listed, lineup = _line_up(asked, named_filters)
    tasks = {
        (name, place): scenario if entrant.filter is None else scenario.with_filter(entrant.filter)
        for (name, (scenario, _)), (place, entrant) in product(named.items(), enumerate(lineup))
    }
    conditions: dict[str, Any] = {
        "episodes": len(seeds),
        "seed": seeds.start,
        "split": split,
        "sample": bool(sample),
        "changes": jsonable(changes),
        "tune": bool(tune),
        "filters": {name: _as_typed(source) for name, source in named_filters.items()},
    }
    folder = None if out is None else expanded(out)

    with claiming(folder) if folder else nullcontext():
        if folder:
            resumes = not overwrite and is_unfinished(folder, set(product(named, listed)), conditions)
            refuse_outputs(folder, tune=tune, overwrite=overwrite or resumes)
        trials: dict[Key, Trial | Failure] = {}
        for key, task in tasks.items():
            agent = attempt(partial(load_agent, lineup[key[1]].policy, task, sample=sample))
            trials[key] = agent if isinstance(agent, Failure) else Trial(agent, seeds, split, traces, bool(tune))
        outcomes = run_trials(trials, folder, jobs, cluster, progress)
        runs = {key: run for key in sorted(outcomes) if isinstance(run := outcomes[key], TrialResult)}
        failed = {key: failure for key in sorted(outcomes) if isinstance(failure := outcomes[key], Failure)}
        policy_files = _file_tuned_settings(lineup, trials, runs) if tune else {}
        results = Results(
            **conditions,
            folder=folder,
            policy_files=policy_files,
            versions=versions(),
            scenarios=infos,
            specs={name: jsonable(each.spec.model_dump(exclude_none=True)) for name, (each, _) in named.items()},
            policies={name: _as_typed(source) for name, source in asked.items()},
            references=[name for name, source in asked.items() if isinstance(source, Reference)],
            runs={(name, lineup[place].name): run for (name, place), run in runs.items() if place < len(listed)},
            baselines={name: best for name in named if (best := _best_baseline(name, lineup, runs))},
            failures=[
                {"scenario": name, "policy": lineup[place].name, "error": failure.message}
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


def _line_up(policies: dict[str, Any], filters: dict[str, Any]) -> tuple[list[str], list[_Entrant]]:
    """The names of those that were asked for, and all that must run: those first, then any missing baseline."""
    choices: list[tuple[str | None, Any]] = [*filters.items()] if filters else [(None, None)]
    pairs = product(policies.items(), choices)
    lineup = [_Entrant(entrant_name(name, other), policy, filter) for (name, policy), (other, filter) in pairs]
    listed, plain = [entrant.name for entrant in lineup], BASELINE_FILTER if filters else None
    for name in BASELINES:
        if not any(entrant.is_baseline(name) for entrant in lineup):
            lineup.append(_Entrant(entrant_name(name, plain), name, plain))
    return listed, lineup


def _best_baseline(
    scenario: str, lineup: list[_Entrant], runs: dict[Key, TrialResult]
) -> tuple[str, TrialResult] | None:
    """None if one of them failed."""
    places = {name: place for name in BASELINES for place, entrant in enumerate(lineup) if entrant.is_baseline(name)}
    three = [(name, runs[scenario, place]) for name, place in places.items() if (scenario, place) in runs]
    return min(three, key=lambda each: each[1].sums.objective) if len(three) == len(BASELINES) else None


def _file_tuned_settings(
    lineup: list[_Entrant], trials: dict[Key, Trial | Failure], runs: dict[Key, TrialResult]
) -> dict[str, dict[str, Any]]:
    """Policy files by name: each rule's own, with a `tuned` table for each scenario. Notes in `runs` which is whose."""
    files: dict[str, dict[str, Any]] = {}
    names: dict[tuple[int, int], str] = {}
    namesakes = Counter[tuple[int, str]]()  # a file knows a scenario by its name, so another of that name needs its own
    for (scenario, place), run in runs.items():
        trial, entrant = trials[scenario, place], lineup[place]
        assert isinstance(trial, Trial)
        rule, table = trial.agent.policy, trial.agent.scenario.name
        if not (isinstance(rule, HandWrittenPolicy) and run.settings and run.tuned):
            continue
        namesakes[place, table] += 1
        if (key := (place, namesakes[place, table])) not in names:
            filter = "" if entrant.filter is None else _own_name(entrant.filter)
            names[key] = _file_name(rule.name if filter in ("", BASELINE_FILTER) else f"{rule.name}-{filter}", files)
            source = find_policy(entrant.policy)
            files[names[key]] = {"format": 1} | (read_toml(source) if isinstance(source, Path) else {"rule": rule.rule})
        file = files[names[key]]
        untuned = type(rule.settings)(**file.get("settings", {})).model_dump()
        found = {name: value for name, value in run.settings.values.items() if value != untuned[name]}
        file["tuned"] = dict(sorted((file.get("tuned", {}) | {table: found}).items()))
        runs[scenario, place] = run._replace(settings=run.settings._replace(file=names[key]))
    return files


def _file_name(words: str, taken: Mapping[str, Any]) -> str:
    stem = re.sub(r"\W+", "-", words.lower())[:100].strip("-") or "rule"
    options = (f"{stem}.toml", *(f"{stem}-{number}.toml" for number in range(2, len(taken) + 2)))
    return next(name for name in options if name not in taken)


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
    return _name_all(entries)


def name_filters(sources: Any) -> dict[str, Any]:
    return _name_all(_without_repeats(_entries(sources, "filter")))


def _name_all(entries: list[tuple[str | None, Any]]) -> dict[str, Any]:
    """What was typed keeps its name; an object that calls itself the same gets a number."""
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
    """How a scenario, policy or filter is written on the command line, if it can be."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else None
