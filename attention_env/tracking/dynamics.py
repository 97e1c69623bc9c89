"""How a real scene's objects and its camera move, learnt from the tracks. Times are in frames.

A box's speed and noise go by its size, the root of its area, so that one model serves near objects and far ones.
"""

import math
from typing import Any

from attention_env.glimpse import NO_SLOT, Detection, Glimpse
from attention_env.numerics.geometry import clip
from attention_env.numerics.jit import inline_kernel, kernel, pasted_kernel
from attention_env.numerics.records import Array, Record, Rows
from attention_env.tracking import filters, kalman
from attention_env.tracking.belief import Belief, Estimate, Track

# A start, from people walking in video. The scene's own take over as its tracks are followed.
_SPEED = 0.6  # sizes a second: the σ of a new track's velocity
_ACCELERATION = 0.26  # sizes a second: the σ of a velocity's change in one second
_CAMERA_ACCELERATION = 0.02  # the same for the camera, in shares of the frame's longer side
_AGILITY = 0.5  # the noise that an object of the usual speed has for its speed, against that for its size

_SPEED_RATE, _NOISE_RATE, _CAMERA_RATE = 0.15, 0.05, 0.2  # how quickly each is learnt
_NOISE_RANGE, _CAMERA_RANGE = (0.02, 100.0), (0.1, 200.0)  # times the start
_USUAL_SURPRISE = 0.7  # squared σ. Under 1, because the largest errors are never paired.
_LARGEST_SURPRISE = 6.0  # one wrong pairing must not teach much
_FAR_OUT = 3.0  # squared σ
_SETTLED = 3  # detections, by which a track's velocity is its own
_SHORTEST_STEP = 1e-3  # frames


class Dynamics(Record):
    """Along one axis."""

    scales_speed: bool  # if not, a box takes the filter's own setting in px, as a point does
    scales_noise: bool
    speed_prior: float  # the variance of a new track's velocity, in sizes² per frame²
    noise_prior: float  # what a velocity's variance gains in a frame, in the same unit
    camera_prior: float  # the same for the velocity that all tracks share, in px² per frame²
    speed: float  # what has been learnt, as multiples of those
    noise: float
    camera_noise: float
    camera: Estimate  # the shared motion that no look has shown yet


def new_dynamics(second: float, side: float, *, scales_speed: bool, scales_noise: bool) -> Array:
    """(2,) Dynamics, where a `second` is so many frames, and the frame's longer `side` so many px."""
    model: Array = Dynamics.one(
        scales_speed=scales_speed,
        scales_noise=scales_noise,
        speed_prior=(_SPEED / second) ** 2,
        noise_prior=_ACCELERATION**2 / second**3,
        camera_prior=(_CAMERA_ACCELERATION * side) ** 2 / second**3,
        speed=1.0,
        noise=1.0,
        camera_noise=1.0,
    )
    return model.repeat(2)


@pasted_kernel
def along(axis: int, track: Track) -> Any:
    return track.y if axis else track.x


@inline_kernel
def area_of(track: Track) -> float:
    """px²; 0 for a point."""
    return track.appearance.width * track.appearance.height


@inline_kernel
def innovation_of(axis: int, detection: Detection, track: Track) -> float:
    return detection.y - track.y.position if axis else detection.x - track.x.position


@kernel
def prepare_prediction(dynamics: Rows[Dynamics], dt: float, belief: Belief) -> None:
    """Set the process noise for a step of `dt`, so that one long step is as uncertain as many short ones."""
    dt = max(dt, _SHORTEST_STEP)
    for model in dynamics:
        kalman.predict(model.camera, model.camera_prior * model.camera_noise / dt, dt, False)
    for track in belief.tracks:
        if track.alive and area_of(track) > 0.0 and dynamics[0].scales_noise:
            track.process_noise_x = _noise(dynamics[0], track.x, area_of(track)) / dt
            track.process_noise_y = _noise(dynamics[1], track.y, area_of(track)) / dt


@inline_kernel
def _noise(model: Dynamics, estimate: Estimate, area: float) -> float:
    return model.noise_prior * (model.noise * area + _AGILITY * estimate.velocity**2 / model.speed_prior)


