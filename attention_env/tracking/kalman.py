"""The Kalman filter along one axis.

The noises of thesis 2.20 and 2.33 do not couple x with y, so a track is two of these. Constant velocity is the
case in which the acceleration and its variance stay at zero.
"""

from attention_env.numerics.jit import Record, inline_kernel


class Axis(Record):
    """Mean (p, v, a) and the upper triangle of the covariance P, in px and frames."""

    p: float
    v: float
    a: float
    pp: float
    pv: float
    pa: float
    vv: float
    va: float
    aa: float
    q: float  # the process noise σ²
    innovation: float  # of the last measurement


@inline_kernel
def predict(s: Axis, dt: float, accelerates: bool) -> None:
    """x ← F x and P ← F P Fᵀ + Q, where Q = q g gᵀ and g = (dt²/2, dt, 1 or 0)."""
    h = 0.5 * dt * dt
    s.p += dt * s.v + h * s.a
    s.v += dt * s.a
    aa = s.aa + s.q  # the kick enters as an acceleration, so F carries Q along with P
    pa = s.pa + dt * s.va + h * aa
    va = s.va + dt * aa
    pv = s.pv + dt * s.vv + h * s.va
    s.pp += dt * (s.pv + pv) + h * (s.pa + pa)
    s.pv = pv + dt * pa
    s.vv += dt * (s.va + va)
    if accelerates:
        s.pa, s.va, s.aa = pa, va, aa


@inline_kernel
def correct(s: Axis, z: float, r: float) -> float:
    """Take in a measurement `z` of position, with variance `r`. Returns the normalised squared innovation."""
    s.innovation = z - s.p
    precision = 1.0 / (s.pp + r)
    kp, kv, ka = s.pp * precision, s.pv * precision, s.pa * precision
    s.p += kp * s.innovation
    s.v += kv * s.innovation
    s.a += ka * s.innovation
    s.vv -= kv * s.pv
    s.va -= kv * s.pa
    s.aa -= ka * s.pa
    s.pp, s.pv, s.pa = kp * r, kv * r, ka * r  # as products, which cannot cancel to zero after a long gap
    return s.innovation * s.innovation * precision


@inline_kernel
def reverse(s: Axis) -> None:
    """Mirror position and velocity at a wall. Gravity keeps its direction."""
    s.v, s.pa, s.va = -s.v, -s.pa, -s.va


@inline_kernel
def whittle_index(age: float, pv: float, vv: float, q: float, pp: float) -> float:
    """The price of a look at which taking it now or a frame later is a toss-up.

    For a cost that grows with age and is reset by a look, that is the sum, over the frames since the last look, of
    today's variance less that frame's. Running the filter backwards gives it in closed form.
    """
    return pp + max(age**2 * (pv - age * vv / 3.0 + age**2 * q / 12.0), 0.0)
