"""Where truth and belief are laid side by side: one frame's errors and reward."""

import math
from typing import Any

import numpy as np

from attention_env.numerics.assignment import SINGLE
from attention_env.numerics.geometry import Disc, squared
from attention_env.numerics.jit import Array, Record, Rows, allocating_kernel, inline_kernel
from attention_env.numerics.metrics import match, nees
from attention_env.tracking.state import Model, Track
from attention_env.world.state import World

REWARDS = ("shaped", "mse", "weighted", "covariance")
_SHAPED, _MSE, _WEIGHTED, _COVARIANCE = range(4)
_DISC = Disc.dtype


class Rules(Record):
    split: int
    warmup: int
    reward: int  # its place in REWARDS
    shaping_length: float  # px: the root-mean-square error at which the shaped reward is -1
    sees_all: bool  # the floor: every visible target is measured every frame


class Score(Record):
    """One frame's result. All but the first two fields are the step's `info`. Errors are in px²."""

    reward: float
    truncated: bool
    scored: bool  # whether the warm-up is over
    mse: float
    weighted_mse: float
    squared_error: float
    live: int
    weight: float
    hidden: int
    hidden_error: float
    nees: float
    missed: int
    false_tracks: int
    switches: int


class Pairing(Record):
    """A target's track."""

    slot: int  # in this frame, or SINGLE
    target_identity: int  # of the latest frame in which it had a track
    track_identity: int


@inline_kernel
def score(
    rules: Rules,
    model: Model,
    world: World,
    tracks: Rows[Track],
    pairs: Rows[Pairing],
    errors: Array,
    out: Score,
) -> None:
    """Fill `out`, and `errors` (targets,) with each target's squared error."""
    targets, labelled, penalty = world.targets, model.optics.labelled, 0.5 * model.cutoff**2
    out.switches = 0 if labelled else _pair_up(model.cutoff, world, tracks, pairs)
    total = weighted = weight = hidden_error = consistency = 0.0
    live = hidden = paired = 0
    for index in range(len(targets)):
        target, error = targets[index], 0.0
        if target.alive:
            slot, error = index if labelled else pairs[index].slot, penalty
            if slot != SINGLE:
                track = tracks[slot]
                dx, dy = track.x.p - target.x.position, track.y.p - target.y.position
                error = squared(dx, dy)
                consistency += nees(dx, dy, track.x.pp, track.y.pp)
                paired += 1
            live, total = live + 1, total + error
            weight, weighted = weight + target.relevance, weighted + target.relevance * error
            hidden, hidden_error = hidden + (not target.visible), hidden_error + (not target.visible) * error
        errors[index] = error
    tracked, variance = 0, 0.0
    for track in tracks:
        if track.alive:
            tracked, variance = tracked + 1, variance + track.x.pp + track.y.pp

    out.live, out.weight, out.hidden, out.hidden_error = live, weight, hidden, hidden_error
    out.missed, out.false_tracks, out.nees = live - paired, tracked - paired, consistency / max(paired, 1)
    out.squared_error = total + penalty * out.false_tracks
    out.mse = out.squared_error / max(live, 1)
    out.weighted_mse = (weighted + penalty * out.false_tracks) / (weight if live else 1.0)
    if rules.reward == _SHAPED:
        out.reward = -math.sqrt(out.mse) / rules.shaping_length
    elif rules.reward == _COVARIANCE:
        out.reward = -variance / max(tracked, 1)
    else:
        out.reward = -out.mse if rules.reward == _MSE else -out.weighted_mse


@allocating_kernel
def _pair_up(cutoff: float, world: World, tracks: Rows[Track], pairs: Rows[Pairing]) -> int:
    """Pair targets with tracks as GOSPA does. Returns how many targets changed track."""
    discs: Any = np.empty(len(world.discs) + len(tracks), _DISC)
    live = 0
    for disc in world.discs:  # in their order, so that they stay lined up
        target, pairs[disc.owner].slot = world.targets[disc.owner], SINGLE
        discs[live].x, discs[live].y, discs[live].owner = target.x.position, target.y.position, disc.owner
        live += target.alive
    end = live
    for slot in range(len(tracks)):
        discs[end].x, discs[end].y, discs[end].owner = tracks[slot].x.p, tracks[slot].y.p, slot
        end += tracks[slot].alive
    columns, switches = match(discs[:live], discs[live:end], cutoff), 0
    for place in range(live):
        slot = columns[place].row
        if slot != SINGLE:
            pair, target, track = pairs[discs[place].owner], world.targets[discs[place].owner], tracks[slot]
            switches += (pair.target_identity == target.identity) & (pair.track_identity != track.identity)
            pair.slot, pair.target_identity, pair.track_identity = slot, target.identity, track.identity
    return switches
