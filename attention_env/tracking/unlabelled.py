"""What one look does to unlabelled tracks: which it should have found, which it did, and which it starts."""

import math

from attention_env.glimpse import NO_SLOT, Detection, Glimpse, covers, measurement_variance
from attention_env.numerics.geometry import chance_clear_of, squared
from attention_env.numerics.jit import inline_kernel, kernel, lazy_kernel
from attention_env.scenario.params import Params, SensorParams
from attention_env.tracking.association import (
    TINY,
    associate,
    chance_within,
    clutter_density,
    likelihood,
    newcomer_density,
    same_hue,
)
from attention_env.tracking.belief import Belief, Track, position_variance
from attention_env.tracking.management import decide_report, hit, initiate, learn_appearance, miss, spare_slot, weigh

_NO_BLOB = -1
_SUREST_DETECTION = 0.99  # no sensor is trusted to find everything
_NEAR = 3.0  # radii and σ from a detection, beyond which a track is neither in it nor behind it
_JITTER = 4.0  # a variance this many times the sensor's is due to the blob's shape
_BLOB_AREA = 20.0  # times its variance: the room that a blob has for a second target
_WIDE_ODDS = 20.0  # how much likelier two targets are than one to make a wide blob
_NEGLIGIBLE = 0.001  # a chance that is not worth refining
_NARROW_RATIO = 0.8  # the most that sharing a narrow blob says for a track, so that a duplicate fades
_MOST_STRETCH = 2.0  # by which a blob's width may push its tracks apart
_UNRESOLVED = 0.05  # the share of their own variance that adds to a blob's, for the tracks in it
_SLIPPING = 0.4  # the weight of a wider guess at where a missed target is


@lazy_kernel
def update_unlabelled(params: Params, glimpse: Glimpse, everywhere: bool, belief: Belief) -> None:
    """Take in the detections of a look, at the gaze or `everywhere`."""
    _update(params, glimpse, everywhere, belief)  # there, no references to the belief's arrays are counted


@inline_kernel
def _update(params: Params, glimpse: Glimpse, everywhere: bool, belief: Belief) -> None:
    tracks, detections, count = belief.tracks, glimpse.detections, glimpse.counts.detections
    _expect_detections(params, glimpse, everywhere, belief)
    associate(params, glimpse, belief)
    for index in range(count):
        if detections[index].label != NO_SLOT:
            tracks[detections[index].label].blob = index
    any_merged = False
    for track in tracks:
        if (track.detection_chance > 0.0) & (track.blob == _NO_BLOB):
            _explain_absence(params, glimpse, everywhere, belief, track)
            any_merged |= track.blob != _NO_BLOB
    for index in range(count):
        detection = detections[index]
        if detection.label != NO_SLOT and not (
            any_merged and _update_merged(params, detection, index, everywhere, belief)
        ):
            confirm(params, glimpse, detection, belief)
    for index in range(count):
        if detections[index].label == NO_SLOT:
            start_track(params, glimpse, detections[index], everywhere, belief)
    if belief.gaze.attended != NO_SLOT and not (everywhere or params.filter.drop_beyond_sigma):
        _end_if_lost(params, belief.gaze.sensor, tracks[belief.gaze.attended])


@inline_kernel
def confirm(params: Params, glimpse: Glimpse, detection: Detection, belief: Belief) -> None:
    """Update the track that a detection is labelled with, and raise its chance of existence."""
    track, clutter = belief.tracks[detection.label], clutter_density(params, glimpse, detection, belief)
    real = track.existence * likelihood(params, track, detection) + newcomer_density(params)
    exists = real + track.existence * (1.0 - track.detection_chance) * clutter
    track.existence = exists / (exists + (1.0 - track.existence) * clutter)
    hit(params, detection, detection.label, belief)
    learn_appearance(detection.appearance, track)
    decide_report(params, track)


@kernel
def start_track(params: Params, glimpse: Glimpse, detection: Detection, everywhere: bool, belief: Belief) -> None:
    """From a detection that fits no track, if there is a slot for it. A look at the whole scene has no clutter."""
    real = newcomer_density(params)
    existence = 1.0 if everywhere else real / (real + clutter_density(params, glimpse, detection, belief))
    slot, noise = spare_slot(params, belief.tracks, existence), params.filter.process_noise
    if slot != NO_SLOT:
        track, detection.label = belief.tracks[slot], slot
        initiate(params, detection, noise, noise, slot, belief)
        track.existence = existence
        learn_appearance(detection.appearance, track)
        decide_report(params, track)


@inline_kernel
def _expect_detections(params: Params, glimpse: Glimpse, everywhere: bool, belief: Belief) -> None:
    """Give each track the chance that this look detects its target, if that exists."""
    gaze, sensor = belief.gaze, belief.gaze.sensor
    reach, detected = _reach_searched(params, glimpse, belief), min(1.0 - sensor.miss_chance, _SUREST_DETECTION)
    for track in belief.tracks:
        track.blob, track.detection_chance = _NO_BLOB, 0.0
        x, y = track.x.position, track.y.position
        near = squared(x - gaze.x, y - gaze.y) < (reach + math.sqrt(2.0 * position_variance(track))) ** 2  # by 2σ
        if everywhere and track.alive:
            track.detection_chance = _SUREST_DETECTION * track.visibility
        elif track.alive & near and covers(sensor, x, y):
            track.detection_chance = detected * track.visibility * chance_within(track, gaze.x, gaze.y, reach)


