import pickle

import gymnasium as gym
import numpy as np
import pytest
from support import STILL, make, make_vec, mse, run, scene

from attention_env import InputError, decode, load_policy, load_scenario
from attention_env.common import bundled
from attention_env.evaluation import score_episodes
from attention_env.policies import BASELINES
from attention_env.tracking.kalman import whittle_index

POLICIES = bundled.names(bundled.POLICIES)


@pytest.mark.parametrize("name", POLICIES)
@pytest.mark.parametrize("action", ["target", "region", "both", "point"])
def test_each_policy_acts_validly_alone_and_in_a_batch(name, action):
    envs = make_vec("plaza", 4, action=action)
    policy = pickle.loads(pickle.dumps(load_policy(name, envs)))
    observation, _ = envs.reset(seed=0)
    for _ in range(25):
        actions = policy.predict(observation)[0]
        assert actions in envs.action_space
        assert action == "point" or envs.action_masks()[range(4), actions].all()
        np.testing.assert_array_equal(
            policy.predict({key: rows[2] for key, rows in observation.items()})[0], actions[2]
        )
        observation = envs.step(actions)[0]


@pytest.mark.parametrize("name", BASELINES)
def test_baselines_track_under_every_action_type(name):
    kinds = ("target", "both", "point", "region")
    errors = {kind: mse(run(scene({"count": 4}), name, scenes=128, action=kind)) for kind in kinds}
    assert errors["both"] == errors["target"] == pytest.approx(errors["point"], rel=0.05)
    assert errors["target"] < 2
    assert errors["region"] < 20  # a cell's look can lose a target, which must then be found again


def test_alternating_takes_turns():
    assert run("four-angled", "alternating", scenes=1)["action"][:12, 0].tolist() == [0, 1, 2, 3] * 3


def test_variance_sum_and_ellipse_area_rank_a_thin_ellipse_differently():
    scenario = scene(
        {"process_noise": 0.001, "process_noise_y": 30},
        {"process_noise": 3},
        {"process_noise": 3},
        scene={"edge": "open"},
    )
    shares = [
        (run(scenario, load_policy("max-uncertainty", scenario, measure=measure), scenes=1)["action"] == 0).mean()
        for measure in ("sum", "area")
    ]
    assert shares[0] > 1 / 3 > shares[1]


def test_confidence_decay_turns_to_a_target_that_swerves():
    swerving = {"x": 100, "y": 250, "vx": 2, "process_noise": 0, "changes": [{"frame": 60, "vx": -3}]}
    scenario = scene(swerving, {"count": 11, "y": 50} | STILL, frames=75, filter={"process_noise": 0.1})
    assert np.median((run(scenario, "confidence-decay", scenes=32)["action"][61:] == 0).argmax(axis=0)) <= 2


def test_the_literal_rule_stares_at_scenery_and_the_fair_one_does_not():
    scenario = load_scenario("occluders")
    literal = load_policy("max-uncertainty", scenario, min_visibility=0, back_off=0, longest_wait=0)
    alternating, fair, staring = (score_episodes(scenario, each, 128).mse for each in (*BASELINES[:2], literal))
    assert fair < 1.5 * alternating < staring


def test_the_whittle_index_is_the_sum_over_past_frames():
    time, (pp, pv, vv, q) = np.linspace(0, 9, 9001), (0.3, 0.1, 0.2, 0.05)
    variance = pp + 2 * pv * time + vv * time**2 + q * time**3 / 3
    now = (pv + vv * 9 + q * 9**2 / 2, vv + q * 9, q, variance[-1])
    assert whittle_index(9, *now) == pytest.approx(variance[-1] + np.trapezoid(variance[-1] - variance, time))


@pytest.mark.parametrize(("name", "bound"), [("occluders", 1.0), ("flocks", 0.8), ("saccades", 0.7), ("search", 0.8)])
def test_the_planner_beats_confidence_decay(name, bound):
    assert score_episodes(name, "lookahead", 64).mse < bound * score_episodes(name, "confidence-decay", 64).mse


@pytest.mark.parametrize("name", ["unequal-noise", "anisotropic-noise"])
def test_the_planner_sees_through_a_filter_that_is_told_the_wrong_noise(name):
    assert score_episodes(name, "lookahead").mse < 1.05 * score_episodes(name, "alternating").mse


