"""A recipe: every setting of a training run. Resolved, it also holds the scenarios and weights that it names."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import tomli_w
import torch
from pydantic import BeforeValidator, Field

from attention_env.common import bundled
from attention_env.common.errors import InputError
from attention_env.common.output import expanded
from attention_env.common.settings import Amount, Settings, Share, did_you_mean, naming, read_toml
from attention_env.policies.decoding import kept_columns
from attention_env.policies.loading import policy_path
from attention_env.policies.trained import OnnxPolicy, read_model
from attention_env.scenario import GROUPS, Scenario, Spec, load_scenarios
from attention_env.training.random_worlds import FAMILIES
from attention_env.training.rollout import rollout_bytes

MOST_SLOTS = 256  # memory grows with their square
MOST_MEMORY = 8e9  # bytes, for the features of one rollout
_TRIAL_WORLDS = 50  # drawn of a changed family, so that a change that suits only some is refused before training

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Names = Annotated[tuple[str, ...], BeforeValidator(lambda names: [names] if isinstance(names, str) else names)]
Power = Annotated[float, Field(ge=0.1, le=1)]


class Recipe(Settings):
    """docs/training.md describes every key."""

    format: Literal[1] = 1
    description: str = ""
    scenarios: Names = ()  # names, groups, files or random families; one given twice gets twice the steps
    changes: dict[str, Any] = Field(default_factory=dict)  # to every scenario
    varied: bool = False  # whether random worlds also draw their filter, sensors, weights and price
    validate_on: Names = ()  # by default, the scenarios
    hide: Names = ()
    start_from: str | None = None
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    steps: Annotated[int, Field(ge=1)] | None = None
    minutes: Positive | None = None
    threads: Annotated[int, Field(ge=1, le=256)] | None = None
    device: str = "cpu"

    width: Annotated[int, Field(ge=8, le=1024)] = 64
    shortlist: Annotated[int, Field(ge=1, le=1024)] = 4

    scenes: Annotated[int, Field(ge=1, le=16_384)] = 256  # of each scenario
    horizon: Annotated[int, Field(ge=2, le=1024)] = 16  # steps of each scene in a rollout
    sample_share: Annotated[float, Field(gt=0, le=1)] = 0.4  # draws for the updates, for each step of a rollout
    epochs: Annotated[int, Field(ge=1, le=100)] = 1
    minibatch: Annotated[int, Field(ge=1)] = 256
    learning_rate: Positive = 6e-3
    discount: Annotated[float, Field(ge=0, lt=1)] = 0.85  # γ
    trace_decay: Share = 0.5  # GAE's λ
    clip: Positive = 0.2
    entropy: Amount = 0.01
    first_power: Power = 0.5
    last_power: Power = 0.7

    validations: Annotated[int, Field(ge=1, le=10_000)] = 5
    validation_episodes: Annotated[int, Field(ge=2, le=100_000)] = 64

    @property
    def bounds(self) -> dict[str, Any]:
        return {"steps": self.steps, "minutes": self.minutes}

    @property
    def given(self) -> dict[str, Any]:
        """The keys that were not left to their defaults."""
        return {key: value for key, value in self if key in self.model_fields_set}

    def overridden(self, keys: dict[str, Any]) -> "Recipe":
        """A new bound replaces both of the recipe's, and new changes join its own."""
        if keys.keys() & self.bounds:
            keys = dict.fromkeys(self.bounds) | keys
        if "changes" in keys:
            keys = keys | {"changes": _joined(self.changes, keys["changes"])}
        return self.changed(**keys)


def find_device(name: str) -> torch.device:
    """A device of torch's that works here. "auto" is a GPU where there is one."""
    if name == "auto":
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        torch.ones(1, device=name).cpu()
    except Exception:  # each backend has its own kind
        raise InputError(f"torch finds no device '{name}' here. Give cpu, auto, or a GPU such as cuda:0.") from None
    return torch.device(name)


def _joined(old: Any, new: Any) -> Any:
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        return {**old, **{key: _joined(old.get(key), each) for key, each in new.items()}}
    return new


def read_recipe(source: Recipe | str | os.PathLike[str]) -> Recipe:
    """From a TOML file, or "learned" for the shipped policy's. The files that it names are made absolute."""
    if isinstance(source, Recipe):
        return Recipe(**with_absolute_paths(source.given, Path()))
    path = bundled.POLICIES / "learned.toml" if source == "learned" else expanded(source)
    values = read_toml(path)
    with naming(path):
        return Recipe(**with_absolute_paths(values, path.parent))


