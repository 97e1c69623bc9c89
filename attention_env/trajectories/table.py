"""A table's cells as numbers, times and ids, with errors that point at the cell."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from attention_env.common.errors import InputError

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

# Each limit is checked before the memory that it guards is taken.
LIMITS = {"bytes": 500_000_000, "rows": 10_000_000, "columns": 1_000, "cells": 120_000_000}
LIMITS |= {"steps": 100_000_000, "targets at once": 1_024}
_LARGEST_COORDINATE = 1e12
_LARGEST_TIME = 1e19  # holds nanoseconds since 1970

NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d{1,3})?", re.ASCII)
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 is a thousand or so, or one and a bit
SPREADSHEET_ERROR = r"#(?:N/A|[A-Z][A-Z/0]+[!?])"
_NO_VALUE = re.compile(rf"|nan|n/?a|null|none|<na>|nat|{SPREADSHEET_ERROR}", re.IGNORECASE)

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
_PACKED_TIMES = {6: "%H%M%S", 8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}  # by their number of digits


def check_limit(source: str, count: float, what: str, fix: str = "Use a part of the recording.") -> None:
    if not count <= LIMITS[what]:
        raise InputError(f"{source} has {count:,.0f} {what}; the limit is {LIMITS[what]:,}. {fix}")


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark in the first cell that can be read in only one way."""
    for cell in cells:
        if re.fullmatch(r"[-+]?[\d.,]*[.,]\d+([eE][-+]?\d+)?", cell) and not _EITHER_WAY.fullmatch(cell):
            mark = max(".,", key=cell.rfind)
            if cell.count(mark) == 1:
                return mark
    return None


@dataclass(frozen=True)
class Table:
    source: str  # the file's name, for messages
    cells: pd.DataFrame  # columns numbered from 0, indexed by line number
    header: list[str] | None
    decimal: str | None = None  # the decimal mark, if the first rows show it
    row_word: str = "line"

    @property
    def width(self) -> int:
        return self.cells.shape[1]

    def where(self, keep: Flags) -> Self:
        return self if keep.all() else replace(self, cells=self.cells[keep])

    def place(self, row: int) -> str:
        return f"{self.row_word} {self.cells.index[row]}"

    def refuse(self, bad: Flags, column: int, problem: str) -> None:
        """Raise an error about the first bad cell of a column, if it has one."""
        if bad.any():
            row = int(bad.argmax())
            name = repr(self.header[column]) if self.header else column + 1
            cells = self.cells[column]
            value = "an empty cell" if cells.isna().iloc[row] else repr(str(cells.iloc[row])[:60])
            raise InputError(f"{self.source}, {self.place(row)}, column {name}: {value} {problem}")

    def is_text(self, column: int) -> bool:
        """Whether a column holds words and no numbers, judged by its first rows."""
        cells = self.cells[column].head(100).dropna()
        return len(cells) > 0 and not any(re.match(r"\W*\d", str(cell)) for cell in cells)

    def numbers(self, column: int, limit: float = _LARGEST_COORDINATE, *, gaps: bool = False) -> Floats:
        """With `gaps`, a cell that is empty or says so becomes NaN."""
        values = self.numbers_or_nan(column) if self.cells[column].dtype.kind in "iuf" else self._parse(column)
        self.refuse(np.isnan(values) & (not gaps), column, "is not a number. Correct it, or delete the row.")
        self.refuse(np.abs(values) > limit, column, f"is beyond the limit of {limit:g}. Correct it, or change units.")
        return values

    def numbers_or_nan(self, column: int) -> Floats:
        """For a look at a column that need not hold numbers."""
        if (cells := self.cells[column]).dtype.kind in "iuf":
            return cells.to_numpy(np.float64, na_value=np.nan)
        codes, text = self._spellings(column)
        return pd.to_numeric(text, errors="coerce").to_numpy(np.float64, na_value=np.nan)[codes]

    def flags(self, column: int) -> Floats:
        """Numbers, with true and false as 1 and 0."""
        if not self.is_text(column):
            return self.numbers(column)
        codes, text = self._spellings(column)
        flags = np.array(text.str.lower().map({"true": 1, "yes": 1, "false": 0, "no": 0}), np.float64)[codes]
        self.refuse(np.isnan(flags), column, "is not a flag. Write 0 or 1.")
        return flags

    def times(self, column: int) -> tuple[Floats, bool]:
        """Numbers as they are, or dates and clock times in seconds; and whether they were the latter."""
        cells, fix = self.cells[column], "Write seconds, or 2024-01-31 12:00:00.5."
        if cells.dtype.kind in "mM":
            options = [_seconds(cells)]
        elif re.search(r"\d:\d\d|\d-\d\d-\d", str(cells.iloc[0])):
            codes, text = self._spellings(column)
            options = [reading[codes] for reading in _read_times(text)]
        else:
            return _unpack_times(self.numbers(column, _LARGEST_TIME))
        self.refuse(np.isnan(options[0]), column, f"is not a time. {fix}")
        is_dated = not re.match(r"\s*\d+:", str(cells.iloc[0]))
        doubt = "may have the day or the month first" if is_dated else "may come after the clock started again"
        self.refuse(options[0] != options[-1], column, f"{doubt}. {fix}")
        return options[0], True

    def ids(self, column: int) -> tuple[Ints, NDArray[np.object_]]:
        """A code for each row, and the id that each code stands for."""
        codes, text = self._spellings(column)
        plain = np.array([_plain_id(" ".join(spelling.split())) for spelling in text.tolist()], dtype=object)
        self.refuse((plain == "")[codes], column, "is not an id. Give the row its id, or delete it.")
        merged, names = pd.factorize(plain)
        codes = merged[codes].astype(np.int64)
        is_word = np.array([not name.lstrip("-").isdecimal() for name in names])
        if is_word.sum() == 1 and len(names) > 1 and is_word[codes].sum() == 1:
            self.refuse(is_word[codes], column, "stands alone among whole-number ids. Correct it, or delete the row.")
        return codes, np.asarray(names, dtype=object)

    def _spellings(self, column: int) -> tuple[NDArray[np.intp], "pd.Series[str]"]:
        """A code for each row, and the text that each code stands for: most of a column's cells are repeats."""
        cells = self.cells[column]
        codes, distinct = pd.factorize(cells.map(str) if cells.dtype == object else cells, use_na_sentinel=False)
        return codes, pd.Series([str(cell).strip() for cell in distinct.tolist()], dtype=str)

    def _parse(self, column: int) -> Floats:
        """The slow path, for numbers that were stored as text or have their thousands grouped."""
        codes, text = self._spellings(column)
        text = text.str.replace("−", "-")
        mark = decimal_mark(text) or self.decimal
        if mark is None:
            fix = "has a comma that may mark decimals or thousands. Write decimal points, and no thousands separators."
            self.refuse(text.str.fullmatch(r"[-+]?\d+,\d+").to_numpy()[codes], column, fix)
        mark, other = (",", ".") if mark == "," else (".", ",")
        group = f"[{other}' \u00a0\u202f]"
        grouped = text.str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}(?:{group}\d{{3}})+(?:[{mark}]\d*)?")
        text = text.mask(grouped, text[grouped].str.replace(group, "", regex=True))
        mixed = text.str.fullmatch(rf"[-+]?\d*[{other}]\d+").to_numpy()[codes]
        self.refuse(mixed, column, f"is among numbers whose decimal mark is {mark!r}. Use one mark throughout.")
        values = pd.to_numeric(text.str.replace(mark, "."), errors="coerce").to_numpy(np.float64, na_value=np.nan)
        is_word = np.isnan(values) & ~text.str.fullmatch(_NO_VALUE).to_numpy()
        self.refuse(is_word[codes], column, "is not a number. Correct it, or delete the row.")
        return values[codes]


