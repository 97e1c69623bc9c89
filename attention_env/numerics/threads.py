"""Spreading scenes over cores.

The kernels are serial and release the GIL. Numba's own parallel loops would kill a forked worker that uses them, and
an executor's futures cost a tenth of a whole step of 1,024 scenes.
"""

import math
import os
from collections.abc import Callable
from functools import cache
from queue import SimpleQueue
from threading import Thread
from typing import Any

from numpy.typing import NDArray

_MOST_THREADS = 16
_HAND_OVER = 250  # track-frames that it costs to bring in one more thread
_HEAD_START = 200  # track-frames that the caller gets through while the others wake

# Another thread's share against the caller's. Cores are seldom equally quick, so it follows who finishes first.
_pace = 1.0


@cache
def _worker(number: int) -> SimpleQueue[Any]:
    """The queue of a thread. A part of a batch always goes to the same one, whose core still has it in cache."""
    jobs: SimpleQueue[Any] = SimpleQueue()
    Thread(target=_serve, args=(jobs,), name=f"attention-env-{number}", daemon=True).start()
    return jobs


def _serve(jobs: SimpleQueue[Any]) -> None:
    while True:
        _do(*jobs.get())


def _do(work: Callable[[NDArray[Any]], None], scenes: NDArray[Any], outcomes: SimpleQueue[Exception | None]) -> None:
    try:
        work(scenes)
        outcomes.put(None)
    except Exception as error:
        outcomes.put(error)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_worker.cache_clear)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spread(work: Callable[[NDArray[Any]], None], scenes: NDArray[Any], cost: int, threads: int | None = None) -> None:
    """Call `work` on parts of `scenes`, on up to `threads` threads. `cost` is a scene's work in track-frames."""
    parts = min(_MOST_THREADS, len(scenes), math.isqrt(len(scenes) * cost // _HAND_OVER))  # the least total time
    if parts <= 1 or (parts := min(parts, threads or cores())) == 1:
        work(scenes)
        return
    global _pace
    share = round((len(scenes) - _HEAD_START / cost) / (parts - 1 + 1 / _pace))
    outcomes: SimpleQueue[Exception | None] = SimpleQueue()
    for number in range(parts - 1):
        _worker(number).put((work, scenes[number * share : (number + 1) * share], outcomes))
    _do(work, scenes[(parts - 1) * share :], outcomes)
    _pace = min(_pace * 1.01, 2.0) if outcomes.qsize() == parts else max(_pace * 0.98, 0.2)
    for error in [outcomes.get() for _ in range(parts)]:
        if error:
            raise error
