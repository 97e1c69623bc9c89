import json
import shlex

import pandas as pd
import pytest

from attention_env import InputError, Results, compare, load_policy, load_scenario, score_episodes
from attention_env.evaluation import tuning
from attention_env.policies import BASELINES

PRICED = load_scenario("thrift", name="mine", frames=60)


@pytest.fixture(autouse=True)
def _no_figures(monkeypatch):
    monkeypatch.setattr("attention_env.evaluation.figures.draw_all", lambda results: {})


def test_tuning_mends_a_bad_setting_on_validation_episodes_alone(tmp_path, monkeypatch):
    (rule := tmp_path / "lazy.toml").write_text('rule = "confidence-decay"\n[settings]\nrest_below = 60\n')
    splits, run = set(), tuning.run_episodes
    monkeypatch.setattr(tuning, "run_episodes", lambda *arguments: splits.add(arguments[2]) or run(*arguments))
    (before,), (after,) = (compare(PRICED, rule, episodes=32, tune=tune) for tune in (False, True))
    assert after.objective < 0.8 * before.objective
    assert (before.tuned, after.tuned, after.baseline_tuned) == (False, True, True)
    assert splits == {"validation"}


def test_the_saved_files_give_the_scores_in_the_table(tmp_path):
    namesakes = {"cheap": PRICED.changed(score={"look_cost": 2}), "dear": PRICED.changed(score={"look_cost": 200})}
    compare(namesakes, ["whittle", "random", lambda seen: 0], episodes=8, tune=True, out=tmp_path)
    results = Results.load(tmp_path)
    files = {path.stem for path in (tmp_path / "tuned").iterdir()}
    assert files == {rule + ending for rule in (*BASELINES, "whittle") for ending in ("", "-2")}
    for (name, scenario), ending in zip(namesakes.items(), ("", "-2"), strict=True):
        row = results[name, "whittle"]
        for rule, objective in (("whittle", row.objective), (row.baseline, row.baseline_objective)):
            file = tmp_path / "tuned" / f"{rule}{ending}.toml"
            assert score_episodes(scenario, file, 8, split="test").objective == objective
        assert [results[name, other].tuned for other in ("random", "<lambda>")] == [False, None]


def test_a_saved_file_can_replace_the_bundled_one_and_is_in_the_play_command(tmp_path):
    results = compare("three-straight", "alternating", episodes=2, tune=True)
    assert results.play_command(results.rows[0]) is None
    results.save(tmp_path)
    saved, file = Results.load(tmp_path), tmp_path / "tuned/alternating.toml"
    assert shlex.split(saved.play_command(saved.rows[0]))[3:5] == ["--policy", str(file)]
    other = load_scenario("search")
    assert load_policy(file, other).settings == load_policy("alternating", other).settings
    assert json.loads((tmp_path / "results.json").read_text())["tune"] is True


def test_a_policy_file_in_the_way_is_not_replaced(tmp_path):
    (tmp_path / "tuned").mkdir()
    (tmp_path / "tuned/alternating.toml").write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        compare("three-straight", tune=True, out=tmp_path)


def test_the_part_of_a_recording_that_is_tuned_on_is_not_scored():
    walk = pd.DataFrame({"frame": range(300), "id": 1, "x": range(300), "y": range(300)})
    with pytest.raises(InputError, match="Use 'test'"):
        compare(walk, split="all", tune=True)
