"""Writing a video, in memory that does not grow with its length."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, TypeAlias, cast

import av
import cv2
import numpy as np
from av.container import OutputContainer
from av.filter.context import FilterContext

from attention_env.common.errors import InputError
from attention_env.common.output import expanded, refuse_existing, replacing
from attention_env.media.images import IMAGE_SUFFIXES, Frame

Write: TypeAlias = Callable[[Frame], None]

VIDEO_SUFFIXES = (".gif", ".mp4", ".webm")

_CODECS = {
    ".mp4": ("libx264", {"crf": "22", "preset": "superfast"}),
    ".webm": ("libvpx-vp9", {"crf": "28", "b": "0", "deadline": "realtime", "cpu-used": "7"}),
}
_LONGEST_SIDE = 16_384  # pixels; H.264 stops here
_FASTEST_GIF = 50  # frames a second; browsers slow anything faster to 10
_PALETTE_FRAMES = 100  # spread over the video; counting every frame's colours would take ever more memory
_FLICKER = 4.0  # grey levels, too few to see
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

    with (
        replacing(path, overwrite=overwrite) as partial,
        (_gif if suffix == ".gif" else _compressed)(partial, fps) as encode,
    ):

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
    """In two passes: the palette suits the whole video, so until its end the frames wait in a lossless file."""
    with TemporaryFile(dir=path.parent) as spool:
        with av.open(spool, "w", "nut") as container:
            stream = _add_stream(container, "libx264rgb", "rgb24", fps, {"qp": "0", "preset": "ultrafast"})
            held: Frame | None = None
            count = 0

            def write(frame: Frame) -> None:
                nonlocal held, count
                count += 1
                held = frame.copy() if held is None else _without_flicker(frame, held)
                _encode(stream, _video_frame(held))

            yield write
            if count:
                _encode(stream, None)
        if count:
            _convert_to_gif(spool, count, path, min(fps, _FASTEST_GIF))


def _convert_to_gif(spool: IO[bytes], count: int, path: Path, fps: float) -> None:
    """FFmpeg's encoder stores only the pixels that change. Dithering would make them all change."""

    def frames() -> Iterator[av.VideoFrame]:
        spool.seek(0)
        with av.open(spool, "r", "nut") as container:
            yield from container.decode(video=0)

    (palette,) = _filtered(islice(frames(), 0, None, math.ceil(count / _PALETTE_FRAMES)), [("palettegen", "")])
    filters = [("fps", str(_rate(fps))), ("paletteuse", "dither=none:diff_mode=rectangle")]
    with av.open(f"file:{path}", "w") as container:
        stream = _add_stream(container, "gif", "pal8", fps, {})
        for frame in _filtered(frames(), filters, palette):
            _encode(stream, frame)
        _encode(stream, None)


def _without_flicker(frame: Frame, before: Frame) -> Frame:
    """Pixels that hardly changed stay as they were, or a camera's noise would be stored anew in every frame."""
    steady = cv2.inRange(cv2.absdiff(frame, before), np.zeros(3), np.full(3, _FLICKER))
    return np.asarray(cv2.copyTo(before, steady, frame.copy()), np.uint8)


def _filtered(
    frames: Iterator[av.VideoFrame], filters: list[tuple[str, str]], palette: av.VideoFrame | None = None
) -> Iterator[av.VideoFrame]:
    """The frames through a chain of FFmpeg's filters. Any `palette` is the last one's second input."""
    graph, first = av.filter.Graph(), next(frames)

    def source(like: av.VideoFrame) -> FilterContext:
        return graph.add_buffer(width=like.width, height=like.height, format=like.format, time_base=first.time_base)

    nodes = [source(first), *(graph.add(*each) for each in filters), graph.add("buffersink")]
    graph.link_nodes(*nodes)
    if palette:
        (colours := source(palette)).link_to(nodes[-2], 0, 1)
        colours.push(palette)
        colours.push(None)
    for frame in chain([first], frames, [None]):
        nodes[0].push(frame)
        with suppress(av.BlockingIOError, av.EOFError):  # it wants more frames, or has given its last
            while True:
                yield cast(av.VideoFrame, graph.pull())


@contextmanager
def _compressed(path: Path, fps: float) -> Iterator[Write]:
    codec, options = _CODECS[path.suffix.lower()]
    index_first = {"movflags": "faststart"} if codec == "libx264" else {}  # so that it plays while it downloads
    with av.open(f"file:{path}", "w", container_options=index_first) as container:
        stream = _add_stream(container, codec, "yuv420p", fps, options)
        stream.codec_context.colorspace = _BT601

        def write(frame: Frame) -> None:
            height, width = frame.shape[:2]
            if height % 2 or width % 2:
                frame = np.pad(frame, ((0, height % 2), (0, width % 2), (0, 0)), mode="edge")
            _encode(stream, _video_frame(frame))

        yield write
        if stream.codec_context.is_open:
            _encode(stream, None)


def _add_stream(
    container: OutputContainer, codec: str, pixel_format: str, fps: float, options: dict[str, str]
) -> av.VideoStream:
    stream = cast(av.VideoStream, container.add_stream(codec, _rate(fps), options))
    stream.pix_fmt, stream.thread_type = pixel_format, "AUTO"
    return stream


def _rate(fps: float) -> Fraction:
    return Fraction(fps).limit_denominator(1001)  # television's 29.97 is 30000/1001


def _video_frame(frame: Frame) -> av.VideoFrame:
    return av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(frame), format="rgb24")


def _encode(stream: av.VideoStream, frame: av.VideoFrame | None) -> None:
    """The first frame sets the video's size, and None ends the video."""
    if frame and not stream.codec_context.is_open:
        stream.width, stream.height = frame.width, frame.height
    cast(OutputContainer, stream.container).mux(stream.encode(frame))


def refuse_inputs(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    """Even --overwrite must not replace what is being read, or one result with another."""
    taken = {path.resolve() for path in inputs}
    for output in outputs:
        is_among_frames = output.suffix.lower() in IMAGE_SUFFIXES and output.resolve().parent in taken
        if output.resolve() in taken or is_among_frames:
            raise InputError(f"{output} is also an input or another output. Write the results somewhere else.")
        taken.add(output.resolve())
