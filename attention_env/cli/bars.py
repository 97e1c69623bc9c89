"""Progress bars. They show only on a terminal, and go when their block ends."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any


@contextmanager
def bar(label: str, total: int | None = None) -> Iterator[Callable[..., Any]]:
    """Yield Rich's `update` for a new bar."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console, columns = Console(stderr=True), (*Progress.get_default_columns(), MofNCompleteColumn())
    shown = Progress(*columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal)
    with shown:
        yield partial(shown.update, shown.add_task(label, total=total))


@contextmanager
def frame_bar(label: str, total: int | None) -> Iterator[Callable[[], None]]:
    """Yield a function to call after each frame."""
    with bar(label, total) as update:
        yield partial(update, advance=1)
