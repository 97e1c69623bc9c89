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


def is_foreseen(error: BaseException) -> bool:
    """Whether the cause lies in the user's input, code or machine, so that a line says more than a traceback."""
    raiser = traceback.extract_tb(error.__traceback__)[-1].filename
    bad_path = type(error) is RuntimeError and "pathlib" in raiser  # a loop of links, or an unknown `~user`
    return isinstance(error, InputError | OSError | MemoryError) or bad_path or bool(_place_in_users_code(error))


def in_a_line(error: BaseException) -> str:
    if isinstance(error, InputError):
        return str(error)
    if place := _place_in_users_code(error):
        return f"{type(error).__name__}: {error} ({place})"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return f"{type(error).__name__}: {error}"


def _place_in_users_code(error: BaseException) -> str:
    """Where the error last passed through code that is neither ours, Python's nor a library's; empty if nowhere."""
    libraries = (str(Path(__file__).parents[1]), *map(sysconfig.get_path, ("purelib", "platlib", "stdlib")))
    for step in reversed(traceback.extract_tb(error.__traceback__)):
        if step.filename == "<dynamic-code>":  # sent to a worker, which loses the file's name
            return f"{step.name}, line {step.lineno}"
        if Path(step.filename).is_absolute() and not step.filename.startswith(libraries):  # compiled code is relative
            return f"{Path(step.filename).name}, line {step.lineno}"
    return ""
