"""The report's figures. Each function gives None if the results hold nothing for it to show."""

import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle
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
from attention_env.evaluation.episodes import Trace
from attention_env.evaluation.panels import GREY, INK, STYLE, Panels, fit_axis
from attention_env.evaluation.report import number
from attention_env.evaluation.scoreboard import Scoreboard
from attention_env.evaluation.statistics import Row, bootstrap_means, interval

Estimate = tuple[str, float | None, float | None, float | None]  # an entrant, a value and its interval
_HONEST_NEES = 2
_SHADES = np.array([0.06, 0.35, 1.0])  # of the raster's three states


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
    objectives = [panels.results.scenarios[name].objective for name in panels.scenarios]
    if len(set(objectives)) == 1:
        figure, grid = panels.grid(panels.scenarios, f"{objectives[0]} (px²)")
    else:
        titles = [f"{name}: {objective}" for name, objective in zip(panels.scenarios, objectives, strict=True)]
        figure, grid = panels.grid(titles, "px²")
    for axes, rows in _each(panels, grid):
        _dots(panels, axes, [(row.entrant, row.objective, row.objective_low, row.objective_high) for row in rows])
    return figure


def ratios(panels: Panels) -> Figure:
    groups: list[Sequence[Any]] = [panels.results.ranking(scenario) for scenario in panels.scenarios]
    overall = ["geometric mean"] if len(groups) > 1 and panels.results.summary else []
    figure, grid = panels.grid([*panels.scenarios, *overall], "ratio to the best baseline")
    for axes, rows in zip(grid, [*groups, panels.results.summary], strict=False):
        _dots(panels, axes, [(row.entrant, row.ratio, row.ratio_low, row.ratio_high) for row in rows], mark=1)
    return figure


def improvement(panels: Panels) -> Figure:
    figure, grid = panels.grid(panels.scenarios, "chance of beating the best baseline")
    for axes, rows in _each(panels, grid):
        for row in rows:
            y, chance, is_baseline = _place(panels, row), row.improvement, row.ratio_low == row.ratio_high == 1
            axes.barh(y, chance - 0.5, 0.55, left=0.5, color=panels.colour(row.entrant))
            _annotate(axes, "best baseline" if is_baseline else f"{chance:.0%}", max(chance, 0.5), y)
        axes.axvline(0.5, color=INK, linewidth=0.7)
        axes.set_xticks([0, 0.5, 1], ["0", "50%", "100%"])
        axes.set_xlim(-0.02, 1.2)
    return figure


def looks(panels: Panels) -> Figure | None:
    results = panels.results
    scenarios = [name for name in panels.scenarios if results.scenarios[name].look_cost is not None]
    if not scenarios:
        return None
    panels = Panels(results, leave_out=_floors(results))
    styles: dict[str, Any] = {  # policies that never rest lie on one another, so each has an outline of its own
        entrant: {"color": panels.colour(entrant), "marker": marker, "fillstyle": "none", "mew": 1.4, "ls": ""}
        for entrant, marker in zip(panels.entrants, cycle("os^Dv<>"))
    }
    legend = [(Line2D([], [], **style), name) for style, name in zip(styles.values(), panels.names, strict=True)]
    weighted = [results.scenarios[name].ranked_by_weight for name in scenarios]
    titles = [f"{name} (weighted)" if flag else name for name, flag in zip(scenarios, weighted, strict=True)]
    figure, grid = panels.grid(titles, "looks a frame", y_label="MSE (px²)", most_columns=2, legend=legend)
    for axes, scenario, is_weighted in zip(grid, scenarios, weighted, strict=True):
        rows = [row for row in results.ranking(scenario) if row.entrant in styles]
        if not rows:
            continue
        spent, errors = [row["looks"] for row in rows], [row["weighted_mse" if is_weighted else "mse"] for row in rows]
        for row, error in zip(rows, errors, strict=True):
            axes.plot(row["looks"], error, clip_on=False, **styles[row.entrant])
        fit_axis(axes, "x", spent, log=False)
        along, cost = np.linspace(*axes.get_xlim(), 200), results.scenarios[scenario].look_cost or 0.0
        axes.plot(along, rows[0].baseline_objective - cost * along, "--", color=GREY, linewidth=0.8, zorder=1)
        fit_axis(axes, "y", errors, room=0.2, log=_far_apart(panels, {row.entrant: row.objective for row in rows}))
    return figure


