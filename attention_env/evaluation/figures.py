"""The report's figures. Each function gives None if the results hold nothing for it to show."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from attention_env.common.errors import InputError
from attention_env.common.settings import did_you_mean
from attention_env.evaluation.panels import GREY, INK, STYLE, Panels, fit_axis
from attention_env.evaluation.results import Results
from attention_env.evaluation.rows import Row
from attention_env.evaluation.statistics import interval, resampled_mse
from attention_env.evaluation.tables import number
from attention_env.evaluation.traces import Trace

Estimate = tuple[str, float | None, float | None, float | None]  # a policy, a value and its interval
_HONEST_NEES = 2
_SHADES = np.array([0.06, 0.35, 1.0])  # of the raster's three states


def draw(results: Results, name: str) -> Figure | None:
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
        draws = resampled_mse([sums._replace(squared_error=sums.nees, live=sums.live - sums.missed) for sums in runs])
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
