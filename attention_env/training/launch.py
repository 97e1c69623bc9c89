"""Starting and resuming runs: one, or one for each of several seeds, here or on a cluster."""

import json
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from threading import Event, RLock, Thread
from typing import Any

import torch

from attention_env.common.errors import InputError
from attention_env.common.output import claiming, expanded, refuse_existing
from attention_env.evaluation.sweep import Failure, sweep
from attention_env.numerics.threads import cores
from attention_env.policies.trained import POLICY_FILE
from attention_env.training.recipe import Recipe, ResolvedRecipe, find_device, read_recipe, with_absolute_paths
from attention_env.training.trainer import RECIPE_FILE, Progress, Reporter, Trainer, read_run, run_files, write_run

_MOST_THREADS = 4  # the updates are one task, and about a quarter of the work
_RELAY_EVERY = 0.2  # s
_TORCH_LOCK = RLock()  # its random numbers and exporter belong to the process, and a cluster's worker has threads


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
        resume: go on with the run in `out`. Only `device`, `steps` and `minutes` can change. Both bounds count from
            its start.
        report: called after each rollout.
        **settings: any keys of the recipe, such as `minutes`, `steps`, `seed` or `start_from`.
    """
    folder = expanded(out)
    with _claimed({folder: {}}, recipe, _keys(scenarios, settings), resume, overwrite) as (resolved,), _torch_set_up():
        threads = resolved.recipe.threads or min(cores(), _MOST_THREADS)
        return Trainer(resolved, folder, resume=resume, threads=threads).run(report)


def train_seeds(
    scenarios: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] = (),
    *,
    seeds: Sequence[int] = (),
    out: str | os.PathLike[str],
    recipe: Recipe | str | os.PathLike[str] | None = None,
    resume: bool = False,
    overwrite: bool = False,
    jobs: int = 1,
    cluster: str | None = None,
    report: Callable[[Path, Progress], None] = lambda folder, progress: None,
    **settings: Any,
) -> Iterator[tuple[Path, Progress | Failure]]:
    """As `train`, into `out/seed-N` for each seed, or with none into `out`. Yields each folder and its outcome.

    Each run has one thread unless the recipe says otherwise.
    `report` is called from another thread, with a run's folder and its progress. A cluster's runs do not report.
    """
    runs = {expanded(out) / f"seed-{seed}": {"seed": seed} for seed in seeds} or {expanded(out): {}}
    keys = _keys(scenarios, settings | ({"seed": None} if seeds else {}))
    with (
        _claimed(runs, recipe, keys, resume, overwrite, here=not cluster) as recipes,
        _relaying(list(runs), report) as logs,
    ):
        tasks = [
            _Job(each, None, resume, read_run(folder) if resume else {})
            if cluster
            else _Job(each, folder.resolve(), resume, {}, logs[folder])
            for folder, each in zip(runs, recipes, strict=True)
        ]
        for index, outcome in sweep(tasks, jobs=jobs, cluster=cluster):
            folder = list(runs)[index]
            if cluster and not isinstance(outcome, Failure):
                write_run(folder, outcome[1], afresh=not resume)
            yield folder, outcome if isinstance(outcome, Failure) else outcome[0]


@dataclass(frozen=True)
class _Job:
    """With no folder, it works in a temporary one, and the run's files travel with it both ways."""

    resolved: ResolvedRecipe
    folder: Path | None
    resume: bool
    files: dict[str, bytes]
    log: Path | None = None  # gets a line of JSON for each rollout

    def __call__(self) -> tuple[Progress, dict[str, bytes]]:
        if self.folder:
            with _torch_set_up():
                threads = self.resolved.recipe.threads or 1
                return Trainer(self.resolved, self.folder, resume=self.resume, threads=threads).run(self._report), {}
        with tempfile.TemporaryDirectory() as scratch:
            write_run(folder := Path(scratch), self.files, afresh=True)
            return replace(self, folder=folder)()[0], read_run(folder)

    def _report(self, progress: Progress) -> None:
        if self.log:
            with self.log.open("a", encoding="utf-8") as lines:
                print(json.dumps(asdict(progress)), file=lines)


