"""Reading the true masks of a source."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from attention_env.common.errors import InputError
from attention_env.media import Frames, open_frames
from attention_env.vision.arrays import Frame, Mask
from attention_env.vision.features import value

_CDNET_LEVELS = (0, 50, 85, 170, 255)  # background, shadow, outside the region of interest, unknown, moving


def read_masks(path: Path, frames: Frames) -> Iterator[tuple[Mask, Mask]]:
    """For each frame, its true pixels and those that count. Masks pair by name if they can, and by order otherwise."""
    masks = open_frames(path)
    named = {file.stem: file for file in masks.files}
    if frames.files and all(file.stem in named for file in frames.files):
        masks = replace(masks, files=tuple(named[file.stem] for file in frames.files))
    elif frames.count and masks.count and frames.count != masks.count:
        raise InputError(f"{path} holds {masks.count} masks for {frames.count} frames. Give one mask for each frame.")
    return map(_interpret, masks)


def _interpret(picture: Frame) -> tuple[Mask, Mask]:
    level = value(picture)
    used = np.flatnonzero(np.bincount(level.ravel()))
    if np.isin(used, _CDNET_LEVELS).all():
        return level == 255, (level != 85) & (level != 170)
    return level > (0 if used.max() < 50 else 127), np.ones(level.shape, bool)  # low levels are object numbers
