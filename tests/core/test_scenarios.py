import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st
from support import SCENARIOS, make, make_vec, mse, run

from attention_env import InputError, Scenario, load_policy, load_scenario, save_scenario
from attention_env.scenario import group


def test_the_groups():
    assert len(group("classic")) == 12
    assert set(group("challenge")) == {"occluders", "manoeuvres", "flocks", "saccades", "search", "plaza"}
    assert set(group("budget")) == {"crowd", "handover", "thrift", "priorities"}
    assert {name for name in group("classic") if load_scenario(name).scene.occlusion} == {
        "projectiles-crossing",
        "three-crossing",
        "two-crossing",
    }


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_saved_scenario_loads_back(name, tmp_path):
    save_scenario(load_scenario(name), tmp_path / "copy.toml")
    assert load_scenario(tmp_path / "copy.toml") == load_scenario(name)
    with pytest.raises(InputError, match="already exists"):
        save_scenario(load_scenario(name), tmp_path / "copy.toml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("framse = 3", "unknown key 'framse': did you mean 'frames'?"),
        ("[[targets]]\n[[targets]]\nradus = 3", "unknown key 'targets[1].radus': did you mean 'radius'?"),
        ("[[targets]]\nchanges = [{frame = 1, color = 'red'}]", "did you mean 'colour'?"),
        ("[targets]\ncount = 3", "write its heading as [[targets]]"),
        ("[[targets]]\nspeed = [3, 1]", "'targets[0].speed' = [3, 1]: put the lower end first"),
        ("[[targets]]\nprocess_noise = -1", "keep it between 0 and"),
        ("[[targets]]\nprocess_noise = nan", "keep it between 0 and"),
        ("[[targets]]\ncount = 2.5", "use whole numbers"),
        ("[[targets]]\ncount = 1000000000", "keep it between 0 and 1,024"),
        ("[[targets]]\nx = 'left'", "write a number, a range"),
        ("[[targets]]\nx = 900", "'targets[0].x' is outside the scene"),
        ("[[targets]]\nay = 1", "constant-acceleration"),
        ("slots = 1\n[[targets]]\ncount = 2", "raise 'slots' to 2"),
        ("[scene]\nedge = 'wrap'", "'scene.edge' = 'wrap': it should be 'bounce', 'leave' or 'open'"),
        ("[sensor]\nreach = 5", "make it at least 45"),
        ("[score]\nrelevance = { mauve = 2 }", "it should be 'red'"),
        ("frames = 5\nwarmup = 5", "nothing would be scored"),
        ("format = 2", "'format' = 2"),
        ("", "the file is empty"),
        ("frames = ", "not valid TOML"),
        ("[recording]\nsource = 'nowhere.txt'", "nowhere.txt"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_fix(tmp_path, text, message):
    (path := tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=f"mine.toml: .*{re.escape(message)}"):
        load_scenario(path)


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    (tmp_path / "mine.TOML").write_bytes(b"\xef\xbb\xbfframes = 30\r\n[[targets]]\r\ncount = 3\r\n")
    assert load_scenario(tmp_path / "mine.TOML") == Scenario(name="mine", frames=30, targets=[{"count": 3}])


def test_the_filters_defaults_are_means_over_targets():
    kinds = [{"count": 9, "process_noise": 0, "vx": 0}, {"process_noise": 1, "speed": {"log": [1, 100]}}]
    rules = Scenario(targets=kinds).spec.filter
    assert rules.process_noise == pytest.approx(0.1)
    assert rules.initial_velocity_variance == pytest.approx(np.mean(np.logspace(0, 2, 100_000) ** 2) / 20, rel=1e-3)


def test_unknown_names_and_options():
    with pytest.raises(InputError, match="did you mean 'occluders'"):
        make("ocluders")
    with pytest.raises(InputError, match="did you mean 'action'"):
        make("occluders", actions="both")


def walkers():
    """Person `n` walks along y = n for 40 frames from frame 10 n, at x = the frame."""
    rows = [(frame, person, frame, person) for person in range(40) for frame in range(10 * person, 10 * person + 40)]
    return pd.DataFrame(rows, columns=["frame", "id", "x", "y"])


def recorded_frames(scenario, split):
    frames, fit = run(scenario, scenes=200, split=split), scenario.recording.fit
    x, y = np.rint(frames["truth"][frames["alive"]] / fit.scale + fit.origin).T
    assert ((10 * y <= x) & (x < 10 * y + 40)).all()
    assert mse(frames) < 5
    return set(x)


def test_a_recording_is_replayed_and_split_by_time():
    scenario = load_scenario(walkers())
    assert scenario.spec.slots == 4
    train, validation, test, whole = (
        recorded_frames(scenario, split) for split in ("train", "validation", "test", "all")
    )
    assert max(train) < min(validation) <= max(validation) < min(test)
    assert len(train | validation | test) > 420
    assert len(whole) > 420


def test_a_recordings_fit_can_be_overridden_and_saved(tmp_path):
    walkers().to_csv(tmp_path / "walkers.csv", index=False)
    scenario = load_scenario(tmp_path / "walkers.csv", recording={"scale": 2}, filter={"process_noise": 7})
    save_scenario(scenario, tmp_path / "elsewhere" / "mine.toml")
    env = make(tmp_path / "elsewhere" / "mine.toml")
    env.reset(seed=0)
    tracks = env.batch.state.belief.tracks[0]
    assert (tracks["process_noise_x"][tracks["alive"]] == 7).all()
    assert env.task_spec.scene.width == pytest.approx(2 * 430, rel=0.15)


def spans(low, high):
    number = st.floats(low, high)
    return number | st.tuples(number, number).map(sorted)


def some(**choices):
    return st.fixed_dictionaries({}, optional=choices)


TARGETS = some(
    count=st.integers(0, 20) | st.just([0, 3]),
    radius=spans(0.001, 40),
    speed=spans(0, 1e6),
    process_noise=spans(0, 1e6),
    filter_noise=st.floats(0, 1e6),
    turn_chance=spans(0, 1),
    circling=spans(-180, 180),
    circling_swing=spans(0, 0.95),
    together=st.booleans(),
    born=st.integers(0, 9),
    **dict.fromkeys(("birth_chance", "death_chance", "present_chance", "colour_change_chance"), spans(0, 1)),
)
ANY_SCENARIO = some(
    action=st.sampled_from(["target", "region", "both", "point"]),
    reward=st.sampled_from(["shaped", "mse", "weighted", "covariance"]),
    slots=st.integers(1, 70),
    targets=st.lists(TARGETS, max_size=3),
    scenery=st.lists(some(count=st.integers(0, 3), width=spans(0.001, 900)), max_size=2),
    scene=some(
        width=st.floats(1, 1e6),
        edge=st.sampled_from(["bounce", "leave", "open"]),
        motion=st.sampled_from(["constant-velocity", "constant-acceleration"]),
        occlusion=st.booleans(),
        hidden_above=st.floats(0.01, 0.99),
        grid=st.tuples(st.integers(1, 32), st.integers(1, 32)),
    ),
    sensor=some(
        kind=st.sampled_from(["spotlight", "fovea"]),
        noise=st.floats(1e-9, 1e6),
        gaze_speed=st.floats(0.01, 1e3),
        miss_chance=st.floats(0, 1),
        clutter=st.floats(0, 10),
        labelled=st.booleans(),
    ),
    periphery=some(enabled=st.booleans(), overlap_noise=st.floats(0, 1), confidence_decay=st.floats(0, 1)),
)


@settings(max_examples=300, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(ANY_SCENARIO, st.sampled_from(["random", "max-uncertainty", "whittle", "saliency-confidence", "lookahead"]))
def test_any_valid_scenario_steps_with_finite_observations_in_bounds(values, name):
    try:
        envs = make_vec(Scenario(frames=25, **values), 2)
    except InputError:
        assume(False)
    policy = load_policy(name, envs)
    observation, _ = envs.reset(seed=0)
    for _ in range(30):
        observation, reward, _, _, info = envs.step(policy.predict(observation)[0])
        assert observation in envs.observation_space
        assert np.isfinite([reward, info["mse"], info["nees"]]).all()
