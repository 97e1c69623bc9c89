"""The environments that a run collects its rollouts in, and the privileged state that only the critic is given."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from attention_env.common.errors import InputError
from attention_env.envs.batch import Batch
from attention_env.numerics.assignment import UNASSIGNED
from attention_env.numerics.geometry import squared
from attention_env.numerics.jit import entry_kernel, inline_kernel
from attention_env.numerics.records import Array, Rows
from attention_env.observer import layout
from attention_env.observer.actions import store_actions
from attention_env.observer.observation import Observation
from attention_env.policies.features import VERSION, facts_of
from attention_env.policies.place_features import LINKS
from attention_env.policies.protocol import Chooser
from attention_env.policies.track_features import OWN_FEATURES, Facts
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


class Outcome(NamedTuple):
    """What a step cost, in px² of a 500 px scene. A scene's sum, over its number of targets, is the objective."""

    errors: Tensor  # (scenes, slots + 1) weighted as the score is; 0 until the frame's last sensor has looked
    prices: Tensor  # (scenes, slots + 1): the look's cost, charged to the slot that was looked at
    priced: Tensor  # (scenes, 1): whether looks have a cost
    labelled: Tensor  # (scenes, 1)
    frame_ended: Tensor  # (scenes, 1)
    done: Tensor  # (BATCHES,): whether each batch's episode ended


def rollout_bytes(spec: Spec, scenes: int, horizon: int, shortlist: int) -> int:
    """The size of the float32 features that one rollout of a `RolloutEnv` keeps."""
    candidates = spec.slots + (0 if spec.action == "target" else min(shortlist, spec.scene.cells))
    steps = horizon * BATCHES * _batch_size(spec, scenes)
    return 4 * steps * candidates * (OWN_FEATURES[VERSION] + LINKS * spec.slots)


