"""Track management: initiating and deleting tracks, and keeping each one's history of detections and misses."""

from attention_env.glimpse import NO_SLOT, Detection
from attention_env.numerics.jit import inline_kernel, kernel, lazy_kernel
from attention_env.numerics.metrics import nees
from attention_env.numerics.records import Rows
from attention_env.scenario.params import Params
from attention_env.tracking import filters
from attention_env.tracking.belief import Belief, Track, position_variance

_SURPRISE_RATE = 0.25  # the weight of the newest value in the running mean


@kernel
def initiate(params: Params, detection: Detection, noise_x: float, noise_y: float, slot: int, belief: Belief) -> None:
    track = belief.tracks[slot]
    track.alive, track.identity, track.age, track.detections = True, belief.memory.tracks_started, 0.0, 0
    track.process_noise_x, track.process_noise_y = noise_x, noise_y
    track.innovation_x = track.innovation_y = 0.0
    track.claimed = False
    track.surprise = track.overlap = track.visibility_in_2 = track.visibility_in_6 = 1.0
    belief.memory.tracks_started += 1
    _note_detection(detection, track)
    filters.start(params, detection, slot, belief)


@kernel
def spare_slot(tracks: Rows[Track]) -> int:
    """An empty slot or, failing that, the slot of the track that has most often been missing."""
    worst, most = NO_SLOT, 0
    for slot in range(len(tracks)):
        if not tracks[slot].alive:
            return slot
        if tracks[slot].strikes > most:
            worst, most = slot, tracks[slot].strikes
    return worst


@inline_kernel
def hit(params: Params, detection: Detection, slot: int, belief: Belief) -> None:
    """Update a track with its detection."""
    track = belief.tracks[slot]
    dx, dy = detection.x - track.x.position, detection.y - track.y.position
    distance = nees(dx, dy, track.x.cov.pp + detection.variance, track.y.cov.pp + detection.variance)
    track.innovation_x, track.innovation_y = dx, dy
    track.surprise += _SURPRISE_RATE * (0.5 * distance - track.surprise)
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
def mark_unattended(track: Track) -> None:
    """For a track that was started without the gaze, which has yet to look at this frame."""
    track.measured, track.since_looked = False, max(track.since_looked, 1.0)


@inline_kernel
def miss(params: Params, conclusive: bool, track: Track) -> None:
    """Note a look that did not measure the track. An unlabelled one ends after enough conclusive misses."""
    track.misses += 1
    track.since_looked = 0.0
    if conclusive and track.visibility > 0.5:
        track.strikes += 1
    allowed = params.filter.drop_after_misses if track.detections > 1 else 1  # seen once and never again: clutter
    track.alive = params.labelled or track.strikes < allowed


@lazy_kernel
def delete_lost(params: Params, tracks: Rows[Track]) -> None:
    """End the unlabelled tracks that have left the scene, or could be anywhere."""
    for track in tracks:
        if track.alive and track.age > 0.0:
            inside = 0.0 <= track.x.position <= params.width and 0.0 <= track.y.position <= params.height
            if (params.leaves and not inside) or position_variance(track) > params.filter.drop_beyond_sigma**2:
                track.alive = False
