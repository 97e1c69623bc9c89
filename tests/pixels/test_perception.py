import copy
import pickle

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

import attention_env
from attention_env import InputError, Scenario, decode
from attention_env.common import bundled
from attention_env.evaluation import score_episodes
from attention_env.vision.fixation import disarray
from attention_env.world.painting import Painter

ID = "attention_env/Attention-v0"
HARSH = {"texture": 1, "illumination": 0.5, "noise": 8, "pan": 2}
UNLABELLED = [{"perception": "pixels"}, {"sensor": {"labelled": False}}]


def make(scenario, **options):
    return gym.make(ID, scenario=scenario, **{"perception": "pixels"} | options).unwrapped


def still(x, y, **given):
    return {"x": x, "y": y, "vx": 0, "process_noise": 0} | given


def play(env, steps, seed=0):
    policy, (observation, _) = attention_env.load_policy("alternating", env), env.reset(seed=seed)
    for _ in range(steps):
        observation, *_, info = env.step(policy.predict(observation)[0])
        yield observation, info


def measured(env, x, y):
    """The detections of a look at a point of a 500 px scene."""
    env.step(np.array([x, y]) / 250 - 1)
    return env.batch.capture.detections[0, : env.batch.capture.detection_count[0]]


@pytest.mark.parametrize("name", bundled.names(bundled.SCENARIOS))
def test_every_scenario_keeps_its_observation_and_starts_tracks(name):
    env = make(name)
    assert env.observation_space == make(name, perception="analytic").observation_space
    observations, infos = zip(*play(env, 4), strict=True)
    assert observations[-1] in env.observation_space
    assert infos[0]["missed"] <= infos[0]["live"] / 2


def test_a_recording_is_tracked():
    rows = [(t, i, 10 * i + 0.1 * t, 20 * i) for t in range(80) for i in range(3)]
    *_, (_, info) = play(make(pd.DataFrame(rows, columns=["frame", "id", "x", "y"])), 30)
    assert (info["missed"], info["false_tracks"], info["mse"] < 1) == (0, 0, True)


@pytest.mark.parametrize("camera", [{}, HARSH, {"resolution": 250}, {"noise": 25}])
def test_centroids_are_sub_pixel(camera):
    env = make(Scenario(targets=[still(101.37, 302.81, shape="triangle")]), camera=camera, action="point", truth=True)
    env.reset(seed=0)
    (found,) = measured(env, 110, 290)
    assert (found["x"], found["y"]) == pytest.approx((101.37, 302.81), abs=0.5 if camera else 0.2)
    assert found["radius"] == pytest.approx(10, rel=0.1)


@pytest.mark.parametrize(("sensor", "expected"), [({}, [100]), ({"kind": "fovea", "falloff": 50}, [100, 135])])
def test_only_what_the_sensor_reaches_is_measured(sensor, expected):
    scenario = Scenario(targets=[still(100, 100), still(135, 100), still(170, 100)], sensor=sensor | {"reach": 50})
    env = make(scenario, action="point", truth=True)
    env.reset(seed=0)
    assert sorted(measured(env, 110, 100)["x"]) == pytest.approx(expected, abs=2)
    assert not len(measured(env, 300, 300))


@pytest.mark.parametrize("camera", [{}, HARSH])
@pytest.mark.parametrize("apart", [15, 30, 48])
def test_touching_colours_are_parted_and_the_one_behind_is_not_dragged(camera, apart):
    pair = [still(200.3, 250, radius=25, colour="red"), still(200.3 + apart, 250, radius=25, colour="blue")]
    env = make(
        Scenario(targets=pair, sensor={"kind": "fovea", "falloff": 1e4, "reach": 100}),
        camera=camera,
        action="point",
        truth=True,
    )
    env.reset(seed=0)
    found = np.sort(measured(env, 210, 250), order="x")
    assert found["x"] == pytest.approx([200.3, 200.3 + apart], abs=2)
    assert found["radius"] == pytest.approx(25, abs=1.5)
    assert found["appearance"]["hue"].tolist() == [0, 225]


@pytest.mark.parametrize("shape", ["circle", "square", "triangle"])
def test_a_target_that_scenery_cuts_is_placed_as_well_as_its_variance_says(shape):
    wall = {"x": 290, "y": 250, "width": 70, "height": 100}
    env = make(Scenario(targets=[still(250, 250, radius=20, shape=shape)], scenery=[wall]), action="point", truth=True)
    env.reset(seed=0)
    (found,) = measured(env, 250, 250)
    assert np.hypot(found["x"] - 250, found["y"] - 250) < 2.5 * found["variance"] ** 0.5
    assert shape != "circle" or found["variance"] < 1


@pytest.mark.parametrize(
    ("name", "most"),
    [("two-crossing", 5), ("projectiles-crossing", 5), ("three-crossing", 15), ("two-projectiles", 5)],
)
def test_the_thesis_scenarios_keep_their_targets(name, most):
    """A frame without a track adds 1,250 px² for that target."""
    assert score_episodes(attention_env.load_scenario(name, perception="pixels"), "max-uncertainty", 16).mse < most


def test_a_fovea_is_as_noisy_as_the_filter_is_told():
    env = make(Scenario(targets=[still(250, 250)], sensor={"kind": "fovea"}), action="point", truth=True)
    env.reset(seed=0)
    found = np.concatenate([measured(env, 210, 250)[:1].copy() for _ in range(150)])
    assert np.median(found["variance"]) == pytest.approx(0.38 * np.exp(2 * 40 / 25), rel=0.35)
    assert np.mean((found["y"] - 250) ** 2 / found["variance"]) == pytest.approx(1, rel=0.35)


