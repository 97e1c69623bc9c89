import numpy as np

from attention_env import Scenario, load_scenario
from attention_env.drawing import Canvas, Pane, draw, natural_size
from attention_env.drawing.page import lay_out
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


def still(x=150, y=100, scene=None, scenery=(), **target):
    target = {"x": x, "y": y, "vx": 0, "process_noise": 0, "radius": 30, "colour": "red"} | target
    return Scenario(targets=[target], scene={"width": 600, "height": 300} | (scene or {}), scenery=scenery)


def edited(page, **changes):
    """The page with its one pane's latest frame changed, and no past."""
    return page._replace(panes=[Pane("", [page.panes[0].recent[-1]._replace(**changes)])])


def scene_box(page):
    return lay_out(page, *natural_size(page))[0].scene


AWAY = np.array([(550.0, 250.0)])
UNWATCHED = {"gaze": AWAY, "goal": AWAY, "estimate": np.full((1, 2), np.nan)}
