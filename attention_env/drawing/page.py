"""The whole picture: a header, each pane's scene and panel, the legend, and any card over them."""

import math

import numpy as np

from attention_env.drawing import theme
from attention_env.drawing.canvas import Box, Canvas
from attention_env.drawing.layout import FOOTER, HEADER, MARGIN, natural_size, places
from attention_env.drawing.legend import paint_legend
from attention_env.drawing.panel import figure, paint_panel
from attention_env.drawing.scene import ScenePainter
from attention_env.drawing.snapshot import Card, Page, Pane

_LINE, _PADDING = 25, 28  # of a card, in points
_CARD_ROOM = (960, 600)  # a card is scaled for a page of this size, however many panes are beneath it


def draw(canvas: Canvas, page: Page) -> None:
    """Fill `canvas.surface`, whatever its size."""
    canvas.set_zoom(_zoom(canvas.size, page))
    canvas.surface.fill(theme.PAGE)
    _header(canvas, page)
    for pane, place in zip(page.panes, places(page, canvas.width, canvas.height), strict=True):
        _title(canvas, place.title, pane, "truth" in page.layers)
        ScenePainter(canvas, place.scene, pane.recent, page).paint()
        if place.panel:
            paint_panel(canvas, place.panel, pane.recent, page)
    paint_legend(canvas, Box(0, canvas.height - FOOTER + 10, canvas.width, FOOTER - 20), page)
    if page.card:
        _card(canvas, page.card)


def scene_share(size: tuple[int, int], page: Page, pixel: tuple[float, float]) -> tuple[float, float]:
    """How far across and down the first pane's scene a pixel of the page lies, each kept from 0 to 1."""
    zoom = _zoom(size, page)
    scene = places(page, size[0] / zoom, size[1] / zoom)[0].scene
    across, down = np.clip((np.divide(pixel, zoom) - scene[:2]) / scene[2:], 0, 1)
    return across, down


def _zoom(size: tuple[int, int], page: Page) -> float:
    return float(np.divide(size, natural_size(page)).min())


def _header(canvas: Canvas, page: Page) -> None:
    now, y, right = page.panes[0].recent[-1], 25, canvas.width - MARGIN
    left = MARGIN + canvas.text(canvas.shortened(now.stage.name, 300, 19, True), MARGIN, y, size=19, bold=True) + 14
    clock = f"frame {now.frame + 1} / {now.stage.frames}"
    canvas.text(clock, right, y + 2, theme.MUTED, 13, "midright")
    right -= canvas.text_width(f"frame {now.stage.frames} / {now.stage.frames}", 13) + 18
    right -= canvas.text(page.status, right, y + 2, theme.GAZE, 13, "midright") + 18
    canvas.text(canvas.shortened(page.subtitle, right - left, 13), left, y + 2, theme.MUTED, 13)
    bar = Box(MARGIN, HEADER - 8, canvas.width - 2 * MARGIN, 2)
    canvas.block(bar, theme.WELL)
    canvas.block(bar._replace(width=bar.width * (now.frame + 1) / now.stage.frames), theme.MUTED)


def _title(canvas: Canvas, box: Box, pane: Pane, scored: bool) -> None:
    y, right, mse = box.top + box.height / 2 - 1, box.right, pane.recent[-1].running_mse
    if scored and math.isnan(mse):
        canvas.text("warming up", right, y + 1, theme.MUTED, 12, "midright")
    elif scored:
        right -= canvas.text(" px²", right, y + 1, theme.MUTED, 12, "midright")
        right -= canvas.text(figure(mse), right, y, theme.INK, 16, "midright", bold=True)
        canvas.text("MSE ", right, y + 1, theme.MUTED, 12, "midright")
    canvas.text(canvas.shortened(pane.title, box.width - 135, 16, True), box.left, y, size=16, bold=True)


def _card(canvas: Canvas, card: Card) -> None:
    """A table with a heading holds numbers, so all but its first column are set to the right."""
    canvas.set_zoom(float(np.divide(canvas.size, _CARD_ROOM).min()))
    rows = [[canvas.shortened(cell, 500, 14) for cell in row] for row in (card.heading, *card.rows) if row]
    widths = [max(canvas.text_width(cell, 14) for cell in column) + _PADDING for column in zip(*rows, strict=True)]
    width = max(sum(widths) - _PADDING, canvas.text_width(card.note), canvas.text_width(card.title, 18, True))
    height = _LINE * (len(rows) + 1.2 + 1.2 * bool(card.note))
    left, top = (canvas.width - width) / 2, (canvas.height - height) / 2
    canvas.tint(np.full((1, 1), 0.55), Box(0, 0, canvas.width, canvas.height), theme.PAGE)
    frame = Box(left - _PADDING, top - 20, width + 2 * _PADDING, height + 40)
    canvas.block(frame, theme.WELL)
    canvas.block(frame._replace(height=3), theme.GAZE)
    canvas.text(card.title, left, top + 10, size=18, bold=True)
    for index, row in enumerate(rows, -bool(card.heading)):
        y = top + _LINE * (index + bool(card.heading) + 1.8)
        colour = theme.MUTED if index < 0 else theme.GAZE if index == card.highlight else theme.INK
        for column, cell in enumerate(row):
            if column and card.heading:
                canvas.text(cell, left + width - sum(widths[column + 1 :]), y, colour, 14, "midright")
            else:
                key = not column and not card.heading
                canvas.text(cell, left + sum(widths[:column]), y, theme.GAZE if key else colour, 14)
    canvas.text(card.note, left, top + height - 8, theme.MUTED)
