"""Writing files so that nothing is overwritten unasked, left half-written, or written by two runs at once."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from zlib import crc32

from attention_env.common.errors import InputError

_LONGEST_NAME = 50  # characters of up to 4 bytes: with a prefix, they fit in the 255 bytes of a file's name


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
def claiming(folder: Path) -> Iterator[None]:
    """Make `folder`, and keep other runs out of it until the block ends. Check what it holds inside the block."""
    with _locking(folder / ".lock", folder):
        yield


@contextmanager
def replacing(path: Path, *, overwrite: bool = True) -> Iterator[Path]:
    """Yield a hidden sibling with the same suffix, which becomes `path` only if the block ends without an error.

    Meanwhile, other runs are kept from writing `path`.
    """
    name = f"{crc32(os.fsencode(path.name)):08x}-{path.name[-_LONGEST_NAME:]}"
    partial = path.with_name(f".partial-{os.getpid()}-{name}")
    with _locking(path.with_name(f".lock-{name}"), path):
        if not overwrite:
            refuse_existing(path, overwrite=False)
        try:
            yield partial
            partial.replace(path)
        except OSError as error:
            if error.errno and str(error.filename or partial).endswith(partial.name):
                raise OSError(error.errno, error.strerror, str(path)) from None  # the name that the user knows
            raise
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def _locking(lock_file: Path, output: Path) -> Iterator[None]:
    """The lock is the operating system's, so it ends with its process, however that ends."""
    from filelock import FileLock, Timeout

    _refuse_unwritable(lock_file.parent)
    lock_file.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(lock_file, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another run is writing to {output}. Wait for it to end, or choose another place.") from None
    try:
        yield
    finally:
        with suppress(OSError):  # Windows does not remove an open file
            lock_file.unlink()
        lock.release()
