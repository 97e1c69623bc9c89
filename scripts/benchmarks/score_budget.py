"""The tables and the plot of docs/live.md: HOTA on real detections, against the detector's share of the pixels.

    python scripts/benchmarks/score_budget.py FOLDER [--plot docs/figures/budget.png]

FOLDER holds MOTChallenge sequences, each with gt/gt.txt, det/det.txt and seqinfo.ini. It needs TrackEval
(pip install --no-deps trackeval). norfair is scored too if it can be imported: see sequences.py.
"""

import argparse
from importlib.util import find_spec
from pathlib import Path

import matplotlib
import numpy as np
import sequences
from matplotlib.figure import Figure

from attention_env.evaluation.panels import FAINT, STYLE
from attention_env.live.pipeline import Footage
from attention_env.live.scores import TrackScorer

PERIODS = (1, 4, 8, 16)  # the budget is one over each
SHARES = ["All" if k == 1 else f"1/{k}" for k in PERIODS]
METHODS = {
    "Tracker, choosing windows": sequences.attending,
    "Tracker, skipping frames": sequences.skipping,
    "norfair, skipping frames": sequences.norfair,
}
COLOURS = ("#0072B2", "#E69F00", "#777777")


def score(folder: Path, footage: Footage, method, k: int) -> tuple[float, float]:
    """HOTA and IDF1, in per cent."""
    scorer = TrackScorer(folder, cutoff=1)
    for tracks in method(footage, k):
        scorer.add(tracks)
    scores = scorer.box_scores(excuse_distractors=False)
    return 100 * scores["hota"], 100 * scores["idf1"]


def print_table(header: list[str], rows: list[list[str]]) -> None:
    print(*(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]), "", sep="\n")


def plot(scores: dict[str, np.ndarray], path: Path) -> None:
    with matplotlib.rc_context(STYLE):
        figure = Figure((5.2, 3), layout="constrained")
        axes = figure.subplots()
        for (name, each), colour in zip(scores.items(), COLOURS, strict=False):
            axes.plot(PERIODS, each[..., 0].mean(axis=1), "o-", color=colour, markersize=4, label=name)
        axes.set_xscale("log", base=2)
        axes.set_xticks(PERIODS, SHARES)
        axes.set(xlabel="The detector's share of the pixels", ylabel="Mean HOTA", title="Accuracy against budget")
        axes.grid(axis="y", color=FAINT)
        axes.legend(loc="lower left")
        figure.savefig(path, dpi=150, metadata={"Software": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    footages = sequences.load(options.folder)
    scores = {  # (periods, sequences, 2)
        name: np.array([[score(*each, method, k) for each in footages.items()] for k in PERIODS])
        for name, method in METHODS.items()
        if method is not sequences.norfair or find_spec("norfair")
    }
    means = {name: [f"{hota:.1f} ({idf1:.1f})" for hota, idf1 in each.mean(axis=1)] for name, each in scores.items()}
    print_table(["HOTA (IDF1)", *SHARES], [[name, *cells] for name, cells in means.items()])

    windows, skips = (each[1:, :, 0].T for each in list(scores.values())[:2])
    gains = [
        [folder.name, *(f"{gain:+.1f}" for gain in row)] for folder, row in zip(footages, windows - skips, strict=True)
    ]
    print_table(["HOTA that windows add to skipping", *SHARES[1:]], gains)
    if options.plot:
        plot(scores, options.plot)


if __name__ == "__main__":
    main()
