"""Finding, reading and writing scenarios, and reading changes to them from the command line."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from attention_env.common import bundled
from attention_env.common.errors import InputError
from attention_env.common.output import expanded, refuse_existing, replacing
from attention_env.common.settings import Settings, did_you_mean, naming, parse_assignment, read_toml
from attention_env.scenario.scenario import Scenario
from attention_env.scenario.spec import Filter

if TYPE_CHECKING:
    from pandas import DataFrame

ScenarioLike: TypeAlias = "Scenario | dict[str, Any] | str | os.PathLike[str] | DataFrame"
GROUPS = bundled.GROUPS


def load_scenario(source: ScenarioLike, **changes: Any) -> Scenario:
    """A scenario from a bundled name, a TOML file, its keys, a trajectory file or a DataFrame, with any changed."""
    changes = {key: value for key, value in changes.items() if value is not None}
    columns = changes.pop("columns", None)
    if columns is not None:  # short for recording={"columns": ...}
        changes["recording"] = dict(changes.get("recording", {}), columns=columns)
    chosen_filter = None if isinstance(changes.get("filter", {}), Mapping | Filter) else changes.pop("filter")
    if holds_trajectories(source):  # some cannot be read at all without their columns, so that change cannot wait
        scenario = _recorded(source, changes.pop("recording") if isinstance(changes.get("recording"), dict) else {})
    elif isinstance(source, dict):
        scenario = Scenario(**source)
    else:
        scenario = source if isinstance(source, Scenario) else _described(source)
    if columns is not None and not scenario.recording:
        raise InputError(f"'columns' is for recorded trajectories, and '{scenario.name}' has none.")
    if isinstance(frames := changes.get("frames"), int) and frames <= (scenario.warmup or 0):
        changes.setdefault("warmup", None)  # too short for the scenario's own, so it gets the usual share
    scenario = scenario.changed(**changes) if changes else scenario
    return scenario if chosen_filter is None else scenario.with_filter(chosen_filter)


def load_scenarios(sources: "ScenarioLike | Iterable[ScenarioLike]", **changes: Any) -> list[Scenario]:
    """As `load_scenario`, for several. The name of a group stands for its members."""
    one = isinstance(sources, Scenario | dict | str | os.PathLike) or hasattr(sources, "columns")
    listed: list[Any] = [sources] if one else list(sources)  # type: ignore[arg-type]
    members = [group(source) if isinstance(source, str) and source in GROUPS else [source] for source in listed]
    return [load_scenario(source, **changes) for sources in members for source in sources]


def group(name: str) -> list[str]:
    names = bundled.names(bundled.SCENARIOS)
    return [member for member in names if read_toml(bundled.SCENARIOS / f"{member}.toml").get("group") == name]


def save_scenario(scenario: Scenario, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    import tomli_w

    path = expanded(path)
    refuse_existing(path, overwrite=overwrite)
    values: dict[str, Any] = {"format": scenario.format} | scenario.model_dump(exclude_unset=True, exclude_none=True)
    if scenario.user_filter is not None:
        raise InputError("A scenario file cannot hold a filter of your own. Save it without, and give --filter.")
    if scenario.recording:
        if not isinstance(scenario.recording.source, str | os.PathLike):
            raise InputError("A scenario file cannot hold a DataFrame. Save that as CSV, and give its path instead.")
        values["recording"]["source"] = os.path.relpath(scenario.recording.source, path.parent)
    with replacing(path, overwrite=overwrite) as partial:
        partial.write_text(tomli_w.dumps(values), encoding="utf-8")


def holds_trajectories(source: Any) -> bool:
    """Whether it is a DataFrame, or a file or folder that can only be one of trajectories."""
    if not isinstance(source, str | os.PathLike):
        return hasattr(source, "columns")
    is_named = source in (*GROUPS, *bundled.names(bundled.SCENARIOS))
    return not is_named and (path := expanded(source)).exists() and path.suffix.lower() != ".toml"


def _described(source: Any) -> Scenario:
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"A scenario is a name, a path, a Scenario or a DataFrame, not {type(source).__name__}.")
    text, names = os.fspath(source), bundled.names(bundled.SCENARIOS)
    if text in GROUPS:
        raise InputError(f"'{text}' is a group. Choose one of its scenarios: {', '.join(group(text))}.")
    path = bundled.SCENARIOS / f"{text}.toml" if text in names else expanded(text)
    values: dict[str, Any] = read_toml(path) if path.exists() else {}
    if "rule" in values or (not values and (text in bundled.names(bundled.POLICIES) or re.search(r":\w+$", text))):
        raise InputError(f"'{text}' is a policy, not a scenario. Write --policy before each policy.")
    if not values and (path.suffix or len(path.parts) > 1):
        raise InputError(f"{path}: there is no such file.")
    if not values:
        raise InputError(f"No scenario or file is named '{text}': {did_you_mean(text, [*names, *GROUPS])}")
    if isinstance(recording := values.get("recording"), dict) and isinstance(recording.get("source"), str):
        recording["source"] = str(path.parent / expanded(recording["source"]))
    values.setdefault("name", path.stem)
    with naming(path):
        return Scenario(**values)


def _recorded(source: Any, reading: dict[str, Any]) -> Scenario:
    name = "recording"
    if isinstance(source, str | os.PathLike):
        name, source = _recording_name(expanded(source).resolve()), str(expanded(source))
    keys: dict[str, Any] = {"description": "Recorded trajectories", "recording": {"source": source} | reading}
    return Scenario(name=name, **keys)


def _recording_name(path: Path) -> str:
    """Data sets give every sequence's file the same name, so the folder's says more."""
    names = (Path(path.name.removesuffix(".gz")).stem, *(folder.name for folder in path.parents))
    return next((name for name in names if name and name not in ("gt", "annotations", "obsmat")), path.stem)


def parse_changes(
    assignments: Iterable[str], given: Mapping[str, Any], kind: type[Settings] = Scenario
) -> dict[str, Any]:
    """What `load_scenario` takes, from texts such as `targets[0].speed=[1, 2]` and the `given` values but None."""
    changes: dict[str, Any] = {}
    for key, value in [*map(parse_assignment, assignments), *(pair for pair in given.items() if pair[1] is not None)]:
        *parents, last = parts = re.split(r"[.\[]", key.replace("]", ""))
        if parts[0] not in kind.model_fields:
            raise InputError(f"unknown key '{key}': {did_you_mean(parts[0], list(kind.model_fields))}")
        table = changes
        for parent in parents:
            if not isinstance(table := table.setdefault(parent, {}), dict):
                raise InputError(f"'{key}' is part of '{parent}', which is also set as a whole. Set one or the other.")
        table[last] = value
    return changes
