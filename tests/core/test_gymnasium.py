"""The contracts of Gymnasium and Stable-Baselines3."""

import copy
import pickle
import tempfile
import warnings

import gymnasium as gym
import joblib
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.env_checker import check_env as check_sb3_env
from support import ID, SCENARIOS, make, make_vec, mse, run, same, scene

from attention_env import InputError, load_scenario
from attention_env.common import bundled

ACTIONS = ("target", "region", "both", "point")


@pytest.mark.parametrize("name", SCENARIOS)
def test_both_checkers_pass(name):
    env = gym.make(f"attention_env/{name.title().replace('-', '')}-v0")
    assert env.scenario.name == name
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(env, skip_render_check=True)
        check_sb3_env(env, warn=False)
    assert env.spec.to_json()


@pytest.mark.parametrize("action", ACTIONS)
def test_every_action_type_passes_the_checkers(action):
    check_env(make("plaza", action=action), skip_render_check=True)
    check_sb3_env(make("plaza", action=action), warn=False)


def assert_same_outcome(ours, theirs):
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        assert_same_outcome([ours[key] for key in theirs], list(theirs.values()))
    elif isinstance(theirs, tuple | list) or getattr(theirs, "dtype", None) == np.dtype(object):
        for pair in zip(ours, theirs, strict=True):
            assert_same_outcome(*pair)
    else:
        np.testing.assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(("name", "action"), [("plaza", "both"), ("occluders", "point"), ("search", "region")])
def test_the_batch_is_a_vector_of_single_environments(mode, name, action):
    options = {"action": action, "truth": action == "both", "frames": 12, "warmup": 2}
    if action == "point":
        options["max_episode_steps"] = 7
    native = make_vec(name, 3, autoreset_mode=mode, **options)
    singles = gym.vector.SyncVectorEnv([lambda: make(name, **options)] * 3, autoreset_mode=mode)
    assert native.observation_space == singles.observation_space
    assert_same_outcome(native.reset(seed=5), singles.reset(seed=5))
    native.action_space.seed(0)
    for frame in range(40):
        actions = native.action_space.sample()
        assert_same_outcome(outcome := native.step(actions), singles.step(actions))
        # Resetting one scene early puts the episodes out of step.
        mask = outcome[3] | (np.arange(3) == frame - 4)
        if mode is AutoresetMode.DISABLED and mask.any():
            assert_same_outcome(*(envs.reset(options={"reset_mask": mask}) for envs in (native, singles)))


def test_threads_and_batch_size_change_nothing():
    def last_observation(scenes, threads, seed):
        envs = make_vec("plaza", scenes, threads=threads)
        envs.reset(seed=seed)
        return [envs.step(np.full(scenes, action))[0] for action in range(30)][-1]

    many = last_observation(600, 3, seed=0)
    assert same(many, last_observation(600, 1, seed=0))
    assert same({key: rows[590:] for key, rows in many.items()}, last_observation(10, 1, seed=590))


@pytest.mark.parametrize("threads", [-1, 0, 2.0, "2"])
def test_a_bad_number_of_threads_is_refused(threads):
    with pytest.raises(InputError, match="threads"):
        make_vec("plaza", 4, threads=threads)


def test_a_scenario_can_be_cut_shorter_than_its_warm_up():
    env = make("occluders", frames=8)
    env.reset(seed=0)
    assert [env.step(0)[4]["scored"] for _ in range(8)] == [False] * 2 + [True] * 6


def mapped_read_only(env):
    """As joblib sends it to a worker."""
    with tempfile.TemporaryDirectory() as folder:
        return joblib.load(joblib.dump(env, f"{folder}/env")[0], mmap_mode="r")


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env)), mapped_read_only])
@pytest.mark.parametrize("scenes", [None, 3])
def test_a_copy_continues_the_episode_exactly(duplicate, scenes):
    env = make_vec("plaza", scenes, frames=30) if scenes else make("plaza")
    env.reset(seed=3)
    actions = [env.action_space.sample() for _ in range(50)]
    for action in actions[:10]:
        env.step(action)
    twin = duplicate(env)
    for action in actions[10:]:
        assert same(env.step(action)[0], twin.step(action)[0])
    assert same(env.reset()[0], twin.reset()[0])


@pytest.mark.parametrize("context", ["fork", "spawn"])
def test_worker_processes_run(context):
    native = make_vec("occluders", 1024)  # starts threads, which a forked child must survive
    native.reset(seed=0)
    expected = native.step(np.zeros(1024, int))[0]
    envs = gym.make_vec(ID, 2, vectorization_mode="async", vector_kwargs={"context": context}, scenario="occluders")
    envs.reset(seed=0)
    assert same(envs.step(np.zeros(2, int))[0], {key: rows[:2] for key, rows in expected.items()})
    envs.close()


def test_observations_share_no_memory():
    for env, action in ((make("occluders"), 0), (make_vec("occluders", 2), [0, 0])):
        first, second, third = env.reset(seed=0)[0], env.step(action)[0], env.step(action)[0]
        assert not any(np.shares_memory(a[key], b[key]) for a, b in ((first, second), (second, third)) for key in a)


