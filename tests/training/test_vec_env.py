from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import FlattenObservation
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.vec_env import DummyVecEnv

import attention_env
from attention_env import COLUMNS, InputError, load_scenario, score_episodes
from attention_env.training import AttentionVecEnv, HideColumns, SetPolicy, export

ON_POLICY = {"n_steps": 8, "batch_size": 16, "n_epochs": 1}
OFF_POLICY = {"buffer_size": 64, "learning_starts": 8, "batch_size": 4, "policy_kwargs": {"net_arch": [8]}}


def single(**options):
    return gym.make("attention_env/Attention-v0", **options)


@pytest.mark.parametrize("flatten", [False, True])
def test_it_matches_stable_baselines_own_vector_of_single_environments(flatten):
    def make():
        env = HideColumns(single(scenario="search", frames=5, warmup=1), ["overlap"])
        return FlattenObservation(env) if flatten else env

    ours = AttentionVecEnv("search", 3, frames=5, warmup=1, hide=["overlap"], flatten=flatten, infos=True)
    theirs = DummyVecEnv([make] * 3)
    ours.seed(7), theirs.seed(7)
    np.testing.assert_equal(ours.reset(), dict(theirs.reset()) if not flatten else theirs.reset())
    errors = []
    for frame, actions in enumerate(np.random.default_rng(0).integers(80, size=(12, 3))):
        (*mine, infos), (*expected, their_infos) = ours.step(actions), theirs.step(actions)
        np.testing.assert_equal(mine, expected)
        assert infos[2]["mse"] == their_infos[2]["mse"]
        errors.append([their_infos[2]["squared_error"], their_infos[2]["live"]])
        if frame % 5 == 4:
            np.testing.assert_equal(infos[2]["terminal_observation"], their_infos[2]["terminal_observation"])
            assert infos[2]["TimeLimit.truncated"]
            error, live = np.sum(errors[-4:], axis=0)
            assert (infos[2]["episode"]["l"], infos[2]["episode"]["mse"]) == (5, pytest.approx(error / live))


EASY = load_scenario("three-straight", frames=4)
HARD = load_scenario("three-crossing", frames=7)


def both(**options):
    pair = AttentionVecEnv(EASY, 4, **options), DummyVecEnv([partial(single, scenario=EASY, **options)] * 4)
    for env in pair:
        env.seed(3)
    return pair


def assert_they_play_alike(ours, theirs):
    """For long enough that every scene begins another episode by itself."""
    for actions in np.random.default_rng(0).integers(3, size=(16, 4)):
        np.testing.assert_equal(ours.step(actions)[:3], theirs.step(actions)[:3])
    for name in ("scenario", "task_spec"):
        assert ours.get_attr(name) == theirs.get_attr(name)


@pytest.mark.parametrize(
    "options",
    [
        {"scenario": HARD},
        [{}, {"scenario": HARD}, {"scenario": "two-crossing"}, {"scenario": HARD}],
    ],
)
def test_each_scene_takes_its_own_options(options):
    ours, theirs = both()
    for _ in range(2):  # the second reset has no seed, and so must not skip an episode
        ours.set_options(options), theirs.set_options(options)
        np.testing.assert_equal(ours.reset(), dict(theirs.reset()))
        assert_they_play_alike(ours, theirs)
    ours.set_options([{}, {}, {"senario": HARD}, {}])
    with pytest.raises(InputError, match="did you mean 'scenario'"):
        ours.reset()


@pytest.mark.parametrize("indices", [None, [3, 1], -2])
def test_a_scenario_is_set_for_the_given_scenes_alone(indices):
    ours, theirs = both()
    ours.reset(), theirs.reset()
    answers = [env.env_method("set_scenario", HARD, indices=indices) for env in (ours, theirs)]
    assert answers[0] == answers[1]
    assert ours.get_attr("scenario") == theirs.get_attr("scenario")
    assert_they_play_alike(ours, theirs)


def test_methods_answer_for_the_given_scenes_alone():
    ours, theirs = both(render_mode="rgb_array", slots=5)
    ours.reset(), theirs.reset()
    for name, keys in [("action_masks", {}), ("render", {}), ("reset", {"seed": 11}), ("reset", {})]:
        found, expected = (env.env_method(name, indices=[2, 0], **keys) for env in (ours, theirs))
        np.testing.assert_equal(found, expected)
    assert_they_play_alike(ours, theirs)
    for partly in (partial(ours.env_method, "close"), partial(ours.set_attr, "render_mode", None)):
        with pytest.raises(InputError, match="Leave out `indices`"):
            partly(indices=[0])


def test_attributes_are_those_of_a_single_environment():
    ours, theirs = both(render_mode="rgb_array")
    for name in ("action_space", "observation_space", "metadata", "render_mode"):
        assert ours.get_attr(name, [1, 2]) == theirs.get_attr(name, [1, 2])
    assert ours.metadata == theirs.metadata
    assert ours.metadata["render_fps"] == 15
    assert not ours.has_attr("no_such_thing")


