"""An image, a folder of images or a video, as one stream of frames. Damage is noticed and reported."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from attention_env.common.errors import InputError
from attention_env.common.output import expanded
from attention_env.media.images import (
    IMAGE_SUFFIXES,
    MAX_PIXELS,
    Frame,
    describe_image,
    read_image,
    read_pages,
    refuse_oversized,
    unreadable,
)

_USUAL_FPS = 25.0

# Left to itself FFmpeg also plays text files, and playlists that point at other files or at the network.
_CONTAINERS = "mov,matroska,avi,gif,mpeg,mpegts,mpegvideo,ogg,flv,asf,mxf,dv,ivf,yuv4mpegpipe,h264,hevc,m4v"
_STATE_THEIR_LENGTH = ("mov", "matroska", "flv")  # FFmpeg only estimates the length of the others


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


def describe_video(path: Path) -> tuple[int | None, float | None]:
    """The number of frames and the frames per second, where the file states them."""
    with _open(path) as container:
        stream = container.streams.video[0]
        rate = stream.average_rate or stream.guessed_rate
        return stream.frames or None, float(rate) if rate else None


def decode_video(path: Path) -> Iterator[Frame]:
    """Yield the frames upright; after the last good frame of a damaged file, raise InputError."""
    count = 0
    with _open(path) as container:
        try:
            for frame in _intact_frames(container):
                if not count:
                    display = _display_matrix(frame)
                yield _upright(frame.to_ndarray(format="rgb24"), *display)
                count += 1
            if container.format.name == "gif":
                _expect_gif_trailer(path)
        except (av.FFmpegError, EOFError) as error:
            raise InputError(f"{path} is truncated or corrupt after {count} frames.") from error
    if not count:
        raise InputError(f"{path} is truncated or empty: it holds no frames.")


@contextmanager
def _open(path: Path) -> Iterator[InputContainer]:
    options = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "file", "max_pixels": str(MAX_PIXELS)}
    try:
        container = av.open(f"file:{path}", options=options, metadata_errors="ignore")
    except PermissionError as error:
        raise InputError(f"Cannot open {path}: {error.strerror}.") from error
    except av.FFmpegError as error:
        raise InputError(f"{path} is {unreadable(path)}.") from error
    with container:
        if "mif1" in container.metadata.get("compatible_brands", ""):  # FFmpeg would show one of its tiles
            raise InputError(f"{path} is a HEIF photo, which cannot be read. Convert it to JPEG or PNG.")
        if not container.streams.video or container.streams.video[0].codec_context is None:
            raise InputError(f"{path} holds no video that can be decoded.")
        stream = container.streams.video[0]
        refuse_oversized(path, stream.width, stream.height)
        stream.thread_type = "AUTO"
        yield container


def _display_matrix(frame: av.VideoFrame) -> list[int]:
    """(a, b, c, d), by which a player shows the pixel (x, y) at (ax + cy, bx + dy)."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    return [1, 0, 0, 1] if matrix is None else np.frombuffer(bytes(matrix), np.int32)[[0, 1, 3, 4]].tolist()


def _upright(picture: NDArray[Any], a: int, b: int, c: int, d: int) -> Frame:
    if abs(b) > abs(a):
        picture, a, d = cv2.transpose(picture), c, b
    if a < 0 or d < 0:
        picture = cv2.flip(picture, -1 if a < 0 and d < 0 else int(a < 0))
    return np.ascontiguousarray(picture)


def _intact_frames(container: InputContainer) -> Iterator[av.VideoFrame]:
    """FFmpeg ends a cut file as it ends a whole one, so raise EOFError if it stops short of its stated length."""
    stream = container.streams.video[0]
    reached = 0.0  # seconds, over all streams: the sound may outlast the picture
    for packet in container.demux():
        if packet.is_corrupt:
            yield from stream.decode(None)
            raise EOFError
        start = packet.dts if packet.pts is None else packet.pts
        if start is not None and packet.time_base:
            reached = max(reached, float((start + (packet.duration or 0)) * packet.time_base))
        if packet.stream is stream:
            yield from stream.decode(packet)
    if reached < _stated_seconds(container) - max(0.1, 1.5 / float(stream.average_rate or 1)):
        raise EOFError


def _stated_seconds(container: InputContainer) -> float:
    stream, kind = container.streams.video[0], container.format.name
    if kind == "avi":  # its duration is rescaled to the bytes that are left, but its frame count is not
        return stream.frames * float(stream.time_base or 0)
    return (container.duration or 0) / av.time_base if kind.startswith(_STATE_THEIR_LENGTH) else 0.0


def _expect_gif_trailer(path: Path) -> None:
    """A GIF states no length, but its last byte marks the end."""
    with path.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        if file.read() != b";":
            raise EOFError
