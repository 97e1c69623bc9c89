"""Snapshots of frames in, a pygame surface out. It knows nothing of environments."""

import os

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # pygame would greet on standard output

import pygame

from attention_env.common.errors import InputError

if not getattr(pygame, "IS_CE", False):  # the two packages install into the same folder
    raise InputError(
        "pygame has overwritten pygame-ce, which drawing needs. "
        "Run: pip uninstall -y pygame && pip install --force-reinstall pygame-ce"
    )

from attention_env.drawing.canvas import Canvas
from attention_env.drawing.page import draw, natural_size
from attention_env.drawing.snapshot import MEMORY, Card, Page, Pane, SceneInfo, Snapshot

__all__ = ["MEMORY", "Canvas", "Card", "Page", "Pane", "SceneInfo", "Snapshot", "draw", "natural_size"]
