"""An image, a folder of images or a video, as one stream of frames."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from attention_env.errors import InputError
from attention_env.media.images import IMAGE_SUFFIXES, Frame, read_image
from attention_env.media.video import decode_video, describe_video


@dataclass(frozen=True)
class Frames:
    """Iterate, as often as you like, for RGB uint8 frames. The images of a folder may differ in size."""

    path: Path
    count: int | None  # None if a video does not state it
    fps: float | None  # None for images
    files: tuple[Path, ...] = ()  # the images in order; empty for a video

    def __iter__(self) -> Iterator[Frame]:
        return map(read_image, self.files) if self.files else decode_video(self.path)

    @contextmanager
    def salvaged(self) -> Iterator[Iterator[Frame]]:
        """The frames up to any damage, which is raised only as the block ends: writers opened inside it finish first.

        Damage before the first frame leaves nothing to keep, and is raised at once.
        """
        damage: list[InputError] = []

        def good_frames() -> Iterator[Frame]:
            frames = iter(self)
            yield next(frames)
            try:
                yield from frames
            except InputError as error:
                damage.append(error)

        yield good_frames()
        if damage:
            raise InputError(f"{damage[0]} The results up to there were kept.") from damage[0]


def open_frames(source: str | Path) -> Frames:
    """Open a local image, video, or folder of images in natural order (`9.png` before `10.png`)."""
    path = Path(source)
    if path.is_dir():
        files = sorted((file for file in path.iterdir() if _is_image(file) and file.name[0] != "."), key=_natural_order)
        if not files:
            raise InputError(f"The folder {path} holds no images ({', '.join(IMAGE_SUFFIXES)}).")
        return Frames(path, len(files), None, tuple(files))
    if not path.is_file():
        raise InputError(f"{source} does not exist as a local file or folder.")
    if _is_image(path):
        return Frames(path, 1, None, (path,))
    return Frames(path, *describe_video(path))


def _is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def _natural_order(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"(\d+)", path.stem.casefold())
    return [int(part) if part.isdecimal() else part for part in parts], path.name
