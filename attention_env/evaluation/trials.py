"""A trial is one policy on one scenario. Running many, saving each as it finishes, and resuming."""

import copy
import platform
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from attention_env import __version__
from attention_env.common.archives import jsonable, read_archive, write_archive
from attention_env.common.errors import InputError
from attention_env.common.settings import Settings
from attention_env.evaluation.agents import Agent, Scenes, seeded_globals
from attention_env.evaluation.episodes import Trace, episode_length, run_episodes
from attention_env.evaluation.references import Reference
from attention_env.evaluation.scoreboard import RuleSettings, TrialResult
from attention_env.evaluation.sweep import Failure, attempt, package_digest, sweep
from attention_env.evaluation.tuning import tune
from attention_env.scenario import Split

Key = tuple[str, int]  # a scenario's name, and a place in the line-up


@cache
def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("gymnasium", "numpy", "numba")}
    return {"attention-env": __version__, "python": platform.python_version(), **libraries}


@dataclass(frozen=True)
class Trial:
    """The unit that is run, sent to a worker and saved."""

    agent: Agent
    seeds: range
    split: Split
    traced: bool
    tunes: bool  # a hand-written rule first

    def run(self, threads: int | None = None, advance: Callable[[float], None] | None = None) -> TrialResult:
        """`advance` is told what share of the trial each frame was."""
        agent, frames = self.agent, episode_length(self.agent.scenario, self.split)
        trace = Trace.blank(frames, agent.scenario.spec.slots) if self.traced else None

        def watch(scenes: Scenes, frame: int, scores: np.ndarray) -> None:
            if trace:
                trace.watch(scenes, frame, scores, first_batch=scenes.seeds.start == self.seeds.start)
            if advance:
                advance(scenes.size / (frames * len(self.seeds)))

        # With a copy, what a policy remembers cannot depend on the order of the trials. Some cannot be copied.
        policy = attempt(partial(copy.deepcopy, agent.policy))
        if not isinstance(policy, Failure):
            agent = replace(agent, policy=policy)
        with nullcontext() if agent.is_built_in else seeded_globals(self.seeds.start):
            if self.tunes:
                agent = tune(agent, len(self.seeds), threads)
            sums = run_episodes(agent, self.seeds, self.split, threads, watch)
        return TrialResult(sums, trace, _rule_settings(agent.policy))

    def cache_file(self, folder: Path) -> Path | None:
        """Named after all that the result depends on. For a user's own code that cannot be known, so it has none."""
        if not self.agent.is_built_in:
            return None
        import joblib

        agent, recording = self.agent, self.agent.scenario.recording
        world = agent.scenario, recording and recording.trajectories, self.seeds, self.split
        options = agent.image, agent.sample, self.traced, self.tunes
        digest = joblib.hash((package_digest(), versions(), world, _policy_state(agent.policy), options), "sha1")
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


def run_trials(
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
    except (InputError, KeyError, TypeError):
        return None