@inline_kernel
def _reach_searched(params: Params, glimpse: Glimpse, belief: Belief) -> float:
    """px from the gaze within which the look would have told of any target."""
    gaze, found = belief.gaze, glimpse.detections[0]
    if gaze.sensor.fovea or glimpse.counts.detections == 0:
        reach: float = gaze.sensor.reach if gaze.attended == NO_SLOT else gaze.sensor.attended_reach
        return min(reach, params.width + params.height)
    if gaze.attended != NO_SLOT and same_hue(found.appearance, belief.tracks[gaze.attended].appearance):
        return 0.0  # the spotlight picked it out by its colour
    return math.sqrt(squared(found.x - gaze.x, found.y - gaze.y))  # a spotlight stops at the nearest


@inline_kernel
def _explain_absence(params: Params, glimpse: Glimpse, everywhere: bool, belief: Belief, track: Track) -> None:
    """A track with no detection of its own is merged into another's, hidden behind one, or missed."""
    merged, blob, unseen = 0.0, _NO_BLOB, 1.0 - track.detection_chance
    for index in range(glimpse.counts.detections):
        detection = glimpse.detections[index]
        apart = squared(detection.x - track.x.position, detection.y - track.y.position)
        if apart < _NEAR**2 * (detection.radius**2 + position_variance(track)):
            if params.occlusion or detection.appearance.has_hue:  # in a picture, one is always in front
                unseen = min(unseen + chance_within(track, detection.x, detection.y, detection.radius), 1.0)
            area = _BLOB_AREA * min(detection.variance, detection.radius**2)
            inside = min(area * likelihood(params, track, detection), 1.0) * track.visibility
            if inside * _WIDE_ODDS > _NEGLIGIBLE and _spread(detection, everywhere, belief):
                inside *= _WIDE_ODDS
            if inside > merged and detection.label != NO_SLOT:
                merged, blob = inside, index
    if belief.memory.has_scenery:
        unseen += (1.0 - unseen) * _chance_slipped_behind(params, belief, track)
    if track.existence * merged > 1.0 - track.existence * (1.0 - unseen):
        track.blob = blob
        if merged <= 1.0:
            weigh(min(unseen + merged, _NARROW_RATIO), track)
    else:
        miss(params, max(1.0 - unseen - merged, 0.0), track)


@inline_kernel
def _chance_slipped_behind(params: Params, belief: Belief, track: Track) -> float:
    """That a target which should be in view is behind scenery near by, which the filter's Gaussian hardly reaches."""
    x, y, sigma = track.x.position, track.y.position, math.sqrt(position_variance(track)) + track.radius
    return _SLIPPING * (1.0 - chance_clear_of(belief.scenery, params.hidden_above, x, y, sigma, sigma, track.radius))


@inline_kernel
def _spread(detection: Detection, everywhere: bool, belief: Belief) -> float:
    """px²: the part of a detection's variance that is due to its shape, or 0 if the sensor could explain it all.

    For merged targets that is their mean squared distance from their centroid.
    """
    gaze = belief.gaze
    eccentricity = 0.0 if everywhere else math.sqrt(squared(detection.x - gaze.x, detection.y - gaze.y))
    noise = measurement_variance(gaze.sensor, eccentricity)
    return detection.variance - noise if detection.variance > _JITTER * noise else 0.0


@kernel
def _update_merged(params: Params, detection: Detection, blob: int, everywhere: bool, belief: Belief) -> bool:
    """If several tracks share a detection, update each with its own place in it. Returns whether they do.

    The places keep the tracks' predicted formation, moved to the detection and scaled to its width.
    """
    members, total, mean_x, mean_y, squares, variance = 0, 0.0, 0.0, 0.0, 0.0, 0.0
    for track in belief.tracks:
        if track.blob == blob:
            area, dx, dy = track.radius**2 + TINY, track.x.position - detection.x, track.y.position - detection.y
            members, total, variance = members + 1, total + area, variance + area * position_variance(track)
            mean_x, mean_y, squares = mean_x + area * dx, mean_y + area * dy, squares + area * squared(dx, dy)
    if members < 2:
        return False
    mean_x, mean_y, spread = mean_x / total, mean_y / total, _spread(detection, everywhere, belief)
    predicted = max(squares / total - squared(mean_x, mean_y), TINY)
    stretch = min(math.sqrt((spread or detection.variance) / predicted), _MOST_STRETCH if spread else 1.0)
    x, y, noise, radius = detection.x, detection.y, detection.variance, detection.radius
    for slot in range(len(belief.tracks)):
        track = belief.tracks[slot]
        if track.blob == blob:
            detection.x = x + stretch * (track.x.position - x - mean_x)
            detection.y = y + stretch * (track.y.position - y - mean_y)
            detection.variance, detection.radius = noise + _UNRESOLVED * variance / total, track.radius
            hit(params, detection, slot, belief)
            decide_report(params, track)
    detection.x, detection.y, detection.variance, detection.radius = x, y, noise, radius
    return True


@inline_kernel
def _end_if_lost(params: Params, sensor: SensorParams, track: Track) -> None:
    """A track that was attended in vain ends if it is too vague for any one look to find or to rule out."""
    first_try = track.detections == 1 and track.misses == 0  # it is vague only for want of a velocity
    in_vain = not track.measured and track.visibility > 0.5 and covers(sensor, track.x.position, track.y.position)
    if in_vain and not first_try and position_variance(track) > max(params.cutoff, sensor.attended_reach) ** 2:
        track.alive = False
