"""The rules that the reference rollouts do not cover, against their formulas written out plainly."""

import numpy as np
import pytest
from support import make_vec, scene

from attention_env import decode, load_policy

LITERAL = {"min_visibility": 0, "back_off": 0, "longest_wait": 0, "recovery": 7}
WEIGHTS = {"doubt_weight": 0.6, "relevance_weight": 0.1}


def saliency(tracks, extra=0):
    return (tracks.saliency + 0.001 + extra) * (1 - np.exp(-tracks.since_looked / 7))


def saliency_confidence(tracks):
    return saliency(tracks, 0.6 * (1 - tracks.confidence) + 0.1 * tracks.relevance)


def whittle(tracks):
    """Today's variance, plus its excess over the variance at each moment since the last detection."""
    back = np.linspace(0, 1, 401)[:, None, None] * tracks.since_seen
    index = 0
    for pp, pv, vv, q in [
        (tracks.var_x, tracks.cov_x_vx, tracks.var_vx, tracks.process_noise_x),
        (tracks.var_y, tracks.cov_y_vy, tracks.var_vy, tracks.process_noise_y),
    ]:
        earlier = pp - 2 * pv * back + vv * back**2 - q * back**3 / 3
        index = index + pp + np.maximum(np.trapezoid(pp - earlier, back, axis=0), 0)
    return index * tracks.visibility


@pytest.mark.parametrize("formula", [saliency, saliency_confidence, whittle])
def test_the_rule_attends_the_highest_value_of_its_formula(formula):
    kinds = [{"count": 3, "process_noise": noise, "turn_chance": 0.03} for noise in (0.01, 0.3)]
    keys = {"scenery": [{"count": 4}], "scene": {"occlusion": True}, "score": {"relevance": {"red": 3, "blue": 2}}}
    envs, generator = make_vec(scene(*kinds, **keys), 16), np.random.default_rng(0)
    policy = load_policy(formula.__name__.replace("_", "-"), envs, **LITERAL, **WEIGHTS)
    envs.reset(seed=0)
    for _ in range(40):
        observation = envs.step(generator.integers(6, size=16))[0]
        values = formula(decode(observation, envs.unwrapped.task_spec).tracks)
        np.testing.assert_allclose(values[range(16), policy.predict(observation)[0]], values.max(axis=1), rtol=1e-4)
