"""What one look does to the tracks when it is a window, and its detections are a real detector's boxes.

A box may have been cut by the window's edge, may hold several objects, and may have a score.
"""

import math

from attention_env.glimpse import NO_SLOT, Detection, Glimpse
from attention_env.numerics.geometry import cell_at, cell_centre, clip, share_before, squared
from attention_env.numerics.jit import allocating_kernel, inline_kernel, kernel
from attention_env.numerics.records import Array, Record, Rows
from attention_env.scenario.params import Params
from attention_env.tracking import filters
from attention_env.tracking.association import associate, likelihood
from attention_env.tracking.belief import Belief, Track
from attention_env.tracking.dynamics import (
    Dynamics,
    allow_for_speed,
    area_of,
    follow_camera,
    learn_dynamics,
    set_first_velocity,
    warp,
)
from attention_env.tracking.management import (
    decide_report,
    hit,
    initiate,
    learn_appearance,
    miss,
    note_miss,
    spare_slot,
    weigh,
)

_FILL = 0.6  # the share of its box that an object covers
_CENTRE_SIGMA, _BLOB_SIGMA = 0.07, 0.1  # in sizes, for a detector's box and for a moving region
_PARTIAL_DOUBT = 2.0  # times the variance, for a box that is cut or shared
_EDGE_PIXELS, _EDGE_SHARE = 2.0, 0.02  # a box that ends within either of the window's edge is taken to be cut by it
_SIZE_RATE, _SIZE_MEMORY = 0.2, 1.0  # the least weight of the newest box in a track's size; seconds that it holds
_BLOB_SIZE_RATE = 0.12  # a blob is often only a part of its object, or several

_FIRST_ODDS = 3.0  # that a box is real, at even score, in a place that has gone unseen for a second or more
_LEAST_FIRST_EXISTENCE = 0.1
_LEAST_EXISTENCE = 0.03  # real objects return from long hiding, and a doubtful track is not reported meanwhile
_HIT_ODDS = 2.0  # what each further box multiplies them by, at even score
_HIDING = 0.4  # the chance that a detector misses what another box covers
_IN_BLOB, _ESTABLISHED = 0.5, 5  # a track shares a blob that holds this much of it, after more detections than this

_LEAP_TOLERANCE = 0.25  # of a leap's length
_LONGEST_LEAP = 0.15  # of the frame's longer side, a frame
_NO_BLOB = -1


class View(Record):
    """Where a look could find things, in px. An edge that is the frame's own lies far outside it, and cuts nothing."""

    left: float
    top: float
    right: float
    bottom: float
    reach: float  # from the gaze, beyond which a miss says nothing
    blobs: bool  # whether the boxes are of regions that move, so that neighbours share one
    least_variance: float  # px², of a box's centre
    point_radius: float  # of a detection that has no size
    second: float  # in frames


class FoundBox(Record):
    left: float
    top: float
    right: float
    bottom: float
    score: float  # 0 to 1
    category: float  # counted from 1; 0 if unknown
    unseen: float  # frames since a look last reached its place


class BoxTrack(Record):
    """What is kept beside each slot's `Track`."""

    number: int  # the id that users see; 0 until it is reported
    whole: bool  # whether it has been seen uncut, so that its size is known
    origin_x: float  # px: where it began, carried along with the scenery
    origin_y: float
    leap_x: float  # px a frame: its velocity, if it is the same object as one that vanished when it appeared
    leap_y: float


@kernel
def carry_tracks(homography: Array, extras: Rows[BoxTrack], belief: Belief) -> None:
    """For a camera whose motion since the last frame is known."""
    for slot in range(len(extras)):
        track, extra = belief.tracks[slot], extras[slot]
        if track.alive:
            x, y = warp(homography, track.x.position, track.y.position)
            filters.nudge(slot, 0, x - track.x.position, 0.0, 0.0, belief)
            filters.nudge(slot, 1, y - track.y.position, 0.0, 0.0, belief)
            extra.origin_x, extra.origin_y = warp(homography, extra.origin_x, extra.origin_y)


