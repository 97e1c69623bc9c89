"""The one error that stands for a user's mistake, and how other failures are put into words."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class InputError(ValueError):
    """A file, setting or action that cannot be used. The message names the cause and, where it can, the fix."""


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Around imports of what only an extra installs."""
    try:
        yield
    except ModuleNotFoundError as error:
        from importlib.metadata import requires

        listed = (line.partition(";") for line in requires("attention-env") or ())
        needed = " ".join(f'"{package.strip()}"' for package, _, marker in listed if extra in marker)
        advice = f"from the extra [{extra}]. Install that with: pip install {needed}"
        raise InputError(f"This needs '{error.name}', {advice}") from None


def in_a_line(error: BaseException) -> str:
    """What went wrong and, where it is a fault in code, the place at which it was raised."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    frames = traceback.extract_tb(error.__traceback__)
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"
