"""MOTChallenge sequences played to `Tracker` under a budget, and to other trackers on every k-th frame.

The peers need: pip install --no-deps --target peers norfair trackers supervision defusedxml pydeprecate pyyaml
requests tqdm, and then `peers` on PYTHONPATH. Their own requirements would replace this project's OpenCV and NumPy.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from attention_env import Tracker
from attention_env.live import Track
from attention_env.live.pipeline import Footage, open_footage

Answers = Iterator[list[Track]]  # for each frame


def load(folder: Path) -> dict[Path, Footage]:
    found = sorted(info.parent for info in folder.glob("*/seqinfo.ini"))
    if not found:
        raise SystemExit(f"{folder} holds no MOTChallenge sequences.")
    return {sequence: open_footage(sequence) for sequence in found}


def whole_frames(footage: Footage) -> list[np.ndarray]:
    return [footage.detections.seen_in(frame, (0, 0, *footage.size), footage.size) for frame in range(footage.length)]


def attending(footage: Footage, k: int, **settings) -> Answers:
    tracker = Tracker(*footage.size, fps=footage.fps, budget=1 / k, **settings)
    for frame in range(footage.length):
        if look := tracker.look():
            tracker.update(footage.detections.seen_in(frame, look.box, footage.size))
        yield tracker.tracks


def skipping(footage: Footage, k: int) -> Answers:
    return attending(footage, k, window=footage.size)


def norfair(footage: Footage, k: int) -> Answers:
    """With the settings that scored best at each k, of those tried on the sequences of docs/live.md."""
    from norfair import Detection
    from norfair import Tracker as Norfair
    from norfair.filter import FilterPyKalmanFilterFactory

    reach = (2 if k <= 4 else 1.4) * footage.size[0] * min(0.056 + 0.011 * k, 0.2)
    distance, threshold, delay = ("iou", 0.9, 1) if k == 1 else ("euclidean", reach, 0)
    tracker = Norfair(
        distance, threshold, max(30, 3 * k), delay, filter_factory=FilterPyKalmanFilterFactory(R=16, Q=0.3, P=16)
    )
    for frame, rows in enumerate(whole_frames(footage)):
        sure = [Detection(row[:4].reshape(2, 2), data=frame) for row in rows[rows[:, 4] > 0.5]]
        objects = tracker.update(None if frame % k else sure, period=k)
        yield [_track(each.id, each.estimate.ravel()) for each in objects if each.last_detection.data > frame - k]


def _track(number: int, box: np.ndarray) -> Track:
    return Track(number, *(box[:2] + box[2:]) / 2, 0, 0, *(box[2:] - box[:2]).clip(0), 0, 0, 1, True)
