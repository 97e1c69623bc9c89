"""The `compare` and `list` commands, and what all commands share."""

import errno
import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import attention_env
from attention_env import compare, load_scenario
from attention_env.cli import main
from attention_env.common import bundled
from attention_env.scenario.files import parse_changes

POLICIES = """
def chatty(observation):
    print("thinking")
    return 0

def broken(observation):
    raise RuntimeError("no \\x1b[2J idea")

def interrupted(observation):
    raise KeyboardInterrupt

def killed(observation):
    import signal
    signal.raise_signal(signal.SIGTERM)
"""
ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(attention_env.__file__).parents[1])}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("cli_policies.py").write_text(POLICIES)
    yield
    sys.modules.pop("cli_policies", None)


def run(line):
    """The exit status, or the message that stands for it."""
    try:
        main(line.split())
    except SystemExit as stop:
        return stop.code or 0
    return 0


def test_list_names_everything_and_imports_nothing_heavy():
    script = (
        "import atexit, sys; from attention_env.cli import main;"
        "atexit.register(lambda: print({'numba', 'matplotlib', 'pandas', 'pydantic', 'cv2'} & set(sys.modules)));"
        "main(['list'])"
    )
    words = subprocess.check_output([sys.executable, "-c", script], env=ENVIRONMENT, text=True).split()
    assert {*bundled.names(bundled.SCENARIOS), *bundled.names(bundled.POLICIES)} <= set(words)
    assert words[-1] == "set()"


def test_json_is_all_that_is_printed(capsys):
    line = "compare three-straight --policy random --policy cli_policies:chatty --episodes 4 --seed 3 --json"
    assert run(f"{line} --action both --set sensor.noise=2 --filter-noise 1") == 0
    printed = json.loads(capsys.readouterr().out)
    changes = {"action": "both", "sensor": {"noise": 2}, "filter": {"process_noise": 1}}
    expected = compare("three-straight", ["random", "cli_policies:chatty"], 4, 3, **changes)
    assert printed["format"] == 1
    assert printed["results"] == expected.to_dict()["results"]
    assert {"scenario", "policy", "mse", "ci_low", "ci_high", "episodes"} <= set(printed["results"][0])


def test_the_table_is_ranked_and_summarised(capsys):
    assert run("compare unequal-noise mixed-agility --policy alternating --policy max-uncertainty --references") == 0
    table = capsys.readouterr().out
    winners = [line.split()[1] for line in table.splitlines() if line.startswith("1 ")]
    assert winners == ["alternating", "max-uncertainty", "max-uncertainty"]
    assert "Geometric mean" in table
    assert "Not a policy" in table


def test_rules_are_tuned_under_each_filter(capsys):
    line = "compare three-straight --policy whittle --filter kalman --filter mixture --tune --episodes 4 --out found"
    assert run(line) == 0
    shown = capsys.readouterr().out
    assert all(part in shown for part in ("Policies by filters", "whittle + mixture", "It ran tuned"))
    results = attention_env.Results.load("found")
    for row in results:
        policy = results.play_command(row).split()[4]
        assert compare("three-straight", policy, 4, filters=row.filter).rows[0].mse == row.mse


def test_a_recording_shows_what_was_fitted(capsys):
    Path("gt.txt").write_text("".join(f"{10 * t}\t{i}\t{t * i / 9}\t{i}.5\n" for t in range(200) for i in (1, 2)))
    assert run("compare gt.txt --episodes 2 --scale 8 --filter-noise 0.5 --split all --layout eth-ucy") == 0
    assert "makes the scene" in run("compare gt.txt --scale 1e-6")
    shown = capsys.readouterr().out
    assert all(part in shown for part in ("scale 8 ", "radius", "noise 0.5 ", "frames 0 to 1990", "of 100 frames"))


def test_columns_can_be_named_and_what_was_read_is_shown(capsys):
    rows = "".join(f"{i} {100 * i + t} {t} {50 * i}\n" for t in range(200) for i in (1, 2, 3))
    Path("odd.txt").write_text(rows)
    line = "compare odd.txt one-straight --policy random --episodes 2 --columns id=1,x=2,frame=3,y=4"
    read = load_scenario("odd.txt", columns="id=1,x=2,frame=3,y=4").recording.trajectories.describe()
    assert "3 tracks" in read
    assert run(line) == 0
    assert read in capsys.readouterr().out
    assert run(f"{line} --json") == 0
    shown = capsys.readouterr()
    assert read in shown.err
    assert json.loads(shown.out)["scenarios"]["odd"]["recording"]["read"] == read
    results = compare(["odd.txt", "one-straight"], "random", episodes=2, columns="id=1,x=2,frame=3,y=4")
    assert results.to_dict() == json.loads(shown.out)
    assert ["columns" in results.play_command(row) for row in results] == [True, False]


