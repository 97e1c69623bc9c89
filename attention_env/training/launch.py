"""Starting and resuming runs: one, or one for each of several seeds, here or on a cluster."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from attention_env.errors import InputError
from attention_env.evaluation.sweep import Failure, sweep
from attention_env.threads import cores
from attention_env.training.course import Course
from attention_env.training.folder import RECIPE_FILE, refuse_taken, run_files, write
from attention_env.training.recipe import Recipe, anchored, read_recipe
from attention_env.training.run import Progress, Reporter, Run

_BOUNDS = ("steps", "minutes")
_MOST_THREADS = 4  # the network is too small to keep more busy


def train(
    scenarios: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] = (),
    *,
    out: str | os.PathLike[str],
    recipe: Recipe | str | os.PathLike[str] | None = None,
    resume: bool = False,
    overwrite: bool = False,
    report: Reporter = lambda progress: None,
    **settings: Any,
) -> Progress:
    """Train a policy into the folder `out`, which can then be given wherever a policy is.

    Args:
        scenarios: names, groups, scenario or trajectory files, or random families. They replace the recipe's.
        recipe: a `Recipe`, its TOML file, or "learned" for the shipped policy's.
        resume: go on with the run in `out`. Only `steps` and `minutes`, which count from its start, can change.
        report: called after each rollout.
        **settings: any keys of the recipe, such as `minutes`, `steps`, `seed` or `start_from`.
    """
    course = _course(scenarios, Path(out), recipe, resume, overwrite, settings)
    with _torch_set_up(course.recipe.threads or min(cores(), _MOST_THREADS)):
        return Run(course, Path(out), resume=resume).finish(report)


def train_seeds(
    scenarios: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] = (),
    *,
    seeds: Sequence[int],
    out: str | os.PathLike[str],
    recipe: Recipe | str | os.PathLike[str] | None = None,
    resume: bool = False,
    overwrite: bool = False,
    jobs: int = 1,
    cluster: str | None = None,
    **settings: Any,
) -> Iterator[tuple[Path, Progress | Failure]]:
    """As `train`, into `out/seed-N` for each seed. Yields each run's folder and outcome as it ends.

    Each run has one thread unless the recipe says otherwise, so that its result does not depend on where it ran.
    """
    folders, tasks = [Path(out) / f"seed-{seed}" for seed in dict.fromkeys(seeds)], []
    for seed, folder in zip(dict.fromkeys(seeds), folders, strict=True):
        begun = resume and (folder / RECIPE_FILE).exists()
        course = _course(scenarios, folder, recipe, begun, overwrite, settings | {"seed": seed})
        carried = {path.name: path.read_bytes() for path in run_files(folder) if begun and cluster}
        tasks.append(_Task(course, None if cluster else folder.resolve(), begun, carried))
    for index, outcome in sweep(tasks, jobs=jobs, cluster=cluster):
        if not isinstance(outcome, Failure) and outcome[1]:
            for name, content in outcome[1].items():
                write(folders[index] / Path(name).name, content)
            for stale in (path for path in run_files(folders[index]) if path.name not in outcome[1]):
                stale.unlink()
        yield folders[index], outcome if isinstance(outcome, Failure) else outcome[0]


@dataclass(frozen=True)
class _Task:
    """With no folder, it works in a temporary one, and the run's files travel with it both ways."""

    course: Course
    folder: Path | None
    resume: bool
    files: dict[str, bytes]

    def __call__(self) -> tuple[Progress, dict[str, bytes]]:
        if self.folder:
            with _torch_set_up(self.course.recipe.threads or 1):
                return Run(self.course, self.folder, resume=self.resume).finish(lambda progress: None), {}
        with tempfile.TemporaryDirectory() as scratch:
            for name, content in self.files.items():
                Path(scratch, name).write_bytes(content)
            progress, _ = replace(self, folder=Path(scratch))()
            return progress, {path.name: path.read_bytes() for path in run_files(Path(scratch))}


def _course(scenarios: Any, out: Path, recipe: Any, resume: bool, overwrite: bool, settings: dict[str, Any]) -> Course:
    names = [scenarios] if isinstance(scenarios, str | os.PathLike) else scenarios
    if not all(isinstance(name, str | os.PathLike) for name in names):
        raise InputError("A run must be able to find its scenarios again: give names or files (see `save_scenario`).")
    asked = {key: value for key, value in settings.items() if value is not None}
    asked = anchored(asked | ({"scenarios": names} if names else {}), Path())
    given = recipe if isinstance(recipe, Recipe) else read_recipe(recipe) if recipe else Recipe()
    if asked.keys() & _BOUNDS:  # a new bound replaces both of the recipe's
        asked = dict.fromkeys(_BOUNDS) | asked
    given = given.changed(**asked)
    if resume and overwrite:
        raise InputError("Give either --resume or --overwrite.")
    if not resume:
        if not overwrite:
            refuse_taken(out)
        return Course.of(given)
    if not (out / RECIPE_FILE).exists():
        raise InputError(f"{out} holds no run to resume.")
    saved = read_recipe(out / RECIPE_FILE)
    for key in sorted(given.model_fields_set.difference(_BOUNDS)):
        if getattr(given, key) != getattr(saved, key):
            raise InputError(f"The run in {out} has another '{key}'. To change it, begin a new run with --start-from.")
    return Course.of(saved.changed(steps=given.steps, minutes=given.minutes) if given.steps or given.minutes else saved)


@contextmanager
def _torch_set_up(threads: int) -> Iterator[None]:
    usual = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with torch.random.fork_rng():
            yield
    finally:
        torch.set_num_threads(usual)
