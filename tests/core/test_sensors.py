"""Several sensors that take turns within a frame, and a price on looks."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scipy.linalg import solve_discrete_are
from support import STILL, make, make_vec, mse, run, same, scene, seen

from attention_env import InputError, load_scenario, save_scenario

LEFT, RIGHT = {"area": [0, 0, 250, 500]}, {"area": [250, 0, 500, 500], "noise": 4}
PAIR = ({"x": 100, "y": 100} | STILL, {"x": 400, "y": 100} | STILL)


def test_a_spotlight_for_each_target_gives_the_steady_state_of_a_filter_measured_every_frame():
    kick = np.array([[0.5], [1]])
    predicted = solve_discrete_are(np.array([[1, 0], [1, 1]]), np.array([[1], [0]]), 0.2 * kick @ kick.T, 0.38)[0, 0]
    steady = 2 * predicted * 0.38 / (predicted + 0.38)
    steps = run("three-straight", scenes=512, sensor={"count": 3})
    assert (steps["action"].reshape(45, 3, -1).sum(axis=1) == 0 + 1 + 2).all()
    assert mse(steps) == pytest.approx(steady, rel=0.01)


def test_the_world_moves_and_is_scored_after_the_last_sensor():
    one, three = run("occluders", frames=30), run("occluders", frames=30, sensor={"count": 3})
    for turn in range(3):
        np.testing.assert_array_equal(three["truth"][turn::3], one["truth"])
    np.testing.assert_array_equal(three["scored"][2::3], one["scored"])
    assert (three["looks"][2::3] == 3).all()
    assert not any(three[key][turn::3].any() for turn in (0, 1) for key in ("reward", "scored", "live", "errors"))


def test_each_sensor_has_its_own_noise_gaze_and_area():
    env = make(scene(*PAIR, sensor=[LEFT, RIGHT]), truth=True)
    view = seen(env, env.reset(seed=0)[0])
    assert (view.gaze.x, view.gaze.noise, *view.tracks.visibility) == pytest.approx((125, 0.38, 1, 0))
    observation, *_, info = env.step(1)
    assert (*info["gaze"], info["measured"].any()) == pytest.approx((250, 100, False), abs=3)
    view = seen(env, observation)
    assert (view.gaze.x, view.gaze.noise, *view.tracks.visibility) == pytest.approx((375, 4, 0, 1), rel=1e-5)
    assert env.step(1)[4]["measured"].tolist() == [False, True]


def test_two_looks_at_one_target_are_independent():
    envs = make_vec(scene(PAIR[0], sensor={"count": 2}), 2000, truth=True)
    envs.reset(seed=0)
    first, second = ((envs.step(np.zeros(2000, int)), envs.batch.capture.detections["x"][:, 0])[1] for _ in range(2))
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.07


@pytest.mark.parametrize("perception", ["analytic", "pixels"])
def test_a_second_look_at_an_unlabelled_target_starts_no_second_track(perception):
    sensor = {"count": 2, "labelled": False}
    steps = run(scene(PAIR[0], slots=3, frames=12, sensor=sensor), scenes=2, perception=perception)
    assert (steps["tracked"].sum(axis=-1) == 1).all()


def test_a_sensor_sees_whom_another_is_heading_for():
    env = make(scene(*PAIR, sensor={"count": 2, "gaze_speed": 10}))
    env.reset(seed=0)
    assert seen(env, env.step(0)[0]).tracks.pursued.tolist() == [-1, 0]
    assert seen(env, env.step(1)[0]).tracks.pursued.tolist() == [1, -1]


@pytest.mark.parametrize("action", ["target", "region", "both", "point"])
def test_the_batch_is_a_vector_of_single_environments(action):
    options = {"action": action, "frames": 5, "sensor": [LEFT, RIGHT | {"kind": "fovea"}], "score": {"look_cost": 1}}
    check_env(make("occluders", **options), skip_render_check=True)
    native, singles = (
        make_vec("occluders", 2, **options),
        gym.vector.SyncVectorEnv([lambda: make("occluders", **options)] * 2),
    )
    native.reset(seed=0), singles.reset(seed=0), native.action_space.seed(0)
    for _ in range(25):
        actions = native.action_space.sample()
        ours, theirs = native.step(actions), singles.step(actions)
        assert same(ours[0], theirs[0])
        np.testing.assert_array_equal(ours[1:4], theirs[1:4])


@pytest.mark.parametrize(("action", "look", "rest"), [("target", 0, 2), ("point", [-0.6, -0.6, -1], [-0.6, -0.6, 1])])
def test_a_look_has_its_price_and_a_rest_is_free(action, look, rest):
    env = make(scene(*PAIR, score={"look_cost": 7}), action=action, reward="mse", truth=True)
    env.reset(seed=0)
    for choice, looks in ((look, 1), (rest, 0)):
        _, reward, _, _, info = env.step(choice)
        assert (info["looks"], info["measured"].sum(), reward) == (looks, looks, -info["mse"] - 7 * looks)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"sensor": {"count": 0}}, "'sensor.count' = 0"),
        ({"sensor": {"count": 2.5}}, "'sensor.count' = 2.5"),
        ({"sensor": [{"count": 1000}, {"count": 1000}]}, "lower 'sensor.count'"),
        ({"sensor": []}, "at least one sensor"),
        ({"sensor": [{}, {"nois": 1}]}, r"'sensor\[1\].nois': did you mean 'noise'"),
        ({"sensor": [{}, {"labelled": False}]}, r"'sensor\[1\].labelled' differs"),
        ({"sensor": {"area": [300, 0, 100, 500]}}, r"'sensor.area'.*left below right"),
        ({"sensor": {"area": [0, 0, 100]}}, r"\[left, top, right, bottom\]"),
        ({"sensor": [{}, {"area": [0, 0, 900, 500]}]}, r"'sensor\[1\].area' leaves the scene"),
        ({"score": {"look_cost": -1}}, "'score.look_cost' = -1"),
    ],
)
def test_senseless_settings_are_refused(keys, message):
    with pytest.raises(InputError, match=message):
        scene({}, **keys)


def test_a_list_of_sensors_is_changed_and_saved(tmp_path):
    scenario = scene({}, name="two", sensor=[LEFT, RIGHT]).changed(sensor={"gaze_speed": 9, "1": {"count": 2}})
    assert [(each.noise, each.gaze_speed) for each in scenario.spec.sensors] == [(0.38, 9), (4, 9), (4, 9)]
    save_scenario(scenario, tmp_path / "two.toml")
    assert load_scenario(tmp_path / "two.toml") == scenario


def test_with_no_track_left_a_masked_policy_may_still_search():
    env = make(scene({"born": 50}, sensor={"labelled": False}, score={"look_cost": 1}))
    env.reset(seed=0)
    assert env.action_masks().all()


def test_each_sensor_searches_its_own_area():
    unlabelled = {"labelled": False}
    newcomer = {"x": 400, "y": 300, "born": 5} | STILL
    steps = run(scene(PAIR[0], PAIR[1], newcomer, frames=20, sensor=[LEFT | unlabelled, RIGHT | unlabelled]))
    assert (steps["tracked"][-1].sum(axis=-1) == 3).mean() > 0.9


def test_a_sensor_does_not_end_a_track_beyond_its_area():
    sensor = LEFT | {"labelled": False}
    env = make(scene(PAIR[1], sensor=sensor, action="both", filter={"process_noise": 1}))
    env.reset(seed=0)
    assert all(env.step(0)[0]["mask"][0] for _ in range(60))
