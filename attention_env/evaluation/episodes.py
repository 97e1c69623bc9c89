"""Running one agent's episodes of one scenario, and keeping their totals."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from attention_env.common.errors import InputError
from attention_env.envs.scoring import FrameScore
from attention_env.evaluation.agents import Agent, AgentLike, Scenes, load_agent
from attention_env.scenario import Scenario, ScenarioLike, Spec, Split, load_scenario
from attention_env.world.config import recording_windows

Floats = NDArray[np.float64]
Watcher = Callable[[Scenes, int, NDArray[Any]], None]  # after each frame: the scenes, the frame and its scores

MOST_EPISODES = 1_000_000
MOST_SCENES = 1024  # in one batch
_MOST_CAMERAS = 8  # each keeps pictures, and more at once are no faster
_MOST_TRACKS = 32_768  # in one batch
_BLOCK = 128  # frames whose scores are added up in one go
_MOST_POINTS = 500  # along a trace's time axis: as many as a figure can show
_RASTER_FRAMES = 200  # likewise
UNSEEN, MEASURED, ATTENDED = range(3)


class Sums(NamedTuple):
    """(episodes,) totals over each episode's scored frames. Errors are in px², and counts in target-frames."""

    squared_error: Floats
    live: Floats
    weighted_error: Floats
    weight: Floats
    hidden_error: Floats
    hidden: Floats
    nees: Floats  # of the targets that have a track
    missed: Floats
    false_tracks: Floats
    switches: Floats
    frames: Floats
    looks: Floats
    objective_error: Floats  # the weighted error and the weight if the scenario aims at those, else the plain ones
    objective_weight: Floats
    price: Floats  # of the looks

    @property
    def objective(self) -> float:
        """What the scenario asks a policy to lower: the MSE, weighted if its reward is, plus the price of looks."""
        return float(objective_of(self, np.sum))

    @property
    def episode_objective(self) -> Floats:
        return objective_of(self, np.asarray)

    @property
    def mse(self) -> float:
        return float(self.squared_error.sum() / max(self.live.sum(), 1))

    @property
    def episode_mse(self) -> Floats:
        return self.squared_error / np.maximum(self.live, 1)


def objective_of(sums: Sums, add_up: Callable[[Floats], Any]) -> Floats:
    """The objective of whichever episodes `add_up` adds up."""
    weight = add_up(sums.objective_weight)
    error = add_up(sums.objective_error) / np.where(weight > 0, weight, 1)
    return np.asarray(error + add_up(sums.price) / add_up(sums.frames) if sums.price.any() else error)


class Trace(NamedTuple):
    """What the figures need beyond the sums. Its size does not grow with the episodes or their length.

    Lanes are the slots and then one more, for looks that went for no track. A sensor that rests is in no lane.
    """

    frame: NDArray[np.int64]  # (points,) where each stretch of frames starts
    squared_error: Floats  # (points,) px², summed over the stretch and the episodes
    live: Floats  # (points,)
    looks: NDArray[np.int64]  # (lanes,) over the scored frames of all episodes
    raster: NDArray[np.uint8]  # (frames, lanes) of the first episode: UNSEEN, MEASURED or ATTENDED

    @classmethod
    def blank(cls, frames: int, slots: int) -> Self:
        starts = np.arange(0, frames, math.ceil(frames / _MOST_POINTS))
        raster = np.zeros((min(frames, _RASTER_FRAMES), slots + 1), np.uint8)
        return cls(starts, np.zeros(len(starts)), np.zeros(len(starts)), np.zeros(slots + 1, np.int64), raster)

    def watch(self, scenes: Scenes, frame: int, scores: NDArray[Any], *, first_batch: bool) -> None:
        point, gazes = self.frame.searchsorted(frame, "right") - 1, scenes.gazes()
        pursued, looking = gazes["pursued"], ~gazes["idle"] | (scenes.batch.spec.look_cost is None)
        self.squared_error[point] += scores["squared_error"].sum()
        self.live[point] += scores["live"].sum()
        if scores["scored"][0]:
            np.add.at(self.looks, pursued[looking], 1)  # NO_SLOT is -1, the last lane
        if first_batch and frame < len(self.raster):
            self.raster[frame, :-1] = scenes.measured()
            self.raster[frame, pursued[0, looking[0]]] = ATTENDED


