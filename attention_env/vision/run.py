"""Running a model over a file or folder: the work behind the `saliency` command."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from attention_env.common.errors import InputError
from attention_env.media import Frame, Frames, refuse_inputs
from attention_env.vision import outputs, pictures
from attention_env.vision.arrays import Map, Mask, rescale_points, resize, to_bytes
from attention_env.vision.blobs import own_threshold
from attention_env.vision.gaze import WinnerTakeAll, scanpath
from attention_env.vision.masks import read_masks
from attention_env.vision.model import SaliencyModel
from attention_env.vision.scores import PrecisionRecall, precision_recall


class Scorecard:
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


class Outcome(NamedTuple):
    written: list[Path]
    scorecard: Scorecard | None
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
) -> Outcome:
    """Stream the frames through the model. With no output named and no masks, the maps get a default name."""
    if not 1 <= fixations <= 1000 or warm_up < 0:
        raise InputError("Ask for 1 to 1000 fixations, and a warm-up of 0 frames or more.")
    if model.remembers:
        frames.expect_motion()
    if out is None and (overlay or not (scanpath_file or masks)):
        out = outputs.default_output(frames)
    written = [path for path in (out, scanpath_file) if path]
    refuse_inputs(written, [frames.path, *frames.files, *([masks] if masks else [])])
    scorecard = Scorecard(read_masks(masks, frames), warm_up) if masks else None
    is_video = model.remembers or not frames.files
    gaze = WinnerTakeAll.for_video()
    model.reset()

    with ExitStack() as stack:
        write_picture = out and stack.enter_context(outputs.picture_writer(out, frames, overwrite))
        write_points = scanpath_file and stack.enter_context(outputs.scanpath_writer(scanpath_file, overwrite))

        def attend(index: int, frame: Frame) -> None:
            coarse, points = model.coarse(frame), None
            if scorecard:
                scorecard.add(resize(coarse, frame.shape).clip(0, 1), own_threshold(coarse))
            if write_points:
                found = np.array([gaze(coarse)]) if is_video else scanpath(coarse, fixations)
                write_points(index, points := rescale_points(found, coarse.shape, frame.shape))
            if write_picture:
                picture = pictures.overlay(frame, coarse, points) if overlay else resize(to_bytes(coarse), frame.shape)
                write_picture(index, picture)
            on_frame()

        return Outcome(written, scorecard, frames.feed(attend))
