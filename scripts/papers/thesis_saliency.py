"""Ajmal's thesis, chapter 4: precision and recall by colour space, pyramid, motion feature and way of combining."""

from argparse import Namespace
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure
from presenting import BLUE, GREEN, ORANGE, PINK, RED, SKY, add_legend, options, present, print_table, sheet
from saliency_clips import PAINTED_RED, RECALLS, SCENES, Footage, Model, curves, painted, recorded

from attention_env.evaluation.panels import INK, label
from attention_env.jit import Array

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


def draw(results: dict[str, dict[str, Curves]], sources: list[str]) -> Figure:
    """A column for each study, and a row for each source."""
    figure, grid = sheet(len(sources), len(results), (9.6, 2.05 * len(sources) + 0.85), sharex=True, sharey=True)
    for column, (title, by_source) in zip(grid.T, results.items(), strict=True):
        variants = dict.fromkeys(variant for variant, _ in STUDIES[title].models)
        colours = dict(zip(variants, (BLUE, RED, GREEN, ORANGE, PINK, SKY), strict=False))
        for axes, source in zip(column, sources, strict=True):
            axes.set_visible(source in by_source)
            for (variant, contrast), precision in by_source.get(source, {}).items():
                look = {"linestyle": "--", "linewidth": 0.9} if contrast == FLAT else {"label": variant}
                if colours[variant] == BLUE and contrast != FLAT:
                    look["linewidth"] = 2.2  # so that it shows beneath an equal curve
                axes.plot(RECALLS, precision, color=colours[variant], **look)
            axes.set(
                xlim=(0, 1), ylim=(0, 1.03), title=f"{title}\n{label(source, 28)}", xlabel="recall", ylabel="precision"
            )
            axes.label_outer()
        if shown := [axes for axes in column if axes.get_visible()]:
            shown[-1].tick_params(labelbottom=True)
            shown[-1].set_xlabel("recall")
            shown[-1].legend(
                loc="upper center",
                bbox_to_anchor=(0.5, -0.27),
                ncols=3 if len(variants) > 4 else 2,
                fontsize=7,
                handlelength=1.2,
                columnspacing=0.8,
            )
    add_legend(figure, {PYRAMIDAL: {"color": INK}, FLAT: {"color": INK, "linestyle": "--"}})
    return figure


def experiment(arguments: Namespace) -> list[Figure]:
    real, results = recorded(arguments.data) if arguments.data else {}, {}
    for title, study in STUDIES.items():
        # Real masks mark every salient or moving object, and never one colour.
        fitting = {n: f for n, f in real.items() if study.truth == ("moving" if f.is_video else "all")}
        sources = painted(study.truth, arguments.episodes, arguments.split) | fitting
        results[title] = scores = {name: measure(study, footage) for name, footage in sources.items()}
        print_table(
            f"{title.capitalize()}: mean average precision, {PYRAMIDAL} / {FLAT}.",
            ("", *scores),
            (
                [
                    variant,
                    *(
                        " / ".join(f"{c.mean():.2f}" for (v, _), c in own.items() if v == variant)
                        for own in scores.values()
                    ),
                ]
                for variant in dict.fromkeys(variant for variant, _ in study.models)
            ),
        )
    return [draw(results, list(sources)) for sources in (SCENES, real) if sources]


if __name__ == "__main__":
    parser = options(__doc__, episodes=6)
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="real pictures and masks: see docs/papers.md")
    present(experiment, parser, "saliency", "saliency-real")