def test_sampling_is_recorded(capsys):
    assert run("compare occluders --policy learned --episodes 2 --sample --json") == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["sample"] is printed["results"][0]["sample"] is True
    assert printed["results"][0]["mse"] != compare("occluders", "learned", episodes=2).rows[0].mse


def test_a_failure_is_reported_and_can_be_made_good(capsys, monkeypatch):
    monkeypatch.setattr("attention_env.evaluation.figures.draw_all", lambda results: {})
    line = "compare one-straight --episodes 2 --out out --policy random"
    assert run(f"{line} --policy cli_policies:broken").endswith(r"no \x1b[2J idea (cli_policies.py, line 7)")
    assert "random" in capsys.readouterr().out
    assert "random" in Path("out/results.csv").read_text()
    assert "already exists" in run(f"{line} --seed 1")
    assert run(f"{line} --policy cli_policies:chatty") == 0
    assert "already exists" in run(line)
    assert run(f"{line} --overwrite") == 0


@pytest.mark.parametrize("policy", ["interrupted", "killed"])
def test_ctrl_c_and_kill_exit_cleanly(policy):
    assert run(f"compare one-straight --policy cli_policies:{policy}") == 130


@pytest.mark.parametrize("line", ["list", "--help", "--version"])
def test_a_closed_pipe_ends_a_command_quietly(line):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-c", "from attention_env.cli import main; main()", line]
    done = subprocess.run(command, env=ENVIRONMENT, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


def test_a_full_disk_leaves_the_old_results_whole(monkeypatch):
    def fill(*arguments, **arrays):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("attention_env.evaluation.figures.draw_all", lambda results: {})
    results = compare("one-straight", episodes=2, out="out")
    before = {path: path.read_bytes() for path in Path("out").glob("*.*")}
    monkeypatch.setattr("numpy.savez", fill)
    with pytest.raises(OSError, match=r"No space left.*out.episodes\.npz"):
        replace(results, seed=1).save("out", overwrite=True)
    assert {path: path.read_bytes() for path in Path("out").glob("*.*")} == before


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("compare", "at least one scenario"),
        ("compare ocluders", "did you mean 'occluders'"),
        ("compare occluders --policy alternate", "did you mean 'alternating'"),
        ("compare occluders --policy gone.onnx", "no such file"),
        ("compare occluders --policy cli_policies.py", "FILE.py:NAME"),
        ("compare occluders --policy cli_policies:absent", "has no 'absent'"),
        ("compare occluders --set seed=1", "unknown key 'seed'"),
        ("compare occluders --set periphery.enable=false", "did you mean 'enabled'"),
        ("compare occluders --set periphery", "KEY=VALUE"),
        ("compare occluders --set frames=3 --set frames.x=1", "as a whole"),
        ("compare occluders --set targets[9].count=1", "counted from 0"),
        ("compare occluders --scale 2", "recorded trajectories"),
        ("compare occluders --out cli_policies.py", "cli_policies.py is not a folder"),
        ("compare occluders --policy random alternating", "Write --policy before each"),
        ("compare occluders --policy random mine.py:Policy", "Write --policy before each"),
        ("compare occluders --policy model.zip", "sb3:model.zip"),
    ],
)
def test_a_mistake_gets_advice(line, advice):
    assert advice in run(line)


def test_set_reaches_any_key():
    texts = ["targets[0].speed=[4, 5]", "sensor.kind=fovea", "score.relevance.red=3", "sensor.gaze-speed=inf"]
    scenario = load_scenario("saccades", **parse_changes(texts, {"action": None}))
    assert (scenario.targets[0].speed[:2], scenario.targets[0].count.high) == ((4, 5), 12)
    assert (scenario.score.relevance, scenario.sensor.gaze_speed) == ({"red": 3}, float("inf"))


def test_compiling_is_announced_and_then_cached(tmp_path):
    code = "import attention_env as a; a.decode(a.observer.layout.observation_space(s := a.Spec(slots=1)).sample(), s)"
    environment = ENVIRONMENT | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (
        subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, check=True) for _ in range(2)
    )
    assert first.stderr.count(b"compiling") == 1
    assert not second.stderr