def test_the_planner_trusts_a_filter_that_is_right_and_retries_a_chance_miss():
    targets, sensor = {"count": 10, "process_noise": {"log": [0.001, 1]}}, {"noise": 100, "miss_chance": 0.3}
    scenario = scene(targets, scene={"edge": "open"}, sensor=sensor, periphery={"enabled": False})
    rule = load_policy("max-uncertainty", scenario, back_off=0)
    assert score_episodes(scenario, "lookahead", 128).mse < 1.03 * score_episodes(scenario, rule, 128).mse


def test_the_planner_attends_a_track_that_is_too_vague_to_catch_in_passing():
    targets = {"count": 7, "speed": [0.1, 0.5], "process_noise": 2e-4}
    frames = run(scene(targets, sensor={"gaze_speed": 18, "noise": 0.05}, frames=400), "lookahead", scenes=48)
    assert frames["errors"].max() < 100**2


def test_the_planner_takes_turns_more_evenly_where_footprints_are_too_crowded_to_read():
    targets = {"count": 13, "radius": 40, "speed": [1, 3], "turn_chance": 0.2, "process_noise": 0.02}
    scenario = scene(targets, scene={"height": 280}, filter={"process_noise": 0.5}, warmup=30)
    policies = "lookahead", load_policy("lookahead", scenario, crowded_patience=0), "confidence-decay"
    usual, eager, baseline = (run(scenario, each, scenes=32) for each in policies)
    waits = [decode(frames, scenario.spec).tracks.since_looked[30:].max(axis=2).mean() for frames in (usual, eager)]
    assert waits[0] < 0.9 * waits[1]
    assert mse(usual) < mse(baseline)


def test_random_is_even_over_valid_actions():
    actions = run(scene({"count": 3}, slots=5, action="both", scene={"grid": [2, 1]}), "random", scenes=50)["action"]
    assert np.bincount(actions.ravel()) / actions.size == pytest.approx([0.2] * 3 + [0, 0, 0.2, 0.2], abs=0.015)


def widest(observation, spec):
    tracks = decode(observation, spec).tracks
    return int(np.argmax(tracks.var_x.astype(float) + tracks.var_y))


class Second:
    def predict(self, observation, state=None, episode_start=None, deterministic=True):
        return np.ones(observation["mask"].shape[:-1], int), None


def test_users_policies(tmp_path, monkeypatch):
    np.testing.assert_array_equal(*(run("unequal-noise", each)["action"][3:] for each in (widest, "max-uncertainty")))
    (tmp_path / "my_rules.py").write_text("def second(observation):\n    return 1\n")
    (tmp_path / "round.toml").write_text('rule = "max-uncertainty"\n[settings]\nmeasure = "area"\n')
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "nothing")  # so that the path is restored
    for policy in (Second, Second(), lambda observation: 1, "my_rules:second", "my_rules.py:second"):
        assert (run("three-straight", policy)["action"] == 1).all()
    assert load_policy("round.toml", make("three-straight")).settings.measure == "area"


def test_files_with_one_name_are_different_policies(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    for action in (0, 1):
        (file := tmp_path / f"v{action}" / "random.py").parent.mkdir()
        file.write_text(f"def pick(observation):\n    return {action}\n")
        assert (run("three-straight", f"{file}:pick")["action"] == action).all()


def test_searches_keep_their_turn_when_every_cell_holds_a_track():
    coarse = load_scenario("search", scene={"grid": [2, 2]})
    actions = run(coarse, load_policy("max-uncertainty", coarse.spec))["action"]
    assert (actions >= 16).mean() < 0.35


def test_mistakes_are_named():
    env = make("three-straight")
    for policy, settings, message in [
        ("max-uncertanty", {}, "did you mean 'max-uncertainty'"),
        ("whittle", {"back_of": 1}, "did you mean 'back_off'"),
        ("no_such_module:rule", {}, "Cannot import"),
        ("math:nothing", {}, "has no 'nothing'"),
        (3, {}, "not a policy"),
    ]:
        with pytest.raises(InputError, match=message):
            load_policy(policy, env, **settings)
    policy = load_policy("alternating", env)
    with pytest.raises(InputError, match="another environment"):
        policy.predict(make("occluders").reset()[0])
    with pytest.raises(InputError, match="no wrapper"):
        policy.predict(gym.wrappers.FlattenObservation(env).reset()[0])
