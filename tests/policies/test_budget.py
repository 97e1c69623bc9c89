"""The bundled policies under several sensors, a price on looks and a weighted aim."""

import numpy as np
import pytest
from support import STILL, make_vec, mse, run, scene

from attention_env import load_policy
from attention_env.common import bundled
from attention_env.policies.priority import RULES

ACTIONS = ("target", "region", "both", "point")
DELIBERATE = (*RULES, "lookahead")
LEFT, RIGHT = {"area": [0, 0, 250, 500]}, {"area": [250, 0, 500, 500]}


@pytest.mark.parametrize("name", bundled.names(bundled.POLICIES))
@pytest.mark.parametrize("action", ACTIONS)
def test_each_policy_acts_validly_with_unlike_sensors_and_a_price(name, action):
    envs = make_vec("handover", 3, action=action, reward="weighted", score={"look_cost": 1})
    policy, (observation, _) = load_policy(name, envs), envs.reset(seed=0)
    for _ in range(40):
        actions = policy.predict(observation)[0]
        assert actions in envs.action_space
        alone = policy.predict({key: rows[1] for key, rows in observation.items()})[0]
        np.testing.assert_array_equal(alone, actions[1])
        observation = envs.step(actions)[0]


@pytest.mark.parametrize("name", DELIBERATE)
@pytest.mark.parametrize("action", ACTIONS)
def test_a_higher_price_buys_fewer_looks(name, action):
    scenarios = [scene({"count": 3}, frames=80, action=action, score={"look_cost": cost}) for cost in (0, 30, 1e12)]
    free, dear, ruinous = (run(each, name, scenes=4)["looks"].mean() for each in scenarios)
    assert free == 1 > dear > ruinous == 0


@pytest.mark.parametrize("name", ["crowd", "handover"])
def test_the_planner_shares_out_sensors_better_than_the_best_baseline(name):
    planner, baseline = (mse(run(name, each, scenes=4, frames=80)) for each in ("lookahead", "confidence-decay"))
    assert planner < 0.8 * baseline


def test_random_never_rests():
    assert run("thrift", "random", scenes=2)["looks"].all()


def test_the_default_threshold_is_near_the_best_for_a_matched_filter():
    scenario = scene({"count": 4, "process_noise": 0.1}, scene={"edge": "open"}, frames=300, score={"look_cost": 100})
    runs = [run(scenario, load_policy("alternating", scenario, rest_below=each), scenes=32) for each in (0.3, 1, 3)]
    eager, usual, idle = (mse(each) + 100 * each["looks"].mean() for each in runs)
    assert usual < min(eager, idle)


@pytest.mark.parametrize("name", DELIBERATE)
@pytest.mark.parametrize("action", ["target", "both"])
def test_a_price_does_not_end_the_search_for_newcomers(name, action):
    scenario = scene({"born": 10} | STILL, frames=60, action=action, sensor={"labelled": False}, score={"look_cost": 5})
    assert run(scenario, name, scenes=8)["missed"][-1].sum() == 0


@pytest.mark.parametrize("name", DELIBERATE)
def test_weights_count_only_where_they_are_the_aim(name):
    kinds = [{"colour": colour, "count": count, "process_noise": 0.1} for colour, count in (("red", 1), ("blue", 7))]
    scenario = scene(*kinds, score={"relevance": {"red": 20}}, periphery={"enabled": False})
    plain, weighted = (run(scenario, name, scenes=4, reward=reward)["action"] for reward in ("mse", "weighted"))
    assert (weighted == 0).mean() > 1.2 * (plain == 0).mean()
    assert len(np.unique(weighted[-40:, 0])) == 8


@pytest.mark.parametrize("name", DELIBERATE)
def test_slow_sensors_head_for_different_targets(name):
    corners = [{"x": x, "y": y} | STILL for x in (50, 450) for y in (50, 450)]
    actions = run(scene(*corners, frames=5, sensor={"count": 2, "gaze_speed": 30}), name, scenes=4)["action"]
    assert (actions[0::2] != actions[1::2]).all()


@pytest.mark.parametrize("name", DELIBERATE)
def test_each_sensor_keeps_to_the_targets_in_its_area(name):
    targets = [{"x": x, "y": y, "filter_noise": 0.1} | STILL for x in (100, 400) for y in (100, 400)]
    actions = run(scene(*targets, frames=30, sensor=[LEFT, RIGHT]), name, scenes=4)["action"]
    assert (set(actions[0::2].flat), set(actions[1::2].flat)) == ({0, 1}, {2, 3})


def test_the_planner_asks_other_sensors_for_a_target_that_one_keeps_missing():
    leaver = {"x": 235, "y": 250, "filter_noise": 0.05, "changes": [{"frame": 20, "vx": 20}, {"frame": 24, "vx": 0}]}
    scenario = scene(leaver | STILL, sensor=[LEFT, RIGHT], score={"look_cost": 3}, frames=80)
    assert run(scenario, "lookahead", scenes=8)["errors"][-1].max() < 10**2
