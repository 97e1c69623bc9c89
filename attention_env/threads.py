"""Spreading scenes over cores.

The kernels are serial and release the GIL. Numba's own parallel loops would kill a forked worker that uses them.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from attention_env.jit import Array

_MOST_THREADS = 16
_LEAST_WORK = 2500  # track-frames; a smaller share takes less time than waking a thread


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_MOST_THREADS, "attention-env")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spread(work: Callable[[Array], None], scenes: Array, cost: int, threads: int) -> None:
    """Call `work` on parts of `scenes`, on up to `threads` threads. `cost` is a scene's work in track-frames."""
    parts = min(threads, _MOST_THREADS, len(scenes), len(scenes) * cost // _LEAST_WORK)
    if parts <= 1:
        work(scenes)
        return
    ends = [len(scenes) * part // parts for part in range(parts + 1)]
    others = [_pool().submit(work, scenes[ends[part] : ends[part + 1]]) for part in range(1, parts)]
    work(scenes[: ends[1]])
    for other in others:
        other.result()
