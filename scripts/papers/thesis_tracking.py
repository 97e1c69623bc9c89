"""Ajmal's thesis, 3.4 and 3.5: max-uncertainty on the eight scenarios of Table 3.1, analytically and from pixels."""

from argparse import Namespace

import numpy as np
from matplotlib.figure import Figure
from presenting import options, present, print_table
from tracking_runs import PERCEPTIONS, Run, summary, track
from tracking_views import VIEWS, figure_of

SCENARIOS = (
    *("one-straight", "three-straight", "one-projectile", "two-projectiles"),
    *("projectiles-crossing", "four-angled", "three-crossing", "two-crossing"),
)
SHOWN = "two-crossing"
FIGURES = ["tracking", *(f"tracking-{view.__name__}-{perception}" for view in VIEWS for perception in PERCEPTIONS)]


def row(analytic: Run, pixels: Run) -> list[str]:
    lost = (pixels.scores["missed"] > 0) & pixels.scores["scored"]
    switches = pixels.scores["switches"].sum(axis=1, where=pixels.scores["scored"])
    gains = [np.nanmedian(run.gain[run.scores["scored"]]) for run in (analytic, pixels)]
    return [
        *(summary(analytic.episode_mse), summary(pixels.episode_mse), f"{switches.mean():.2f}"),
        *(f"{lost.any(axis=1).sum()}, {lost[:, -1].sum()} of {len(lost)}", "{:.2f}, {:.2f}".format(*gains)),
    ]


def experiment(arguments: Namespace) -> list[Figure]:
    runs = {
        perception: {name: track(name, perception, arguments.episodes, arguments.split) for name in SCENARIOS}
        for perception in PERCEPTIONS
    }
    print_table(
        "MSE in px², with 95% intervals. From pixels it is GOSPA, in which a lost target costs 1,250 a frame.",
        ("Scenario", "Analytic", "Pixels", "Switches", "A target is lost: ever, at the end", "Median gains"),
        ([f"{n} {name}", *row(runs["analytic"][name], runs["pixels"][name])] for n, name in enumerate(SCENARIOS, 1)),
    )
    figures = [figure_of([[(f"{view.__name__}, {how}", view, runs[how][SHOWN]) for view in VIEWS] for how in runs])]
    for view in VIEWS:
        for by_name in runs.values():
            panels = [(f"{number} {name}", view, run) for number, (name, run) in enumerate(by_name.items(), 1)]
            figures.append(figure_of([panels[:4], panels[4:]]))
    return figures


if __name__ == "__main__":
    present(experiment, options(__doc__, episodes=32), *FIGURES)