def _plain_id(spelling: str) -> str:
    """`7`, `7.0` and `7.0e+00` are one id; `007` and `7.10` are text. Decimal keeps every digit of a long id."""
    if spelling.isdigit():
        return spelling
    if len(spelling) < 40 and NUMBER.fullmatch(spelling):
        number = Decimal(spelling.replace(",", "."))
        if number == number.to_integral_value():
            return str(int(number))
    return "" if _NO_VALUE.fullmatch(spelling) else spelling


def _unpack_times(numbers: Floats) -> tuple[Floats, bool]:
    """Numbers such as 120059, 120100 are clock times if all are valid as such, and that evens out their intervals."""
    if numbers.max() < 1000 or (numbers[:1000] % 100 >= 60).any():
        return numbers, False
    codes, distinct = pd.factorize(numbers, sort=True)
    digits = max(6, len(f"{distinct[-1]:.0f}"))
    if digits not in _PACKED_TIMES or len(distinct) < 4 or distinct[0] < 0 or (distinct % 100 >= 60).any():
        return numbers, False
    whole = pd.Series(distinct.astype(np.int64)).astype(str).str.zfill(digits)
    seconds = _seconds(pd.to_datetime(whole, format=_PACKED_TIMES[digits], errors="coerce")) + distinct % 1
    if not (np.diff(seconds) > 0).all():
        return numbers, False
    before, after = (np.abs(np.log(gaps / np.median(gaps))) for gaps in (np.diff(distinct), np.diff(seconds)))
    changed = np.abs(before - after) > 0.01
    return (seconds[codes], True) if after[changed].sum() < before[changed].sum() / 2 else (numbers, False)


def _read_times(text: "pd.Series[str]") -> list[Floats]:
    """The times in each way that reads most of them, such as day first and month first. NaN is what it cannot read."""
    if re.match(r"\d{4}-\d\d-\d\d(?!.*[AaPp][Mm]$)", text.iloc[0]):
        return [_seconds(pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce"))]
    if re.match(r"\d+ days? ", text.iloc[0]):
        return [_seconds(pd.to_timedelta(text.where(text.str.contains(":")), errors="coerce"))]
    parts = text.str.extract(_STAMP)
    hour, minute, second = (np.array(parts[part].replace(",", ".", regex=True), float) for part in "hms")
    two_fields, bare = np.isnan(hour), parts["date"].isna().all() and parts["half"].isna().all()
    stopwatch, wall_clock = (np.zeros(len(hour)), minute, second), (minute, second, np.zeros(len(hour)))
    hour, minute, second = np.where(two_fields, stopwatch if bare else wall_clock, (hour, minute, second))
    half = np.array(parts["half"].map(lambda word: 12 * (word.lower() == "pm"), na_action="ignore"), float)
    clock = np.where(np.isnan(half), hour, hour % 12 + half) * _HOUR + minute * 60 + second
    if parts["date"].isna().all():
        return _across_restarts(clock, _TWO_FIELD_DIALS if bare and two_fields.all() else _DIALS)
    options = [clock + _seconds(pd.to_datetime(parts["date"], format=form, errors="coerce")) for form in _DATES]
    fewest = min(np.isnan(option).sum() for option in options)
    return [option for option in options if np.isnan(option).sum() == fewest]


def _seconds(times: "pd.Series[Any]") -> Floats:
    """Dates count from the earliest, which keeps their fractions of a second."""
    spans = times - times.min() if times.dtype.kind == "M" else times
    return np.asarray(spans.dt.total_seconds(), dtype=np.float64)


def _across_restarts(clock: Floats, dials: tuple[tuple[int, int], ...]) -> list[Floats]:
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
