"""The real window, on a private X server, driven by real key and mouse events."""

import os
import re
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import ImageGrab
from support import wait_for
from viewer.helpers import make_playback, picture

from attention_env.drawing import natural_size
from attention_env.drawing.page import lay_out
from attention_env.drawing.panel import format_number
from attention_env.envs import AttentionEnv
from attention_env.playback.controls import Controls

pytestmark = pytest.mark.skipif(not (shutil.which("Xvfb") and shutil.which("xdotool")), reason="needs Xvfb and xdotool")
PATIENCE = 60  # s; the first run compiles the kernels


class Desktop:
    def __init__(self, display):
        self.display, self.program = display, None
        self.environment = os.environ | {"DISPLAY": display, "SDL_VIDEODRIVER": "x11"}

    def start(self, code):
        self.program = subprocess.Popen(
            [sys.executable, "-c", code], env=self.environment, stdout=subprocess.PIPE, text=True
        )
        # SDL replaces its first window before it draws, so wait for a picture on the black screen.
        wait_for(lambda: ImageGrab.grab(xdisplay=self.display).getbbox())
        self.window = self.do("search --sync --onlyvisible --class .").split()[0]
        self.do(f"windowmove --sync {self.window} 0 0 windowfocus --sync {self.window}")

    def play(self, arguments):
        self.start(f"from attention_env.cli import main; main({['play', *arguments.split()]})")

    def do(self, command):
        return subprocess.check_output(["xdotool", *command.split()], env=self.environment, text=True, timeout=PATIENCE)

    def shows(self, expected):
        deadline = time.monotonic() + PATIENCE / 4
        while time.monotonic() < deadline:
            if np.array_equal(ImageGrab.grab((0, 0, *expected.shape[1::-1]), xdisplay=self.display), expected):
                return True
            time.sleep(0.05)
        return False

    def quit(self):
        self.do("key q")
        output = self.program.communicate(timeout=PATIENCE)[0]
        assert self.program.returncode == 0
        return output


@pytest.fixture
def desktop():
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1600x1000x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        desktop = Desktop(f":{server.stdout.readline().strip()}")
        yield desktop
        if desktop.program:
            with desktop.program:
                desktop.program.kill()
        server.terminate()


def test_keys_and_resizing(desktop):
    desktop.play("occluders --policy alternating --policy random --fps 0.1 --size 900 700")
    playback = make_playback("occluders", ["alternating", "random"])
    model = Controls(playback, 0.1)
    for keys in ("space r Next Right Right Left", "s t Up", "h"):
        desktop.do(f"key {keys}")
        for key in keys.split():
            model.press("page down" if key == "Next" else key.lower())
            model.page()
        assert desktop.shows(picture(model.page(), (900, 700)))
    assert model.frame == 11
    desktop.do(f"windowsize --sync {desktop.window} 1300 600")
    assert desktop.shows(picture(model.page(), (1300, 600)))
    assert desktop.quit() == ""


def test_the_mouse_is_the_gaze(desktop):
    desktop.play("three-straight --policy human --frames 12 --fps 100 --seed 2")
    page = make_playback("three-straight").page(0)
    scene = lay_out(page, *natural_size(page))[0].scene
    desktop.do(f"mousemove --sync {scene.left + scene.width / 4:.0f} {scene.top + scene.height / 2:.0f} click 1")
    desktop.do("sleep 0.2 key Next Next")  # however far the game has got, this ends it

    env = AttentionEnv("three-straight", split="test", action="point", frames=12)
    env.reset(seed=2)
    infos = [env.step((-0.5, 0.0))[4] for _ in range(12)]
    table = desktop.quit()
    assert re.search(rf"human\W+{format_number(np.mean([info['mse'] for info in infos if info['scored']]))}\s", table)
    assert "max-uncertainty" in table


def test_the_right_button_rests_the_sensor(desktop):
    desktop.play("thrift --policy human --policy random --frames 4 --fps 0.1")
    desktop.do("mousemove --sync 300 300 key space sleep 0.5 click 3 key Next")
    assert re.search(r"human(\W+[\d.,]+){2}\W+0\.00\s", desktop.quit())


def test_human_rendering_shows_the_rgb_array_and_survives_copying(desktop):
    desktop.start(
        "import copy, pickle; from attention_env.envs import AttentionEnv\n"
        "env = AttentionEnv(render_mode='human'); env.reset(seed=0); copy.deepcopy(env); pickle.dumps(env)\n"
        "while True: env.reset(seed=0)"
    )
    env = AttentionEnv(render_mode="rgb_array")
    env.reset(seed=0)
    assert desktop.shows(env.render())
    desktop.program.terminate()
    assert desktop.program.wait(PATIENCE) < 0
