"""An episode written to a video, with no display."""

from collections.abc import Callable, Iterable
from pathlib import Path

from attention_env.drawing import Canvas, draw, natural_size
from attention_env.media import video_writer
from attention_env.playback.show import Show

Progress = Callable[[range], Iterable[int]]


def record_show(
    show: Show, path: Path, fps: float, size: tuple[int, int] | None, overwrite: bool, progress: Progress
) -> None:
    canvas = Canvas(size or natural_size(show.page(-1)))
    with video_writer(path, fps, overwrite=overwrite) as write:
        for frame in progress(range(show.frames)):
            draw(canvas, show.page(frame))
            write(canvas.picture())
