"""The progress bar of the commands that go through a video."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def frame_bar(label: str, total: int | None) -> Iterator[Callable[[], None]]:
    """Yield a function to call after each frame. The bar shows only on a terminal, and goes when the block ends."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task(label, total=total)
        yield lambda: progress.advance(task)
