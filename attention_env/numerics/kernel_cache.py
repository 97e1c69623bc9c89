"""Machine code on disk. Numba's own cache misses a change to a function or a constant in another file."""

import gc
import gzip
import hashlib
import inspect
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, compiler, event, serialize
from platformdirs import user_cache_path

from attention_env.common.output import replacing

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from (attention_env[\w.]*) import (\([^)]*|.*)", re.MULTILINE)


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """A file for each signature, named after all the source that the kernel's module imports."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name, self._digest = function.__name__, source_digest(Path(inspect.getfile(function)))

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        try:
            return compiler.CompileResult._rebuild(
                context, *pickle.loads(gzip.decompress(self._path(signature, context).read_bytes()))
            )
        except Exception:  # missing, or damaged, which gzip's checksum shows: compile it again
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # With no room or no right to write, each process compiles afresh.
        with suppress(OSError, ValueError), replacing(self._path(signature, compiled.target_context)) as partial:
            partial.write_bytes(gzip.compress(serialize.dumps(compiled._reduce()), compresslevel=1))

    def _path(self, signature: Any, context: Any) -> Path:
        machine = (numba.__version__, numba.config.BOUNDSCHECK, sys.version, context.codegen().magic_tuple())
        key = f"{self._digest} {signature} {machine}"
        folder = Path(numba.config.CACHE_DIR or user_cache_path("attention-env"))
        return folder / f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:24]}.kernel"


@cache
def source_digest(path: Path) -> str:
    """Of a file and of every module of the package that it imports, directly or not."""
    files = [path]
    for file in files:
        files += [imported for imported in _imports(file) if imported not in files]
    return hashlib.sha256(b"".join(map(_source, files))).hexdigest()


@cache
def _source(path: Path) -> bytes:
    return path.read_bytes()


@cache
def _imports(path: Path) -> list[Path]:
    stems = []
    for module, names in _IMPORT.findall(_source(path)):
        package = _ROOT.joinpath(*module.decode().split("."))
        stems += [package, package / "__init__"]
        if package.is_dir():
            stems += [package / name.decode() for name in re.findall(rb"\w+", names)]
    return [file for file in dict.fromkeys(stem.with_suffix(".py") for stem in stems) if file.is_file()]


class _CompileListener(event.Listener):  # type: ignore[misc]
    """While one of our kernels compiles: says why the process stands still, and pauses the garbage collector.

    Numba makes millions of objects and frees few, so collecting them would take a fifth of the time.
    """

    announced = False
    paused_for: Any = None

    def on_start(self, compiling: Any) -> None:
        dispatcher = compiling.data["dispatcher"]
        if not isinstance(dispatcher._cache, KernelCache):
            return
        if not self.announced:
            self.announced = True
            print("attention-env: compiling kernels on first use, which takes some seconds.", file=sys.stderr)
        if gc.isenabled():
            self.paused_for = dispatcher
            gc.disable()

    def on_end(self, compiling: Any) -> None:
        if compiling.data["dispatcher"] is self.paused_for:
            self.paused_for = None
            gc.enable()


event.register("numba:compile", _CompileListener())
