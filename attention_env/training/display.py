"""A run's progress in the terminal."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import rich.progress
from rich.console import Console

from attention_env.policies.trained import POLICY_FILE
from attention_env.training.run import Progress, Reporter


@contextmanager
def live_display() -> Iterator[Reporter]:
    """A line for each validation, above a bar. Both go to standard error."""
    console, shown = Console(stderr=True, markup=False, highlight=False), 0
    with rich.progress.Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Setting up", total=None)

        def report(progress: Progress) -> None:
            nonlocal shown
            status = f"{progress.steps:>11,} steps {progress.seconds:5.0f} s  {_against(progress.mse, progress)}"
            if progress.validations > shown:
                console.print(status, soft_wrap=True)
            shown = progress.validations
            bar.update(task, description=f"{progress.steps:>11,} steps", completed=progress.done, total=1)

        yield report


def outcome(folder: Path, progress: Progress) -> str:
    return f"Wrote {folder / POLICY_FILE}: validation {_against(progress.best_mse, progress)}"


def _against(mse: float, progress: Progress) -> str:
    return f"MSE {mse:,.2f}, {mse / progress.baseline_mse:.2f} of the best baseline's {progress.baseline_mse:,.2f}"
