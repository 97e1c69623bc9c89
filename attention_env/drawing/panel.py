"""The side panel: a row for each track, the looks spent where they cost, and the error over time."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from attention_env.drawing import symbols, theme
from attention_env.drawing.canvas import Box, Canvas
from attention_env.drawing.snapshot import MEMORY, Array, Page, Snapshot

_NUMBERS, _BAR, _GAP = 22, 68, 8  # widths of the columns, in points
_TIME = _NUMBERS + 2 * (_BAR + _GAP)  # where the time axis starts
_HEADING, _TALLEST_ROW, _LEGIBLE_ROW, _LOOKS_ROW = 18, 24, 11, 22
_CHART_SHARE, _LOWEST_CHART = 0.27, 88  # the least that the error chart gets: of the panel's height, and in points
_HEADROOM = 1.5  # the chart's top over the highest running mean
_IN_PASSING = 90  # of 255: the brightness of a track that was measured but not attended
_SIGMA_RANGE = (0.001, 0.2)  # of an empty and a full bar, as shares of the scene's longer side


def format_number(value: float) -> str:
    """Three significant digits, or all the whole ones."""
    if math.isnan(value):
        return "–"
    decimals = 2 if value < 9.995 else 1 if value < 99.95 else 0
    return f"{value:.2e}" if value >= 1e6 else f"{value:,.{decimals}f}"


def chart_top(page: Page) -> float | None:
    """px², or None if the truth is hidden. All panes' running means set it: a single frame may run off the top."""
    if "truth" not in page.layers:
        return None
    frames = [each for pane in page.panes for each in pane.recent]
    highest = np.fmax.reduce([each.running.mse for each in frames], initial=0)
    return _round_up(_HEADROOM * (highest or max(each.mse for each in frames)))


def paint_panel(canvas: Canvas, box: Box, recent: Sequence[Snapshot], top_error: float | None) -> None:
    now = recent[-1]
    span = min(now.info.frames, MEMORY)
    first = max(now.frame + 1 - span, 0)
    if recent[0].frame < first:
        recent = [each for each in recent if each.frame >= first]
    times = np.array([each.frame for each in recent]) - first

    spending = 0 if now.info.look_cost is None else _LOOKS_ROW
    room = box.height - _HEADING - spending - max(_CHART_SHARE * box.height, _LOWEST_CHART)
    height = min(len(now.estimate) * _TALLEST_ROW, room)
    rows = Box(box.left, box.top + _HEADING, box.width, height)
    for heading, left in (("uncertainty", _NUMBERS), ("confidence", _NUMBERS + _BAR + _GAP), ("attended", _TIME)):
        canvas.text(heading, box.left + left, box.top + 6, theme.MUTED, 11)
    _bars(canvas, rows, now)
    _raster(canvas, Box(rows.left + _TIME, rows.top, rows.width - _TIME, height), recent, times, span)

    if spending:
        _looks(canvas, Box(box.left + _TIME, rows.bottom + 8, box.width - _TIME, spending - 8), recent, times, span)

    top = rows.bottom + spending + 10
    chart = Box(box.left + _TIME, top, box.width - _TIME, box.bottom - top - 16)
    canvas.block(chart, theme.FIELD)
    canvas.text(str(first), chart.left, chart.bottom + 9, theme.MUTED, 10)
    canvas.text("frame", chart.left + chart.width / 2, chart.bottom + 9, theme.MUTED, 10, "center")
    canvas.text(str(first + span), chart.right, chart.bottom + 9, theme.MUTED, 10, "midright")
    if top_error:
        _errors(canvas, chart, recent, (times + 0.5) / span, top_error)
    else:
        canvas.text("MSE hidden", *chart.centre, theme.MUTED, 11, "center")


