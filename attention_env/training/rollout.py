"""The environments that a run collects its rollouts in, and the privileged state that only the critic is given."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from attention_env.common.errors import InputError
from attention_env.envs.batch import Batch
from attention_env.numerics.assignment import UNASSIGNED
from attention_env.numerics.geometry import squared
from attention_env.numerics.jit import entry_kernel, inline_kernel
from attention_env.numerics.records import Array
from attention_env.observer import layout
from attention_env.observer.observation import Observation
from attention_env.policies.features import LINKS, OWN_FEATURES
from attention_env.policies.protocol import Chooser
from attention_env.scenario import Scenario, Spec
from attention_env.tracking.belief import Track
from attention_env.world.state import Target

BATCHES = 8  # side by side, so that a rollout meets several worlds of a random family
_USUAL_SLOTS = 32  # with more, there are fewer scenes, so that time and memory stay about the same
_TURN_JUMP = 3.0  # a turn of 120° changes the velocity by √3 times the speed


class Privileged(layout.Row):
    """The truth about one slot. The row after the last slot stands for the targets that have no track."""

    error: float  # px², now
    error_in_3: float  # in 3 frames, if the target does not turn and the track is not corrected
    error_in_10: float
    process_noise: float  # px² a frame: what noise and turns add to the variance of the velocity
    visible: float
    paired: float


PRIVILEGED_COLUMNS = len(Privileged.dtype.names or ())
_FLAGS = 2  # the last columns, which the critic takes as they are; it takes the logarithm of the others
_LOG_FLOORS = torch.tensor([0.3, 0.3, 1.0, 1e-3, 1.0, 1.0])  # smaller values of each column do not matter
_LOG_SCALE = 0.3  # brings the logarithms to about ±2


def rollout_bytes(spec: Spec, scenes: int, horizon: int, shortlist: int) -> int:
    """The size of the float32 features that one rollout of a `RolloutEnv` keeps."""
    candidates = spec.slots + (0 if spec.action == "target" else min(shortlist, spec.scene.cells))
    steps = horizon * BATCHES * _batch_size(spec, scenes)
    return 4 * steps * candidates * (OWN_FEATURES + LINKS * spec.slots)


def _batch_size(spec: Spec, scenes: int) -> int:
    return max(min(scenes, scenes * _USUAL_SLOTS**2 // spec.slots**2) // BATCHES, 1)


class RolloutEnv:
    """A few batches with one observation. Each runs a scenario for one episode, and then samples the next."""

    def __init__(
        self, sample: Callable[[np.random.Generator], Scenario], scenes: int, generator: np.random.Generator
    ) -> None:
        self._sample, self._generator = sample, generator
        self.batch_size = _batch_size(sample(generator).spec, scenes)
        self.size = BATCHES * self.batch_size
        self.batches = [self._next_batch(None) for _ in range(BATCHES)]
        self.spec = self.batches[0].spec
        self._shapes = layout.shapes(self.spec)
        self.observation = {key: np.empty((self.size, *shape), np.float32) for key, shape in self._shapes.items()}
        self._privileged = Privileged.zeros(self.size, self.spec.slots + 1)
        self._costs = np.zeros((self.size, self.spec.slots + 1), np.float32)
        self._areas = np.ones((self.size, 1), np.float32)  # px² of each scene for one of the usual size
        self._scenes = [slice(start, start + self.batch_size) for start in range(0, self.size, self.batch_size)]
        # First episodes are cut short, so that a rollout sees early and late frames alike.
        self._frames_left = [1 + batch.scenario.frames * n // BATCHES for n, batch in enumerate(self.batches, 1)]
        self.outputs = [self._reset(index) for index in range(BATCHES)]  # each batch's observation, scores and errors

    def privileged(self) -> Tensor:
        """(scenes, slots + 1, PRIVILEGED_COLUMNS), scaled for a network."""
        rows = torch.from_numpy(self._privileged.view(np.float32).reshape(self.size, -1, PRIVILEGED_COLUMNS))
        scaled = _LOG_SCALE * (rows / torch.from_numpy(self._areas)[..., None] + _LOG_FLOORS).log()
        scaled[..., -_FLAGS:] = rows[..., -_FLAGS:]
        return scaled

    def step(self, choices: NDArray[np.int64]) -> tuple[Tensor, Tensor]:
        """Look at these slots or cells, and write over `observation`.

        Returns (scenes, slots + 1) squared errors, and (BATCHES,) whether each batch's episode ended.
        """
        dones = torch.zeros(BATCHES, dtype=torch.bool)
        for index, (batch, (observation, scores, errors)) in enumerate(zip(self.batches, self.outputs, strict=True)):
            actions = choices[self._scenes[index]]
            if self.spec.action in ("region", "point"):
                actions = _FixedChoices(batch.spec, actions).predict(observation._asdict())[0]
            batch.state.actions[:] = actions.reshape(self.batch_size, -1)
            batch.step(observation, scores, errors)
            self._read_truth(index, errors)
            self._frames_left[index] -= 1
            if scores["truncated"][0] or self._frames_left[index] == 0:
                dones[index], self.batches[index] = True, self._next_batch(batch)
                self.outputs[index] = self._reset(index)
        return torch.from_numpy(self._costs / self._areas), dones

    def _next_batch(self, last: Batch | None) -> Batch:
        scenario = self._sample(self._generator)
        batch = last if last and last.scenario is scenario else Batch(scenario, self.batch_size, "train", threads=1)
        batch.seed(int(self._generator.integers(2**62)))
        return batch

    def _reset(self, index: int) -> tuple[Observation, Array, Array]:
        """Kernels do not check bounds. So shared arrays are checked here, and the rest come from the batch itself."""
        batch, scenes = self.batches[index], self._scenes[index]
        if (shapes := layout.shapes(batch.spec)) != self._shapes:
            raise InputError(f"Worlds of '{batch.scenario.name}' differ in shape: {shapes} and {self._shapes}.")
        observation = Observation(**{key: rows[scenes] for key, rows in self.observation.items()})
        _, scores, errors = batch.blank()
        batch.reset(observation, scores, errors)
        self._areas[scenes] = batch.spec.scene.unit**2
        self._read_truth(index, errors)
        return observation, scores, errors

    def _read_truth(self, index: int, errors: Array) -> None:
        state, spec, scenes = self.batches[index].state, self.batches[index].spec, self._scenes[index]
        truth = state.world.targets, state.belief.tracks, state.matches, errors
        _fill_privileged(
            spec.sensor.labelled, spec.cutoff**2 / 2, *truth, self._privileged[scenes], self._costs[scenes]
        )


class _FixedChoices(Chooser):
    """Turns choices that are already made into cells or points."""

    def __init__(self, spec: Spec, choices: NDArray[np.int64]) -> None:
        super().__init__("training", spec)
        self.choices = choices

    def _choose(self, batch: Observation, deterministic: bool) -> NDArray[Any]:
        return self.choices.copy()


@entry_kernel
def _fill_privileged(
    labelled: bool, penalty: float, targets: Any, tracks: Any, pairs: Any, errors: Array, rows: Any, costs: Array
) -> None:
    """Fill `rows` for the frame to come, and `costs` with the `errors` just scored. Both are (scenes, slots + 1).

    `penalty` is the px² that a missed target or a false track costs.
    """
    slots = tracks.shape[1]
    for scene in range(len(rows)):
        for slot in range(slots + 1):
            # An unlabelled track counts as false until its target is found below.
            false_track = not labelled and slot < slots and tracks[scene, slot].alive
            row = rows[scene, slot]
            row.error = row.error_in_3 = row.error_in_10 = costs[scene, slot] = penalty if false_track else 0.0
            row.process_noise = row.visible = row.paired = 0.0
        untracked = rows[scene, slots]
        for index in range(slots if labelled else targets.shape[1]):
            target, pair = targets[scene, index], pairs[scene, index]
            slot = index if labelled else pair.slot
            if slot == UNASSIGNED or not (labelled or pair.target_identity >= 0):
                costs[scene, slots] += errors[scene, index]
            else:
                costs[scene, slot] = errors[scene, index]
            if not target.alive:
                continue
            same_target = labelled or pair.target_identity == target.identity
            if slot != UNASSIGNED and same_target and tracks[scene, slot].alive:
                _compare(target, tracks[scene, slot], rows[scene, slot])
            else:
                untracked.error += penalty
                if target.visible:
                    untracked.visible += 1.0
                else:
                    untracked.error_in_3 += penalty  # no look can find it yet


@inline_kernel
def _compare(target: Target, track: Track, row: Privileged) -> None:
    dx, dy = target.x.position - track.x.position, target.y.position - track.y.position
    dvx, dvy = target.x.velocity - track.x.velocity, target.y.velocity - track.y.velocity
    row.error = squared(dx, dy)
    row.error_in_3 = squared(dx + 3.0 * dvx, dy + 3.0 * dvy)
    row.error_in_10 = squared(dx + 10.0 * dvx, dy + 10.0 * dvy)
    turning = _TURN_JUMP * target.turn_chance * squared(target.x.velocity, target.y.velocity)
    row.process_noise = squared(target.x.sigma, target.y.sigma) + turning
    row.visible, row.paired = target.visible, 1.0
