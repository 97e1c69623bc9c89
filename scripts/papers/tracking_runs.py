"""Episodes of the thesis's tracker, with each target's filter kept at every frame."""

from typing import Any, NamedTuple

import numpy as np

from attention_env import Scenario, load_policy, load_scenario
from attention_env.envs.batch import Batch
from attention_env.envs.scoring import FrameScore
from attention_env.evaluation.agents import Scenes
from attention_env.numerics.records import Array
from attention_env.scenario import Split

PERCEPTIONS = ("analytic", "pixels")


class Run(NamedTuple):
    """Arrays start with the axes (episodes, frames). Where a target has no track, its filter's values are NaN."""

    scenario: Scenario
    scores: Array  # FrameScore
    truth: Array  # (..., targets, 2) px
    prediction: Array  # (..., targets, 2) px, before the frame's look
    estimate: Array  # the same, after it
    predicted_variance: Array  # (..., targets, 2) px²
    variance: Array
    measured: Array  # (..., targets) bool

    def episodes(self, which: Any) -> "Run":
        return Run(self.scenario, *(array[which] for array in self[1:]))

    @property
    def episode_mse(self) -> Array:
        """(episodes,) the environment's own score: from pixels it is GOSPA."""
        return np.asarray(self.scores["mse"].mean(axis=1, where=self.scores["scored"]))

    @property
    def errors(self) -> Array:
        """(..., targets) px²; half the squared cut-off for a target with no track."""
        return np.nan_to_num(((self.estimate - self.truth) ** 2).sum(axis=-1), nan=self.scenario.spec.cutoff**2 / 2)

    @property
    def apart(self) -> Array:
        """(episodes,) whether no two targets ever touch."""
        first, second = np.triu_indices(self.truth.shape[2], 1)
        gaps = np.linalg.norm(self.truth[:, :, first] - self.truth[:, :, second], axis=-1)
        return np.asarray((gaps > 2 * self.scenario.targets[0].radius.high + 2).all(axis=(1, 2)))

    @property
    def shares(self) -> Array:
        """(targets,) of the measurements after the warm-up."""
        looks = self.measured[self.scores["scored"]].sum(axis=0)
        return np.asarray(looks / looks.sum())

    @property
    def gain(self) -> Array:
        """(..., targets, 2) the Kalman gain of position, from P ← (1 - K) P; NaN without a measurement."""
        return np.where(self.measured[..., None], 1 - self.variance / self.predicted_variance, np.nan)


def track(
    name: str,
    perception: str,
    episodes: int,
    split: Split,
    policy: str = "max-uncertainty",
    measure: str = "sum",
    **changes: Any,
) -> Run:
    scenario = load_scenario(name, perception=perception, **changes)
    batch = Batch(scenario, episodes, split, threads=1)
    scenes, chooser = Scenes(batch, range(episodes)), load_policy(policy, scenario, measure=measure)
    batch.watched, frames = True, []
    for _ in range(batch.frames):
        if not scenario.labelled:
            _give_noise_by_lane(scenario, batch.state.belief.tracks)
        scenes.step(chooser.predict(scenes.observation)[0], scores := FrameScore.zeros(episodes))
        frames.append((scores, *_by_target(batch)))
    return Run(scenario, *(np.stack(arrays, axis=1) for arrays in zip(*frames, strict=True)))


def summary(values: Array) -> str:
    """The mean over episodes, with the half-width of its 95% interval."""
    if len(values) < 2:
        return f"{values[0]:.2f}" if len(values) else "none"
    digits = 2 if values.mean() < 20 else 0
    return f"{values.mean():.{digits}f} ± {1.96 * values.std(ddof=1) / len(values) ** 0.5:.{digits}f}"


def _give_noise_by_lane(scenario: Scenario, tracks: Array) -> None:
    """Pixels carry no identities, so a new track takes the filter noise of the lane nearest to its own position."""
    lanes = [kind for kind in scenario.targets if kind.filter_noise is not None]
    if lanes:
        new = tracks["alive"] & (tracks["detections"] == 1)
        lane = np.abs(tracks["y"]["position"][new][:, None] - [kind.y.mean for kind in lanes]).argmin(axis=1)
        noises = np.array([(kind.filter_noise, kind.filter_noise_y or kind.filter_noise) for kind in lanes])
        tracks["process_noise_x"][new], tracks["process_noise_y"][new] = noises[lane].T


def _by_target(batch: Batch) -> tuple[Array, ...]:
    """The last frame's part of a `Run`. Unlabelled tracks go to the targets that the score paired them with."""
    capture, slots = batch.capture, batch.state.matches["slot"]
    assert capture
    if batch.scenario.labelled:
        slots = np.broadcast_to(np.arange(slots.shape[1]), slots.shape)
    before, after = (np.take_along_axis(tracks, slots.clip(0), 1) for tracks in (capture.predicted, capture.tracks))
    paired = slots >= 0
    followed = paired & before["alive"] & (before["identity"] == after["identity"])

    def estimates(tracks: Array, known: Array) -> tuple[Array, Array]:
        axes = np.stack([tracks["x"], tracks["y"]], axis=-1)
        return np.where(known[..., None], axes["position"], np.nan), np.where(
            known[..., None], axes["cov"]["pp"], np.nan
        )

    (prediction, predicted_variance), (estimate, variance) = estimates(before, followed), estimates(after, paired)
    return capture.truth()["truth"], prediction, estimate, predicted_variance, variance, after["measured"] & paired
