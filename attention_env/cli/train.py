"""The `train` command."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

if TYPE_CHECKING:
    from attention_env.training.trainer import Progress


def command(
    *scenarios: str,
    out: Path,
    recipe: str | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    seeds: Annotated[list[int] | None, Parameter(name="--seed")] = None,
    start_from: str | None = None,
    hide: list[str] | None = None,
    settings: Annotated[list[str] | None, Parameter(name="--set")] = None,
    resume: bool = False,
    overwrite: bool = False,
    device: str | None = None,
    jobs: int = 1,
    cluster: str | None = None,
) -> None:
    """Train an attention policy, and keep the one that does best on validation seeds.

    Parameters
    ----------
    scenarios
        Bundled names, groups, random families, scenario files or files of recorded trajectories.
    out
        The run's folder, which other commands then take as --policy.
    recipe
        A TOML file of settings, or learned for those of the shipped policy. Flags override it.
    steps
        Stop after this many steps, over all scenes.
    minutes
        Stop after this long.
    seeds
        Repeat it for one run a seed, each in OUT/seed-N.
    start_from
        A trained policy to go on from: learned, an ONNX file or a run's folder.
    hide
        A column of the observation that the policy must do without. May be repeated.
    settings
        Any recipe key as KEY=VALUE, such as width=96 or changes.periphery.enabled=false. May be repeated.
    resume
        Go on with the run in OUT.
    overwrite
        Replace the run in OUT.
    device
        Where the network runs: cpu, a GPU such as cuda or mps, or auto for a GPU if there is one.
    jobs
        How many seeds to train at once.
    cluster
        The address of a Dask scheduler to train them on instead.
    """
    from attention_env.common.errors import InputError, needing_extra
    from attention_env.evaluation.sweep import Failure
    from attention_env.scenario.files import parse_changes

    with needing_extra("train"):
        from attention_env.training import Recipe, train, train_seeds

    several = seeds if seeds and len(seeds) > 1 else []
    flags = {"steps": steps, "minutes": minutes, "start_from": start_from, "hide": hide, "seed": seeds and seeds[0]}
    asked: dict[str, Any] = parse_changes(
        settings or (), flags | {"scenarios": scenarios or None, "device": device}, Recipe
    )
    asked |= {"out": out, "recipe": recipe, "resume": resume, "overwrite": overwrite}
    failures = []
    try:
        with _progress_bars(named=bool(several)) as report:
            if several or cluster or jobs != 1:
                outcomes = train_seeds(seeds=several, jobs=jobs, cluster=cluster, report=report, **asked)
            else:
                outcomes = iter([(out, train(report=partial(report, out), **asked))])
            for folder, result in outcomes:
                if isinstance(result, Failure):
                    failures.append(f"{folder} failed: {result.message}")
                else:
                    print(_outcome(folder, result), flush=True)
    except KeyboardInterrupt:
        print("attention-env: stopped. To go on, repeat the command with --resume.", file=sys.stderr)
        sys.exit(130)
    if failures:
        raise InputError("\n".join(failures))


@contextmanager
def _progress_bars(*, named: bool) -> Iterator[Callable[[Path, "Progress"], None]]:
    """A line for each validation, above a bar for each run. Both go to standard error."""
    import rich.progress
    from rich.console import Console

    console = Console(stderr=True, markup=False, highlight=False)
    tasks: dict[Path, rich.progress.TaskID] = {}
    shown: dict[Path, int] = {}  # validations
    options = {"transient": True, "redirect_stdout": sys.stdout.isatty(), "disable": not console.is_terminal}
    with rich.progress.Progress(console=console, **options) as bars:  # type: ignore[arg-type]
        first = bars.add_task("Setting up", total=None)

        def report(folder: Path, progress: "Progress") -> None:
            steps = f"{folder.name if named else ''}{progress.steps:>11,} steps"
            if progress.validations > shown.get(folder, 0):
                console.print(f"{steps} {progress.seconds:5.0f} s  {_against(progress.mse, progress)}", soft_wrap=True)
            shown[folder] = progress.validations
            if folder not in tasks:
                tasks[folder] = bars.add_task("") if tasks else first
            bars.update(tasks[folder], description=steps, completed=progress.done, total=1)

        yield report


def _outcome(folder: Path, progress: "Progress") -> str:
    from attention_env.policies.trained import POLICY_FILE

    return f"Wrote {folder / POLICY_FILE}: validation {_against(progress.best_mse, progress)}"


def _against(mse: float, progress: "Progress") -> str:
    baseline = progress.baseline_mse
    return f"{progress.measure} {mse:,.2f}, {mse / baseline:.2f} of the best baseline's {baseline:,.2f}"
