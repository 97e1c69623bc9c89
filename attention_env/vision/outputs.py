"""Where the `saliency` command's results go. Each writer refuses a clash on entry, before any work is done."""

import csv
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from attention_env.common.errors import InputError
from attention_env.common.output import refuse_existing, replacing
from attention_env.media import IMAGE_SUFFIXES, VIDEO_SUFFIXES, Frames, video_writer, write_image
from attention_env.vision.arrays import Array

SCANPATH_FORMAT = 1


def default_output(frames: Frames) -> Path:
    """In the current folder, and of the source's kind."""
    suffix = "" if frames.path.is_dir() else ".png" if frames.files else ".mp4"
    return Path(f"{frames.name}-saliency{suffix}")


@contextmanager
def picture_writer(path: Path, frames: Frames, overwrite: bool) -> Iterator[Callable[[int, Array], None]]:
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
def scanpath_writer(path: Path, overwrite: bool) -> Iterator[Callable[[int, Array], None]]:
    """Yield a function that takes a frame's index and its (n, 2) fixations."""
    refuse_existing(path, overwrite=overwrite)
    with replacing(path) as partial, partial.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(("format", "frame", "x", "y"))
        yield lambda index, points: table.writerows(
            (SCANPATH_FORMAT, index + 1, f"{x:.1f}", f"{y:.1f}") for x, y in points
        )


def _names_in(folder: Path, frames: Frames) -> list[Path]:
    """A PNG named after each image. The old suffixes stay if only they tell two images apart."""
    distinct = len({file.stem.casefold() for file in frames.files}) == len(frames.files)
    return [folder / f"{file.stem if distinct else file.name}.png" for file in frames.files]
