"""The belief loop, which needs no world: a glimpse in, an observation out; an action in, a gaze out."""

from attention_env.observer.loop import Observer

__all__ = ["Observer"]
