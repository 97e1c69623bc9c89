"""Running a comparison's cells, saving each as it finishes and reusing those that are saved."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from attention_env.common.errors import InputError
from attention_env.evaluation.archives import read_archive, write_archive
from attention_env.evaluation.cells import Cell, Run
from attention_env.evaluation.parcels import fingerprint, package_digest, versions
from attention_env.evaluation.sweep import Failure, attempt, sweep

Key = TypeVar("Key")
_PROBE = 2  # episodes


def run_cells(
    cells: dict[Key, Cell | Failure],
    folder: Path | None,
    jobs: int,
    cluster: str | None,
    progress: Callable[[float, int], None],
) -> dict[Key, Run | Failure]:
    outcomes: dict[Key, Run | Failure] = {}
    waiting: list[tuple[Key, Cell, Path | None]] = []
    for key, cell in cells.items():
        if isinstance(cell, Failure):
            outcomes[key] = cell
        elif (path := folder and _place(cell, folder)) and (run := _saved_run(cell, path)):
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
        if path and isinstance(outcome, Run):
            write_archive(path, "cell", outcome.arrays())
        outcomes[key] = outcome
        progress(done := len(outcomes), len(cells))
    return outcomes


def _place(cell: Cell, folder: Path) -> Path | None:
    """A file named after all that the result depends on. None for a policy that cannot be pickled, so not compared."""
    recording = cell.player.scenario.recording
    name = attempt(lambda: fingerprint((package_digest(), versions(), cell, recording and recording.trajectories)))
    return None if isinstance(name, Failure) else folder / f"{name[:32]}.npz"


def _saved_run(cell: Cell, path: Path) -> Run | None:
    try:
        run = Run.from_arrays(read_archive(path, "cell"))
    except (InputError, KeyError):
        return None
    if cell.player.is_bundled:
        return run
    # A user's code may read files as it runs, which no fingerprint shows. So it must also repeat its start.
    probe = attempt(replace(cell, seeds=cell.seeds[:_PROBE], traced=False))
    repeats = not isinstance(probe, Failure) and np.array_equal(probe.sums, np.array(run.sums)[:, :_PROBE])
    return run if repeats else None
