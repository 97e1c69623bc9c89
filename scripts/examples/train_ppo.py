"""Train stock Stable-Baselines3 PPO for half a minute or so, and score it beside the baselines."""

from stable_baselines3 import PPO

import attention_env
from attention_env.training import AttentionVecEnv

env = AttentionVecEnv("mixed-agility", num_envs=128)
model = PPO("MultiInputPolicy", env, n_steps=32, batch_size=512, n_epochs=4, gamma=0.9, learning_rate=1e-3, seed=0)
model.learn(500_000)
print(attention_env.compare("mixed-agility", ["alternating", "max-uncertainty", "confidence-decay", model]))
