"""Give the same detections to the tracker and to Stone Soup's JPDA tracker, and score both by GOSPA.

It needs `pip install stonesoup`. The world is `search`, without walls or a periphery, which Stone Soup would not know
of. The sensor sees all of it in every frame, so neither tracker steers the gaze. Stone Soup is told the same miss
chance, clutter and noise, and is tuned on the validation split; the tracker runs as it is.
"""

import argparse
import math
from datetime import datetime, timedelta
from functools import cache
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from stonesoup.dataassociator.neighbour import GNNWith2DAssignment
from stonesoup.dataassociator.probability import JPDAwithEHM2
from stonesoup.deleter.time import UpdateTimeStepsDeleter
from stonesoup.hypothesiser.distance import DistanceHypothesiser
from stonesoup.hypothesiser.probability import PDAHypothesiser
from stonesoup.initiator.simple import MultiMeasurementInitiator
from stonesoup.measures import Mahalanobis
from stonesoup.models.measurement.linear import LinearGaussian
from stonesoup.models.transition.linear import CombinedLinearGaussianTransitionModel, ConstantVelocity
from stonesoup.predictor.kalman import KalmanPredictor
from stonesoup.tracker.simple import MultiTargetMixtureTracker
from stonesoup.types.detection import Detection
from stonesoup.types.state import GaussianState
from stonesoup.updater.kalman import KalmanUpdater

import attention_env
from attention_env.numerics.metrics import squared_gospa
from attention_env.numerics.records import Array

SENSOR = {"kind": "fovea", "reach": 360, "falloff": 1e4, "noise": 4, "miss_chance": 0.2, "clutter": 2}
SCENARIO = attention_env.load_scenario(
    "search", frames=70, warmup=10, action="point", scene={"edge": "leave"}, sensor=SENSOR, periphery={"enabled": False}
)
CHOICES = {  # the first of each is where the search starts
    "process_noise": (SCENARIO.spec.filter.process_noise, 0.02, 0.25),
    "misses_to_end": (3, 2, 4),
    "hits_to_start": (3, 2),
    "gate_chance": (0.999, 0.99999),
    "misses_to_give_up": (2, 3),
}
START = datetime(2000, 1, 1)  # Stone Soup needs dates; a frame is a second


class Frame(NamedTuple):
    truth: Array  # (targets, 2) px
    detections: Array  # (detections, 3) x, y and variance
    estimates: Array  # (tracks, 2) px, of this project's tracker


def record(seed: int, split: str) -> list[Frame]:
    env = gym.make("attention_env/Attention-v0", scenario=SCENARIO, split=split, truth=True)
    env.reset(seed=seed)
    infos = [env.step(np.zeros(2, np.float32))[4] for _ in range(SCENARIO.frames)]
    pairs = ("truth", "alive"), ("detections", "detected"), ("estimate", "tracked")
    return [Frame(*(info[values][info[present]] for values, present in pairs)) for info in infos]


def jpda(episode: list[Frame], settings: dict[str, Any]) -> list[Array]:
    """Each frame's (tracks, 2) estimates."""

    def measurement(variance: float) -> LinearGaussian:
        return LinearGaussian(ndim_state=4, mapping=(0, 2), noise_covar=variance * np.eye(2))

    motion = CombinedLinearGaussianTransitionModel([ConstantVelocity(settings["process_noise"])] * 2)
    predictor, updater = KalmanPredictor(motion), KalmanUpdater(measurement(SCENARIO.sensor.noise))
    hypothesiser = PDAHypothesiser(
        predictor,
        updater,
        clutter_spatial_density=SCENARIO.sensor.clutter / (math.pi * SCENARIO.spec.reach**2),
        prob_detect=1 - SCENARIO.sensor.miss_chance,
        prob_gate=settings["gate_chance"],
    )
    speeds = SCENARIO.spec.filter.initial_velocity_variance
    initiator = MultiMeasurementInitiator(
        prior_state=GaussianState(np.zeros((4, 1)), np.diag([0, speeds, 0, speeds])),
        deleter=UpdateTimeStepsDeleter(settings["misses_to_give_up"]),
        data_associator=GNNWith2DAssignment(DistanceHypothesiser(predictor, updater, Mahalanobis(), 4)),
        updater=updater,
        min_points=settings["hits_to_start"],
    )
    deleter = UpdateTimeStepsDeleter(settings["misses_to_end"])
    tracker = MultiTargetMixtureTracker(initiator, deleter, None, JPDAwithEHM2(hypothesiser), updater)
    estimates = []
    for number, frame in enumerate(episode):
        time = START + timedelta(seconds=number)
        found = {Detection([x, y], time, measurement(variance)) for x, y, variance in frame.detections}
        places = np.array([track.state_vector[[0, 2], 0] for track in tracker.update_tracker(time, found)[1]], float)
        places = places.reshape(-1, 2)
        estimates.append(places[((places >= 0) & (places <= SCENARIO.scene.width)).all(axis=1)])  # the rest have left
    return estimates


def errors(episode: list[Frame], estimates: list[Array]) -> Array:
    """(2,) squared GOSPA in px² and targets, each summed over the scored frames."""
    scored = list(zip(episode, estimates, strict=True))[SCENARIO.warmup :]
    cutoff = SCENARIO.spec.cutoff
    return np.sum([(squared_gospa(frame.truth, found, cutoff)[0], len(frame.truth)) for frame, found in scored], axis=0)


def tune(episodes: list[list[Frame]]) -> dict[str, Any]:
    """One round of a coordinate search."""

    @cache
    def error(**settings: Any) -> float:
        return float(sum(errors(episode, jpda(episode, settings))[0] for episode in episodes))

    best = {name: values[0] for name, values in CHOICES.items()}
    for name, values in CHOICES.items():
        best = min((best | {name: value} for value in values), key=lambda settings: error(**settings))
    return best


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=8)
    parser.add_argument("--tuning-episodes", type=int, default=3)
    parser.add_argument("--split", default="test")
    arguments = parser.parse_args()
    tuned = tune([record(10_000 + seed, "validation") for seed in range(arguments.tuning_episodes)])
    episodes = [record(seed, arguments.split) for seed in range(arguments.episodes)]
    ours = np.array([errors(episode, [frame.estimates for frame in episode]) for episode in episodes])
    theirs = np.array([errors(episode, jpda(episode, tuned)) for episode in episodes])
    print(f"Squared GOSPA per target, px². Stone Soup's settings: {tuned}")
    for name, sums in {"attention-env": ours, "Stone Soup JPDA": theirs}.items():
        print(f"{name:16} {sums[:, 0].sum() / sums[:, 1].sum():6.1f}")
    print(f"attention-env is lower in {(ours[:, 0] < theirs[:, 0]).sum()} of {len(episodes)} episodes.")
