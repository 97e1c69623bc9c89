"""Baselines, planners and trained networks. Each sees the observation and the `Spec`, and nothing else."""

from attention_env.policies.loading import BASELINES, PolicyLike, load_policy
from attention_env.policies.protocol import Policy

__all__ = ["BASELINES", "Policy", "PolicyLike", "load_policy"]
