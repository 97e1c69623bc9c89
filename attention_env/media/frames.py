"""An image, a folder of images or a video, as one stream of frames."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from attention_env.common.errors import InputError
from attention_env.common.output import expanded
from attention_env.media.images import IMAGE_SUFFIXES, Frame, describe_image, read_image, read_pages
from attention_env.media.video import decode_video, describe_video

_USUAL_FPS = 25.0


@dataclass(frozen=True)
class Frames:
    """Iterate, as often as you like, for RGB uint8 frames. The images of a folder may differ in size."""

    path: Path
    count: int | None  # None if a video does not state it
    fps: float | None  # None for images
    files: tuple[Path, ...] = ()  # the images in order; empty for a video or an animation

    def __iter__(self) -> Iterator[Frame]:
        if self.files:
            return map(read_image, self.files)
        return read_pages(self.path) if _is_image(self.path) else decode_video(self.path)

    @property
    def name(self) -> str:
        """For results to be named after."""
        path = self.path.resolve()
        return path.name if path.is_dir() else path.stem

    @property
    def playing_fps(self) -> float:
        """For a video made from these frames: their own rate, if they have one that players can show."""
        return self.fps if self.fps and 0.01 <= self.fps <= 240 else _USUAL_FPS

    def feed(self, work: Callable[[int, Frame], object]) -> str:
        """Call `work` with each index and frame. Returns why it stopped early, if it did, so that writers can finish.

        A stop at the first frame leaves nothing to keep, and is raised.
        """
        done = 0
        try:
            for frame in self:
                work(done, frame)
                done += 1
        except (InputError, KeyboardInterrupt) as error:
            if not done:
                raise
            last = f", up to {self.files[done - 1].name}" if self.files else ""
            return f"{str(error) or 'Interrupted.'} The results of the first {done:,} frames were kept{last}."
        return ""

    def expect_motion(self) -> None:
        if self.count == 1:
            raise InputError(f"{self.path} is a single picture, so nothing moves. Give a video or a folder of frames.")


def open_frames(source: str | Path) -> Frames:
    """Open a local image, video, or folder of images in natural order (`9.png` before `10.png`)."""
    path = expanded(source)
    if path.is_dir():
        files = sorted((file for file in path.iterdir() if _is_image(file) and file.name[0] != "."), key=_natural_order)
        if not files:
            raise InputError(f"The folder {path} holds no images ({', '.join(IMAGE_SUFFIXES)}).")
        return Frames(path, len(files), None, tuple(files))
    if not path.is_file():
        raise InputError(f"{source} does not exist as a local file or folder.")
    if _is_image(path):
        count, fps = describe_image(path)
        return Frames(path, count, fps, (path,) if count == 1 else ())
    return Frames(path, *describe_video(path))


def _is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES and not path.is_dir()


def _natural_order(path: Path) -> tuple[list[str | Decimal], str]:
    """A name that is all one number may be a time, so that `0.25` comes before `0.5`."""
    is_time = re.fullmatch(r"\d+\.\d+", path.stem)
    parts = ["", path.stem, ""] if is_time else re.split(r"(\d+)", path.stem.casefold())
    return [Decimal(part) if index % 2 else part for index, part in enumerate(parts)], path.name
