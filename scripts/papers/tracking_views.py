"""The five views of the thesis's Figures 3.9 to 3.13. Each draws the first episode of a run on one panel."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse
from presenting import BLUE, GREEN, ORANGE, RED, add_legend, sheet
from tracking_runs import Run

from attention_env.evaluation.panels import INK

View = Callable[[Axes, Run], None]
_COLOURS = (RED, GREEN, BLUE, ORANGE)
_MARKERS = "os^D"
_USUAL_ELLIPSE = 32  # px: ellipses are enlarged until those of the vaguest target mostly have this half-width
_ELLIPSES = 7  # for each target


def shifts(axes: Axes, run: Run) -> None:
    """A lane for each target: its predicted σ, which draws attention, and a mark beneath at each look."""
    tallest = np.sqrt(np.nanmax(run.predicted_variance[0, run.scores["scored"][0]].sum(axis=-1), initial=36))
    for lane, (one, look) in enumerate(_targets(run), 1):
        height = 0.62 * np.minimum(np.sqrt(one.predicted_variance.sum(axis=1)) / tallest, 1)
        frames = np.arange(len(height))
        axes.fill_between(frames, lane + 0.2, lane + 0.2 - height, step="mid", color=look["color"], alpha=0.4, lw=0)
        axes.plot(frames[one.measured], np.full(one.measured.sum(), lane + 0.32), **look, linestyle="")
    axes.set(xlabel="frame", ylabel=f"looks, and σ up to {tallest:.0f} px", ylim=(lane + 0.5, 0.5))
    axes.set_yticks(range(1, lane + 1))


def ellipses(axes: Axes, run: Run) -> None:
    """At a few looks, the vaguest among them: the predicted ellipse as an outline, and the corrected one filled."""
    looks = run.scores["scored"][0, :, None] & np.isfinite(run.gain[0, :, :, 0])
    spreads = [run.predicted_variance[0, own, target].max(axis=1) for target, own in enumerate(looks.T) if own.any()]
    sigmas = float(
        f"{min(_USUAL_ELLIPSE / np.sqrt(max((np.quantile(own, 0.8) for own in spreads), default=1)), 10):.1g}"
    )
    for (one, look), own in zip(_targets(run), looks.T, strict=True):
        axes.plot(*one.truth.T, color=INK, linewidth=0.5, zorder=0)
        frames = np.flatnonzero(own)
        vaguest = frames[np.argsort(one.predicted_variance[frames].sum(axis=1))[-1:]]
        for frame in {*frames[:: len(frames) // _ELLIPSES + 1], *vaguest}:
            before, after = 2 * sigmas * np.sqrt([one.predicted_variance[frame], one.variance[frame]])
            axes.add_patch(Ellipse(one.prediction[frame], *before, fill=False, color=look["color"], linewidth=0.7))
            axes.add_patch(Ellipse(one.estimate[frame], *after, color=look["color"], alpha=0.3, linewidth=0))
            axes.plot(*one.estimate[frame], **look | {"markersize": 1.6})
    axes.set_aspect("equal", adjustable="datalim")
    axes.invert_yaxis()
    axes.set(xlabel=f"x (px); ellipses at {sigmas:g}σ", ylabel="y (px)")


def errors(axes: Axes, run: Run) -> None:
    """Over all the episodes. A target with no track counts as it does in the score."""
    for (_, look), own in zip(_targets(run), run.errors.mean(axis=0).T, strict=True):
        axes.plot(own, **look, markevery=5)
    axes.set(xlabel="frame", ylabel=f"MSE (px²), {len(run.truth)} episodes", yscale="log")
    axes.set_ylim(0.1, max(axes.get_ylim()[1], 10))
    axes.yaxis.set_major_formatter(lambda value, _: f"{value:,g}")
    axes.minorticks_off()


def gains(axes: Axes, run: Run) -> None:
    for one, look in _targets(run):
        axes.plot(np.flatnonzero(one.measured), one.gain[one.measured, 0], **look)
    axes.set(xlabel="frame", ylabel="Kalman gain of x", ylim=(None, 1.03))


def estimates(axes: Axes, run: Run) -> None:
    for one, look in _targets(run):
        axes.plot(one.truth, color=INK, linewidth=0.5)
        axes.plot(one.estimate[:, 0], **look, linestyle="")
        axes.plot(one.estimate[:, 1], **look, linestyle="", markerfacecolor="none", markeredgewidth=0.5)
    axes.set(xlabel="frame", ylabel="x (filled), y (open), px")


VIEWS: list[View] = [shifts, ellipses, errors, gains, estimates]


def figure_of(rows: list[list[tuple[str, View, Run]]]) -> Figure:
    """Rows of titled panels."""
    figure, grid = sheet(len(rows), len(rows[0]), (2.15 * len(rows[0]), 2.05 * len(rows) + 0.3))
    for panels, row in zip(grid, rows, strict=True):
        for axes, (title, view, run) in zip(panels, row, strict=True):
            view(axes, run)
            axes.set_title(title)
            axes.locator_params(axis="x", nbins=4, integer=True)
    fullest = max((run for row in rows for *_, run in row), key=lambda run: run.truth.shape[2])
    looks = {f"target {number}": look for number, (_, look) in enumerate(_targets(fullest), 1)}
    has_truth = any(view in (ellipses, estimates) for row in rows for _, view, _ in row)
    add_legend(figure, looks | ({"truth": {"color": INK, "linewidth": 0.5}} if has_truth else {}))
    return figure


def _targets(run: Run) -> Iterator[tuple[Run, dict[str, Any]]]:
    """Each target's arrays in the first episode, and how to draw it."""
    for index, (colour, marker) in enumerate(zip(_COLOURS, _MARKERS[: run.truth.shape[2]], strict=False)):
        one = Run(run.scenario, run.scores[0], *(array[0, :, index] for array in run[2:]))
        yield one, {"color": colour, "marker": marker, "markersize": 2.4, "linewidth": 0.8}
