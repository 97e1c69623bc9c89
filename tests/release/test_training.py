"""A training run and Stable-Baselines3 models that version 0.1.0 stored. The expected numbers are that version's."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from stable_baselines3 import PPO
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from attention_env import load_policy, score_episodes
from attention_env.training import AttentionVecEnv, train

STORED = Path(__file__).with_name("training")
PLAIN = [0, 0, 1, 0, 0, 0], [0.3335497, 0.3333008, 0.3331496]
MODELS = {  # the environment's options, the first six actions, and the probabilities at the sixth
    "set-policy": ({"action": "both"}, [3, 5, 6, 7, 8, 3], [0.2030745, 0.1997728, 0.1835995, 0.2072882, 0.2062649]),
    "multi-input": ({}, *PLAIN),
    "mlp": ({"flatten": True}, *PLAIN),
}


def test_a_runs_policy_scores_the_same():
    assert score_episodes("three-straight", STORED / "run", 2).mse == pytest.approx(2.71422518)


def test_an_interrupted_run_resumes_to_the_same_result(tmp_path):
    shutil.copytree(STORED / "run", run := tmp_path / "run")
    history = []
    last = train(out=run, resume=True, report=history.append)
    assert (history[0].steps, history[0].best_mse) == (64, pytest.approx(6.14008896))
    assert (last.steps, last.validations, last.best_mse) == (256, 5, pytest.approx(5.35701462))
    logged = EventAccumulator(str(run)).Reload().Scalars("validation/mse")
    assert [each.step for each in logged] == [0, 64, 128, 192, 256]


@pytest.mark.parametrize("name", MODELS)
def test_a_saved_model_acts_the_same_and_trains_on(name):
    options, actions, probabilities = MODELS[name]
    env = AttentionVecEnv("three-straight", 2, scene={"grid": (3, 2)}, **options)
    model, policy = PPO.load(STORED / f"{name}.zip", env), load_policy(f"sb3:{STORED / name}.zip", env)
    env.seed(1)
    observation = env.reset()
    for action in actions:
        with torch.no_grad():
            distribution = model.policy.get_distribution(model.policy.obs_to_tensor(observation)[0]).distribution
        for each in (model, policy):
            assert each.predict(observation, deterministic=True)[0].tolist() == [action, action]
        observation = env.step(np.array([action, action]))[0]
    np.testing.assert_allclose(distribution.probs[0, : len(probabilities)], probabilities, atol=1e-5)
    assert model.learn(16, reset_num_timesteps=False).num_timesteps == 48
