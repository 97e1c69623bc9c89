"""Dates and clock times, as they are written, in seconds."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas as pd

_STAMP = re.compile(
    r"^(?:(?P<date>[^:]+?),?\s+)?(?:(?P<h>\d+):)?(?P<m>\d+):(?P<s>\d\d(?:[.,]\d+)?)\s*(?P<half>[AaPp][Mm])?$"
)
_DATES = (
    *("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%Y/%m/%d", "%Y-%m-%d"),
    *("%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y", "%d.%m.%y", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y"),
)
_HOUR = 3600
# Where a clock starts and ends, in seconds. Two fields alone are read as mm:ss, but may be hh:mm.
_DIALS = ((0, 24 * _HOUR), (_HOUR, 13 * _HOUR))
_TWO_FIELD_DIALS = ((0, _HOUR), (0, 24 * 60), (60, 13 * 60))
_SHORT_GAP = 10  # usual intervals


def readings(text: pd.Series[str]) -> list[NDArray[np.float64]]:
    """The times in each way that reads most of them, such as day first and month first. NaN is what it cannot read."""
    import pandas as pd

    if re.match(r"\d{4}-\d\d-\d\d(?!.*[AaPp][Mm]$)", text.iloc[0]):
        return [seconds(pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce"))]
    if re.match(r"\d+ days? ", text.iloc[0]):
        return [seconds(pd.to_timedelta(text.where(text.str.contains(":")), errors="coerce"))]
    parts = text.str.extract(_STAMP)
    hour, minute, second = (np.array(parts[part].replace(",", ".", regex=True), float) for part in "hms")
    two_fields, bare = np.isnan(hour), parts["date"].isna().all() and parts["half"].isna().all()
    stopwatch, wall_clock = (np.zeros(len(hour)), minute, second), (minute, second, np.zeros(len(hour)))
    hour, minute, second = np.where(two_fields, stopwatch if bare else wall_clock, (hour, minute, second))
    half = np.array(parts["half"].map(lambda word: 12 * (word.lower() == "pm"), na_action="ignore"), float)
    clock = np.where(np.isnan(half), hour, hour % 12 + half) * _HOUR + minute * 60 + second
    if parts["date"].isna().all():
        return _across_restarts(clock, _TWO_FIELD_DIALS if bare and two_fields.all() else _DIALS)
    options = [clock + seconds(pd.to_datetime(parts["date"], format=form, errors="coerce")) for form in _DATES]
    fewest = min(np.isnan(option).sum() for option in options)
    return [option for option in options if np.isnan(option).sum() == fewest]


def seconds(times: pd.Series[Any]) -> NDArray[np.float64]:
    """Dates count from the earliest, which keeps their fractions of a second."""
    spans = times - times.min() if times.dtype.kind == "M" else times
    return np.asarray(spans.dt.total_seconds(), dtype=np.float64)


def _across_restarts(clock: NDArray[np.float64], dials: tuple[tuple[int, int], ...]) -> list[NDArray[np.float64]]:
    """Times at both ends of a dial, with a long gap between, may have run past its end. Both readings, if in doubt."""
    times = np.unique(clock[~np.isnan(clock)])
    gaps = np.diff(times)
    for start, end in dials if len(gaps) > 1 else ():
        pause, across = gaps.max(), times[0] - start + end - times[-1]
        short = _SHORT_GAP * np.quantile(gaps, 0.5, method="lower")
        if start <= times[0] and times[-1] < end and pause > max(short, _SHORT_GAP * across):
            unwound = clock + (end - start) * (clock <= times[gaps.argmax()])
            return [unwound] if across <= short and pause > (end - start) / 2 else [clock, unwound]
    return [clock]
