"""How kernels are compiled and cached, and the named records that they work on."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterator
from functools import cache
from inspect import get_annotations
from pathlib import Path
from typing import Annotated, Any, ClassVar, Protocol, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable
from numpy.typing import NDArray
from platformdirs import user_cache_path

Array = NDArray[Any]
# A field that holds a place in an array. Stored unsigned, it spares each use Numba's test for a negative index.
Index = Annotated[int, np.uint32]
Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item", covariant=True)

# Without Numba's runtime a kernel cannot allocate, and in return passes arrays about without counting references.
_OPTIONS = {
    "_nrt": False,
    "error_model": "numpy",
    "fastmath": {"arcp", "contract", "nnan", "nsz"},  # all but those that mistreat infinity or reorder sums
    "no_cfunc_wrapper": True,
    "forceinline": False,  # or a kernel would inherit it from its caller
}
_machine_code: dict[Any, Any] = {}


class Record:
    """Subclasses list typed fields. They are never instantiated: `zeros` makes a NumPy array of such records."""

    dtype: ClassVar[np.dtype[np.void]]

    def __init_subclass__(cls) -> None:
        hints = {name: kind for name, kind in get_annotations(cls).items() if name not in Record.__annotations__}
        cls.dtype = np.dtype([(name, cls._stored(kind)) for name, kind in hints.items()], align=True)

    @classmethod
    def _stored(cls, kind: Any) -> Any:
        return {float: np.float64, int: np.int64, Index: np.uint32}.get(kind, kind)

    @classmethod
    def zeros(cls, *shape: int) -> Any:
        return np.zeros(shape, cls.dtype)

    @classmethod
    def one(cls, **fields: Any) -> Any:
        """An array of one record, which is how settings reach a kernel."""
        records = cls.zeros(1)
        for name, value in fields.items():
            records[name] = value
        return records


class Rows(Protocol[Item]):
    """A one-dimensional array of records, as a kernel sees it."""

    def __getitem__(self, index: int) -> Item: ...
    def __iter__(self) -> Iterator[Item]: ...
    def __len__(self) -> int: ...


def kernel(function: Function) -> Function:
    """Compile `function` into the kernels that call it. From Python it remains plain Python."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def inline_kernel(function: Function) -> Function:
    """A kernel so small or so hot that the call would cost more than the work."""
    return cast(Function, register_jitable(**_OPTIONS | {"forceinline": True})(function))


def pasted_kernel(function: Function) -> Function:
    """Pasted into its caller before compiling, so that it can return a tuple of records, or see constant arguments."""
    return cast(Function, register_jitable(**_OPTIONS | {"_nrt": True}, inline="always")(function))


def allocating_kernel(function: Function) -> Function:
    """A kernel that may make arrays. It is inlined, so that counts of references cancel out."""
    return cast(Function, register_jitable(**_OPTIONS | {"_nrt": True, "forceinline": True})(function))


def entry_kernel(function: Function) -> Function:
    """A kernel that Python calls. It releases the GIL and is cached on disk."""
    return _entry(function, allocates=False)


def allocating_entry_kernel(function: Function) -> Function:
    return _entry(function, allocates=True)


def _entry(function: Function, *, allocates: bool) -> Function:
    dispatcher = numba.njit(nogil=True, **_OPTIONS | {"_nrt": allocates})(function)
    if folder := _cache_folder():
        usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            dispatcher.enable_caching()
        finally:
            numba.config.CACHE_DIR = usual
    return cast(Function, dispatcher)


def specialised(function: Function, *arguments: Any) -> Function:
    """The machine code of an entry kernel that always takes arguments of these types, without a dispatch's checks."""
    if function not in _machine_code:
        _machine_code[function] = cast(Any, function).compile(tuple(map(numba.typeof, arguments)))
    return cast(Function, _machine_code[function])


@cache
def _cache_folder() -> Path | None:
    """A folder named after all kernel sources, because Numba misses a change to a callee in another file."""
    digest = hashlib.sha256(f"{numba.__version__} {numba.config.BOUNDSCHECK} {sys.version}".encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        if b"attention_env.numerics.jit" in (source := path.read_bytes()):
            digest.update(source)
    folder = Path(numba.config.CACHE_DIR or user_cache_path("attention-env")) / digest.hexdigest()[:16]
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None


class _Announcer(event.Listener):  # type: ignore[misc]
    """Says why a process stands still, the first time that one of our kernels is not in the cache."""

    said = False

    def on_start(self, compiling: Any) -> None:
        if not self.said and str(compiling.data["dispatcher"].py_func.__module__).startswith("attention_env."):
            self.said = True
            print("attention-env: compiling kernels on first use, which can take half a minute.", file=sys.stderr)

    def on_end(self, compiling: Any) -> None: ...


event.register("numba:compile", _Announcer())
