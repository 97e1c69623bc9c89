"""Users' own policies: an object with `predict`, a class, a plain function, or `module:name` for any of these."""

import inspect
import re
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from attention_env.common.errors import InputError
from attention_env.policies.protocol import Policy, PolicyProxy, StatelessPolicy
from attention_env.policies.tasks import ObservationCheck, Task, TaskWatcher, require_spec
from attention_env.scenario import Spec


class FunctionPolicy(StatelessPolicy):
    """`function(observation)` or `function(observation, spec)` gives one scene's action."""

    def __init__(self, function: Callable[..., Any], task: Task | Spec) -> None:
        self.function, name = function, getattr(function, "__name__", type(function).__name__)
        if _required_arguments(function) > 2 or not inspect.signature(function).parameters:
            raise InputError(f"The policy '{name}' must take (observation) or (observation, spec).")
        super().__init__(name, task)

    def _set_task(self, task: Task) -> None:
        super()._set_task(task)
        self._arguments, self._options = _spec_arguments(self.function, task.spec, after=1)

    def _act(self, observation: Any, deterministic: bool) -> Any:
        if self._arguments or self._options:
            self._check(observation)
        if observation["mask"].ndim == 1:
            return self.function(observation, *self._arguments, **self._options)
        scenes = (dict(zip(observation, rows, strict=True)) for rows in zip(*observation.values(), strict=True))
        return np.array([self.function(scene, *self._arguments, **self._options) for scene in scenes])


class SpecGuard:
    """Holds a user's object to the Spec that it was made with. Making it anew would lose whatever it has learned."""

    def __init__(self, name: str, task: Task, watcher: TaskWatcher | None) -> None:
        self.name, self.spec, self._watcher, self._check = name, task.spec, watcher, ObservationCheck(name, task.spec)

    def __call__(self, observation: Any) -> Any:
        for task, _ in self._watcher.running(observation) if self._watcher else ():
            if task.spec is not self.spec:
                require_spec(self.name, self.spec, task.spec)
                self.spec = task.spec  # they are equal, and identity is quicker to test
        self._check(observation)
        return observation


def adapt(candidate: Any, task: Task, watcher: TaskWatcher | None) -> Policy:
    """A policy for this task, from a function, a class or an object, which may have been loaded for another."""
    if isinstance(candidate, StatelessPolicy):
        return candidate.for_task(task, watcher)
    if isinstance(candidate, type):
        arguments, options = _spec_arguments(candidate, task.spec, after=0)
        candidate = candidate(*arguments, **options)
        made_with = task.spec if arguments or options else None
    elif isinstance(candidate, PolicyProxy) and isinstance(guard := candidate._prepare, SpecGuard):
        candidate, made_with = candidate.__wrapped__, guard.spec
    else:
        made_with = getattr(candidate, "spec", None)

    name = type(candidate).__name__
    if not isinstance(candidate, Policy):
        if not callable(candidate):
            raise InputError(
                f"{candidate!r:.60} is not a policy: give a name, a function, or an object with `predict`."
            )
        candidate = FunctionPolicy(candidate, task).for_task(task, watcher)
    if not isinstance(made_with, Spec):
        return cast(Policy, candidate)
    require_spec(name, made_with, task.spec)
    return cast(Policy, PolicyProxy(candidate, SpecGuard(name, task, watcher)))


def _spec_arguments(function: Callable[..., Any], spec: Spec, after: int) -> tuple[tuple[Spec, ...], dict[str, Spec]]:
    """How to hand over the Spec behind `after` other arguments: as a required one, or to one that is meant for it."""
    if _required_arguments(function) > after:
        return (spec,), {}
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        if place >= after and (parameter.name == "spec" or re.search(r"\bSpec\b", str(parameter.annotation))):
            if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                return (), {parameter.name: spec}
            if parameter.kind is parameter.POSITIONAL_ONLY and place == after:
                return (spec,), {}
    return (), {}


def checked_answer(answer: Any) -> tuple[Any, Any]:
    if not isinstance(answer, tuple) or len(answer) != 2:
        raise InputError("`predict` must return a pair: the actions, and a state that may be None.")
    return answer


def _required_arguments(function: Callable[..., Any]) -> int:
    parameters = inspect.signature(function).parameters.values()
    return sum(each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD for each in parameters)
