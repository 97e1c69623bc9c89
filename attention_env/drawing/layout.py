"""Where things go on the page, in points. One scene has its panel beside it; several have theirs beneath."""

from typing import NamedTuple

from attention_env.drawing.canvas import Box
from attention_env.drawing.snapshot import Page

MARGIN, HEADER, FOOTER, TITLE = 20, 54, 44, 30
_NARROWEST = 1000  # the legend needs this much
_PANEL_WIDTH, _PANEL_HEIGHT, _PANEL_GAP = 400, 250, 14
_ALONE = (760, 560)  # the most room that a scene takes unless the page is stretched
_NARROWEST_COLUMN = 340


class Place(NamedTuple):
    title: Box
    scene: Box
    panel: Box | None


def natural_size(page: Page) -> tuple[int, int]:
    """The size at which a point is a pixel. Both sides are even, as video codecs like."""
    count, panel = len(page.panes), "panel" in page.layers
    if count == 1:
        width, height = _fitted(page, *_ALONE)
        width, height = width + panel * (_PANEL_WIDTH + MARGIN), max(height, panel * 400)
    else:
        column = max((_NARROWEST + 120 * (count - 2) - (count + 1) * MARGIN) / count, _NARROWEST_COLUMN)
        width = count * (column + MARGIN) - MARGIN
        height = _fitted(page, column, column)[1] + panel * (_PANEL_HEIGHT + _PANEL_GAP)
    return 2 * round(max(width + 2 * MARGIN, _NARROWEST) / 2), 2 * round((HEADER + TITLE + height + FOOTER) / 2)


def places(page: Page, width: float, height: float) -> list[Place]:
    """For a page no smaller than its natural size. What is left over becomes margin."""
    count, panel = len(page.panes), "panel" in page.layers
    beside, beneath = panel and count == 1, panel and count > 1
    side, foot = beside * (_PANEL_WIDTH + MARGIN), beneath * (_PANEL_HEIGHT + _PANEL_GAP)
    room_x, room_y = (width - (count + 1) * MARGIN) / count - side, height - HEADER - TITLE - FOOTER - foot
    scene_width, scene_height = _fitted(page, room_x, room_y)
    column = max(scene_width, beneath * _NARROWEST_COLUMN)
    tallest = max(scene_height, beside * 400)
    top = HEADER + TITLE + (room_y - tallest) / 2

    def place(left: float) -> Place:
        scene = Box(left + (column - scene_width) / 2, top, scene_width, scene_height)
        panel = Box(left, scene.bottom + _PANEL_GAP, column, _PANEL_HEIGHT) if beneath else None
        if beside:
            panel = Box(scene.right + MARGIN, top, _PANEL_WIDTH, tallest)
        return Place(Box(left, top - TITLE, max(column, _NARROWEST_COLUMN), TITLE), scene, panel)

    first = (width - count * (column + side + MARGIN) + MARGIN) / 2
    return [place(first + index * (column + MARGIN)) for index in range(count)]


def _fitted(page: Page, width: float, height: float) -> tuple[float, float]:
    stage = page.panes[0].recent[-1].stage
    scale = min(width / stage.width, height / stage.height)
    return stage.width * scale, stage.height * scale
