"""Colours. Hue says only what colour a target is: everything else is told apart by its form and lightness."""

from typing import TypeAlias

Colour: TypeAlias = tuple[int, int, int]

PAGE = (13, 16, 22)
FIELD = (24, 30, 40)
WELL = (33, 40, 53)  # behind bars
SCENERY = (58, 68, 85)
RULE = (84, 96, 117)
MUTED = (150, 162, 181)
INK = (238, 242, 248)
GAZE = (255, 205, 112)
BAR = (112, 178, 240)
SALIENCY = (128, 104, 214)

TARGETS = {
    "red": (232, 58, 48),
    "yellow": (245, 232, 66),
    "blue": (52, 110, 250),
    "green": (20, 178, 134),
    "orange": (245, 150, 20),
    "purple": (150, 72, 170),
    "cyan": (120, 226, 250),
    "pink": (244, 150, 205),
}
