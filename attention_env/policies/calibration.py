"""How far the filter's variances can be trusted, judged from the surprise of all of a scene's tracks together.

One track's surprise is too noisy to act on: a track that seems calm by chance would be neglected, and so never
show that it is not.

The planner and the network's features both use it, so trained policies depend on every number here.
"""

import math
from typing import NamedTuple

from attention_env.numerics.geometry import clip
from attention_env.numerics.jit import inline_kernel, kernel
from attention_env.numerics.records import Array, Rows
from attention_env.observer.layout import TrackRow
from attention_env.tracking.management import SURPRISE_RATE

_LEAST_SURPRISE, _LEAST_NOISE = 1e-4, 1e-9  # so that each has a logarithm
_LEVEL_SHARE = 0.5  # of the mean log surprise that is acted on, since turns and the sensor's noise are in it too
_CHANCE_MISFIT = 0.3  # the mean squared log surprise of a filter that is right
_LEAST_DOUBT = 0.1  # even a filter that has been right so far may meet a turn

# The fitted slope starts from -1 with the weight of half a track, and is pushed towards 0 or -1, to shed its noise.
_PRIOR_TRACKS, _RIDGE = 0.5, 1.0
_CHANCE_SLOPE, _STEEPENING = 0.1, 2.0


class Calibration(NamedTuple):
    """A line fitted to the tracks' log surprise against their log process noise, and how far they are from 0."""

    intercept: float
    slope: float  # 0 if the filter is right about which targets are restless, and -1 if they are in fact alike
    doubt: float  # from 0.1, if the innovations are as the filter expects, to 1.1


@kernel
def calibrate(tracks: Rows[TrackRow], mask: Array) -> Calibration:
    count, centre, spread = 0, 0.0, 0.0
    for slot in range(len(mask)):
        if mask[slot] > 0:
            x = _log_noise(tracks[slot])
            count, centre, spread = count + 1, centre + x, spread + x * x
    centre /= max(count, 1)
    prior = _PRIOR_TRACKS * max(spread / max(count, 1) - centre**2, 0.0)

    evidence = level = misfit = total = sum_x = sum_y = sum_xx = sum_xy = 0.0
    for slot in range(len(mask)):
        if mask[slot] > 0:
            x, (y, share) = _log_noise(tracks[slot]) - centre, _log_surprise(tracks[slot])
            evidence, level, misfit = evidence + share, level + share * y, misfit + (share * y) ** 2
            weight = share**2  # the first innovations say more of the prior than of the process noise
            total, sum_x, sum_y = total + weight, sum_x + weight * x, sum_y + weight * y
            sum_xx, sum_xy = sum_xx + weight * x * x, sum_xy + weight * x * y
    mean_x = sum_x / total if total > 0.0 else 0.0
    slope = (sum_xy - mean_x * sum_y - prior) / (sum_xx - mean_x * sum_x + prior + _RIDGE)
    slope = clip(_STEEPENING * (slope + _CHANCE_SLOPE), -1.0, 0.0)
    level, misfit = _LEVEL_SHARE * level / (evidence + 1.0), max(misfit / (evidence + 1.0) - _CHANCE_MISFIT, 0.0)
    return Calibration(level - slope * centre, slope, _LEAST_DOUBT + misfit / (misfit + 1.0))


@inline_kernel
def calibrated_variance(calibration: Calibration, track: TrackRow) -> float:
    """px², over both axes."""
    return (track.var_x + track.var_y) * math.exp(calibration.intercept + calibration.slope * _log_noise(track))


@inline_kernel
def _log_noise(track: TrackRow) -> float:
    return math.log(track.process_noise_x + track.process_noise_y + _LEAST_NOISE)


@inline_kernel
def _log_surprise(track: TrackRow) -> tuple[float, float]:
    """Without the 1 that the running mean starts from; and the share of that mean which innovations make up."""
    start = math.pow(1.0 - SURPRISE_RATE, math.floor(track.detections - 0.5))
    if start >= 1.0:
        return 0.0, 0.0
    return math.log(max((track.surprise - start) / (1.0 - start), _LEAST_SURPRISE)), 1.0 - start
