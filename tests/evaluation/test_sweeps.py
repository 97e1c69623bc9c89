"""Several processes, a real cluster, and resuming."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import ENVIRONMENT

import attention_env
from attention_env import compare, load_scenario
from attention_env.evaluation import IncompleteError, comparison, resuming
from attention_env.evaluation.sweep import Failure, sweep

MINE = """
import os, pathlib, time
import numpy as np
import helper

WEIGHTS = np.loadtxt("weights.txt")

class Mine:
    def __init__(self):
        super().__init__()
        self.generator = np.random.default_rng(0)

    def predict(self, observation, state=None, episode_start=None, deterministic=True):
        return helper.pick(WEIGHTS + self.generator.random(observation["mask"].shape)), None

mine = Mine()

def steady(observation):
    return helper.pick(WEIGHTS[None])[0]

def lazy(observation):
    return int(pathlib.Path("choice.txt").read_text())

def noisy(observation):
    return np.random.randint(3)

def stalls(observation):
    if "DOOMED" in os.environ:
        pathlib.Path(os.environ["TMPDIR"], "stalled").touch()
        time.sleep(600)
    return 1
"""


def forget_modules():
    for name in ("mine", "helper"):
        sys.modules.pop(name, None)


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A user's working folder."""
    (folder := tmp_path / "client").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("mine.py").write_text(MINE)
    Path("helper.py").write_text("def pick(scores):\n    return scores.argmax(axis=1)\n")
    Path("weights.txt").write_text("0.1 0.2 0.3")
    Path("choice.txt").write_text("0")
    Path("rule.toml").write_text('rule = "max-uncertainty"\n')
    Path("world.toml").write_text("frames = 20\n[[targets]]\ncount = 3\n")
    frame, person = np.divmod(np.arange(180), 3)
    pd.DataFrame({"frame": frame, "id": person, "x": np.sin(frame / 9), "y": person}).to_csv("walk.csv", index=False)
    yield folder
    forget_modules()


@pytest.fixture
def fresh_cells(home, monkeypatch):
    """Compares into one folder, and says how many cells had to be run."""
    counts = []
    monkeypatch.setattr(comparison, "save_results", lambda results, folder: None)
    monkeypatch.setattr(resuming, "sweep", lambda tasks, **how: counts.append(len(tasks)) or sweep(tasks, **how))

    def run(**options):
        forget_modules()
        policies = ["rule.toml", "mine:steady", "mine:lazy"]
        results = compare(["world.toml", "walk.csv"], policies, **{"episodes": 3, "out": "out"} | options)
        return counts[-1], results.rows

    return run


def test_an_interrupted_sweep_resumes(fresh_cells):
    def interrupt(done, total):
        if done > 4.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fresh_cells(progress=interrupt)
    assert fresh_cells() == (8, fresh_cells(out=None)[1])
    next(Path("out/cells").iterdir()).write_bytes(b"damaged")
    assert fresh_cells()[0] == 1


def test_a_cell_is_run_again_after_any_change(fresh_cells, monkeypatch):
    assert [fresh_cells()[0], fresh_cells()[0]] == [12, 0]
    for file, old, new, stale in [
        ("rule.toml", "\n", "\n[settings]\nback_off = 3\n", 2),
        ("weights.txt", "0.1", "0.15", 2),
        ("helper.py", "scores.argmax", "(2 * scores).argmax", 2),
        ("mine.py", "WEIGHTS[None]", "WEIGHTS[None] + 1", 2),
        ("choice.txt", "0", "1", 2),
        ("world.toml", "count = 3", "count = 3\nradius = 9", 6),
        ("walk.csv", "59,2,", "59,2,1", 6),
    ]:
        Path(file).write_text(Path(file).read_text().replace(old, new))
        assert fresh_cells()[0] == stale, file
    for options in ({"seed": 1}, {"episodes": 2}, {"split": "train"}, {"sensor": {"noise": 1}}):
        assert fresh_cells(**options)[0] == 12
    monkeypatch.setattr(resuming, "package_digest", lambda: "edited")
    assert fresh_cells()[0] == 12


def test_fingerprints_are_the_same_in_another_process(home):
    script = (
        "import mine; from attention_env import load_scenario;"
        "from attention_env.evaluation.parcels import fingerprint;"
        "print(fingerprint((mine.mine, mine.steady, load_scenario('plaza'))))"
    )
    there = subprocess.run([sys.executable, "-c", script], env=ENVIRONMENT, capture_output=True, text=True, check=True)
    mine = attention_env.policies.custom.import_named("mine:mine"), sys.modules["mine"].steady
    assert resuming.fingerprint((*mine, load_scenario("plaza"))) == there.stdout.strip()


def test_jobs_give_the_serial_result_and_outlive_a_failure(home):
    arguments = ["world.toml", "walk.csv"], ["mine:mine", "mine:noisy", "rule.toml", "random"]
    serial = compare(*arguments, episodes=4)
    with pytest.raises(IncompleteError, match=r"ZeroDivisionError.*, line \d+") as caught:
        compare(arguments[0], [*arguments[1], lambda seen: 1 / 0], episodes=4, jobs=2)
    assert caught.value.results.rows == serial.rows


def test_a_process_that_dies_costs_only_its_own_task():
    answers = dict(sweep([lambda: 6 * 7, lambda: os._exit(1)], jobs=2))
    assert answers == {0: 42, 1: Failure("Its process died, from a crash or for lack of memory.")}


def test_workers_end_with_a_parent_that_is_killed():
    script = (
        "import os, time; from attention_env.evaluation.sweep import sweep; me = os.getpid();"
        "list(sweep([lambda: (os.kill(me, 9), time.sleep(100))], jobs=2))"
    )
    # Reading ends only when the workers, which share these pipes, have gone too.
    assert (
        subprocess.run([sys.executable, "-c", script], env=ENVIRONMENT, capture_output=True, timeout=90).returncode
        == -9
    )


def test_a_cluster_gives_the_serial_result_though_a_worker_is_killed(home, failing_cluster):
    arguments = ["world.toml", "walk.csv"], ["mine:stalls", "mine:mine", "rule.toml"]
    results = compare(*arguments, episodes=4, cluster=failing_cluster("stalled"))
    assert results.rows == compare(*arguments, episodes=4).rows