@contextmanager
def _relaying(folders: list[Path], report: Callable[[Path, Progress], None]) -> Iterator[dict[Path, Path]]:
    """A log for each run, which any process may write. A thread reports each line as it comes."""
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as files:
        logs = {folder: Path(scratch, str(index)) for index, folder in enumerate(folders)}
        readers = {folder: files.enter_context(log.open("w+b")) for folder, log in logs.items()}
        ended = Event()

        def relay() -> None:
            last_round = False
            while not last_round:
                last_round = ended.wait(_RELAY_EVERY)
                for folder, reader in readers.items():
                    while (line := reader.readline()).endswith(b"\n"):
                        report(folder, Progress(**json.loads(line)))
                    reader.seek(-len(line), os.SEEK_CUR)  # it is only half written

        (thread := Thread(target=relay, daemon=True)).start()
        try:
            yield logs
        finally:
            ended.set()
            thread.join()


def _keys(scenarios: Any, settings: dict[str, Any]) -> dict[str, Any]:
    names = list(scenarios) if isinstance(scenarios, list | tuple) else [scenarios]
    if not all(isinstance(name, str | os.PathLike) for name in names):
        raise InputError("A run must be able to find its scenarios again: give names or files (see `save_scenario`).")
    keys = settings | ({"scenarios": names} if names else {})
    return with_absolute_paths({key: value for key, value in keys.items() if value is not None}, Path())


@contextmanager
def _claimed(
    runs: dict[Path, dict[str, int]],
    recipe: Any,
    keys: dict[str, Any],
    resume: bool,
    overwrite: bool,
    *,
    here: bool = True,
) -> Iterator[list[ResolvedRecipe]]:
    """Each folder's recipe, while other runs are kept out of the folders. A refused recipe makes no folder."""
    recipes = _recipes(runs, recipe, keys, resume, overwrite)
    resolved = [ResolvedRecipe.of(each) for each in recipes]
    if here:
        find_device(recipes[0].device)
    with ExitStack() as claims:
        for folder in runs:
            claims.enter_context(claiming(folder))
        if _recipes(runs, recipe, keys, resume, overwrite) != recipes:  # another run may have come and gone
            raise InputError("The recipe changed while the run was starting. Start it again.")
        yield resolved


def _recipes(
    runs: dict[Path, dict[str, int]], recipe: Any, keys: dict[str, Any], resume: bool, overwrite: bool
) -> list[Recipe]:
    """One for each folder, which has keys of its own. Runs that have not begun take the recipe of one that has."""
    if resume and overwrite:
        raise InputError("Give either --resume or --overwrite.")
    given = read_recipe(recipe).given if recipe else {}
    saved = {}
    for folder in runs:
        refuse_existing(folder / POLICY_FILE, overwrite=True)
        if resume and (folder / RECIPE_FILE).exists():
            saved[folder] = read_recipe(folder / RECIPE_FILE)
        elif run_files(folder) and not overwrite:
            advice = f"or give --overwrite; without its {RECIPE_FILE} it cannot be resumed"
            advice = advice if resume else "or give --resume or --overwrite"
            raise InputError(f"{folder} already holds a run. Choose another folder, {advice}.")
    begun = next(iter(saved.values()), Recipe())  # its defaults may be an earlier version's
    common = begun.overridden(given).overridden(keys)
    if resume and not common.scenarios:
        raise InputError(f"There is no run to resume in {' or '.join(map(str, runs))}.")
    recipes = {folder: common.changed(**own) for folder, own in runs.items()}
    for folder, before in saved.items():
        was, now = (
            each.model_dump(mode="json", exclude={*common.bounds, "device"}) for each in (before, recipes[folder])
        )
        if differing := [key for key in was if was[key] != now[key]]:
            advice = "To change it, give --overwrite, or begin a new run with --start-from."
            raise InputError(f"The run in {folder} has another '{differing[0]}'. {advice}")
    start = Path(common.start_from or "")
    if start.is_absolute() and any(start in (each.resolve(), each.resolve() / POLICY_FILE) for each in runs):
        raise InputError("A run would replace the policy that it starts from. Give another --out.")
    return list(recipes.values())


@contextmanager
def _torch_set_up() -> Iterator[None]:
    """Torch's own threads gain little on so small a network, so a run spreads whole tasks over the cores instead."""
    with _TORCH_LOCK, torch.random.fork_rng():
        usual = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(usual)
