"""Ajmal's thesis, chapter 4: precision and recall by colour space, pyramid, motion feature and way of combining."""

from argparse import Namespace
from collections.abc import Container
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure
from presenting import BLUE, GREEN, ORANGE, PINK, RED, add_legend, options, present, print_table, sheet
from saliency_clips import PAINTED_RED, RECALLS, SCENES, Footage, Model, curves, painted, recorded

from attention_env.evaluation.panels import INK, label
from attention_env.numerics.records import Array

PYRAMIDAL, FLAT = "pyramidal", "non-pyramidal"
Curves = dict[tuple[str, str], Array]  # by variant and contrast


class Study(NamedTuple):
    truth: str  # which of the painted targets are to be found
    models: dict[tuple[str, str], Model]  # by variant and contrast


def _in_colour(spaces: dict[str, str], **settings: object) -> dict[tuple[str, str], Model]:
    return {
        (name, contrast): ("hsv", {"channels": channels, "pyramidal": contrast == PYRAMIDAL, **settings})
        for name, channels in spaces.items()
        for contrast in (PYRAMIDAL, FLAT)
    }


def _in_motion(variants: dict[str, dict[str, str]]) -> dict[tuple[str, str], Model]:
    return {
        (name, contrast): ("motion", {"preset": "thesis", "contrast": contrast, **settings})
        for name, settings in variants.items()
        for contrast in (PYRAMIDAL, FLAT)
    }


STUDIES = {
    "colour space": Study(
        "all", _in_colour({"HSV": "hsv", "RGB": "rgb", "opponency": "opponency", "SV": "sv", "V": "v"})
    ),
    "known colour": Study("red", _in_colour({"HSV": "hsv", "RGB": "rgb", "HS": "hs", "SV": "sv"}, target=PAINTED_RED)),
    "motion feature": Study(
        "moving", _in_motion({cue: {"cues": cue} for cue in ("colour", "change", "flow", "background")})
    ),
    "integration": Study(
        "moving",
        _in_motion({how: {"combine": how} for how in ("sum", "product")})
        | {("our default", "neither"): ("motion", {})},
    ),
}


def measure(study: Study, footage: Footage) -> Curves:
    return dict(zip(study.models, curves(list(study.models.values()), footage), strict=True))


def draw(results: dict[str, dict[str, Curves]], sources: Container[str]) -> Figure:
    """A column for each study, with a panel for each of these sources that it was run on."""
    columns = {title: [name for name in results[title] if name in sources] for title in results}
    columns = {title: names for title, names in columns.items() if names}
    rows = max(map(len, columns.values()))
    figure, grid = sheet(rows, len(columns), (max(2.4 * len(columns), 3.2), 2.05 * rows + 0.85), sharey=True)
    for panels, (title, names) in zip(grid.T, columns.items(), strict=True):
        variants = dict.fromkeys(variant for variant, _ in STUDIES[title].models)
        colours = dict(zip(variants, (BLUE, RED, GREEN, ORANGE, PINK), strict=False))
        for spare in panels[: rows - len(names)]:
            spare.set_visible(False)
        for axes, name in zip(panels[-len(names) :], names, strict=True):
            for (variant, contrast), precision in results[title][name].items():
                width = 2.0 if colours[variant] == BLUE else 1.1  # so that the first shows beneath an equal curve
                look = {"linestyle": "--", "linewidth": 0.9} if contrast == FLAT else {"label": variant, "lw": width}
                axes.plot(RECALLS, precision, color=colours[variant], **look)
            axes.set(xlim=(0, 1), ylim=(0, 1.03), title=f"{title}\n{label(name, 28)}")
            axes.set(xlabel="recall", ylabel="precision")
            axes.label_outer()
            axes.tick_params(labelleft=True)
        tight = {"fontsize": 7, "handlelength": 1.2, "columnspacing": 0.8}
        panels[-1].legend(loc="upper center", bbox_to_anchor=(0.5, -0.27), ncols=(len(variants) + 1) // 2, **tight)
    add_legend(figure, {PYRAMIDAL: {"color": INK}, FLAT: {"color": INK, "linestyle": "--"}})
    return figure


def print_scores(title: str, scores: dict[str, Curves]) -> None:
    def pair(own: Curves, variant: str) -> str:
        return " / ".join(f"{precision.mean():.2f}" for (name, _), precision in own.items() if name == variant)

    variants = dict.fromkeys(variant for variant, _ in STUDIES[title].models)
    rows = [[variant, *(pair(own, variant) for own in scores.values())] for variant in variants]
    print_table(f"{title.capitalize()}: mean average precision, {PYRAMIDAL} / {FLAT}.", ("", *scores), rows)


def experiment(arguments: Namespace) -> list[Figure]:
    real, results = recorded(arguments.data) if arguments.data else {}, {}
    for title, study in STUDIES.items():
        # Real masks mark every salient or moving object, and never one colour.
        fitting = {n: f for n, f in real.items() if study.truth == ("moving" if f.is_video else "all")}
        sources = painted(study.truth, arguments.episodes, arguments.split) | fitting
        results[title] = {name: measure(study, footage) for name, footage in sources.items()}
        print_scores(title, results[title])
    return [draw(results, sources) for sources in (SCENES, real) if sources]


if __name__ == "__main__":
    parser = options(__doc__, episodes=6)
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="real pictures and masks: see docs/papers.md")
    present(experiment, parser, "saliency", "saliency-real")
