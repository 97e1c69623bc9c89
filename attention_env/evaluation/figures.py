"""The report's figures. Each function gives None if the results hold nothing for it to show."""

import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from attention_env.common.errors import InputError
from attention_env.common.output import printable
from attention_env.common.settings import did_you_mean
from attention_env.evaluation.episodes import Trace
from attention_env.evaluation.report import number
from attention_env.evaluation.scoreboard import Scoreboard
from attention_env.evaluation.statistics import Row, bootstrap_means, interval

Estimate = tuple[str, float | None, float | None, float | None]  # a policy, a value and its interval
_HONEST_NEES = 2
_SHADES = np.array([0.06, 0.35, 1.0])  # of the raster's three states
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
        ranks = {summary.policy: rank for rank, summary in enumerate(results.summary)}
        finished = {row.policy for row in results}.difference(leave_out)
        present = [policy for policy in results.policies if policy in finished]
        self.policies = sorted(
            present, key=lambda policy: (policy in results.references, ranks.get(policy, len(ranks)))
        )
        self.names = [label(policy) + " *" * (policy in results.references) for policy in self.policies]
        self.scenarios = [scenario for scenario in results.baselines if results.ranking(scenario)]

    def colour(self, policy: str) -> str:
        place = list(self.results.policies).index(policy)
        return GREY if policy in self.results.references else _COLOURS[place % len(_COLOURS)]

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
        height = 1.7 if y_label else row_height * len(self.policies) + 0.1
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


def draw_all(results: Scoreboard) -> dict[str, str]:
    """The SVG of each figure that has something to show."""
    drawn = {}
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # text stays text, so the reader's own fonts draw it
        for name in FIGURES:
            if figure := draw(results, name):
                figure.savefig(svg := io.StringIO(), format="svg", metadata={"Date": None})
                drawn[name] = svg.getvalue()
    return drawn


def draw(results: Scoreboard, name: str) -> Figure | None:
    if name not in FIGURES:
        raise InputError(f"No figure is named '{name}': {did_you_mean(name, list(FIGURES))}")
    with matplotlib.rc_context(STYLE):
        return FIGURES[name](Panels(results)) if results.rows else None


def ranking(panels: Panels) -> Figure:
    figure, grid = panels.grid(panels.scenarios, "MSE (px²)")
    for axes, rows in _each(panels, grid):
        _dots(panels, axes, [(row.policy, row.mse, row.ci_low, row.ci_high) for row in rows])
    return figure


def ratios(panels: Panels) -> Figure:
    groups: list[Sequence[Any]] = [panels.results.ranking(scenario) for scenario in panels.scenarios]
    overall = ["geometric mean"] if len(groups) > 1 and panels.results.summary else []
    figure, grid = panels.grid([*panels.scenarios, *overall], "MSE ÷ best baseline's")
    for axes, rows in zip(grid, [*groups, panels.results.summary], strict=False):
        _dots(panels, axes, [(row.policy, row.ratio, row.ratio_low, row.ratio_high) for row in rows], mark=1)
    return figure


def improvement(panels: Panels) -> Figure:
    figure, grid = panels.grid(panels.scenarios, "chance of beating the best baseline")
    for axes, rows in _each(panels, grid):
        for row in rows:
            y, chance, is_baseline = _place(panels, row), row.improvement, row.ratio_low == row.ratio_high == 1
            axes.barh(y, chance - 0.5, 0.55, left=0.5, color=panels.colour(row.policy))
            _annotate(axes, "best baseline" if is_baseline else f"{chance:.0%}", max(chance, 0.5), y)
        axes.axvline(0.5, color=INK, linewidth=0.7)
        axes.set_xticks([0, 0.5, 1], ["0", "50%", "100%"])
        axes.set_xlim(-0.02, 1.2)
    return figure


