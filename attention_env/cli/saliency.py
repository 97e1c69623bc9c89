"""The `saliency` command."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from attention_env.cli.bars import frame_bar


def command(
    source: Path,
    /,
    *,
    model: str = "itti",
    settings: Annotated[list[str] | None, Parameter(name="--set")] = None,
    out: Path | None = None,
    overlay: bool = False,
    scanpath: Path | None = None,
    fixations: int = 5,
    masks: Path | None = None,
    warm_up: int = 0,
    overwrite: bool = False,
) -> None:
    """Write the saliency maps or the scanpath of an image, a folder of images or a video.

    Parameters
    ----------
    source
        An image, a folder of images or a video.
    model
        itti and hsv look at each frame alone; motion and conspicuity compare frames.
    settings
        One of the model's settings as KEY=VALUE, such as channels=colour. May be repeated.
    out
        Where the maps go: an image, a video (.mp4, .webm, .gif) or a folder. By default, NAME-saliency here.
    overlay
        Draw each map, and any scanpath, over its frame.
    scanpath
        Write the fixations to this CSV file.
    fixations
        How many for each still image. A video gets one for each frame.
    masks
        Print precision-recall scores against this mask, or folder or video of masks.
    warm_up
        Leave this many frames at the start out of the scores.
    overwrite
        Replace existing results.
    """
    from attention_env.common.errors import InputError
    from attention_env.common.output import expanded, printable
    from attention_env.common.settings import parse_assignment
    from attention_env.media import open_frames
    from attention_env.vision import saliency_model
    from attention_env.vision.pipeline import run_saliency

    saliency = saliency_model(model, **dict(map(parse_assignment, settings or ())))
    out, scanpath, masks = (path and expanded(path) for path in (out, scanpath, masks))
    frames = open_frames(source)
    with frame_bar(model, frames.count) as advance:
        written, scorer, stopped = run_saliency(
            saliency,
            frames,
            out=out,
            overlay=overlay,
            scanpath_file=scanpath,
            fixations=fixations,
            masks=masks,
            warm_up=warm_up,
            overwrite=overwrite,
            on_frame=advance,
        )
    for path in written:
        print(f"Wrote {printable(str(path))}")
    if scorer:
        print(f"{'frames scored':19}{scorer.frames}")
        for name, score in scorer.scores().items():
            print(f"{name:19}{score:.3f}")
    if stopped:
        raise InputError(stopped)
