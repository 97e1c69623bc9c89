"""Writing files so that nothing is overwritten unasked and nothing is left half-written."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from attention_env.common.errors import InputError


def printable(text: str) -> str:
    """Control characters in a user's text are spelled out, so that they cannot steer a terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def expanded(path: str | os.PathLike[str]) -> Path:
    """With `~` replaced. Unlike `Path.expanduser`, it leaves an unknown user's name as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def refuse_existing(*paths: Path, overwrite: bool) -> None:
    """Call before long work, so that a clash or a folder that cannot be written is reported before time is spent."""
    for path in paths:
        _refuse_unwritable(path.parent)
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give the name of a file.")
        if os.path.lexists(path) and not overwrite:
            raise InputError(f"{path} already exists. Choose another name, or ask to overwrite it (--overwrite).")


def _refuse_unwritable(folder: Path) -> None:
    nearest = next((each for each in (folder, *folder.parents) if os.path.lexists(each)), folder)
    if not nearest.is_dir():
        raise InputError(f"{nearest} is not a folder, so nothing can be written in it. Choose another place.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"The folder {nearest.absolute()} is read-only. Choose another place.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden sibling with the same suffix, which becomes `path` only if the block ends without an error."""
    _refuse_unwritable(path.parent)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{os.getpid()}-{path.name[-100:]}")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        if error.errno and str(error.filename or partial).endswith(partial.name):
            raise OSError(error.errno, error.strerror, str(path)) from None  # the name that the user knows
        raise
    finally:
        partial.unlink(missing_ok=True)
