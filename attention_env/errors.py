"""The one error that stands for a user's mistake."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A file, setting or action that cannot be used. The message names the cause and, where it can, the fix."""


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Around imports of what only an extra installs."""
    try:
        yield
    except ModuleNotFoundError as error:
        advice = f"Install it with: pip install 'attention-env[{extra}]'"
        raise InputError(f"This needs '{error.name}'. {advice}") from None
