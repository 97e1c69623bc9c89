"""Running a comparison's cells, saving each as it finishes and reusing those that are saved."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

import numpy as np

from attention_env.errors import InputError
from attention_env.evaluation.archives import read_archive, write_archive
from attention_env.evaluation.cells import Cell, Run
from attention_env.evaluation.parcels import fingerprint, package_digest
from attention_env.evaluation.sweep import Failure, attempt, sweep
from attention_env.policies.protocol import Chooser

Key = TypeVar("Key")
_PROBE = 2  # episodes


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


def run_cells(
    cells: dict[Key, Cell | Failure],
    saved: SavedCells | None,
    jobs: int,
    cluster: str | None,
    progress: Callable[[float, int], None],
) -> dict[Key, Run | Failure]:
    outcomes: dict[Key, Run | Failure] = {}
    waiting: list[tuple[Key, Cell, Path | None]] = []
    for key, cell in cells.items():
        if isinstance(cell, Failure):
            outcomes[key] = cell
        elif (path := saved.path(cell) if saved else None) and saved and (run := saved.load(cell, path)):
            outcomes[key] = run
        else:
            waiting.append((key, cell, path))
    done = 0.0

    def advance(share: float) -> None:
        nonlocal done
        progress(done := done + share, len(cells))

    advance(len(outcomes))
    here = jobs == 1 and not cluster
    tasks = [partial(cell, advance) if here else partial(replace(cell, threads=1)) for _, cell, _ in waiting]
    for index, outcome in sweep(tasks, jobs=jobs, cluster=cluster):
        key, _, path = waiting[index]
        if saved and path and isinstance(outcome, Run):
            saved.save(outcome, path)
        outcomes[key] = outcome
        progress(done := len(outcomes), len(cells))
    return outcomes
