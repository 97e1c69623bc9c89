"""Tracking through a video or a folder of frames, and drawing the tracks: the work behind the `track` command."""

import colorsys
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from attention_env.common.output import refuse_existing, replacing
from attention_env.live.answers import Look, Track
from attention_env.live.inputs import check_number
from attention_env.live.scores import TrackScorer
from attention_env.live.tracker import Tracker
from attention_env.media import Frame, Frames, refuse_inputs, video_writer
from attention_env.scenario.truth import LONGEST

_CUTOFF = 0.04  # of the frame's longer side
_LONGEST_PAUSE = 25  # frames; a longer one is a still or a cut, over which no velocity holds

_TRAIL = 25  # frames
_GAZE_COLOUR = (255, 255, 255)
_PIXELS_PER_LINE = 800  # of the longer side, for each pixel of a line's width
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
    columns: str | None = None,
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
    scorer = TrackScorer(truth, cutoff, frames.fps, columns) if truth else None
    tracker = Tracker(width, height, **settings)
    annotate = Annotator(frames, tracker.spec.reach)
    last_seconds = 0.0

    with ExitStack() as stack:
        table = stack.enter_context(
            stack.enter_context(replacing(out, overwrite=overwrite)).open("w", encoding="utf-8")
        )
        write_picture = video and stack.enter_context(video_writer(video, frames.playing_fps, overwrite=overwrite))

        def track(index: int, frame: Frame, seconds: float) -> None:
            nonlocal last_seconds
            # In frames, to a tenth: at a steady rate that makes exactly 1 of timestamps in whole milliseconds.
            dt = round((seconds - last_seconds) * frames.fps, 1) if frames.fps and index else 1
            look, last_seconds = tracker.look(min(dt, _LONGEST_PAUSE), frame), seconds
            tracks = tracker.update(tracker.detect())
            table.writelines(_mot_row(index + 1, each) for each in tracks)
            if write_picture:
                write_picture(annotate(frame, look, tracks))
            if scorer:
                scorer.add(tracks, seconds)
            on_frame()

        return TrackingResult(scorer, frames.feed_timed(track))


def _mot_row(number: int, track: Track) -> str:
    """MOTChallenge counts frames and pixels from 1."""
    left, top = track.box[:2]
    box = f"{left + 1:.2f},{top + 1:.2f},{track.width:.2f},{track.height:.2f}"
    return f"{number},{track.id},{box},{track.confidence:.3f},-1,-1,-1\n"


class Annotator:
    """Draws the look and the tracks over a frame. A box is bold where its track is measured, and thin elsewhere."""

    def __init__(self, frames: Frames, reach: float) -> None:
        self._frames, self._reach = frames, reach
        self._trails: dict[int, deque[tuple[float, float]]] = {}

    def __call__(self, frame: Frame, look: Look, tracks: list[Track]) -> Frame:
        shown = self._frames.as_displayed(frame)
        scale = np.divide(shown.shape[1::-1], frame.shape[1::-1])
        line = max(round(max(shown.shape) / _PIXELS_PER_LINE), 1)
        font = (cv2.FONT_HERSHEY_SIMPLEX, max(shown.shape) / 2000 + 0.15)

        def placed(points: ArrayLike) -> Any:
            return np.rint(scale * points).astype(np.int32)

        reach = round(min(self._reach, 2 * max(frame.shape)))
        reached = cv2.circle(np.zeros(frame.shape[:2], np.uint8), [*map(round, look.point)], reach, 1, cv2.FILLED)
        picture = cv2.convertScaleAbs(shown, alpha=_OUT_OF_REACH)
        cv2.copyTo(shown, self._frames.as_displayed(np.asarray(reached)), picture)
        cv2.drawMarker(picture, placed(look.point), _GAZE_COLOUR, cv2.MARKER_CROSS, 12 * line, line)

        self._trails = {track.id: self._trails.get(track.id, deque(maxlen=_TRAIL)) for track in tracks}
        for track in tracks:
            colour = [255 * level for level in colorsys.hsv_to_rgb(track.id * _GOLDEN_TURN % 1, 0.7, 1)]
            (left, top), (right, bottom) = placed([track.box[:2], track.box[2:]]).tolist()
            self._trails[track.id].append((track.x, track.y))
            cv2.polylines(picture, [placed(self._trails[track.id])], False, colour, line, cv2.LINE_AA)
            cv2.rectangle(picture, (left, top), (right, bottom), colour, 2 * line if track.measured else line)
            cv2.putText(
                picture, str(track.id), (left, max(top - 4 * line, 12 * line)), *font, colour, line, cv2.LINE_AA
            )
        return np.asarray(picture, np.uint8)
