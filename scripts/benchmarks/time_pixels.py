"""Time a pixel step against one full-frame Farnebäck flow and, given the data, the video commands. CPU time."""

import argparse
import tempfile
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import gymnasium as gym
import numpy as np
from compare_perceptions import HARSH
from score_vision import Mog2, detection_f1
from time_vision import REFERENCE, farneback, print_beside_the_flow
from timing import Job, counted, median

import attention_env
from attention_env.live.pipeline import open_footage, track_footage
from attention_env.media import open_frames, video_writer
from attention_env.vision import resize, saliency_model
from attention_env.vision.pipeline import run_saliency

CASES: dict[str, dict[str, Any]] = {
    "three-straight": {"scenario": "three-straight"},
    "occluders": {"scenario": "occluders"},
    "occluders, harsh camera": {"scenario": "occluders", "camera": HARSH},
    "occluders, with image": {"scenario": "occluders", "image": True},
    "flocks (fovea)": {"scenario": "flocks"},
    "plaza (fovea)": {"scenario": "plaza"},
    "plaza, harsh, with image": {"scenario": "plaza", "camera": HARSH, "image": True},
}
HD_FRAMES = 150


def episode_of(**options: Any) -> Job:
    """An episode of a single environment, its reset and the policy included."""
    env = gym.make("attention_env/Attention-v0", perception="pixels", **options)
    policy = attention_env.load_policy("max-uncertainty", env)

    def episode() -> int:
        observation, _ = env.reset(seed=0)
        steps, truncated = 0, False
        while not truncated:
            observation, _, _, truncated, _ = env.step(policy.predict(observation)[0])
            steps += 1
        return steps

    return episode


def print_steps() -> None:
    frames = [shot.frame for shot in islice(attention_env.film("occluders", camera=HARSH), 2)]
    episodes = {name: episode_of(**options) for name, options in CASES.items()}
    print_beside_the_flow("500x500", {REFERENCE: farneback(frames)} | episodes)


def frame_rate(count: int, work: Callable[[], object]) -> float:
    return 1 / median(counted(work, count), 1, clock=time.process_time, warm_up=False)


def print_tracking(data: Path) -> None:
    video, truth = data / "video/pets09_s2l1.avi", data / "trajectories/mot/PETS09-S2L1/gt/gt.txt"
    tracker = attention_env.Tracker(8, 8)
    tracker.look(frame=np.zeros((8, 8, 3), np.uint8))
    tracker.update(tracker.detect())  # so that no compiling is timed
    with tempfile.TemporaryDirectory() as name:
        folder, pets, itti = Path(name), open_frames(video), saliency_model("itti")
        with video_writer(folder / "hd.mp4", 30) as write:
            for frame in islice(pets, HD_FRAMES):
                write(resize(frame, (1080, 1920)))
        hd = open_frames(folder / "hd.mp4")
        jobs = {
            "track, no video": (pets.count, lambda: track_footage(open_footage(pets.path), folder / "a.txt")),
            "1080p: reading": (HD_FRAMES, lambda: sum(1 for _ in hd)),
            "1080p: track, no video": (HD_FRAMES, lambda: track_footage(open_footage(hd.path), folder / "b.txt")),
            "1080p: track": (
                HD_FRAMES,
                lambda: track_footage(open_footage(hd.path), folder / "c.txt", video=folder / "c.mp4"),
            ),
            "1080p: saliency, scanpath": (HD_FRAMES, lambda: run_saliency(itti, hd, scanpath_file=folder / "d.csv")),
            "1080p: saliency, overlay": (HD_FRAMES, lambda: run_saliency(itti, hd, out=folder / "e.mp4", overlay=True)),
        }
        print(f"{'PETS09, decoding included':28}{'frames/s':>8}")
        print(f"  {'MOG2 blobs':26}{detection_f1(Mog2().centroids, video, truth, warm_up=20)[1]:8.0f}")
        for job, timed in jobs.items():
            print(f"  {job:26}{frame_rate(*timed):8.0f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", metavar="DATA_FOLDER", help="as docs/vision.md describes it")
    data = parser.parse_args().data
    cv2.setNumThreads(1)
    print_steps()
    if data:
        print_tracking(data)
