"""An episode of the world: its start, each next frame, and which targets can then be seen."""

import math

from attention_env.numerics.geometry import disc_overlap, nearby, rectangle_overlap, sort_by_x, squared
from attention_env.numerics.jit import inline_kernel, kernel, lazy_kernel
from attention_env.numerics.rng import Stream, fold_in, random_bits, uniform
from attention_env.world.motion import move
from attention_env.world.spawning import apply_events, place_scenery, schedule, spawn
from attention_env.world.state import NEVER, NO_LEADER, World, WorldConfig, WorldParams

_FLASH_DECAY = 0.75  # a frame
_FAINTEST_FLASH = 0.01  # left to fade further, it would turn denormal and slow


@kernel
def reset_world(config: WorldConfig, split: int, world: World) -> None:
    """Prepare the scene's next episode. `advance_world` then brings on its frame 0."""
    clock = world.clock
    clock.episode += 1
    clock.key, clock.frame = fold_in(fold_in(fold_in(clock.seed, 0), split), clock.episode), -1
    for box in world.scenery:
        box.left = box.top = box.right = box.bottom = 0.0
    if len(config.scenery):
        place_scenery(config.scenery, clock, world.scenery)
    for index in range(len(world.targets)):
        target = world.targets[index]
        target.alive = target.unreported = target.has_events = False
        target.born, target.dies, target.leader, target.birth_chance = NEVER, NEVER, NO_LEADER, 0.0
        world.discs[index].owner = index
        if index < len(config.targets):
            schedule(config.targets[index], clock, index, target)


@inline_kernel
def advance_world(config: WorldConfig, world: World) -> None:
    params, clock, targets = config.params[0], world.clock, world.targets
    clock.frame += 1
    for index in range(len(config.targets)):
        target = targets[index]
        target.flash = _FLASH_DECAY * target.flash if target.flash > _FAINTEST_FLASH else 0.0
        if not params.recorded:
            if target.alive:
                move(params, config.targets, clock, targets, index)
            if target.has_events or clock.frame == 0:
                apply_events(config, world, index)
    if params.recorded:
        _replay(config, world)
    lay_out(params, world)


@inline_kernel
def lay_out(params: WorldParams, world: World) -> None:
    """Place the targets' discs, and mark each target visible or hidden."""
    for disc in world.discs:
        target = world.targets[disc.owner]
        disc.x, disc.y, disc.radius = target.x.position if target.alive else math.inf, target.y.position, target.radius
        target.visible = target.alive
    sort_by_x(world.discs)
    if params.has_scenery or params.occlusion:
        _occlude(params, world)


@lazy_kernel
def _replay(config: WorldConfig, world: World) -> None:
    """Put each target where the recording has it in this frame."""
    clock, recording = world.clock, config.recording
    if clock.frame == 0:
        clock.row = config.windows[int(uniform(random_bits(clock.key, Stream.WINDOW, 0, 0)) * len(config.windows))]
        clock.window = recording[clock.row].frame
    if clock.frame >= config.params[0].frames:
        return  # the frame after an episode's last may belong to another split
    while clock.row < len(recording) and recording[clock.row].frame == clock.window + clock.frame:
        row = recording[clock.row]
        clock.row += 1
        target = world.targets[row.slot]
        if target.alive and target.identity == row.identity:
            target.x.velocity, target.y.velocity = row.x - target.x.position, row.y - target.y.position
        else:
            bits = random_bits(clock.key, Stream.START, clock.frame, row.slot)
            spawn(config.targets[row.slot], config.relevance, bits, target)
            target.identity, target.x.velocity, target.y.velocity = row.identity, 0.0, 0.0
        target.x.position, target.y.position, target.dies = row.x, row.y, clock.frame + 1
    for target in world.targets:
        if target.alive and target.dies == clock.frame:
            target.alive, target.unreported = False, True


@lazy_kernel
def _occlude(params: WorldParams, world: World) -> None:
    """Front to back, taking covers as independent. A hidden target hides nothing, so it cannot give itself away."""
    targets, discs = world.targets, world.discs
    for index in range(len(targets)):
        target = targets[index]
        if not target.alive:
            continue
        x, y, radius, clear = target.x.position, target.y.position, target.radius, 1.0
        if params.has_scenery:
            for box in world.scenery:
                clear *= 1.0 - rectangle_overlap(box, 0.0, x, y, radius, radius)
        if params.occlusion:
            for place in nearby(discs, x, radius + params.largest_radius, index):
                disc = discs[place]
                apart = squared(disc.x - x, disc.y - y)
                if apart < (radius + disc.radius) ** 2 and disc.owner < index and targets[disc.owner].visible:
                    clear *= 1.0 - disc_overlap(math.sqrt(apart), radius, disc.radius)
        target.visible = 1.0 - clear <= params.hidden_above
    for disc in discs:
        if not targets[disc.owner].visible:
            disc.y = math.inf  # out of the periphery's sight, but still in order
