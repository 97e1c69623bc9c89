"""Time the Stable-Baselines3 adapter and training. It takes about five minutes, and three more with --beside.

python scripts/benchmarks/time_training.py [adapter] [learning] [--beside OTHER_CHECKOUT]
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Literal

import gymnasium as gym
import numpy as np
from cyclopts import run
from stable_baselines3.common.vec_env import DummyVecEnv
from timing import counted, median, medians

import attention_env
from attention_env.training import AttentionVecEnv

HERE = Path(__file__).resolve().parents[2]
ID, SCENARIO, SEEDS, EPISODES = "attention_env/Attention-v0", "occluders", (0, 1, 2), 512

# Each method is a program that is given a seed, a number of seconds and a folder for its policy.
TRAIN = """
from attention_env.training import train
steps = train("occluders", out=out, minutes=seconds / 60, seed=seed).steps
"""
PPO = f"""
import runpy
from attention_env.training import export
learn = runpy.run_path({str(HERE / "scripts/examples/train_ppo.py")!r})["learn"]
model = learn(seed, 500_000 if seconds > 1 else 1)
export(model.policy.network, f"{{out}}/policy.onnx")
steps = model.num_timesteps
"""


def main(*parts: Literal["adapter", "learning"], beside: Path | None = None) -> None:
    """Print the tables of docs/training.md; by default, both.

    Parameters
    ----------
    beside
        The folder that holds another version's attention_env. Its train is given a minute.
    """
    if not parts or "adapter" in parts:
        adapter()
    if not parts or "learning" in parts:
        learning(beside)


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


def learning(beside):
    """Each run has a process of its own, whose time includes the imports. This version scores every policy."""
    methods = {
        "`train --minutes 0.5`": (HERE, TRAIN, 30),
        "Stock PPO, as above": (HERE, PPO, 30),
    }
    if beside:
        methods["The other version's `train --minutes 1`"] = beside.resolve(), TRAIN, 60
    heading("Method", "Seed", "Seconds", "Steps", "Test MSE", "Over the best baseline's")
    for checkout, code, _ in methods.values():
        with tempfile.TemporaryDirectory() as out:
            learn_in(checkout, code, 0, 1, out)  # compiles the kernels, if this is their first use
    for seed in SEEDS:
        for name, (checkout, code, seconds) in methods.items():
            with tempfile.TemporaryDirectory() as out:
                took = median(counted(partial(learn_in, checkout, code, seed, seconds, out)), 1, warm_up=False)
                (row,) = attention_env.compare(SCENARIO, [out], episodes=EPISODES, traces=False)
                ratio = f"{row.ratio:.2f} ({row.ratio_low:.2f} to {row.ratio_high:.2f})"
                line(name, seed, f"{took:.0f}", Path(out, "steps").read_text(), f"{row.mse:.1f}", ratio)


def learn_in(checkout, code, seed, seconds, out):
    program = (
        f"seed, seconds, out = {seed}, {seconds}, {out!r}\n{code}\nopen(out + '/steps', 'w').write(f'{{steps:,}}')"
    )
    subprocess.run([sys.executable, "-c", program], cwd=out, env=os.environ | {"PYTHONPATH": str(checkout)}, check=True)


def heading(*names):
    print()
    line(*names)
    line(*["---"] * len(names))


def line(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    run(main)
