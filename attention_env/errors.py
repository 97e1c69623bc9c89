"""The one error that stands for a user's mistake, and how other failures are put into words."""

import sysconfig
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


def place_in_users_code(error: BaseException) -> str:
    """Where the error last passed through code that is neither ours, Python's nor a library's; empty if nowhere."""
    libraries = (str(Path(__file__).parent), "<", *map(sysconfig.get_path, ("purelib", "stdlib")))
    own = [step for step in traceback.extract_tb(error.__traceback__) if not step.filename.startswith(libraries)]
    return f"{Path(own[-1].filename).name}, line {own[-1].lineno}" if own else ""


def in_a_line(error: BaseException) -> str:
    if isinstance(error, InputError):
        return str(error)
    place = place_in_users_code(error)
    return f"{type(error).__name__}: {error}" + (f" ({place})" if place else "")
