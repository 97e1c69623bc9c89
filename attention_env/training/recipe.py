"""Everything that decides a training run."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from attention_env.common import bundled
from attention_env.common.output import expanded
from attention_env.common.settings import Amount, Settings, Share, naming, read_toml
from attention_env.scenario import GROUPS
from attention_env.training.worlds import FAMILIES

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Names = Annotated[tuple[str, ...], BeforeValidator(lambda names: [names] if isinstance(names, str) else names)]
Power = Annotated[float, Field(ge=0.1, le=1)]


class Recipe(Settings):
    """docs/training.md describes every key."""

    format: Literal[1] = 1
    description: str = ""
    scenarios: Names = ()  # names, groups, files or random families; one given twice gets twice the steps
    changes: dict[str, Any] = Field(default_factory=dict)  # to every scenario
    validate_on: Names = ()  # by default, the scenarios
    hide: Names = ()
    start_from: str | None = None
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    steps: Annotated[int, Field(ge=1)] | None = None
    minutes: Positive | None = None
    threads: Annotated[int, Field(ge=1, le=256)] | None = None

    width: Annotated[int, Field(ge=8, le=1024)] = 64
    shortlist: Annotated[int, Field(ge=1, le=1024)] = 4

    scenes: Annotated[int, Field(ge=1, le=16_384)] = 256  # of each scenario
    horizon: Annotated[int, Field(ge=2, le=1024)] = 16  # frames a rollout
    epochs: Annotated[int, Field(ge=1, le=100)] = 1
    minibatch: Annotated[int, Field(ge=1)] = 512
    learning_rate: Positive = 6e-3
    discount: Annotated[float, Field(ge=0, lt=1)] = 0.95
    trace_decay: Share = 0.5
    clip: Positive = 0.2
    entropy: Amount = 0.01
    first_power: Power = 0.5
    last_power: Power = 0.7

    validations: Annotated[int, Field(ge=1, le=10_000)] = 10
    validation_episodes: Annotated[int, Field(ge=2, le=100_000)] = 64

    @property
    def bounds(self) -> dict[str, Any]:
        return {"steps": self.steps, "minutes": self.minutes}

    def overridden(self, keys: dict[str, Any]) -> "Recipe":
        """A new bound replaces both of the recipe's, and new changes join its own."""
        if keys.keys() & self.bounds:
            keys = dict.fromkeys(self.bounds) | keys
        if "changes" in keys:
            keys = keys | {"changes": _joined(self.changes, keys["changes"])}
        return self.changed(**keys)


def _joined(old: Any, new: Any) -> Any:
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        return {**old, **{key: _joined(old.get(key), each) for key, each in new.items()}}
    return new


def read_recipe(source: Recipe | str | os.PathLike[str]) -> Recipe:
    """From a TOML file, or "learned" for the shipped policy's. The files that it names are made absolute."""
    if isinstance(source, Recipe):
        return Recipe(**anchored(dict(source), Path()))
    path = bundled.POLICIES / "learned.toml" if source == "learned" else expanded(source)
    values = read_toml(path)
    with naming(path):
        return Recipe(**anchored(values, path.parent))


def anchored(values: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Keys of a recipe, with the files that they name made absolute, so that a run resumes from anywhere."""
    names = {*GROUPS, *FAMILIES, *bundled.names(bundled.SCENARIOS), *bundled.names(bundled.POLICIES)}

    def anchor(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [anchor(each) for each in value]
        if not isinstance(value, str | os.PathLike) or value in names:
            return value
        path = folder / expanded(value)
        return str(path.resolve()) if path.exists() else os.fspath(value)

    return values | {key: anchor(values[key]) for key in values.keys() & {"scenarios", "validate_on", "start_from"}}
