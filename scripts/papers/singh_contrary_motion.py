"""Singh, Maji and Mukerjee, Figure 7: the gaze stays on the one ball that moves against the others."""

from argparse import Namespace
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from presenting import BLUE, ORANGE, add_legend, options, present, print_table, sheet

from attention_env import film, load_scenario, vision
from attention_env.evaluation.panels import GREY
from attention_env.numerics.records import Array
from attention_env.scenario import Split
from attention_env.world.painting import Shot

SCENARIO = load_scenario("contrary-motion")
STARTS = int(SCENARIO.targets[0].changes[0].frame.low) + 1  # the first frame in which the contrary ball has moved
MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "conspicuity": ("conspicuity", {}),
    "conspicuity, exponent=0": ("conspicuity", {"exponent": 0}),  # all movers count alike: the paper's earlier model
    "motion": ("motion", {}),
}
CAMERAS = {"plain": {}, "textured, noisy": {"texture": 0.5, "noise": 3}}


def shots_of(camera: str, seed: int, split: Split) -> list[Shot]:
    return list(film(SCENARIO, seed, split=split, camera=CAMERAS[camera]))


def gaze_of(model: str, shots: list[Shot]) -> Array:
    """(frames, 2) px: winner-take-all with slow inhibition of return, on the model's maps."""
    name, settings = MODELS[model]
    saliency, fixate = vision.saliency_model(name, **settings), vision.WinnerTakeAll.for_video()
    maps = [saliency.coarse(shot.frame) for shot in shots]
    return vision.rescale_points(np.array([fixate(each) for each in maps]), maps[0].shape, shots[0].frame.shape) + 0.5


def fixated(gaze: Array, shots: list[Shot]) -> Array:
    """(frames,) the ball that each gaze is on: 1 for the contrary one, 2 to 7 for the others, or 0 for none."""
    return np.array([shot.owners[int(y), int(x)] for (x, y), shot in zip(gaze, shots, strict=True)])


def draw(shots: list[Shot], gazes: dict[str, Array]) -> Figure:
    figure, (panels,) = sheet(1, len(gazes), (8.6, 2.55))
    dot = {"marker": "o", "markersize": 2.6, "linestyle": ""}
    looks = {"on the contrary ball": dot | {"color": BLUE}, "elsewhere": dot | {"color": ORANGE, "marker": "s"}}
    looks["gaze path"] = {"color": GREY, "linewidth": 0.4}
    first, last = shots[0].positions, shots[-1].positions
    for axes, (model, gaze) in zip(panels, gazes.items(), strict=True):
        on, path = fixated(gaze, shots)[STARTS:] == 1, gaze[STARTS:]
        for start, end in zip(first, last, strict=True):
            axes.plot(*np.transpose([start, end]), color="#efefef", linewidth=10, solid_capstyle="round", zorder=0)
        for lane in np.unique(last[:, 1]):
            tail, tip = (440, 475) if lane == last[0, 1] else (75, 40)
            axes.annotate("", (tip, lane), (tail, lane), arrowprops={"arrowstyle": "->", "color": GREY})
        for points, look in zip((path[on], path[~on], path), looks.values(), strict=True):
            axes.plot(*points.T, **look, zorder=1 + ("marker" in look))
        axes.set(xlim=(35, 475), ylim=(420, 80), aspect="equal")
        axes.set_title(f"{model}: {on.mean():.0%}", loc="center")
        axes.set_axis_off()
    add_legend(figure, looks)
    return figure


def experiment(arguments: Namespace) -> list[Figure]:
    rows, figures = [], []
    for camera in CAMERAS:
        balls: dict[str, list[Array]] = {model: [] for model in MODELS}
        for seed in range(arguments.episodes if CAMERAS[camera] else 1):  # only the camera is random
            shots = shots_of(camera, seed, arguments.split)
            gazes = {model: gaze_of(model, shots) for model in MODELS}
            figures = figures or [draw(shots, gazes)]
            for model, gaze in gazes.items():
                balls[model].append(fixated(gaze, shots)[STARTS:])
        for model, each in balls.items():
            on, other = np.equal(each, 1).mean(axis=1), np.greater(each, 1).mean()
            rows.append([camera, model, f"{on.mean():.0%}", " ".join(f"{own:.0%}" for own in on), f"{other:.0%}"])
    print_table(
        "The share of frames, once it moves, in which the gaze is inside the contrary ball. It is one ball of seven.",
        ("Camera", "Map", "Contrary ball", "By seed", "Another ball"),
        rows,
    )
    return figures


if __name__ == "__main__":
    present(experiment, options(__doc__, episodes=3), "contrary-motion")
