"""One policy on one scenario: the unit that is run, sent to a worker, saved and reused."""

import copy
import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from attention_env.errors import InputError
from attention_env.evaluation.archives import read_archive, write_archive
from attention_env.evaluation.episodes import Sums, episode_length, score_episodes
from attention_env.evaluation.parcels import fingerprint, package_digest
from attention_env.evaluation.players import Player
from attention_env.evaluation.sweep import Failure, attempt
from attention_env.evaluation.traces import Trace
from attention_env.policies.protocol import Chooser
from attention_env.scenario import Split

_PROBE = 2  # episodes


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
    shared: bool = False  # whether other cells hold the same policy object

    def __call__(self) -> Run:
        player, scenario = self.player, self.player.scenario
        if self.shared and not isinstance(copied := attempt(lambda: copy.deepcopy(player.chooser)), Failure):
            player = replace(player, chooser=copied)  # so that what it remembers does not depend on the cells' order
        trace = Trace.blank(episode_length(scenario, self.split), scenario.spec.slots) if self.traced else None
        watch, seeds = trace.watch if trace else None, self.seeds
        with _seeded_globals(seeds.start):
            sums = score_episodes(
                scenario, player, len(seeds), seeds.start, self.split, threads=self.threads, watch=watch
            )
        return Run(sums, trace)


class SavedCells:
    """A folder of finished cells, each named after everything that its result depends on."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self._software = folder, [package_digest(), *map(version, ("numpy", "numba", "gymnasium"))]

    def path(self, cell: Cell) -> Path | None:
        """None for a policy that cannot be pickled: nothing could tell whether it has changed."""
        recording = cell.player.scenario.recording
        facts = (self._software, cell.player, recording and recording.trajectories, cell.seeds, cell.split, cell.traced)
        name = attempt(lambda: fingerprint(facts))
        return None if isinstance(name, Failure) else self.folder / f"{name[:32]}.npz"

    def load(self, cell: Cell, path: Path) -> Run | None:
        try:
            run = Run.from_arrays(read_archive(path, "cell"))
        except (InputError, KeyError):
            return None
        if isinstance(cell.player.chooser, Chooser):
            return run
        # A user's code may read files as it runs, which no fingerprint shows. So it must also repeat its start.
        probe = attempt(replace(cell, seeds=cell.seeds[:_PROBE], traced=False, shared=True))
        repeats = not isinstance(probe, Failure) and np.array_equal(probe.sums, np.array(run.sums)[:, :_PROBE])
        return run if repeats else None

    def save(self, run: Run, path: Path) -> None:
        write_archive(path, "cell", run.arrays())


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