def over_time(panels: Panels) -> Figure | None:
    if not _traced(panels):
        return None
    dashes = dict(zip(panels.results.references, (":", "--"), strict=False))
    styles: dict[str, Any] = {
        entrant: {
            "color": panels.colour(entrant),
            "ls": dashes.get(panels.results.entrants[entrant][0], "-"),
            "lw": 1.1,
        }
        for entrant in panels.entrants
    }
    legend = [(Line2D([], [], **style), name) for style, name in zip(styles.values(), panels.names, strict=True)]
    figure, grid = panels.grid(panels.scenarios, "frame", y_label="MSE (px²)", legend=legend)
    for axes, rows in _each(panels, grid):
        frames, scored = panels.results.scenarios[rows[0].scenario].frames, []
        warm_up = frames - panels.results.run_of(rows[0]).sums.frames[0]
        for row in rows:
            trace = _trace(panels, row)
            mse = trace.squared_error / np.where(trace.live > 0, trace.live, np.nan)
            axes.plot(trace.frame, mse, **styles[row.entrant])
            scored.append(mse[trace.frame >= warm_up])
        axes.axvspan(0, warm_up, color="#f1f1f1", linewidth=0, zorder=0)
        axes.set_xlim(0, frames)
        axes.locator_params(axis="x", nbins=4, integer=True)
        fit_axis(axes, "y", scored, room=0.08, log=_far_apart(panels, {row.entrant: row.mse for row in rows}))
    return figure


def spread(panels: Panels) -> Figure:
    figure, grid = panels.grid(panels.scenarios, "an episode's MSE (px²)")
    for axes, rows in _each(panels, grid):
        errors = [panels.results.run_of(row).sums.episode_mse for row in rows]
        low, first, median, third, high, worst = np.percentile(errors, (5, 25, 50, 75, 95, 100), axis=1)
        places, colours = np.array([_place(panels, row) for row in rows]), [panels.colour(row.entrant) for row in rows]
        axes.hlines(places, low, high, colours, linewidth=1)
        axes.hlines(places, first, third, colours, linewidth=7)
        axes.vlines(median, places - 0.3, places + 0.3, INK, linewidth=1)
        axes.scatter(worst, places, 14, colours, marker="x", linewidths=0.9)
        fit_axis(axes, "x", [low, worst], log=worst.max() > 10 * low.min())
    return figure


def attention(panels: Panels) -> Figure | None:
    if not _traced(panels):
        return None
    panels = Panels(panels.results, leave_out=_floors(panels.results))
    legend = [(Patch(color=INK), "attended"), (Patch(color=INK, alpha=_SHADES[1], lw=0), "measured as well")]
    lanes = max(len(_trace(panels, row).looks) for row in panels.results)
    height = float(np.clip(0.028 * lanes, 0.42, 0.8))
    figure, grid = panels.grid(panels.scenarios, "frame", row_height=height, most_columns=2, legend=legend)
    for axes, rows in _each(panels, grid):
        rows = [row for row in rows if row.entrant in panels.entrants]
        traces = [_trace(panels, row) for row in rows]
        searches = any(trace.looks[-1] or trace.raster[:, -1].any() for trace in traces)
        frames, used = len(traces[0].raster), len(traces[0].looks) - (not searches)
        shares = np.array([trace.looks[:used] / max(trace.looks.sum(), 1) for trace in traces])
        start, width = 1.04 * frames, 0.2 * frames
        for row, trace, share in zip(rows, traces, shares, strict=True):
            y, colours = _place(panels, row), np.tile(to_rgb(panels.colour(row.entrant)), (used, 1))
            colours[-1] = to_rgb(INK) if searches else colours[-1]
            picture = 1 - _SHADES[trace.raster.T[:used], None] * (1 - colours[:, None])
            axes.imshow(picture, aspect="auto", interpolation="none", extent=(0, frames, y + 0.43, y - 0.43))
            middles = y + 0.86 * ((np.arange(used) + 0.5) / used - 0.5)
            ends = start + width * share / (shares.max() or 1)
            axes.hlines(middles, start, ends, colours.tolist(), linewidth=0.7 * 72 * height / used)
        ticks = np.linspace(0, frames, 3).astype(int).tolist()
        axes.set_xticks([*ticks, start + width], [*map(str, ticks), f"{shares.max():.0%}"])
        axes.text(start, -0.6, "share", va="bottom", color=GREY)
        axes.set(xlim=(0, start + width), ylim=(len(panels.entrants) - 0.45, -0.55))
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
        places, colours = [_place(panels, row) for row in rows], [panels.colour(row.entrant) for row in rows]
        axes.hlines(places, visible, hidden, colours, linewidth=1)
        axes.scatter(hidden, places, 22, colours, zorder=3)
        axes.scatter(visible, places, 22, "white", edgecolors=colours, zorder=3)
        fit_axis(axes, "x", [visible, hidden], log=hidden.max() > 10 * visible.min())
    return figure


