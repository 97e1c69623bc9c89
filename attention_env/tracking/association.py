"""Deciding which track an unlabelled detection belongs to (thesis 3.2.2)."""

import math

import numpy as np

from attention_env.assignment import SINGLE, assign
from attention_env.glimpse import NOBODY, Detection
from attention_env.jit import Rows, allocating_kernel, kernel
from attention_env.metrics import nees
from attention_env.tracking.state import Track

_UNPAIRED_COST = 1e3  # above any pair inside a gate, so that as many detections as possible find a track


@allocating_kernel
def associate(gate: float, tracks: Rows[Track], detections: Rows[Detection], count: int) -> None:
    """Label each of the first `count` detections that has no label with its track's slot, where one fits."""
    cost = np.full((count, len(tracks)), math.inf)
    for row in range(count):
        if detections[row].label == NOBODY:
            for slot in range(len(tracks)):
                if tracks[slot].alive and not tracks[slot].measured:
                    cost[row, slot] = _cost(gate, tracks[slot], detections[row])
    slots = np.empty(count, np.int64)
    assign(cost, gate + _UNPAIRED_COST, slots)
    for row in range(count):
        if slots[row] != SINGLE:
            detections[row].label = slots[row]


@kernel
def _cost(gate: float, track: Track, detection: Detection) -> float:
    """Squared Mahalanobis distance under S = C P Cᵀ + R. Adding log |S| keeps a vague track from stealing."""
    spread_x, spread_y = track.x.pp + detection.variance, track.y.pp + detection.variance
    distance = nees(detection.x - track.x.p, detection.y - track.y.p, spread_x, spread_y)
    return distance + math.log(spread_x * spread_y) if distance <= gate else math.inf
