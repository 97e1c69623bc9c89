"""Running independent tasks here, in several processes or on a Dask cluster."""

import logging
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, as_completed
from contextlib import AbstractContextManager, contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, TypeVar

from attention_env.common.errors import InputError, in_a_line, needing_extra
from attention_env.evaluation.parcels import pack, package_digest

Answer = TypeVar("Answer")
MOST_JOBS = 1024
_CONNECT_TIMEOUT = 10  # s


@dataclass(frozen=True)
class Failure:
    """What a task gives instead of its answer when it raises or its process dies."""

    message: str
    traceback: str = ""

    @classmethod
    def of(cls, error: BaseException) -> Self:
        return cls(in_a_line(error), "".join(traceback.format_exception(error)))


def sweep(
    tasks: Sequence[Callable[[], Answer]], *, jobs: int = 1, cluster: str | None = None
) -> Iterator[tuple[int, Answer | Failure]]:
    """Call each task, and yield its index with its answer or `Failure` as it finishes.

    Tasks and answers travel by value, with the code of the user's own modules. A cluster's workers need this
    package, but none of the caller's files: a task should hold what it reads and return what is to be written.
    """
    if not isinstance(jobs, int) or not 1 <= jobs <= MOST_JOBS:
        raise InputError(f"jobs = {jobs!r}: give a whole number from 1 to {MOST_JOBS:,}.")
    if cluster and jobs > 1:
        raise InputError("Give either jobs or a cluster: a cluster's workers decide how many tasks run at once.")
    if jobs == 1 and not cluster:
        yield from enumerate(map(attempt, tasks))
        return
    parcels = {}
    for index, task in enumerate(tasks):
        if isinstance(parcel := attempt(partial(pack, task)), Failure):
            yield index, Failure(f"It cannot be sent to another process; run it alone. {parcel.message}")
        else:
            parcels[index] = parcel
    if parcels:
        yield from _share_out(_dask(cluster) if cluster else _processes(min(jobs, len(parcels))), parcels)
    # One process that dies takes the whole pool with it. Run alone, the others finish and the culprit shows.
    for index, parcel in list(parcels.items()):
        yield from _share_out(_processes(1), alone := {index: parcel})
        if alone:
            yield index, Failure("Its process died, from a crash or for lack of memory.")


def attempt(task: Callable[[], Answer]) -> Answer | Failure:
    try:
        return task()
    except (Exception, SystemExit) as error:
        return Failure.of(error)


def _share_out(workers: AbstractContextManager[Executor], parcels: dict[int, bytes]) -> Iterator[tuple[int, Any]]:
    """Leaves in `parcels` those that were lost with a broken pool."""
    with workers as executor:
        futures = {executor.submit(_work, parcel, package_digest()): index for index, parcel in parcels.items()}
        for future in as_completed(futures):
            index = futures.pop(future)
            if future.cancelled():
                raise InputError("The connection to the cluster was lost. Start it again and repeat the command.")
            if not isinstance(error := future.exception(), BrokenExecutor):
                del parcels[index]
                yield index, Failure.of(error) if error else future.result()


def _work(parcel: bytes, digest: str) -> Any:
    if digest != package_digest():
        return Failure("The worker has another version of attention-env. Install the same one everywhere.")
    with redirect_stdout(sys.stderr):  # the caller's standard output may be meant for another program
        return attempt(lambda: pickle.loads(parcel)())


@contextmanager
def _processes(count: int) -> Iterator[Executor]:
    from joblib.externals.loky import ProcessPoolExecutor

    executor = ProcessPoolExecutor(count, initializer=_follow_parent, initargs=(os.getpid(),))
    try:
        yield executor
    finally:
        executor.shutdown(kill_workers=True)


def _follow_parent(parent: int) -> None:
    """A worker leaves Ctrl-C to its parent, and ends if that is killed outright, even while the worker starts."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # only there does an orphan get a new parent
        threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _dask(address: str) -> Iterator[Executor]:
    with needing_extra("cluster"):
        from distributed import Client
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # it logs a lost scheduler as a traceback
    try:
        client = Client(address, timeout=_CONNECT_TIMEOUT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at '{address}' ({error}). Check its address.") from None
    with client:
        if not client.nthreads():
            print(f"attention-env: waiting for a worker to join {address}", file=sys.stderr)
        yield client.get_executor(pure=False)
