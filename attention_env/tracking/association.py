"""Deciding which track an unlabelled detection belongs to (thesis 3.2.2), by where it is and what it looks like."""

import math

import numpy as np

from attention_env.glimpse import BLANK_SALIENCY, HUE_TOLERANCE, NO_SLOT, Appearance, Detection, Glimpse
from attention_env.numerics.assignment import OPTION, UNASSIGNED, assign
from attention_env.numerics.geometry import cell_at, clip, disc_overlap, squared
from attention_env.numerics.jit import allocating_kernel, inline_kernel, lazy_kernel
from attention_env.numerics.metrics import nees
from attention_env.numerics.records import Rows
from attention_env.scenario.params import Params
from attention_env.tracking.belief import Belief, Track, position_variance

TINY = 1e-9  # keeps a size of 0 from being divided by
_USUAL_GATE = 16.0  # for clutter among labelled targets
_UNPAIRED_COST = 1e3  # above any pair inside that gate
_NEGLIGIBLE = 40.0  # a squared Mahalanobis distance beyond which the Gaussian adds nothing

_ASTRAY = 0.03  # the chance that a target has left its predicted course
_ASTRAY_IF_UNSURE = 0.3  # the same after a miss, or while its velocity is only the prior's guess
_ASTRAY_IF_EMPTY = 0.1  # what an empty footprint in plain view adds to that
_STRAY_RUN = 0.1  # what each px² that it has run unseen adds to a stray's squared error

_NEWCOMERS = 1.0  # targets in the scene that have no track
_IF_BLANK = 0.3  # how many times likelier a target is than clutter in a cell that shows nothing
_IF_SALIENT = 12.0  # and in one that shows a target
_TARGET_SALIENCY = 0.35

_SAME_HUE, _OTHER_HUE = 5.0, 0.002  # likelihood ratios: one target in a few has a given colour, and few change theirs
_OTHER_CATEGORY = 0.002  # likewise
_SIZE_SIGMA, _SIZE_DRIFT = 0.15, 0.01  # of the logarithm of a box's side: between detections, and with each frame
_SAME_SIZE = 4.0  # the likelihood ratio of a perfect fit


@inline_kernel
def associate(params: Params, glimpse: Glimpse, belief: Belief) -> None:
    """Label each detection with its track's slot, given each track's `detection_chance`.

    The pairing is the likeliest as a whole. A pair must be likelier than that the track was missed and the detection
    is of something else.
    """
    tracks, detections, contested = belief.tracks, glimpse.detections, False
    for index in range(glimpse.counts.detections):
        detection, highest = detections[index], 1.0
        otherwise = clutter_density(params, glimpse, detection, belief) + newcomer_density(params)
        for slot in range(len(tracks)):
            odds = _odds(params, tracks[slot], detection, otherwise)
            if odds > highest:
                detection.label, highest = slot, odds
        for earlier in range(index):
            contested |= detections[earlier].label == detection.label != NO_SLOT
    if contested:  # or else each has its first choice, as is usual
        _pair_jointly(params, glimpse, belief)


@allocating_kernel
def _pair_jointly(params: Params, glimpse: Glimpse, belief: Belief) -> None:
    tracks, detections, count = belief.tracks, glimpse.detections, glimpse.counts.detections
    options, kept = np.empty(len(tracks) * count, OPTION), 0
    for index in range(count):
        detection = detections[index]
        otherwise = clutter_density(params, glimpse, detection, belief) + newcomer_density(params)
        detection.label = NO_SLOT
        for slot in range(len(tracks)):
            odds = _odds(params, tracks[slot], detection, otherwise)
            if odds > 1.0:
                options[kept].row, options[kept].column, options[kept].cost = index, slot, -math.log(odds)
                kept += 1
    columns = assign(options, kept, len(tracks), 0.0)
    for slot in range(len(tracks)):
        if columns[slot].row != UNASSIGNED:
            detections[columns[slot].row].label = slot


@allocating_kernel
def associate_clutter(params: Params, tracks: Rows[Track], detections: Rows[Detection], count: int) -> None:
    """Among labelled targets, a false detection inside the gate of a track that was not measured is taken for it.

    A pair costs its squared Mahalanobis distance under S = C P Cᵀ + R. Adding log |S| stops a vague track stealing.
    """
    options, kept, gate = np.empty(len(tracks) * count, OPTION), 0, params.filter.gate or _USUAL_GATE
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


