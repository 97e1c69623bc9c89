"""Several processes, a real cluster, and resuming."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import ENVIRONMENT

from attention_env import InputError, Results, compare, load_policy, load_scenario
from attention_env.evaluation import IncompleteError, comparison, trials
from attention_env.evaluation.sweep import Failure, sweep
from attention_env.policies import BASELINES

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
def fresh_trials(home, monkeypatch):
    """Compares into one folder, and says how many trials had to be run."""
    counts = []
    monkeypatch.setattr(comparison, "write_results", lambda results, folder: None)
    monkeypatch.setattr(trials, "sweep", lambda tasks, **how: counts.append(len(tasks)) or sweep(tasks, **how))

    def run(**options):
        forget_modules()
        policies = ["rule.toml", "learned"]
        results = compare(["world.toml", "walk.csv"], policies, **{"episodes": 3, "out": "out"} | options)
        return counts[-1], results.rows

    return run


def test_an_interrupted_sweep_resumes(fresh_trials):
    def interrupt(done, total):
        if done > 4.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fresh_trials(progress=interrupt)
    assert fresh_trials() == (6, fresh_trials(out=None)[1])
    next(Path("out/cells").iterdir()).write_bytes(b"damaged")
    assert fresh_trials()[0] == 1


def test_a_trial_is_run_again_after_any_change(fresh_trials, monkeypatch):
    assert [fresh_trials()[0], fresh_trials()[0]] == [10, 0]
    for file, old, new, stale in [
        ("rule.toml", "\n", "\n[settings]\nback_off = 3\n", 2),
        ("world.toml", "count = 3", "count = 3\nradius = 9", 5),
        ("walk.csv", "0,0,0.0,0", "0,0,0.01,0", 5),
    ]:
        Path(file).write_text(Path(file).read_text().replace(old, new))
        assert fresh_trials()[0] == stale, file
    for options in ({"seed": 1}, {"episodes": 2}, {"split": "train"}, {"sensor": {"noise": 1}}, {"sample": True}):
        assert fresh_trials(**options)[0] == 10
    monkeypatch.setattr(trials, "package_digest", lambda: "edited")
    assert fresh_trials()[0] == 10


def test_a_users_own_code_is_never_taken_from_a_saved_trial(home, monkeypatch):
    monkeypatch.setattr(comparison, "write_results", lambda results, folder: None)
    before = compare("world.toml", "mine:lazy", episodes=3, out="out").rows
    Path("choice.txt").write_text("1")
    assert before != compare("world.toml", "mine:lazy", episodes=3, out="out").rows
    assert len(list(Path("out/cells").iterdir())) == len(BASELINES)


def test_another_process_reuses_the_saved_trials(fresh_trials):
    script = (
        "from attention_env.evaluation import comparison; comparison.write_results = print;"
        "comparison.compare(['world.toml', 'walk.csv'], ['rule.toml', 'learned'], episodes=3, out='out')"
    )
    subprocess.run([sys.executable, "-c", script], env=ENVIRONMENT, capture_output=True, check=True)
    assert fresh_trials()[0] == 0


def test_a_second_run_into_one_folder_is_refused(home):
    finished, refusals = compare("world.toml", episodes=2), []

    def intrude(done, total):
        if not refusals:
            for second in (partial(compare, "world.toml", out="out"), partial(finished.save, "out")):
                with pytest.raises(InputError, match="Another run is writing to out") as refusal:
                    second(overwrite=True)
                refusals.append(refusal)

    first = compare("world.toml", "random", episodes=2, out="out", progress=intrude)
    assert len(refusals) == 2
    assert Results.load("out").rows == first.rows


def test_sampling_repeats_itself_in_any_process(home):
    torch = pytest.importorskip("torch")

    class Stochastic:
        def predict(self, observation, state=None, episode_start=None, deterministic=True):
            scenes = len(episode_start)
            return np.zeros(scenes, int) if deterministic else torch.randint(3, (scenes,)).numpy(), None

    scenarios = {"one": "world.toml", "two": "world.toml"}
    policies = {"torch": Stochastic(), "onnx": load_policy("learned", load_scenario("world.toml"))}
    state = torch.get_rng_state()
    sampled, likeliest = (compare(scenarios, policies, episodes=4, sample=sample) for sample in (True, False))
    assert torch.equal(state, torch.get_rng_state())
    for policy in policies:
        assert sampled["one", policy].mse == sampled["two", policy].mse != likeliest["one", policy].mse
    assert sampled.rows[0].baseline_mse == likeliest.rows[0].baseline_mse
    assert compare(scenarios, policies, episodes=4, sample=True, jobs=2).rows == sampled.rows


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
