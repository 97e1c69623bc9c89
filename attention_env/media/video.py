"""Decoding a video file, and noticing when it is damaged."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from attention_env.errors import InputError
from attention_env.media.images import MAX_PIXELS, Frame, refuse_oversized

# Left to itself FFmpeg also plays text files, and playlists that point at other files or at the network.
_CONTAINERS = "mov,matroska,avi,gif,mpeg,mpegts,mpegvideo,ogg,flv,asf,mxf,dv,ivf,yuv4mpegpipe,h264,hevc,m4v"
_STATE_THEIR_LENGTH = ("mov", "matroska", "flv")  # FFmpeg only estimates the length of the others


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
                yield np.ascontiguousarray(np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90)))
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
        raise InputError(f"{path} is corrupt, truncated, or neither a video nor an image.") from error
    with container:
        if not container.streams.video or container.streams.video[0].codec_context is None:
            raise InputError(f"{path} holds no video that can be decoded.")
        stream = container.streams.video[0]
        refuse_oversized(path, stream.width, stream.height)
        yield container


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
