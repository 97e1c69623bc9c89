"""Sampling scenery and targets from their priors, and the targets' births, deaths and changes."""

import math
from typing import Any

from attention_env.numerics.geometry import Rectangle, chance_clear_of, clip
from attention_env.numerics.jit import inline_kernel, kernel, lazy_kernel
from attention_env.numerics.records import Array, Rows
from attention_env.numerics.rng import Bits, Stream, fold_in, random_bits, uniform
from attention_env.world.state import (
    NEVER,
    NO_LEADER,
    UNCHANGED,
    Clock,
    SceneryPrior,
    Target,
    TargetPrior,
    World,
    WorldConfig,
    WorldParams,
)

_PLACEMENT_TRIES = 8
_MOST_CHOICES = 16  # of colours or shapes
_GOLDEN_ANGLE = 2.39996  # radians


@kernel
def sample(span: Any, bits: Bits, number: int) -> float:
    """A value from a `Span`'s record. Different `number`s give independent values."""
    low: float = span.low
    if low == span.high:
        return low
    share = uniform(fold_in(bits, number))
    if span.log:
        return low * math.exp(share * math.log(span.high / low))
    return low + share * float(span.high - low)


@kernel
def _sample_integer(span: Any, bits: Bits, number: int) -> int:
    """Both ends are included."""
    if span.log:
        return int(sample(span, bits, number) + 0.5)
    return int(span.low + uniform(fold_in(bits, number)) * (span.high - span.low + 1))


@kernel
def _sample_choice(choices: int, bits: Bits) -> int:
    """The place of one of the bits that are set in `choices`, by reservoir sampling."""
    chosen, seen = 0, 0
    for place in range(_MOST_CHOICES):
        if choices >> place & 1:
            seen += 1
            if uniform(fold_in(bits, place)) * seen < 1.0:
                chosen = place
    return chosen


@lazy_kernel
def place_scenery(priors: Rows[SceneryPrior], clock: Clock, scenery: Rows[Rectangle]) -> None:
    for index in range(len(priors)):
        prior, box = priors[index], scenery[index]
        if prior.rank < _sample_integer(prior.count, random_bits(clock.key, Stream.COUNT, 1, prior.table), 0):
            bits = random_bits(clock.key, Stream.SCENERY, 0, index)
            x, y = sample(prior.x, bits, 0), sample(prior.y, bits, 1)
            width, height = sample(prior.width, bits, 2), sample(prior.height, bits, 3)
            box.left, box.right, box.top, box.bottom = x - width / 2, x + width / 2, y - height / 2, y + height / 2


@kernel
def schedule(prior: TargetPrior, clock: Clock, index: int, target: Target) -> None:
    """Decide, for the whole episode, when this slot is filled and whom its targets follow."""
    shared, own = random_bits(clock.key, Stream.COUNT, 0, prior.table), random_bits(clock.key, Stream.COUNT, 2, index)
    count = _sample_integer(prior.count, shared, 0)
    if prior.rank >= count:
        return
    present = uniform(own) < sample(prior.present_chance, shared, 1)
    target.born = _sample_integer(prior.born, own, 0) if present else NEVER
    target.dies = _sample_integer(prior.dies, own, 1)
    target.birth_chance = sample(prior.birth_chance, own, 2)
    target.death_chance = sample(prior.death_chance, own, 3)
    target.colour_change_chance = sample(prior.colour_change_chance, own, 4)
    target.shape_change_chance = sample(prior.shape_change_chance, own, 5)
    chances = target.birth_chance + target.death_chance + target.colour_change_chance + target.shape_change_chance
    scripted = target.born > 0 or target.dies < NEVER or prior.last_change > prior.first_change
    target.has_events = chances > 0.0 or scripted
    target.leader = index - prior.rank if prior.together and prior.rank > 0 else NO_LEADER
    target.follows = prior.rank < count - _sample_integer(prior.contrarians, shared, 2)


@inline_kernel
def apply_events(config: WorldConfig, world: World, index: int) -> None:
    """This frame's birth, death or change in one slot."""
    clock, target, prior = world.clock, world.targets[index], config.targets[index]
    bits = random_bits(clock.key, Stream.EVENT, clock.frame, index)
    newborn = not target.alive
    if newborn:
        may_be_born = clock.frame > 0 and prior.born.low <= clock.frame < target.dies
        if clock.frame != target.born and not (may_be_born and uniform(bits) < target.birth_chance):
            return
        _give_birth(config, world, index)
    elif clock.frame == target.dies or uniform(bits) < target.death_chance:
        target.alive, target.unreported = False, True
        return
    recolours = not newborn and uniform(fold_in(bits, 0)) < target.colour_change_chance
    reshapes = not newborn and uniform(fold_in(bits, 2)) < target.shape_change_chance
    if recolours or reshapes or prior.last_change > prior.first_change:
        _apply_changes(config, clock, index, bits, recolours, reshapes, target)


@kernel
def _give_birth(config: WorldConfig, world: World, index: int) -> None:
    clock, target, prior = world.clock, world.targets[index], config.targets[index]
    bits = random_bits(clock.key, Stream.START, clock.frame, index)
    spawn(prior, config.relevance, bits, target)
    _sample_motion(prior, config.params[0], world.scenery, bits, target)
    if target.leader != NO_LEADER:
        _join_group(prior, config.params[0], bits, world.targets[target.leader], target)
    target.identity = clock.frame * len(world.targets) + index


