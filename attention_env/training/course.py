"""What a run trains on and is judged on, with every file read, so that it can be sent to another machine."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import geometric_mean
from typing import Any, NamedTuple, Self

import numpy as np
import tomli_w

from attention_env.common.errors import InputError
from attention_env.common.settings import did_you_mean, naming
from attention_env.evaluation import score_episodes
from attention_env.evaluation.parcels import fingerprint
from attention_env.policies import BASELINES
from attention_env.policies.hiding import kept_columns
from attention_env.policies.loading import policy_path
from attention_env.policies.trained import OnnxPolicy, read_model
from attention_env.scenario import Scenario, Spec, load_scenarios
from attention_env.training.recipe import Recipe
from attention_env.training.rollout import kept_bytes
from attention_env.training.worlds import FAMILIES

MOST_SLOTS = 256  # memory grows with their square
MOST_MEMORY = 8e9  # bytes, for the features of one rollout


@dataclass(frozen=True)
class Source:
    """Gives the scenario of each next episode: always the same, or a new one of a random family."""

    origin: Scenario | str
    changes: dict[str, Any]

    def __call__(self, generator: np.random.Generator) -> Scenario:
        if isinstance(self.origin, Scenario):
            return self.origin
        drawn, named = FAMILIES[self.origin].draw(generator), {"name": self.origin}
        return drawn.changed(**self.changes | named) if self.changes else drawn.model_copy(update=named)


@dataclass(frozen=True)
class Course:
    recipe: Recipe
    sources: list[Source]
    exams: list[Scenario]
    start: bytes | None  # an ONNX model
    recipe_text: str
    inputs: dict[str, str]  # a fingerprint of each thing that the recipe only names

    @classmethod
    def of(cls, recipe: Recipe) -> Self:
        if not recipe.scenarios:
            raise InputError("Name at least one scenario to train on, or give a recipe that does.")
        if not (recipe.steps or recipe.minutes):
            raise InputError("Say how long to train, with --steps or --minutes.")
        kept_columns(recipe.hide)
        generator = np.random.default_rng(0)
        sources = _sources(recipe.scenarios, recipe.changes)
        samples = [source(generator) for source in sources]
        for scenario in samples:
            if scenario.spec.slots > MOST_SLOTS:
                raise InputError(
                    f"'{scenario.name}' has {scenario.spec.slots} slots, and training takes at most {MOST_SLOTS}. "
                    "Train on fewer targets: the result runs on any number."
                )
        if (memory := sum(kept_bytes(scenario.spec, recipe) for scenario in samples)) > MOST_MEMORY:
            advice = f"the limit is {MOST_MEMORY / 1e9:.0f}. Lower 'scenes' or 'horizon'."
            raise InputError(f"A rollout would take {memory / 1e9:,.0f} GB, and {advice}")
        judged = _sources(tuple(dict.fromkeys(recipe.validate_on or recipe.scenarios)), recipe.changes)
        origins = [source.origin for source in (*sources, *judged)]
        inputs, start = _fingerprints([each for each in origins if isinstance(each, Scenario)]), None
        if recipe.start_from:
            with naming(path := policy_path(recipe.start_from)):
                start = OnnxPolicy("", Spec(slots=1), read_model(path)).network
            inputs["the policy that it started from"] = fingerprint(start)
        try:
            text = tomli_w.dumps(recipe.model_dump(exclude_none=True))
        except TypeError as error:
            raise InputError(f"'changes' must hold only what a TOML file can ({error}).") from None
        return cls(recipe, sources, [source(generator) for source in judged], start, text, inputs)


def _fingerprints(scenarios: list[Scenario]) -> dict[str, str]:
    marks: dict[str, str] = {}
    for each in scenarios:
        name = f"the scenario '{each.name}'"  # two files may share one
        content = each.model_dump_json(), each.recording and each.recording.trajectories
        marks[name] = fingerprint((marks.get(name), *content))
    return marks


def _sources(names: Sequence[str], changes: dict[str, Any]) -> list[Source]:
    origins: list[Scenario | str] = []
    for name in names:
        if name.startswith("random-") and name not in FAMILIES:
            raise InputError(f"No family of random worlds is named '{name}': {did_you_mean(name, list(FAMILIES))}")
        origins += [name] if name in FAMILIES else load_scenarios(name, **changes)
    return [Source(origin, changes) for origin in origins]


class Marks(NamedTuple):
    """A policy's MSE on the validation split beside the best baseline's: geometric means over the scenarios."""

    mse: float
    baseline_mse: float
    ratios: dict[str, float]  # by scenario

    @property
    def ratio(self) -> float:
        return self.mse / self.baseline_mse


class Examiner:
    def __init__(self, course: Course) -> None:
        self.exams, self.episodes = course.exams, course.recipe.validation_episodes
        self.baselines = [min(self._score(exam, name) for name in BASELINES) for exam in self.exams]

    def mark(self, model: bytes) -> Marks:
        errors = [self._score(exam, OnnxPolicy("", exam.spec, model)) for exam in self.exams]
        ratios = {exam.name: mse / best for exam, mse, best in zip(self.exams, errors, self.baselines, strict=True)}
        return Marks(geometric_mean(errors), geometric_mean(self.baselines), ratios)

    def _score(self, exam: Scenario, policy: str | OnnxPolicy) -> float:
        return max(score_episodes(exam, policy, self.episodes, split="validation").mse, 1e-12)
