"""Births, deaths and changes of colour, shape and course, whether scripted or by chance."""

from attention_env.numerics.jit import kernel
from attention_env.numerics.rng import Stream, branch, roll, uniform
from attention_env.world.spawning import draw, draw_whole, dress, join, launch, pick
from attention_env.world.state import ALONE, Plan, World


@kernel
def happen(plan: Plan, world: World, index: int) -> None:
    """Apply this frame's events to one slot."""
    clock, target, blueprint = world.clock, world.targets[index], plan.blueprints[index]
    bits = roll(clock.key, Stream.EVENT, clock.frame, index)
    by_chance = clock.frame > 0
    if not target.alive:
        in_season = blueprint.born.low <= clock.frame < target.dies
        if clock.frame != target.born and not (by_chance and in_season and uniform(bits) < target.birth_chance):
            return
        start = roll(clock.key, Stream.START, clock.frame, index)
        dress(blueprint, plan.relevance, start, target)
        launch(blueprint, plan.laws[0], world.scenery, start, target)
        if target.leader != ALONE:
            join(blueprint, plan.laws[0], start, world.targets[target.leader], target)
        target.identity = clock.frame * len(world.targets) + index
        by_chance = False
    elif clock.frame == target.dies or uniform(bits) < target.death_chance:
        target.alive, target.changed = False, True
        return

    colour, shape = target.colour, target.shape
    other_colours, other_shapes = blueprint.colours & ~(1 << colour), blueprint.shapes & ~(1 << shape)
    if by_chance and other_colours and uniform(branch(bits, 0)) < target.colour_change_chance:
        colour = pick(other_colours, branch(bits, 1))
    if by_chance and other_shapes and uniform(branch(bits, 2)) < target.shape_change_chance:
        shape = pick(other_shapes, branch(bits, 3))
    for number in range(blueprint.first_change, blueprint.last_change):
        change, script = plan.changes[number], roll(clock.key, Stream.SCRIPT, number, index)
        if clock.frame == draw_whole(change.frame, script, 0):
            colour = change.colour if change.colour >= 0 else colour
            shape = change.shape if change.shape >= 0 else shape
            target.x.velocity = draw(change.vx, script, 1) if change.sets_vx else target.x.velocity
            target.y.velocity = draw(change.vy, script, 2) if change.sets_vy else target.y.velocity
    if colour != target.colour or shape != target.shape:
        target.colour, target.shape, target.relevance, target.flash = colour, shape, plan.relevance[colour], 1.0
