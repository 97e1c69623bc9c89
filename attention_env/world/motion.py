"""How simulated targets move from one frame to the next."""

import math
from typing import Any

from attention_env.numerics.geometry import clip, reflect
from attention_env.numerics.jit import inline_kernel, kernel, lazy_kernel
from attention_env.numerics.records import Rows
from attention_env.numerics.rng import Bits, Stream, fold_in, normal, random_bits, uniform
from attention_env.world.spawning import sample
from attention_env.world.state import NO_LEADER, AxisState, Clock, Target, TargetPrior, WorldParams

# A follower is a damped spring on its place beside the leader, per frame² and per frame.
_COHESION = 0.004
_ALIGNMENT = 0.12


@inline_kernel
def move(params: WorldParams, priors: Rows[TargetPrior], clock: Clock, targets: Rows[Target], index: int) -> None:
    target = targets[index]
    bits = turn_bits = random_bits(clock.key, Stream.MOTION, clock.frame, index)
    turner = index
    if target.leader != NO_LEADER:
        turner = target.leader
        turn_bits = random_bits(clock.key, Stream.MOTION, clock.frame, turner)
        if target.follows and targets[turner].alive:
            _follow(params, targets[turner], target)
    if uniform(turn_bits) < target.turn_chance:
        _turn(target, priors[turner].turn_angle, turn_bits)
    if target.circling != 0.0:
        _circle(target)
    _integrate(target.x, params.accelerates, normal(bits, 0))
    _integrate(target.y, params.accelerates, normal(bits, 1))
    if params.bounces:
        _bounce(target.x, target.radius, params.width)
        _bounce(target.y, target.radius, params.height)
    elif params.leaves and not (0.0 <= target.x.position <= params.width and 0.0 <= target.y.position <= params.height):
        target.alive, target.unreported = False, True


@inline_kernel
def _integrate(axis: AxisState, accelerates: bool, noise: float) -> None:
    """Thesis 2.20 and 2.33: a random kick acts for one frame, or stays in the acceleration."""
    acceleration = axis.acceleration + axis.sigma * noise
    axis.position += axis.velocity + 0.5 * acceleration
    axis.velocity += acceleration
    if accelerates:
        axis.acceleration = acceleration


@inline_kernel
def _bounce(axis: AxisState, radius: float, size: float) -> None:
    axis.position, way = reflect(axis.position, radius, size - radius)
    axis.velocity *= way


@kernel
def _rotate(target: Target, angle: float, speed_up: float) -> None:
    cos, sin = speed_up * math.cos(angle), speed_up * math.sin(angle)
    vx, vy = target.x.velocity, target.y.velocity
    target.x.velocity, target.y.velocity = cos * vx - sin * vy, sin * vx + cos * vy


@lazy_kernel
def _turn(target: Target, degrees: Any, bits: Bits) -> None:
    _rotate(target, math.copysign(math.radians(sample(degrees, bits, 0)), uniform(fold_in(bits, 1)) - 0.5), 1.0)


@lazy_kernel
def _circle(target: Target) -> None:
    """The speed follows the changing frequency, which keeps the circle's radius."""
    before = 1.0 + target.circling_swing * math.sin(target.circling_phase)
    target.circling_phase += target.circling_rate
    now = 1.0 + target.circling_swing * math.sin(target.circling_phase)
    _rotate(target, target.circling * now, now / before)


@inline_kernel
def _follow(params: WorldParams, leader: Target, target: Target) -> None:
    # The leader has already moved this frame, so the place is taken from where it just was.
    x = leader.x.position - leader.x.velocity + target.offset_x
    y = leader.y.position - leader.y.velocity + target.offset_y
    if params.bounces:
        x, y = (
            clip(x, target.radius, params.width - target.radius),
            clip(y, target.radius, params.height - target.radius),
        )
    target.x.velocity += _COHESION * (x - target.x.position) + _ALIGNMENT * (leader.x.velocity - target.x.velocity)
    target.y.velocity += _COHESION * (y - target.y.position) + _ALIGNMENT * (leader.y.velocity - target.y.velocity)
