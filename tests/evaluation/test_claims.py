"""Two runs never write to one place."""

import subprocess
import sys

import pytest
from support import ENVIRONMENT

from attention_env import InputError
from attention_env.common.output import claiming, replacing

HOLDER = """
import pathlib, sys
from attention_env.common.output import claiming
with claiming(pathlib.Path(sys.argv[1])):
    print(flush=True)
    input()
"""


def test_a_folder_is_refused_while_another_process_lives_and_free_once_it_is_killed(tmp_path):
    command = [sys.executable, "-c", HOLDER, tmp_path / "out"]
    with subprocess.Popen(command, env=ENVIRONMENT, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        for _ in range(2):  # a refusal leaves the claim standing
            with pytest.raises(InputError, match="Another run is writing to"), claiming(tmp_path / "out"):
                pass
        holder.kill()
    with claiming(tmp_path / "out"):
        pass
    assert not list((tmp_path / "out").iterdir())


def test_a_file_has_one_writer(tmp_path):
    with replacing(path := tmp_path / "tracks.txt") as partial:
        partial.write_text("first")
        with pytest.raises(InputError, match=r"Another run is writing to .*tracks\.txt"), replacing(path):
            pass
    with pytest.raises(InputError, match="already exists"), replacing(path, overwrite=False):
        pass
    assert [file.read_text() for file in tmp_path.iterdir()] == ["first"]