@allocating_kernel
def update_with_boxes(
    params: Params,
    view: View,
    boxes: Rows[FoundBox],
    dynamics: Rows[Dynamics],
    extras: Rows[BoxTrack],
    glimpse: Glimpse,
    belief: Belief,
) -> None:
    """Each box leaves a detection in the glimpse, labelled with the slot that it updated or started."""
    tracks, detections = belief.tracks, glimpse.detections
    glimpse.counts.detections = len(boxes)
    _take_leaps(boxes, extras, belief)
    if not view.blobs:  # whose pictures have shown the camera's motion already
        # A first pairing allows for that motion, and serves to measure it.
        doubt = max(dynamics[0].camera.cov.pp, dynamics[1].camera.cov.pp)
        _pair(params, view, boxes, doubt, glimpse, belief)
        follow_camera(dynamics, glimpse, belief)
    _pair(params, view, boxes, 0.0, glimpse, belief)

    for track in tracks:
        if track.alive and track.blob == _NO_BLOB and track.detection_chance > 0.0:
            _explain_absence(params, view, boxes, track)
    for index in range(len(boxes)):
        box, detection = boxes[index], detections[index]
        if view.blobs and _update_group(params, view, box, index, detection, belief):
            continue
        if detection.label != NO_SLOT:
            _confirm(params, view, box, detection, dynamics, extras, belief)
    for index in range(len(boxes)):
        if detections[index].label == NO_SLOT:
            _start(params, view, boxes[index], detections[index], dynamics, extras, belief)
    _note_look(params, view, belief)


@allocating_kernel
def _pair(params: Params, view: View, boxes: Rows[FoundBox], doubt: float, glimpse: Glimpse, belief: Belief) -> None:
    """Make detections of the boxes, and pair them with tracks that may all be out by a variance of `doubt`."""
    for track in belief.tracks:
        track.blob, track.detection_chance = _NO_BLOB, 0.0
        if track.alive:
            track.detection_chance = (1.0 - params.sensor.miss_chance) * _chance_in_view(view, track, belief)
    for index in range(len(boxes)):
        _describe(params, view, boxes[index], doubt, belief, glimpse.detections[index])
        glimpse.detections[index].variance += doubt
    associate(params, glimpse, belief)
    for index in range(len(boxes)):
        detection = glimpse.detections[index]
        detection.variance -= doubt
        if detection.label != NO_SLOT:
            belief.tracks[detection.label].blob = index


@inline_kernel
def _chance_in_view(view: View, track: Track, belief: Belief) -> float:
    """That its centre is. A box that is partly outside may go undetected, so its size counts as uncertainty."""
    x, y, known = track.x.position, track.y.position, track.appearance
    blur_x, blur_y = 2.0 * math.sqrt(track.x.cov.pp), 2.0 * math.sqrt(track.y.cov.pp)
    inset_x, inset_y = known.width / 4.0, known.height / 4.0
    across = share_before((view.right - inset_x - x) / blur_x) - share_before((view.left + inset_x - x) / blur_x)
    down = share_before((view.bottom - inset_y - y) / blur_y) - share_before((view.top + inset_y - y) / blur_y)
    apart = math.sqrt(squared(x - belief.gaze.x, y - belief.gaze.y))
    return max(across, 0.0) * max(down, 0.0) * share_before((view.reach - apart) / max(blur_x, blur_y))


@kernel
def _describe(params: Params, view: View, box: FoundBox, doubt: float, belief: Belief, detection: Detection) -> None:
    """A box as a detection. One that was cut is first completed to the size of the track that it then fits best."""
    best, highest = NO_SLOT, 0.0
    if _is_cut(view, box):
        for slot in range(len(belief.tracks)):
            track = belief.tracks[slot]
            if track.alive:
                _complete(params, view, box, track.appearance.width, track.appearance.height, detection)
                detection.variance += doubt
                fit = track.existence * likelihood(params, track, detection)
                if fit > highest:
                    best, highest = slot, fit
    if best == NO_SLOT:
        _complete(params, view, box, 0.0, 0.0, detection)
    else:
        known = belief.tracks[best].appearance
        _complete(params, view, box, known.width, known.height, detection)


@kernel
def _complete(params: Params, view: View, box: FoundBox, width: float, height: float, detection: Detection) -> None:
    """The detection that a box makes if its object has this size."""
    seen = detection.appearance
    detection.x, seen.width = _complete_side(box.left, box.right, view.left, view.right, width)
    detection.y, seen.height = _complete_side(box.top, box.bottom, view.top, view.bottom, height)
    seen.category, seen.has_hue, detection.label, detection.relevance = int(box.category), False, NO_SLOT, 1.0
    area = seen.width * seen.height
    if area > 0.0:
        variance = view.least_variance + (_BLOB_SIGMA if view.blobs else _CENTRE_SIGMA) ** 2 * area
        detection.variance = variance * (_PARTIAL_DOUBT if _is_cut(view, box) else 1.0)
        detection.radius = math.sqrt(_FILL * area / math.pi)
    else:
        detection.variance, detection.radius = params.sensor.noise, view.point_radius


@inline_kernel
def _complete_side(start: float, end: float, low: float, high: float, length: float) -> tuple[float, float]:
    """The centre and the length along one axis, for a window from `low` to `high`."""
    seen, cut_start, cut_end = end - start, _touches(start, low, end - start), _touches(end, high, end - start)
    if not (cut_start or cut_end):
        return (start + end) / 2.0, seen
    length = clip(length, seen, 3.0 * seen)  # no detector finds a smaller part
    if cut_start and cut_end:
        return (start + end) / 2.0, length
    return end - length / 2.0 if cut_start else start + length / 2.0, length


