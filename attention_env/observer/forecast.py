"""Carrying the belief to the next frame: where each track will be, and whether it will be in view."""

import math

import numpy as np

from attention_env.glimpse import Glimpse
from attention_env.numerics.geometry import chance_clear_of, fold, line_up, nearby, share_before, squared
from attention_env.numerics.jit import inline_kernel
from attention_env.observer.state import Belief
from attention_env.tracking import life
from attention_env.tracking.state import Model, Track


@inline_kernel
def predict(model: Model, dt: float, belief: Belief) -> None:
    for track in belief.tracks:
        if track.alive:
            life.coast(model, dt, track)
    belief.memory.since_search += dt
    for cell in range(len(belief.unvisited)):
        belief.unvisited[cell] += np.float32(dt)


@inline_kernel
def expect(model: Model, belief: Belief) -> None:
    """Lay out the predicted footprints, and judge from them and the scenery which tracks are visible."""
    largest_radius = 0.0
    for footprint in belief.footprints:
        track = belief.tracks[footprint.owner]
        footprint.x, footprint.y, footprint.radius = track.x.p if track.alive else math.inf, track.y.p, track.radius
        largest_radius = max(largest_radius, track.radius * track.alive)
    line_up(belief.footprints)
    if not (belief.memory.has_scenery or model.occlusion):
        return  # each frame, a track starts as visible
    for slot in range(len(belief.tracks)):
        track = belief.tracks[slot]
        if track.alive:
            track.visibility = visibility_ahead(model, belief, track, 0.0)
            if model.occlusion and model.optics.labelled:  # only slots that are targets tell who is in front
                track.visibility *= _chance_clear_of_tracks(model, belief, slot, largest_radius)


@inline_kernel
def heed_periphery(model: Model, dt: float, glimpse: Glimpse, belief: Belief) -> None:
    decay = model.confidence_decay if dt == 1.0 else model.confidence_decay**dt
    for slot in range(len(belief.tracks)):
        if belief.tracks[slot].alive:
            life.doubt(decay, glimpse.overlap[slot] if model.periphery else 1.0, belief.tracks[slot])


@inline_kernel
def visibility_ahead(model: Model, belief: Belief, track: Track, frames: float) -> float:
    """The chance that scenery does not hide the track `frames` from now, if it keeps its velocity."""
    if not belief.memory.has_scenery:
        return 1.0
    x, y = track.x.p + frames * track.x.v, track.y.p + frames * track.y.v
    if model.bounces:
        x, y = (
            fold(x, track.radius, model.width - track.radius)[0],
            fold(y, track.radius, model.height - track.radius)[0],
        )
    sigma_x = math.sqrt(track.x.pp + frames * (2.0 * track.x.pv + frames * track.x.vv))
    sigma_y = math.sqrt(track.y.pp + frames * (2.0 * track.y.pv + frames * track.y.vv))
    return chance_clear_of(belief.scenery, model.hidden_above, x, y, sigma_x, sigma_y, track.radius)


@inline_kernel
def _chance_clear_of_tracks(model: Model, belief: Belief, slot: int, largest_radius: float) -> float:
    track, chance = belief.tracks[slot], 1.0
    for place in nearby(belief.footprints, track.x.p, track.radius + largest_radius, slot):
        front = belief.footprints[place]
        apart = squared(front.x - track.x.p, front.y - track.y.p)
        if (apart < (track.radius + front.radius) ** 2) & (front.owner < slot):
            if (front.radius / track.radius) ** 2 > model.hidden_above:
                other = belief.tracks[front.owner]
                variance = 0.5 * (track.x.pp + track.y.pp + other.x.pp + other.y.pp)
                # The distance between centres at which the cover reaches the threshold, to first order.
                hiding = max(front.radius - track.radius * (1.6 * model.hidden_above - 0.6), 0.1 * track.radius)
                inside = share_before((hiding - math.sqrt(apart)) / (2.0 * math.sqrt(variance)))
                chance *= 1.0 - inside * hiding**2 / (hiding**2 + variance)
    return chance
