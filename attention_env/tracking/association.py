"""Deciding which track an unlabelled detection belongs to (thesis 3.2.2)."""

import math

import numpy as np

from attention_env.glimpse import NO_SLOT, Detection
from attention_env.numerics.assignment import OPTION, UNASSIGNED, assign
from attention_env.numerics.jit import allocating_kernel
from attention_env.numerics.metrics import nees
from attention_env.numerics.records import Rows
from attention_env.tracking.belief import Track

_UNPAIRED_COST = 1e3  # above any pair inside a gate, so that as many detections as possible find a track


@allocating_kernel
def associate(gate: float, tracks: Rows[Track], detections: Rows[Detection], count: int) -> None:
    """Label each of the first `count` detections that has no label with its track's slot, where one fits.

    A pair costs its squared Mahalanobis distance under S = C P Cᵀ + R. Adding log |S| stops a vague track stealing.
    """
    options, kept = np.empty(len(tracks) * count, OPTION), 0
    for slot in range(len(tracks)):
        track = tracks[slot]
        if track.alive and not track.measured:
            for index in range(count):
                detection, option = detections[index], options[kept]
                spread_x, spread_y = track.x.cov.pp + detection.variance, track.y.cov.pp + detection.variance
                distance = nees(detection.x - track.x.position, detection.y - track.y.position, spread_x, spread_y)
                if distance <= gate and detection.label == NO_SLOT:
                    option.row, option.column, option.cost = slot, index, distance + math.log(spread_x * spread_y)
                    kept += 1
    columns = assign(options, kept, count, gate + _UNPAIRED_COST)
    for index in range(count):
        if columns[index].row != UNASSIGNED:
            detections[index].label = columns[index].row
