"""Simulated errors against those of the covariance recursion."""

import numpy as np
import pytest
from support import mse, run, scene

import attention_env

EVEN = [(0.2, 0.2)] * 3
UNEQUAL = [(10, 10), (50, 50), (500, 500)]
ROWS = {  # the truth's noise, the filter's, the motion, alternating, max-uncertainty and its shares
    "equal": (EVEN, EVEN, "velocity", 2.488, 2.488, [1 / 3] * 3),
    "mismatched": (EVEN, UNEQUAL, "velocity", 2.978, 3.944, [0.25, 0.25, 0.5]),
    "unequal": (UNEQUAL, None, "velocity", 852.3, 398.6, [0.25, 0.25, 0.5]),
    "anisotropic": ([(1, 25), (100, 100), (500, 10)], None, "velocity", 560.8, 435.8, [0.2, 0.4, 0.4]),
    "accelerating": ([(0.2, 0.2), (10, 10), (50, 50)], None, "acceleration", 435.2, 198.2, [2 / 11, 4 / 11, 5 / 11]),
    "mixed": ([(q, q) for q in np.logspace(-3, 0, 8)], None, "velocity", 30.9, 12.2, None),
}


@pytest.mark.parametrize("row", ROWS)
def test_simulation_matches_the_recursion(row):
    truth, told, motion, alternating, max_uncertainty, shares = ROWS[row]
    targets = [
        {"process_noise": x, "process_noise_y": y, "filter_noise": told_x, "filter_noise_y": told_y}
        for (x, y), (told_x, told_y) in zip(truth, told or truth, strict=True)
    ]
    scenario = scene(*targets, frames=364, warmup=100, scene={"edge": "open", "motion": f"constant-{motion}"})
    for policy, exact in (("alternating", alternating), ("max-uncertainty", max_uncertainty)):
        frames = run(scenario, policy, scenes=256)
        episodes = frames["mse"][100:].mean(axis=0)
        assert abs(episodes.mean() - exact) < 3.5 * episodes.std() / 16 + 0.002 * exact
        if told is None or told == truth:
            assert frames["nees"][100:].mean() == pytest.approx(2, rel=0.02)
    if shares:
        assert np.bincount(frames["action"][100:, 0]) / 264 == pytest.approx(shares, abs=0.01)


@pytest.mark.parametrize(("name", "exact"), [("three-straight", 2.488), ("unequal-noise", 3.944)])
def test_bundled_scenarios_come_within_five_percent(name, exact):
    assert mse(run(name, "max-uncertainty", scenes=512)) == pytest.approx(exact, rel=0.05)


def test_the_thesis_prior_is_a_setting():
    prior = {"initial_position_variance": 200**2, "initial_velocity_variance": 200**2}
    scenario = attention_env.load_scenario("three-straight", filter=prior)
    frames = run(scenario, "max-uncertainty", scenes=256)
    first = attention_env.decode({key: frames[key][0, 0] for key in ("mask", *attention_env.COLUMNS)}, scenario.spec)
    assert first.tracks.var_vx == pytest.approx([200**2] * 3, rel=1e-3)
    assert mse(frames) == pytest.approx(2.488, rel=0.05)
