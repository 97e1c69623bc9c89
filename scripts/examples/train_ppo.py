"""Train the set network with stock Stable-Baselines3 PPO, and score it beside the baselines."""

from stable_baselines3 import PPO

import attention_env
from attention_env.training import AttentionVecEnv, SetPolicy


def learn(seed: int = 0, steps: int = 500_000) -> PPO:
    env = AttentionVecEnv("occluders", num_envs=256)
    settings = {"n_steps": 16, "batch_size": 512, "n_epochs": 1, "gamma": 0.8, "gae_lambda": 0.3}
    return PPO(SetPolicy, env, seed=seed, learning_rate=lambda left: 0.005 * max(left, 0), **settings).learn(steps)


if __name__ == "__main__":
    print(attention_env.compare("occluders", ["alternating", "max-uncertainty", "confidence-decay", learn()]))
