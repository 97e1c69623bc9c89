"""Tracking through a video or stored detections, and drawing the tracks: the work behind the `track` command."""

import colorsys
import math
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from attention_env.common.errors import InputError
from attention_env.common.output import refuse_existing, replacing
from attention_env.live.answers import Look, Track
from attention_env.live.detections import (
    SequenceInfo,
    StoredDetections,
    is_sequence,
    read_detections,
    read_sequence_info,
)
from attention_env.live.inputs import USUAL_FPS, check_number
from attention_env.live.scores import TrackScorer
from attention_env.live.tracker import Tracker
from attention_env.media import Frame, Frames, open_frames, refuse_inputs, video_writer
from attention_env.scenario.truth import LONGEST

_CUTOFF = 0.04  # of the frame's longer side
_LONGEST_PAUSE = 25  # frames; a longer one is a still or a cut, over which no velocity holds

_TRAIL = 25  # frames
_GAZE_COLOUR = (255, 255, 255)
_PIXELS_PER_LINE = 800  # of the longer side, for each pixel of a line's width
_OUT_OF_REACH = 0.7  # of its brightness is left to what the look does not reach
_GOLDEN_TURN = 0.381966  # between the hues of successive tracks, so that no two near in number look alike


class Footage(NamedTuple):
    """Frames, stored detections or both."""

    name: str
    frames: Frames | None
    detections: StoredDetections | None
    size: tuple[int, int]
    fps: float | None
    length: int | None  # frames
    notes: tuple[str, ...] = ()  # on what had to be assumed


class TrackingResult(NamedTuple):
    scorer: TrackScorer | None
    stopped: str  # why the work ended early, if it did. The files then hold the frames that were done.


def open_footage(
    source: Path | None, detections: Path | None = None, size: tuple[int, int] | None = None, fps: float | None = None
) -> Footage:
    """`source` is a video, a folder of frames or a MOTChallenge folder. `size` and `fps` overrule a `seqinfo.ini`."""
    if source and is_sequence(source):
        folders = [source]
        detections = detections or (source if (source / "det/det.txt").is_file() else None)
    elif detections:
        folders = [folder for folder in (detections, *detections.absolute().parents[:2]) if is_sequence(folder)]
    elif source:
        folders = []
    else:
        raise InputError("Give a video, a folder of frames, a MOTChallenge folder or --detections.")
    info = read_sequence_info(folders[0]) if folders else SequenceInfo()
    pictures = info.images if source is None or source in folders else source
    frames, stored = open_frames(pictures) if pictures else None, read_detections(detections) if detections else None
    name = folders[0].resolve().name if folders and pictures == info.images else None
    fps = (frames and frames.fps) or info.fps if fps is None else check_number("--fps", fps, 1e-6, 1e6)

    if frames:
        frames.expect_motion()
        height, width = next(iter(frames)).shape[:2]
        stated = size or (info.size if stored else None)
        if stated not in (None, (width, height)):
            raise InputError(f"{frames.path} is {width}x{height}, not {stated[0]}x{stated[1]} as stated.")
        return Footage(name or frames.name, frames, stored, (width, height), fps, frames.count)
    if not stored:
        raise InputError(f"{source} holds neither a folder of frames nor det/det.txt. Give a video or --detections.")
    notes, size = [], size or info.size
    if size is None:
        width, height = (max(math.ceil(edge), 1) for edge in stored.rows[:, 2:4].max(axis=0))
        size = width, height
        notes.append(f"Taking the frame to be {width}x{height}, which holds every box. --size states it.")
    if fps is None:
        notes.append(f"Taking the rate to be {USUAL_FPS:g} frames a second. --fps states it.")
    count = max(info.length or 0, int(stored.frames[-1]) + 1)
    return Footage(name or stored.path.stem, None, stored, size, fps, count, tuple(notes))


