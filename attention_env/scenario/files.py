"""Finding, reading and writing scenarios."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from attention_env import bundled
from attention_env.errors import InputError
from attention_env.output import expanded, refuse_existing, replacing
from attention_env.scenario.model import Scenario
from attention_env.scenario.truth import Recording
from attention_env.settings import did_you_mean, naming, read_toml

if TYPE_CHECKING:
    from pandas import DataFrame

ScenarioLike: TypeAlias = "Scenario | str | os.PathLike[str] | DataFrame"
GROUPS = ("classic", "challenge")


def load_scenario(source: ScenarioLike, **changes: Any) -> Scenario:
    """A scenario from a bundled name, a TOML file, a trajectory file or a DataFrame, with any keys changed."""
    scenario = _load(source, changes.get("recording"))
    changes = {key: value for key, value in changes.items() if value is not None}
    return scenario.changed(**changes) if changes else scenario


def load_scenarios(sources: "ScenarioLike | Iterable[ScenarioLike]", **changes: Any) -> list[Scenario]:
    """As `load_scenario`, for several. The name of a group stands for its members."""
    one = isinstance(sources, Scenario | str | os.PathLike) or hasattr(sources, "columns")
    listed: list[Any] = [sources] if one else list(sources)  # type: ignore[arg-type]
    members = [group(source) if isinstance(source, str) and source in GROUPS else [source] for source in listed]
    return [load_scenario(source, **changes) for sources in members for source in sources]


def group(name: str) -> list[str]:
    names = bundled.names(bundled.SCENARIOS)
    return [member for member in names if read_toml(bundled.SCENARIOS / f"{member}.toml").get("group") == name]


def save_scenario(scenario: Scenario, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    import tomli_w

    path = Path(path)
    refuse_existing(path, overwrite=overwrite)
    values: dict[str, Any] = {"format": scenario.format} | scenario.model_dump(exclude_unset=True, exclude_none=True)
    if scenario.recording:
        if not isinstance(scenario.recording.source, str | os.PathLike):
            raise InputError("A scenario file cannot hold a DataFrame. Save that as CSV, and give its path instead.")
        values["recording"]["source"] = os.path.relpath(scenario.recording.source, path.parent)
    with replacing(path) as partial:
        partial.write_text(tomli_w.dumps(values), encoding="utf-8")


def _load(source: Any, reading: Any) -> Scenario:
    if isinstance(source, Scenario):
        return source
    if hasattr(source, "columns"):
        return _recorded(source, "recording", reading)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"A scenario is a name, a path, a Scenario or a DataFrame, not {type(source).__name__}.")
    names = bundled.names(bundled.SCENARIOS)
    if source in GROUPS:
        raise InputError(f"'{source}' is a group. Choose one of its scenarios: {', '.join(group(str(source)))}.")
    path = bundled.SCENARIOS / f"{source}.toml" if source in names else expanded(source)
    if not path.exists():
        if path.suffix or len(path.parts) > 1:
            raise InputError(f"{path}: there is no such file.")
        raise InputError(f"No scenario or file is named '{source}': {did_you_mean(str(source), [*names, *GROUPS])}")
    if path.suffix.lower() != ".toml":
        return _recorded(str(path), _recording_name(path.resolve()), reading)
    values: dict[str, Any] = {"name": path.stem} | read_toml(path)
    if isinstance(recording := values.get("recording"), dict) and isinstance(recording.get("source"), str):
        recording["source"] = str(path.parent / Path(recording["source"]).expanduser())
    with naming(path):
        return Scenario(**values)


def _recorded(source: Any, name: str, reading: Any) -> Scenario:
    """Some files cannot be read at all without their layout, so that change cannot wait."""
    layout = reading.get("layout") if isinstance(reading, dict) else None
    return Scenario(name=name, description="Recorded trajectories", recording=Recording(source=source, layout=layout))


def _recording_name(path: Path) -> str:
    """Data sets give every sequence's file the same name, so the folder's says more."""
    names = (path.stem, *(folder.name for folder in path.parents))
    return next((name for name in names if name and name not in ("gt", "annotations", "obsmat")), path.stem)
