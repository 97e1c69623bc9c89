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
_DATES = ("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%Y/%m/%d", "%d.%m.%Y", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y")
_HOUR, _DAY = 3600, 86_400


def readings(text: pd.Series[str]) -> list[NDArray[np.float64]]:
    """The times in each way that reads most of them, such as day first and month first. NaN is what it cannot read."""
    import pandas as pd

    if re.match(r"\d{4}-\d\d-\d\d", text.iloc[0]):
        return [seconds(pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce"))]
    if re.match(r"\d+ days? ", text.iloc[0]):
        return [seconds(pd.to_timedelta(text.where(text.str.contains(":")), errors="coerce"))]
    parts = text.str.extract(_STAMP)
    hour, minute, second = (np.array(parts[part].replace(",", ".", regex=True), float) for part in "hms")
    if parts["date"].isna().all() and parts["half"].isna().all():
        hour = np.nan_to_num(hour)  # a stopwatch's mm:ss. Beside a date, it would be hh:mm
    half = np.array(parts["half"].map(lambda word: 12 * (word.lower() == "pm"), na_action="ignore"), float)
    clock = np.where(np.isnan(half), hour, hour % 12 + half) * _HOUR + minute * 60 + second
    if parts["date"].isna().all():
        return [_past_midnight(clock)]
    options = [clock + seconds(pd.to_datetime(parts["date"], format=form, errors="coerce")) for form in _DATES]
    fewest = min(np.isnan(option).sum() for option in options)
    return [option for option in options if np.isnan(option).sum() == fewest]


def seconds(times: pd.Series[Any]) -> NDArray[np.float64]:
    """Dates count from the earliest, which keeps their fractions of a second."""
    spans = times - times.min() if times.dtype.kind == "M" else times
    return np.asarray(spans.dt.total_seconds(), dtype=np.float64)


def _past_midnight(clock: NDArray[np.float64]) -> NDArray[np.float64]:
    """Times in the day's last and first minutes, and none around noon, are of one night."""
    wraps = _DAY - 60 <= clock.max() < _DAY and clock.min() < 60 and np.abs(clock - _DAY / 2).min() > _HOUR
    return clock + _DAY * (clock < _DAY / 2) if wraps else clock
