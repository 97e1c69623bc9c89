"""Writing a video, in memory that does not grow with its length."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import TypeAlias, cast

import av
import numpy as np

from attention_env.common.errors import InputError
from attention_env.common.output import expanded, refuse_existing, replacing
from attention_env.media.gif import GifEncoder
from attention_env.media.images import IMAGE_SUFFIXES, Frame

Write: TypeAlias = Callable[[Frame], None]

VIDEO_SUFFIXES = (".gif", ".mp4", ".webm")

_CODECS = {
    ".mp4": ("libx264", {"crf": "22", "preset": "superfast"}),
    ".webm": ("libvpx-vp9", {"crf": "28", "b": "0", "deadline": "realtime", "cpu-used": "7"}),
}
_LONGEST_SIDE = 16_384  # pixels; H.264 stops here
_BT601 = 6  # FFmpeg converts with this matrix, and players guess another for large videos unless told


@contextmanager
def video_writer(path: str | Path, fps: float, *, overwrite: bool = False) -> Iterator[Write]:
    """Yield a function that appends one RGB uint8 frame. The file appears when the block ends without an error.

    The suffix picks the format: GIF, MP4 (H.264) or WebM (VP9). The last two need even sizes to play in a browser,
    so an odd last row or column is doubled. A GIF drops frames beyond 50 a second.
    """
    path = expanded(path)
    suffix = path.suffix.lower()
    if suffix not in VIDEO_SUFFIXES:
        raise InputError(f"Cannot write a video to {path}. End its name with one of {', '.join(VIDEO_SUFFIXES)}.")
    if not 0.01 <= fps <= 1000:
        raise InputError(f"The frame rate must lie between 0.01 and 1000 frames a second, not {fps}.")
    refuse_existing(path, overwrite=overwrite)
    shape: tuple[int, ...] | None = None

    with replacing(path) as partial, (_gif if suffix == ".gif" else _compressed)(partial, fps) as encode:

        def write(frame: Frame) -> None:
            nonlocal shape
            shape = shape or frame.shape
            _check_frame(frame, shape)
            encode(frame)

        yield write
        if shape is None:
            raise InputError(f"There were no frames to write to {path}.")


def _check_frame(frame: Frame, shape: tuple[int, ...]) -> None:
    if frame.dtype != np.uint8 or frame.shape[2:] != (3,) or not frame.size:
        raise InputError(f"A frame must be uint8 of shape (height, width, 3), not {frame.dtype} {frame.shape}.")
    if frame.shape != shape:
        raise InputError(f"A video's frames must have one size, but {frame.shape[1::-1]} follows {shape[1::-1]}.")
    if max(shape) > _LONGEST_SIDE:
        raise InputError(f"A video's sides are limited to {_LONGEST_SIDE} pixels. Scale the frames down.")


@contextmanager
def _gif(path: Path, fps: float) -> Iterator[Write]:
    with path.open("wb") as file:
        encoder = GifEncoder(file, fps)
        yield encoder.write
        encoder.finish()


@contextmanager
def _compressed(path: Path, fps: float) -> Iterator[Write]:
    codec, options = _CODECS[path.suffix.lower()]
    index_first = {"movflags": "faststart"} if codec == "libx264" else {}  # so that it plays while it downloads
    with av.open(f"file:{path}", "w", container_options=index_first) as container:
        stream = cast(av.VideoStream, container.add_stream(codec, Fraction(fps).limit_denominator(1001), options))
        stream.pix_fmt, stream.thread_type = "yuv420p", "AUTO"
        stream.codec_context.colorspace = _BT601

        def encode(frame: Frame) -> None:
            height, width = frame.shape[:2]
            if height % 2 or width % 2:
                frame = np.pad(frame, ((0, height % 2), (0, width % 2), (0, 0)), mode="edge")
            if not stream.codec_context.is_open:
                stream.height, stream.width = frame.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(frame), format="rgb24")))

        yield encode
        if stream.codec_context.is_open:
            container.mux(stream.encode(None))


def refuse_inputs(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    """Even --overwrite must not replace what is being read, or one result with another."""
    taken = {path.resolve() for path in inputs}
    for output in outputs:
        is_among_frames = output.suffix.lower() in IMAGE_SUFFIXES and output.resolve().parent in taken
        if output.resolve() in taken or is_among_frames:
            raise InputError(f"{output} is also an input or another output. Write the results somewhere else.")
        taken.add(output.resolve())
