"""A user's mistake ends any command with one line that names it."""

import pytest

from attention_env.cli import main
from attention_env.common.output import replacing

POLICIES = """
import sys
def raises(observation): return 1 / 0
def quits(observation): sys.exit()
def greedy(a, b, c): return 0
class Bare:
    def predict(self, *arguments, **options): return 0
"""
PLAY = "play one-straight --frames 4 --size 240 240 --record"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "mine.py").write_text(POLICIES)
    with pytest.raises(SystemExit, match="0"):
        main(f"{PLAY} clip.gif".split())
    return tmp_path


@pytest.mark.parametrize("command", [f"{PLAY} out.gif", "track clip.gif --no-video"])
@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ("mine.py:raises", r"ZeroDivisionError.*mine.py, line 3"),
        ("mine.py:quits", r"SystemExit.*mine.py, line 4"),
        ("mine.py:greedy", r"must take \(observation\)"),
        ("mine.py:Bare", "must return a pair"),
        ("mine.py", "FILE.py:NAME"),
        ("~nobody-at-all/x.toml", "x.toml"),
    ],
)
def test_a_faulty_policy(command, policy, message):
    with pytest.raises(SystemExit, match=message):
        main([*command.split(), "--policy", policy])


@pytest.mark.parametrize("command", [PLAY, "track clip.gif --video", "saliency clip.gif --out", "compare search --out"])
@pytest.mark.parametrize("place", ["loop", "mine.py"])
def test_a_place_that_is_no_folder(folder, command, place):
    (folder / "loop").symlink_to("loop")
    with pytest.raises(SystemExit, match=place):
        main([*command.split(), f"{place}/out.gif"])


def test_outputs(folder):
    (folder / "taken.gif").mkdir()
    with pytest.raises(SystemExit, match="is a folder"):
        main(f"{PLAY} taken.gif --overwrite".split())
    (folder / "link.gif").symlink_to("nowhere")
    with pytest.raises(SystemExit, match="already exists"):
        main(f"{PLAY} link.gif".split())
    with replacing(long := folder / ("x" * 245 + ".txt")) as partial:
        partial.write_text("kept")
    with pytest.raises(OSError, match=r"No space left.*xxx\.txt"), replacing(long):
        raise OSError(28, "No space left on device")
    assert long.read_text() == "kept"
