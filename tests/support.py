"""Shorthands that the tests of the environment share."""

import os
import time
from pathlib import Path

import gymnasium as gym
import numpy as np

import attention_env
from attention_env.common import bundled
from attention_env.scenario import Scenario

ID = "attention_env/Attention-v0"
SCENARIOS = bundled.names(bundled.SCENARIOS)
STILL = {"vx": 0, "process_noise": 0}
ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(attention_env.__file__).parents[1]), "OMP_NUM_THREADS": "1"}


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def scene(*targets, **keys):
    return Scenario(targets=targets, **keys)


def make(scenario, **options):
    return gym.make(ID, scenario=scenario, **options)


def make_vec(scenario, scenes, **options):
    return gym.make_vec(ID, num_envs=scenes, scenario=scenario, **options)


def run(scenario, policy="alternating", scenes=16, seed=0, **options):
    """One episode of each scene: every `info` key, the observation and the action, as (frames, scenes, ...) arrays."""
    envs = make_vec(scenario, scenes, truth=True, **options)
    policy = attention_env.load_policy(policy, envs)
    observation, _ = envs.reset(seed=seed)
    frames, truncated = [], [False]
    while not truncated[0]:
        action, before = policy.predict(observation)[0], observation
        observation, reward, _, truncated, info = envs.step(action)
        frames.append(info | before | {"action": action, "reward": reward, "looked_at": info["gaze"]})
    return {key: np.array([frame[key] for frame in frames]) for key in frames[0]}


def mse(frames):
    return frames["squared_error"][frames["scored"]].sum() / frames["live"][frames["scored"]].sum()


def seen(env, observation):
    return attention_env.decode(observation, env.unwrapped.task_spec)


def same(one, other):
    return one.keys() == other.keys() and all(np.array_equal(one[key], other[key]) for key in one)
