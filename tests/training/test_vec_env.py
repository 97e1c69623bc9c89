import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import FlattenObservation
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.vec_env import DummyVecEnv

import attention_env
from attention_env import COLUMNS, InputError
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
def test_each_algorithm_learns_and_its_zip_acts_as_it_does(algorithm, policy, settings, options, tmp_path):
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
