"""From a file's frame numbers or times to consecutive steps.

Rows come sorted by track and time. A *run* is a stretch of one track with no long gap in it.
"""

from typing import NamedTuple

import numpy as np

from attention_env.trajectories.table import Flags, Floats, Ints, check_limit

LONGEST_FILLED_GAP = 10  # missing steps
_JITTER = 0.4  # of a step: how far a time may lie from its tick
_ROUNDING = 1e-4  # of a step: what floating point may add to a time
_SAMPLE_ROWS = 20_000


class Timeline(NamedTuple):
    tick: Floats  # (n,) each row's time in steps: whole numbers, unless the sampling is irregular
    step: float  # in the file's unit of time


def typical_step(elapsed: Floats, same_track: Flags) -> float:
    """The usual time between a track's rows, whatever its gaps and jitter. `same_track` (n - 1,) links neighbours."""
    intervals = np.diff(elapsed)[same_track] if same_track.any() else np.diff(np.unique(elapsed))
    if not len(intervals):
        return 1.0
    step = float(np.quantile(intervals, 0.1, method="lower"))
    for _ in range(4):  # climbs to the middle of the cluster of single steps
        single = intervals[np.abs(intervals - step) < (0.5 - _ROUNDING) * step]
        step = float(single.mean()) if len(single) else step
    return step


def long_gaps(elapsed: Floats, track: Ints, step: float) -> Flags:
    """(n - 1,) which intervals are too long to fill. A track that reports seldom is judged by its own intervals."""
    intervals, longest = np.diff(elapsed), LONGEST_FILLED_GAP + 1.5
    is_long = intervals >= longest * step
    gaps = np.flatnonzero(is_long)
    nearby = np.pad(np.where(np.diff(track) == 0, intervals, 0), 4)[gaps[:, None] + np.arange(9)]
    is_long[gaps] = intervals[gaps] >= longest * np.sort(nearby, axis=1)[:, -3]  # three alike are a rate, not gaps
    return is_long


def rounded_clock(elapsed: Floats, position: Floats, run: Ints, unit: float) -> Timeline | None:
    """60 Hz to two decimals has intervals of one `unit` and of two. Both are a step if targets move as far in each."""
    intervals = np.where(np.diff(run[:_SAMPLE_ROWS]) == 0, np.diff(elapsed[:_SAMPLE_ROWS]) / unit, 0)
    moves = np.hypot(*np.diff(position[:_SAMPLE_ROWS], axis=0).T)
    short, long = (moves[np.abs(intervals - units) < 0.01] for units in (1, 2))
    if min(len(short), len(long)) < max(3, 0.1 * len(moves)) or np.median(long) >= 1.3 * np.median(short):
        return None
    times, index = np.unique(elapsed, return_inverse=True)
    is_single = np.diff(times) < 2.5 * unit
    counts = np.where(is_single, 1, np.rint(np.diff(times) / np.diff(times)[is_single].mean()))
    return Timeline(np.append(0, counts.cumsum())[index], _tidy(times[-1] / counts.sum()))


def exact_clock(elapsed: Floats) -> Timeline | None:
    """The coarsest clock that keeps whole frame numbers exactly; none if the times are not whole."""
    if elapsed.max() > 2**53 or (elapsed % 1).any():
        return None
    step = float(max(np.gcd.reduce(elapsed.astype(np.int64)), 1))
    return Timeline(elapsed / step, step)


def fit_clock(elapsed: Floats, run: Ints, step: float) -> Timeline:
    """Put rows on whole ticks if they were sampled regularly, allowing for jitter and for each run's own phase."""
    same_run = np.diff(run) == 0
    intervals = np.diff(elapsed)[same_run] / step
    is_exact = np.abs(intervals - np.rint(intervals)).max(initial=0) < _ROUNDING
    clock = (None if is_exact else _shared_clock(elapsed, step)) or _clock_per_run(elapsed, run, step)
    if clock and (np.diff(clock.tick)[same_run] > 0).all():
        return clock
    step = _tidy(step * float(np.median(intervals[intervals < 1.5]))) if (intervals < 1.5).any() else step
    tick = elapsed / step
    return Timeline(np.where(np.abs(tick - np.rint(tick)) < _ROUNDING, np.rint(tick), tick), step)


def _tidy(step: float) -> float:
    return float(f"{step:.12g}")


def _shared_clock(elapsed: Floats, step: float) -> Timeline | None:
    """Everyone's times bunch around the same moments. Counting the intervals between them lets that clock drift."""
    times, index = np.unique(elapsed, return_inverse=True)
    bunch = np.append(0, np.cumsum(np.diff(times) > step / 2))
    moments = np.bincount(bunch, times) / np.bincount(bunch)
    intervals = np.diff(moments) / step
    counts = np.rint(intervals)
    jitter = np.append((times - moments[bunch]) / step, (intervals - counts)[counts <= LONGEST_FILLED_GAP])
    if not counts.any() or np.abs(jitter).max() > _JITTER:
        return None
    return Timeline(np.append(0, counts.cumsum())[bunch[index]], _tidy((moments[-1] - moments[0]) / counts.sum()))


def _clock_per_run(elapsed: Floats, run: Ints, step: float) -> Timeline | None:
    """Fit one step to all runs and a phase to each, then move each run as a whole to the nearest tick."""

    def mean_of_run(values: Floats) -> Floats:
        return np.asarray((np.bincount(run, values) / np.bincount(run))[run], dtype=np.float64)

    count = np.append(0, np.where(np.diff(run) == 0, np.rint(np.diff(elapsed) / step), 0).cumsum())
    centred_count, centred_time = count - mean_of_run(count), elapsed - mean_of_run(elapsed)
    if centred_count.any():
        step = _tidy((centred_count * centred_time).sum() / (centred_count**2).sum())
    if np.abs(centred_time / step - centred_count).max() > _JITTER:
        return None
    phase = mean_of_run(elapsed / step - count)
    first = elapsed.argmin()
    # Rounding just past the half keeps together the runs that lie exactly between two ticks.
    return Timeline(count + np.floor(phase - phase[first] - count[first] + 0.51), step)


def interpolate(source: str, tick: Floats, run: Ints, values: Floats) -> tuple[Ints, Ints, Floats]:
    """The frame, run and values of a row at every step of every run. A run between two ticks takes the nearer."""
    starts = np.flatnonzero(np.diff(run, prepend=-1))
    begin, end = tick[starts], np.maximum.reduceat(tick, starts)
    covered = np.floor(end) - np.ceil(begin) + 1
    first = np.where(covered > 0, np.ceil(begin), np.rint(begin)).astype(np.int64)
    length = np.maximum(covered, 1).astype(np.int64)
    check_limit(source, length.sum(), "rows", "That is with its gaps filled. Use a part of the recording.")
    new_run = np.repeat(np.arange(len(first)), length)
    before = length.cumsum() - length
    frame = np.arange(len(new_run)) + (first - before)[new_run]
    # Laid end to end and well apart on one axis, all runs are interpolated in one call.
    shift = before - first + 4 * np.arange(len(first))
    known = tick + shift[run]
    wanted = np.clip(frame + shift[new_run], (begin + shift)[new_run], (end + shift)[new_run])
    return frame, new_run, np.column_stack([np.interp(wanted, known, column) for column in values.T])
