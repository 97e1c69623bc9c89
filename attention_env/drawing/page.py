"""The whole picture and its layout: a header, each pane's scene and panel, the legend, and any card over them."""

import math
from typing import NamedTuple

import numpy as np

from attention_env.drawing import theme
from attention_env.drawing.canvas import Box, Canvas
from attention_env.drawing.panel import chart_top, format_number, paint_panel
from attention_env.drawing.scene import ScenePainter
from attention_env.drawing.snapshot import Card, Page, Pane, Snapshot
from attention_env.drawing.symbols import LEGEND_LINE, legend_lines, paint_legend

_LINE, _PADDING = 25, 28  # of a card, in points
_CARD_DIMMING = 0.55  # of the page behind a card
_CARD_ROOM = (960, 600)  # a card is scaled for a page of this size, however many panes are beneath it

# Lengths are in points.
MARGIN, HEADER, TITLE, _SUBTITLE = 20, 54, 30, 18
_LEGEND_MARGIN = 11
_NARROWEST = 1000  # the legend needs this much
_PANEL_WIDTH, _PANEL_HEIGHT, _PANEL_GAP = 400, 250, 14
_ALONE = (760, 560)  # the most room that a scene takes unless the page is stretched
_NARROWEST_COLUMN = 340  # a panel needs this much
_SIDE_PANEL_HEIGHT = 400  # at least
_WIDER_BY = 120  # the page, for each pane after the second


def draw(canvas: Canvas, page: Page) -> None:
    """Fill `canvas.surface`, whatever its size."""
    canvas.set_zoom(_zoom(canvas.size, page))
    canvas.surface.fill(theme.PAGE)
    _header(canvas, page)
    top_error = chart_top(page)
    for pane, layout in zip(page.panes, lay_out(page, canvas.width, canvas.height), strict=True):
        _title(canvas, layout.title, pane, "truth" in page.layers)
        ScenePainter(canvas, layout.scene, pane.recent, page).paint()
        if layout.panel:
            paint_panel(canvas, layout.panel, pane.recent, top_error)
    paint_legend(canvas, canvas.height - _LEGEND_MARGIN, legend_lines(page))
    if page.card:
        _card(canvas, page.card)


def scene_share(size: tuple[int, int], page: Page, pixel: tuple[float, float]) -> tuple[float, float]:
    """How far across and down the first pane's scene a pixel of the page lies, each kept from 0 to 1."""
    zoom = _zoom(size, page)
    scene = lay_out(page, size[0] / zoom, size[1] / zoom)[0].scene
    across, down = np.clip((np.divide(pixel, zoom) - scene[:2]) / scene[2:], 0, 1)
    return across, down


def _zoom(size: tuple[int, int], page: Page) -> float:
    return float(np.divide(size, natural_size(page)).min())


def _header(canvas: Canvas, page: Page) -> None:
    now, y, right = page.panes[0].recent[-1], 25, canvas.width - MARGIN
    left = MARGIN + canvas.text(canvas.shortened(now.info.name, 300, 19, True), MARGIN, y, size=19, bold=True) + 14
    clock = f"frame {now.frame + 1} / {now.info.frames}"
    canvas.text(clock, right, y + 2, theme.MUTED, 13, "midright")
    right -= canvas.text_width(f"frame {now.info.frames} / {now.info.frames}", 13) + 18
    right -= canvas.text(page.status, right, y + 2, theme.GAZE, 13, "midright") + 18
    canvas.text(canvas.shortened(page.subtitle, right - left, 13), left, y + 2, theme.MUTED, 13)
    bar = Box(MARGIN, HEADER - 8, canvas.width - 2 * MARGIN, 2)
    canvas.block(bar, theme.WELL)
    canvas.block(bar._replace(width=bar.width * (now.frame + 1) / now.info.frames), theme.MUTED)


def _title(canvas: Canvas, box: Box, pane: Pane, scored: bool) -> None:
    """The pane's name and its score. Beneath are its subtitle, and what the score is made of."""
    now, y, right = pane.recent[-1], box.top + TITLE / 2 - 1, box.right
    if scored and math.isnan(now.running.objective):
        right -= canvas.text("warming up", right, y + 1, theme.MUTED, 12, "midright")
    elif scored:
        right -= canvas.text(" px²", right, y + 1, theme.MUTED, 12, "midright")
        right -= canvas.text(format_number(now.running.objective), right, y, theme.INK, 16, "midright", bold=True)
        right -= canvas.text(f"{now.info.objective} ", right, y + 1, theme.MUTED, 12, "midright")
    canvas.text(canvas.shortened(pane.title, right - box.left - 12, 16, True), box.left, y, size=16, bold=True)
    if box.height > TITLE:
        y += _SUBTITLE + 2
        room = box.width - canvas.text(_score_parts(now, scored), box.right, y, theme.MUTED, 12, "midright") - 12
        canvas.text(canvas.shortened(pane.subtitle, room, 13), box.left, y, size=13)


