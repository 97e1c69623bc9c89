"""Deciding which track an unlabelled detection belongs to (thesis 3.2.2)."""

import math

import numpy as np

from attention_env.glimpse import NOBODY, Detection
from attention_env.numerics.assignment import OPTION, SINGLE, assign
from attention_env.numerics.jit import Rows, allocating_kernel
from attention_env.numerics.metrics import nees
from attention_env.tracking.state import Track

_UNPAIRED_COST = 1e3  # above any pair inside a gate, so that as many detections as possible find a track


@allocating_kernel
def associate(gate: float, tracks: Rows[Track], detections: Rows[Detection], count: int) -> None:
    """Label each of the first `count` detections that has no label with its track's slot, where one fits.

    A pair costs its squared Mahalanobis distance under S = C P Cᵀ + R. Adding log |S| stops a vague track stealing.
    """
    options, kept = np.empty(len(tracks) * count, OPTION), 0
    for slot in range(len(tracks) if count else 0):
        track = tracks[slot]
        if track.alive and not track.measured:
            for index in range(count):
                detection, option = detections[index], options[kept]
                spread_x, spread_y = track.x.pp + detection.variance, track.y.pp + detection.variance
                distance = nees(detection.x - track.x.p, detection.y - track.y.p, spread_x, spread_y)
                if (distance <= gate) & (detection.label == NOBODY):
                    option.row, option.column, option.cost = slot, index, distance + math.log(spread_x * spread_y)
                    kept += 1
    columns = assign(options, kept, count, gate + _UNPAIRED_COST)
    for index in range(count):
        if columns[index].row != SINGLE:
            detections[index].label = columns[index].row
