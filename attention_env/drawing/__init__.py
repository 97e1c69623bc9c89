"""Snapshots of frames in, a pygame surface out. It imports nothing else of the project."""

import os

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # pygame would greet on standard output

from attention_env.drawing.canvas import Canvas
from attention_env.drawing.page import draw, natural_size
from attention_env.drawing.snapshot import MEMORY, Card, Page, Pane, Snapshot, Stage

__all__ = ["MEMORY", "Canvas", "Card", "Page", "Pane", "Snapshot", "Stage", "draw", "natural_size"]
