# SPDX-License-Identifier: MIT
"""Cells and numbers, as tools write them and as spreadsheets save them again."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable

SEPARATORS = ",;\t|"
# What locales put between thousands, besides the point and the comma.
GROUPING = " '\u00a0\u2009\u2019\u202f"

_GROUPED = rf"[1-9]\d{{0,2}}(?:[.,{GROUPING}]\d{{2,3}}){{0,6}}[.,{GROUPING}]\d{{3}}"
_WHOLE = re.compile(rf"\d{{1,20}}|{_GROUPED}")
_REAL = re.compile(rf"(\d{{1,20}}|{_GROUPED})(?:[.,](\d{{1,20}}))?([eE][-+]?\d\d?)?")
_PLAIN = re.compile(r"\d{1,20}(?:\.\d{1,20})?")

# No cell can be longer than a line, which has a limit of its own.
csv.field_size_limit(1 << 30)


def split_cells(text: str, separator: str) -> list[str]:
    if '"' in text:
        cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    else:
        cells = text.split(separator)
    return [cell.strip() for cell in cells]


def column_name(cell: str) -> str:
    """Reduces a heading to its letters and digits: 'Socket 0' and 'SOCKET0' are one name."""
    return re.sub(r"[\W_]", "", cell.lower())


def find_separator(text: str, names: tuple[str, ...]) -> str | None:
    """Returns the separator that gives a line all of these columns."""
    for separator in SEPARATORS:
        if set(names) <= set(map(column_name, split_cells(text, separator))):
            return separator
    return None


def decimal_mark(cells: Iterable[str]) -> str:
    """Judges by the cells whose mark cannot be a thousands separator."""
    marks = [
        match[1]
        for cell in cells
        if (match := re.fullmatch(r"\d+([.,])\d+", cell)) and not _WHOLE.fullmatch(cell)
    ]
    return "," if marks.count(",") > marks.count(".") else "."


def parse_number(cell: str, mark: str | None = None) -> float | None:
    """Reads a number that is not negative, in any locale's spelling.

    Only 1.234 and 1,234 can be read in two ways. They are thousands unless that character is
    the decimal mark, so counts need no mark. Whole numbers stay exact, as int.
    """
    if _PLAIN.fullmatch(cell) and (mark == "." or "." not in cell):
        return float(cell) if "." in cell else int(cell)
    if _WHOLE.fullmatch(cell) and not (mark and mark in cell):
        return int(re.sub(r"\D", "", cell))
    match = _REAL.fullmatch(cell)
    if not match or (mark and mark in match[1]):
        return None
    return float(re.sub(r"\D", "", match[1]) + f".{match[2] or 0}{match[3] or ''}")
