"""Several sensors, resting, the objective, filters and identities, as the viewer shows them."""

import gymnasium as gym
import numpy as np
import pytest
from viewer.helpers import UNWATCHED, edited, make_playback, picture, scene_box, still

from attention_env import InputError, load_scenario, play
from attention_env.cli import main
from attention_env.drawing.snapshot import USUAL_LAYERS, Components
from attention_env.envs import AttentionEnv, AttentionVectorEnv, rendering
from attention_env.media import open_frames
from attention_env.playback import viewer
from attention_env.playback.controls import Controls
from attention_env.playback.episode import Playback, Playthrough
from attention_env.playback.game import GAME_LAYERS, Mouse

TWO = {"sensor": {"count": 2}, "score": {"look_cost": 3}, "warmup": 0}
REST = 3


def differences(page, other):
    """(n, 2) px of `still`'s scene at which two pages differ."""
    box, changed = scene_box(page), np.argwhere((picture(page) != picture(other)).any(axis=-1))[:, ::-1] + 0.5
    inside = ((changed > box[:2]) & (changed < (box.right, box.bottom))).all(axis=1)
    return (changed[inside] - box[:2]) * 600 / box.width


def test_a_picture_holds_every_look_of_a_frame_and_waits_for_the_last():
    env = AttentionEnv("three-straight", **TWO, render_mode="rgb_array", truth=True)
    env.reset(seed=0)
    for frame, actions in enumerate([(0, 2), (1, REST)]):
        before, predicted = env.render(), env.batch.present().tracks[0]["x"]["cov"]["pp"]
        first = env.step(actions[0])[4]
        assert np.array_equal(env.render(), before)
        last = env.step(actions[1])[4]
        now = env.renderer.latest(0)
        assert not np.array_equal(env.render(), before)
        assert (now.frame, now.mse, now.looks) == (frame, last["mse"], last["looks"])
        assert now.resting.tolist() == [each == REST for each in actions]
        assert now.measured.tolist() == [slot in actions for slot in range(3)]
        np.testing.assert_array_equal(now.gaze, [first["gaze"], last["gaze"]])
        np.testing.assert_allclose(now.predicted_sigma[:, 0] ** 2, predicted)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_scenes_that_are_out_of_turn_render_as_single_environments_do(mode):
    options = TWO | {"scenario": "three-straight", "frames": 2, "render_mode": "rgb_array"}
    native = AttentionVectorEnv(2, autoreset_mode=mode, **options)
    singles = gym.vector.SyncVectorEnv([lambda: AttentionEnv(**options)] * 2, autoreset_mode=mode)
    native.reset(seed=5), singles.reset(seed=5)
    for step in range(7):
        for envs in (native, singles):
            envs.step(np.array([step % 4, 1]))
            if step == 0:
                envs.reset(options={"reset_mask": np.array([False, True])})
        assert np.array_equal(native.render(), singles.render())


