"""How well maps match masks, and one scanpath another. NumPy alone."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from attention_env.common.errors import InputError

_LEVELS = 256


@dataclass(frozen=True)
class PrecisionRecall:
    """Pixel counts at each of 256 thresholds, strictest first. Add two curves to pool their pixels."""

    hits: NDArray[np.int64]  # true pixels at or over the threshold
    chosen: NDArray[np.int64]  # all pixels at or over the threshold

    def __add__(self, other: "PrecisionRecall") -> "PrecisionRecall":
        return PrecisionRecall(self.hits + other.hits, self.chosen + other.chosen)

    @property
    def positives(self) -> int:
        return int(self.hits[-1])

    @property
    def precision(self) -> NDArray[np.float64]:
        return np.where(self.chosen > 0, self.hits / np.maximum(self.chosen, 1), 1.0)

    @property
    def recall(self) -> NDArray[np.float64]:
        return self.hits / max(self.positives, 1)

    @property
    def f1(self) -> NDArray[np.float64]:
        """At each threshold. For a mask, which has only one, read `f1[0]`."""
        return np.divide(2 * self.hits, np.maximum(self.chosen + self.positives, 1))

    @property
    def area(self) -> float:
        """Average precision: the area under the curve, in steps, with no interpolation."""
        return float(np.diff(self.recall, prepend=0) @ self.precision)


def precision_recall(saliency: NDArray[Any], truth: NDArray[Any], valid: NDArray[Any] | None = None) -> PrecisionRecall:
    """Score a map from 0 to 1, or a mask, against a true mask, over the `valid` pixels."""
    if truth.shape != saliency.shape:
        raise InputError(f"The mask has shape {truth.shape} but the picture has {saliency.shape}. They must match.")
    if not 0 <= saliency.min() <= saliency.max() <= 1:
        raise InputError("A saliency map must lie between 0 and 1.")
    level, true = np.rint(saliency * np.float32(_LEVELS - 1)).astype(np.uint8), truth.astype(bool)
    if valid is not None:
        level, true = level[valid.astype(bool)], true[valid.astype(bool)]
    hits, chosen = (np.bincount(each, minlength=_LEVELS)[::-1].cumsum() for each in (level[true], level.ravel()))
    return PrecisionRecall(hits, chosen)


def edit_distance(first: Sequence[Hashable], second: Sequence[Hashable]) -> int:
    """The fewest insertions, deletions and substitutions that turn one sequence into the other (Levenshtein)."""
    codes = {symbol: code for code, symbol in enumerate(second)}
    wanted = np.array([codes[symbol] for symbol in second])
    row = steps = np.arange(len(second) + 1)
    for symbol in first:
        without_insertion = np.append(row[0] + 1, np.minimum(row[1:] + 1, row[:-1] + (wanted != codes.get(symbol, -1))))
        row = np.minimum.accumulate(without_insertion - steps) + steps
    return int(row[-1])


def scanpath_distance(first: ArrayLike, second: ArrayLike, cell: float) -> float:
    """The edit distance between two paths of (x, y) points (Singh 8), from 0 for the same to 1 for nothing shared.

    A point stands for the square of `cell` pixels in which it lies; the distance is divided by the longer length.
    """
    if not cell > 0:
        raise InputError(f"The cell size must be positive, not {cell}.")
    one, other = ([(x, y) for x, y in np.reshape(path, (-1, 2)) // cell] for path in (first, second))
    return edit_distance(one, other) / max(len(one), len(other), 1)
