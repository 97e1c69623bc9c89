"""The `track` command."""

from pathlib import Path

from attention_env.cli.bars import frame_bar


def command(
    source: Path,
    /,
    *,
    policy: str = "max-uncertainty",
    out: Path | None = None,
    video: Path | None = None,
    no_video: bool = False,
    truth: Path | None = None,
    columns: str | None = None,
    cutoff: float | None = None,
    reach: float | None = None,
    overwrite: bool = False,
) -> None:
    """Track what moves in a video or a folder of frames, measuring only where a policy looks.

    Parameters
    ----------
    source
        A video, or a folder of frames.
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
    overwrite
        Replace existing results.
    """
    from attention_env.common.errors import InputError
    from attention_env.common.output import expanded, printable
    from attention_env.live.pipeline import track_frames
    from attention_env.media import open_frames

    if video and no_video:
        raise InputError("Give either --video or --no-video, not both.")
    if columns and not truth:
        raise InputError("--columns describes the file of --truth. Give that too.")
    out, video, truth = (path and expanded(path) for path in (out, video, truth))
    frames = open_frames(source)
    out = out or Path(f"{frames.name}-tracks.txt")
    video = None if no_video else video or out.parent / f"{out.stem}.mp4"
    with frame_bar("tracking", frames.count) as advance:
        result = track_frames(
            frames,
            out,
            video=video,
            truth=truth,
            columns=columns,
            cutoff=cutoff,
            overwrite=overwrite,
            on_frame=advance,
            policy=policy,
            reach=reach,
        )
    for path in filter(None, (out, video)):
        print(f"Wrote {printable(str(path))}")
    if result.scorer:
        print(printable(result.scorer.truth.describe()))
    try:
        for name, score in result.scorer.scores().items() if result.scorer else ():
            print(f"{name:13}{round(score, 3)}")
    finally:
        if result.stopped:
            raise InputError(result.stopped)
