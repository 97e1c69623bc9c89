import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from support import ENVIRONMENT, wait_for


@pytest.fixture
def failing_cluster(tmp_path):
    """Starts a real scheduler and returns its address. Its first worker is killed once `sign` is in its TMPDIR.

    That worker is alone until then, so it is sure to be in the middle of a task. A second one has two threads.
    """
    pytest.importorskip("distributed")
    (elsewhere := tmp_path / "cluster").mkdir()
    contact, killings = elsewhere / "scheduler.json", []

    def start(*words, **variables):
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *words, *local, "--scheduler-file", contact]
        process = stack.enter_context(subprocess.Popen(command, cwd=elsewhere, env=ENVIRONMENT | variables))
        stack.callback(process.kill)
        return process

    def begin(sign):
        start("scheduler", "--port", "0")
        worker = ("worker", "--no-nanny", "--local-directory", elsewhere, "--nthreads")
        doomed = start(*worker, "1", TMPDIR=str(elsewhere), DOOMED="1")
        wait_for(lambda: contact.exists() and contact.read_text().endswith("}"))

        def replace_the_worker():
            wait_for(lambda: any(elsewhere.glob(sign)))
            doomed.kill()
            start(*worker, "2")

        killings.append(stack.enter_context(ThreadPoolExecutor(1)).submit(replace_the_worker))
        return json.loads(contact.read_text())["address"]

    with ExitStack() as stack:
        yield begin
        for killing in killings:
            killing.result()
