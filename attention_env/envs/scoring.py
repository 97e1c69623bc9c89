"""Where truth and belief are laid side by side: one frame's errors and reward."""

import math
from typing import Any

import numpy as np

from attention_env.numerics.assignment import UNASSIGNED
from attention_env.numerics.geometry import Disc, squared
from attention_env.numerics.jit import inline_kernel, lazy_kernel
from attention_env.numerics.metrics import gospa_assignment, nees
from attention_env.numerics.records import Array, Record, Rows
from attention_env.scenario.params import Params
from attention_env.tracking.belief import Belief, Track, position_variance
from attention_env.world.state import World

REWARDS = ("shaped", "mse", "weighted", "covariance")
_SHAPED, _MSE, _WEIGHTED, _COVARIANCE = range(len(REWARDS))
_DISC = Disc.dtype


class FrameScore(Record):
    """All but the last two fields are the step's `info`. Errors are in px²."""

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
    looks: int
    reward: float
    truncated: bool


class ScoringParams(Record):
    split: int
    warmup: int  # frames
    frames: int
    reward: int  # its place in REWARDS
    shaping_length: float  # px: the root-mean-square error at which the shaped reward is -1
    sees_all: bool  # the floor: every visible target is measured every frame
    unscored: FrameScore  # all 0: the result of each step but a frame's last


class Match(Record):
    """A target's track."""

    slot: int  # in this frame, or UNASSIGNED
    target_identity: int  # of the latest frame in which it had a track
    track_identity: int


@inline_kernel
def score(
    scoring: ScoringParams,
    params: Params,
    world: World,
    belief: Belief,
    matches: Rows[Match],
    errors: Array,
    out: FrameScore,
) -> None:
    """Fill `out`, and `errors` (targets,) with each target's squared error."""
    tracks = belief.tracks
    targets, labelled, penalty = world.targets, params.labelled, 0.5 * params.cutoff**2
    out.switches = 0 if labelled else _match_targets(params.cutoff, world, tracks, matches)
    total = weighted = weight = hidden_error = consistency = 0.0
    live = hidden = matched = tracked = 0
    for index in range(len(targets)):
        target, error = targets[index], 0.0
        if target.alive:
            slot, error = index if labelled else matches[index].slot, penalty
            if slot != UNASSIGNED:
                track = tracks[slot]
                dx, dy = track.x.position - target.x.position, track.y.position - target.y.position
                error = squared(dx, dy)
                consistency += nees(dx, dy, track.x.cov.pp, track.y.cov.pp)
                matched += 1
            live, total = live + 1, total + error
            weight, weighted = weight + target.relevance, weighted + target.relevance * error
            if not target.visible:
                hidden, hidden_error = hidden + 1, hidden_error + error
        errors[index] = error
    for track in tracks:
        tracked += track.alive & track.reported

    out.scored, out.truncated = world.clock.frame >= scoring.warmup, world.clock.frame + 1 >= scoring.frames
    out.live, out.weight, out.hidden, out.hidden_error = live, weight, hidden, hidden_error
    out.missed, out.false_tracks, out.nees = live - matched, tracked - matched, consistency / max(matched, 1)
    out.squared_error = total + penalty * out.false_tracks
    out.mse = out.squared_error / max(live, 1)
    out.weighted_mse = (weighted + penalty * out.false_tracks) / (weight if live else 1.0)
    out.looks = belief.memory.looks
    price = params.look_cost * out.looks
    if scoring.reward == _SHAPED:
        out.reward = -math.sqrt(out.mse + price) / scoring.shaping_length
    elif scoring.reward == _COVARIANCE:
        out.reward = -(_expected_error(params, tracks) + price)
    else:
        out.reward = -((out.mse if scoring.reward == _MSE else out.weighted_mse) + price)


@lazy_kernel
def _expected_error(params: Params, tracks: Rows[Track]) -> float:
    """px², by the belief alone. Unlabelled, an empty slot costs what a missed target does, and no track costs more."""
    total, count, penalty = 0.0, 0, 0.5 * params.cutoff**2
    for track in tracks:
        if not params.labelled:
            saved = track.existence * max(penalty - position_variance(track), 0.0) if track.alive else 0.0
            total, count = total + penalty - saved, count + 1
        elif track.alive:
            total, count = total + position_variance(track), count + 1
    return total / max(count, 1)


@lazy_kernel
def _match_targets(cutoff: float, world: World, tracks: Rows[Track], matches: Rows[Match]) -> int:
    """Match targets with tracks as GOSPA does. Returns how many targets changed track."""
    discs: Any = np.empty(len(world.discs) + len(tracks), _DISC)
    live = 0
    for disc in world.discs:  # in their order, so that they stay sorted
        target, matches[disc.owner].slot = world.targets[disc.owner], UNASSIGNED
        if target.alive:
            discs[live].x, discs[live].y, discs[live].owner = target.x.position, target.y.position, disc.owner
            live += 1
    end = live
    for slot in range(len(tracks)):
        if tracks[slot].alive and tracks[slot].reported:
            discs[end].x, discs[end].y, discs[end].owner = tracks[slot].x.position, tracks[slot].y.position, slot
            end += 1
    columns, switches = gospa_assignment(discs[:live], discs[live:end], cutoff), 0
    for place in range(live):
        slot = columns[place].row
        if slot != UNASSIGNED:
            match, target, track = matches[discs[place].owner], world.targets[discs[place].owner], tracks[slot]
            if match.target_identity == target.identity and match.track_identity != track.identity:
                switches += 1
            match.slot, match.target_identity, match.track_identity = slot, target.identity, track.identity
    return switches
