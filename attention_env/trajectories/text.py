"""Finding the table in a text file: where it starts, what separates its cells, and whether it has a header."""

import csv
import io
import re
from dataclasses import dataclass, replace
from itertools import islice, takewhile
from pathlib import Path

import numpy as np

from attention_env.common.errors import InputError
from attention_env.trajectories.limits import MAX_BYTES, MAX_CELLS, MAX_COLUMNS, MAX_ROWS, check_limit
from attention_env.trajectories.names import RENAME, match_names, missing_roles, position_roles
from attention_env.trajectories.table import NUMBER, SPREADSHEET_ERROR, Table, decimal_mark

_SEPARATORS = "\t;|, "  # commas and spaces come last, because they also occur inside cells
_HEAD_LINES = 200
_LONGEST_LINE = 20_000  # characters of a line that are looked at while finding the table
_COMMENT = re.compile(rf"(?m)^[ \t]*(?!{SPREADSHEET_ERROR})(?:#|%|//).*")
_COMMENT_AMONG_IDS = re.compile(r"(?m)^[ \t]*(?:#(?!\w)|%|//).*")  # where the id comes first, `#7` is a shirt number
_NOT_FINITE = re.compile(r"[-+]?(nan|inf)", re.IGNORECASE)
_EXPECTED = "Expected MOTChallenge, ETH/UCY or Stanford Drone rows, or a header such as frame,id,x,y."


@dataclass(frozen=True)
class _Line:
    offset: int  # characters before it
    text: str

    @property
    def is_comment(self) -> bool:
        return bool(_COMMENT.match(self.text))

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
    comment = _COMMENT_AMONG_IDS if id_column == 0 else _COMMENT
    rows = [line for line in rows if not comment.match(line.text)]
    while header and rows and _is_subheading(rows[0].split(separator), header):
        rows = rows[1:]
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
    decimal = _sample_decimal(sample, header, separator)

    # Ids are read as text: as floats, long ones would lose their last digits.
    long_columns = [column for column, cell in enumerate(sample[0][:2]) if cell.isdigit() and len(cell) > 15]

    text = text[rows[0].offset :]
    body = io.BytesIO((comment.sub("", text) if any(mark in text for mark in "#%/") else text).encode())
    del text  # the parser needs the memory
    try:
        cells = pd.read_csv(
            body,
            sep=r"\s+" if separator == " " else separator,
            names=range(padded),
            dtype=dict.fromkeys(long_columns if id_column is None else [id_column], "category"),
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
    table = Table(source, cells, header and header + [""] * (padded - width), decimal)
    if first_line + len(cells) <= lines:
        _check_quotes(table, separator, width)
    return _whole_rows(table, width, may_shift=separator == " " or not header)


def _is_subheading(cells: list[str], header: list[str]) -> bool:
    """Units or longer names, under the header. A row with no numbers that leaves its position empty is damaged."""
    found = match_names(header)
    position = found[position_roles(found)[0]][0]
    has_number = any(re.search(r"\b\d", cell) or _NOT_FINITE.fullmatch(cell) for cell in cells)
    return not has_number and cells[position : position + 1] != [""]


def _check_quotes(table: Table, separator: str, width: int) -> None:
    """A quoted note may span lines, but one that holds whole rows began with a stray quote."""
    row_inside = rf"\n(?:[^\n{separator}]*[{separator}]){{{width - 1}}}"
    for column, dtype in enumerate(table.cells.dtypes):
        if dtype.kind == "O":
            swallows = table.cells[column].astype(str).str.contains(row_inside, na=False).to_numpy()
            table.refuse(swallows, column, "runs on over the next rows. Close its quote.")


def _whole_rows(table: Table, width: int, *, may_shift: bool) -> Table:
    """Drop blank rows and padding. Refuse long rows, and short ones where a missing cell `may_shift` the others."""
    filled = table.cells.notna().to_numpy()
    is_row = np.asarray(filled.any(axis=1))
    for column in range(width, filled.shape[1]):
        fix = "Look for a stray separator, or a column with no heading."
        table.refuse(filled[:, column], column, f"is beyond the table's {width} columns. {fix}")
    if may_shift:
        short = is_row & ~filled[:, width - 1]
        table.refuse(short, width - 1, f"ends a row that needs {width} values. Complete the row, or delete it.")
    return replace(table, cells=table.cells.iloc[:, :width], header=table.header and table.header[:width]).where(is_row)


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


def _sample_decimal(sample: list[list[str]], header: list[str] | None, separator: str) -> str | None:
    """The decimal mark of the first rows. Ids and unused columns have no say."""
    if header:
        used = [columns[0] for role, columns in match_names(header).items() if role != "id"]
        sample = [[row[column] for column in used if column < len(row)] for row in sample]
    cells = [cell for row in sample for cell in row]
    by_convention = separator == ";" and any("," in cell and NUMBER.fullmatch(cell) for cell in cells)
    return decimal_mark(cells) or ("," if by_convention else None)


def _filled_width(cells: list[str]) -> int:
    return max((column + 1 for column, cell in enumerate(cells) if cell), default=0)


def _find_header(head: list[_Line]) -> tuple[str, list[str], list[_Line]] | None:
    """The separator, the names and the lines below them. A comment serves only if no other line does."""
    for index, line in sorted(enumerate(_above_numbers(head)), key=lambda item: item[1].is_comment):
        below = head[index + 1 :]
        first_row = next((row for row in below if not row.is_comment), None)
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
            cells = [cell for cell in line.split(separator)[:100] if cell]
            numbers = sum(bool(NUMBER.fullmatch(cell)) for cell in cells)
            if numbers >= max(3, 0.7 * len(cells)) and not any(cell.endswith(",") for cell in cells):
                return separator
    return None


def _above_numbers(head: list[_Line]) -> list[_Line]:
    return list(takewhile(lambda line: not _row_separator(line), head))


def _find_rows(source: str, head: list[_Line], by_position: bool) -> tuple[str, None, list[_Line]]:
    """The separator and the lines of a table with no header, below any title."""
    start = len(_above_numbers(head))
    separator = _row_separator(head[start]) if start < len(head) else None
    width = _filled_width(head[start].split(separator)) if separator else 0
    for index, line in enumerate(head[:start]):
        if line.is_comment:
            continue
        for mark in separator or _SEPARATORS:
            cells = [cell for cell in line.split(mark)[:100] if cell]
            is_number = [bool(NUMBER.fullmatch(cell) or _NOT_FINITE.fullmatch(cell)) for cell in cells]
            if separator and sum(is_number) >= 2 and (is_number[0] or len(cells) == width):
                return separator, None, head[index:]  # a damaged row, not a title: it is reported as any other
            roles = match_names(cells)
            if not by_position and (len(roles) >= 2 or (mark != " " and len(cells) == width > 0)):
                missing = missing_roles(roles)
                problem = f"has no column for {missing}" if missing else "has more names than the rows have values"
                raise InputError(f"{source}: the header {line.text[:200]!r} {problem}. {RENAME}")
    if separator is None:
        raise InputError(f"{source} holds no trajectories. {_EXPECTED}")
    if not by_position and head[start].split(separator) == [str(column) for column in range(width)]:
        raise InputError(f"{source}: {head[start].text[:200]!r} may be a row or a header. {RENAME} Or set the layout.")
    return separator, None, head[start:]
