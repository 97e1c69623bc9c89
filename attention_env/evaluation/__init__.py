"""Paired runs of policies, their intervals, the reference rows and the report."""

from attention_env.evaluation.comparison import IncompleteError, compare
from attention_env.evaluation.episodes import Sums, score_episodes
from attention_env.evaluation.players import Wrapped
from attention_env.evaluation.results import Results
from attention_env.evaluation.rollouts import Rollout, rollout

__all__ = ["IncompleteError", "Results", "Rollout", "Sums", "Wrapped", "compare", "rollout", "score_episodes"]
