"""Measure the noise of centroids, and compare analytic with pixel perception by GOSPA on paired episodes."""

import argparse
from typing import Any

import cv2
import gymnasium as gym
import numpy as np
from scipy.stats import kendalltau

import attention_env
from attention_env import Scenario, film, vision
from attention_env.vision.arrays import Array

SCENARIOS = ("three-straight", "three-crossing", "occluders", "manoeuvres", "search")
POLICIES = ("random", "alternating", "max-uncertainty", "confidence-decay")
HARSH = {"texture": 1, "illumination": 0.5, "noise": 10, "pan": 2}
DISCS = 300


def by_the_sensor(scenario: Scenario, seed: int) -> Array:
    """The error of a centroid, in px. A still target's track stays where the first survey found it."""
    env = gym.make("attention_env/Attention-v0", scenario=scenario, split="test", truth=True)
    observation, _ = env.reset(seed=seed)
    tracks = attention_env.decode(observation, env.unwrapped.task_spec).tracks
    return np.array([tracks.x[0], tracks.y[0]]) - env.step(0)[4]["truth"][0]


def as_in_the_thesis(scenario: Scenario, seed: int) -> Array:
    env = gym.make("attention_env/Attention-v0", scenario=scenario, split="test", truth=True)
    env.reset(seed=seed)
    saliency = vision.saliency_model("itti", channels="colour")(next(film(scenario, seed, split="test")).frame)
    return vision.find_blobs(saliency > vision.otsu_threshold(saliency)).centroids[0] + 0.5 - env.step(0)[4]["truth"][0]


def print_centroid_noise() -> None:
    """px² in x and y, for a still disc of radius 25 at random places (thesis 3.2.3.2)."""
    disc = {"radius": 25, "colour": "red", "x": [100, 400], "y": [100, 400], "speed": 0, "process_noise": 0}
    print("| Centroid from | Camera | Variance in x | in y |\n|---|---|---|---|")
    for method, error in {"the pixel sensor": by_the_sensor, "`itti` colour and Otsu": as_in_the_thesis}.items():
        for name, camera in {"plain": {}, "harsh": HARSH}.items():
            scenario = Scenario(targets=[disc], camera=camera, perception="pixels")
            x, y = np.var([error(scenario, seed) for seed in range(DISCS)], axis=0)
            print(f"| {method} | {name} | {x:.4f} | {y:.4f} |")


def print_comparison(scenarios: list[str], episodes: int, split: Any) -> None:
    def rows(scenario: Scenario, **changes: Any) -> list[Any]:
        results = attention_env.compare(scenario, POLICIES, episodes, split=split, traces=False, **changes)
        return [results[scenario.name, policy] for policy in POLICIES]

    print(f"| Scenario | Perception | {' | '.join(POLICIES)} | τ |\n{'|---' * (len(POLICIES) + 3)}|")
    for scenario in map(attention_env.load_scenario, scenarios):
        runs = {"analytic": rows(scenario, sensor={"labelled": False})}
        if scenario.sensor.miss_chance or scenario.sensor.clutter:
            runs["analytic, flawless"] = rows(scenario, sensor={"labelled": False, "miss_chance": 0, "clutter": 0})
        runs["pixels"] = rows(scenario, perception="pixels")
        for name, run in runs.items():
            cells = " | ".join(f"{row.mse:.0f} ± {(row.ci_high - row.ci_low) / 2:.0f}" for row in run)
            tau = kendalltau([row.mse for row in run], [row.mse for row in runs["analytic"]]).statistic
            print(f"| {scenario.name} | {name} | {cells} | {'' if name == 'analytic' else f'{tau:.2f}'} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", default=SCENARIOS)
    parser.add_argument("--episodes", type=int, default=32)
    parser.add_argument("--split", default="test")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    print_centroid_noise()
    print()
    print_comparison(arguments.scenarios, arguments.episodes, arguments.split)
