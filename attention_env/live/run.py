"""Tracking through a video or a folder of frames: the work behind the `track` command."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from attention_env.common.output import refuse_existing, replacing
from attention_env.live.answers import Track
from attention_env.live.inputs import check_number
from attention_env.live.pictures import Annotator
from attention_env.live.scores import Scorecard
from attention_env.live.tracker import Tracker
from attention_env.media import Frame, Frames, refuse_inputs, video_writer
from attention_env.scenario.truth import LONGEST

_CUTOFF = 0.04  # of the frame's longer side


class Outcome(NamedTuple):
    scorecard: Scorecard | None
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
) -> Outcome:
    """Write MOTChallenge tracks to `out`, and any annotated `video`. `settings` are those of `Tracker`."""
    written = [out, video] if video else [out]
    refuse_inputs(written, [frames.path, *frames.files, *([truth] if truth else [])])
    refuse_existing(*written, overwrite=overwrite)
    frames.expect_motion()
    height, width = next(iter(frames)).shape[:2]
    cutoff = _CUTOFF * max(width, height) if cutoff is None else check_number("cutoff", cutoff, 0.001, LONGEST)
    scorecard = Scorecard(truth, cutoff, frames.fps) if truth else None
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
            if scorecard:
                scorecard.add(index + 1, tracks)
            on_frame()

        return Outcome(scorecard, frames.feed(track))


def _mot_row(number: int, track: Track) -> str:
    """MOTChallenge counts frames and pixels from 1."""
    left, top = track.box[:2]
    box = f"{left + 1:.2f},{top + 1:.2f},{track.width:.2f},{track.height:.2f}"
    return f"{number},{track.id},{box},{track.confidence:.3f},-1,-1,-1\n"
