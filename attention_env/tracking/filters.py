"""The seam for filters: all that the tracker asks of one. To add a filter, give each function here a case for it.

A filter keeps what state it likes, and publishes each track's `x`, `y` and `visibility`. The Kalman filter's state is
the published estimate itself.
"""

from attention_env.glimpse import Detection
from attention_env.numerics.jit import inline_kernel
from attention_env.scenario.params import Params
from attention_env.tracking import kalman
from attention_env.tracking.belief import Belief
from attention_env.tracking.visibility import estimate_visibility


@inline_kernel
def start(params: Params, detection: Detection, slot: int, belief: Belief) -> None:
    track = belief.tracks[slot]
    kalman.start(params.filter, detection.x, detection.variance, track.x)
    kalman.start(params.filter, detection.y, detection.variance, track.y)
    track.visibility = 1.0


@inline_kernel
def predict(params: Params, dt: float, belief: Belief) -> None:
    """Carry every track `dt` frames on."""
    for track in belief.tracks:
        if track.alive:
            kalman.predict(track.x, track.process_noise_x, dt, params.accelerates)
            kalman.predict(track.y, track.process_noise_y, dt, params.accelerates)
            if params.bounces:
                kalman.bounce(track.x, track.radius, params.width - track.radius, params.accelerates)
                kalman.bounce(track.y, track.radius, params.height - track.radius, params.accelerates)
            track.visibility = 1.0


@inline_kernel
def predict_visibility(params: Params, belief: Belief) -> None:
    """Call once the footprints are laid out."""
    if belief.memory.has_scenery or params.occlusion:
        estimate_visibility(params, belief)


@inline_kernel
def update(params: Params, detection: Detection, slot: int, belief: Belief) -> None:
    track = belief.tracks[slot]
    kalman.update(track.x, detection.x, detection.variance)
    kalman.update(track.y, detection.y, detection.variance)
