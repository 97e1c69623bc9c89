"""Paired runs of policies, their intervals, the reference rows and the report."""

from attention_env.evaluation.comparison import IncompleteError, compare
from attention_env.evaluation.episodes import Sums, score_episodes
from attention_env.evaluation.players import Wrapped
from attention_env.evaluation.results import Results

__all__ = ["IncompleteError", "Results", "Sums", "Wrapped", "compare", "score_episodes"]
