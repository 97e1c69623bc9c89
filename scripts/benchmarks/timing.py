"""The one loop that every benchmark is timed by."""

import time
from collections.abc import Callable, Mapping

import numpy as np

Job = Callable[[], int]  # does some work, and returns how many units (steps, frames) that was


def time_in_turns(
    jobs: Mapping[str, Job],
    rounds: int,
    *,
    at_least: float = 0.0,
    clock: Callable[[], float] = time.perf_counter,
    warm_up: bool = True,
) -> dict[str, np.ndarray]:
    """Each job's (rounds,) seconds per unit. Jobs take turns, because a machine's pace drifts.

    In its turn a job is repeated for `at_least` seconds. `warm_up` runs one round first, which is not counted.
    """

    def turn(job: Job) -> float:
        start, units = clock(), 0
        while not units or clock() - start < at_least:
            units += job()
        return (clock() - start) / units

    seconds = np.array([[turn(job) for job in jobs.values()] for _ in range(warm_up + rounds)])
    return dict(zip(jobs, seconds[int(warm_up) :].T, strict=True))


def medians(jobs: Mapping[str, Job], rounds: int, **options) -> dict[str, float]:
    return {name: float(np.median(seconds)) for name, seconds in time_in_turns(jobs, rounds, **options).items()}


def median(job: Job, rounds: int, **options) -> float:
    return medians({"": job}, rounds, **options)[""]


def counted(work: Callable[[], object], units: int = 1) -> Job:
    """A job from a function that does not count its own work."""

    def job() -> int:
        work()
        return units

    return job
