"""Comparing and recording under several sensors, a price on looks and weighted errors."""

import gymnasium as gym
import numpy as np
import pytest
from scipy.stats import bootstrap
from support import STILL, scene

from attention_env import Results, Rollout, Wrapped, compare, load_policy, load_scenario, rollout, score_episodes
from attention_env.evaluation.episodes import ATTENDED
from attention_env.evaluation.references import Reference

VIP = {
    "name": "vip",
    "frames": 100,
    "reward": "weighted",
    "targets": [
        {"count": 2, "colour": "red", "process_noise": 0.1},
        {"count": 10, "colour": "blue", "process_noise": 0.1},
    ],
    "score": {"relevance": {"red": 20}},
}
LEFT, RIGHT = {"area": [0, 0, 250, 500]}, {"area": [250, 0, 500, 500], "noise": 4}


def episode_totals(scenario, policy, seed):
    """The weighted error, the weight, the looks and the frames, from a plain loop."""
    env = gym.make("attention_env/Attention-v0", scenario=scenario, split="test")
    policy, (observation, _), totals, truncated = load_policy(policy, env), env.reset(seed=seed), np.zeros(4), False
    while not truncated:
        observation, _, _, truncated, info = env.step(policy.predict(observation)[0])
        if info["scored"]:
            totals += info["weighted_mse"] * info["weight"], info["weight"], info["looks"], 1
    return totals


def test_the_objective_and_its_interval_agree_with_a_plain_loop():
    scenario = load_scenario(VIP, frames=40, sensor={"count": 3}, score={"look_cost": 5})
    totals = np.array([episode_totals(scenario, "max-uncertainty", seed) for seed in range(5)]).T

    def objective(error, weight, looks, frames, axis=-1):
        return error.sum(axis) / weight.sum(axis) + 5 * looks.sum(axis) / frames.sum(axis)

    (row,) = compare(scenario, "max-uncertainty", episodes=5)
    assert 0 < row.looks < 3
    assert (row.objective, row.looks) == pytest.approx((objective(*totals), totals[2].sum() / totals[3].sum()))
    assert score_episodes(scenario, "max-uncertainty", 5, split="test").objective == row.objective
    options = {"paired": True, "method": "percentile", "n_resamples": 2000, "rng": np.random.default_rng(0)}
    theirs = bootstrap(tuple(totals), objective, **options).confidence_interval
    assert (row.objective_low, row.objective_high) == pytest.approx(tuple(theirs))
    assert row.ci_low < row.mse < row.ci_high
    assert row.ratio == pytest.approx(row.objective / row.baseline_objective)


@pytest.mark.parametrize(("reward", "order"), [("weighted", ["heeds", "ignores"]), ("mse", ["ignores", "heeds"])])
def test_rows_are_ranked_by_the_weighted_error_only_where_that_is_the_reward(reward, order):
    weighted = load_scenario(VIP)

    class Rule:
        """The same choices, whatever the reward."""

        def __init__(self, weighting):
            self.rule = load_policy("alternating", weighted, weighting=weighting)

        def predict(self, observation, **options):
            return self.rule.predict(dict(observation))

    results = compare(weighted, {"ignores": Rule(0), "heeds": Rule(1)}, episodes=16, reward=reward)
    assert [row.policy for row in results] == order
    assert all(row.objective == pytest.approx(row.weighted_mse if reward == "weighted" else row.mse) for row in results)
    assert results.rows[0].improvement >= results.rows[1].improvement
    assert ("Ranked by weighted MSE" in repr(results)) == (reward == "weighted")
    assert "MSE" in repr(results).splitlines()[1]


def test_the_report_plots_error_against_looks_and_a_rest_is_no_look(tmp_path):
    policies = {"rests": lambda seen: 6, "thrifty": "confidence-decay", "stares": lambda seen: 0}
    compare("thrift", policies, episodes=4, frames=40, references=True, out=tmp_path)
    results = Results.load(tmp_path)
    assert [results["thrift", name].looks for name in ("rests", "stares", "floor")] == [0, 1, 0]
    dots = {tuple(line.get_xydata()[0]) for line in results.figure("looks").axes[0].lines[:-1]}
    assert dots == {(row.looks, row.mse) for row in results if row.policy != "floor"}
    assert "Error against looks" in (tmp_path / "report.html").read_text(encoding="utf-8")
    for name in policies:
        run = results.runs["thrift", name]
        assert run.trace.looks.sum() == run.sums.looks.sum()


@pytest.mark.parametrize("action", ["target", "point"])
def test_every_sensor_is_traced_with_and_without_wrappers(action):
    policies = {"plain": "alternating", "wrapped": Wrapped("alternating", gym.Wrapper)}
    results = compare("three-straight", policies, episodes=3, sensor={"count": 2}, action=action)
    plain, wrapped = results.runs.values()
    assert np.array_equal(plain.sums, wrapped.sums)
    assert np.array_equal(plain.trace.looks, wrapped.trace.looks)
    assert plain.trace.looks.sum() == 2 * plain.sums.frames.sum()
    assert ((plain.trace.raster == ATTENDED).sum(axis=1) == 2).all()


@pytest.mark.parametrize("action", ["target", "point"])
def test_the_greedy_reference_takes_the_target_in_each_sensors_area(action):
    pair = scene({"x": 100, "y": 100} | STILL, {"x": 400, "y": 100} | STILL, sensor=[LEFT, RIGHT], frames=2)
    run = rollout(pair, Reference.GREEDY, action=action)
    assert np.array_equal(run.measured[0], np.eye(2)[run.sensor])


@pytest.mark.parametrize(
    ("scenario", "action"),
    [("handover", "target"), ("priorities", "target"), ("thrift", "target"), ("thrift", "point")],
)
def test_references_lie_below_the_baselines(scenario, action):
    results = compare(scenario, episodes=16, split="validation", references=True, frames=100, action=action)
    assert results[scenario, "floor"].ratio < results[scenario, "greedy-truth"].ratio < 1


def test_a_rollout_has_a_step_for_each_sensor_and_the_raw_detections(tmp_path):
    rollout("three-straight", episodes=2, frames=5, sensor=[{"noise": 1}, {"noise": 4}], out=tmp_path / "run.npz")
    run = Rollout.load(tmp_path / "run.npz")
    assert (run.frame.tolist(), run.sensor.tolist()) == ([0, 0, 1, 1, 2, 2, 3, 3, 4, 4], [0, 1] * 5)
    assert run.observations["mask"].shape[:2] == (2, 11)
    assert (run.looks == 2 * run.sensor).all()
    assert np.array_equal(run.mse > 0, run.looks > 0)
    assert (run.detected.sum(axis=-1) == 1).all()
    assert not run.detections[~run.detected].any()
    assert (run.detections[..., 0, 2] == np.array([1, 4])[run.sensor]).all()
    assert np.abs(run.detections[..., 0, :2].reshape(-1, 2) - run.truth[run.measured]).max() < 10
