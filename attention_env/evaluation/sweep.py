"""Running independent tasks here, in several processes or on a Dask cluster."""

import hashlib
import logging
import os
import pickle
import signal
import sys
import sysconfig
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, as_completed
from contextlib import AbstractContextManager, contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any, Self, TypeVar

import cloudpickle

from attention_env.common.errors import InputError, in_a_line, needing_extra

Answer = TypeVar("Answer")
MOST_JOBS = 1024
_CONNECT_TIMEOUT = 10  # s
_PACKAGE = Path(__file__).parents[1]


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
    pickles = {}
    for index, task in enumerate(tasks):
        if isinstance(pickled := attempt(partial(_pickle_with_code, task)), Failure):
            yield index, Failure(f"It cannot be sent to another process; run it alone. {pickled.message}")
        else:
            pickles[index] = pickled
    if pickles:
        yield from _share_out(_dask(cluster) if cluster else _processes(min(jobs, len(pickles))), pickles)
    # One process that dies takes the whole pool with it. Run alone, the others finish and the culprit shows.
    for index, pickled in list(pickles.items()):
        yield from _share_out(_processes(1), alone := {index: pickled})
        if alone:
            yield index, Failure("Its process died, from a crash or for lack of memory.")


def attempt(task: Callable[[], Answer]) -> Answer | Failure:
    try:
        return task()
    except (Exception, SystemExit) as error:
        return Failure.of(error)


@cache
def package_digest() -> str:
    """A version number would miss an edit to a checkout."""
    sources = (path.read_text(encoding="utf-8") for path in sorted(_PACKAGE.rglob("*.py")))
    return hashlib.sha256("".join(sources).encode()).hexdigest()


def _pickle_with_code(task: Callable[[], Any]) -> bytes:
    """The user's own modules go along by value, since a worker may be unable to import them."""
    already = cloudpickle.list_registry_pickle_by_value()
    own = [module for name, module in list(sys.modules.items()) if name not in already and _is_users(module, name)]
    for module in own:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(task))
    finally:
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)


def _is_users(module: object, name: str) -> bool:
    attributes = getattr(module, "__dict__", {})  # `getattr` on a lazy module would import it
    if not isinstance(module, ModuleType) or attributes.get("__name__") != name:
        return False
    return _is_users_file(attributes.get("__file__") or "")


@cache
def _is_users_file(file: str) -> bool:
    """Whether it is Python source that is neither Python's own, an installed library's nor this package's."""
    path = Path(file)
    is_installed = "site-packages" in path.parts or "dist-packages" in path.parts
    is_library = is_installed or path.is_relative_to(_PACKAGE) or path.is_relative_to(sysconfig.get_path("stdlib"))
    return path.suffix == ".py" and path.is_file() and not is_library


def _share_out(workers: AbstractContextManager[Executor], pickles: dict[int, bytes]) -> Iterator[tuple[int, Any]]:
    """Leaves in `pickles` those that were lost with a broken pool."""
    with workers as executor:
        futures = {executor.submit(_work, pickled, package_digest()): index for index, pickled in pickles.items()}
        for future in as_completed(futures):
            index = futures.pop(future)
            if future.cancelled():
                raise InputError("The connection to the cluster was lost. Start it again and repeat the command.")
            if not isinstance(error := future.exception(), BrokenExecutor):
                del pickles[index]
                yield index, Failure.of(error) if error else future.result()


def _work(pickled: bytes, digest: str) -> Any:
    if digest != package_digest():
        return Failure("The worker has another version of attention-env. Install the same one everywhere.")
    with redirect_stdout(sys.stderr):  # the caller's standard output may be meant for another program
        return attempt(lambda: pickle.loads(pickled)())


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
