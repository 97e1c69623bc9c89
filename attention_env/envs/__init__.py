"""World, sensing and observer joined in one batched step, and the Gymnasium faces on it."""

from attention_env.envs.single import AttentionEnv
from attention_env.envs.vector import AttentionVectorEnv

__all__ = ["AttentionEnv", "AttentionVectorEnv"]
