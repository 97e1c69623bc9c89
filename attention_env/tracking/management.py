"""Track management: starting and ending tracks, and keeping each one's history and chance of existence."""

import math

from attention_env.glimpse import NO_SLOT, Appearance, Detection
from attention_env.numerics.jit import inline_kernel, kernel, lazy_kernel
from attention_env.numerics.metrics import nees
from attention_env.numerics.records import Rows
from attention_env.scenario.params import Params
from attention_env.tracking import filters
from attention_env.tracking.association import hue_difference
from attention_env.tracking.belief import Belief, Track, position_variance

SURPRISE_RATE = 0.25  # the weight of the newest value in the running mean
_APPEARANCE_RATE = 0.4  # likewise

_SUREST = 0.999  # so that evidence can always lower a chance of existence
_LEAST_EXISTENCE = 0.3  # a miss that leaves it lower ends the track
_DEATH_CHANCE = 0.005  # a frame
_UNWATCHED_EXISTENCE = 0.8  # time alone lowers it no further
_IF_EMPTY = 2.0  # how much a track's variance counts against it if the periphery shows nothing in its footprint
_IF_FULL = 0.2  # and if it shows a target there
_IF_HIDDEN = 0.3  # and if it is hidden
_FULL_OVERLAP = 0.3  # from here up, a footprint holds a target


@kernel
def initiate(params: Params, detection: Detection, noise_x: float, noise_y: float, slot: int, belief: Belief) -> None:
    track = belief.tracks[slot]
    track.alive, track.identity, track.age, track.detections = True, belief.memory.tracks_started, 0.0, 0
    track.existence, track.reported = 1.0, True
    track.process_noise_x, track.process_noise_y = noise_x, noise_y
    track.innovation_x = track.innovation_y = 0.0
    track.claimed = False
    track.surprise = track.overlap = track.visibility_in_2 = track.visibility_in_6 = 1.0
    belief.memory.tracks_started += 1
    _note_detection(detection, track)
    filters.start(params, detection, slot, belief)


@inline_kernel
def hit(params: Params, detection: Detection, slot: int, belief: Belief) -> None:
    """Update a track with its detection."""
    track = belief.tracks[slot]
    dx, dy = detection.x - track.x.position, detection.y - track.y.position
    distance = nees(dx, dy, track.x.cov.pp + detection.variance, track.y.cov.pp + detection.variance)
    track.innovation_x, track.innovation_y = dx, dy
    track.surprise += SURPRISE_RATE * (0.5 * distance - track.surprise)
    filters.update(params, detection, slot, belief)
    _note_detection(detection, track)


@inline_kernel
def _note_detection(detection: Detection, track: Track) -> None:
    track.measured, track.radius, track.relevance = True, detection.radius, detection.relevance
    track.detections += 1
    track.misses = track.strikes = 0
    track.since_seen = track.since_looked = 0.0
    track.confidence = track.recent_overlap = 1.0


@inline_kernel
def note_miss(track: Track) -> None:
    """Note a look at a track that did not measure it."""
    track.misses += 1
    track.since_looked = 0.0


@inline_kernel
def mark_unattended(track: Track) -> None:
    """For a track that was started without the gaze, which has yet to look at this frame."""
    track.measured, track.since_looked = False, max(track.since_looked, 1.0)


# The rest is for unlabelled tracks only.


@inline_kernel
def learn_appearance(seen: Appearance, track: Track) -> None:
    """Call after the detection has started or updated the track."""
    known, rate = track.appearance, max(_APPEARANCE_RATE, 1.0 / track.detections)
    if track.detections == 1:
        known.has_hue, known.category, known.width, known.height = False, 0, 0.0, 0.0
    if seen.has_hue:
        known.hue = known.hue + rate * hue_difference(seen.hue, known.hue) if known.has_hue else seen.hue
        known.has_hue = True
    if seen.category:
        known.category = seen.category
    known.width += rate * (seen.width - known.width)
    known.height += rate * (seen.height - known.height)


@inline_kernel
def weigh(ratio: float, track: Track) -> None:
    """Bayes's rule, for evidence that is `ratio` times likelier if the track's target exists than if not."""
    chance = min(track.existence, _SUREST)
    track.existence = chance * ratio / (chance * ratio + 1.0 - chance)


@inline_kernel
def miss(params: Params, chance: float, track: Track) -> None:
    """Weigh a look that found nothing for the track, and had this `chance` of doing so if its target exists."""
    settings, conclusive = params.filter, chance > 0.5
    if settings.miss_frames > 0.0 and track.strikes > 0 and track.detections > 1:
        chance *= 1.0 - math.exp(-track.since_looked / settings.miss_frames)  # the last miss's cause may still hold
    weigh(1.0 - chance, track)
    track.strikes += conclusive
    if settings.drop_after_misses:
        track.alive = track.strikes < (settings.drop_after_misses if track.detections > 1 else 1)
    else:
        track.alive = track.existence > _LEAST_EXISTENCE
    decide_report(params, track)


@inline_kernel
def usefulness(params: Params, track: Track) -> float:
    """About the chance that the track has a target within the cut-off. GOSPA gains by it above a half."""
    vagueness = _IF_EMPTY + (_IF_FULL - _IF_EMPTY) * min(track.recent_overlap / _FULL_OVERLAP, 1.0)
    vagueness = _IF_HIDDEN + ((vagueness if params.periphery.enabled else 1.0) - _IF_HIDDEN) * track.visibility
    return track.existence / (1.0 + vagueness * position_variance(track) / params.cutoff**2)


@inline_kernel
def decide_report(params: Params, track: Track) -> None:
    track.reported = usefulness(params, track) > 0.5


@kernel
def spare_slot(params: Params, tracks: Rows[Track], existence: float) -> int:
    """For a new track: an empty slot or, failing that, that of the least useful track, if it is less so."""
    worst, least = NO_SLOT, existence
    for slot in range(len(tracks)):
        track = tracks[slot]
        if not track.alive:
            return slot
        if (track.strikes > 0 or not track.reported) and not track.measured and usefulness(params, track) < least:
            worst, least = slot, usefulness(params, track)
    return worst


@lazy_kernel
def review_tracks(params: Params, tracks: Rows[Track]) -> None:
    """After a prediction: allow for deaths, and end the tracks that have left the scene."""
    limit = params.filter.drop_beyond_sigma
    for track in tracks:
        if track.alive and track.age > 0.0:
            track.existence = min(track.existence, max(1.0 - _DEATH_CHANCE * track.since_seen, _UNWATCHED_EXISTENCE))
            decide_report(params, track)
            inside = 0.0 <= track.x.position <= params.width and 0.0 <= track.y.position <= params.height
            if (params.leaves and not inside) or position_variance(track) > limit**2 > 0.0:
                track.alive = False