@inline_kernel
def _touches(side: float, edge: float, length: float) -> bool:
    return length > 0.0 and abs(side - edge) <= max(_EDGE_PIXELS, _EDGE_SHARE * length)


@kernel
def _is_cut(view: View, box: FoundBox) -> bool:
    if view.blobs:  # they are found in the whole frame
        return False
    width, height = box.right - box.left, box.bottom - box.top
    across = _touches(box.left, view.left, width) or _touches(box.right, view.right, width)
    return across or _touches(box.top, view.top, height) or _touches(box.bottom, view.bottom, height)


@inline_kernel
def _odds(box: FoundBox) -> float:
    """That a box is of a real object. Detectors are too sure of themselves, so their own odds are softened."""
    score = clip(box.score, 0.05, 0.99)
    return math.sqrt(score / (1.0 - score))


@kernel
def _confirm(
    params: Params,
    view: View,
    box: FoundBox,
    detection: Detection,
    dynamics: Rows[Dynamics],
    extras: Rows[BoxTrack],
    belief: Belief,
) -> None:
    track, extra = belief.tracks[detection.label], extras[detection.label]
    seen, known, cut = detection.appearance, track.appearance, _is_cut(view, box)
    if not (extra.whole or cut):  # its first whole box: that the centre moves with the edge is no motion
        grown_x, grown_y = abs(seen.width - known.width) / 2.0, abs(seen.height - known.height) / 2.0
        filters.nudge(detection.label, 0, clip(detection.x - track.x.position, -grown_x, grown_x), 0.0, 0.0, belief)
        filters.nudge(detection.label, 1, clip(detection.y - track.y.position, -grown_y, grown_y), 0.0, 0.0, belief)
        known.width, known.height, extra.whole = seen.width, seen.height, True
    allow_for_speed(detection, belief)
    if not view.blobs:  # their centres jump as they join and part, which says nothing of how objects move
        learn_dynamics(dynamics, detection, track)
    weigh(_HIT_ODDS * _odds(box), track)

    staleness = 1.0 - math.exp(-math.sqrt(track.since_seen / (_SIZE_MEMORY * view.second)))
    rate = max(_BLOB_SIZE_RATE if view.blobs else max(_SIZE_RATE, staleness), 1.0 / (track.detections + 1))
    known.width += rate * (seen.width - known.width)
    known.height += rate * (seen.height - known.height)
    known.category = seen.category or known.category
    hit(params, detection, detection.label, belief)
    decide_report(params, track)


@kernel
def _explain_absence(params: Params, view: View, boxes: Rows[FoundBox], track: Track) -> None:
    """A track with no box of its own may be hidden behind another, or be in the same blob."""
    covering, most = _NO_BLOB, 0.0
    for index in range(len(boxes)):
        share = _share_inside(track, boxes[index])
        if share > most:
            covering, most = index, share
    if view.blobs and most > _IN_BLOB and track.detections > _ESTABLISHED:
        track.blob = covering
    else:
        miss(params, track.detection_chance * (1.0 - _HIDING * most), track)
        if not params.filter.drop_after_misses:
            track.alive = track.existence > _LEAST_EXISTENCE


@inline_kernel
def _share_inside(track: Track, box: FoundBox) -> float:
    x, y = track.x.position, track.y.position
    half_width, half_height = max(track.appearance.width, 1.0) / 2.0, max(track.appearance.height, 1.0) / 2.0
    across = min(x + half_width, box.right) - max(x - half_width, box.left)
    down = min(y + half_height, box.bottom) - max(y - half_height, box.top)
    return max(across, 0.0) * max(down, 0.0) / (4.0 * half_width * half_height)


@kernel
def _update_group(params: Params, view: View, box: FoundBox, blob: int, detection: Detection, belief: Belief) -> bool:
    """If several tracks share a blob, each of its edges measures the one nearest to it. Returns whether they do."""
    members, last, left, top, right, bottom = 0, NO_SLOT, math.inf, math.inf, -math.inf, -math.inf
    for slot in range(len(belief.tracks)):
        track = belief.tracks[slot]
        if track.alive and track.blob == blob:
            half_width, half_height = track.appearance.width / 2.0, track.appearance.height / 2.0
            left, right = min(left, track.x.position - half_width), max(right, track.x.position + half_width)
            top, bottom = min(top, track.y.position - half_height), max(bottom, track.y.position + half_height)
            members, last = members + 1, slot
    if members:
        detection.label = last
    if members < 2:
        return False
    for slot in range(len(belief.tracks)):
        track = belief.tracks[slot]
        if track.alive and track.blob == blob:
            known = track.appearance
            detection.x = _place_in_group(track.x.position, known.width, left, right, box.left, box.right)
            detection.y = _place_in_group(track.y.position, known.height, top, bottom, box.top, box.bottom)
            detection.variance = view.least_variance + _PARTIAL_DOUBT * _BLOB_SIGMA**2 * area_of(track)
            detection.radius = track.radius
            hit(params, detection, slot, belief)
    return True


