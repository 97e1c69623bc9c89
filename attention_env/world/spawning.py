"""Drawing scenery and new targets from their blueprints."""

import math

from attention_env.numerics.geometry import Rectangle, chance_clear_of, clip
from attention_env.numerics.jit import Array, Rows, kernel
from attention_env.numerics.rng import Bits, Stream, branch, roll, uniform
from attention_env.world.state import ALONE, NEVER, Blueprint, Clock, Laws, Range, SceneryBlueprint, Target

_PLACEMENT_TRIES = 8


@kernel
def draw(span: Range, bits: Bits, number: int) -> float:
    """A value from `span`. Different `number`s give independent values."""
    if span.low == span.high:
        return span.low
    share = uniform(branch(bits, number))
    if span.log:
        return span.low * math.exp(share * math.log(span.high / span.low))
    return span.low + share * (span.high - span.low)


@kernel
def draw_whole(span: Range, bits: Bits, number: int) -> int:
    """A whole number from `span`, both ends included."""
    if span.log:
        return int(draw(span, bits, number) + 0.5)
    return int(span.low + uniform(branch(bits, number)) * (span.high - span.low + 1))


@kernel
def pick(choices: int, bits: Bits) -> int:
    """The place of one of the bits that are set in `choices`."""
    picked, seen = 0, 0
    for place in range(16):
        if choices >> place & 1:
            seen += 1
            if uniform(branch(bits, place)) * seen < 1.0:
                picked = place
    return picked


@kernel
def place_scenery(blueprints: Rows[SceneryBlueprint], clock: Clock, scenery: Rows[Rectangle]) -> None:
    for box in scenery:
        box.left = box.top = box.right = box.bottom = 0.0
    for index in range(len(blueprints)):
        blueprint, box = blueprints[index], scenery[index]
        if blueprint.rank < draw_whole(blueprint.count, roll(clock.key, Stream.COUNT, 1, blueprint.kind), 0):
            bits = roll(clock.key, Stream.SCENERY, 0, index)
            x, y = draw(blueprint.x, bits, 0), draw(blueprint.y, bits, 1)
            width, height = draw(blueprint.width, bits, 2), draw(blueprint.height, bits, 3)
            box.left, box.right, box.top, box.bottom = x - width / 2, x + width / 2, y - height / 2, y + height / 2


@kernel
def cast(blueprint: Blueprint, clock: Clock, index: int, target: Target) -> None:
    """Decide, for the whole episode, when this slot is filled and what part its targets play."""
    shared, own = roll(clock.key, Stream.COUNT, 0, blueprint.kind), roll(clock.key, Stream.COUNT, 2, index)
    count = draw_whole(blueprint.count, shared, 0)
    if blueprint.rank >= count:
        return
    present = uniform(own) < draw(blueprint.present_chance, shared, 1)
    target.born = draw_whole(blueprint.born, own, 0) if present else NEVER
    target.dies = draw_whole(blueprint.dies, own, 1)
    target.birth_chance = draw(blueprint.birth_chance, own, 2)
    target.death_chance = draw(blueprint.death_chance, own, 3)
    target.colour_change_chance = draw(blueprint.colour_change_chance, own, 4)
    target.shape_change_chance = draw(blueprint.shape_change_chance, own, 5)
    chances = target.birth_chance + target.death_chance + target.colour_change_chance + target.shape_change_chance
    scripted = target.born > 0 or target.dies < NEVER or blueprint.last_change > blueprint.first_change
    target.eventful = chances > 0.0 or scripted
    target.leader = index - blueprint.rank if blueprint.together and blueprint.rank > 0 else ALONE
    target.follows = blueprint.rank < count - draw_whole(blueprint.contrarians, shared, 2)


@kernel
def dress(blueprint: Blueprint, relevance: Array, bits: Bits, target: Target) -> None:
    """Bring a target to life with its looks and its noise."""
    target.alive = target.changed = True
    target.flash = 1.0
    target.radius, target.contrast = draw(blueprint.radius, bits, 0), draw(blueprint.contrast, bits, 1)
    target.colour, target.shape = pick(blueprint.colours, branch(bits, 2)), pick(blueprint.shapes, branch(bits, 3))
    target.relevance = relevance[target.colour]
    noise_x = draw(blueprint.process_noise, bits, 4)
    noise_y = noise_x if blueprint.same_noise_y else draw(blueprint.process_noise_y, bits, 5)
    target.x.sigma, target.y.sigma = math.sqrt(noise_x), math.sqrt(noise_y)
    target.filter_noise_x = noise_x if blueprint.filter_noise < 0.0 else blueprint.filter_noise
    target.filter_noise_y = noise_y if blueprint.filter_noise_y < 0.0 else blueprint.filter_noise_y


@kernel
def launch(blueprint: Blueprint, laws: Laws, scenery: Rows[Rectangle], bits: Bits, target: Target) -> None:
    """Set a new target's place and motion. A random start avoids scenery, so that it is first seen in the open."""
    for attempt in range(_PLACEMENT_TRIES):
        x, y = draw(blueprint.x, bits, 100 + attempt), draw(blueprint.y, bits, 200 + attempt)
        if chance_clear_of(scenery, laws.hidden_above, x, y, target.radius / 2, target.radius / 2, 0.0) == 1.0:
            break
    speed, heading = draw(blueprint.speed, bits, 10), math.radians(draw(blueprint.heading, bits, 11))
    target.x.position, target.y.position = x, y
    target.x.velocity = draw(blueprint.vx, bits, 12) + speed * math.cos(heading)
    target.y.velocity = draw(blueprint.vy, bits, 13) + speed * math.sin(heading)
    target.x.acceleration, target.y.acceleration = draw(blueprint.ax, bits, 14), draw(blueprint.ay, bits, 15)
    target.turn_chance = draw(blueprint.turn_chance, bits, 16)
    target.circling = math.radians(draw(blueprint.circling, bits, 17))
    target.circling_swing = draw(blueprint.circling_swing, bits, 18)
    target.circling_rate = math.tau / draw(blueprint.circling_period, bits, 19)
    target.circling_phase = 0.0


@kernel
def join(blueprint: Blueprint, laws: Laws, bits: Bits, leader: Target, target: Target) -> None:
    """Move a new target into its group: beside the leader, and going its way or the opposite one."""
    # A sunflower spiral spreads members evenly, so that they do not hide one another for a whole episode.
    distance = draw(blueprint.spread, bits, 20) * math.sqrt(blueprint.rank / max(blueprint.count.high - 1, 1.0))
    bearing = 2.39996 * blueprint.rank + 0.5 * uniform(branch(bits, 21))
    target.offset_x, target.offset_y = distance * math.cos(bearing), distance * math.sin(bearing)
    if not leader.alive:
        return  # it will make for its place when there is one
    target.x.position, target.y.position = leader.x.position + target.offset_x, leader.y.position + target.offset_y
    if laws.bounces or laws.leaves:
        target.x.position = clip(target.x.position, target.radius, laws.width - target.radius)
        target.y.position = clip(target.y.position, target.radius, laws.height - target.radius)
    way = 1.0 if target.follows else -1.0
    target.x.velocity, target.y.velocity = way * leader.x.velocity, way * leader.y.velocity
    target.turn_chance, target.circling = leader.turn_chance, 0.0