def test_disarray_of_no_sigma_changes_nothing():
    frame = np.random.default_rng(0).integers(0, 256, (21, 34, 3), np.uint8)
    assert np.array_equal(disarray(frame, (3, 4), np.zeros_like, np.random.default_rng(0)), frame)


def test_a_blank_picture_tells_nothing(monkeypatch):
    painted = Painter._paint
    monkeypatch.setattr(Painter, "_paint", lambda *arguments: np.full_like(painted(*arguments), 128))
    for observation, info in play(make("search"), 10):
        assert not observation["mask"].any()
        assert not observation["cells"][:, 0].any()
        assert info["missed"] == info["live"] > 0


def test_the_periphery_reads_overlap_novelty_and_relevance_from_the_picture():
    leaver = still(90, 95, colour="blue", changes=[{"frame": 1, "vx": 10}])
    targets = [leaver, still(280, 280, colour="red"), still(405, 405, colour="blue", born=2)]
    hidden = {"scenery": [{"x": 400, "y": 100}], "targets": [*targets, still(400, 100)]}
    env = make(Scenario(**hidden, score={"relevance": {"red": 2}}), action="region")
    env.reset(seed=0)
    env.step(56)
    seen = decode(env.step(56)[0], env.task_spec)
    left, stayed = sorted(seen.tracks[seen.mask], key=lambda track: track.x)
    assert left.overlap == pytest.approx(0.39, abs=0.15)  # two discs one radius apart
    assert (stayed.overlap, left.relevance, stayed.relevance) == pytest.approx((1, 1, 2), abs=0.1)
    assert np.flatnonzero(seen.cells.saliency).tolist() == [9, 36, 54]
    assert seen.cells.saliency[[36, 54]] == pytest.approx([2 * 0.32, 0.32 + 0.5], abs=0.07)


@pytest.mark.parametrize("options", UNLABELLED)
@pytest.mark.parametrize("gaze_speed", [np.inf, 80])
def test_a_newborn_and_a_lost_target_are_found_though_no_action_searches(options, gaze_speed):
    bolts = still(100, 100, changes=[{"frame": 30, "vx": 150}, {"frame": 32, "vx": 0}])
    scenario = Scenario(targets=[bolts, still(410, 390, born=5)], sensor={"gaze_speed": gaze_speed})
    env = gym.make(ID, scenario=scenario, action="target", **options).unwrapped
    missed = [info["missed"] for _, info in play(env, 70)]
    assert (missed[5], missed[25], missed[32], missed[-1]) == (1, 0, 1, 0)


@pytest.mark.parametrize("options", UNLABELLED)
def test_no_look_is_taken_for_a_search_while_every_slot_is_full(options):
    env = gym.make(ID, scenario=Scenario(targets=[still(100, 100)]), truth=True, **options).unwrapped
    assert all(info["measured"].all() for _, info in play(env, 12))


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_batch_is_its_single_environments(mode):
    options = {"scenario": "plaza", "perception": "pixels", "camera": HARSH, "image": 40, "frames": 4, "warmup": 0}
    native = gym.make_vec(ID, 2, autoreset_mode=mode, **options)
    singles = gym.make_vec(ID, 2, "sync", vector_kwargs={"autoreset_mode": mode}, **options)
    assert data_equivalence(native.reset(seed=5)[0], dict(singles.reset(seed=5)[0]), exact=True)
    for step in range(6):
        ours, theirs = (envs.step(np.array([step, 30 + step])) for envs in (native, singles))
        assert data_equivalence(ours[:2], (dict(theirs[0]), theirs[1]), exact=True)
        if mode == "SameStep" and step == 3:
            assert data_equivalence(ours[4]["final_obs"][1], theirs[4]["final_obs"][1], exact=True)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_continues_exactly(clone):
    env = make("plaza", camera=HARSH, image=True)
    list(play(env, 3))
    twin = clone(env)
    for action in (0, 40, 1):
        assert data_equivalence(twin.step(action), env.step(action), exact=True)
    options = {"scenario": env.scenario.changed(camera={"texture": 0})}
    assert data_equivalence(twin.reset(options=options), env.reset(options=options), exact=True)


def test_a_new_scenario_brings_its_camera_at_the_next_reset():
    env = make("occluders", image=True)
    plain = env.reset(seed=0)[0]["image"]
    env.set_scenario(env.scenario.changed(camera={"illumination": 0.9}))
    assert np.median(env.step(0)[0]["image"]) == pytest.approx(np.median(plain), abs=2)
    assert env.reset(seed=0)[0]["image"].mean() < plain.mean() - 10


@pytest.mark.parametrize("perception", ["analytic", "pixels"])
def test_the_image_is_sharpest_at_the_gaze(perception):
    env = make("manoeuvres", perception=perception, image=True, action="region", camera={"texture": 1})
    check_env(env, skip_render_check=True)
    env.reset(seed=0)
    image = env.step(9)[0]["image"]
    detail = np.abs(np.diff(image.mean(axis=2)))
    assert (image.shape, image.dtype) == ((84, 84, 3), np.uint8)
    assert detail[10:22, 10:22].mean() > 3 * detail[60:, 60:].mean()


@pytest.mark.parametrize("image", [8, 5000, "yes", 84.5])
def test_a_bad_image_size_is_refused(image):
    with pytest.raises(InputError, match="36 to 1024"):
        make("occluders", image=image)


def test_targets_too_small_to_see_are_refused():
    with pytest.raises(InputError, match="no target can be seen"):
        make("occluders", camera={"resolution": 16}).reset()
