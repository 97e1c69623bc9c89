"""Compiled arithmetic that knows nothing of environments."""
