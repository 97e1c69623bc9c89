"""Steps per second of the environment, as ratios to a plain filterpy loop timed in the same run.

python scripts/benchmarks/time_steps.py [step] [challenge] [variants] [scaling] [policies] [memory]
"""

import resource
import sys

import gymnasium as gym
import numpy as np
from episodes import FRAMES, ID, batched, plain, single
from filterpy.common import Q_discrete_white_noise
from filterpy.kalman import KalmanFilter
from timing import median, time_in_turns

import attention_env
from attention_env.common import bundled
from attention_env.scenario import group

TURN = 0.1  # s


def rate(job):
    return 1 / median(job, 5, at_least=TURN)


def filterpy_loop(targets):
    """Move the truth, predict all, update one, and build the observation and the error. It has no periphery."""
    generator = np.random.default_rng(0)
    transition, kick = np.kron(np.eye(2), [[1.0, 1], [0, 1]]), np.kron(np.eye(2), [[0.5, 1]])

    def episode():
        truth = generator.uniform([0, -2, 0, -2], [500, 2, 500, 2], (targets, 4))
        filters = [KalmanFilter(4, 2) for _ in truth]
        for kalman, start in zip(filters, truth, strict=True):
            kalman.x, kalman.F, kalman.H = start.copy(), transition, np.eye(4)[::2]
            kalman.Q, kalman.R = Q_discrete_white_noise(2, 1, 0.2, block_size=2), 0.38 * np.eye(2)
        for frame in range(FRAMES):
            truth = truth @ transition.T + generator.normal(0, 0.2**0.5, (targets, 2)) @ kick
            for kalman in filters:
                kalman.predict()
            filters[frame % targets].update(truth[frame % targets, ::2] + generator.normal(0, 0.38**0.5, 2))
            observation = np.array([np.concatenate([kalman.x, kalman.P.diagonal()]) for kalman in filters], np.float32)
            np.mean(np.sum((observation[:, 0:4:2] - truth[:, ::2]) ** 2, axis=1))
        return FRAMES

    return episode


def writing(scenario, scenes):
    """Merely filling a fresh observation, on one core."""
    shapes = [space.shape for space in gym.make_vec(ID, scenes, scenario=scenario).observation_space.values()]
    return lambda: scenes * bool([np.full(shape, 0.5, np.float32) for shape in shapes])


def beside_filterpy(targets, episodes, rounds):
    episodes = {f"the filterpy loop, {targets} targets": filterpy_loop(targets)} | episodes
    seconds = time_in_turns(episodes, rounds, at_least=TURN)
    reference = next(iter(seconds.values()))
    for label, each in seconds.items():
        own = 1 / each
        low, ratio, high = np.percentile(reference / each, [25, 50, 75])
        print(f"{label:44}{np.median(own):12,.0f} steps/s {ratio:8.1f}x (quartiles {low:.1f}, {high:.1f})", flush=True)


def step():
    for targets in (3, 8):
        episodes = {
            "  CartPole-v1 through gym.make": single(gym.make("CartPole-v1"), 2),
            "  gym.make": single(gym.make(ID, scenario=plain(targets)), targets),
            "  gym.make_vec, 1,024 scenes": batched(plain(targets), 1024),
            "  only writing their observations, one core": writing(plain(targets), 1024),
        }
        beside_filterpy(targets, episodes, rounds=41)


def challenge():
    beside_filterpy(8, {f"  {name}, 1,024 scenes": batched(name, 1024) for name in group("challenge")}, rounds=11)


def variants():
    """The cost of a frame with the mixture, and with four sensors, over that of a plain one."""
    print("the time of a frame of 256 scenes, over the plain one's")
    for name in ("manoeuvres", "occluders", "flocks", "plaza"):
        plain_task = attention_env.load_scenario(name, frames=60)
        tasks = {"plain": plain_task, "mixture": plain_task.with_filter("mixture")}
        tasks["four sensors"] = plain_task.changed(sensor={"count": 4})
        seconds = time_in_turns({label: batched(task, 256) for label, task in tasks.items()}, 7, at_least=TURN)
        print(
            f"  {name:12}", *(f"{label}: {np.median(each / seconds['plain']):.2f} " for label, each in seconds.items())
        )


def scaling():
    print("ns per target and step")
    for scenes in (1, 16, 256, 1024, 16384):
        print(f"  {scenes:6} scenes of 8 targets {1e9 / 8 / rate(batched(plain(8, frames=50), scenes)):8.0f}")
    kinds = {"plain": {}, "occlusion": {"scene": {"occlusion": True}}, "unlabelled": {"sensor": {"labelled": False}}}
    for kind, changes in kinds.items():
        costs = {n: 1e9 / n / rate(batched(plain(n, frames=50, **changes), 256)) for n in (1, 8, 32, 128, 256)}
        print(f"  256 scenes, {kind:11}", *(f"{n}: {cost:.0f} " for n, cost in costs.items()), flush=True)


def policies():
    print("µs per decision, alone and in a batch")
    tasks = {"occluders": ("occluders", 1024), "plaza": ("plaza", 1024), "256 targets": (plain(256), 64)}
    for label, (scenario, scenes) in tasks.items():
        envs = gym.make_vec(ID, num_envs=scenes, scenario=scenario)
        observation, _ = envs.reset(seed=0)
        for _ in range(30):
            observation = envs.step(attention_env.load_policy("max-uncertainty", envs).predict(observation)[0])[0]
        one = {key: rows[0] for key, rows in observation.items()}
        for name in bundled.names(bundled.POLICIES):
            predict = attention_env.load_policy(name, envs).predict
            alone = rate(lambda predict=predict, one=one: predict(one)[0].size)
            together = rate(lambda predict=predict, batch=observation: predict(batch)[0].size)
            print(f"  {label:12} {name:20} {1e6 / alone:8.1f} {1e6 / together:8.2f}", flush=True)


def memory():
    """Run it alone: it reads the process's peak, on Linux."""

    def peak():
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000

    episode = single(gym.make(ID, scenario="plaza"), 88)
    for steps in (10_000, 1_000_000):
        print(f"{sum(episode() for _ in range(steps // FRAMES)):11,} steps of plaza: a peak of {peak():.1f} MB")
    before = peak()
    for scenes in (16_384, 163_840):
        batched(plain(8, frames=5), scenes)
        print(f"{scenes:11,} scenes of 8 targets: {1000 * (peak() - before) / scenes:.1f} kB a scene")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (step, challenge, variants, scaling, policies, memory)}
    for name in sys.argv[1:] or parts:
        parts[name]()
