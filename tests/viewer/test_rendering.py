import copy
import os
import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from attention_env.envs import AttentionEnv, AttentionVectorEnv

HEADLESS = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")
headless_linux = pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")


def test_a_copy_made_after_rendering_goes_on_alike():
    env = AttentionEnv("plaza", render_mode="rgb_array")
    env.reset(seed=1)
    first = env.render()
    assert (first.dtype, first.shape[2]) == (np.uint8, 3)
    env.step(0)
    assert not np.array_equal(env.render(), first)
    envs = [env, copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    for each in envs:
        each.step(2)
    assert len({each.render().tobytes() for each in envs}) == 1
    env.reset(seed=1)
    assert np.array_equal(env.render(), first)


def test_rendering_changes_no_result_and_shows_the_episodes_score():
    plain, shown = AttentionEnv(frames=40), AttentionEnv(frames=40, render_mode="rgb_array")
    plain.reset(seed=2), shown.reset(seed=2)
    infos = [plain.step(frame % 12)[4] for frame in range(40)]
    assert [shown.step(frame % 12)[4]["mse"] for frame in range(40)] == [info["mse"] for info in infos]
    mean = np.mean([info["mse"] for info in infos if info["scored"]])
    assert shown.renderer.latest(0).running.mse == pytest.approx(mean)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_batch_renders_as_single_environments_do(mode):
    options = {"scenario": "three-straight", "frames": 3, "warmup": 0, "render_mode": "rgb_array"}
    native = AttentionVectorEnv(2, autoreset_mode=mode, **options)
    singles = gym.vector.SyncVectorEnv([lambda: AttentionEnv(**options)] * 2, autoreset_mode=mode)
    native.reset(seed=5), singles.reset(seed=5)
    for _ in range(5):
        native.step(np.array([0, 1])), singles.step(np.array([0, 1]))
        assert np.array_equal(native.render(), singles.render())


def test_a_partial_reset_leaves_the_other_pictures_alone():
    envs = AttentionVectorEnv(18, "three-straight", render_mode="rgb_array")
    envs.reset(seed=0)
    for _ in range(3):
        envs.step(np.zeros(18, int))
    envs.reset(options={"reset_mask": np.arange(18) == 0})
    assert [envs.renderer.latest(scene).frame for scene in (0, 1, 17)] == [0, 2, 2]


def test_rendering_before_a_reset_is_refused():
    with pytest.raises(gym.error.ResetNeeded):
        AttentionEnv(render_mode="rgb_array").render()


@headless_linux
def test_the_checker_passes_with_no_display(monkeypatch):
    for name in HEADLESS:
        monkeypatch.delenv(name, raising=False)
    with pytest.warns(UserWarning, match="no display.*rgb_array"):
        check_env(gym.make("attention_env/Attention-v0").unwrapped)


def test_rendering_prints_nothing_and_starts_no_sound():
    code = (
        "import attention_env.playback, pygame; from attention_env.envs import AttentionEnv;"
        "env = AttentionEnv(render_mode='rgb_array'); env.reset(); env.render(); pygame.quit(); env.step(0);"
        "env.render(); assert not pygame.mixer.get_init() and not pygame.display.get_init()"
    )
    clean = {key: value for key, value in os.environ.items() if key not in (*HEADLESS, "PYGAME_HIDE_SUPPORT_PROMPT")}
    done = subprocess.run([sys.executable, "-c", code], env=clean, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr


def test_pygame_over_pygame_ce_is_named_in_one_line():
    code = "import pygame; del pygame.IS_CE; from attention_env.cli import main; main(['play'])"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    (line,) = done.stderr.splitlines()
    assert "pip install --force-reinstall pygame-ce" in line
