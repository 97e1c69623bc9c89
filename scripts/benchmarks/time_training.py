"""Time the Stable-Baselines3 adapter and training. It takes about six minutes.

python scripts/benchmarks/time_training.py [adapter] [learning]
"""

import tempfile
from functools import partial
from typing import Literal

import gymnasium as gym
import numpy as np
from cyclopts import run
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv
from timing import counted, median, medians

import attention_env
from attention_env import score_episodes
from attention_env.training import AttentionVecEnv, Recipe, train

ID, SCENARIO, MINUTES, SEEDS = "attention_env/Attention-v0", "occluders", 1, (0, 1, 2)


def main(*parts: Literal["adapter", "learning"]) -> None:
    """Print the tables of docs/training.md; by default, both."""
    score_episodes(SCENARIO, "learned", 1)  # compiles the kernels, if this is their first use
    for part in parts or PARTS:
        PARTS[part]()


def adapter():
    """Thousands of steps a second over whole episodes, so that their ends count."""
    heading("Scenes", "Native batch", "`AttentionVecEnv`", "with `flatten`", "with `infos`", "`DummyVecEnv`")
    for scenes in (1, 16, 256, 1024, 16_384):
        makers = [
            partial(gym.make_vec, ID, scenes, scenario=SCENARIO),
            *(partial(AttentionVecEnv, SCENARIO, scenes, **each) for each in ({}, {"flatten": True}, {"infos": True})),
            partial(DummyVecEnv, [partial(gym.make, ID, scenario=SCENARIO)] * scenes),
        ]
        jobs = {column: episode_of(make()) for column, make in enumerate(makers[: None if scenes <= 1024 else -1])}
        line(f"{scenes:,}", *(f"{1e-3 / seconds:,.0f}" for seconds in medians(jobs, 5, at_least=0.2).values()))


def episode_of(env):
    frames, actions = attention_env.load_scenario(SCENARIO).frames, np.zeros(env.num_envs, int)
    env.reset()
    return counted(lambda: [env.step(actions + frame % 8)[1] for frame in range(frames)], frames * env.num_envs)


def learning():
    """`train occluders --minutes 1` on three seeds. Then stock PPO with MlpPolicy gets a minute for the same mark."""
    heading("Method", "Steps", "Below the best baseline on validation after", "Test MSE over the best baseline's")
    marks = [ours(seed) for seed in SEEDS]
    stock(marks[0])


def ours(seed):
    history = []
    with tempfile.TemporaryDirectory() as folder:
        last = train(SCENARIO, out=folder, minutes=MINUTES, seed=seed, report=history.append)
        reached = next((each.seconds for each in history if each.mse < each.baseline_mse), None)
        show(f"train, seed {seed}", last.steps, reached, folder)
    return last.baseline_mse


def stock(mark):
    """Its time leaves out validation, which that of `train` includes."""
    env = AttentionVecEnv(SCENARIO, 128, flatten=True)
    model = PPO("MlpPolicy", env, n_steps=32, batch_size=1024, n_epochs=2, gamma=0.95, learning_rate=1e-3, seed=0)
    seconds, reached = 0.0, None
    while seconds < 60 * MINUTES and reached is None:
        seconds += median(counted(partial(model.learn, 100_000, reset_num_timesteps=False)), 1, warm_up=False)
        if score_episodes(SCENARIO, model, Recipe().validation_episodes).mse < mark:
            reached = seconds
    show("stock PPO, MlpPolicy", model.num_timesteps, reached, model)


def show(name, steps, reached, policy):
    (row,) = attention_env.compare(SCENARIO, [policy], episodes=512, traces=False)
    when = "not reached" if reached is None else f"{reached:.0f} s"
    line(name, f"{steps:,}", when, f"{row.ratio:.2f} ({row.ratio_low:.2f} to {row.ratio_high:.2f})")


def heading(*names):
    print()
    line(*names)
    line(*["---"] * len(names))


def line(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


PARTS = {"adapter": adapter, "learning": learning}

if __name__ == "__main__":
    run(main)
