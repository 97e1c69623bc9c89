"""A Gymnasium environment for deciding where to look when tracking many targets."""

__version__ = "0.1.0"
