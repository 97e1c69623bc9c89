"""The seam for filters: all that the tracker asks of one. To add a compiled filter, give each function a case for it.

A filter keeps what state it likes, and publishes each track's `x`, `y` and `visibility`. The Kalman filter's state is
the published estimate itself. A filter written in Python needs nothing here: see `user_filter`.
"""

from typing import Any

from attention_env.glimpse import Detection, Glimpse
from attention_env.numerics.jit import inline_kernel, kernel, lazy_kernel
from attention_env.numerics.records import Rows
from attention_env.scenario.params import Params
from attention_env.tracking import kalman, mixture
from attention_env.tracking.belief import Belief, Component, Estimate, Track
from attention_env.tracking.visibility import discount_tracks_in_front, judge_scenery


@inline_kernel
def start(params: Params, detection: Detection, slot: int, belief: Belief) -> None:
    track = belief.tracks[slot]
    kalman.start(params.filter, detection.x, detection.variance, track.x)
    kalman.start(params.filter, detection.y, detection.variance, track.y)
    track.visibility = 1.0
    if params.filter.mixture:
        mixture.start(params, track, belief.components[slot])


@inline_kernel
def restore(params: Params, row: Any, slot: int, belief: Belief) -> None:
    """Go on from an estimate that was published, given as a decoded row of the observation."""
    track = belief.tracks[slot]
    x, y = track.x, track.y
    x.position, x.velocity, x.acceleration = row.x, row.vx, row.ax
    y.position, y.velocity, y.acceleration = row.y, row.vy, row.ay
    x.cov.pp, x.cov.vv, x.cov.aa = row.var_x, row.var_vx, row.var_ax
    y.cov.pp, y.cov.vv, y.cov.aa = row.var_y, row.var_vy, row.var_ay
    x.cov.pv, x.cov.pa, x.cov.va = row.cov_x_vx, row.cov_x_ax, row.cov_vx_ax
    y.cov.pv, y.cov.pa, y.cov.va = row.cov_y_vy, row.cov_y_ay, row.cov_vy_ay
    if params.filter.mixture:
        mixture.start(params, track, belief.components[slot])


@inline_kernel
def predict(params: Params, dt: float, belief: Belief) -> None:
    """Carry every track `dt` frames on."""
    if params.filter.mixture:
        mixture.predict(params, dt, belief)
        return
    for track in belief.tracks:
        if track.alive:
            noise_x, noise_y = track.process_noise_x, track.process_noise_y
            kalman.predict_in_scene(params, track.x, track.y, noise_x, noise_y, track.radius, dt)


@inline_kernel
def predict_visibility(params: Params, belief: Belief) -> None:
    """Call once the footprints are laid out."""
    if belief.memory.has_scenery:
        judge_scenery(params, belief)
        if params.filter.mixture:
            mixture.predict_visibility(params, belief)
    else:
        for track in belief.tracks:
            track.visibility = 1.0
    if params.occlusion and params.labelled:  # only slots that are targets tell who is in front
        discount_tracks_in_front(params, belief)


@inline_kernel
def update(params: Params, detection: Detection, slot: int, belief: Belief) -> None:
    track = belief.tracks[slot]
    if params.accelerates and params.bounces:
        _recover_from_misread_bounce(detection, track, belief.components[slot])
    if params.filter.mixture:
        mixture.update(detection, track, belief.components[slot])
    else:
        kalman.update(track.x, detection.x, detection.variance)
        kalman.update(track.y, detection.y, detection.variance)
    if params.filter.is_users:
        track.measurement.x, track.measurement.y = detection.x, detection.y
        track.measurement.variance = detection.variance


@kernel
def nudge(slot: int, axis: int, position: float, velocity: float, velocity_variance: float, belief: Belief) -> None:
    """Add to a track's estimate along x (axis 0) or y, for what no filter models, such as a camera's motion."""
    track = belief.tracks[slot]
    _add(track.y if axis else track.x, position, velocity, velocity_variance)
    for component in belief.components[slot]:
        _add(component.y if axis else component.x, position, velocity, velocity_variance)


@inline_kernel
def _add(estimate: Estimate, position: float, velocity: float, velocity_variance: float) -> None:
    estimate.position += position
    estimate.velocity += velocity
    estimate.cov.vv += velocity_variance


@lazy_kernel
def _recover_from_misread_bounce(detection: Detection, track: Track, components: Rows[Component]) -> None:
    """A bounce that is taken for a fall leaves a wrong acceleration, which little process noise would never mend."""
    along_x = kalman.fading_factor(track.x, detection.x, detection.variance)
    along_y = kalman.fading_factor(track.y, detection.y, detection.variance)
    kalman.fade(track.x, along_x)
    kalman.fade(track.y, along_y)
    for component in components:
        kalman.fade(component.x, along_x)
        kalman.fade(component.y, along_y)


@inline_kernel
def update_from_misses(params: Params, glimpse: Glimpse, belief: Belief) -> None:
    """Call after a look's detections are taken in, for the tracks that it did not measure."""
    if belief.components.shape[1] > 1:
        mixture.update_from_misses(params, glimpse.counts.detections, belief)


@inline_kernel
def update_from_overlap(params: Params, glimpse: Glimpse, belief: Belief) -> None:
    if belief.components.shape[1] > 1 and params.periphery.enabled:
        mixture.update_from_overlap(params, glimpse, belief)
