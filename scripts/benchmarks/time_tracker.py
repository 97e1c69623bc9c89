"""What a frame of one MOTChallenge sequence costs in `Tracker`, and in ByteTrack (see sequences.py), in one run.

python scripts/benchmarks/time_tracker.py MOT17-02-SDP
"""

import argparse
import time
from functools import partial
from pathlib import Path

import supervision
import timing
from sequences import whole_frames
from trackers import ByteTrackTracker

from attention_env import Tracker
from attention_env.live.pipeline import Footage, open_footage


def follow(footage: Footage, settings: dict, found: dict) -> int:
    """`found` keeps each look's detections from the first round on, so that cutting them out is not timed."""
    tracker = Tracker(*footage.size, fps=footage.fps, **settings)
    for frame in range(footage.length):
        if look := tracker.look():
            if frame not in found:
                found[frame] = footage.detections.seen_in(frame, look.box, footage.size)
            tracker.update(found[frame])
        _ = tracker.tracks
    return footage.length


def bytetrack(frames: list[supervision.Detections]) -> int:
    tracker = ByteTrackTracker()
    for detections in frames:
        tracker.update(detections)
    return len(frames)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sequence", type=Path)
    footage = open_footage(parser.parse_args().sequence)
    frames = [supervision.Detections(xyxy=rows[:, :4], confidence=rows[:, 4]) for rows in whole_frames(footage)]
    jobs = {"ByteTrack": partial(bytetrack, frames)}
    for settings in ({"budget": 1}, {"budget": 1 / 8}, {"reach": max(footage.size)}):
        jobs[f"Tracker, {settings}"] = partial(follow, footage, settings, {})
    seconds = timing.medians(jobs, 3, clock=time.process_time)
    for name, each in seconds.items():
        print(f"{name:30}{1000 * each:6.2f} ms a frame, {each / seconds['ByteTrack']:.2f} of ByteTrack's")


if __name__ == "__main__":
    main()
