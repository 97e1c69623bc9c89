"""Steps per second of `manoeuvres`, beside the same task written in JAX. It needs `pip install jax`.

python scripts/benchmarks/time_jax.py

The JAX version has the same motion, filter, overlaps and saliency map, and both print their error under `alternating`
to show it. Where they differ, JAX has less to do: it is in float32, draws a whole batch's noise at once, and
writes 20 of a track's 40 columns.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from episodes import batched
from timing import time_in_turns

import attention_env

SCENES, TARGETS, FRAMES, WARMUP = 1024, 12, 200, 20
SIDE, RADIUS, GRID = 500.0, 10.0, 8
Q, R = 0.15, 0.38  # px²: the filter's process noise and the sensor's
NORMALS, UNIFORMS = 3 * TARGETS + GRID**2 + 2, 2 * TARGETS  # a frame


class State(NamedTuple):
    """Vectors are (2, targets). Both axes have one covariance, `pp`, `pv` and `vv`."""

    position: jax.Array
    velocity: jax.Array
    sigma: jax.Array
    turn_chance: jax.Array
    estimate: jax.Array
    estimated_velocity: jax.Array
    pp: jax.Array
    pv: jax.Array
    vv: jax.Array
    since_seen: jax.Array
    confidence: jax.Array
    recent_overlap: jax.Array


def reset(key):
    draws, ones = jax.random.uniform(key, (6, TARGETS)), jnp.ones(TARGETS)
    position = RADIUS + (SIDE - 2 * RADIUS) * draws[:2]
    velocity = (1 + 2 * draws[2]) * jnp.stack([jnp.cos(2 * jnp.pi * draws[3]), jnp.sin(2 * jnp.pi * draws[3])])
    truth = position, velocity, jnp.sqrt(0.0005 * 200 ** draws[4]), 0.001 * 50 ** draws[5]
    return State(*truth, position, 0 * velocity, R * ones, 0 * ones, 4 * ones, 0 * ones, ones, ones)


def bounce(position, velocity):
    inside = jnp.clip(position, RADIUS, SIDE - RADIUS)
    return 2 * inside - position, jnp.where(inside == position, velocity, -velocity)


def step(state, action, normals, uniforms):
    kick, overlap_noise, saliency_noise, sensor_noise = jnp.split(normals, np.cumsum([2 * TARGETS, TARGETS, GRID**2]))
    seen = jnp.arange(TARGETS) == action
    innovation = seen * (state.position + R**0.5 * sensor_noise[:, None] - state.estimate)
    gain_p, gain_v = seen * state.pp / (state.pp + R), seen * state.pv / (state.pp + R)
    estimate, speed = state.estimate + gain_p * innovation, state.estimated_velocity + gain_v * innovation
    pp, pv, vv = (1 - gain_p) * state.pp, (1 - gain_p) * state.pv, state.vv - gain_v * state.pv
    error = jnp.square(estimate - state.position).sum(0).mean()

    turns, angles = uniforms.reshape(2, TARGETS)
    angle = (turns < state.turn_chance) * jnp.pi * (1 + 4 * angles) / 3  # 60° to 180°, either way
    (vx, vy), cos, sin = state.velocity, jnp.cos(angle), jnp.sin(angle)
    velocity, kick = jnp.stack([cos * vx - sin * vy, sin * vx + cos * vy]), state.sigma * kick.reshape(2, TARGETS)
    position, velocity = bounce(state.position + velocity + kick / 2, velocity + kick)
    estimate, speed = bounce(estimate + speed, speed)
    pp, pv, vv = pp + 2 * pv + vv + Q / 4, pv + vv + Q / 2, vv + Q

    apart = jnp.sqrt(jnp.square(estimate[:, :, None] - position[:, None]).sum(0).min(1))
    overlap = jnp.clip(jnp.maximum(1 - apart / (2 * RADIUS), 0) ** 1.3 + 0.15 * overlap_noise, 0, 1)
    column, row = (position * (GRID / SIDE)).astype(int)
    salience = 0.5 - 0.8 / (jnp.square(velocity).sum(0) + 4)
    saliency = jnp.clip((0.1 * saliency_noise).at[row * GRID + column].add(salience), 0, 1)
    confidence = jnp.minimum(0.95 * jnp.where(seen, 1, state.confidence), overlap)
    since_seen, recent = jnp.where(seen, 1, state.since_seen + 1), (state.recent_overlap + overlap) / 2

    spreads = jnp.sqrt(jnp.stack([pp, pp, pv, pv, vv, vv]))
    values = jnp.concatenate([estimate, speed, spreads, innovation, estimate - estimate[:, action, None]])
    shares = jnp.stack([since_seen / (since_seen + 10), confidence, overlap, recent, seen, jnp.ones(TARGETS)])
    tracks = jnp.concatenate([values / (jnp.abs(values) + 10), shares]).T
    belief = estimate, speed, pp, pv, vv, since_seen, confidence, recent
    return State(position, velocity, state.sigma, state.turn_chance, *belief), (tracks, saliency), error


@jax.jit
def reset_all(key):
    return jax.vmap(reset)(jax.random.split(key, SCENES))


@jax.jit
def step_all(state, actions, key):
    key, for_normals, for_uniforms = jax.random.split(key, 3)
    noise = jax.random.normal(for_normals, (SCENES, NORMALS)), jax.random.uniform(for_uniforms, (SCENES, UNIFORMS))
    return key, *jax.vmap(step)(state, actions, *noise)


def jax_episode(generator):
    """Returns the job, and a list that it leaves each frame's errors in."""
    script, errors = [jnp.full(SCENES, frame % TARGETS) for frame in range(FRAMES)], [None] * FRAMES

    def episode():
        state = reset_all(key := jax.random.key(0, impl=generator))
        for frame, actions in enumerate(script):
            key, state, observation, errors[frame] = step_all(state, actions, key)
        jax.block_until_ready(observation)
        return SCENES * FRAMES

    return episode, errors


if __name__ == "__main__":
    peers = {f"JAX, {generator}": jax_episode(generator) for generator in ("threefry2x32", "unsafe_rbg")}
    jobs = {"attention-env": batched("manoeuvres", SCENES)} | {name: job for name, (job, _) in peers.items()}
    seconds = time_in_turns(jobs, 11)
    mse = {name: np.mean(errors[WARMUP:]) for name, (_, errors) in peers.items()}
    mse["attention-env"] = attention_env.score_episodes("manoeuvres", "alternating", SCENES).mse
    for name, each in seconds.items():
        ratio = np.median(each / seconds["attention-env"])
        print(f"{name:20}{1 / np.median(each):12,.0f} steps/s {ratio:5.1f} times our time; MSE {mse[name]:.1f}")