def score_episodes(
    scenario: ScenarioLike,
    policy: AgentLike,
    episodes: int = 256,
    seed: int = 0,
    split: Split = "validation",
    *,
    threads: int | None = None,
    sample: bool = False,
) -> Sums:
    """Run the first episode of each scene seeded `seed`, `seed + 1` and so on. The score is `.objective`.

    This is the call for tuning and for choosing checkpoints, so it defaults to the validation split.
    """
    seeds = episode_seeds(episodes, seed)
    return run_episodes(load_agent(policy, load_scenario(scenario), sample=sample), seeds, split, threads)


def run_episodes(
    agent: Agent, seeds: range, split: Split, threads: int | None = None, watch: Watcher | None = None
) -> Sums:
    chunks = [_run_batch(agent, agent.begin(part, split, threads), watch) for part in batches(agent, seeds)]
    return Sums(*np.concatenate(chunks, axis=1))


def episode_seeds(episodes: int, seed: int) -> range:
    if not isinstance(episodes, int | np.integer) or not 1 <= episodes <= MOST_EPISODES:
        raise InputError(f"episodes = {episodes!r}: give a whole number from 1 to {MOST_EPISODES:,}.")
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"seed = {seed!r}: give a whole number, 0 or more.")
    return range(int(seed), int(seed) + int(episodes))


def episode_length(scenario: Scenario, split: Split) -> int:
    return recording_windows(scenario, split)[1] if scenario.recording else scenario.frames


def batches(agent: Agent, seeds: range) -> Iterator[range]:
    scenario = agent.scenario
    most = _MOST_CAMERAS if scenario.perception == "pixels" or agent.image else MOST_SCENES
    size = min(most, _MOST_TRACKS // max(scenario.most_targets, scenario.spec.slots))
    return (seeds[start : start + size] for start in range(0, len(seeds), size))


def _run_batch(agent: Agent, scenes: Scenes, watch: Watcher | None) -> Floats:
    """(fields of Sums, scenes)."""
    act, frames = agent.actor(scenes), episode_length(agent.scenario, scenes.batch.split)
    spec, totals = agent.scenario.spec, np.zeros((len(Sums._fields), scenes.size))
    for start in range(0, frames, _BLOCK):
        block = FrameScore.zeros(min(_BLOCK, frames - start), scenes.size)
        for frame, scores in enumerate(block, start):
            for _ in spec.sensors:
                scenes.step(act(), scores)
            if watch:
                watch(scenes, frame, scores)
        scored = block[np.count_nonzero(~block["scored"][:, 0]) :]  # the warm-up comes first, in every scene alike
        if len(scored):
            for total, terms in zip(totals, _terms(scored, spec), strict=True):
                total += np.cumsum(terms, axis=0)[-1]  # unlike `sum`, it adds in one order whatever the batch's size
    return totals


def _terms(scores: NDArray[Any], spec: Spec) -> Sums:
    weighted_error = scores["weighted_mse"] * np.where(scores["live"] > 0, scores["weight"], 1.0)
    derived = {
        "weighted_error": weighted_error,
        "nees": scores["nees"] * (scores["live"] - scores["missed"]),
        "frames": scores["scored"],
        "objective_error": weighted_error if spec.weighted else scores["squared_error"],
        "objective_weight": scores["weight" if spec.weighted else "live"],
        "price": (spec.look_cost or 0.0) * scores["looks"],
    }
    return Sums(*(derived[name] if name in derived else scores[name] for name in Sums._fields))
