import base64
import csv
import io
import json
import re
import shlex
from xml.etree import ElementTree

import numpy as np
import pytest

from attention_env import InputError, Results, compare, load_policy, load_scenario
from attention_env.common import bundled
from attention_env.evaluation.figures import FIGURES

ODD = ["<img src=x onerror=alert(1)>", "=1+1", r"_$\oops{$ 注意", "[bold]\x1b[31m"]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    policies = dict(zip(ODD, ["alternating", "random", "max-uncertainty", lambda seen: 0], strict=True))
    return folder, compare({"<b>$x$": "occluders"}, policies, episodes=6, frames=40, out=folder)


def test_results_load_back_and_are_not_overwritten(saved):
    folder, results = saved
    loaded = Results.load(folder)
    assert loaded.to_dict() == results.to_dict()
    assert loaded.to_json() == (folder / "results.json").read_text().strip()
    assert loaded.to_dataframe().mse.tolist() == [row.mse for row in results]
    with pytest.raises(InputError, match="already exists"):
        results.save(folder)
    with pytest.raises(InputError, match="already exists"):
        compare("one-straight", out=folder)


@pytest.mark.parametrize("offset", [0, 8, 10, 16])  # an entry's signature, flags, compression and checksum
def test_damaged_results_are_refused(saved, tmp_path, offset):
    archive = bytearray((saved[0] / "episodes.npz").read_bytes())
    archive[archive.rindex(b"PK\1\2") + offset] ^= 1
    (tmp_path / "episodes.npz").write_bytes(archive)
    with pytest.raises(InputError, match="cannot be read"):
        Results.load(tmp_path)


def test_the_page_is_self_contained_and_names_stay_text(saved):
    folder, results = saved
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)"', page))
    for html in (page, results._repr_html_()):
        assert ODD[0] not in html
        assert "&lt;img src=x" in html
    figures = [base64.b64decode(each) for each in re.findall(r"svg\+xml;base64,([^\"]*)", page)]
    assert len(figures) == len(FIGURES.keys() - {"looks"}) == len(list((folder / "figures").glob("*.svg")))
    for svg in figures:
        words = "".join(ElementTree.fromstring(svg).itertext())
        assert all(name in words for name in [*ODD[:3], "<b>$x$"])
    assert r"[bold]\x1b[31m" in repr(results)
    with (folder / "results.csv").open(encoding="utf-8") as file:
        assert "'=1+1" in [row["policy"] for row in csv.DictReader(file)]


def test_figures_show_the_results(saved):
    _, results = saved
    dots = results.figure("ranking").axes[0].collections[1].get_offsets()
    assert dots[:, 0].tolist() == [row.mse for row in results]
    run = results.runs["<b>$x$", ODD[3]]
    assert run.trace.squared_error[-int(run.sums.frames[0]) :].sum() == pytest.approx(run.sums.squared_error.sum())
    assert run.trace.looks[0] == run.trace.looks.sum() == run.sums.frames.sum()


def test_shares_are_the_exact_ones():
    looks = compare("unequal-noise", "max-uncertainty", episodes=2).runs["unequal-noise", "max-uncertainty"].trace.looks
    assert np.allclose(looks / looks.sum(), [0.25, 0.25, 0.5, 0], atol=0.03)


def test_the_play_command_is_quoted_and_carries_the_changes(tmp_path):
    path = tmp_path / "it's; $(mine).toml"
    path.write_text("[[targets]]\ncount = 2\n")
    results = compare(path, "random", episodes=3, seed=10, split="train", periphery={"enabled": False})
    words = ["--seed", str(results.rows[0].worst_seed), "--split", "train", "--set", "periphery.enabled=false"]
    assert shlex.split(results.play_command(results.rows[0]))[2:] == [str(path), "--policy", "random", *words]


def test_results_say_what_each_rule_ran_with(tmp_path, monkeypatch):
    monkeypatch.setattr("attention_env.evaluation.figures.draw_all", lambda results: {})
    (copy := tmp_path / "copy.toml").write_bytes((bundled.SCENARIOS / "occluders.toml").read_bytes())
    (own := tmp_path / "own.toml").write_text("frames = 20\n[[targets]]\ncount = 3\nradius = 7.25\n")
    (rule := tmp_path / "rule.toml").write_text('rule = "max-uncertainty"\n[settings]\nback_off = 3.5\n')
    policies = {"decay": "confidence-decay", "mine": rule, "function": lambda seen: 0}
    compare({"copy": copy, "own": own}, policies, episodes=2, out=tmp_path / "out")
    results, saved = Results.load(tmp_path / "out"), json.loads((tmp_path / "out/results.json").read_text())

    tuned = [results[scenario, policy].tuned for scenario in ("copy", "own") for policy in policies]
    assert tuned == [True, False, None, False, False, None]
    assert [results[scenario, "mine"].baseline_tuned for scenario in ("copy", "own")] == [True, False]
    expected = load_policy("confidence-decay", load_scenario("occluders")).settings
    assert type(expected)(**saved["settings"]["copy"]["decay"]["values"]) == expected
    lines = [line.split() for line in repr(results).splitlines()]
    assert [words[-1] for words in lines if words[1:2] == ["decay"]][:2] == ["tuned", "defaults"]
    assert [words[-1] for words in lines if words[1:2] == ["mine"]][:2] == ["custom", "custom"]
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert all(
        part in page for part in ("It ran tuned", "It ran with defaults", "back_off=3.5", "targets[0].radius=7.25")
    )


def test_the_play_command_samples_if_the_comparison_did():
    results = compare("one-straight", "random", episodes=2, sample=True)
    assert results.play_command(results.rows[0]).endswith(" --sample")
    assert "sampled" in repr(results)


@pytest.mark.parametrize("encoding", ["cp1252", "cp437", "ascii"])
def test_results_print_on_any_console(saved, encoding, monkeypatch):
    monkeypatch.setattr("sys.stdout", console := io.TextIOWrapper(io.BytesIO(), encoding))
    print(saved[1], flush=True)
    assert rb"\u6ce8\u610f" in console.buffer.getvalue()


def test_one_episode_of_nothing_still_gives_a_report(tmp_path):
    results = compare("one-straight", episodes=1, references=True, targets=[], frames=1, out=tmp_path)
    assert {(row.mse, row.ci_low, row.ratio) for row in results} == {(0, None, None)}
    assert "NaN" not in (tmp_path / "results.json").read_text()
