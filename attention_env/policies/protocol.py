"""What a policy is, and the base of those that ship with the package."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Protocol, runtime_checkable

import numpy as np

from attention_env.common.errors import InputError
from attention_env.numerics.geometry import cell_at, cell_centre, clip
from attention_env.numerics.jit import Array, entry_kernel, specialised
from attention_env.numerics.threads import spread
from attention_env.observer import layout
from attention_env.observer.coding import TRACK_CODES, decode_rows, scale_of
from attention_env.observer.observation import Observation
from attention_env.scenario import Spec
from attention_env.tracking.state import make_model


@runtime_checkable
class Policy(Protocol):
    """Stable-Baselines3's protocol. A batched observation gets a batch of actions."""

    def predict(
        self, observation: Any, state: Any = None, episode_start: Array | None = None, deterministic: bool = True
    ) -> tuple[Any, Any]: ...


class Chooser(ABC):
    """A policy that picks a slot or a cell, and so works under every action type. It keeps no state."""

    def __init__(self, name: str, spec: Spec) -> None:
        self.name, self.spec = name, spec
        self.model, self._shapes = make_model(spec), layout.shapes(spec)

    @abstractmethod
    def choose(self, observation: Observation, deterministic: bool) -> Array:
        """(scenes,) int64: a slot, or the number of slots plus a cell."""

    def predict(
        self,
        observation: Mapping[str, Array],
        state: Any = None,
        episode_start: Array | None = None,
        deterministic: bool = True,
    ) -> tuple[Any, Any]:
        batch, single = self._as_batch(observation)
        actions = self.choose(batch, deterministic) if len(batch.mask) else np.zeros(0, np.int64)
        if self.spec.action in ("region", "point"):
            points = np.empty((len(actions), 2), np.float32)
            _locate(self.model, batch.tracks, actions, points)
            actions = points if self.spec.action == "point" else actions
        return actions[0] if single else actions, None

    def _choose_by(
        self, choose_all: Callable[..., None], settings: Array, observation: Observation, cost: int
    ) -> Array:
        """Run a kernel of (settings, model, observation, choices, scenes). `cost` is as for `spread`."""
        choices, scenes = np.empty(len(observation.mask), np.int64), np.arange(len(observation.mask))
        arguments = (settings, self.model, observation, choices)
        spread(partial(specialised(choose_all, *arguments, scenes), *arguments), scenes, cost)
        return choices

    def _as_batch(self, observation: Mapping[str, Array]) -> tuple[Observation, bool]:
        """Kernels do not check bounds, so every shape is checked here."""
        try:
            arrays = [np.ascontiguousarray(observation[key], np.float32) for key in self._shapes]
        except (KeyError, IndexError, TypeError):
            raise InputError(f"'{self.name}' needs the environment's own observation, with no wrapper on it.") from None
        scenes = arrays[0].shape[:-2][:1]
        for (key, shape), array in zip(self._shapes.items(), arrays, strict=True):
            if array.shape != scenes + shape:
                raise InputError(
                    f"'{self.name}' was loaded for another environment: '{key}' has shape {array.shape}, "
                    f"not {scenes + shape}. Load it again for this one."
                )
        return Observation(*(arrays if scenes else [array[None] for array in arrays])), not scenes

    def __repr__(self) -> str:
        return f"<policy {self.name}>"


@entry_kernel
def _locate(models: Any, tracks: Array, choices: Array, points: Array) -> None:
    """Turn each choice into a point from -1 to 1, and into the cell under that."""
    model, slots = models[0], tracks.shape[1]
    for scene in range(len(choices)):
        choice = choices[scene]
        if choice < slots:
            xy = TRACK_CODES[:, :2]  # they come first
            decode_rows(xy, scale_of(model), tracks[scene, choice : choice + 1], points[scene : scene + 1])
            x, y = float(points[scene, 0]), float(points[scene, 1])
        else:
            x, y = cell_centre(model.grid, choice - slots)
        x, y = clip(x / model.width, 0.0, 1.0 - 1e-9), clip(y / model.height, 0.0, 1.0 - 1e-9)
        points[scene, 0], points[scene, 1] = 2.0 * x - 1.0, 2.0 * y - 1.0
        choices[scene] = max(cell_at(model.grid, x * model.width, y * model.height), 0)
