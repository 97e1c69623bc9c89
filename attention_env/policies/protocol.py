"""What a policy is, and the base classes of those that `load_policy` makes."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import wraps
from operator import itemgetter
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np

from attention_env.common.errors import InputError
from attention_env.common.settings import Settings
from attention_env.numerics.records import Array
from attention_env.observer import layout
from attention_env.observer.observation import Observation
from attention_env.policies.decoding import as_float32, points_and_cells
from attention_env.policies.tasks import ObservationCheck, Task, TaskWatcher, another_task
from attention_env.scenario import Spec
from attention_env.scenario.params import make_params

_ARRAYS = itemgetter(*Observation._fields)


@runtime_checkable
class Policy(Protocol):
    """Stable-Baselines3's protocol. A batched observation gets a batch of actions."""

    def predict(
        self, observation: Any, state: Any = None, episode_start: Array | None = None, deterministic: bool = True
    ) -> tuple[Any, Any]: ...


class StatelessPolicy(ABC):
    """A policy that remembers nothing, and so can follow its environment from one task to the next."""

    def __init__(self, name: str, task: Task | Spec) -> None:
        self.name = name
        self._watcher: TaskWatcher | None = None
        self._set_task(task if isinstance(task, Task) else Task(task))

    def _set_task(self, task: Task) -> None:
        """Subclasses work out here whatever depends on the task."""
        self.task, self.spec = task, task.spec
        self._check = ObservationCheck(self.name, task.spec)
        self._for_other_tasks: dict[Task, StatelessPolicy] = {}

    @abstractmethod
    def _act(self, observation: Any, deterministic: bool) -> Any:
        """The action for one scene, or the actions for a batch."""

    def for_task(self, task: Task, watcher: TaskWatcher | None = None) -> Self:
        """A copy for another task. With a watcher, it follows that environment."""
        policy = copy.copy(self)
        policy._watcher = watcher
        if task != self.task:
            policy._set_task(task)
        return policy

    def predict(
        self, observation: Any, state: Any = None, episode_start: Array | None = None, deterministic: bool = True
    ) -> tuple[Any, Any]:
        if self._watcher and (running := self._watcher.running(observation)):
            if len(running) > 1:
                return self._act_by_task(running, observation, deterministic), None
            if running[0][0] is not self.task:
                self._set_task(running[0][0])
        return self._act(observation, deterministic), None

    def _act_by_task(self, running: list[tuple[Task, Any]], observation: Any, deterministic: bool) -> Array:
        """Each scene changes its scenario at its own reset, so a batch can be playing several."""
        order = np.concatenate([scenes for _, scenes in running])
        if not isinstance(observation, Mapping) or np.shape(observation["mask"])[:-1] != order.shape:
            raise InputError(f"These scenes play several scenarios, so '{self.name}' needs the whole batch at once.")
        known = self._for_other_tasks
        self._for_other_tasks = policies = {task: known.get(task) or self.for_task(task) for task, _ in running}
        parts = [
            policies[task]._act({key: np.asarray(rows)[scenes] for key, rows in observation.items()}, deterministic)
            for task, scenes in running
        ]
        return np.asarray(np.concatenate(parts)[np.argsort(order)])

    def __repr__(self) -> str:
        return f"<policy {self.name}>"


class Chooser(StatelessPolicy):
    """A policy that picks a slot, a cell or a rest, and so works under every action type."""

    def _set_task(self, task: Task) -> None:
        super()._set_task(task)
        self.params, self._shapes = make_params(task.spec), layout.shapes(task.spec)
        self.rest_choice = task.spec.slots + task.spec.scene.cells
        self._accepted_shapes: tuple[tuple[int, ...], ...] = ()

    @abstractmethod
    def _choose(self, batch: Observation, deterministic: bool) -> Array:
        """(scenes,) int64: a slot, the number of slots plus a cell or, where looks have a cost, `rest_choice`."""

    def _act(self, observation: Any, deterministic: bool) -> Any:
        batch, single = self._as_batch(observation)
        self._check(observation)
        choices = self._choose(batch, deterministic) if len(batch.mask) else np.zeros(0, np.int64)
        actions = self._looks(batch, choices) if self.spec.look_cost is None else self._looks_or_rests(batch, choices)
        return actions[0] if single else actions

    def _looks(self, batch: Observation, choices: Array) -> Array:
        """The actions for choices of slots and cells."""
        if self.spec.action in ("target", "both"):
            return choices
        points, cells = points_and_cells(self.params, batch.tracks, choices)
        return points if self.spec.action == "point" else cells

    def _looks_or_rests(self, batch: Observation, choices: Array) -> Array:
        rests = choices == self.rest_choice
        looks = self._looks(batch, np.where(rests, 0, choices))
        if self.spec.action == "point":
            return np.column_stack([looks, np.where(rests, np.float32(1), np.float32(-1))])
        return np.where(rests, self.spec.discrete_actions - 1, looks)

    def _as_batch(self, observation: Any) -> tuple[Observation, bool]:
        """The arrays behind a scene axis, and whether that was added. Kernels trust the shapes that pass here."""
        try:
            cells, gaze, mask, scenery, tracks = as_float32(_ARRAYS(observation))
        except (KeyError, IndexError, TypeError):
            raise InputError(f"'{self.name}' needs the environment's own observation, with no wrapper on it.") from None
        if (found := (cells.shape, gaze.shape, mask.shape, scenery.shape, tracks.shape)) != self._accepted_shapes:
            for (key, shape), given in zip(self._shapes.items(), found, strict=True):
                if given != (needed := cells.shape[:-2][:1] + shape):
                    raise another_task(self.name, f"'{key}' has shape {given}, not {needed}")
            self._accepted_shapes = found
        if mask.ndim == 1:
            return Observation(cells[None], gaze[None], mask[None], scenery[None], tracks[None]), True
        return Observation(cells, gaze, mask, scenery, tracks), False


class HandWrittenPolicy(Chooser):
    """A rule with settings. `tuned` says whether they include a table tuned for the scenario that `tuned_for` names."""

    def __init__(self, name: str, task: Task, rule: str, settings_for: Callable[[Task], tuple[Settings, str]]) -> None:
        self.rule, self._settings_for = rule, settings_for
        super().__init__(name, task)

    def _set_task(self, task: Task) -> None:
        super()._set_task(task)
        self.settings: Any
        self.settings, self.tuned_for = self._settings_for(task)
        self.tuned = bool(self.tuned_for)


class PolicyProxy:
    """Stands for a user's object in every way, but that each observation first goes through `prepare`."""

    def __init__(self, policy: Any, prepare: Callable[[Any], Any]) -> None:
        vars(self).update(__wrapped__=policy, _prepare=prepare)

    @property
    def predict(self) -> Callable[..., tuple[Any, Any]]:
        @wraps(self.__wrapped__.predict)  # callers read from its signature whether it takes `action_masks`
        def predict(observation: Any, *arguments: Any, **options: Any) -> Any:
            return self.__wrapped__.predict(self._prepare(observation), *arguments, **options)

        return predict

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # copying and pickling ask for these, and must get the proxy's own
            raise AttributeError(name)
        return getattr(self.__wrapped__, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self.__wrapped__, name, value)
