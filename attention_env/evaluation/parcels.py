"""Objects as bytes that hold the user's own code too, to send to a worker or to tell whether anything changed."""

import hashlib
import io
import platform
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle
from pydantic import BaseModel

from attention_env import __version__

_PACKAGE = Path(__file__).parents[1]
_INSTALLED = {"site-packages", "dist-packages"}


def pack(thing: Any) -> bytes:
    with _own_code_by_value():
        return bytes(cloudpickle.dumps(thing))


def fingerprint(thing: Any) -> str:
    """Differs whenever the thing's data or code does, and is the same from one process to the next."""
    with _own_code_by_value():
        _SteadyPickler(stream := io.BytesIO()).dump(thing)
    return hashlib.sha256(stream.getbuffer()).hexdigest()


@cache
def package_digest() -> str:
    """A version number would miss an edit to a checkout."""
    sources = (path.read_text(encoding="utf-8") for path in sorted(_PACKAGE.rglob("*.py")))
    return hashlib.sha256("".join(sources).encode()).hexdigest()


@cache
def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("gymnasium", "numpy", "numba")}
    return {"attention-env": __version__, "python": platform.python_version(), **libraries}


class _SteadyPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Leaves out what differs between processes: a class's random tag and the order of a model's set of keys."""

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, BaseModel):
            return list, ((type(thing), sorted(thing.model_fields_set)),), dict(thing)
        if isinstance(thing, type) and _is_own(sys.modules.get(thing.__module__)):
            members = {name: member for name, member in vars(thing).items() if name not in _BOOKKEEPING}
            return list, ((thing.__qualname__, thing.__bases__),), members
        return super().reducer_override(thing)


_BOOKKEEPING = ("__dict__", "__weakref__", "__slotnames__", "_abc_impl", "__abstractmethods__")


@contextmanager
def _own_code_by_value() -> Iterator[None]:
    already = cloudpickle.list_registry_pickle_by_value()
    own = [each for name, each in list(sys.modules.items()) if name not in already and _is_own(each, name)]
    for module in own:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)


def _is_own(module: ModuleType | None, name: str | None = None) -> bool:
    """Whether it is the user's: neither Python's, an installed library's nor ours."""
    facts = getattr(module, "__dict__", {})
    if not isinstance(module, ModuleType) or name not in (None, facts.get("__name__")):
        return False
    return facts.get("__name__") == "__main__" or _is_own_file(facts.get("__file__") or "")


@cache
def _is_own_file(file: str) -> bool:
    path = Path(file)
    libraries = (_PACKAGE, Path(sysconfig.get_path("stdlib")))
    plain = path.suffix == ".py" and path.is_file() and _INSTALLED.isdisjoint(path.parts)
    return plain and not any(map(path.is_relative_to, libraries))
