"""Users' own policies: an object with `predict`, a class, a plain function, or `module:name` for any of these."""

import inspect
import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from attention_env.common.errors import InputError
from attention_env.common.output import expanded
from attention_env.policies.protocol import Policy
from attention_env.scenario import Spec


class FunctionPolicy:
    """`function(observation)` or `function(observation, spec)` gives one scene's action."""

    def __init__(self, function: Callable[..., Any], spec: Spec) -> None:
        self.function, self.name = function, getattr(function, "__name__", type(function).__name__)
        if _required_arguments(function) > 2 or not inspect.signature(function).parameters:
            raise InputError(f"The policy '{self.name}' must take (observation) or (observation, spec).")
        self._extra = (spec,) if _required_arguments(function) > 1 else ()

    def predict(
        self,
        observation: Mapping[str, NDArray[Any]],
        state: Any = None,
        episode_start: NDArray[Any] | None = None,
        deterministic: bool = True,
    ) -> tuple[Any, Any]:
        if observation["mask"].ndim == 1:
            return self.function(observation, *self._extra), None
        scenes = (dict(zip(observation, rows, strict=True)) for rows in zip(*observation.values(), strict=True))
        return np.array([self.function(scene, *self._extra) for scene in scenes]), None


def adapt(candidate: Any, spec: Spec) -> Policy:
    if isinstance(candidate, type):
        candidate = candidate(spec) if _required_arguments(candidate) else candidate()
    if isinstance(candidate, Policy):
        return candidate
    if callable(candidate):
        return FunctionPolicy(candidate, spec)
    raise InputError(f"{candidate!r:.60} is not a policy: give a name, a function, or an object with `predict`.")


def checked_answer(answer: Any) -> tuple[Any, Any]:
    if not isinstance(answer, tuple) or len(answer) != 2:
        raise InputError("`predict` must return a pair: the actions, and a state that may be None.")
    return answer


def import_named(reference: str) -> Any:
    """What `module:name` or `path/to/file.py:name` refers to. The working folder is searched too, as by `python -m`."""
    module, _, name = reference.rpartition(":")
    file = expanded(module).resolve() if module.endswith(".py") else None
    if (folder := str(file.parent if file else Path.cwd())) not in sys.path:
        sys.path.insert(0, folder)
    try:
        found = _import_file(file) if file else import_module(module)
    except (Exception, SystemExit) as error:
        raise InputError(f"Cannot import '{module}' for the policy '{reference}': {error!r}") from error
    if not hasattr(found, name):
        raise InputError(f"The module '{module}' has no '{name}'.")
    return getattr(found, name)


def _import_file(file: Path) -> ModuleType:
    """The module is named after its whole path, or v1/policy.py and v2/policy.py would be taken for one."""
    name = f"policy_{crc32(bytes(file)):08x}"
    if name not in sys.modules:
        spec = spec_from_file_location(name, file)
        assert spec
        assert spec.loader
        sys.modules[name] = module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _required_arguments(function: Callable[..., Any]) -> int:
    parameters = inspect.signature(function).parameters.values()
    return sum(each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD for each in parameters)
