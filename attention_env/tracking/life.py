"""The life of a track: it starts, coasts, is corrected, loses confidence and is dropped."""

from attention_env.glimpse import Detection
from attention_env.numerics.geometry import fold
from attention_env.numerics.jit import inline_kernel, kernel
from attention_env.tracking import kalman
from attention_env.tracking.kalman import Axis
from attention_env.tracking.state import Model, Track

_SURPRISE_RATE = 0.25  # the weight of the newest value in each running mean
_OVERLAP_RATE = 0.5


@kernel
def start(model: Model, detection: Detection, noise_x: float, noise_y: float, identity: int, track: Track) -> None:
    _start_axis(model, detection.x, detection.variance, noise_x, track.x)
    _start_axis(model, detection.y, detection.variance, noise_y, track.y)
    track.alive, track.identity, track.age, track.detections, track.surprise = True, identity, 0.0, 0, 1.0
    track.visibility = track.overlap = 1.0
    _seen(detection, track)


@inline_kernel
def _start_axis(model: Model, position: float, variance: float, process_noise: float, axis: Axis) -> None:
    axis.p, axis.q = position, process_noise
    axis.v = axis.a = axis.pv = axis.pa = axis.va = axis.innovation = 0.0
    axis.pp = model.initial_position_variance if model.initial_position_variance > 0.0 else variance
    axis.vv, axis.aa = model.initial_velocity_variance, model.initial_acceleration_variance


@inline_kernel
def correct(detection: Detection, track: Track) -> None:
    along_x = kalman.correct(track.x, detection.x, detection.variance)
    along_y = kalman.correct(track.y, detection.y, detection.variance)
    track.surprise += _SURPRISE_RATE * (0.5 * (along_x + along_y) - track.surprise)
    _seen(detection, track)


@inline_kernel
def _seen(detection: Detection, track: Track) -> None:
    track.measured, track.radius, track.relevance = True, detection.radius, detection.relevance
    track.detections += 1
    track.misses = track.strikes = 0
    track.since_seen = track.since_looked = 0.0
    track.confidence = track.recent_overlap = 1.0


@inline_kernel
def await_look(track: Track) -> None:
    """For a track that was started without the gaze, which has yet to look at this frame."""
    track.measured, track.since_looked = False, max(track.since_looked, 1.0)


@inline_kernel
def miss(model: Model, conclusive: bool, track: Track) -> None:
    """Note a look that did not measure the track. An unlabelled one ends after enough conclusive misses."""
    track.misses += 1
    track.since_looked = 0.0
    track.strikes += conclusive and track.visibility > 0.5
    allowed = model.drop_after_misses if track.detections > 1 else 1  # seen once and never again: clutter
    track.alive = model.optics.labelled or track.strikes < allowed


@inline_kernel
def coast(model: Model, dt: float, track: Track) -> None:
    """Predict `dt` frames on. An unlabelled track ends when it has left the scene or could be anywhere."""
    x, y = track.x, track.y
    kalman.predict(x, dt, model.accelerates)
    kalman.predict(y, dt, model.accelerates)
    if model.bounces:
        _bounce(x, track.radius, model.width)
        _bounce(y, track.radius, model.height)
    track.measured, track.visibility = False, 1.0
    track.age += dt
    track.since_seen += dt
    track.since_looked += dt
    if not model.optics.labelled:
        left = model.leaves and not (0.0 <= x.p <= model.width and 0.0 <= y.p <= model.height)
        track.alive = not left and x.pp + y.pp <= model.drop_beyond_sigma**2


@inline_kernel
def _bounce(axis: Axis, radius: float, size: float) -> None:
    axis.p, way = fold(axis.p, radius, size - radius)
    if way < 0.0:
        kalman.reverse(axis)


@inline_kernel
def doubt(decay: float, overlap: float, track: Track) -> None:
    """Singh 5.1: the periphery can only lower confidence. A measurement restores it."""
    track.overlap = overlap
    track.recent_overlap += _OVERLAP_RATE * (overlap - track.recent_overlap)
    track.confidence = min(decay * track.confidence, overlap) * (track.confidence > 1e-30)  # never denormal
