"""Finding the table in a text file: where it starts, what separates its cells, and whether it has a header."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Collection
from dataclasses import replace
from itertools import islice
from pathlib import Path
from statistics import median_high, mode

import charset_normalizer
import numpy as np
import pandas as pd

from attention_env.common.errors import InputError
from attention_env.trajectories.columns import match_names, missing_roles
from attention_env.trajectories.table import LIMITS, NUMBER, SPREADSHEET_ERROR, Table, check_limit, decimal_mark

_FILES_IN_FOLDER = ("gt/gt.txt", "gt.txt", "annotations.txt", "obsmat.txt")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATORS = "\t;|, "  # commas and spaces come last, because they also occur inside cells
_HEAD_LINES = 200
_LONGEST_LINE = 20_000  # characters of a line that are looked at while finding the table
_COMMENT = re.compile(rf"(?m)^[ \t]*(?!{SPREADSHEET_ERROR})(?:#|%|//).*")
_COMMENT_AMONG_IDS = re.compile(r"(?m)^[ \t]*(?:#(?!\w)|%|//).*")  # where the id comes first, `#7` is a shirt number
_NUMERIC = re.compile(rf"{NUMBER.pattern}|[-+]?(nan|inf)|[\d.,]+\d", re.IGNORECASE)


def read_table(path: Path, headings: Collection[str], *, dots_group: bool = False) -> Table:
    """Read a file's cells. `headings` that the user has named help to find the header."""
    source, text = _read_text(path)
    lines = text.count("\n") + (not text.endswith("\n"))
    check_limit(source, lines, "rows")
    head = list(islice(re.finditer(r'(?m)^(?![ \t,;|"]*$).+', text), _HEAD_LINES))
    separator, header, start = _find_table([line[0] for line in head], headings)
    named = match_names(header or [])
    comment = _COMMENT_AMONG_IDS if named.get("id", [])[:1] == [0] else _COMMENT
    rows = [line for line in head[start:] if not comment.match(line[0])]
    if not rows:
        raise InputError(f"{source} holds no rows of numbers. Give it a row of frame,id,x,y for each target and frame.")
    offset, sample = rows[0].start(), [_split(line[0], separator) for line in rows]
    first_line = text.count("\n", 0, offset) + 1
    if header and len(sample[0]) == len(header) + 1 and separator == " " and text[offset] == '"':
        header = ["", *header]  # R leaves its column of row names unnamed
        named = match_names(header)
    width = (
        len(header) if header else median_high(max(i for i, cell in enumerate(["-", *row]) if cell) for row in sample)
    )
    padded = max(width, *map(len, sample))
    check_limit(source, padded, "columns", "Give each target in each frame a row of its own.")
    check_limit(source, padded * lines, "cells", "Delete the columns that are not needed.")
    measured = range(padded) if missing_roles(named) else [named[role][0] for role in named if role != "id"]
    decimal = _sample_decimal([row[i] for row in sample for i in measured if i < len(row)], separator)
    # Ids are read as text: as floats, long ones would lose their last digits.
    as_text = named.get("id", [])[:1] + [i for i, cell in enumerate(sample[0]) if cell.isdigit() and len(cell) > 15]

    text = text[offset:]
    body = io.BytesIO((comment.sub("", text) if any(mark in text for mark in "#%/") else text).encode())
    del text, head, rows  # the parser needs the memory
    try:
        cells = pd.read_csv(
            body,
            sep=r"\s+" if separator == " " else separator,
            names=range(padded),
            dtype=str if dots_group else dict.fromkeys(as_text, "category"),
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
    table = Table(source, cells, header and header + [""] * (padded - width), "," if dots_group else decimal)
    if first_line + len(cells) <= lines:  # a quoted note may span lines, but one that holds whole rows is left open
        row_inside = rf"\n(?:[^\n{separator}]*[{separator}]){{{width - 1}}}"
        for column in cells.select_dtypes(exclude="number").columns.astype(int):
            swallows = cells[column].astype(str).str.contains(row_inside, na=False).to_numpy()
            table.refuse(swallows, column, "runs on over the next rows. Close its quote.")
    return _whole_rows(table, max(width, 1), separator)


def _read_text(path: Path) -> tuple[str, str]:
    """The file's name and its text. A data set's folder stands for the file of labels in it."""
    try:
        path = next((path / name for name in _FILES_IN_FOLDER if (path / name).is_file()), path)
        if path.is_dir():
            raise InputError(f"The folder {path} holds none of {', '.join(_FILES_IN_FOLDER)}. Name the file to read.")
        check_limit(str(path), path.stat().st_size, "bytes")
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            data = file.read(LIMITS["bytes"] + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None
    check_limit(str(path), len(data), "bytes", "It holds at least that much once unpacked. Use a part of it.")
    # A table is not prose, so next to none of it is judged by its looks: the first encoding that fits is taken.
    decoded = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, steps=1, chunk_size=1).best()
    if decoded is None or "\0" in (text := str(decoded)):  # the parser would silently cut a cell short at a NUL
        raise InputError(f"{path} is damaged, or is not text. Save it as CSV in UTF-8.")
    return str(path), text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _split(line: str, separator: str) -> list[str]:
    line = line.replace("\t", " ").strip() if separator == " " else line
    cells = next(csv.reader([line[:_LONGEST_LINE]], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _count_numbers(line: str, separator: str) -> int:
    return sum(bool(_NUMERIC.fullmatch(cell)) for cell in _split(line, separator))


def _find_table(head: list[str], headings: Collection[str]) -> tuple[str, list[str] | None, int]:
    """The separator, the header and the index of the first row. The last lines show what a row is like."""
    last = [line for line in head if not _COMMENT_AMONG_IDS.match(line)][-20:] or [""]
    separator = max(_SEPARATORS, key=lambda mark: sum(_count_numbers(line, mark) for line in last))
    width = mode(len(_split(line, separator)) for line in reversed(last))
    usual = max(2, median_high(_count_numbers(line, separator) for line in last))
    headers, start = [], len(head)
    for index, line in enumerate(head):
        is_comment, numbers = bool(_COMMENT.match(line)), _count_numbers(line, separator)
        if not is_comment and numbers >= 0.8 * usual:
            start = index
            break
        # Units are dropped first, or spaces would make a column of the `(m)` in `x (m)`.
        bare = re.sub(r"(?i)^\s*(#+|%+|//)( *columns:)?", "", line)
        mark = next((mark for mark in (separator, *_SEPARATORS) if mark in bare.strip()), separator)
        names = _split(re.sub(r" [(\[][\w/]*[)\]]", "", bare) if mark == " " else bare, mark)
        roles, is_prose = match_names(names[: LIMITS["columns"]]), is_comment or mark == " "
        is_known = not missing_roles(roles) or any(name.casefold() in map(str.casefold, names) for name in headings)
        fits = len(names) == width and not numbers and not is_comment and (len(roles) >= 2 or not is_prose)
        if fits or (is_known and (len(names) <= width or not is_prose)):
            headers.append(((is_known, not is_comment, min(sum(map(bool, names)), width), -index), names))
    (*_, place), header = max(headers, default=((1,), None))
    # Above the first whole row may be damaged ones, which must not pass for titles or for rows of units.
    is_row = re.compile(
        r"(?<![\w^-])\d|\bnan\b" if header else rf"^\s*[\d.]+[{separator}]+([\d{separator}]|nan)"
    ).search
    return separator, header, next((i for i in range(1 - place, start) if is_row(head[i])), start)


def _sample_decimal(cells: list[str], separator: str) -> str | None:
    by_convention = separator == ";" and any("," in cell and NUMBER.fullmatch(cell) for cell in cells)
    return decimal_mark(cells) or ("," if by_convention else None)


def _whole_rows(table: Table, width: int, separator: str) -> Table:
    """Drop blank rows and padding. Refuse long rows, and short ones where a missing cell may have moved the others."""
    filled = table.cells.notna().to_numpy()
    is_row = np.asarray(filled.any(axis=1))
    for column in range(width, table.width):
        fix = "Look for a stray separator, or a column with no heading."
        table.refuse(filled[:, column], column, f"is beyond the table's {width} columns. {fix}")
    if separator == " " or not table.header:
        short = (is_row if separator == " " else filled[:, width - 2]) & ~filled[:, width - 1]
        table.refuse(short, width - 1, f"ends a row that needs {width} values. Complete the row, or delete it.")
    return replace(table, cells=table.cells.iloc[:, :width], header=table.header and table.header[:width]).where(is_row)
