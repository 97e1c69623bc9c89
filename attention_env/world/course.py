"""The course of an episode: its start, and each next frame."""

from attention_env.numerics.jit import inline_kernel, kernel
from attention_env.numerics.rng import Stream, branch, roll, uniform
from attention_env.world.events import happen
from attention_env.world.motion import move
from attention_env.world.occlusion import occlude
from attention_env.world.replay import replay
from attention_env.world.spawning import cast, place_scenery
from attention_env.world.state import ALONE, NEVER, Plan, World

_FLASH_DECAY = 0.75  # a frame


@kernel
def begin(plan: Plan, split: int, world: World) -> None:
    """Set the stage for the scene's next episode. `advance` then brings on its frame 0."""
    clock = world.clock
    clock.episode += 1
    clock.key, clock.frame = branch(branch(branch(clock.seed, 0), split), clock.episode), -1
    if plan.laws[0].recorded:
        clock.row = plan.windows[int(uniform(roll(clock.key, Stream.WINDOW, 0, 0)) * len(plan.windows))]
        clock.window = plan.sightings[clock.row].frame
    place_scenery(plan.scenery, clock, world.scenery)
    for index in range(len(world.targets)):
        target = world.targets[index]
        target.alive = target.changed = target.eventful = False
        target.born, target.dies, target.leader, target.birth_chance = NEVER, NEVER, ALONE, 0.0
        world.discs[index].owner = index
        if index < len(plan.blueprints):
            cast(plan.blueprints[index], clock, index, target)


@inline_kernel
def advance(plan: Plan, world: World) -> None:
    laws, clock, targets = plan.laws[0], world.clock, world.targets
    clock.frame += 1
    for index in range(len(plan.blueprints)):
        target = targets[index]
        target.flash = target.flash * _FLASH_DECAY * (target.flash > 0.01)  # left to fade, it would turn denormal
        if not laws.recorded:
            if target.alive:
                move(laws, plan.blueprints, clock, targets, index)
            if target.eventful or clock.frame == 0:
                happen(plan, world, index)
    if laws.recorded:
        replay(plan, world)
    occlude(laws, world)
