"""The chance that a track is in view: clear of the scenery, and of the tracks in front of it."""

import math

from attention_env.numerics.geometry import forecast_visibility, nearby, share_before, squared
from attention_env.numerics.jit import inline_kernel, lazy_kernel
from attention_env.scenario.params import Params
from attention_env.tracking.belief import Belief, Estimate, Track, position_variance

_RADII_PER_SHARE = 1.6  # how far a disc moves, in radii, for each share of it that an edge covers; to first order
_LEAST_HIDING_DISTANCE = 0.1  # radii


@lazy_kernel
def judge_scenery(params: Params, belief: Belief) -> None:
    """From each track's mean and covariance: its visibility now, and in two and six frames."""
    for track in belief.tracks:
        if not track.alive:
            continue
        if _may_reach_scenery(belief, track):
            track.visibility = _visibility_ahead(params, belief, track, 0.0)
            track.visibility_in_2 = _visibility_ahead(params, belief, track, 2.0)
            track.visibility_in_6 = _visibility_ahead(params, belief, track, 6.0)
        else:
            track.visibility = track.visibility_in_2 = track.visibility_in_6 = 1.0


@inline_kernel
def _may_reach_scenery(belief: Belief, track: Track) -> bool:
    """Whether it can come within 2σ of any in six frames. Most tracks cannot, which spares them the forecasts."""
    reach_x, reach_y = _reach(track.x) + track.radius, _reach(track.y) + track.radius
    x, y, gap = track.x.position, track.y.position, math.inf
    for box in belief.scenery:
        gap = min(gap, max(max(box.left - x, x - box.right) - reach_x, max(box.top - y, y - box.bottom) - reach_y))
    return gap < 0.0


@inline_kernel
def _reach(x: Estimate) -> float:
    return 6.0 * abs(x.velocity) + 2.0 * math.sqrt(max(x.cov.pp, _variance_ahead(x, 6.0)))


@inline_kernel
def _variance_ahead(x: Estimate, frames: float) -> float:
    return x.cov.pp + frames * (2.0 * x.cov.pv + frames * x.cov.vv)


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
def _visibility_ahead(params: Params, belief: Belief, track: Track, frames: float) -> float:
    """The chance that scenery does not hide the track `frames` from now, if it keeps its velocity."""
    x, y = track.x.position + frames * track.x.velocity, track.y.position + frames * track.y.velocity
    sigma_x, sigma_y = math.sqrt(_variance_ahead(track.x, frames)), math.sqrt(_variance_ahead(track.y, frames))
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
