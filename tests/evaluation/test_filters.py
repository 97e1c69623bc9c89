"""Policies by filters."""

import csv
import shlex
from pathlib import Path

import pytest

from attention_env import InputError, Results, compare, load_scenario, score_episodes
from attention_env.evaluation import report

PARTICLES = f"{Path(__file__).parents[2] / 'scripts/examples/particle_filter.py'}:ParticleFilter"
POLICIES, SHORT = ["random", "max-uncertainty"], {"episodes": 4, "frames": 30}


@pytest.mark.parametrize("filters", [["mixture"], ["mixture", "kalman"]])
def test_ratios_are_to_the_best_baseline_with_the_kalman_filter(filters):
    best = compare("occluders", **SHORT).rows[0]
    results = compare("occluders", POLICIES, filters=filters, **SHORT)
    assert len(results) == len(POLICIES) * len(filters)
    for row in results:
        alone = score_episodes(load_scenario("occluders", frames=30, filter=row.filter), row.policy, 4, split="test")
        assert (row.mse, row.baseline, row.ratio) == (alone.mse, best.policy, alone.mse / best.mse)
        assert results["occluders", row.policy, row.filter] == row
    assert results["occluders", "random"].filter == "mixture"


def test_every_output_names_the_filter(tmp_path):
    compare("occluders", POLICIES, filters=["kalman", "mixture"], references=True, out=tmp_path, **SHORT)
    results = Results.load(tmp_path)
    table = report.summary_table(results)
    assert table.headings[2::2] == ["kalman", "mixture"]
    for _, policy, *cells in table.rows:
        assert cells[::2] == [report.number(results["occluders", policy, name].ratio) for name in results.filters]
    with (tmp_path / "results.csv").open(encoding="utf-8") as file:
        assert [(row["policy"], row["filter"]) for row in csv.DictReader(file)] == [
            (r.policy, r.filter) for r in results
        ]
    assert "Policies by filters" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert shlex.split(results.play_command(results["occluders", "random", "mixture"]))[5:7] == ["--filter", "mixture"]


def test_a_users_filter_travels_to_workers_and_is_never_taken_from_a_saved_trial(tmp_path, monkeypatch):
    monkeypatch.setattr("attention_env.evaluation.figures.draw_all", lambda results: {})
    as_object = load_scenario("three-straight", filter=PARTICLES).user_filter()
    options = {"filters": {"typed": PARTICLES, "kalman": as_object}, "episodes": 2, "frames": 10}
    here = compare("three-straight", "alternating", out=tmp_path, **options)
    assert len(list((tmp_path / "cells").iterdir())) == 3  # the baselines, with the real Kalman filter
    assert here.rows[0].mse == here.rows[1].mse != here.rows[0].baseline_mse
    assert [here.play_command(row) is None for row in here] == [False, True]
    assert compare("three-straight", "alternating", jobs=2, **options).rows == here.rows


@pytest.mark.parametrize(("filters", "complaint"), [("mixtur", "mixture"), ([], "at least one"), ([3], "not a filter")])
def test_what_is_no_filter_is_refused(filters, complaint):
    with pytest.raises(InputError, match=complaint):
        compare("one-straight", filters=filters)
