"""The policy, a training run and Stable-Baselines3 models of version 0.1.0. Expected numbers are that version's."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from stable_baselines3 import PPO
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from attention_env import COLUMNS, Spec, load_policy, load_scenario, score_episodes
from attention_env.observer import layout
from attention_env.observer.observation import Observation
from attention_env.training import AttentionVecEnv, export, train
from attention_env.training.exporting import read_network

STORED = Path(__file__).with_name("training")
LEARNED = Path(__file__).with_name("learned.onnx")
PLAIN = [0, 0, 1, 0, 0, 0], [0.3335497, 0.3333008, 0.3331496]
MODELS = {  # the environment's options, the first six actions, and the probabilities at the sixth
    "set-policy": ({"action": "both"}, [3, 5, 6, 7, 8, 3], [0.2030745, 0.1997728, 0.1835995, 0.2072882, 0.2062649]),
    "multi-input": ({}, *PLAIN),
    "mlp": ({"flatten": True}, *PLAIN),
}


@pytest.mark.parametrize("upgraded", [False, True])
def test_the_released_weights_give_the_same_logits(upgraded, tmp_path):
    if upgraded:
        export(read_network(LEARNED.read_bytes()).upgraded(), tmp_path / "policy.onnx")
    spec, generator = Spec(slots=5, scenery_slots=2, action="both", scene={"grid": (4, 3)}), np.random.default_rng(0)
    seen = {key: generator.uniform(0.02, 0.3, (2, *shape)).astype("f") for key, shape in layout.shapes(spec).items()}
    seen["mask"] = np.float32([[1, 1, 0, 1, 1], [1, 1, 1, 1, 1]])
    for name, coded in {"width": 0.83, "height": 0.83, "reach": 0.6, "falloff": [0.7, 0]}.items():
        seen["gaze"][:, COLUMNS["gaze"].index(name)] = coded
    logits, choices = load_policy(tmp_path if upgraded else LEARNED, spec).scores(Observation(**seen))
    assert choices[:, 5:].tolist() == [[11, 15, 7, 13], [6, 12, 7, 8]]
    expected = [
        [22.4666, 29.0066, -1e9, 32.4659, 32.2012, 30.5644, 28.6989, 24.8652, 21.9634],
        [41.5929, 45.5281, 41.7947, 41.3527, 35.9883, 32.6923, 33.0402, 30.3588, 30.4157],
    ]
    np.testing.assert_allclose(logits, expected, atol=2e-4)


def test_the_released_weights_run_with_sensors_weights_and_a_price_and_never_rest():
    scenario = load_scenario("priorities", frames=40, sensor={"count": 2}, score={"look_cost": 1000})
    sums = score_episodes(scenario, LEARNED, 2)
    assert sums.looks.sum() == 2 * sums.frames.sum()
    assert sums.mse == score_episodes(scenario.changed(reward="mse"), LEARNED, 2).mse


def test_a_runs_policy_scores_the_same():
    assert score_episodes("three-straight", STORED / "run", 2).mse == pytest.approx(2.71422518)


def test_an_interrupted_run_resumes_from_its_score_and_improves(tmp_path):
    shutil.copytree(STORED / "run", run := tmp_path / "run")
    history = []
    last = train(out=run, resume=True, report=history.append)
    assert (history[0].steps, history[0].best_mse) == (64, pytest.approx(6.14008896))
    assert (last.steps, last.validations) == (256, 5)
    assert last.best_mse < 5.5  # that version reached 5.36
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
