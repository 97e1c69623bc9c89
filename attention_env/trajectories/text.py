"""Finding the table in a text file: where it starts, what separates its cells, and whether it has a header."""

import csv
import io
import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from attention_env.errors import InputError
from attention_env.trajectories.limits import MAX_BYTES, MAX_CELLS, MAX_COLUMNS, MAX_ROWS, check_limit
from attention_env.trajectories.names import RENAME, match_names, missing_roles
from attention_env.trajectories.table import NUMBER, Table, decimal_mark

_SEPARATORS = "\t;|, "  # commas and spaces come last, because they also occur inside cells
_HEAD_LINES = 200
_LONGEST_LINE = 100_000
_COMMENT = ("#", "%", "//")
_EXPECTED = "Expected MOTChallenge, ETH/UCY or Stanford Drone rows, or a header such as frame,id,x,y."


@dataclass(frozen=True)
class _Line:
    offset: int  # characters before it
    text: str

    @property
    def is_comment(self) -> bool:
        return self.text.lstrip().startswith(_COMMENT)

    def split(self, separator: str) -> list[str]:
        text = self.text.replace("\t", " ").strip() if separator == " " else self.text
        return [cell.strip() for cell in next(csv.reader([text], delimiter=separator, skipinitialspace=True))]


def read_table(path: Path, *, by_position: bool) -> Table:
    """Read a file's cells. If columns are to be taken `by_position`, a header with unknown names is just a title."""
    import pandas as pd

    source, text = str(path), _read_text(path)
    lines = text.count("\n") + (not text.endswith("\n"))
    check_limit(source, lines, MAX_ROWS, "lines")
    head = [
        _Line(match.start(), match[0][:_LONGEST_LINE])
        for match in islice(re.finditer(r'(?m)^(?![ \t,;|"]*$).+', text), _HEAD_LINES)
    ]
    separator, header, rows = _find_header(head) or _find_rows(source, head, by_position)
    id_column = match_names(header)["id"][0] if header else None
    # Where the id comes first, `#7` is a shirt number and not a comment.
    comment = re.compile(r"(?m)^[ \t]*(?:#(?!\w)|%|//).*" if id_column == 0 else r"(?m)^[ \t]*(?:#|%|//).*")
    rows = [line for line in rows if not comment.match(line.text)]
    if not rows:
        raise InputError(f"{source} has a header and no rows. Add a row for each person in each frame.")

    sample = [line.split(separator) for line in rows]
    first_line = text.count("\n", 0, rows[0].offset) + 1
    if header and len(sample[0]) == len(header) + 1 and separator == " " and rows[0].text.startswith('"'):
        header = ["", *header]  # R leaves its column of row names unnamed
        id_column = match_names(header)["id"][0]
    width = len(header) if header else _filled_width(sample[0])
    padded = max(width, *map(len, sample))
    check_limit(source, padded, MAX_COLUMNS, "columns", "Give each person in each frame a row of their own.")
    check_limit(source, padded * lines, MAX_CELLS, "cells", "Delete the columns that are not needed.")
    decimal = decimal_mark(cell for row in sample for column, cell in enumerate(row) if column != id_column)
    decimal = decimal or ("," if separator == ";" and any("," in line.text for line in rows) else None)

    # Ids are read as text: as floats, long ones would lose their last digits.
    long_columns = [column for column, cell in enumerate(sample[0][:2]) if cell.isdigit() and len(cell) > 15]

    body = text[rows[0].offset :]
    if any(mark[0] in body for mark in _COMMENT):
        body = comment.sub("", body)
    try:
        cells = pd.read_csv(
            io.BytesIO(body.encode()),
            sep=r"\s+" if separator == " " else separator,
            names=range(padded),
            dtype=dict.fromkeys(long_columns if id_column is None else [id_column], object),
            decimal="," if decimal == "," and separator != "," else ".",
            skipinitialspace=True,
            skip_blank_lines=False,  # keeps rows in step with line numbers
            keep_default_na=False,
            na_values=[""],
            low_memory=False,
        )
    except (ValueError, OverflowError) as error:
        cause = re.sub(r"(?<=line )\d+", lambda n: str(int(n[0]) + first_line - 1), str(error).split("error: ")[-1])
        raise InputError(f"{source}: {cause.strip()}. Give every row the same cells, and close every quote.") from None
    cells.index = pd.RangeIndex(first_line, first_line + len(cells))
    filled = cells.notna().to_numpy()
    is_row = np.asarray(filled.any(axis=1))
    table = Table(source, cells, header and header + [""] * (padded - width), decimal)
    for column in range(width, padded):
        table.refuse(filled[:, column], column, f"is beyond the table's {width} columns. Look for a stray separator.")
    if separator == " " or not header:  # one cell too few would shift the others into the wrong columns
        short = is_row & ~filled[:, width - 1]
        table.refuse(short, width - 1, f"ends a row that needs {width} values. Complete the row, or delete it.")
    return Table(source, cells.iloc[:, :width], header, decimal).where(is_row)


