"""A run's folder."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter

from attention_env.common.output import replacing
from attention_env.policies.trained import POLICY_FILE

RECIPE_FILE, CHECKPOINT_FILE, _LOG = "recipe.toml", "checkpoint.pt", "events.out.tfevents."


def run_files(folder: Path) -> list[Path]:
    """Those that training writes, in that order. Anything else in the folder is left alone."""
    return [path for name in (RECIPE_FILE, f"{_LOG}*", POLICY_FILE, CHECKPOINT_FILE) for path in folder.glob(name)]


def read_run(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in run_files(folder)}


def write_run(folder: Path, files: Mapping[str, bytes], *, afresh: bool) -> None:
    """The checkpoint is the first to go and the last to come, so a kill never leaves it among another run's files."""
    for path in reversed(run_files(folder)) if afresh else ():
        path.unlink()
    for name, content in files.items():
        write(folder / Path(name).name, content)


def write(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)


class Log:
    """TensorBoard's log. Its own writer works on a thread, where a full disk ends in a traceback."""

    def __init__(self, folder: Path, first_step: int) -> None:
        self._path = folder / f"{_LOG}{time.time_ns()}"
        self._add(file_version="brain.Event:2")
        self._add(step=first_step, session_log={"status": SessionLog.START})  # voids what a killed run logged later

    def record(self, group: str, readings: Mapping[str, float], step: int) -> None:
        values = [{"tag": f"{group}/{name}", "simple_value": reading} for name, reading in readings.items()]
        self._add(step=step, summary={"value": values})

    def _add(self, **fields: Any) -> None:
        with self._path.open("ab") as file:
            RecordWriter(file).write(Event(wall_time=time.time(), **fields).SerializeToString())
