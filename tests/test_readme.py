"""The README's examples run as they are written."""

import re
import shlex
from pathlib import Path

from attention_env.cli import main

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text(encoding="utf-8")


def blocks(language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", README, re.DOTALL))


def test_the_python_examples(capsys):
    exec(blocks("python").replace("500_000", "1"), names := {})  # the tutorial's test shows that PPO learns
    assert names["rewards"].shape == (1024,)
    assert "alternating" in capsys.readouterr().out


def test_the_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in blocks("sh").splitlines():
        if line.startswith("attention-env "):
            try:
                main(shlex.split(line)[1:])
            except SystemExit as end:
                if end.code:
                    raise
    made = {path.name for path in tmp_path.rglob("*")}
    assert made >= {"report.html", "saccades.gif", "maps", "saccades-tracks.txt"}


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
