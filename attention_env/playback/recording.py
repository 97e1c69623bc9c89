"""An episode written to a video, with no display."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from attention_env.drawing import Canvas, draw, natural_size
from attention_env.media import video_writer
from attention_env.playback.show import Show

# Given the number of frames, a block that yields a function to call after each.
Progress = Callable[[int], AbstractContextManager[Callable[[], None]]]


def record_show(
    show: Show, path: Path, fps: float, size: tuple[int, int] | None, overwrite: bool, progress: Progress | None
) -> None:
    canvas = Canvas(size or natural_size(show.page(-1)))
    bar = progress(show.frames) if progress else nullcontext(lambda: None)
    with video_writer(path, fps, overwrite=overwrite) as write, bar as advance:
        for frame in range(show.frames):
            draw(canvas, show.page(frame))
            write(canvas.picture())
            advance()
