"""Every step of some episodes, for offline learning and analysis."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from attention_env import __version__
from attention_env.common.archives import jsonable, read_archive, write_archive
from attention_env.common.errors import InputError
from attention_env.common.output import expanded, refuse_existing
from attention_env.envs.scoring import FrameScore
from attention_env.evaluation.agents import Agent, AgentLike, load_agent
from attention_env.evaluation.comparison import name_policies
from attention_env.evaluation.episodes import batches, episode_length, episode_seeds
from attention_env.observer.layout import LAYOUT_VERSION
from attention_env.scenario import ScenarioLike, Spec, Split, load_scenario

LARGEST = 8_000_000_000  # bytes


@dataclass(frozen=True, eq=False, repr=False)
class Rollout:
    """Arrays start with the axes (episodes, steps). Positions are in px, and 0 where there is no target or track.

    A frame has one step for each sensor. Only its last has a reward and an error, or counts as scored.
    """

    observations: dict[str, NDArray[Any]]  # one step more: action t answers observation t and leads to t + 1
    actions: NDArray[Any]
    rewards: NDArray[Any]
    mse: NDArray[Any]
    scored: NDArray[Any]  # whether the warm-up is over
    truth: NDArray[Any]  # (..., targets, 2)
    alive: NDArray[Any]  # (..., targets)
    visible: NDArray[Any]  # (..., targets)
    estimates: NDArray[Any]  # (..., slots, 2), after the step's look
    tracked: NDArray[Any]  # (..., slots)
    measured: NDArray[Any]  # (..., slots)
    gaze: NDArray[Any]  # (..., 2), of the step's sensor
    about: dict[str, Any]  # the scenario, the policy, the first seed, the split and the versions
    # A file of version 0.1.0 has none of these.
    looks: NDArray[Any] | None = None  # spent in the frame, at its last step
    detections: NDArray[Any] | None = None  # (..., most detections, 3): x, y and variance
    detected: NDArray[Any] | None = None  # (..., most detections): which of those rows are in use

    @property
    def spec(self) -> Spec:
        """What `attention_env.decode` needs to read the observations."""
        return Spec(**self.about["spec"])

    @property
    def frame(self) -> NDArray[Any]:
        """(steps,) the frame that each step belongs to."""
        return np.arange(self.mse.shape[1]) // len(self.spec.sensors)

    @property
    def sensor(self) -> NDArray[Any]:
        """(steps,) the sensor that each step aims, as its place in `spec.sensors`."""
        return np.arange(self.mse.shape[1]) % len(self.spec.sensors)

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        refuse_existing(expanded(path), overwrite=overwrite)
        arrays = {f"observations.{key}": array for key, array in self.observations.items()}
        arrays |= self._per_step()
        write_archive(expanded(path), "rollout", {**arrays, "about": json.dumps(self.about)}, overwrite=overwrite)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        arrays = read_archive(expanded(path), "rollout")
        return cls._gather(arrays, json.loads(str(arrays.pop("about"))))

    @classmethod
    def _gather(cls, arrays: dict[str, NDArray[Any]], about: dict[str, Any]) -> Self:
        observations = {name.partition(".")[2]: array for name, array in arrays.items() if "." in name}
        return cls(observations, **{name: array for name, array in arrays.items() if "." not in name}, about=about)

    def _per_step(self) -> dict[str, NDArray[Any]]:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    def __repr__(self) -> str:
        return "<rollout of {policy} on {scenario}: {} episodes of {} steps>".format(*self.mse.shape, **self.about)


def rollout(
    scenario: ScenarioLike,
    policy: AgentLike = "max-uncertainty",
    episodes: int = 1,
    seed: int = 0,
    split: Split = "train",
    *,
    sample: bool = False,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    **changes: Any,
) -> Rollout:
    """Play the first episodes of the scenes seeded `seed`, `seed + 1` and so on, and save them to `out` if given.

    The split is "train" by default, so that nothing learned from a rollout has seen the worlds that `compare` scores.
    """
    seeds, (name,) = episode_seeds(episodes, seed), name_policies([policy])
    if out is not None:
        refuse_existing(expanded(out), overwrite=overwrite)
    task = load_scenario(scenario, **changes)
    agent = load_agent(policy, task, sample=sample)
    if agent.is_wrapped:
        raise InputError("A rollout holds the environment's own observations. Apply wrappers inside the policy.")
    steps, arrays = episode_length(task, split) * len(task.spec.sensors), dict[str, NDArray[Any]]()
    for part in batches(agent, seeds):
        rows = slice(part.start - seeds.start, part.stop - seeds.start)
        for step, values in _steps(agent, part, split, steps):
            if not values.keys() <= arrays.keys():
                arrays |= _allocate(values, len(seeds), steps)
            for key, value in values.items():
                arrays[key][rows, step] = value
    about = {"scenario": task.name, "policy": name, "seed": seeds.start, "split": split, "sample": sample}
    versions = {"version": __version__, "layout": LAYOUT_VERSION}
    recorded = Rollout._gather(arrays, about | versions | {"spec": jsonable(task.spec.model_dump())})
    if out is not None:
        recorded.save(out, overwrite=overwrite)
    return recorded


def _steps(agent: Agent, seeds: range, split: Split, steps: int) -> Iterator[tuple[int, dict[str, Any]]]:
    scenes, scores = agent.begin(seeds, split), FrameScore.zeros(len(seeds))
    scenes.batch.watched, act = True, agent.actor(scenes)
    for step in range(steps + 1):
        yield step, {f"observations.{key}": value for key, value in scenes.observation.items()}
        if step < steps:
            scenes.step(actions := act(), scores)
            assert scenes.batch.capture
            truth = scenes.batch.capture.truth()
            truth["estimates"] = truth.pop("estimate")
            actions = np.asarray(actions, np.float64 if scenes.batch.spec.action == "point" else np.int64)
            outcome = {"rewards": scores["reward"]} | {name: scores[name] for name in ("mse", "scored", "looks")}
            yield step, {"actions": actions} | outcome | truth


def _allocate(values: dict[str, Any], episodes: int, steps: int) -> dict[str, NDArray[Any]]:
    if (size := episodes * steps * sum(value[0].nbytes for value in values.values())) > LARGEST:
        raise InputError(
            f"This rollout would take {size / 1e9:,.0f} GB; the limit is {LARGEST / 1e9:.0f}. "
            "Make several, with fewer episodes and different seeds."
        )
    return {
        key: np.empty((episodes, steps + ("." in key), *value.shape[1:]), value.dtype) for key, value in values.items()
    }
