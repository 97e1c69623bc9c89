"""What a policy deals with: actions in, and the belief out as an observation. None of it needs a world."""

from attention_env.observer.standalone import Observer

__all__ = ["Observer"]
