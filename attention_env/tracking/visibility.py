"""The chance that a track is in view: clear of the scenery, and of the tracks in front of it."""

import math

from attention_env.numerics.geometry import forecast_visibility, nearby, share_before, squared
from attention_env.numerics.jit import inline_kernel, lazy_kernel
from attention_env.scenario.params import Params
from attention_env.tracking.belief import Belief, Track, position_variance

_RADII_PER_SHARE = 1.6  # how far a disc moves, in radii, for each share of it that an edge covers; to first order
_LEAST_HIDING_DISTANCE = 0.1  # radii


@lazy_kernel
def forecast_track_visibility(params: Params, belief: Belief) -> None:
    """For two and six frames from now."""
    for track in belief.tracks:
        if track.alive and _stays_clear(belief, track, 6.0):
            track.visibility_in_2 = track.visibility_in_6 = 1.0
        elif track.alive:
            track.visibility_in_2 = _visibility_ahead(params, belief, track, 2.0)
            track.visibility_in_6 = _visibility_ahead(params, belief, track, 6.0)


@lazy_kernel
def judge_scenery(params: Params, belief: Belief) -> None:
    """Set each track's visibility from its mean and covariance."""
    for track in belief.tracks:
        if track.alive:
            track.visibility = _visibility_ahead(params, belief, track, 0.0)


@lazy_kernel
def discount_tracks_in_front(params: Params, belief: Belief) -> None:
    largest_radius = 0.0
    for track in belief.tracks:
        if track.alive:
            largest_radius = max(largest_radius, track.radius)
    for slot in range(len(belief.tracks)):
        if belief.tracks[slot].alive:
            belief.tracks[slot].visibility *= _chance_clear_of_tracks(params, belief, slot, largest_radius)


@inline_kernel
def _stays_clear(belief: Belief, track: Track, frames: float) -> bool:
    """Whether all scenery is over 2σ from wherever the track gets in so many frames. It spares most forecasts."""
    x, y, clear = track.x, track.y, True
    variance_x = max(x.cov.pp + frames * (2.0 * x.cov.pv + frames * x.cov.vv), x.cov.pp)
    variance_y = max(y.cov.pp + frames * (2.0 * y.cov.pv + frames * y.cov.vv), y.cov.pp)
    reach_x = frames * abs(x.velocity) + 2.0 * math.sqrt(variance_x) + track.radius
    reach_y = frames * abs(y.velocity) + 2.0 * math.sqrt(variance_y) + track.radius
    for box in belief.scenery:
        gap_x = max(box.left - x.position, x.position - box.right) - reach_x
        clear &= max(gap_x, max(box.top - y.position, y.position - box.bottom) - reach_y) > 0.0
    return clear


@inline_kernel
def _visibility_ahead(params: Params, belief: Belief, track: Track, frames: float) -> float:
    """The chance that scenery does not hide the track `frames` from now, if it keeps its velocity."""
    x, y = track.x.position + frames * track.x.velocity, track.y.position + frames * track.y.velocity
    sigma_x = math.sqrt(track.x.cov.pp + frames * (2.0 * track.x.cov.pv + frames * track.x.cov.vv))
    sigma_y = math.sqrt(track.y.cov.pp + frames * (2.0 * track.y.cov.pv + frames * track.y.cov.vv))
    return forecast_visibility(params, belief.scenery, x, y, sigma_x, sigma_y, track.radius)


@inline_kernel
def _chance_clear_of_tracks(params: Params, belief: Belief, slot: int, largest_radius: float) -> float:
    track, chance = belief.tracks[slot], 1.0
    for place in nearby(belief.footprints, track.x.position, track.radius + largest_radius, slot):
        front = belief.footprints[place]
        apart = squared(front.x - track.x.position, front.y - track.y.position)
        if apart < (track.radius + front.radius) ** 2 and front.owner < slot:
            if (front.radius / track.radius) ** 2 > params.hidden_above:
                variance = 0.5 * (position_variance(track) + position_variance(belief.tracks[front.owner]))
                # The distance between centres at which the cover reaches the threshold.
                hiding = front.radius - track.radius * (1.0 - _RADII_PER_SHARE * (1.0 - params.hidden_above))
                hiding = max(hiding, _LEAST_HIDING_DISTANCE * track.radius)
                inside = share_before((hiding - math.sqrt(apart)) / (2.0 * math.sqrt(variance)))
                chance *= 1.0 - inside * hiding**2 / (hiding**2 + variance)
    return chance
