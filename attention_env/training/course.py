"""What a run trains on and is judged on, with every file read, so that it can be sent to another machine."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import geometric_mean
from typing import Any, NamedTuple, Self

import numpy as np

from attention_env.errors import InputError
from attention_env.evaluation import score_episodes
from attention_env.policies import BASELINES
from attention_env.policies.hiding import kept_columns
from attention_env.policies.loading import policy_path
from attention_env.policies.trained import OnnxPolicy, read_model
from attention_env.scenario import Scenario, Spec, load_scenarios
from attention_env.settings import naming
from attention_env.training.recipe import Recipe
from attention_env.training.worlds import FAMILIES

MOST_SLOTS = 256  # memory grows with their square


@dataclass(frozen=True)
class Source:
    """Gives the scenario of each next episode: always the same, or a new one of a random family."""

    origin: Scenario | str
    changes: dict[str, Any]

    def __call__(self, generator: np.random.Generator) -> Scenario:
        if isinstance(self.origin, Scenario):
            return self.origin
        drawn = FAMILIES[self.origin].draw(generator)
        return (
            drawn.changed(**self.changes, name=self.origin)
            if self.changes
            else drawn.model_copy(update={"name": self.origin})
        )


@dataclass(frozen=True)
class Course:
    recipe: Recipe
    sources: list[Source]
    exams: list[Scenario]
    start: bytes | None  # an ONNX model

    @classmethod
    def of(cls, recipe: Recipe) -> Self:
        if not recipe.scenarios:
            raise InputError("Name at least one scenario to train on, or give a recipe that does.")
        if not (recipe.steps or recipe.minutes):
            raise InputError("Say how long to train, with --steps or --minutes.")
        kept_columns(recipe.hide)
        generator = np.random.default_rng(0)
        sources = _sources(recipe.scenarios, recipe.changes)
        for scenario in (source(generator) for source in sources):
            if scenario.spec.slots > MOST_SLOTS:
                raise InputError(
                    f"'{scenario.name}' has {scenario.spec.slots} slots, and training takes at most {MOST_SLOTS}. "
                    "Train on fewer targets: the result runs on any number."
                )
        judged = _sources(tuple(dict.fromkeys(recipe.validate_on or recipe.scenarios)), recipe.changes)
        start = None
        if recipe.start_from:
            with naming(path := policy_path(recipe.start_from)):
                start = OnnxPolicy("", Spec(slots=1), read_model(path)).network
        return cls(recipe, sources, [source(generator) for source in judged], start)


def _sources(names: Sequence[str], changes: dict[str, Any]) -> list[Source]:
    origins: list[Scenario | str] = []
    for name in names:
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
