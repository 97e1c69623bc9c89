"""The row of symbols at the foot of the page."""

from collections.abc import Callable

import numpy as np

from attention_env.drawing import marks, theme
from attention_env.drawing.canvas import Box, Canvas
from attention_env.drawing.snapshot import Array, Layer, Page

_SYMBOL, _SPACE = 24, 17  # points


def paint_legend(canvas: Canvas, box: Box, page: Page) -> None:
    has_scenery = len(page.panes[0].recent[-1].scenery) > 0
    canvas.reuse((page.layers, has_scenery), box, lambda: _paint(canvas, box.centre[1], page.layers, has_scenery))


def _paint(canvas: Canvas, y: float, layers: frozenset[Layer], has_scenery: bool) -> None:
    blue = theme.TARGETS["blue"]
    whole_truth = "truth" in layers and "foveated" not in layers
    slope = np.array([(-7, 5), (7, -5)])

    def swatch(at: Array) -> Box:
        return Box(at[0, 0] - 7, at[0, 1] - 7, 14, 14)

    entries: list[tuple[bool, str, Callable[[Array], None]]] = [
        (bool(layers & {"truth", "foveated"}), "target", lambda at: marks.targets(canvas, marks.outlines(at, 7), blue)),
        (whole_truth, "hidden", lambda at: marks.hidden_targets(canvas, marks.outlines(at, 6.5), blue)),
        (has_scenery, "scenery", lambda at: marks.scenery(canvas, swatch(at))),
        (True, "estimate", lambda at: marks.estimates(canvas, at)),
        (True, "95% region", lambda at: marks.corrected(canvas, marks.outlines(at, (9, 6.5)))),
        (True, "before the look", lambda at: marks.predicted(canvas, marks.outlines(at, (9, 6.5)))),
        (True, "gaze", lambda at: marks.gaze(canvas, at, 0.55)),
        (True, "reach", lambda at: marks.reach(canvas, at[0], 8)),
        ("trails" in layers, "saccade", lambda at: marks.saccade(canvas, at + slope)),
        ("saliency" in layers, "saliency", lambda at: canvas.block(swatch(at), theme.SALIENCY)),
    ]
    shown = [(name, symbol, _SYMBOL + canvas.text_width(name) + _SPACE) for wanted, name, symbol in entries if wanted]
    x = (canvas.width - sum(width for *_, width in shown) + _SPACE) / 2
    for name, symbol, width in shown:
        symbol(np.array([(x + 9, y)]))
        canvas.text(name, x + _SYMBOL, y, theme.MUTED)
        x += width