def _read_text(path: Path) -> str:
    try:
        check_limit(str(path), path.stat().st_size, MAX_BYTES, "bytes")
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV in UTF-8.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if "\0" in text:  # the parser would silently cut a cell short there
        raise InputError(f"{path} holds NUL characters, so it is damaged or not UTF-8 text. Save it as CSV in UTF-8.")
    return text


def _filled_width(cells: list[str]) -> int:
    return max((column + 1 for column, cell in enumerate(cells) if cell), default=0)


def _find_header(head: list[_Line]) -> tuple[str, list[str], list[_Line]] | None:
    """The separator, the names and the lines below them. A comment serves only if no other line does."""
    for index, line in sorted(enumerate(head), key=lambda item: item[1].is_comment):
        below = head[index + 1 :]
        first_row = next((row for row in below if not row.is_comment), None)
        if any(_row_separator(above) for above in head[:index]):
            continue
        # Units are dropped first, or spaces would make a column of the `(m)` in `x (m)`.
        bare = _Line(0, re.sub(r"^\s*(#+|%+|//)( *columns:)?| [(\[][\w/]*[)\]]", "", line.text, flags=re.IGNORECASE))
        for separator in _SEPARATORS:
            names = bare.split(separator)
            if len(names) > MAX_COLUMNS or missing_roles(match_names(names)):
                continue
            is_prose = line.is_comment or separator == " "
            if first_row and is_prose and len(first_row.split(separator)) < len(names):
                continue
            return separator, names, below
    return None


def _row_separator(line: _Line) -> str | None:
    """The separator that makes a line mostly numbers, if there is one."""
    if not line.is_comment:
        for separator in _SEPARATORS:
            cells = [cell for cell in line.split(separator) if cell]
            numbers = sum(bool(NUMBER.fullmatch(cell)) for cell in cells)
            if numbers >= max(3, 0.7 * len(cells)) and not any(cell.endswith(",") for cell in cells):
                return separator
    return None


def _find_rows(source: str, head: list[_Line], by_position: bool) -> tuple[str, None, list[_Line]]:
    """The separator and the lines of a table with no header, below any title."""
    start = next((index for index, line in enumerate(head) if _row_separator(line)), len(head))
    separator = _row_separator(head[start]) if start < len(head) else None
    width = _filled_width(head[start].split(separator)) if separator else 0
    for index, line in enumerate(head[:start]):
        if line.is_comment:
            continue
        for mark in separator or _SEPARATORS:
            cells = [cell for cell in line.split(mark) if cell][:MAX_COLUMNS]
            is_number = [bool(NUMBER.fullmatch(cell)) for cell in cells]
            if separator and sum(is_number) >= 2 and (is_number[0] or len(cells) == width):
                return separator, None, head[index:]  # a damaged row, not a title: it is reported as any other
            roles = match_names(cells)
            if not by_position and (len(roles) >= 2 or (mark != " " and len(cells) == width > 0)):
                missing = ", nor for ".join(missing_roles(roles)) or "each of its names"
                raise InputError(f"{source}: the header {line.text[:200]!r} has no column for {missing}. {RENAME}")
    if separator is None:
        raise InputError(f"{source} holds no trajectories. {_EXPECTED}")
    if not by_position and head[start].split(separator) == [str(column) for column in range(width)]:
        raise InputError(f"{source}: {head[start].text[:200]!r} may be a row or a header. {RENAME} Or set the layout.")
    return separator, None, head[start:]
