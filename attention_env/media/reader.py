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
_WIDEST_PIXEL = 8  # times its height, or the reverse; a file that claims more has a damaged header

# Left to itself FFmpeg also plays text files, and playlists that point at other files or at the network.
_CONTAINERS = "mov,matroska,avi,gif,mpeg,mpegts,mpegvideo,ogg,flv,asf,mxf,dv,ivf,yuv4mpegpipe,h264,hevc,m4v"
_STATE_THEIR_LENGTH = ("mov", "matroska", "flv")  # FFmpeg only estimates the length of the others
_MISSTATE_THEIR_RATE = ("avi", "h264", "hevc")  # their average rate is a default, or counts empty packets


@dataclass(frozen=True)
class Frames:
    """Iterate, as often as you like, for RGB uint8 frames. The images of a folder may differ in size."""

    path: Path
    count: int | None  # None if a video does not state it
    fps: float | None  # None for images
    files: tuple[Path, ...] = ()  # the images in order; empty for a video or an animation
    pixel_aspect: float = 1.0  # a pixel's width over its height, as a player shows it

    def __iter__(self) -> Iterator[Frame]:
        return (frame for frame, _ in self.timed())

    def timed(self) -> Iterator[tuple[Frame, float]]:
        """Each frame, and its seconds since the first. Without timestamps, frames follow at the usual rate."""
        stamped: Iterator[tuple[Frame, float | None]]
        if self.files:
            stamped = ((read_image(file), None) for file in self.files)
        else:
            stamped = read_pages(self.path) if _is_image(self.path) else _decode_video(self.path)
        usual = 1 / (self.fps or _USUAL_FPS)
        seconds, last_stamp = -usual, None
        for frame, stamp in stamped:
            if stamp is None or last_stamp is None or stamp <= last_stamp:  # in joined clips the clock starts again
                seconds += usual
            else:
                seconds += stamp - last_stamp
            last_stamp = stamp
            yield frame, seconds

    def as_displayed(self, picture: Frame) -> Frame:
        """A frame, or any picture of its size, stretched as a player would stretch it if its pixels are not square."""
        if self.pixel_aspect == 1:
            return picture
        height, width = picture.shape[:2]
        size = round(width * max(self.pixel_aspect, 1)), round(height / min(self.pixel_aspect, 1))
        return np.asarray(cv2.resize(picture, size), np.uint8)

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
        return self.feed_timed(lambda index, frame, _: work(index, frame))

    def feed_timed(self, work: Callable[[int, Frame, float], object]) -> str:
        """As `feed`, with each frame's seconds as a third argument."""
        done = 0
        try:
            for frame, seconds in self.timed():
                work(done, frame, seconds)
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
    return _describe_video(path)


def _is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES and not path.is_dir()


def _natural_order(path: Path) -> tuple[list[str | Decimal], str]:
    """A name that is all one number may be a time, so that `0.25` comes before `0.5`."""
    is_time = re.fullmatch(r"\d+\.\d+", path.stem)
    parts = ["", path.stem, ""] if is_time else re.split(r"(\d+)", path.stem.casefold())
    return [Decimal(part) if index % 2 else part for index, part in enumerate(parts)], path.name


def _describe_video(path: Path) -> Frames:
    with _open(path) as container:
        stream = container.streams.video[0]
        rate = stream.average_rate or stream.guessed_rate
        if container.format.name in _MISSTATE_THEIR_RATE:
            rate = stream.guessed_rate or rate
        return Frames(path, stream.frames or None, float(rate) if rate else None, (), _pixel_aspect(container))


def _pixel_aspect(container: InputContainer) -> float:
    """Of the upright frames: a quarter turn makes wide pixels tall."""
    aspect = float(container.streams.video[0].sample_aspect_ratio or 1)
    if aspect == 1 or not 1 / _WIDEST_PIXEL <= aspect <= _WIDEST_PIXEL:
        return 1.0
    try:
        a, b, _, _ = _display_matrix(next(container.decode(video=0)))
    except (av.FFmpegError, StopIteration):  # damage is reported when the frames are read
        return aspect
    return 1 / aspect if abs(b) > abs(a) else aspect


def _decode_video(path: Path) -> Iterator[tuple[Frame, float | None]]:
    """Yield the upright frames and their timestamps in seconds. Damage raises InputError after the good frames."""
    count = 0
    with _open(path) as container:
        try:
            for frame in _intact_frames(container):
                if not count:
                    display = _display_matrix(frame)
                yield _upright(frame.to_ndarray(format="rgb24"), *display), _timestamp(container, frame)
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


def _timestamp(container: InputContainer, frame: av.VideoFrame) -> float | None:
    """AVI stores no presentation times, and those that FFmpeg makes up for it come out of order."""
    ticks, tick = frame.dts if container.format.name == "avi" else frame.pts, container.streams.video[0].time_base
    return None if ticks is None or tick is None else float(ticks * tick)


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
