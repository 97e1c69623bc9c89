"""The scenarios and policies of a comparison, each under a name of its own."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from attention_env.common.errors import InputError
from attention_env.evaluation.players import PlayerLike, Wrapped
from attention_env.policies.loading import find_policy
from attention_env.scenario import GROUPS, Scenario, group, load_scenario
from attention_env.scenario.files import holds_trajectories


def typed(source: Any) -> str | None:
    """How a scenario or policy is written on the command line, if it can be."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else None


def name_scenarios(sources: Any, changes: dict[str, Any]) -> dict[str, tuple[Scenario, str | None]]:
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
        raise InputError("A scale or a layout is for recorded trajectories, and none of these scenarios is one.")
    uses = Counter(scenario.name for scenario in scenarios)
    names = [
        name or (typed(source) if uses[scenario.name] > 1 else None) or scenario.name
        for (name, source), scenario in zip(entries, scenarios, strict=True)
    ]
    texts = [typed(source) for _, source in entries]
    return dict(zip(_distinct(names), zip(scenarios, texts, strict=True), strict=True))


def name_policies(sources: Any) -> dict[str, PlayerLike]:
    """A slip in a name is refused here, before any time is spent."""
    entries = _without_repeats(_entries(sources, "policy"))
    for _, source in entries:
        find_policy(source)
    # What was typed keeps its name; an object that calls itself the same gets a number.
    order = sorted(range(len(entries)), key=lambda index: typed(entries[index][1]) is None)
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
    return list({(name, typed(source) or id(source)): (name, source) for name, source in entries}.values())


def _is_recorded(source: Any) -> bool:
    return holds_trajectories(source) or load_scenario(source).recording is not None


def _own_name(source: Any) -> str:
    if isinstance(source, Wrapped):
        return _own_name(source.policy)
    names = (typed(source), getattr(source, "name", None), getattr(source, "__name__", None), type(source).__name__)
    return next(name for name in names if name and isinstance(name, str))


def _distinct(names: Iterable[str]) -> list[str]:
    taken: list[str] = []
    for name in names:
        numbered = (f"{name} ({number})" for number in range(2, len(taken) + 2))
        taken.append(next(option for option in (name, *numbered) if option not in taken))
    return taken
