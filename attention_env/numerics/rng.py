"""Random numbers that are looked up by key rather than drawn in turn.

A draw depends only on the split, seed, episode, stream, frame and target, so no action, batch size or thread
count can change it, and every policy meets the same world.
"""

from enum import IntEnum
from statistics import NormalDist

import numpy as np

from attention_env.numerics.jit import inline_kernel
from attention_env.numerics.records import Array

Bits = np.uint64


class Stream(IntEnum):
    START = 0
    SCENERY = 1
    COUNT = 2
    WINDOW = 3
    MOTION = 4
    EVENT = 5
    FIRST_SIGHT = 6
    MEASUREMENT = 7
    CLUTTER = 8
    OVERLAP = 9
    SALIENCY = 10
    SCRIPT = 11
    CAMERA = 12


def _normal_quantiles(count: int) -> Array:
    quantiles = np.array([NormalDist().inv_cdf((rank + 0.5) / count) for rank in range(count)])
    return np.random.default_rng(0).permutation(quantiles / quantiles.std()).astype(np.float32)


# Reading a table is several times quicker than Box-Muller. Its variance is exactly 1 and its tails end at 3.7 σ.
_TABLE_BITS = 12
NORMALS = _normal_quantiles(1 << _TABLE_BITS)


@inline_kernel
def fold_in(bits: Bits, number: int) -> Bits:
    """The `number`-th independent child of `bits` (SplitMix64)."""
    mixed = bits + (np.uint64(number) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))


@inline_kernel
def random_bits(key: Bits, stream: Stream, frame: int, index: int) -> Bits:
    """64 random bits, enough for one `uniform` and three `normal` numbers."""
    return fold_in(key, (frame << 24) | (index << 4) | stream.value)


@inline_kernel
def uniform(bits: Bits) -> float:
    """A number in [0, 1), from the bits that `normal` leaves alone."""
    return np.int64(bits >> np.uint64(3 * _TABLE_BITS)) * 2.0 ** (3 * _TABLE_BITS - 64)


@inline_kernel
def normal(bits: Bits, lane: int) -> float:
    """Standard normal; lanes 0, 1 and 2 are independent."""
    return np.float64(NORMALS[(bits >> np.uint64(lane * _TABLE_BITS)) & np.uint64((1 << _TABLE_BITS) - 1)])


@inline_kernel
def fill_normal(bits: Bits, sigma: float, out: Array) -> None:
    """Fill up to 1,024 float32 with normal noise, in one sweep.

    It is the sum of two runs of the table: millions of patterns, too many for a policy to learn and subtract.
    """
    room = len(NORMALS) - len(out)
    one, other = NORMALS[int(uniform(bits) * room) :], NORMALS[int(uniform(fold_in(bits, 0)) * room) :]
    weight = np.float32(sigma * 0.5**0.5)
    for index in range(len(out)):
        out[index] = weight * (one[index] + other[index])