def track_footage(
    footage: Footage,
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
    frames, stored = footage.frames, footage.detections
    if video and not frames:
        raise InputError("--video draws on the frames. Give the video that the detections are of.")
    written = [out, video] if video else [out]
    read = [
        *([frames.path, *frames.files] if frames else []),
        stored.path if stored else None,
        truth,
        truth and truth / "gt/gt.txt",
    ]
    refuse_inputs(written, list(filter(None, read)))
    refuse_existing(*written, overwrite=overwrite)
    cutoff = _CUTOFF * max(footage.size) if cutoff is None else check_number("cutoff", cutoff, 0.001, LONGEST)
    scorer = TrackScorer(truth, cutoff, footage.fps, columns) if truth else None
    tracker, fps = Tracker(*footage.size, fps=footage.fps, **settings), footage.fps or 1.0
    is_round = not (stored or settings.get("budget") or settings.get("window"))
    annotate = frames and Annotator(frames, tracker.spec.reach if is_round else None)
    elapsed = last_seconds = 0.0  # frames; by the source's own clock

    with ExitStack() as stack:
        table = stack.enter_context(
            stack.enter_context(replacing(out, overwrite=overwrite)).open("w", encoding="utf-8")
        )
        if video and frames:
            rate = replace(frames, fps=footage.fps).playing_fps
            write_picture = stack.enter_context(video_writer(video, rate, overwrite=overwrite))

        def track(index: int, frame: Frame | None, seconds: float) -> None:
            nonlocal elapsed, last_seconds
            step = (seconds - last_seconds) * frames.fps if frames and frames.fps else min(index, 1)
            elapsed, last_seconds = elapsed + step, seconds
            # To a tenth of a frame: at a steady rate that makes exactly 1 of timestamps in whole milliseconds.
            dt = min(round(step, 1), _LONGEST_PAUSE) if index else 1
            look = tracker.look(dt / fps, None if stored else frame)
            if look:
                tracker.update(stored.seen_in(index, look.box, footage.size) if stored else tracker.detect())
            tracks = tracker.tracks
            table.writelines(_mot_row(index + 1, each) for each in tracks)
            if video and annotate and frame is not None:
                write_picture(annotate(frame, look, tracks))
            if scorer:
                scorer.add(tracks, elapsed / fps)
            on_frame()

        if frames:
            return TrackingResult(scorer, frames.feed_timed(track))
        for index in range(footage.length or 0):
            try:
                track(index, None, 0.0)
            except KeyboardInterrupt:
                return TrackingResult(scorer, f"Interrupted. The results of the first {index:,} frames were kept.")
        return TrackingResult(scorer, "")


def _mot_row(number: int, track: Track) -> str:
    """MOTChallenge counts frames and pixels from 1."""
    left, top = track.box[:2]
    box = f"{left + 1:.2f},{top + 1:.2f},{track.width:.2f},{track.height:.2f}"
    return f"{number},{track.id},{box},{track.confidence:.3f},-1,-1,-1\n"


class Annotator:
    """Draws the look and the tracks over a frame. A box is bold where its track is measured, and thin elsewhere."""

    def __init__(self, frames: Frames, reach: float | None) -> None:
        """With a `reach`, a look is a disc and not a box."""
        self._frames, self._reach = frames, reach
        self._trails: dict[int, deque[tuple[float, float]]] = {}

    def __call__(self, frame: Frame, look: Look | None, tracks: list[Track]) -> Frame:
        shown = self._frames.as_displayed(frame)
        scale = np.divide(shown.shape[1::-1], frame.shape[1::-1])
        line = max(round(max(shown.shape) / _PIXELS_PER_LINE), 1)
        font = (cv2.FONT_HERSHEY_SIMPLEX, max(shown.shape) / 2000 + 0.15)

        def placed(points: ArrayLike) -> Any:
            return np.rint(scale * points).astype(np.int32)

        picture, reached = cv2.convertScaleAbs(shown, alpha=_OUT_OF_REACH), np.zeros(frame.shape[:2], np.uint8)
        if look and self._reach:
            cv2.circle(reached, [*map(round, look.point)], round(min(self._reach, 2 * max(frame.shape))), 1, cv2.FILLED)
        elif look:
            reached[look.window] = 1
        cv2.copyTo(shown, self._frames.as_displayed(reached), picture)
        if look and self._reach:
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
