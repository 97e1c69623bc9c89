"""The coarse look at the whole scene, computed straight from the world. It shows nothing of a hidden target."""

import math

import numpy as np

from attention_env.glimpse import Glimpse
from attention_env.numerics.geometry import Disc, Grid, cell_at, clip, disc_overlap, nearby, squared
from attention_env.numerics.jit import inline_kernel
from attention_env.numerics.records import Rows
from attention_env.numerics.rng import Stream, fill_normal, normal, random_bits
from attention_env.world.state import Target, World, WorldParams

# What motion and a sudden change add to a target's own contrast, at most.
_MOTION_SALIENCE = 0.2
_FLASH_SALIENCE = 0.5
_HALF_SALIENT_SPEED = 2.0  # px a frame


@inline_kernel
def sense_overlap(params: WorldParams, world: World, footprints: Rows[Disc], noise: float, glimpse: Glimpse) -> None:
    """For each predicted footprint, the share of it that the nearest visible target covers (Singh 5.1)."""
    discs = world.discs
    for footprint in footprints:
        if footprint.x == math.inf:
            continue
        # The nearest is that of least power (distance² - radius²), which leaves one square root to take.
        least, radius = math.inf, params.largest_radius
        places = nearby(discs, footprint.x, footprint.radius + params.largest_radius, len(discs))
        for place in places:
            least = min(least, _power(discs[np.uintp(place)], footprint))
        if params.radii_differ:  # in a loop of its own, so that the first one vectorises
            for place in places:
                if _power(discs[place], footprint) <= least:
                    radius = discs[place].radius
        overlap = disc_overlap(math.sqrt(max(least + radius**2, 0.0)), footprint.radius, radius)
        bits = random_bits(world.clock.key, Stream.OVERLAP, world.clock.frame, footprint.owner)
        glimpse.overlap[footprint.owner] = clip(overlap + noise * normal(bits, 0), 0.0, 1.0)


@inline_kernel
def _power(disc: Disc, footprint: Disc) -> float:
    return squared(disc.x - footprint.x, disc.y - footprint.y) - disc.radius**2


@inline_kernel
def sense_saliency(grid: Grid, world: World, noise: float, glimpse: Glimpse) -> None:
    """Each visible target adds its salience to the cell under its centre."""
    saliency = glimpse.saliency
    fill_normal(random_bits(world.clock.key, Stream.SALIENCY, world.clock.frame, 0), noise, saliency)
    for target in world.targets:
        cell = cell_at(grid, target.x.position, target.y.position)
        if target.visible and cell >= 0:
            saliency[cell] += _salience(target)
    for cell in range(len(saliency)):
        saliency[cell] = min(max(saliency[cell], np.float32(0.0)), np.float32(1.0))


@inline_kernel
def _salience(target: Target) -> float:
    speed_squared = squared(target.x.velocity, target.y.velocity)
    motion = speed_squared / (speed_squared + _HALF_SALIENT_SPEED**2)
    return target.relevance * (target.contrast + _MOTION_SALIENCE * motion + _FLASH_SALIENCE * target.flash)
