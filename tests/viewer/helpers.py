import numpy as np

from attention_env import load_scenario
from attention_env.drawing import Canvas, draw, natural_size
from attention_env.drawing.snapshot import USUAL_LAYERS
from attention_env.playback.episode import Playback, Playthrough


def make_playback(
    scenario="occluders", policies=("max-uncertainty",), seed=0, layers=USUAL_LAYERS, kept=200, **changes
):
    task = load_scenario(scenario, **changes)
    return Playback(
        [Playthrough(name, task, name, "test", kept) for name in policies], seed, frozenset(layers), task.description
    )


def picture(page, size=None):
    canvas = Canvas(size or natural_size(page))
    draw(canvas, page)
    return canvas.picture()


def where(image, colour):
    """(n, 2) x, y of the centres of the pixels that have exactly this colour."""
    return np.argwhere((image == colour).all(axis=-1))[:, ::-1] + 0.5