def over_time(panels: Panels) -> Figure | None:
    if not _traced(panels):
        return None
    dashes = dict(zip(panels.results.references, (":", "--"), strict=False))
    looks: dict[str, Any] = {
        p: {"color": panels.colour(p), "ls": dashes.get(p, "-"), "lw": 1.1} for p in panels.policies
    }
    legend = [(Line2D([], [], **look), name) for look, name in zip(looks.values(), panels.names, strict=True)]
    figure, grid = panels.grid(panels.scenarios, "frame", y_label="MSE (px²)", legend=legend)
    for axes, rows in _each(panels, grid):
        frames, scored = panels.results.scenarios[rows[0].scenario].frames, []
        warm_up = frames - panels.results.runs[rows[0].scenario, rows[0].policy].sums.frames[0]
        for row in rows:
            trace = _trace(panels, row)
            mse = trace.squared_error / np.where(trace.live > 0, trace.live, np.nan)
            axes.plot(trace.frame, mse, **looks[row.policy])
            scored.append(mse[trace.frame >= warm_up])
        axes.axvspan(0, warm_up, color="#f1f1f1", linewidth=0, zorder=0)
        axes.set_xlim(0, frames)
        axes.locator_params(axis="x", nbins=4, integer=True)
        fit_axis(axes, "y", scored, room=0.08, log=_far_apart(panels, {row.policy: row.mse for row in rows}))
    return figure


def spread(panels: Panels) -> Figure:
    figure, grid = panels.grid(panels.scenarios, "an episode's MSE (px²)")
    for axes, rows in _each(panels, grid):
        errors = [panels.results.runs[row.scenario, row.policy].sums.episode_mse for row in rows]
        low, first, median, third, high, worst = np.percentile(errors, (5, 25, 50, 75, 95, 100), axis=1)
        places, colours = np.array([_place(panels, row) for row in rows]), [panels.colour(row.policy) for row in rows]
        axes.hlines(places, low, high, colours, linewidth=1)
        axes.hlines(places, first, third, colours, linewidth=7)
        axes.vlines(median, places - 0.3, places + 0.3, INK, linewidth=1)
        axes.scatter(worst, places, 14, colours, marker="x", linewidths=0.9)
        fit_axis(axes, "x", [low, worst], log=worst.max() > 10 * low.min())
    return figure


def attention(panels: Panels) -> Figure | None:
    if not _traced(panels):
        return None
    panels = Panels(panels.results, leave_out=panels.results.references[:1])  # the floor has no gaze
    legend = [(Patch(color=INK), "attended"), (Patch(color=INK, alpha=_SHADES[1], lw=0), "measured as well")]
    lanes = max(len(_trace(panels, row).looks) for row in panels.results)
    height = float(np.clip(0.028 * lanes, 0.42, 0.8))
    figure, grid = panels.grid(panels.scenarios, "frame", row_height=height, most_columns=2, legend=legend)
    for axes, rows in _each(panels, grid):
        rows = [row for row in rows if row.policy in panels.policies]
        traces = [_trace(panels, row) for row in rows]
        searches = any(trace.looks[-1] or trace.raster[:, -1].any() for trace in traces)
        frames, used = len(traces[0].raster), len(traces[0].looks) - (not searches)
        shares = np.array([trace.looks[:used] / trace.looks.sum() for trace in traces])
        start, width = 1.04 * frames, 0.2 * frames
        for row, trace, share in zip(rows, traces, shares, strict=True):
            y, colours = _place(panels, row), np.tile(to_rgb(panels.colour(row.policy)), (used, 1))
            colours[-1] = to_rgb(INK) if searches else colours[-1]
            picture = 1 - _SHADES[trace.raster.T[:used], None] * (1 - colours[:, None])
            axes.imshow(picture, aspect="auto", interpolation="none", extent=(0, frames, y + 0.43, y - 0.43))
            middles = y + 0.86 * ((np.arange(used) + 0.5) / used - 0.5)
            ends = start + width * share / shares.max()
            axes.hlines(middles, start, ends, colours.tolist(), linewidth=0.7 * 72 * height / used)
        ticks = np.linspace(0, frames, 3).astype(int).tolist()
        axes.set_xticks([*ticks, start + width], [*map(str, ticks), f"{shares.max():.0%}"])
        axes.text(start, -0.6, "share", va="bottom", color=GREY)
        axes.set(xlim=(0, start + width), ylim=(len(panels.policies) - 0.45, -0.55))
        axes.grid(False)
    return figure