@kernel
def set_first_velocity(dynamics: Rows[Dynamics], slot: int, belief: Belief) -> None:
    """For a track that has just been started."""
    track = belief.tracks[slot]
    for axis in range(2):
        variance = dynamics[axis].speed_prior * dynamics[axis].speed * area_of(track)
        if variance > 0.0 and dynamics[axis].scales_speed:
            filters.nudge(slot, axis, 0.0, 0.0, variance - along(axis, track).cov.vv, belief)


@kernel
def allow_for_speed(detection: Detection, belief: Belief) -> None:
    """A new track that its detection finds far out may be far faster than the rest. Call before the update."""
    track = belief.tracks[detection.label]
    if track.detections <= _SETTLED and track.age > 0.0:
        for axis in range(2):
            innovation = innovation_of(axis, detection, track)
            if innovation**2 > _FAR_OUT * (along(axis, track).cov.pp + detection.variance):
                filters.nudge(detection.label, axis, 0.0, 0.0, (innovation / track.age) ** 2, belief)


@kernel
def learn_dynamics(dynamics: Rows[Dynamics], detection: Detection, track: Track) -> None:
    """Call before the detection updates the track."""
    if area_of(track) == 0.0:
        return
    for axis in range(2):
        model, estimate = dynamics[axis], along(axis, track)
        spread, innovation = estimate.cov.pp + detection.variance, innovation_of(axis, detection, track)
        if track.detections == _SETTLED:
            speed = (estimate.velocity**2 + estimate.cov.vv) / (area_of(track) * model.speed_prior)
            model.speed += _SPEED_RATE * (min(speed, _LARGEST_SURPRISE * model.speed) - model.speed)
        if track.detections >= _SETTLED:
            surprise = min(innovation**2 / spread, _LARGEST_SURPRISE)
            model.noise *= math.exp(_NOISE_RATE * estimate.cov.pp / spread * (surprise - _USUAL_SURPRISE))
            model.noise = clip(model.noise, _NOISE_RANGE[0], _NOISE_RANGE[1])


@kernel
def follow_camera(dynamics: Rows[Dynamics], glimpse: Glimpse, belief: Belief) -> None:
    """Move every track by the error that the paired ones share, as far as the camera is likely to be its cause."""
    for axis in range(2):
        model, camera = dynamics[axis], dynamics[axis].camera
        shared, variance = _shared_innovation(axis, camera.cov.pp, glimpse, belief)
        if variance == math.inf:
            continue
        share = camera.cov.pp / (camera.cov.pp + variance)
        surprise = min(shared**2 / (camera.cov.pp + variance), _LARGEST_SURPRISE)
        model.camera_noise *= math.exp(_CAMERA_RATE * math.sqrt(share) * (surprise - 1.0))
        model.camera_noise = clip(model.camera_noise, _CAMERA_RANGE[0], _CAMERA_RANGE[1])
        kalman.update(camera, shared, variance)
        for slot in range(len(belief.tracks)):
            if belief.tracks[slot].alive:
                filters.nudge(slot, axis, camera.position, camera.velocity, 0.0, belief)
        camera.position = camera.velocity = 0.0


@inline_kernel
def _shared_innovation(axis: int, prior: float, glimpse: Glimpse, belief: Belief) -> tuple[float, float]:
    """A robust mean and its variance, which is infinite unless two tracks or more are paired."""
    mean, precision = 0.0, 0.0
    for attempt in range(3):
        total, precision, pairs = 0.0, 0.0, 0
        for index in range(glimpse.counts.detections):
            detection = glimpse.detections[index]
            if detection.label != NO_SLOT:
                track = belief.tracks[detection.label]
                error, spread = innovation_of(axis, detection, track), along(axis, track).cov.pp + detection.variance
                misfit = (error - mean) ** 2 / (spread + (prior if attempt == 0 else 0.0))
                weight = 1.0 / (spread * (1.0 + misfit / 4.0))  # as for Student's t
                total, precision, pairs = total + weight * error, precision + weight, pairs + 1
        if pairs < 2:
            return 0.0, math.inf
        mean = total / precision
    return mean, 1.0 / precision


@inline_kernel
def warp(homography: Array, x: float, y: float) -> tuple[float, float]:
    """Where a camera's motion, as a (3, 3) matrix, takes a point."""
    h = homography
    depth = max(h[2, 0] * x + h[2, 1] * y + h[2, 2], 1e-3)
    return (h[0, 0] * x + h[0, 1] * y + h[0, 2]) / depth, (h[1, 0] * x + h[1, 1] * y + h[1, 2]) / depth