def with_absolute_paths(values: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Keys of a recipe, with the files that they name made absolute, so that a run resumes from anywhere."""
    names = {*GROUPS, *FAMILIES, *bundled.names(bundled.SCENARIOS), *bundled.names(bundled.POLICIES)}

    def absolute(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [absolute(each) for each in value]
        if not isinstance(value, str | os.PathLike) or value in names:
            return value
        path = folder / expanded(value)
        return str(path.resolve()) if path.exists() else os.fspath(value)

    return values | {key: absolute(values[key]) for key in values.keys() & {"scenarios", "validate_on", "start_from"}}


@dataclass(frozen=True)
class ScenarioSampler:
    """Gives the scenario of each next episode: always the same, or a new one of a random family."""

    origin: Scenario | str
    changes: dict[str, Any]
    varied: bool = False

    def __call__(self, generator: np.random.Generator) -> Scenario:
        if isinstance(self.origin, Scenario):
            return self.origin
        drawn, named = FAMILIES[self.origin].sample(generator, varied=self.varied), {"name": self.origin}
        return drawn.changed(**self.changes | named) if self.changes else drawn.model_copy(update=named)


@dataclass(frozen=True)
class ResolvedRecipe:
    """A recipe that is checked and has every file read, so that it can be sent to another machine."""

    recipe: Recipe
    toml: str
    samplers: list[ScenarioSampler]
    validation_scenarios: list[Scenario]
    start_model: bytes | None  # ONNX
    digests: dict[str, str]  # of each thing that the recipe only names, to notice a change on resuming

    @classmethod
    def of(cls, recipe: Recipe) -> Self:
        if not recipe.scenarios:
            raise InputError("Name at least one scenario to train on, or give a recipe that does.")
        if not (recipe.steps or recipe.minutes):
            raise InputError("Say how long to train, with --steps or --minutes.")
        kept_columns(recipe.hide)
        generator = np.random.default_rng(0)
        samplers = _samplers(recipe.scenarios, recipe)
        _check_size([sampler(generator) for sampler in samplers], recipe)
        validation = _samplers(tuple(dict.fromkeys(recipe.validate_on or recipe.scenarios)), recipe)
        digests = _digests([each.origin for each in (*samplers, *validation) if isinstance(each.origin, Scenario)])
        start_model = None
        if recipe.start_from:
            with naming(path := policy_path(recipe.start_from)):
                OnnxPolicy("", Spec(slots=1), start_model := read_model(path))  # refuses what is no policy
            digests["the policy that it started from"] = hashlib.sha256(start_model).hexdigest()
        try:
            toml = tomli_w.dumps(recipe.model_dump(exclude_none=True))
        except TypeError as error:
            raise InputError(f"'changes' must hold only what a TOML file can ({error}).") from None
        return cls(recipe, toml, samplers, [sampler(generator) for sampler in validation], start_model, digests)


def _samplers(names: Sequence[str], recipe: Recipe) -> list[ScenarioSampler]:
    samplers, changes = [], recipe.changes
    for name in names:
        if name in FAMILIES:
            samplers.append(ScenarioSampler(name, changes, recipe.varied))
            for seed in range(_TRIAL_WORLDS if changes else 0):
                samplers[-1](np.random.default_rng(seed))
        elif name.startswith("random-"):
            raise InputError(f"No family of random worlds is named '{name}': {did_you_mean(name, list(FAMILIES))}")
        else:
            samplers += [ScenarioSampler(scenario, changes) for scenario in load_scenarios(name, **changes)]
    return samplers


def _check_size(scenarios: list[Scenario], recipe: Recipe) -> None:
    for scenario in scenarios:
        if scenario.spec.slots > MOST_SLOTS:
            raise InputError(
                f"'{scenario.name}' has {scenario.spec.slots} slots, and training takes at most {MOST_SLOTS}. "
                "Train on fewer targets: the result runs on any number."
            )
    memory = sum(rollout_bytes(each.spec, recipe.scenes, recipe.horizon, recipe.shortlist) for each in scenarios)
    if memory > MOST_MEMORY:
        advice = f"the limit is {MOST_MEMORY / 1e9:.0f}. Lower 'scenes' or 'horizon'."
        raise InputError(f"A rollout would take {memory / 1e9:,.0f} GB, and {advice}")


def _digests(scenarios: list[Scenario]) -> dict[str, str]:
    """Defaults are left out, so that a later version's new keys do not look like a change."""
    hashes: dict[str, Any] = {}
    for scenario in scenarios:
        digest = hashes.setdefault(f"the scenario '{scenario.name}'", hashlib.sha256())  # two files may share a name
        digest.update(scenario.model_dump_json(exclude_defaults=True).encode())
        if scenario.recording:
            rows = scenario.recording.trajectories
            for column in (rows.frame, rows.identity, rows.position, rows.size):
                if column is not None:
                    digest.update(column.tobytes())
    return {name: digest.hexdigest() for name, digest in hashes.items()}
