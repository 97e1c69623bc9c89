"""Which targets can be seen."""

import math

from attention_env.numerics.geometry import disc_overlap, line_up, nearby, rectangle_overlap, squared
from attention_env.numerics.jit import inline_kernel
from attention_env.world.state import Laws, World


@inline_kernel
def occlude(laws: Laws, world: World) -> None:
    """Lay out the targets' discs, and mark each target visible or hidden."""
    for disc in world.discs:
        target = world.targets[disc.owner]
        disc.x, disc.y, disc.radius = target.x.position if target.alive else math.inf, target.y.position, target.radius
        target.visible = target.alive
    line_up(world.discs)
    if laws.has_scenery or laws.occlusion:
        _hide(laws, world)


@inline_kernel
def _hide(laws: Laws, world: World) -> None:
    """Front to back, taking covers as independent. A hidden target hides nothing, so it cannot give itself away."""
    targets, discs = world.targets, world.discs
    for index in range(len(targets)):
        target = targets[index]
        x, y, radius, clear = target.x.position, target.y.position, target.radius, 1.0
        if target.alive and laws.has_scenery:
            for box in world.scenery:
                clear *= 1.0 - rectangle_overlap(box, 0.0, x, y, radius, radius)
        if target.alive and laws.occlusion:
            for place in nearby(discs, x, radius + laws.largest_radius, index):
                disc = discs[place]
                apart = squared(disc.x - x, disc.y - y)
                if (apart < (radius + disc.radius) ** 2) & (disc.owner < index) and targets[disc.owner].visible:
                    clear *= 1.0 - disc_overlap(math.sqrt(apart), radius, disc.radius)
        target.visible = target.alive and 1.0 - clear <= laws.hidden_above
    for disc in discs:
        disc.y = disc.y if targets[disc.owner].visible else math.inf  # out of the periphery's sight, but still in line
