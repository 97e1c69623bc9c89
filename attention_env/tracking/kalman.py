"""The Kalman filter along one axis.

The noises of thesis 2.20 and 2.33 do not couple x with y, so a track is two of these. Constant velocity is the
case in which the acceleration and its variance stay at zero.
"""

import math

from attention_env.numerics.geometry import reflect
from attention_env.numerics.jit import inline_kernel, lazy_kernel
from attention_env.scenario.params import FilterParams, Params
from attention_env.tracking.belief import Estimate

_DIVERGED = 16.0  # a normalised squared innovation of 4σ


@inline_kernel
def start(prior: FilterParams, z: float, r: float, x: Estimate) -> None:
    """Begin at rest, at a measurement `z` of position with variance `r`."""
    P = x.cov
    x.position = z
    x.velocity = x.acceleration = P.pv = P.pa = P.va = 0.0
    P.pp = prior.initial_position_variance if prior.initial_position_variance > 0.0 else r
    P.vv, P.aa = prior.initial_velocity_variance, prior.initial_acceleration_variance


@inline_kernel
def predict(x: Estimate, q: float, dt: float, accelerates: bool) -> None:
    """x ← F x and P ← F P Fᵀ + Q, where Q = q g gᵀ and g = (dt²/2, dt, 1 or 0)."""
    P, h = x.cov, 0.5 * dt * dt
    x.position += dt * x.velocity + h * x.acceleration
    x.velocity += dt * x.acceleration
    aa = P.aa + q  # the kick enters as an acceleration, so F carries Q along with P
    pa = P.pa + dt * P.va + h * aa
    va = P.va + dt * aa
    pv = P.pv + dt * P.vv + h * P.va
    P.pp += dt * (P.pv + pv) + h * (P.pa + pa)
    P.pv = pv + dt * pa
    P.vv += dt * (P.va + va)
    if accelerates:
        P.pa, P.va, P.aa = pa, va, aa


@inline_kernel
def update(x: Estimate, z: float, r: float) -> None:
    """Take in a measurement `z` of position, with variance `r`."""
    P, innovation = x.cov, z - x.position
    precision = 1.0 / (P.pp + r)
    kp, kv, ka = P.pp * precision, P.pv * precision, P.pa * precision
    x.position += kp * innovation
    x.velocity += kv * innovation
    x.acceleration += ka * innovation
    P.vv -= kv * P.pv
    P.va -= kv * P.pa
    P.aa -= ka * P.pa
    P.pp, P.pv, P.pa = kp * r, kv * r, ka * r  # as products, which cannot cancel to zero after a long gap


@inline_kernel
def fading_factor(x: Estimate, z: float, r: float) -> float:
    """1 or, if the measurement is too far off for the filter to be right, its normalised squared innovation."""
    surprise = (z - x.position) ** 2 / (x.cov.pp + r)
    return surprise if surprise > _DIVERGED else 1.0


@inline_kernel
def fade(x: Estimate, factor: float) -> None:
    """Scale the covariance up, so that the past counts for less."""
    P = x.cov
    P.pp, P.pv, P.pa = factor * P.pp, factor * P.pv, factor * P.pa
    P.vv, P.va, P.aa = factor * P.vv, factor * P.va, factor * P.aa


@inline_kernel
def match_position(x: Estimate, shift: float, ratio: float) -> None:
    """Move the position by `shift` and scale its variance by `ratio`. The rest follows as in an update."""
    P = x.cov
    kv, ka = P.pv / P.pp, P.pa / P.pp
    x.position += shift
    x.velocity += kv * shift
    x.acceleration += ka * shift
    P.vv -= (1.0 - ratio) * kv * P.pv
    P.va -= (1.0 - ratio) * kv * P.pa
    P.aa -= (1.0 - ratio) * ka * P.pa
    P.pp, P.pv, P.pa = ratio * P.pp, ratio * P.pv, ratio * P.pa


@inline_kernel
def merge(x: Estimate, other: Estimate, share: float) -> None:
    """Give `x` the mean and covariance of a mixture of which `other` is this share."""
    P, Q, cross = x.cov, other.cov, share * (1.0 - share)
    dp, dv, da = other.position - x.position, other.velocity - x.velocity, other.acceleration - x.acceleration
    x.position += share * dp
    x.velocity += share * dv
    x.acceleration += share * da
    P.pp += share * (Q.pp - P.pp) + cross * dp * dp
    P.pv += share * (Q.pv - P.pv) + cross * dp * dv
    P.pa += share * (Q.pa - P.pa) + cross * dp * da
    P.vv += share * (Q.vv - P.vv) + cross * dv * dv
    P.va += share * (Q.va - P.va) + cross * dv * da
    P.aa += share * (Q.aa - P.aa) + cross * da * da


@inline_kernel
def predict_in_scene(params: Params, x: Estimate, y: Estimate, qx: float, qy: float, radius: float, dt: float) -> None:
    """Predict both axes, with the scene's motion and walls."""
    predict(x, qx, dt, params.accelerates)
    predict(y, qy, dt, params.accelerates)
    if params.bounces:
        _bounce(x, radius, params.width - radius, params.accelerates)
        _bounce(y, radius, params.height - radius, params.accelerates)


@inline_kernel
def _bounce(x: Estimate, low: float, high: float, accelerates: bool) -> None:
    """Mirror position and velocity at a wall. Gravity keeps its direction."""
    x.position, way = reflect(x.position, low, high)
    if way < 0.0:
        x.velocity, x.cov.pa, x.cov.va = -x.velocity, -x.cov.pa, -x.cov.va
    if accelerates:
        _allow_for_bounce_timing(x, min(x.position - low, high - x.position))


@lazy_kernel
def _allow_for_bounce_timing(x: Estimate, clearance: float) -> None:
    """A target on the other side of the bounce from its estimate is pulled the other way for a frame, by 2a in all."""
    chance = 0.5 * math.erfc(clearance / math.sqrt(2.0 * x.cov.pp))
    x.cov.vv += chance * 4.0 * (x.acceleration**2 + x.cov.aa)


@inline_kernel
def whittle_index(age: float, pv: float, vv: float, q: float, pp: float) -> float:
    """The price of a look at which taking it now or a frame later is a toss-up.

    For a cost that grows with age and is reset by a look, that is the sum, over the frames since the last look, of
    today's variance less that frame's. Running the filter backwards gives it in closed form.
    """
    return pp + max(age**2 * (pv - age * vv / 3.0 + age**2 * q / 12.0), 0.0)
