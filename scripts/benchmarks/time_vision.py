"""Time each saliency model against one full-frame Farnebäck flow, on one thread, in turns within one run."""

import time
from collections.abc import Callable

import cv2
import numpy as np
from timing import Job, counted, medians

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


def playing(work: Callable[[Frame], object], frames: list[Frame]) -> Job:
    """Forth and back, so that a model with a memory meets no cut when the job is repeated."""
    loop = frames[1:] + frames[-2::-1]

    def job() -> int:
        for frame in loop:
            work(frame)
        return len(loop)

    return job


def farneback(frames: list[Frame]) -> Job:
    before, after = (cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames[:2])
    return counted(lambda: cv2.calcOpticalFlowFarneback(before, after, None, 0.5, 3, 15, 3, 5, 1.2, 0))


def print_beside_the_flow(title: str, jobs: dict[str, Job]) -> None:
    """CPU time for a frame. One of the jobs is the REFERENCE."""
    seconds = medians(jobs, ROUNDS, clock=time.process_time)
    print(f"{title:28}{'ms':>8}{'of the flow':>14}")
    for name, cost in seconds.items():
        print(f"  {name:26}{1000 * cost:8.2f}{f'1/{seconds[REFERENCE] / cost:.1f}':>14}")


def jobs_of(height: int, width: int) -> dict[str, Job]:
    still, panning = clip(height, width, 0), clip(height, width, width // 150)
    jobs = {REFERENCE: farneback(still)}
    for name, model in MODELS.items():
        jobs[name] = playing(saliency_model(name), still)
        if model.is_temporal:
            jobs[f"{name}, panning"] = playing(saliency_model(name), panning)
    jobs["motion, thesis preset"] = playing(saliency_model("motion", preset="thesis"), still)
    jobs["MotionDetector"] = playing(MotionDetector(), still)
    jobs["foveate"] = playing(lambda frame: foveate(frame, (width / 2, height / 2), height / 8), still)
    return jobs


if __name__ == "__main__":
    cv2.setNumThreads(1)
    for height, width in SIZES:
        print_beside_the_flow(f"{width}x{height}", jobs_of(height, width))
