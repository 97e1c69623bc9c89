"""Watching policies: in a window, or recorded to a file."""

from attention_env.playback.viewer import play

__all__ = ["play"]
