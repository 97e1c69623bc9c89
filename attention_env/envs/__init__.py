"""The Gymnasium environments, and the batched step in which world, sensors and observer meet."""

from attention_env.envs.single import AttentionEnv
from attention_env.envs.vector import AttentionVectorEnv

__all__ = ["AttentionEnv", "AttentionVectorEnv"]
