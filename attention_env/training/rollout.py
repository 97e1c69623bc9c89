"""The scenes that a run trains on, stepped in troupes that share the shape of their observation."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from attention_env.envs.batch import Batch
from attention_env.envs.scoring import Score
from attention_env.observer import layout
from attention_env.observer.observation import Observation
from attention_env.policies.features import OWN_FEATURES
from attention_env.policies.features.places import LINKS
from attention_env.policies.protocol import Chooser
from attention_env.scenario import Scenario, Spec
from attention_env.training.hindsight import HINDSIGHT_COLUMNS, Hindsight, look_back
from attention_env.training.recipe import Recipe

Source = Callable[[np.random.Generator], Scenario]
WORLDS = 8  # in a troupe
_USUAL_SLOTS = 32  # with more, there are fewer scenes, so that time and memory stay about the same
_FLOORS = torch.tensor([0.3, 0.3, 1.0, 1e-3, 1.0, 1.0])  # of the columns of hindsight, before their logarithm


def kept_bytes(spec: Spec, recipe: Recipe) -> int:
    """The size of the features that a troupe's rollout keeps."""
    candidates = spec.slots + (0 if spec.action == "target" else min(recipe.shortlist, spec.scene.cells))
    frames = recipe.horizon * WORLDS * _scenes_of_a_world(spec, recipe.scenes)
    return 4 * frames * candidates * (OWN_FEATURES + LINKS * spec.slots)


def _scenes_of_a_world(spec: Spec, scenes: int) -> int:
    return max(min(scenes, scenes * _USUAL_SLOTS**2 // spec.slots**2) // WORLDS, 1)


class Troupe:
    """A few batches side by side. Each runs one scenario for one episode, and then draws the next from `source`."""

    def __init__(self, source: Source, scenes: int, generator: np.random.Generator) -> None:
        self.source, self.generator = source, generator
        self.each = _scenes_of_a_world(source(generator).spec, scenes)
        self.size = WORLDS * self.each
        self.batches = [self._new_batch(None) for _ in range(WORLDS)]
        self.spec = self.batches[0].spec
        shapes = layout.shapes(self.spec).values()
        self._out = Observation(*[np.empty((self.size, *shape), np.float32) for shape in shapes])
        self.scores, self._errors = Score.zeros(self.each), np.zeros(self.batches[0].state.pairs.shape)
        self._hindsight = Hindsight.zeros(self.size, self.spec.slots + 1)
        self._costs = np.zeros((self.size, self.spec.slots + 1), np.float32)
        self._areas = np.ones((self.size, 1), np.float32)  # px² of each scene for one of the usual size
        self._parts = [slice(world * self.each, (world + 1) * self.each) for world in range(WORLDS)]
        self._views = [Observation(*(rows[part] for rows in self._out)) for part in self._parts]
        self.observation = self._out._asdict()  # is reused
        # First episodes are cut short, so that a rollout sees early and late frames alike.
        self._frames_left = [
            1 + batch.scenario.frames * (world + 1) // WORLDS for world, batch in enumerate(self.batches)
        ]
        for world in range(WORLDS):
            self._begin(world)

    def hindsight(self) -> Tensor:
        """(scenes, slots + 1, HINDSIGHT_COLUMNS), scaled for a network."""
        rows = torch.from_numpy(self._hindsight.view(np.float32).reshape(self.size, -1, HINDSIGHT_COLUMNS))
        scaled = 0.3 * (rows / torch.from_numpy(self._areas)[..., None] + _FLOORS).log()
        scaled[..., -2:] = rows[..., -2:]
        return scaled

    def step(self, choices: NDArray[np.int64]) -> tuple[Tensor, Tensor]:
        """Look at these slots or cells. Returns each slot's squared error, and the worlds that then began afresh."""
        ended = torch.zeros(WORLDS, dtype=torch.bool)
        for world, (batch, part, out) in enumerate(zip(self.batches, self._parts, self._views, strict=True)):
            actions = choices[part]
            if self.spec.action in ("region", "point"):
                actions = _Relay(batch, actions).predict(out._asdict())[0]
            batch.state.actions[:] = actions.reshape(self.each, -1)
            batch.step(out, self.scores, self._errors)
            self._look_back(world)
            self._frames_left[world] -= 1
            if self.scores["truncated"][0] or self._frames_left[world] == 0:
                ended[world], self.batches[world] = True, self._new_batch(batch)
                self._begin(world)
        return torch.from_numpy(self._costs / self._areas), ended

    def _new_batch(self, last: Batch | None) -> Batch:
        scenario = self.source(self.generator)
        batch = last if last and last.scenario is scenario else Batch(scenario, self.each, "train", threads=1)
        batch.seed(int(self.generator.integers(2**62)))
        return batch

    def _begin(self, world: int) -> None:
        batch = self.batches[world]
        batch.reset(self._views[world], self.scores, self._errors)
        self._areas[self._parts[world]] = batch.spec.scene.unit**2
        self._look_back(world)

    def _look_back(self, world: int) -> None:
        batch, part = self.batches[world], self._parts[world]
        state, spec = batch.state, batch.spec
        truth = state.world.targets, state.belief.tracks, state.pairs, self._errors
        look_back(spec.sensor.labelled, spec.cutoff**2 / 2, *truth, self._hindsight[part], self._costs[part])


class _Relay(Chooser):
    """Turns choices that are already made into cells or points."""

    def __init__(self, batch: Batch, choices: NDArray[np.int64]) -> None:
        super().__init__("training", batch.spec)
        self.choices = choices

    def choose(self, observation: Observation, deterministic: bool) -> NDArray[Any]:
        return self.choices.copy()
