"""Reading the true masks of a source, and scoring its maps against them."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from attention_env.common.errors import InputError
from attention_env.media import Frames, open_frames
from attention_env.vision.arrays import Frame, Map, Mask
from attention_env.vision.features import value
from attention_env.vision.scores import PrecisionRecall, precision_recall

_CDNET_LEVELS = (0, 50, 85, 170, 255)  # background, shadow, outside the region of interest, unknown, moving
_MOST_OBJECTS = 50  # a mask whose levels all lie below this holds object numbers


def read_masks(path: Path, frames: Frames) -> Iterator[tuple[Mask, Mask]]:
    """For each frame, its true pixels and those that count. Masks pair by name if they can, and by order otherwise."""
    masks = open_frames(path)
    named = {file.stem: file for file in masks.files}
    if frames.files and all(file.stem in named for file in frames.files):
        masks = replace(masks, files=tuple(named[file.stem] for file in frames.files))
    elif frames.count and masks.count and frames.count != masks.count:
        raise InputError(f"{path} holds {masks.count} masks for {frames.count} frames. Give one mask for each frame.")
    return map(_interpret, masks)


class MaskScorer:
    """Scores against true masks, summed as the frames go by. The first `warm_up` frames do not count."""

    def __init__(self, masks: Iterator[tuple[Mask, Mask]], warm_up: int = 0) -> None:
        self._masks, self._warm_up = masks, warm_up
        self.frames = 0
        self._seen = 0
        self._area_sum, self._with_objects = 0.0, 0
        self._pooled: PrecisionRecall | None = None

    def add(self, saliency: Map, threshold: float) -> None:
        self._seen += 1
        mask = next(self._masks, None)
        if mask is None:
            raise InputError(f"The masks end before frame {self._seen}. Give one mask for each frame.")
        if self._seen <= self._warm_up:
            return
        curve, chosen = precision_recall(saliency, *mask), precision_recall(saliency > threshold, *mask)
        self._pooled = self._pooled + chosen if self._pooled else chosen
        self._area_sum += curve.area
        self._with_objects += curve.positives > 0
        self.frames += 1

    def scores(self) -> dict[str, float]:
        """The mean area under each frame's curve, and pooled scores at the threshold chosen for each frame."""
        if self._pooled is None:
            return {}
        return {
            "average precision": self._area_sum / max(self._with_objects, 1),
            "precision": float(self._pooled.precision[0]),
            "recall": float(self._pooled.recall[0]),
            "F1": float(self._pooled.f1[0]),
        }


def _interpret(picture: Frame) -> tuple[Mask, Mask]:
    level = value(picture)
    used = np.flatnonzero(np.bincount(level.ravel()))
    if np.isin(used, _CDNET_LEVELS).all():
        return level == 255, (level != 85) & (level != 170)
    return level > (0 if used.max() < _MOST_OBJECTS else 127), np.ones(level.shape, bool)
