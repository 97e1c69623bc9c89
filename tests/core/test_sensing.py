"""The sensors, the periphery and the keeping of unlabelled tracks."""

import numpy as np
import pytest
from support import STILL, make, make_vec, mse, run, scene, seen

from attention_env import load_policy
from attention_env.observer import Observer
from attention_env.scenario import Spec

UNLABELLED = {"labelled": False}
CENTRE = np.zeros(2, np.float32)


def at(x, y=250, **keys):
    return {"x": x, "y": y} | STILL | keys


def looks(scenario, scenes=2000):
    """The detections of one look at the centre of many scenes, and how many each has."""
    envs = make_vec(scenario, scenes, action="point", truth=True)
    envs.reset(seed=0)
    envs.step(np.zeros((scenes, 2)))
    return envs.batch.capture.detections, envs.batch.capture.detection_count


def test_the_spotlight_measures_the_attended_target_or_else_the_nearest():
    wall = {"x": 100, "y": 100, "width": 30, "height": 30}
    env = make(scene(at(100, 100), at(130, 100), at(140, 100), at(400), scenery=[wall]), action="both", truth=True)
    env.reset(seed=0)
    measured = [np.flatnonzero(env.step(action)[4]["measured"]).tolist() for action in (2, 0, 4 + 10, 4 + 63)]
    assert measured == [[2], [1], [2], []]


def test_foveal_noise_grows_exponentially_with_eccentricity():
    detections, count = looks(scene(at(250), at(275), at(325), at(360), sensor={"kind": "fovea"}))
    assert (count == 3).all()
    sigma = np.sqrt(detections["variance"][:, :3])
    assert np.median(sigma, axis=0) == pytest.approx(0.38**0.5 * np.exp([0, 1, 3]), rel=0.05)
    assert ((detections["y"][:, :3] - 250) / sigma).std(axis=0) == pytest.approx(1, rel=0.05)


def test_a_foveas_variance_does_not_give_away_the_distance():
    variance = looks(scene(at(325), sensor={"kind": "fovea"}))[0]["variance"][:, 0]
    assert (25 * np.log(variance / 0.38) / 2).std() == pytest.approx(10, rel=0.05)


def test_clutter_cannot_be_told_by_its_size():
    detections, count = looks(scene(at(20, 20, radius=[5, 15]), sensor={"kind": "fovea", "clutter": 2}))
    assert np.percentile(detections["radius"][count > 0, 0], [10, 90]) == pytest.approx([6, 14], abs=0.3)


def test_misses_and_clutter_come_at_their_rates():
    assert looks(scene(at(250), sensor={"miss_chance": 0.3}))[1].mean() == pytest.approx(0.7, abs=0.03)
    count = looks(scene(sensor={"kind": "fovea", "clutter": 2}))[1]
    assert (count.mean(), count.var()) == pytest.approx((2, 2), rel=0.08)


def test_overlapping_targets_merge_only_when_unlabelled():
    pair = scene(at(244), at(256), sensor={"kind": "fovea"})
    assert (looks(pair)[1] == 2).all()
    detections, count = looks(pair.changed(sensor=UNLABELLED))
    assert (count == 1).all()
    assert detections["x"][:, 0].mean() == pytest.approx(250, abs=0.1)


def test_the_gaze_travels_at_its_limit_and_baselines_hold_their_choice():
    frames = run(scene(at(50), at(450), frames=40, sensor={"gaze_speed": 60}), "max-uncertainty", scenes=1)
    assert np.linalg.norm(np.diff(frames["looked_at"], axis=0), axis=-1).max() == pytest.approx(60)
    assert frames["measured"].sum(axis=0).min() >= 2


