"""Time the drawing of one frame, on one thread: python scripts/benchmarks/time_drawing.py"""

import time

import cv2
import numpy as np
from timing import counted, time_in_turns

from attention_env.drawing import Canvas, draw, natural_size
from attention_env.drawing.snapshot import USUAL_LAYERS
from attention_env.playback.episode import Playback, Playthrough
from attention_env.scenario import SHAPES, load_scenario

TARGETS = {"count": 24, "shape": SHAPES, "turn_chance": 0.01}
CROWD = {"count": 256, "radius": 4}
CASES = {
    "one pane, with its panel": (1, USUAL_LAYERS, None),
    "the scene alone": (1, USUAL_LAYERS - {"panel"}, None),
    "with the saliency map": (1, USUAL_LAYERS | {"saliency"}, None),
    "with the foveated view": (1, USUAL_LAYERS | {"foveated"}, None),
    "one pane, full HD": (1, USUAL_LAYERS, (1920, 1080)),
    "two panes": (2, USUAL_LAYERS, None),
    "four panes": (4, USUAL_LAYERS, None),
    "one pane, 256 targets": (1, USUAL_LAYERS, None, CROWD),
}


def milliseconds(canvas, pages):
    coming = iter(pages)
    jobs = {"draw": counted(lambda: draw(canvas, next(coming)))}
    return 1000 * time_in_turns(jobs, len(pages), clock=time.process_time, warm_up=False)["draw"]


def main():
    cv2.setNumThreads(1)
    print(f"{'ms of CPU time a frame':28}{'size':>11}{'median':>8}{'95%':>8}")
    for name, (panes, layers, size, *targets) in CASES.items():
        scenario = load_scenario("occluders", targets=targets or [TARGETS], frames=300)
        show = Playback(
            [Playthrough("policy", scenario, "max-uncertainty", "validation") for _ in range(panes)], 0, layers, ""
        )
        canvas = Canvas(size or natural_size(show.page(0)))
        costs = milliseconds(canvas, [show.page(frame) for frame in range(show.frames)])
        print(f"{name:28}{'{}x{}'.format(*canvas.size):>11}{np.median(costs):8.1f}{np.percentile(costs, 95):8.1f}")


if __name__ == "__main__":
    main()
