"""The tutorial runs as it is written."""

import re
from pathlib import Path

TUTORIAL = (Path(__file__).parents[1] / "docs" / "tutorial.md").read_text(encoding="utf-8")


def blocks(language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", TUTORIAL, re.DOTALL))


def test_it_leads_to_a_report_in_which_both_new_policies_beat_a_baseline(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("tank.toml").write_text(blocks("toml"))
    exec(blocks("python"), names := {})
    assert names["seen"].tracks.var_x.argmin() == 2
    errors = {row.policy: row.mse for row in names["results"].rows}
    assert max(errors["mine"], errors["ppo"]) < 0.7 * errors["max-uncertainty"]
    assert Path("results/report.html").exists()
