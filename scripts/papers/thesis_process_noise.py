"""Ajmal's thesis, 3.6 and 5.1.1: who is attended when the filters' noises differ, and its MSEs of 2.4 and 4.3."""

from argparse import Namespace

from matplotlib.figure import Figure
from presenting import options, present, print_table
from tracking_runs import PERCEPTIONS, Run, summary, track
from tracking_views import ellipses, figure_of, shifts

STUDIES = {
    "three-straight": "equal noise",
    "unequal-noise": "Table 3.3",
    "anisotropic-noise": "Table 3.4",
    "unequal-acceleration": "Table 3.5",
}
RULES = {  # the thesis takes the variances' sum and the ellipse's area to rank targets alike
    "max-uncertainty": {},
    "max-uncertainty by area": {"measure": "area"},
    "alternating": {"policy": "alternating"},
}
CAPTION = """MSE in px², with 95% intervals. Targets that touch merge in pixels; "apart" leaves out those episodes.
In Tables 3.3 to 3.5 alternating wins because the filter is told the wrong noise: all targets truly move at 0.2."""


def row(analytic: Run, pixels: Run) -> list[str]:
    apart = pixels.episodes(pixels.apart)
    shares = [
        " ".join(f"{share:.2f}" for share in run.shares) if len(run.truth) else "none" for run in (analytic, apart)
    ]
    return [*(summary(run.episode_mse) for run in (analytic, pixels, apart)), str(len(apart.truth)), *shares]


def experiment(arguments: Namespace) -> list[Figure]:
    runs = {
        (name, rule): [track(name, how, arguments.episodes, arguments.split, **settings) for how in PERCEPTIONS]
        for name in STUDIES
        for rule, settings in RULES.items()
        if "area" not in rule or name == "anisotropic-noise"  # round ellipses rank alike by either measure
    }
    print_table(
        CAPTION,
        ("Study", "Rule", "Analytic", "Pixels", "Pixels, apart", "Episodes apart", "Shares", "Shares, pixels apart"),
        ([STUDIES[name], rule, *row(*pair)] for (name, rule), pair in runs.items()),
    )
    figures = []
    for side in range(len(PERCEPTIONS)):
        shown = {title: runs[name, "max-uncertainty"][side] for name, title in STUDIES.items()}
        shown = {title: run.episodes([run.apart.argmax()]) for title, run in shown.items()}  # the first that is apart
        figures.append(figure_of([[(title, view, run) for title, run in shown.items()] for view in (ellipses, shifts)]))
    return figures


if __name__ == "__main__":
    present(experiment, options(__doc__, episodes=64), *(f"process-noise-{how}" for how in PERCEPTIONS))