def test_stock_ppo_learns_with_the_set_policy():
    env = AttentionVecEnv("mixed-agility", 64)
    settings = {"n_steps": 8, "batch_size": 128, "n_epochs": 2, "gamma": 0.9, "gae_lambda": 0.7, "learning_rate": 3e-3}
    model = PPO(SetPolicy, env, policy_kwargs={"width": 16}, seed=0, **settings)
    before = score_episodes("mixed-agility", model, 8).mse
    after = score_episodes("mixed-agility", model.learn(16_000), 8).mse
    assert after < before
    assert after < 0.8 * score_episodes("mixed-agility", "alternating", 8).mse


@pytest.mark.parametrize(
    ("algorithm", "policy", "settings", "options"),
    [
        (PPO, "MlpPolicy", ON_POLICY, {"flatten": True}),
        (PPO, "MultiInputPolicy", ON_POLICY, {"image": 36}),
        (PPO, SetPolicy, ON_POLICY, {"action": "both"}),
        (MaskablePPO, "MultiInputPolicy", ON_POLICY, {"slots": 5}),
        (RecurrentPPO, "MultiInputLstmPolicy", ON_POLICY | {"policy_kwargs": {"lstm_hidden_size": 8}}, {}),
        (DQN, "MultiInputPolicy", OFF_POLICY, {}),
        (SAC, "MultiInputPolicy", OFF_POLICY, {"action": "point"}),
    ],
)
def test_each_algorithm_updates_its_weights_and_its_zip_acts_as_it_does(algorithm, policy, settings, options, tmp_path):
    env = AttentionVecEnv("three-straight", 2, frames=6, **options)
    model = algorithm(policy, env, seed=0, **settings)
    before = model.policy.parameters_to_vector()
    model.learn(16)
    assert not np.array_equal(model.policy.parameters_to_vector(), before)
    if "image" in options:
        assert "Conv2d" in str(model.policy)
    model.save(tmp_path / "model.zip")
    loaded, observation = attention_env.load_policy(f"sb3:{tmp_path}/model.zip", env), env.reset()
    np.testing.assert_equal(
        loaded.predict(observation, deterministic=True)[0], model.predict(observation, deterministic=True)[0]
    )


def test_a_flat_zip_is_scored_beside_the_baselines_but_only_on_request(tmp_path):
    model = PPO("MlpPolicy", AttentionVecEnv("three-straight", 2, flatten=True), seed=0, **ON_POLICY)
    model.save(path := tmp_path / "model.zip")
    results = attention_env.compare("three-straight", {"zip": f"sb3:{path}", "model": model}, episodes=2)
    assert results["three-straight", "zip"].mse == results["three-straight", "model"].mse
    with pytest.raises(InputError, match="can run code"):
        attention_env.load_policy(path, single())


def test_a_set_policy_exports_and_acts_alike(tmp_path):
    env = AttentionVecEnv("search", 16, scene={"grid": (16, 4)})
    settings = {"width": 16, "shortlist": 2, "hide": ["overlap"]}
    model = PPO(SetPolicy, env, policy_kwargs=settings, seed=0, **ON_POLICY)
    model.policy.save(tmp_path / "policy.pt")
    model.save(tmp_path / "model.zip")
    for loaded in (SetPolicy.load(tmp_path / "policy.pt"), PPO.load(tmp_path / "model.zip").policy):
        assert loaded.network.settings == settings
    export(model.policy.network, tmp_path / "set.onnx")
    observation = env.reset()
    actions = attention_env.load_policy(tmp_path / "set.onnx", env).predict(observation)[0]
    np.testing.assert_equal(actions, model.predict(observation, deterministic=True)[0])


def test_a_set_policy_does_not_take_cells_for_as_many_slots():
    with pytest.raises(InputError, match="'target' or 'both'"):
        PPO(SetPolicy, AttentionVecEnv("occluders", 2, slots=64, action="region"), **ON_POLICY)


def test_hiding_blanks_the_named_columns_alone():
    plain, hiding = AttentionVecEnv("search", 2), AttentionVecEnv("search", 2, hide=["saliency", "tracks.x"])
    plain.seed(0), hiding.seed(0)
    seen, shown = plain.reset(), hiding.reset()
    changed = {
        f"{key}.{name}"
        for key, names in COLUMNS.items()
        for index, name in enumerate(names)
        if (seen[key][..., index] != shown[key][..., index]).any()
    }
    assert changed == {"tracks.saliency", "cells.saliency", "tracks.x"}
    assert not shown["cells"][..., 0].any()
    with pytest.raises(InputError, match="did you mean 'overlap'"):
        AttentionVecEnv(hide=["overlab"])


@pytest.mark.parametrize("action", ["target", "both"])
def test_the_set_policy_shares_sensors_and_rests_as_its_export_does(action, tmp_path):
    scenario = load_scenario("priorities", action=action, frames=40, sensor={"count": 2}, score={"look_cost": 30})
    env = AttentionVecEnv(scenario, 4)
    model = PPO(SetPolicy, env, seed=0, **ON_POLICY).learn(352)
    assert [episode["l"] for episode in model.ep_info_buffer] == [80] * 4
    export(model.policy.network, tmp_path / "policy.onnx")
    ours, exported = (score_episodes(scenario, policy, 2) for policy in (model, tmp_path))
    assert 0 < ours.looks.sum() < 2 * ours.frames.sum()
    assert ours.objective == pytest.approx(exported.objective)
