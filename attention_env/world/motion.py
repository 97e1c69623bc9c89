"""How simulated targets move from one frame to the next."""

import math

from attention_env.numerics.geometry import clip, fold
from attention_env.numerics.jit import Rows, inline_kernel, kernel
from attention_env.numerics.rng import Bits, Stream, branch, normal, roll, uniform
from attention_env.world.spawning import draw
from attention_env.world.state import ALONE, Blueprint, Clock, Laws, Motion, Range, Target

# A follower is a damped spring on its place beside the leader, per frame² and per frame.
_COHESION = 0.004
_ALIGNMENT = 0.12


@inline_kernel
def move(laws: Laws, blueprints: Rows[Blueprint], clock: Clock, targets: Rows[Target], index: int) -> None:
    target = targets[index]
    bits = turn_bits = roll(clock.key, Stream.MOTION, clock.frame, index)
    turner = index
    if target.leader != ALONE:
        turner = target.leader
        turn_bits = roll(clock.key, Stream.MOTION, clock.frame, turner)
        if target.follows and targets[turner].alive:
            _follow(laws, targets[turner], target)
    if uniform(turn_bits) < target.turn_chance:
        _turn(target, blueprints[turner].turn_angle, turn_bits)
    if target.circling != 0.0:
        _circle(target)
    _drift(target.x, laws.accelerates, normal(bits, 0))
    _drift(target.y, laws.accelerates, normal(bits, 1))
    if laws.bounces:
        _bounce(target.x, target.radius, laws.width)
        _bounce(target.y, target.radius, laws.height)
    elif laws.leaves and not (0.0 <= target.x.position <= laws.width and 0.0 <= target.y.position <= laws.height):
        target.alive, target.changed = False, True


@inline_kernel
def _drift(axis: Motion, accelerates: bool, noise: float) -> None:
    """Thesis 2.20 and 2.33: a random kick acts for one frame, or stays in the acceleration."""
    acceleration = axis.acceleration + axis.sigma * noise
    axis.position += axis.velocity + 0.5 * acceleration
    axis.velocity += acceleration
    if accelerates:
        axis.acceleration = acceleration


@inline_kernel
def _bounce(axis: Motion, radius: float, size: float) -> None:
    axis.position, way = fold(axis.position, radius, size - radius)
    axis.velocity *= way


@kernel
def _rotate(target: Target, angle: float, speed_up: float) -> None:
    cos, sin = speed_up * math.cos(angle), speed_up * math.sin(angle)
    vx, vy = target.x.velocity, target.y.velocity
    target.x.velocity, target.y.velocity = cos * vx - sin * vy, sin * vx + cos * vy


@kernel
def _turn(target: Target, degrees: Range, bits: Bits) -> None:
    _rotate(target, math.copysign(math.radians(draw(degrees, bits, 0)), uniform(branch(bits, 1)) - 0.5), 1.0)


@kernel
def _circle(target: Target) -> None:
    """The speed follows the changing frequency, which keeps the circle's radius."""
    before = 1.0 + target.circling_swing * math.sin(target.circling_phase)
    target.circling_phase += target.circling_rate
    now = 1.0 + target.circling_swing * math.sin(target.circling_phase)
    _rotate(target, target.circling * now, now / before)


@inline_kernel
def _follow(laws: Laws, leader: Target, target: Target) -> None:
    # The leader has already moved this frame, so the place is taken from where it just was.
    x = leader.x.position - leader.x.velocity + target.offset_x
    y = leader.y.position - leader.y.velocity + target.offset_y
    if laws.bounces:
        x, y = clip(x, target.radius, laws.width - target.radius), clip(y, target.radius, laws.height - target.radius)
    target.x.velocity += _COHESION * (x - target.x.position) + _ALIGNMENT * (leader.x.velocity - target.x.velocity)
    target.y.velocity += _COHESION * (y - target.y.position) + _ALIGNMENT * (leader.y.velocity - target.y.velocity)
