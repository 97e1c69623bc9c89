"""Time training from scratch to the best baseline's MSE on `occluders`. It takes under five minutes.

`train occluders --minutes 1` runs on three seeds. Then stock PPO with MlpPolicy gets a minute for the same mark.
"""

import tempfile
import time

from stable_baselines3 import PPO

import attention_env
from attention_env.evaluation import score_episodes
from attention_env.training import AttentionVecEnv, Recipe, train

SCENARIO, MINUTES, SEEDS = "occluders", 1, (0, 1, 2)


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
        start = time.perf_counter()
        model.learn(100_000, reset_num_timesteps=False)
        seconds += time.perf_counter() - start
        if score_episodes(SCENARIO, model, Recipe().validation_episodes).mse < mark:
            reached = seconds
    show("stock PPO, MlpPolicy", model.num_timesteps, reached, model)


def show(name, steps, reached, policy):
    (row,) = attention_env.compare(SCENARIO, [policy], episodes=512, traces=False)
    when = "not reached" if reached is None else f"{reached:.0f} s"
    print(
        f"| {name} | {steps:,} | {when} | {row.ratio:.2f} ({row.ratio_low:.2f} to {row.ratio_high:.2f}) |", flush=True
    )


if __name__ == "__main__":
    score_episodes(SCENARIO, "alternating", 1)  # compiles the kernels, if this is their first use
    print("| Method | Steps | Below the best baseline on validation after | Test MSE over the best baseline's |")
    print("|---|---|---|---|")
    marks = [ours(seed) for seed in SEEDS]
    stock(marks[0])
