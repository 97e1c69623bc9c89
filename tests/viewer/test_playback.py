import sys

import numpy as np
import pygame
import pytest
from viewer.helpers import make_playback, picture

import attention_env
from attention_env import InputError, load_scenario, play
from attention_env.cli import main
from attention_env.envs import AttentionEnv
from attention_env.media import open_frames
from attention_env.playback.controls import HELP, Controls
from attention_env.playback.episode import Playback, Playthrough
from attention_env.playback.game import GAME_LAYERS, Mouse


@pytest.mark.parametrize("name", ["occluders", "search", "handover", "thrift", "priorities"])
def test_a_seed_is_the_episode_that_compare_scores(name):
    results = attention_env.compare([name], ["alternating"], episodes=1, seed=7)
    scored = results.to_dataframe().set_index("policy").loc["alternating"]
    playback = make_playback(name, ["alternating"], seed=7)
    running = playback.page(playback.frames - 1).panes[0].recent[-1].running
    assert (running.mse, running.objective) == pytest.approx((scored["mse"], scored["objective"]))


@pytest.mark.parametrize("suffix", [".gif", ".mp4", ".webm"])
def test_a_recording_holds_every_frame(tmp_path, suffix):
    path, policies = tmp_path / f"film{suffix}", ["alternating", "random"]
    play("three-straight", policies, seed=3, frames=6, record=path, size=(500, 430))
    frames = list(open_frames(path))
    playback = make_playback("three-straight", policies, seed=3, frames=6)
    assert len(frames) == 6
    assert np.abs(frames[-1].astype(int) - picture(playback.page(5), (500, 430))).mean() < 4


def test_sampling_draws_actions_and_a_seed_repeats_them(tmp_path):
    class Coin:
        def predict(self, observation, state=None, episode_start=None, deterministic=True):
            return [0 if deterministic else np.random.randint(3)], None  # noqa: NPY002

    def recorded(policy, sample):
        play(
            "three-straight",
            policy,
            frames=8,
            sample=sample,
            record=tmp_path / "a.gif",
            overwrite=True,
            size=(320, 240),
        )
        return (tmp_path / "a.gif").read_bytes()

    for policy in ("random", Coin()):
        assert recorded(policy, True) == recorded(policy, True) != recorded(policy, False)


def test_the_command_takes_a_recordings_columns(tmp_path):
    rows = [(10 * who + step, who, 3 * step, step) for who in range(3) for step in range(30)]
    np.savetxt(source := tmp_path / "walk.csv", rows, "%g", ",", header="down,who,across,when", comments="")
    options = f"--columns frame=when,id=who,x=across,y=down --split all --size 320 240 --record {tmp_path / 'a.mp4'}"
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["play", str(source), *options.split()])
    assert open_frames(tmp_path / "a.mp4").count == 30


def test_a_long_run_keeps_few_frames():
    playback = make_playback("one-straight", frames=500)
    assert playback.page(499).panes[0].recent[0].frame == 300
    assert len(playback.playthroughs[0].played) == 200


def test_the_command_overwrites_only_when_asked(tmp_path):
    path = tmp_path / "film.gif"
    path.write_text("mine")
    arguments = f"play search --action point --frames 22 --size 320 240 --hide panel --record {path}".split()
    with pytest.raises(SystemExit, match="--overwrite"):
        main(arguments)
    assert path.read_text() == "mine"
    with pytest.raises(SystemExit, match=r"^0$"):
        main([*arguments, "--overwrite"])
    assert path.read_bytes().startswith(b"GIF")


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"policies": ["random", "alternating", "saliency", "whittle", "lookahead"]}, "At most 4"),
        ({"policies": "human"}, "Leave out --record"),
        ({"policies": "alternatng"}, "did you mean"),
        ({"policies": lambda observation: 99}, "Invalid action"),
        ({"seed": -1}, "0 or more"),
        ({"fps": 0}, "frame rate"),
        ({"size": (10, 99999)}, "240 to 4096"),
        ({"show": ["all"]}, "choose from"),
        ({"record": "film.avi"}, ".webm"),
    ],
)
def test_bad_input_is_refused_and_leaves_no_file(tmp_path, monkeypatch, options, advice):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=advice):
        play(**{"record": "film.gif"} | options)
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_with_no_display_it_says_to_record(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(InputError, match="--record"):
        play()


def test_a_request_to_close_closes_that_window_only(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    envs = [AttentionEnv("one-straight", render_mode="human") for _ in range(2)]
    for env in envs:
        env.reset(seed=0)
    pygame.event.post(pygame.Event(pygame.WINDOWCLOSE, window=envs[1].renderer._window._window))
    for env in envs * 2:
        env.step(0)
    assert [env.renderer._window is None for env in envs] == [False, True]
    envs[0].close()

    pygame.event.post(pygame.Event(pygame.WINDOWCLOSE))
    assert play("one-straight") == []
    pygame.display.quit()


def press(controls, *keys):
    for key in keys:
        controls.press(key)
        page = controls.page()
    return page


def test_time_speed_and_pause():
    controls = Controls(make_playback("three-straight"), fps=20)
    for keys, frame in (((), 2), (("up",), 6), (("down", "down"), 7), (("space",), 7), (("space",), 8), (("h",), 8)):
        for key in keys:
            controls.press(key)
        controls.wait(0.1)
        assert controls.frame == frame
    assert controls.page().card is HELP
    assert press(controls, "escape").card is None
    assert not controls.closed


def test_rewinding_shows_the_same_frame_and_stops_at_the_oldest_kept():
    controls = Controls(make_playback(kept=15), fps=15)
    tenth = picture(press(controls, "page down"))
    assert np.array_equal(picture(press(controls, "right", "right", "left", "left")), tenth)
    assert press(controls, "page down", "page down", "page up", "page up").panes[0].recent[-1].frame == 16
    assert press(controls, "r").panes[0].recent[-1].frame == 0


def test_the_next_seed_starts_afresh():
    controls = Controls(make_playback(), fps=15)
    page = press(controls, "page down", "p", "n")
    assert np.array_equal(picture(page._replace(status="")), picture(make_playback(seed=1).page(0)))


def test_a_game_hides_the_truth_then_scores_the_mouse():
    task, mouse = load_scenario("three-straight", frames=12, warmup=0), Mouse()
    player = Playthrough("human", task.changed(action="point"), mouse, "test")
    twin = Playthrough("twin", task.changed(action="point"), lambda observation: (-0.5, 0.0), "test")
    playthroughs = [player, twin, Playthrough("alternating", task, "alternating", "test")]
    controls = Controls(Playback(playthroughs, 4, GAME_LAYERS, ""), 5, mouse)
    controls.point((0.25, 0.5))
    assert not controls.wait(1)

    page = press(controls, "right", "right", "left", "f", "t", "t")
    assert (controls.frame, len(page.panes)) == (1, 1)
    assert not page.layers & {"truth", "foveated"}

    page = press(controls, "page down")
    env = AttentionEnv(task, split="test", action="point")
    env.reset(seed=4)
    mse = np.mean([env.step((-0.5, 0.0))[4]["mse"] for _ in range(12)])
    rows = {name: rest for name, *rest in page.card.rows}
    assert float(rows["human"][0].replace(",", "")) == pytest.approx(mse, rel=0.01)
    assert rows["twin"] == [rows["human"][0], "0.00"]
    assert float(rows["alternating"][1]) > 0.5
    assert (len(page.panes), "truth" in page.layers) == (3, True)
    assert press(controls, "space", "page down", "page down").card is page.card
    assert controls.results == [page.card]