def test_confidence_only_falls_between_measurements():
    env = make(scene({"x": 100, "y": 100, "vx": 3, "process_noise": 0}, at(400), periphery={"overlap_noise": 0}))
    before = seen(env, env.reset(seed=0)[0]).tracks[0]
    for _ in range(10):
        track = seen(env, env.step(1)[0]).tracks[0]
        assert track.confidence == pytest.approx(min(0.95 * before.confidence, track.overlap))
        before = track
    assert track.overlap == 0
    assert seen(env, env.step(0)[0]).tracks[0].confidence > 0.9


def test_relevance_weighs_saliency_and_the_weighted_error_but_not_mse():
    plain = scene(at(100, colour="red"), at(400, colour="blue"), frames=60)
    usual, weighted = run(plain, scenes=64), run(plain.changed(score={"relevance": {"red": 2}}), scenes=64)
    np.testing.assert_array_equal(usual["mse"], weighted["mse"])
    assert weighted["weighted_mse"] == pytest.approx(weighted["errors"] @ [2 / 3, 1 / 3])
    assert weighted["cells"][30:, :, [33, 38], 0].mean(axis=(0, 1)) == pytest.approx([0.6, 0.3], abs=0.01)


def test_an_unlabelled_track_starts_when_found_and_ends_when_missed():
    env = make(scene(at(250, born=2, dies=6), sensor=UNLABELLED), action="point", truth=True)
    env.reset(seed=0)
    infos = [env.step(np.array([-1, -1]) if frame < 4 else CENTRE)[4] for frame in range(9)]
    assert [info["missed"] for info in infos] == [0, 0, 1, 1, 0, 0, 0, 0, 0]
    assert [info["false_tracks"] for info in infos] == [0, 0, 0, 0, 0, 0, 1, 0, 0]
    assert infos[2]["mse"] == infos[6]["mse"] == 50**2 / 2


def test_a_target_that_outruns_its_gate_is_an_identity_switch():
    darting = at(250, changes=[{"frame": 20, "vx": 6}])
    frames = run(
        scene(
            darting,
            frames=24,
            slots=2,
            sensor=UNLABELLED,
            filter={"process_noise": 0.001, "initial_velocity_variance": 25, "gate": 16},
        ),
        scenes=1,
    )
    assert frames["switches"].sum() == 1


def test_more_targets_than_slots():
    frames = run(
        scene(
            *(at(x) for x in range(50, 500, 100)),
            slots=2,
            sensor=UNLABELLED,
            action="both",
            filter={"process_noise": 0.01},
        )
    )
    assert np.median(frames["missed"]) == 3
    assert mse(frames) == pytest.approx(3 * 1250 / 5, rel=0.02)


@pytest.mark.parametrize("policy", ["alternating", "lookahead", "random"])
@pytest.mark.parametrize("sensor", [{}, UNLABELLED])
def test_no_targets_and_everything_hidden(policy, sensor):
    assert not run(scene(frames=20, sensor=sensor), policy)["mse"].any()
    curtain = {"x": 250, "y": 250, "width": 600, "height": 600}
    frames = run(scene({"count": 3}, scenery=[curtain], frames=20, sensor=sensor), policy)
    assert not frames["measured"].any()
    assert (frames["hidden"] == 3).all()
    assert frames["mse"][-1].min() > 100


def test_the_observer_tracks_with_no_world():
    spec = Spec(slots=2, sensor=UNLABELLED)
    observer, policy = Observer(spec), load_policy("alternating", spec)
    truth, velocity = np.array([[100.0, 100], [400, 300]]), np.array([[2, 1], [-1, 0.5]])
    observer.initiate(truth, 10, 0.38)
    observer.tracks["visibility"] = 0  # as the live tracker marks a covered track: for one frame only
    observer.predict(0)
    assert observer.tracks["visibility"].tolist() == [1, 1]
    for _ in range(30):
        truth += velocity
        observer.predict()
        observer.aim(policy.predict(observer.observe())[0])
        observer.update(truth[[observer.gaze["attended"]]], 10, 0.38)
    assert np.c_[observer.tracks["x"]["position"], observer.tracks["y"]["position"]] == pytest.approx(truth, abs=0.01)