@inline_kernel
def _place_in_group(centre: float, length: float, first: float, last: float, low: float, high: float) -> float:
    """A member's centre on one axis. The group was expected from `first` to `last`, and is from `low` to `high`."""
    start, end = centre - length / 2.0, centre + length / 2.0
    at_low, at_high = start <= max(first + 1e-6, low), end >= min(last - 1e-6, high)
    return centre + (at_low * (low - start) + at_high * (high - end)) / max(int(at_low) + int(at_high), 1)


@kernel
def _start(
    params: Params,
    view: View,
    box: FoundBox,
    detection: Detection,
    dynamics: Rows[Dynamics],
    extras: Rows[BoxTrack],
    belief: Belief,
) -> None:
    """A box that fits no track is likelier to be real the longer its place went unseen."""
    odds = _FIRST_ODDS * _odds(box) * min(box.unseen / view.second, 1.0)
    existence = max(odds / (1.0 + odds), _LEAST_FIRST_EXISTENCE)
    slot = spare_slot(params, belief.tracks, existence)
    if slot == NO_SLOT:
        return
    _complete(params, view, box, 0.0, 0.0, detection)
    track, extra, noise = belief.tracks[slot], extras[slot], params.filter.process_noise
    extra.leap_x, extra.leap_y = _leap_to(params, detection, belief.tracks)
    extra.number, extra.whole, extra.origin_x, extra.origin_y = 0, not _is_cut(view, box), detection.x, detection.y
    initiate(params, detection, noise, noise, slot, belief)
    track.existence, detection.label = existence, slot
    learn_appearance(detection.appearance, track)
    set_first_velocity(dynamics, slot, belief)
    decide_report(params, track)


@inline_kernel
def _leap_to(params: Params, detection: Detection, tracks: Rows[Track]) -> tuple[float, float]:
    """The least velocity by which a track that was seen once, and has just been missed, could have come here."""
    leap, least = (0.0, 0.0), (_LONGEST_LEAP * max(params.width, params.height)) ** 2
    for track in tracks:
        if (
            track.alive
            and track.detections == 1
            and track.misses == 0
            and not track.measured
            and track.since_seen > 0.0
        ):
            vx, vy = (
                (detection.x - track.x.position) / track.since_seen,
                (detection.y - track.y.position) / track.since_seen,
            )
            if squared(vx, vy) < least and 0.7 < detection.radius / track.radius < 1.4:
                leap, least = (vx, vy), squared(vx, vy)
    return leap


@kernel
def _take_leaps(boxes: Rows[FoundBox], extras: Rows[BoxTrack], belief: Belief) -> None:
    """Three boxes in step along a line are one object, even if it is far faster than was expected."""
    for slot in range(len(extras)):
        track, extra = belief.tracks[slot], extras[slot]
        if not track.alive or track.detections > 1:
            continue
        dx, dy = extra.leap_x * track.since_seen, extra.leap_y * track.since_seen
        landed, stayed, tolerance = False, False, _LEAP_TOLERANCE**2 * squared(dx, dy)
        for box in boxes:
            x, y = (box.left + box.right) / 2.0 - track.x.position, (box.top + box.bottom) / 2.0 - track.y.position
            landed |= squared(x - dx, y - dy) < tolerance
            stayed |= squared(x, y) < squared(dx, dy) / 4.0
        if landed and not stayed:
            doubt = tolerance / track.since_seen**2
            filters.nudge(slot, 0, dx, extra.leap_x, doubt, belief)
            filters.nudge(slot, 1, dy, extra.leap_y, doubt, belief)
            extra.leap_x = extra.leap_y = 0.0


@kernel
def _note_look(params: Params, view: View, belief: Belief) -> None:
    """For the policy: the tracks that were looked for in vain, and the cells that were searched."""
    gaze = belief.gaze
    for slot in range(len(belief.tracks)):
        track = belief.tracks[slot]
        if track.alive and not track.measured and (slot == gaze.attended or track.detection_chance > 0.5):
            note_miss(track)
    aimed = cell_at(params.grid, gaze.x, gaze.y)
    for cell in range(len(belief.since_searched)):
        x, y = cell_centre(params.grid, cell)
        inside = view.left <= x <= view.right and view.top <= y <= view.bottom
        if cell == aimed or (inside and squared(x - gaze.x, y - gaze.y) <= view.reach**2):
            belief.since_searched[cell] = 0.0
