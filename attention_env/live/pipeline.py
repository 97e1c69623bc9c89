"""Tracking through a video or a folder of frames, and drawing the tracks: the work behind the `track` command."""

import colorsys
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from attention_env.common.output import refuse_existing, replacing
from attention_env.live.answers import Look, Track
from attention_env.live.inputs import check_number
from attention_env.live.scores import TrackScorer
from attention_env.live.tracker import Tracker
from attention_env.media import Frame, Frames, refuse_inputs, video_writer
from attention_env.scenario.truth import LONGEST

_CUTOFF = 0.04  # of the frame's longer side

_TRAIL = 25  # frames
_GAZE = (255, 255, 255)
_OUT_OF_REACH = 0.7  # of its brightness is left to what the look does not reach
_GOLDEN_TURN = 0.381966  # between the hues of successive tracks, so that no two near in number look alike


class TrackingResult(NamedTuple):
    scorer: TrackScorer | None
    stopped: str  # why the work ended early, if it did. The files then hold the frames that were done.


def track_frames(
    frames: Frames,
    out: Path,
    *,
    video: Path | None = None,
    truth: Path | None = None,
    cutoff: float | None = None,
    overwrite: bool = False,
    on_frame: Callable[[], None] = lambda: None,
    **settings: Any,
) -> TrackingResult:
    """Write MOTChallenge tracks to `out`, and any annotated `video`. `settings` are those of `Tracker`."""
    written = [out, video] if video else [out]
    refuse_inputs(written, [frames.path, *frames.files, *([truth] if truth else [])])
    refuse_existing(*written, overwrite=overwrite)
    frames.expect_motion()
    height, width = next(iter(frames)).shape[:2]
    cutoff = _CUTOFF * max(width, height) if cutoff is None else check_number("cutoff", cutoff, 0.001, LONGEST)
    scorer = TrackScorer(truth, cutoff, frames.fps) if truth else None
    tracker = Tracker(width, height, **settings)
    annotate = Annotator(tracker.spec.reach)

    with ExitStack() as stack:
        table = stack.enter_context(stack.enter_context(replacing(out)).open("w", encoding="utf-8"))
        write_picture = video and stack.enter_context(video_writer(video, frames.playing_fps, overwrite=overwrite))

        def track(index: int, frame: Frame) -> None:
            look = tracker.look(frame=frame)
            tracks = tracker.update(tracker.detect())
            table.writelines(_mot_row(index + 1, each) for each in tracks)
            if write_picture:
                write_picture(annotate(frame, look, tracks))
            if scorer:
                scorer.add(index + 1, tracks)
            on_frame()

        return TrackingResult(scorer, frames.feed(track))


def _mot_row(number: int, track: Track) -> str:
    """MOTChallenge counts frames and pixels from 1."""
    left, top = track.box[:2]
    box = f"{left + 1:.2f},{top + 1:.2f},{track.width:.2f},{track.height:.2f}"
    return f"{number},{track.id},{box},{track.confidence:.3f},-1,-1,-1\n"


class Annotator:
    """A box is bold in the frames in which its track is measured, and thin while it is predicted."""

    def __init__(self, reach: float) -> None:
        self._reach = reach
        self._trails: dict[int, deque[tuple[float, float]]] = {}

    def __call__(self, frame: NDArray[np.uint8], look: Look, tracks: list[Track]) -> NDArray[np.uint8]:
        line = max(round(max(frame.shape) / 800), 1)
        gaze, reach = (round(look.point[0]), round(look.point[1])), round(min(self._reach, 2 * max(frame.shape)))
        picture = cv2.convertScaleAbs(frame, alpha=_OUT_OF_REACH)
        cv2.copyTo(frame, cv2.circle(np.zeros(frame.shape[:2], np.uint8), gaze, reach, 1, cv2.FILLED), picture)
        cv2.drawMarker(picture, gaze, _GAZE, cv2.MARKER_CROSS, 12 * line, line)

        self._trails = {track.id: self._trails.get(track.id, deque(maxlen=_TRAIL)) for track in tracks}
        for track in tracks:
            colour = [255 * level for level in colorsys.hsv_to_rgb(track.id * _GOLDEN_TURN % 1, 0.7, 1)]
            left, top, right, bottom = map(round, track.box)
            self._trails[track.id].append((track.x, track.y))
            cv2.polylines(picture, [np.rint(self._trails[track.id]).astype(np.int32)], False, colour, line, cv2.LINE_AA)
            cv2.rectangle(picture, (left, top), (right, bottom), colour, line * (1 + track.measured))
            label_at = (left, max(top - 4 * line, 12 * line))
            cv2.putText(
                picture,
                str(track.id),
                label_at,
                cv2.FONT_HERSHEY_SIMPLEX,
                max(frame.shape) / 2000 + 0.15,
                colour,
                line,
                cv2.LINE_AA,
            )
        return np.asarray(picture, np.uint8)
