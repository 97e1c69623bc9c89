"""The `track` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from attention_env.cli.bars import frame_bar

if TYPE_CHECKING:
    from attention_env.live.scores import TrackScorer


def command(
    source: Path | None = None,
    /,
    *,
    detections: Path | None = None,
    budget: str | None = None,
    window: str | None = None,
    policy: str | None = None,
    out: Path | None = None,
    video: Path | None = None,
    no_video: bool = False,
    truth: Path | None = None,
    columns: str | None = None,
    cutoff: float | None = None,
    reach: float | None = None,
    size: str | None = None,
    fps: float | None = None,
    settings: Annotated[list[str] | None, Parameter(name="--set")] = None,
    overwrite: bool = False,
) -> None:
    """Track stored detections, or what moves in a video, seeing only a part of each frame.

    Parameters
    ----------
    source
        A video, a folder of frames or a MOTChallenge folder.
    detections
        A detector's boxes, such as MOTChallenge's det.txt, to track in place of what moves. They need no video.
    budget
        The share of the pixels that the detector may see, such as 1/8 or 0.125.
    window
        The one size of window that the detector takes, such as 640x640.
    policy
        A bundled name, a policy file or module:name.
    out
        The tracks, in MOTChallenge format. By default, NAME-tracks.txt here.
    video
        The annotated video (.mp4, .webm or .gif). By default, an MP4 beside the tracks.
    no_video
        Write the tracks alone, which is quicker.
    truth
        Score the tracks against this file, in pixels and in any of the trajectory formats.
    columns
        The truth's columns by name or position, such as frame=1,id=2,x=3,y=4, if they are not recognised.
    cutoff
        Pixels within which a track counts as a hit. By default, 4% of the frame's longer side.
    reach
        Pixels from the gaze within which objects are measured. By default, a quarter of the longer side.
    size
        The frame's size, such as 1920x1080, for detections that come with no video and no seqinfo.ini.
    fps
        Frames a second, if the source does not state them or states them wrongly.
    settings
        KEY=VALUE for any setting of the tracker, such as slots=200 or report.min_size=0. May be repeated.
    overwrite
        Replace existing results.
    """
    from attention_env.common.errors import InputError
    from attention_env.common.output import expanded, printable
    from attention_env.live.inputs import TrackerSettings, parse_share, parse_size
    from attention_env.live.pipeline import open_footage, track_footage
    from attention_env.scenario.files import parse_changes

    if video and no_video:
        raise InputError("Give either --video or --no-video, not both.")
    if columns and not truth:
        raise InputError("--columns describes the file of --truth. Give that too.")
    source, detections, out, video, truth = (
        path and expanded(path) for path in (source, detections, out, video, truth)
    )
    changes = parse_changes(settings or (), {}, TrackerSettings)
    footage = open_footage(source, detections, parse_size("--size", size), fps)
    if footage.detections and not (budget or window or policy or reach):
        budget = "1"
    out = out or Path(f"{footage.name}-tracks.txt")
    if footage.frames and not no_video:
        video = video or out.parent / f"{out.stem}.mp4"
    for note in footage.notes:
        print(note)
    with frame_bar("tracking", footage.length) as advance:
        result = track_footage(
            footage,
            out,
            video=video,
            truth=truth,
            columns=columns,
            cutoff=cutoff,
            overwrite=overwrite,
            on_frame=advance,
            policy=policy,
            reach=reach,
            budget=parse_share("--budget", budget),
            window=parse_size("--window", window),
            **changes,
        )
    for path in filter(None, (out, video)):
        print(f"Wrote {printable(str(path))}")
    try:
        if result.scorer:
            print(printable(result.scorer.truth.describe()))
            _print_scores(result.scorer)
    finally:
        if result.stopped:
            raise InputError(result.stopped)


def _print_scores(scorer: "TrackScorer") -> None:
    from attention_env.live.scores import INSTALL_TRACKEVAL

    scores, advice = scorer.scores(), ""
    if scorer.truth.size is not None:
        try:
            scores |= scorer.box_scores()
        except ImportError:
            advice = f"For HOTA and IDF1, install TrackEval with: {INSTALL_TRACKEVAL}\n"
    for name, score in scores.items():
        print(f"{name:13}{round(score, 3)}")
    print(advice, end="")
