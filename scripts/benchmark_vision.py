"""Time each saliency model against one full-frame Farnebäck flow, on one thread, in turns within one run."""

import time
from collections.abc import Callable
from itertools import pairwise

import cv2
import numpy as np

from attention_env.vision import MODELS, MotionDetector, foveate, saliency_model
from attention_env.vision.arrays import Frame

SIZES = ((500, 500), (1080, 1920))
FRAMES = 13
ROUNDS = 3
REFERENCE = "Farnebäck flow"


def clip(height: int, width: int, pan: int) -> list[Frame]:
    """Twelve balls over a texture. Under a pan its lower quarter slides faster, so that `motion` needs its flow."""
    rng = np.random.default_rng(0)
    grain = rng.integers(60, 160, (height // 10, width // 8, 3), np.uint8)
    scene = cv2.resize(grain, (width + 2 * pan * FRAMES, height), interpolation=cv2.INTER_CUBIC)
    starts, velocities = rng.uniform(0.1, 0.9, (12, 2)) * (width, height), rng.uniform(-1, 1, (12, 2)) * height / 100
    colours = rng.integers(0, 256, (12, 3)).tolist()
    frames, near = [], 3 * height // 4
    for step in range(FRAMES):
        frame = np.vstack([scene[:near, pan * step :][:, :width], scene[near:, 2 * pan * step :][:, :width]])
        for centre, colour in zip((starts + step * velocities).astype(int).tolist(), colours, strict=True):
            cv2.circle(frame, centre, height // 35, colour, cv2.FILLED, cv2.LINE_AA)
        frames.append(frame)
    return frames


def milliseconds(work: Callable[[Frame], object], frames: list[Frame]) -> float:
    """Mean CPU time for a frame, after the first."""
    work(frames[0])
    start = time.process_time()
    for frame in frames[1:]:
        work(frame)
    return 1000 * (time.process_time() - start) / (len(frames) - 1)


def farneback_milliseconds(frames: list[Frame]) -> float:
    pairs = list(pairwise(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames[:3]))
    start = time.process_time()
    for before, after in pairs:
        cv2.calcOpticalFlowFarneback(before, after, None, 0.5, 3, 15, 3, 5, 1.2, 0)
    return 1000 * (time.process_time() - start) / len(pairs)


def one_round(height: int, width: int) -> dict[str, float]:
    still, panning = clip(height, width, 0), clip(height, width, width // 150)
    times = {REFERENCE: farneback_milliseconds(still)}
    for name, model in MODELS.items():
        times[name] = milliseconds(saliency_model(name), still)
        if model.remembers:
            times[f"{name}, panning"] = milliseconds(saliency_model(name), panning)
    times["motion, thesis preset"] = milliseconds(saliency_model("motion", preset="thesis"), still)
    times["MotionDetector"] = milliseconds(MotionDetector(), still)
    times["foveate"] = milliseconds(lambda frame: foveate(frame, (width / 2, height / 2), height / 8), still)
    return times


def main() -> None:
    cv2.setNumThreads(1)
    for height, width in SIZES:
        rounds = [one_round(height, width) for _ in range(ROUNDS)]
        medians = {name: float(np.median([times[name] for times in rounds])) for name in rounds[0]}
        print(f"{f'{width}x{height}':24}{'ms':>8}{'of the flow':>14}")
        for name, cost in medians.items():
            print(f"  {name:22}{cost:8.2f}{f'1/{medians[REFERENCE] / cost:.1f}':>14}")


if __name__ == "__main__":
    main()