def _score_parts(now: Snapshot, scored: bool) -> str:
    info, running, parts = now.info, now.running, []
    if math.isnan(running.looks):
        return ""
    if scored and info.objective != "MSE":
        parts.append(f"MSE {format_number(running.mse)}")
    if info.look_cost is not None:
        parts.append(f"{format_number(running.looks)} looks a frame at {info.look_cost:g}")
    return " · ".join(parts)


def _card(canvas: Canvas, card: Card) -> None:
    """A table with a heading holds numbers, so all but its first column are set to the right."""
    canvas.set_zoom(float(np.divide(canvas.size, _CARD_ROOM).min()))
    rows = [[canvas.shortened(cell, 500, 14) for cell in row] for row in (card.heading, *card.rows) if row]
    widths = [max(canvas.text_width(cell, 14) for cell in column) + _PADDING for column in zip(*rows, strict=True)]
    width = max(sum(widths) - _PADDING, canvas.text_width(card.note), canvas.text_width(card.title, 18, True))
    height = _LINE * (len(rows) + 1.2 + 1.2 * bool(card.note))
    left, top = (canvas.width - width) / 2, (canvas.height - height) / 2
    canvas.tint(np.full((1, 1), _CARD_DIMMING), Box(0, 0, canvas.width, canvas.height), theme.PAGE)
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


class PaneLayout(NamedTuple):
    title: Box
    scene: Box
    panel: Box | None


def natural_size(page: Page) -> tuple[int, int]:
    """The size at which a point is a pixel. Both sides are even, as video codecs like."""
    count, panel = len(page.panes), "panel" in page.layers
    if count == 1:
        width, height = _fitted(page, *_ALONE)
        if panel:
            width, height = width + _PANEL_WIDTH + MARGIN, max(height, _SIDE_PANEL_HEIGHT)
    else:
        column = max((_NARROWEST + _WIDER_BY * (count - 2) - (count + 1) * MARGIN) / count, _NARROWEST_COLUMN)
        width = count * (column + MARGIN) - MARGIN
        height = _fitted(page, column, column)[1] + (_PANEL_HEIGHT + _PANEL_GAP if panel else 0)
    height += HEADER + _title_height(page) + _footer_height(page)
    return 2 * round(max(width + 2 * MARGIN, _NARROWEST) / 2), 2 * round(height / 2)


def lay_out(page: Page, width: float, height: float) -> list[PaneLayout]:
    """One scene has its panel beside it; several have theirs beneath. Room beyond the natural size becomes margin."""
    count, panel = len(page.panes), "panel" in page.layers
    beside, beneath = panel and count == 1, panel and count > 1
    side = _PANEL_WIDTH + MARGIN if beside else 0
    foot = _PANEL_HEIGHT + _PANEL_GAP if beneath else 0
    title = _title_height(page)
    room_x = (width - (count + 1) * MARGIN) / count - side
    room_y = height - HEADER - title - _footer_height(page) - foot
    scene_width, scene_height = _fitted(page, room_x, room_y)
    column = max(scene_width, _NARROWEST_COLUMN) if beneath else scene_width
    tallest = max(scene_height, _SIDE_PANEL_HEIGHT) if beside else scene_height
    top = HEADER + title + (room_y - tallest) / 2

    def place(left: float) -> PaneLayout:
        scene = Box(left + (column - scene_width) / 2, top, scene_width, scene_height)
        panel = Box(left, scene.bottom + _PANEL_GAP, column, _PANEL_HEIGHT) if beneath else None
        if beside:
            panel = Box(scene.right + MARGIN, top, _PANEL_WIDTH, tallest)
        return PaneLayout(Box(left, top - title, max(column, _NARROWEST_COLUMN), title), scene, panel)

    first = (width - count * (column + side + MARGIN) + MARGIN) / 2
    return [place(first + index * (column + MARGIN)) for index in range(count)]


def _title_height(page: Page) -> float:
    two_lines = page.panes[0].subtitle or page.panes[0].recent[-1].info.objective != "MSE"
    return TITLE + _SUBTITLE if two_lines else TITLE


def _footer_height(page: Page) -> float:
    return LEGEND_LINE * len(legend_lines(page)) + 2 * _LEGEND_MARGIN


def _fitted(page: Page, width: float, height: float) -> tuple[float, float]:
    info = page.panes[0].recent[-1].info
    scale = min(width / info.width, height / info.height)
    return info.width * scale, info.height * scale
