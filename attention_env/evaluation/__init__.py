"""Scoring and comparing policies.

Running episodes: `agents`, `references`, `episodes`, `tuning` and `rollouts`.
Statistics: `statistics` and `scoreboard`.
Sweeps: `sweep`, `trials` and `comparison`.
The report: `panels`, `figures`, `report` and `results`.
"""

from attention_env.evaluation.agents import Wrapped
from attention_env.evaluation.comparison import IncompleteError, compare
from attention_env.evaluation.episodes import Sums, score_episodes
from attention_env.evaluation.results import Results
from attention_env.evaluation.rollouts import Rollout, rollout

__all__ = ["IncompleteError", "Results", "Rollout", "Sums", "Wrapped", "compare", "rollout", "score_episodes"]
