"""An observer and a policy on a user's own frames or detections, with no environment."""

from attention_env.live.answers import Look, Track
from attention_env.live.tracker import Tracker

__all__ = ["Look", "Track", "Tracker"]