def test_a_window_shows_and_waits_once_a_frame(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr(rendering.time, "sleep", (waits := []).append)
    env = AttentionEnv("three-straight", **TWO, render_mode="human")
    env.reset(seed=0)
    for _ in range(6):
        env.step(0)
    env.close()
    assert len(waits) == 1 + 3


def test_the_running_objective_is_the_mean_reward():
    env = AttentionEnv(
        "priorities", frames=9, warmup=2, sensor={"count": 2}, score={"look_cost": 50}, render_mode="rgb_array"
    )
    env.reset(seed=0)
    steps = [env.step(16 if step % 3 else step % 16) for step in range(18)]
    scored = [(-reward, info["mse"], info["looks"]) for _, reward, _, _, info in steps if info["scored"]]
    running = env.renderer.latest(0).running
    assert (running.objective, running.mse, running.looks) == pytest.approx(np.mean(scored, axis=0))
    assert env.renderer.latest(0).important.tolist() == [True] * 3 + [False] * 13


def test_a_reach_is_drawn_within_its_area_and_not_at_rest():
    task = still().changed(sensor=[{"reach": 100}, {"area": [300, 0, 600, 300], "reach": 100}])
    gazes = np.array([(50.0, 250.0), (320.0, 150.0)])
    page = edited(make_playback(task).page(-1), gaze=gazes, goal=gazes)
    changed = differences(page, edited(page, resting=np.array([False, True])))
    assert [*changed.min(axis=0), *changed.max(axis=0)] == pytest.approx([300, 50, 420, 250], abs=2)


def test_the_foveated_view_is_sharp_at_each_sensor_that_looks():
    gazes = np.array([(550.0, 250.0), (150.0, 100.0)])
    page = make_playback(still().changed(sensor={"count": 2}), layers={"foveated"}).page(-1)

    def sharpness(*resting):
        image = picture(edited(page, gaze=gazes, goal=gazes, resting=np.array(resting))).astype(int)
        return (image[..., 0] - image[..., 2] > 150).sum()

    assert sharpness(False, False) == sharpness(True, False) > 1.3 * sharpness(False, True)
    assert sharpness(True, True) < sharpness(False, False) / 1.3


def test_the_components_make_up_the_estimate():
    now = make_playback(filter="mixture").page(70).panes[0].recent[-1]
    slot, weight, mean, sigma = now.components
    for each in range(12):
        own = slot == each
        assert weight[own] @ mean[own] == pytest.approx(now.estimate[each])
        spread = sigma[own] ** 2 + (mean[own] - now.estimate[each]) ** 2
        assert weight[own] @ spread == pytest.approx(now.sigma[each] ** 2)
    assert make_playback().page(0).panes[0].recent[-1].components is None


def test_a_component_is_drawn_out_to_one_sigma_unless_it_weighs_nothing():
    page = edited(make_playback(still()).page(-1), **UNWATCHED | {"estimate": np.array([(300.0, 150.0)])})

    def weighing(weight):
        one = Components(np.array([0]), np.array([weight]), np.array([(400.0, 150.0)]), np.array([(30.0, 20.0)]))
        return edited(page, components=one)

    changed = differences(weighing(0.3), weighing(0.001))
    assert [*changed.min(axis=0), *changed.max(axis=0)] == pytest.approx([300, 130, 430, 170], abs=4)
    hidden = [weighing(each)._replace(layers=USUAL_LAYERS - {"components"}) for each in (0.3, 0.001)]
    assert not len(differences(*hidden))


@pytest.mark.parametrize("labelled", [True, False])
def test_only_an_unlabelled_track_shows_its_identity(labelled):
    page = edited(make_playback(still().changed(sensor={"labelled": labelled})).page(5))
    now = page.panes[0].recent[-1]
    other = edited(page, track_identity=now.track_identity + 7)
    assert bool(len(differences(page, other))) != labelled


def test_the_tracks_that_are_not_tentative_are_those_that_are_scored():
    env, tentative = AttentionEnv("search", action="region", truth=True, render_mode="rgb_array"), 0
    env.reset(seed=0)
    for step in range(100):
        info, now = env.step(step % 64)[4], env.renderer.latest(0)
        assert now.reported.sum() == info["live"] - info["missed"] + info["false_tracks"]
        tentative += (~np.isnan(now.estimate[:, 0]) & ~now.reported).sum()
    assert tentative > 0


def test_each_policy_has_a_pane_under_each_filter(tmp_path, monkeypatch):
    options = "--policy alternating --policy random --filter kalman --filter mixture --frames 25 --size 400 240"
    pages, draw = [], viewer.draw
    monkeypatch.setattr(viewer, "draw", lambda canvas, page: (pages.append(page), draw(canvas, page)))
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["play", "handover", *options.split(), "--record", str(tmp_path / "a.mp4")])
    assert open_frames(tmp_path / "a.mp4").count == 25
    shown = [(pane.title, pane.subtitle, pane.recent[-1].mse) for pane in pages[-1].panes]
    assert shown == [
        (policy, kind, make_playback("handover", [policy], frames=25, filter=kind).page(24).panes[0].recent[-1].mse)
        for policy in ("alternating", "random")
        for kind in ("kalman", "mixture")
    ]


@pytest.mark.parametrize(
    ("policies", "filters", "advice"),
    [
        (["random", "alternating", "whittle"], ["kalman", "mixture"], "At most 4.*not 6"),
        ("human", ["kalman", "mixture"], "one filter"),
        ("random", "mixtur", "did you mean"),
        ("random", [object()], "not a filter"),
    ],
)
def test_filters_that_cannot_be_shown_are_refused(tmp_path, policies, filters, advice):
    with pytest.raises(InputError, match=advice):
        play("occluders", policies, filters=filters, record=tmp_path / "a.gif")


def test_a_human_steers_one_sensor_at_a_time_and_rests_it():
    task, mouse = load_scenario("three-straight", **TWO, frames=4), Mouse()
    playthroughs = [
        Playthrough("human", task.changed(action="point"), mouse, "test"),
        Playthrough("alternating", task, "alternating", "test"),
    ]
    controls = Controls(Playback(playthroughs, 0, GAME_LAYERS, ""), 10, mouse)

    def next_frame():
        controls.wait(0.1)
        return controls.page().panes[0].recent[-1]

    controls.click()  # starts the game
    controls.point((0.2, 0.4))
    np.testing.assert_allclose(next_frame().gaze, [(100, 200), (250, 250)])
    controls.click()
    controls.point((0.9, 0.1))
    np.testing.assert_allclose(next_frame().gaze, [(100, 200), (450, 50)])
    assert (controls.page().steered, "steering B" in controls.page().status) == (1, True)
    controls.press("z")
    assert next_frame().resting.tolist() == [False, True]
    controls.press("z")
    running = next_frame().running
    assert running.looks == 7 / 4
    assert running.objective == pytest.approx(running.mse + 3 * 7 / 4)
    assert controls.card.heading[2:4] == ("MSE (px²)", "looks a frame")
