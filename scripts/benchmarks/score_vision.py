"""Score the saliency models on public data, beside OpenCV's MOG2. docs/vision.md describes the folder."""

import argparse
import time
from collections.abc import Callable
from functools import reduce
from operator import add
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment
from timing import counted, median

from attention_env.media import open_frames
from attention_env.vision import MotionDetector, find_blobs, precision_recall, saliency_model
from attention_env.vision.arrays import Array, Frame
from attention_env.vision.masks import read_masks

STILL_MODELS: list[tuple[str, dict[str, Any]]] = [
    ("itti", {}),
    ("itti", {"normalisation": "iterative"}),
    ("itti", {"channels": "colour"}),
    ("hsv", {}),
    ("hsv", {"channels": "sv"}),
    ("hsv", {"channels": "opponency"}),
    ("hsv", {"pyramidal": False}),
]
MATCH_RADIUS = 30  # pixels
MOG2_MIN_AREA = 200  # pixels


class Mog2:
    """OpenCV's defaults, without shadows, after a 5x5 median."""

    def __init__(self) -> None:
        self._subtractor = cv2.createBackgroundSubtractorMOG2()

    def mask(self, frame: Frame) -> Array:
        return cv2.medianBlur(self._subtractor.apply(frame), 5) == 255

    def centroids(self, frame: Frame) -> Array:
        return find_blobs(self.mask(frame), min_area=MOG2_MIN_AREA).centroids


class Ours:
    def __init__(self, **settings: Any) -> None:
        self._detect = MotionDetector(**settings)

    def mask(self, frame: Frame) -> Array:
        return self._detect(frame).mask()

    def centroids(self, frame: Frame) -> Array:
        return self._detect(frame).blobs.centroids


def average_precision(model: Callable[[Frame], Array], folder: Path) -> float:
    images = open_frames(folder / "images")
    pairs = zip(images, read_masks(folder / "masks", images), strict=True)
    return float(np.mean([precision_recall(model(image), *mask).area for image, mask in pairs]))


def pixel_f1(segment: Callable[[Frame], Array], video: Path, masks: Path, warm_up: int) -> float:
    frames = open_frames(video)
    pairs = zip(frames, read_masks(masks, frames), strict=True)
    return float(reduce(add, [precision_recall(segment(frame), *mask) for frame, mask in pairs][warm_up:]).f1[0])


def detection_f1(detect: Callable[[Frame], Array], video: Path, truth: Path, warm_up: int) -> tuple[float, float]:
    """F1 with one-to-one matches, and frames per second of CPU time, decoding included."""
    found: list[Array] = []
    job = counted(lambda: found.extend(map(detect, open_frames(video))))
    seconds = median(job, 1, clock=time.process_time, warm_up=False)
    rate = len(found) / seconds
    boxes = np.loadtxt(truth, delimiter=",")
    hits = total = 0
    for number, centroids in enumerate(found[warm_up:], warm_up + 1):
        present = boxes[boxes[:, 0] == number]
        centres = present[:, 2:4] - 1 + present[:, 4:6] / 2
        too_far = np.linalg.norm(centroids[:, None] - centres, axis=2) > MATCH_RADIUS
        hits += np.count_nonzero(~too_far[linear_sum_assignment(too_far)])
        total += len(centroids) + len(centres)
    return 2 * hits / total, rate


def main(data: Path) -> None:
    cv2.setNumThreads(1)
    print("ECSSD, mean average precision")
    for name, settings in STILL_MODELS:
        score = average_precision(saliency_model(name, **settings), data / "salient_objects")
        print(f"  {score:.3f}  {name} {settings or ''}")

    highway, bmx = data / "video/cdnet_highway", data / "video/davis_bmx_trees"
    pets = data / "video/pets09_s2l1.avi", data / "trajectories/mot/PETS09-S2L1/gt/gt.txt"
    print(f"{'':16}{'highway F1':>12}{'bmx-trees F1':>14}{'PETS09 F1':>11}{'PETS09 frames/s':>17}")
    for name, build in {"motion": Ours, "motion, thesis": lambda: Ours(preset="thesis"), "MOG2": Mog2}.items():
        fixed = pixel_f1(build().mask, highway / "input", highway / "groundtruth", warm_up=50)
        panning = pixel_f1(build().mask, bmx / "frames", bmx / "masks", warm_up=1)
        people, rate = detection_f1(build().centroids, *pets, warm_up=20)
        print(f"{name:16}{fixed:12.3f}{panning:14.3f}{people:11.3f}{rate:17.0f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA_FOLDER")
    main(parser.parse_args().data)