def occlusion(panels: Panels) -> Figure | None:
    scenarios = [name for name in panels.scenarios if panels.results.ranking(name)[0].hidden_mse is not None]
    if not scenarios:
        return None
    legend = [
        (Line2D([], [], color=INK, marker="o", markersize=4.5, markerfacecolor=face, linestyle=""), name)
        for face, name in (("white", "visible"), (INK, "hidden"))
    ]
    figure, grid = panels.grid(scenarios, "MSE (px²)", legend=legend)
    for axes, rows in zip(grid, map(panels.results.ranking, scenarios), strict=True):
        visible, hidden = np.array([(row.visible_mse, row.hidden_mse) for row in rows], float).T
        places, colours = [_place(panels, row) for row in rows], [panels.colour(row.policy) for row in rows]
        axes.hlines(places, visible, hidden, colours, linewidth=1)
        axes.scatter(hidden, places, 22, colours, zorder=3)
        axes.scatter(visible, places, 22, "white", edgecolors=colours, zorder=3)
        fit_axis(axes, "x", [visible, hidden], log=hidden.max() > 10 * visible.min())
    return figure


def consistency(panels: Panels) -> Figure:
    figure, grid = panels.grid(panels.scenarios, "mean NEES")
    for axes, rows in _each(panels, grid):
        runs = [panels.results.runs[row.scenario, row.policy].sums for row in rows]
        draws = bootstrap_means([sums.nees for sums in runs], [sums.live - sums.missed for sums in runs])
        estimates = [(row.policy, row.nees, *interval(own)) for row, own in zip(rows, draws, strict=True)]
        _dots(panels, axes, estimates, mark=_HONEST_NEES)
    return figure


FIGURES: dict[str, Callable[[Panels], Figure | None]] = {
    each.__name__.replace("_", "-"): each
    for each in (ranking, ratios, improvement, over_time, spread, consistency, occlusion, attention)
}


def _dots(panels: Panels, axes: Axes, estimates: Sequence[Estimate], mark: float | None = None) -> None:
    """A dot with its interval and its value for each policy, and a line at `mark`."""
    values, low, high = np.array([estimate[1:] for estimate in estimates], float).T
    places = [panels.policies.index(policy) for policy, *_ in estimates]
    colours = [panels.colour(policy) for policy, *_ in estimates]
    axes.hlines(places, low, high, colours, linewidth=1.5)
    axes.scatter(values, places, 16, colours, zorder=3, linewidths=0)
    for value, end, y in zip(values, np.fmax(high, values), places, strict=True):
        if np.isfinite(value):
            _annotate(axes, number(value), end, y)
    if mark:
        axes.axvline(mark, color=INK, linewidth=0.7, zorder=1)
    log = _far_apart(panels, {policy: value for policy, value, *_ in estimates})
    fit_axis(axes, "x", [*values, *low, *high, mark], room=0.25, zero=not mark, log=log)


def _far_apart(panels: Panels, values: dict[str, Any]) -> bool:
    """Whether the policies need a logarithmic axis. The floor alone is no reason to squeeze them together."""
    own = [value for policy, value in values.items() if value and policy not in panels.results.references]
    return bool(max(own, default=1) > 12 * min(own, default=1))


def _annotate(axes: Axes, text: str, x: float, y: float) -> None:
    backing = {"facecolor": "white", "linewidth": 0, "pad": 0.6}
    axes.annotate(text, (x, y), (5, 0), textcoords="offset points", va="center", fontsize=7, bbox=backing)


def _each(panels: Panels, grid: list[Axes]) -> Iterator[tuple[Axes, list[Row]]]:
    return zip(grid, map(panels.results.ranking, panels.scenarios), strict=True)


def _place(panels: Panels, row: Row) -> int:
    return panels.policies.index(row.policy)


def _traced(panels: Panels) -> bool:
    return all(run.trace for run in panels.results.runs.values())


def _trace(panels: Panels, row: Row) -> Trace:
    trace = panels.results.runs[row.scenario, row.policy].trace
    assert trace
    return trace
