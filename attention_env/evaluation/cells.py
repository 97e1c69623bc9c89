"""One policy on one scenario: the unit that is run, sent to a worker and saved."""

import copy
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from attention_env.evaluation.episodes import Sums, episode_length, score_episodes
from attention_env.evaluation.players import Player
from attention_env.evaluation.scenes import Scenes
from attention_env.evaluation.sweep import Failure, attempt
from attention_env.evaluation.traces import Trace
from attention_env.scenario import Split


class Run(NamedTuple):
    sums: Sums
    trace: Trace | None

    def arrays(self, prefix: str = "") -> dict[str, np.ndarray]:
        parts = {"sums": self.sums._asdict(), "trace": self.trace._asdict() if self.trace else {}}
        return {f"{prefix}{part}.{name}": array for part in parts for name, array in parts[part].items()}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray], prefix: str = "") -> Self:
        sums = Sums(*(arrays[f"{prefix}sums.{name}"] for name in Sums._fields))
        traced = f"{prefix}trace.frame" in arrays
        return cls(sums, Trace(*(arrays[f"{prefix}trace.{name}"] for name in Trace._fields)) if traced else None)


@dataclass(frozen=True)
class Cell:
    player: Player
    seeds: range
    split: Split
    traced: bool
    threads: int | None = None

    def __call__(self, advance: Callable[[float], None] | None = None) -> Run:
        """`advance` is told what share of the cell each step was."""
        player, scenario = _own_copy(self.player), self.player.scenario
        frames, seeds = episode_length(scenario, self.split), self.seeds
        trace = Trace.blank(frames, scenario.spec.slots) if self.traced else None

        def watch(scenes: Scenes, frame: int, scores: np.ndarray) -> None:
            if trace:
                trace.watch(scenes, frame, scores)
            if advance:
                advance(scenes.size / (frames * len(seeds)))

        with _seeded_globals(seeds.start):
            sums = score_episodes(
                scenario, player, len(seeds), seeds.start, self.split, threads=self.threads, watch=watch
            )
        return Run(sums, trace)


def _own_copy(player: Player) -> Player:
    """So that what a policy remembers does not depend on the order of the cells. Some cannot be copied."""
    if player.is_bundled:
        return player
    chooser = attempt(lambda: copy.deepcopy(player.chooser))
    return player if isinstance(chooser, Failure) else replace(player, chooser=chooser)


@contextmanager
def _seeded_globals(seed: int) -> Iterator[None]:
    """A policy that draws from `random` or `np.random` then gives the same result in any process."""
    before = random.getstate(), np.random.get_state()  # noqa: NPY002
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(before[0])
        np.random.set_state(before[1])  # noqa: NPY002