def _bars(canvas: Canvas, box: Box, now: Snapshot) -> None:
    pitch, size = box.height / len(now.estimate), max(now.info.width, now.info.height)
    sigma = np.hypot(*now.sigma.T)
    uncertainty = np.interp(np.log(sigma / size + 1e-12), np.log(_SIGMA_RANGE), (0, 1))
    thickness, tracked = min(0.7 * pitch, 14), ~np.isnan(now.estimate[:, 0])
    middles = box.top + pitch * (np.arange(len(tracked)) + 0.5)
    tops = middles - thickness / 2
    for column, (shares, colour) in enumerate(((uncertainty, theme.MUTED), (now.confidence, theme.BAR))):
        left = box.left + _NUMBERS + column * (_BAR + _GAP)
        canvas.blocks(left, tops[~tracked], _BAR, thickness, theme.FIELD)
        canvas.blocks(left, tops[tracked], _BAR, thickness, theme.WELL)
        canvas.blocks(left, tops[tracked], _BAR * shares[tracked], thickness, colour)
    attended = now.attended.tolist()
    for slot in range(0, len(tracked), math.ceil(_LEGIBLE_ROW / pitch)):
        colour = theme.GAZE if slot in attended else theme.MUTED if tracked[slot] else theme.RULE
        if tracked[slot] or now.info.labelled:
            canvas.text(now.track_name(slot), box.left + _NUMBERS - 6, float(middles[slot]), colour, 10, "midright")
    if now.info.weighted:
        marks = np.stack(np.broadcast_arrays(box.left - 2, middles[now.important]), axis=-1)
        symbols.draw_importance(canvas, marks, min(0.35 * pitch, 4))


def _raster(canvas: Canvas, box: Box, recent: Sequence[Snapshot], times: Array, span: int) -> None:
    """Bright where a gaze was on a track, and dim where it was measured in passing."""
    now, pixels = recent[-1], canvas.rect(box)
    slots = len(now.estimate)
    looks = np.zeros((slots + 2, span), np.uint8)  # one more row stays blank, and the last is for no track
    looks[:slots, times] = _IN_PASSING * _stacked([each.measured for each in recent]).T
    looks[_stacked([each.attended for each in recent]).T, times] = 255
    if not now.info.labelled:  # the row is the present track's, and not that of the slot's earlier holders
        looks[:slots, times] *= (_stacked([each.track_identity for each in recent]) == now.track_identity).T
    across = cv2.resize(looks, (pixels.width, len(looks)), interpolation=cv2.INTER_AREA)
    row, part = np.divmod((np.arange(pixels.height) + 0.5) * slots / pixels.height, 1)
    gap = (np.abs(part - 0.5) > 0.38) & (pixels.height > 5 * slots)
    canvas.shade(across[np.where(gap, slots, row).astype(int)], box, theme.FIELD, theme.GAZE)


def _stacked(rows: list[Array]) -> Array:
    """As `np.array`, in less time."""
    return np.concatenate(rows).reshape(len(rows), -1)


def _looks(canvas: Canvas, box: Box, recent: Sequence[Snapshot], times: Array, span: int) -> None:
    """A bar for each frame, which is full if every sensor looked."""
    pixels, spent = canvas.rect(box), np.zeros(span)
    spent[times] = [each.looks / len(each.gaze) for each in recent]
    filled = np.linspace(1, 0, pixels.height, endpoint=False)[:, None] <= spent
    bars = cv2.resize(255 * filled.astype(np.uint8), pixels.size, interpolation=cv2.INTER_AREA)
    canvas.shade(bars, box, theme.FIELD, theme.GAZE)
    canvas.text("looks spent", box.left - _GAP, box.centre[1], theme.MUTED, 11, "midright")


def _errors(canvas: Canvas, box: Box, recent: Sequence[Snapshot], across: Array, top: float) -> None:
    x = box.left + box.width * across
    each_frame, running = (
        np.array([x, box.bottom - box.height * np.minimum(values / top, 1.05)]).T
        for values in np.array([[each.mse for each in recent], [each.running.mse for each in recent]])
    )
    with canvas.inside(box):
        canvas.polygons(np.vstack([(x[0], box.bottom), each_frame, (x[-1], box.bottom)]), theme.SCENERY)
        canvas.lines(running, theme.INK, 1.8)
    canvas.text(f"{top:,g}", box.left - 5, box.top + 5, theme.MUTED, 10, "midright")
    canvas.text("0", box.left - 5, box.bottom - 5, theme.MUTED, 10, "midright")
    left, middle = box.left - _TIME + _NUMBERS, box.top + box.height / 2
    canvas.lines([(left, middle - 9), (left + 14, middle - 9)], theme.INK, 1.8)
    canvas.text("MSE so far", left + 21, middle - 9, theme.MUTED, 11)
    canvas.block(Box(left, middle + 4, 14, 10), theme.SCENERY)
    canvas.text("each frame", left + 21, middle + 9, theme.MUTED, 11)


def _round_up(value: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    value = min(value, 1e30) if value > 0 else 1.0
    power = 10.0 ** math.floor(math.log10(value))
    return next(step * power for step in (1, 2, 5, 10, 20) if step * power >= value)
