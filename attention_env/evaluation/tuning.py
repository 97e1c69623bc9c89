"""Tuning a hand-written rule for one scenario, on its validation split.

Every rule gets the same search: one setting at a time, with all candidates on the same episodes.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, Literal, get_args, get_origin

import numpy as np

from attention_env.common.errors import InputError
from attention_env.common.settings import Settings
from attention_env.evaluation.agents import Agent
from attention_env.evaluation.episodes import Sums, episode_length, run_episodes
from attention_env.policies.protocol import HandWrittenPolicy
from attention_env.policies.tasks import Task

_FIRST_SEED = 10_000  # apart from the validation episodes on which checkpoints are chosen
_FEWEST_EPISODES, _MOST_EPISODES = 32, 1024  # fewer would tune on luck, and more change nothing
_ENOUGH_TRACK_STEPS = 4_000_000  # a large scenario averages over as much in fewer episodes
_FACTORS = (2.5, 1.5)  # by which a number is scaled, in a coarse round and a fine one
_WORTHWHILE = 0.004  # of the objective: a smaller gain is more likely to be luck
_BENEFIT_OF_DOUBT = 1.5  # standard errors by which a candidate may lag and still be given more episodes
_FIRST_HEAT = 8  # episodes at least


def tune(agent: Agent, episodes: int, threads: int | None = None) -> Agent:
    """The agent with the best settings that are found, starting from its own. What is no rule stays as it is."""
    if not isinstance(agent.policy, HandWrittenPolicy):
        return agent
    best: Settings = agent.policy.settings
    names = [name for name in type(best).model_fields if _values(best, name, _FACTORS[0])]
    if not names:
        return agent
    spec = agent.scenario.spec
    enough = _ENOUGH_TRACK_STEPS // (episode_length(agent.scenario, "validation") * len(spec.sensors) * spec.slots)
    race = _Race(agent, max(min(episodes, enough, _MOST_EPISODES), _FEWEST_EPISODES), threads)
    for factor in _FACTORS:
        for name in names:
            while better := next((each for each in _candidates(best, name, factor) if race.beats(each, best)), None):
                best = better
    return _with_settings(agent, best)


def _values(settings: Settings, name: str, factor: float) -> list[Any]:
    """What to try for one setting: the `examples` that its field declares, or else what its type suggests."""
    field = type(settings).model_fields[name]
    if field.examples is not None:
        return field.examples
    if field.annotation is bool:
        return [False, True]
    if get_origin(field.annotation) is Literal:
        return list(get_args(field.annotation))
    if field.annotation is float:
        value = getattr(settings, name) or field.default or 1.0
        return [float(f"{value * factor:.2g}"), float(f"{value / factor:.2g}"), 0.0]
    return []  # such as a seed


def _candidates(settings: Settings, name: str, factor: float) -> Iterator[Settings]:
    for value in _values(settings, name, factor):
        with suppress(InputError):  # beyond the setting's range
            yield settings.changed(**{name: value})


class _Race:
    """Plays settings against each other in heats of growing size, so that most losers cost only a few episodes."""

    def __init__(self, agent: Agent, episodes: int, threads: int | None) -> None:
        self._agent, self._threads = agent, threads
        ends = sorted({0, max(episodes // 8, _FIRST_HEAT), max(episodes // 3, _FIRST_HEAT), episodes})
        self._heats = [range(_FIRST_SEED + start, _FIRST_SEED + stop) for start, stop in pairwise(ends)]
        self._played: dict[str, list[Sums]] = {}

    def beats(self, candidate: Settings, best: Settings) -> bool:
        for heats in range(1, len(self._heats) + 1):
            new, old = self._sums(candidate, heats), self._sums(best, heats)
            gains = old.episode_objective - new.episode_objective
            doubt = _BENEFIT_OF_DOUBT * gains.std() / np.sqrt(len(gains)) if heats < len(self._heats) else 0.0
            if not old.objective - new.objective + doubt > _WORTHWHILE * old.objective:
                return False
        return True

    def _sums(self, settings: Settings, heats: int) -> Sums:
        played = self._played.setdefault(settings.model_dump_json(), [])
        for seeds in self._heats[len(played) : heats]:
            played.append(run_episodes(_with_settings(self._agent, settings), seeds, "validation", self._threads))
        return Sums(*np.concatenate(played[:heats], axis=1))


def _with_settings(agent: Agent, settings: Settings) -> Agent:
    rule = agent.policy
    assert isinstance(rule, HandWrittenPolicy)
    return replace(agent, policy=type(rule)(rule.name, rule.task, rule.rule, partial(_as_tuned, settings)))


def _as_tuned(settings: Settings, task: Task) -> tuple[Settings, str]:
    return settings, task.name or "custom"
