"""A Stable-Baselines3 model acts as it does behind its own VecNormalize."""

import copy
import inspect

import numpy as np
import pytest
from gymnasium.wrappers import FlattenObservation
from support import make

from attention_env import InputError, load_policy, load_scenario, score_episodes

sb3 = pytest.importorskip("stable_baselines3")
from stable_baselines3.common.callbacks import CheckpointCallback  # noqa: E402
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize  # noqa: E402

SCENARIO = load_scenario("three-straight", scene={"grid": [2, 2]})


def vector(flat=False):
    return DummyVecEnv([lambda: FlattenObservation(make(SCENARIO)) if flat else make(SCENARIO)])


def trained(env, algorithm="PPO", callback=None):
    kind = "MlpPolicy" if env.observation_space.shape else "MultiInputPolicy"
    options = {"n_steps": 32, "batch_size": 32, "n_epochs": 1} if algorithm == "PPO" else {"buffer_size": 64}
    return getattr(sb3, algorithm)(kind, env, seed=0, **options).learn(32, callback)


def assert_acts_as_trained(policy, model, flat=False):
    env, scale = vector(flat), getattr(model.get_vec_normalize_env(), "normalize_obs", lambda raw: raw)
    env.seed(0)
    observation = env.reset()
    for frame in range(30):
        assert (
            policy.predict(observation, deterministic=True)[0]
            == model.predict(scale(observation), deterministic=True)[0]
        )
        observation = env.step(np.array([frame * frame % 3]))[0]


@pytest.fixture(scope="module")
def model():
    return trained(VecNormalize(vector()))


@pytest.mark.parametrize("algorithm", ["PPO", "DQN"])
@pytest.mark.parametrize(
    ("flat", "options"),
    [(False, {}), (True, {}), (False, {"norm_obs_keys": ["tracks"]}), (True, {"norm_obs": False}), (False, None)],
)
def test_an_object_and_a_zip_act_as_trained(algorithm, flat, options, tmp_path):
    env = vector(flat) if options is None else VecNormalize(vector(flat), **options)
    model = trained(env, algorithm)
    model.save(tmp_path / "model")
    if getattr(env, "norm_obs", False):
        for lost in (f"sb3:{tmp_path}/model", type(model).load(tmp_path / "model")):
            with pytest.raises(InputError, match=r"VecNormalize.*statistics"):
                load_policy(lost, SCENARIO)
        env.save(tmp_path / "vec_normalize.pkl")
    for source in (model, f"sb3:{tmp_path}/model"):
        assert_acts_as_trained(load_policy(source, SCENARIO), model, flat)
    assert score_episodes(SCENARIO, model, 2).mse == score_episodes(SCENARIO, f"sb3:{tmp_path}/model", 2).mse


@pytest.mark.parametrize(
    ("zipped", "statistics"),
    [
        ("a.zip", "a.pkl"),
        ("a.zip", "a_vecnormalize.pkl"),
        ("a.zip", "vecnormalize.pkl"),
        ("Attention-v0.zip", "Attention-v0/vecnormalize.pkl"),
        ("best_model.zip", "Attention-v0/vecnormalize.pkl"),
    ],
)
def test_statistics_are_found_in_the_usual_places(model, zipped, statistics, tmp_path):
    (tmp_path / "Attention-v0").mkdir()
    (tmp_path / "Attention-v0" / "config.yml").touch()
    model.save(tmp_path / zipped)
    model.save(tmp_path / "other.zip")
    model.get_env().save(tmp_path / statistics)
    assert_acts_as_trained(load_policy(f"sb3:{tmp_path / zipped}", SCENARIO), model)


def test_each_checkpoint_gets_its_own_statistics(tmp_path):
    trained(VecNormalize(vector()), callback=CheckpointCallback(16, str(tmp_path), save_vecnormalize=True))
    for steps in (16, 32):
        env = VecNormalize.load(tmp_path / f"rl_model_vecnormalize_{steps}_steps.pkl", vector())
        file = tmp_path / f"rl_model_{steps}_steps.zip"
        assert_acts_as_trained(load_policy(f"sb3:{file}", SCENARIO), sb3.PPO.load(file, env))
    (tmp_path / "rl_model_vecnormalize_32_steps.pkl").unlink()
    with pytest.raises(InputError, match="statistics are missing"):
        load_policy(f"sb3:{file}", SCENARIO)


def test_observations_are_normalised_exactly_once(model, tmp_path):
    policy = load_policy(model, SCENARIO)
    assert_acts_as_trained(load_policy(policy, SCENARIO), model)
    assert load_policy(model, model.get_env()) is load_policy(policy, model.get_env()) is model
    assert inspect.signature(policy.predict) == inspect.signature(model.predict)
    model.save(tmp_path / "a")
    model.get_env().save(tmp_path / "a.pkl")
    loaded = load_policy(f"sb3:{tmp_path}/a", SCENARIO)
    assert_acts_as_trained(copy.deepcopy(loaded), model)


def test_damaged_or_fresh_statistics_are_named(model, tmp_path):
    model.save(tmp_path / "a")
    (tmp_path / "a.pkl").write_bytes(b"nothing")
    with pytest.raises(InputError, match=r"a\.pkl cannot be read"):
        load_policy(f"sb3:{tmp_path}/a", SCENARIO)
    with pytest.raises(InputError, match="is new"):
        load_policy(sb3.PPO.load(tmp_path / "a", VecNormalize(vector())), SCENARIO)


def test_a_model_for_other_actions_is_refused(model):
    with pytest.raises(InputError, match="trained for the actions"):
        load_policy(model, make(SCENARIO, action="both"))