def _batch_size(spec: Spec, scenes: int) -> int:
    return max(min(scenes, scenes * _USUAL_SLOTS**2 // spec.slots**2) // BATCHES, 1)


class RolloutEnv:
    """A few batches with one observation. Each runs a scenario for one episode, and then samples the next."""

    def __init__(
        self, sample: Callable[[np.random.Generator], Scenario], scenes: int, generator: np.random.Generator
    ) -> None:
        self._sample, self.generator = sample, generator
        self.batch_size = _batch_size(sample(generator).spec, scenes)
        self.size = BATCHES * self.batch_size
        self.batches = [self._next_batch(None) for _ in range(BATCHES)]
        self.spec = self.batches[0].spec
        self._shapes = layout.shapes(self.spec)
        self.observation = {key: np.empty((self.size, *shape), np.float32) for key, shape in self._shapes.items()}
        self.facts = Facts.zeros(self.size)
        self._privileged = Privileged.zeros(self.size, self.spec.slots + 1)
        self._costs = np.zeros((self.size, self.spec.slots + 1), np.float32)
        self._areas = np.ones((self.size, 1), np.float32)  # px² of each scene for one of the usual size
        self._scenes = [slice(start, start + self.batch_size) for start in range(0, self.size, self.batch_size)]
        # First episodes are cut short, so that a rollout sees early and late frames alike.
        self._steps_left = [1 + batch.steps * n // BATCHES for n, batch in enumerate(self.batches, 1)]
        self.outputs = [self._reset(index) for index in range(BATCHES)]  # each batch's observation, scores and errors

    def privileged(self) -> Tensor:
        """(scenes, slots + 1, PRIVILEGED_COLUMNS), scaled for a network."""
        rows = torch.from_numpy(self._privileged.view(np.float32).reshape(self.size, -1, PRIVILEGED_COLUMNS))
        scaled = _LOG_SCALE * (rows / torch.from_numpy(self._areas)[..., None] + _LOG_FLOORS).log()
        scaled[..., -_FLAGS:] = rows[..., -_FLAGS:]
        return scaled

    def step(self, choices: NDArray[np.int64]) -> Outcome:
        """Look at these slots or cells, or rest, and write over `observation`."""
        areas, priced, prices = self._areas.copy(), self.facts["rests"][:, None].copy(), self._prices(choices)
        labelled = np.repeat([batch.spec.sensor.labelled for batch in self.batches], self.batch_size)[:, None]
        frame_ended, done = np.empty((self.size, 1), np.bool_), np.zeros(BATCHES, np.bool_)
        for index, (batch, (observation, scores, errors)) in enumerate(zip(self.batches, self.outputs, strict=True)):
            spec, scenes = batch.spec, self._scenes[index]
            if spec.action in ("region", "point"):
                actions = _FixedChoices(spec, choices[scenes]).predict(observation._asdict())[0]
                store_actions(spec, actions, (batch.size,), batch.state.actions)
            else:
                batch.state.actions[:, 0] = np.minimum(choices[scenes], spec.discrete_actions - 1)
            batch.step(observation, scores, errors)
            self._read_truth(index, errors)
            frame_ended[scenes] = batch.state.belief.gaze["turn"][0] == 0
            self._steps_left[index] -= 1
            if scores["truncated"][0] or self._steps_left[index] == 0:
                done[index], self.batches[index] = True, self._next_batch(batch)
                self.outputs[index] = self._reset(index)
        costs = self._costs * frame_ended / areas
        return Outcome(*map(torch.from_numpy, (costs, prices, priced, labelled, frame_ended, done)))

    def _prices(self, choices: NDArray[np.int64]) -> Array:
        prices, slots = np.zeros_like(self._costs), self.spec.slots
        if self.facts["rests"].any():
            live = np.concatenate([batch.state.world.targets["alive"].sum(axis=1) for batch in self.batches])
            looks = choices < slots + self.spec.scene.cells
            prices[np.arange(self.size), choices.clip(max=slots)] = self.facts["look_cost"] * live.clip(min=1) * looks
        return prices

    def _next_batch(self, last: Batch | None) -> Batch:
        scenario = self._sample(self.generator)
        batch = last if last and last.scenario is scenario else Batch(scenario, self.batch_size, "train", threads=1)
        batch.seed(int(self.generator.integers(2**62)))
        return batch

    def _reset(self, index: int) -> tuple[Observation, Array, Array]:
        """Kernels do not check bounds. So shared arrays are checked here, and the rest come from the batch itself."""
        batch, scenes = self.batches[index], self._scenes[index]
        if (shapes := layout.shapes(batch.spec)) != self._shapes:
            raise InputError(f"Worlds of '{batch.scenario.name}' differ in shape: {shapes} and {self._shapes}.")
        observation = Observation(**{key: rows[scenes] for key, rows in self.observation.items()})
        _, scores, errors = batch.blank()
        batch.reset(observation, scores, errors)
        self.facts[scenes] = facts_of(batch.spec)
        self._areas[scenes] = batch.spec.scene.unit**2
        self._read_truth(index, errors)
        return observation, scores, errors

    def _read_truth(self, index: int, errors: Array) -> None:
        state, spec, scenes = self.batches[index].state, self.batches[index].spec, self._scenes[index]
        truth = state.world.targets, state.belief.tracks, state.matches, errors
        filled = self._privileged[scenes], self._costs[scenes]
        _fill_privileged(spec.sensor.labelled, spec.weighted, spec.cutoff**2 / 2, *truth, *filled)


class _FixedChoices(Chooser):
    """Turns choices that are already made into cells or points."""

    def __init__(self, spec: Spec, choices: NDArray[np.int64]) -> None:
        super().__init__("training", spec)
        self.choices = choices

    def _choose(self, batch: Observation, deterministic: bool) -> NDArray[Any]:
        return self.choices.copy()


@entry_kernel
def _fill_privileged(
    labelled: bool,
    weighted: bool,
    penalty: float,
    targets: Any,
    tracks: Any,
    pairs: Any,
    errors: Array,
    rows: Any,
    costs: Array,
) -> None:
    """Fill `rows` for the frame to come, and `costs` with the `errors` just scored. Both are (scenes, slots + 1).

    `penalty` is the px² that a missed target or a false track costs.
    """
    slots = tracks.shape[1]
    for scene in range(len(rows)):
        mean_weight = _mean_relevance(targets[scene]) if weighted else 1.0
        for slot in range(slots + 1):
            # A reported track with no label counts as false until its target is found below.
            false_track = not labelled and slot < slots and tracks[scene, slot].alive and tracks[scene, slot].reported
            row = rows[scene, slot]
            row.error = row.error_in_3 = row.error_in_10 = costs[scene, slot] = (
                penalty / mean_weight if false_track else 0.0
            )
            row.process_noise = row.visible = row.paired = 0.0
        untracked = rows[scene, slots]
        for index in range(slots if labelled else targets.shape[1]):
            target, pair = targets[scene, index], pairs[scene, index]
            slot, weight = index if labelled else pair.slot, target.relevance / mean_weight if weighted else 1.0
            if slot == UNASSIGNED or not (labelled or pair.target_identity >= 0):
                costs[scene, slots] += weight * errors[scene, index]
            else:
                costs[scene, slot] = weight * errors[scene, index]
            if not target.alive:
                continue
            same_target = labelled or pair.target_identity == target.identity
            if slot != UNASSIGNED and same_target and tracks[scene, slot].alive:
                _compare(target, tracks[scene, slot], weight, rows[scene, slot])
            else:
                untracked.error += weight * penalty
                if target.visible:
                    untracked.visible += 1.0
                else:
                    untracked.error_in_3 += weight * penalty  # no look can find it yet
                if not _has_tentative_track(target, tracks[scene], 2.0 * penalty):
                    untracked.error_in_10 += weight * penalty  # so that a search pays before its track is confirmed


@inline_kernel
def _has_tentative_track(target: Target, tracks: Rows[Track], squared_distance: float) -> bool:
    for track in tracks:
        apart = squared(target.x.position - track.x.position, target.y.position - track.y.position)
        if track.alive and not track.reported and apart < squared_distance:
            return True
    return False


@inline_kernel
def _mean_relevance(targets: Rows[Target]) -> float:
    total, count = 0.0, 0
    for target in targets:
        if target.alive:
            total, count = total + target.relevance, count + 1
    return total / count if count else 1.0


@inline_kernel
def _compare(target: Target, track: Track, weight: float, row: Privileged) -> None:
    dx, dy = target.x.position - track.x.position, target.y.position - track.y.position
    dvx, dvy = target.x.velocity - track.x.velocity, target.y.velocity - track.y.velocity
    row.error = weight * squared(dx, dy)
    row.error_in_3 = weight * squared(dx + 3.0 * dvx, dy + 3.0 * dvy)
    row.error_in_10 = weight * squared(dx + 10.0 * dvx, dy + 10.0 * dvy)
    turning = _TURN_JUMP * target.turn_chance * squared(target.x.velocity, target.y.velocity)
    row.process_noise = weight * (squared(target.x.sigma, target.y.sigma) + turning)
    row.visible, row.paired = target.visible, 1.0
