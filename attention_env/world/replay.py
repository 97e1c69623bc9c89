"""Recorded trajectories as the truth."""

from attention_env.numerics.jit import kernel
from attention_env.numerics.rng import Stream, roll
from attention_env.world.spawning import dress
from attention_env.world.state import Plan, World


@kernel
def replay(plan: Plan, world: World) -> None:
    """Put each target where the recording has it in this frame."""
    clock = world.clock
    if clock.frame >= plan.laws[0].frames:
        return  # the frame after an episode's last may belong to another split
    while clock.row < len(plan.sightings) and plan.sightings[clock.row].frame == clock.window + clock.frame:
        sighting = plan.sightings[clock.row]
        clock.row += 1
        target = world.targets[sighting.slot]
        if target.alive and target.identity == sighting.identity:
            target.x.velocity, target.y.velocity = sighting.x - target.x.position, sighting.y - target.y.position
        else:
            bits = roll(clock.key, Stream.START, clock.frame, sighting.slot)
            dress(plan.blueprints[sighting.slot], plan.relevance, bits, target)
            target.identity, target.x.velocity, target.y.velocity = sighting.identity, 0.0, 0.0
        target.x.position, target.y.position, target.dies = sighting.x, sighting.y, clock.frame + 1
    for target in world.targets:
        if target.alive and target.dies == clock.frame:
            target.alive, target.changed = False, True
