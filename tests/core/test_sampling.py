"""Worlds that are drawn from a belief."""

import copy
from pathlib import Path

import numpy as np
import pytest
from support import make, make_vec, same, scene, seen

from attention_env import COLUMNS, InputError, load_policy, sample_envs, score_episodes

PLANNER = f"{Path(__file__).parents[2]}/scripts/examples/rollout_planner.py:RolloutPlanner"


def after(env, steps):
    observation, policy = env.reset(seed=0)[0], load_policy("alternating", env)
    for _ in range(steps):
        observation = env.step(policy.predict(observation)[0])[0]
    return observation


@pytest.mark.parametrize("name", ["occluders", "saccades", "plaza", "projectiles-crossing", "handover"])
@pytest.mark.parametrize("kind", ["kalman", "mixture"])
def test_it_begins_with_the_observation_that_it_was_given(name, kind):
    env = make(name, filter=kind)
    observation = after(env, 9)
    envs = sample_envs(observation, env.task_spec, 2, turn=9 % len(env.task_spec.sensors))
    given, restored = seen(env, observation), seen(env, envs.reset(seed=1)[0])
    # The mixture's components are not observed, nor is the saliency beyond a sensor's area.
    unknown = {"visibility", "visibility_in_2", "visibility_in_6"} if kind == "mixture" else set()
    for column in set(COLUMNS["tracks"]) - unknown - ({"saliency"} if name == "handover" else set()):
        np.testing.assert_allclose(restored.tracks[column][1], given.tracks[column], 1e-3, 1e-3, err_msg=column)
    assert restored.gaze[1].tolist() == pytest.approx(given.gaze.tolist(), rel=1e-3, abs=1e-3)
    assert np.isfinite(envs.step([0, 1])[1]).all()


@pytest.mark.parametrize("motion", ["constant-velocity", "constant-acceleration"])
def test_sampled_futures_have_the_mean_error_of_real_ones(motion):
    matched = scene({"count": 5, "process_noise": {"log": [0.01, 1]}}, scene={"edge": "open", "motion": motion})
    real = make_vec(matched, 3000)
    observation = after(real, 20)
    sampled = sample_envs(observation, real.task_spec, 3000, seed=1)
    for frame in range(8):
        errors = [envs.step(np.full(3000, frame % 2))[4]["mse"] for envs in (real, sampled)]
        apart = errors[0] - errors[1]
        assert abs(apart.mean()) < 3.5 * apart.std() / np.sqrt(3000)
        assert apart.std() > errors[0].std() / 2  # they are other worlds


def test_it_cannot_leak_what_a_copy_would():
    env = make("occluders", truth=True)
    observation = after(env, 30)
    first = sample_envs(observation, env.task_spec, 2, seed=[7, 7], truth=True).step([3, 3])
    env.batch.state.world.targets["x"]["position"] += 40
    second = sample_envs(observation, env.task_spec, 2, seed=[7, 8], truth=True).step([3, 3])
    assert same(*({key: rows[0] for key, rows in outcome[0].items()} for outcome in (first, second)))
    np.testing.assert_array_equal(*first[4]["truth"])
    assert not np.array_equal(*second[4]["truth"])
    np.testing.assert_array_equal(copy.deepcopy(env).step(3)[4]["truth"], env.step(3)[4]["truth"])


def test_an_observation_of_another_task_is_refused():
    observation = make("occluders").reset()[0]
    with pytest.raises(InputError, match="has shape"):
        sample_envs(observation, make("three-straight").task_spec, 4)


def test_the_example_planner_beats_the_best_baseline():
    baseline, planner = (score_episodes("saccades", each, 3, 0).mse for each in ("alternating", PLANNER))
    assert planner < 0.8 * baseline