def consistency(panels: Panels) -> Figure:
    figure, grid = panels.grid(panels.scenarios, "mean NEES")
    for axes, rows in _each(panels, grid):
        runs = [panels.results.run_of(row).sums for row in rows]
        draws = bootstrap_means([sums.nees for sums in runs], [sums.live - sums.missed for sums in runs])
        estimates = [(row.entrant, row.nees, *interval(own)) for row, own in zip(rows, draws, strict=True)]
        _dots(panels, axes, estimates, mark=_HONEST_NEES)
    return figure


FIGURES: dict[str, Callable[[Panels], Figure | None]] = {
    each.__name__.replace("_", "-"): each
    for each in (ranking, ratios, improvement, looks, over_time, spread, consistency, occlusion, attention)
}


def _dots(panels: Panels, axes: Axes, estimates: Sequence[Estimate], mark: float | None = None) -> None:
    """A dot with its interval and its value for each entrant, and a line at `mark`."""
    values, low, high = np.array([estimate[1:] for estimate in estimates], float).T
    places = [panels.entrants.index(entrant) for entrant, *_ in estimates]
    colours = [panels.colour(entrant) for entrant, *_ in estimates]
    axes.hlines(places, low, high, colours, linewidth=1.5)
    axes.scatter(values, places, 16, colours, zorder=3, linewidths=0)
    for value, end, y in zip(values, np.fmax(high, values), places, strict=True):
        if np.isfinite(value):
            _annotate(axes, number(value), end, y)
    if mark:
        axes.axvline(mark, color=INK, linewidth=0.7, zorder=1)
    log = _far_apart(panels, {entrant: value for entrant, value, *_ in estimates})
    fit_axis(axes, "x", [*values, *low, *high, mark], room=0.25, zero=not mark, log=log)


def _far_apart(panels: Panels, values: dict[str, Any]) -> bool:
    """Whether the policies need a logarithmic axis. The floor alone is no reason to squeeze them together."""
    own = [value for entrant, value in values.items() if value and not panels.results.is_reference(entrant)]
    return bool(max(own, default=1) > 12 * min(own, default=1))


def _annotate(axes: Axes, text: str, x: float, y: float) -> None:
    backing = {"facecolor": "white", "linewidth": 0, "pad": 0.6}
    axes.annotate(text, (x, y), (5, 0), textcoords="offset points", va="center", fontsize=7, bbox=backing)


def _each(panels: Panels, grid: list[Axes]) -> Iterator[tuple[Axes, list[Row]]]:
    return zip(grid, map(panels.results.ranking, panels.scenarios), strict=True)


def _place(panels: Panels, row: Row) -> int:
    return panels.entrants.index(row.entrant)


def _floors(results: Scoreboard) -> list[str]:
    """The floor has no gaze, and spends no looks."""
    return [entrant for entrant, (policy, _) in results.entrants.items() if policy in results.references[:1]]


def _traced(panels: Panels) -> bool:
    return all(run.trace for run in panels.results.runs.values())


def _trace(panels: Panels, row: Row) -> Trace:
    trace = panels.results.run_of(row).trace
    assert trace
    return trace
