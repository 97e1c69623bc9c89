"""Running a model over a file or folder, and writing the results: the work behind the `saliency` command."""

import csv
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from attention_env.common.errors import InputError
from attention_env.common.output import refuse_existing, replacing
from attention_env.media import IMAGE_SUFFIXES, VIDEO_SUFFIXES, Frames, refuse_inputs, video_writer, write_image
from attention_env.vision.arrays import Array, Frame, Map, rescale_points, resize, to_bytes
from attention_env.vision.blobs import own_threshold
from attention_env.vision.fixation import WinnerTakeAll, scanpath
from attention_env.vision.masks import MaskScorer, read_masks
from attention_env.vision.models import SaliencyModel

_MOST_FIXATIONS = 1000  # on one still picture

SCANPATH_FORMAT = 1

_FIXATION_COLOUR = (0, 255, 255)  # cyan, which the heat map never is
_LEAST_OPACITY, _OPACITY_RANGE = 0.3, 0.4  # of the heat map, which so never hides the frame


class SaliencyResult(NamedTuple):
    written: list[Path]
    scorer: MaskScorer | None
    stopped: str  # why the work ended early, if it did


def run_saliency(
    model: SaliencyModel[Any],
    frames: Frames,
    *,
    out: Path | None = None,
    overlay: bool = False,
    scanpath_file: Path | None = None,
    fixations: int = 5,
    masks: Path | None = None,
    warm_up: int = 0,
    overwrite: bool = False,
    on_frame: Callable[[], None] = lambda: None,
) -> SaliencyResult:
    """Stream the frames through the model. With no output named and no masks, the maps get a default name."""
    if not 1 <= fixations <= _MOST_FIXATIONS or warm_up < 0:
        raise InputError(f"Ask for 1 to {_MOST_FIXATIONS} fixations, and a warm-up of 0 frames or more.")
    if model.is_temporal:
        frames.expect_motion()
    if out is None and (overlay or not (scanpath_file or masks)):
        out = _default_output(frames)
    written = [path for path in (out, scanpath_file) if path]
    refuse_inputs(written, [frames.path, *frames.files, *([masks] if masks else [])])
    scorer = MaskScorer(read_masks(masks, frames), warm_up) if masks else None
    is_video = model.is_temporal or not frames.files
    fixate = WinnerTakeAll.for_video()
    model.reset()

    with ExitStack() as stack:
        write_picture = out and stack.enter_context(_picture_writer(out, frames, overwrite))
        write_points = scanpath_file and stack.enter_context(_scanpath_writer(scanpath_file, overwrite))

        def attend(index: int, frame: Frame) -> None:
            coarse, found = model.coarse(frame), None
            if scorer:
                scorer.add(resize(coarse, frame.shape).clip(0, 1), own_threshold(coarse))
            if write_points:
                found = np.array([fixate(coarse)]) if is_video else scanpath(coarse, fixations)
                write_points(index, rescale_points(found, coarse.shape, frame.shape))
            if write_picture:
                shown = frames.as_displayed(frame)
                marked = None if found is None else rescale_points(found, coarse.shape, shown.shape)
                picture = _draw_overlay(shown, coarse, marked) if overlay else resize(to_bytes(coarse), shown.shape)
                write_picture(index, picture)
            on_frame()

        return SaliencyResult(written, scorer, frames.feed(attend))


def _default_output(frames: Frames) -> Path:
    """In the current folder, and of the source's kind."""
    suffix = "" if frames.path.is_dir() else ".png" if frames.files else ".mp4"
    return Path(f"{frames.name}-saliency{suffix}")


@contextmanager
def _picture_writer(path: Path, frames: Frames, overwrite: bool) -> Iterator[Callable[[int, Array], None]]:
    """Yield a function that takes a frame's index and its picture, for a video, one image or a folder of them."""
    suffix = path.suffix.lower()
    if suffix in VIDEO_SUFFIXES:
        with video_writer(path, frames.playing_fps, overwrite=overwrite) as write:
            yield lambda _, picture: write(picture if picture.ndim == 3 else np.asarray(cv2.merge([picture] * 3)))
    elif suffix in IMAGE_SUFFIXES and len(frames.files) == 1:
        refuse_existing(path, overwrite=overwrite)
        yield lambda _, picture: write_image(path, picture, overwrite=overwrite)
    elif path.is_dir() or not (re.fullmatch(r"\.[a-z]\w+", suffix) or path.exists()):  # "2024.05.01" has no suffix
        named = _names_in(path, frames)
        refuse_existing(*(named or path.glob("[0-9]" * 6 + ".png")), overwrite=overwrite)
        yield lambda index, picture: write_image(
            named[index] if named else path / f"{index + 1:06}.png", picture, overwrite=overwrite
        )
    else:
        raise InputError(
            f"Cannot write the results to {path}. Name a folder, a video ({', '.join(VIDEO_SUFFIXES)}) or, "
            "for a single image, an image."
        )


@contextmanager
def _scanpath_writer(path: Path, overwrite: bool) -> Iterator[Callable[[int, Array], None]]:
    """Yield a function that takes a frame's index and its (n, 2) fixations."""
    refuse_existing(path, overwrite=overwrite)
    with replacing(path, overwrite=overwrite) as partial, partial.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(("format", "frame", "x", "y"))
        yield lambda index, points: table.writerows(
            (SCANPATH_FORMAT, index + 1, f"{x:.1f}", f"{y:.1f}") for x, y in points
        )


def _names_in(folder: Path, frames: Frames) -> list[Path]:
    """A PNG named after each image. The old suffixes stay if only they tell two images apart."""
    distinct = len({file.stem.casefold() for file in frames.files}) == len(frames.files)
    return [folder / f"{file.stem if distinct else file.name}.png" for file in frames.files]


def _draw_overlay(frame: Frame, saliency: Map, fixations: Array | None = None) -> Frame:
    """The frame under a heat map of any size, with any (n, 2) fixations ringed and joined in order."""
    heat = cv2.cvtColor(cv2.applyColorMap(to_bytes(saliency), cv2.COLORMAP_INFERNO), cv2.COLOR_BGR2RGB)
    opacity = _LEAST_OPACITY + _OPACITY_RANGE * cv2.merge([saliency] * 3)
    glow, through = (resize(cv2.convertScaleAbs(part), frame.shape) for part in (opacity * heat, 255 * (1 - opacity)))
    picture = cv2.add(cv2.multiply(frame, through, scale=1 / 255), glow)
    if fixations is None:
        return picture
    points = np.rint(fixations).astype(np.int32)
    radius, thickness = max(frame.shape) // 40, max(1, max(frame.shape) // 400)
    cv2.polylines(picture, [points], False, _FIXATION_COLOUR, thickness, cv2.LINE_AA)
    for order, point in enumerate(points.tolist()):
        cv2.circle(picture, point, radius, _FIXATION_COLOUR, thickness * (1 if order else 2), cv2.LINE_AA)
    return picture