@pytest.mark.parametrize("action", [1, np.int32(1), np.uint8(1), np.int64(1), np.array(1)])
def test_numpy_integers_are_actions(action):
    env = make("three-straight", truth=True)
    env.reset(seed=0)
    assert env.step(action)[4]["measured"].tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("kind", "action"),
    [("target", bad) for bad in (-1, 3, 1.5, None, "1", [0, 1], 2**70, [[0], []])]
    + [("point", bad) for bad in (0, [0, np.nan], [0, 1.5], [0, 0, 0], ["a", "b"])],
)
def test_an_invalid_action_is_refused_and_changes_nothing(kind, action):
    env, twin = make("three-straight", action=kind), make("three-straight", action=kind)
    env.reset(seed=0), twin.reset(seed=0)
    with pytest.raises(InputError, match="Invalid action"):
        env.step(action)
    valid = env.action_space.sample()
    assert same(env.step(valid)[0], twin.step(valid)[0])


def test_a_batch_refuses_invalid_actions():
    envs = make_vec("three-straight", 2)
    envs.reset(seed=0)
    for actions in ([0], [0, 3], [0.0, 1.0], 0):
        with pytest.raises(InputError, match="each of the 2 scenes"):
            envs.step(actions)


def test_an_episode_ends_and_must_then_be_reset():
    env = make("three-straight")
    with pytest.raises(gym.error.ResetNeeded):
        env.step(0)
    env.reset(seed=0)
    assert [env.step(0)[3] for _ in range(45)] == [False] * 44 + [True]
    with pytest.raises(gym.error.ResetNeeded):
        env.step(0)


def test_an_empty_slot_is_masked_and_wastes_the_frame():
    env = make("three-straight", slots=4, action="both", truth=True)
    env.reset(seed=0)
    assert env.action_masks().tolist() == [True] * 3 + [False] + [True] * 64
    gaze = env.step(0)[4]["gaze"]
    info = env.step(3)[4]
    assert not info["measured"].any()
    assert (info["gaze"] == gaze).all()


def test_splits_and_episodes_are_different_worlds():
    envs = [make("occluders", split=split) for split in ("train", "validation", "test")]
    starts = [env.reset(seed=0)[0] for env in envs] + [envs[0].reset()[0], envs[0].reset(seed=1)[0]]
    assert len({start["tracks"].tobytes() for start in starts}) == 5
    assert same(envs[0].reset(seed=0)[0], starts[0])


def test_a_curriculum_starts_at_each_scenes_next_reset():
    envs = make_vec(scene({"count": 2}), 2, slots=5, autoreset_mode=AutoresetMode.DISABLED)
    space = envs.observation_space
    envs.reset(seed=0)
    envs.set_scenario(scene({"count": 5}))
    assert envs.step([0, 0])[4]["live"].tolist() == [2, 2]
    envs.reset(options={"reset_mask": np.array([False, True])})
    observation, *_, info = envs.step([0, 0])
    assert info["live"].tolist() == [2, 5]
    assert observation in space
    envs.reset(options={"scenario": scene({"count": 3})})
    assert envs.step([0, 0])[4]["live"].tolist() == [3, 3]
    for unfit, cause in ((scene({"count": 6}), "slots"), (load_scenario("one-straight", scene={"width": 9}), "width")):
        with pytest.raises(InputError, match=cause):
            envs.set_scenario(unfit)


def test_rewards():
    def first_step(reward, name="plaza"):
        env = make(name, reward=reward, truth=True)
        env.reset(seed=0)
        return *env.step(0)[1::3], env.batch.capture.tracks[0]

    reward, info, _ = first_step("mse")
    assert reward == -info["mse"] < 0
    assert first_step("shaped")[0] == pytest.approx(-np.sqrt(info["mse"]) / 10)
    assert first_step("weighted")[0] == -info["weighted_mse"] != reward
    reward, _, tracks = first_step("covariance", "occluders")
    assert reward == pytest.approx(-(tracks["x"]["cov"]["pp"] + tracks["y"]["cov"]["pp"]).mean())


@pytest.mark.parametrize("name", ["search", "plaza"])
def test_the_covariance_reward_does_not_pay_for_losing_targets(name):
    def stare(observation):
        return len(observation["mask"])

    keeping, *losing = (run(name, each, scenes=8, reward="covariance") for each in ("alternating", "random", stare))
    for frames in losing:
        assert mse(frames) > 1.3 * mse(keeping)
        assert frames["reward"].mean() < keeping["reward"].mean()


def test_a_scenario_given_with_a_mask_stays_with_those_scenes():
    envs = make_vec(scene({"count": 2}), 3, slots=5)
    envs.reset(seed=0)
    envs.reset(options={"reset_mask": np.array([False, True, False]), "scenario": scene({"count": 4})})
    envs.set_scenario(scene({"count": 5}), scenes=[2])
    envs.reset()
    assert envs.step([0, 0, 0])[4]["live"].tolist() == [2, 4, 5]


def test_a_misspelt_option_is_refused():
    for env in (make("search"), make_vec("search", 2)):
        with pytest.raises(InputError, match="did you mean 'scenario'"):
            env.reset(options={"senario": "plaza"})


@pytest.mark.parametrize("truth", [False, True])
def test_reset_and_step_give_the_same_info_keys(truth):
    env = make("search", truth=truth)
    first, second = env.reset(seed=0)[1], env.step(0)[4]
    assert {key: (type(value), np.shape(value)) for key, value in first.items()} == {
        key: (type(value), np.shape(value)) for key, value in second.items()
    }
    assert not first["scored"]


@pytest.mark.parametrize("source", [load_scenario("plaza", frames=30), bundled.SCENARIOS / "saccades.toml"])
def test_the_env_spec_goes_through_json(source):
    env = make(source, slots=np.int64(30))
    twin = gym.make(EnvSpec.from_json(env.spec.to_json()))
    assert twin.scenario == env.scenario
    assert make_vec(source, 2, autoreset_mode=AutoresetMode.SAME_STEP).spec.to_json()