@lazy_kernel
def _apply_changes(
    config: WorldConfig, clock: Clock, index: int, bits: Bits, recolours: bool, reshapes: bool, target: Target
) -> None:
    prior, colour, shape = config.targets[index], target.colour, target.shape
    other_colours, other_shapes = prior.colours & ~(1 << colour), prior.shapes & ~(1 << shape)
    if recolours and other_colours:
        colour = _sample_choice(other_colours, fold_in(bits, 1))
    if reshapes and other_shapes:
        shape = _sample_choice(other_shapes, fold_in(bits, 3))
    for number in range(prior.first_change, prior.last_change):
        change, script = config.changes[number], random_bits(clock.key, Stream.SCRIPT, number, index)
        if clock.frame == _sample_integer(change.frame, script, 0):
            if change.colour != UNCHANGED:
                colour = change.colour
            if change.shape != UNCHANGED:
                shape = change.shape
            if change.sets_vx:
                target.x.velocity = sample(change.vx, script, 1)
            if change.sets_vy:
                target.y.velocity = sample(change.vy, script, 2)
    if colour != target.colour or shape != target.shape:
        target.colour, target.shape, target.relevance, target.flash = colour, shape, config.relevance[colour], 1.0


@kernel
def spawn(prior: TargetPrior, relevance: Array, bits: Bits, target: Target) -> None:
    """Bring a target to life with its appearance and its noise."""
    target.alive = target.unreported = True
    target.flash = 1.0
    target.radius, target.contrast = sample(prior.radius, bits, 0), sample(prior.contrast, bits, 1)
    target.colour = _sample_choice(prior.colours, fold_in(bits, 2))
    target.shape = _sample_choice(prior.shapes, fold_in(bits, 3))
    target.relevance = relevance[target.colour]
    noise_x = sample(prior.process_noise, bits, 4)
    noise_y = noise_x if prior.same_noise_y else sample(prior.process_noise_y, bits, 5)
    target.x.sigma, target.y.sigma = math.sqrt(noise_x), math.sqrt(noise_y)
    target.filter_noise_x = noise_x if prior.filter_noise < 0.0 else prior.filter_noise
    target.filter_noise_y = noise_y if prior.filter_noise_y < 0.0 else prior.filter_noise_y


@kernel
def _sample_motion(
    prior: TargetPrior, params: WorldParams, scenery: Rows[Rectangle], bits: Bits, target: Target
) -> None:
    """Set a new target's place and motion. A random start avoids scenery, so that it is first seen in the open."""
    for attempt in range(_PLACEMENT_TRIES):
        target.x.position = sample(prior.x, bits, 100 + attempt)
        target.y.position = sample(prior.y, bits, 200 + attempt)
        if not params.has_scenery or _in_the_open(params, scenery, target):
            break
    speed, heading = sample(prior.speed, bits, 10), math.radians(sample(prior.heading, bits, 11))
    target.x.velocity = sample(prior.vx, bits, 12) + speed * math.cos(heading)
    target.y.velocity = sample(prior.vy, bits, 13) + speed * math.sin(heading)
    target.x.acceleration, target.y.acceleration = sample(prior.ax, bits, 14), sample(prior.ay, bits, 15)
    target.turn_chance = sample(prior.turn_chance, bits, 16)
    target.circling = math.radians(sample(prior.circling, bits, 17))
    target.circling_swing = sample(prior.circling_swing, bits, 18)
    target.circling_rate = math.tau / sample(prior.circling_period, bits, 19)
    target.circling_phase = 0.0


@lazy_kernel
def _in_the_open(params: WorldParams, scenery: Rows[Rectangle], target: Target) -> bool:
    x, y, sigma = target.x.position, target.y.position, target.radius / 2
    return chance_clear_of(scenery, params.hidden_above, x, y, sigma, sigma, 0.0) == 1.0


@lazy_kernel
def _join_group(prior: TargetPrior, params: WorldParams, bits: Bits, leader: Target, target: Target) -> None:
    """Move a new target beside its leader, going the leader's way or the opposite one."""
    # A sunflower spiral spreads members evenly, so that they do not hide one another for a whole episode.
    distance = sample(prior.spread, bits, 20) * math.sqrt(prior.rank / max(prior.count.high - 1, 1.0))
    bearing = _GOLDEN_ANGLE * prior.rank + 0.5 * uniform(fold_in(bits, 21))
    target.offset_x, target.offset_y = distance * math.cos(bearing), distance * math.sin(bearing)
    if not leader.alive:
        return  # it will make for its place when there is one
    target.x.position, target.y.position = leader.x.position + target.offset_x, leader.y.position + target.offset_y
    if params.bounces or params.leaves:
        target.x.position = clip(target.x.position, target.radius, params.width - target.radius)
        target.y.position = clip(target.y.position, target.radius, params.height - target.radius)
    way = 1.0 if target.follows else -1.0
    target.x.velocity, target.y.velocity = way * leader.x.velocity, way * leader.y.velocity
    target.turn_chance, target.circling = leader.turn_chance, 0.0
