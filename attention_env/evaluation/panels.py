"""What every figure is drawn on: the style, a grid of panels, and axes that fit their values."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from attention_env.common.output import printable
from attention_env.evaluation.scoreboard import Scoreboard

INK, GREY, FAINT = "#222222", "#777777", "#e6e6e6"
STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # a fixed place spares measuring every tick
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "text.color": INK,
    "text.usetex": False,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "attention-env",
}
# Okabe and Ito's colours for colour-blind readers, then three of Paul Tol's.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#332288", "#999933", "#882255")
_LONGEST_NAME = 34
_CHARACTER = 0.066  # inches
_LEGEND_ROW = 0.2  # inches


def label(text: str, longest: int = _LONGEST_NAME) -> str:
    """A user's text, shortened in the middle and never read as mathematics."""
    text = printable(text)
    if len(text) > longest:
        text = f"{text[: longest // 3]}…{text[-(2 * longest // 3) :]}"
    return text.replace("$", r"\$")


class Panels:
    """Margins are worked out in inches, because a layout engine would take longer than the drawing."""

    def __init__(self, results: Scoreboard, leave_out: Sequence[str] = ()) -> None:
        self.results = results
        ranks = {summary.entrant: rank for rank, summary in enumerate(results.summary)}
        finished = {row.entrant for row in results}.difference(leave_out)
        present = [entrant for entrant in results.entrants if entrant in finished]
        self.entrants = sorted(
            present, key=lambda entrant: (results.is_reference(entrant), ranks.get(entrant, len(ranks)))
        )
        self.names = [label(entrant) + " *" * results.is_reference(entrant) for entrant in self.entrants]
        self.scenarios = [scenario for scenario in results.baselines if results.ranking(scenario)]

    def colour(self, entrant: str) -> str:
        place = list(self.results.entrants).index(entrant)
        return GREY if self.results.is_reference(entrant) else _COLOURS[place % len(_COLOURS)]

    def grid(
        self,
        titles: Sequence[str],
        x_label: str,
        *,
        y_label: str = "",
        row_height: float = 0.21,
        most_columns: int = 3,
        legend: Sequence[tuple[Any, str]] = (),
    ) -> tuple[Figure, list[Axes]]:
        """With no `y_label`, policies run down each panel: the first at y = 0, the next at 1."""
        columns = 2 if len(titles) == 4 else min(len(titles), most_columns)
        rows = -(-len(titles) // columns)
        left = 0.65 if y_label else 0.25 + _CHARACTER * max(map(len, self.names))
        height = 1.7 if y_label else row_height * len(self.entrants) + 0.1
        gap, width = 0.55 if y_label else 0.3, 9.6 if columns > 1 or most_columns < 3 else max(4.7, left + 3)
        per_row = max(int(width / (0.6 + _CHARACTER * max((len(name) for _, name in legend), default=0))), 1)
        top = 0.3 + _LEGEND_ROW * -(-len(legend) // per_row) + 0.05 * bool(legend)
        whole = top + rows * (height + 0.6) - 0.1
        each = (width - left - 0.2 - gap * (columns - 1)) / columns
        figure, panels = Figure((width, whole)), []
        for place, title in enumerate(titles):
            row, column = divmod(place, columns)
            x, y = left + column * (each + gap), whole - top - row * (height + 0.6) - height
            axes = figure.add_axes((x / width, y / whole, each / width, height / whole))
            axes.set_title(label(title, int(each / 0.085)))
            axes.tick_params(length=2.5, width=0.6, color=GREY, labelcolor=INK, labelsize=8)
            axes.grid(axis="y" if y_label else "x", color=FAINT, linewidth=0.6)
            axes.set_xlabel(x_label if place + columns >= len(titles) else "")
            axes.xaxis.set_label_coords(0.5, -0.27 / height)
            axes.set_ylabel(y_label if column == 0 else "")
            axes.yaxis.set_label_coords(-0.45 / each, 0.5)
            if not y_label:
                shown = self.names if column == 0 else []
                axes.set_yticks(range(len(shown)), shown)
                axes.set_ylim(len(self.names) - 0.4, -0.6)
                axes.tick_params(axis="y", length=0)
                axes.spines["left"].set_visible(False)
            panels.append(axes)
        if legend:
            figure.legend(*zip(*legend, strict=True), loc="upper center", ncols=per_row, borderaxespad=0.2)
        return figure, panels


def fit_axis(axes: Axes, which: str, values: Any, *, log: bool, room: float = 0.05, zero: bool = True) -> None:
    """Show these values, with `room` past the last as a share of their range."""
    values = np.array(values, float).ravel()
    positive = values[np.isfinite(values) & (values > 0)]
    low, high = (positive.min(), positive.max()) if len(positive) else (1.0, 1.0)
    axis = getattr(axes, f"{which}axis")
    if log and high > 3 * low:
        span = high / low
        axes.set(**{f"{which}scale": "log", f"{which}lim": (low / span**0.06, high * span**room)})
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if span < 30 else (1, 3) if span < 300 else (1,), numticks=7))
        axis.set_minor_locator(NullLocator())
    else:
        span = high if zero else max(high - low, 0.1 * high)
        axes.set(**{f"{which}lim": (0 if zero else low - 0.08 * span, high + room * span)})
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
