"""A table's cells as numbers, times and ids, with errors that point at the cell."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from attention_env.common.errors import InputError
from attention_env.trajectories import dates
from attention_env.trajectories.limits import MAX_COORDINATE, MAX_TIME

if TYPE_CHECKING:
    import pandas as pd

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d{1,3})?", re.ASCII)
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 is a thousand or so, or one and a bit
SPREADSHEET_ERROR = r"#(?:N/A|[A-Z][A-Z/0]+[!?])"
_NO_ID = re.compile(rf"nan|n/?a|null|none|<na>|nat|-?inf(inity)?|{SPREADSHEET_ERROR}", re.IGNORECASE)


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

    def where(self, keep: Flags) -> Table:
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

    def numbers(self, column: int, limit: float = MAX_COORDINATE) -> Floats:
        values = self.numbers_or_nan(column) if self.cells[column].dtype.kind in "iuf" else self._parse(column)
        self.refuse(~np.isfinite(values), column, "is not a finite number. Correct it, or delete the row.")
        self.refuse(np.abs(values) > limit, column, f"is beyond the limit of {limit:g}. Correct it, or change units.")
        return values

    def numbers_or_nan(self, column: int) -> Floats:
        """For a look at a column that need not hold numbers."""
        import pandas as pd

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

    def times(self, column: int) -> Floats:
        """Numbers as they are; dates and clock times in seconds."""
        cells, fix = self.cells[column], "Write seconds, or 2024-01-31 12:00:00.5."
        if cells.dtype.kind in "mM":
            options = [dates.seconds(cells)]
        elif re.search(r"\d:\d\d|\d-\d\d-\d", str(cells.iloc[0])):
            codes, text = self._spellings(column)
            options = [reading[codes] for reading in dates.readings(text)]
        else:
            return self.numbers(column, MAX_TIME)
        self.refuse(np.isnan(options[0]), column, f"is not a time. {fix}")
        is_dated = not re.match(r"\s*\d+:", str(cells.iloc[0]))
        doubt = "may have the day or the month first" if is_dated else "may come after the clock started again"
        self.refuse(options[0] != options[-1], column, f"{doubt}. {fix}")
        return options[0]

    def ids(self, column: int) -> tuple[Ints, NDArray[np.object_]]:
        """A code for each row, and the id that each code stands for."""
        import pandas as pd

        codes, text = self._spellings(column)
        plain = np.array([_plain_id(" ".join(spelling.split())) for spelling in text.tolist()], dtype=object)
        self.refuse((plain == "")[codes], column, "is not an id. Give the row its id, or delete it.")
        merged, names = pd.factorize(plain)
        codes = merged[codes].astype(np.int64)
        is_word = np.array([not name.lstrip("-").isdecimal() for name in names])
        if is_word.sum() == 1 and len(names) > 1 and is_word[codes].sum() == 1:
            self.refuse(is_word[codes], column, "stands alone among whole-number ids. Correct it, or delete the row.")
        return codes, np.asarray(names, dtype=object)

    def _spellings(self, column: int) -> tuple[NDArray[np.intp], pd.Series[str]]:
        """A code for each row, and the text that each code stands for: most of a column's cells are repeats."""
        import pandas as pd

        cells = self.cells[column]
        codes, distinct = pd.factorize(cells.map(str) if cells.dtype == object else cells, use_na_sentinel=False)
        return codes, pd.Series([str(cell).strip() for cell in distinct.tolist()], dtype=str)

    def _parse(self, column: int) -> Floats:
        """The slow path, for numbers that were stored as text or have their thousands grouped."""
        import pandas as pd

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
        return pd.to_numeric(text.str.replace(mark, "."), errors="coerce").to_numpy(np.float64, na_value=np.nan)[codes]


def _plain_id(spelling: str) -> str:
    """`7`, `7.0` and `7.0e+00` are one id; `007` and `7.10` are text. Decimal keeps every digit of a long id."""
    if not spelling.isdigit() and len(spelling) < 40 and NUMBER.fullmatch(spelling):
        number = Decimal(spelling.replace(",", "."))
        if number == number.to_integral_value():
            return str(int(number))
    return "" if _NO_ID.fullmatch(spelling) else spelling