@inline_kernel
def likelihood(params: Params, track: Track, detection: Detection) -> float:
    """Per px², of this detection if it is of the track's target.

    The filter's Gaussian is mixed with a wide Student's t of two degrees of freedom, for a target that has turned.
    """
    dx, dy = detection.x - track.x.position, detection.y - track.y.position
    spread_x, spread_y = track.x.cov.pp + detection.variance, track.y.cov.pp + detection.variance
    distance = nees(dx, dy, spread_x, spread_y)
    if distance > params.filter.gate > 0.0:
        return 0.0
    astray, width = _chance_astray(track), _stray_width(track) + 2.0 * detection.variance
    density = astray * width / (math.pi * (width + squared(dx, dy)) ** 2)
    if distance < _NEGLIGIBLE:
        density += (1.0 - astray) * math.exp(-0.5 * distance) / (math.tau * math.sqrt(spread_x * spread_y))
    return density * _resemblance(track, detection.appearance)


@inline_kernel
def chance_within(track: Track, x: float, y: float, radius: float) -> float:
    """That the track's target lies within `radius` of a point, under the same mixture."""
    apart, width = squared(track.x.position - x, track.y.position - y), _stray_width(track)
    on_course = disc_overlap(math.sqrt(apart), math.sqrt(2.0 * position_variance(track)), radius + TINY)  # a disc of 2σ
    margin = radius**2 - apart - width
    strayed = 0.5 + 0.5 * margin / math.sqrt(margin**2 + 4.0 * radius**2 * width)  # exact for this t
    return on_course + _chance_astray(track) * (strayed - on_course)


@inline_kernel
def clutter_density(params: Params, glimpse: Glimpse, detection: Detection, belief: Belief) -> float:
    """False detections per px², at a detection. The periphery shows targets and not clutter, so it tells them apart."""
    sensor, cell = belief.gaze.sensor, cell_at(params.grid, detection.x, detection.y)
    density: float = sensor.clutter / (math.pi * min(sensor.reach**2, squared(params.width, params.height)))
    if params.periphery.enabled and cell >= 0:
        salient = clip((glimpse.saliency[cell] - BLANK_SALIENCY) / (_TARGET_SALIENCY - BLANK_SALIENCY), 0.0, 1.0)
        density /= _IF_BLANK + salient * (_IF_SALIENT - _IF_BLANK)
    return density


@inline_kernel
def newcomer_density(params: Params) -> float:
    """Targets with no track, per px²."""
    return float(_NEWCOMERS / (params.width * params.height))


@inline_kernel
def _odds(params: Params, track: Track, detection: Detection, otherwise: float) -> float:
    """That the detection is of the track, against the track's being missed. `otherwise` is the density of the rest."""
    apart = squared(detection.x - track.x.position, detection.y - track.y.position)
    missed = (1.0 - track.existence * track.detection_chance) * otherwise
    # The likelihood is under the stray width over the distance⁴, which rules out most pairs quickly.
    if track.alive & (_stray_width(track) + 2.0 * detection.variance > missed * apart**2):
        return track.existence * likelihood(params, track, detection) / missed
    return 0.0


@inline_kernel
def _chance_astray(track: Track) -> float:
    chance = _ASTRAY_IF_UNSURE if track.detections == 1 or track.strikes else _ASTRAY
    return chance + _ASTRAY_IF_EMPTY * (1.0 - track.overlap) * track.visibility


@inline_kernel
def _stray_width(track: Track) -> float:
    """px²: the median squared error of a target that has strayed."""
    run = squared(track.x.velocity, track.y.velocity) * track.since_seen**2
    return position_variance(track) + _STRAY_RUN * run


@inline_kernel
def _resemblance(track: Track, seen: Appearance) -> float:
    """How much likelier this appearance is from the track's target than from another. What is unknown counts 1."""
    known, ratio = track.appearance, 1.0
    if known.has_hue and seen.has_hue:
        ratio *= _SAME_HUE if same_hue(seen, known) else _OTHER_HUE
    if known.category and seen.category and known.category != seen.category:
        ratio *= _OTHER_CATEGORY
    if known.width * known.height * seen.width * seen.height > 0.0:
        ratio *= _size_resemblance(known, seen, track.since_seen)
    return ratio


@lazy_kernel
def _size_resemblance(known: Appearance, seen: Appearance, since_seen: float) -> float:
    """Heavy-tailed, since a box may be cut short by whatever is in front."""
    variance = _SIZE_SIGMA**2 + _SIZE_DRIFT**2 * since_seen
    misfit = squared(math.log(seen.width / known.width), math.log(seen.height / known.height)) / variance
    return _SAME_SIZE * _SIZE_SIGMA**2 / variance / (1.0 + misfit / 4.0) ** 3


@inline_kernel
def same_hue(one: Appearance, other: Appearance) -> bool:
    return one.has_hue and other.has_hue and abs(hue_difference(one.hue, other.hue)) < HUE_TOLERANCE


@inline_kernel
def hue_difference(hue: float, other: float) -> float:
    """°, the short way round."""
    difference = hue - other
    return difference - 360.0 * math.floor(difference / 360.0 + 0.5)
