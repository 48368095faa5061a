# SPDX-License-Identifier: MIT
"""sacct's two layouts: with a delimiter, and in fixed widths."""

from __future__ import annotations

from bisect import bisect_right
from contextlib import suppress
from itertools import accumulate
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from tieremu.survey import mending
from tieremu.survey.columns import WORD, Column
from tieremu.survey.header import Header
from tieremu.survey.records import Array
from tieremu.survey.source import Source

# Takes the place of a delimiter of several bytes.
_ONE_BYTE = "\x1e"


class Block(NamedTuple):
    # Of each row.
    numbers: Array
    lines: list[str]
    # By the column's place.
    cells: dict[int, Array]


class Delimited:
    def __init__(self, source: Source, header: Header, wanted: dict[int, Column]) -> None:
        self._header, self._wanted = header, wanted
        self.mark = header.delimiter if len(header.delimiter) == 1 else _ONE_BYTE
        self._mender = mending.Mender(source, header.names, self.mark, wanted)
        # Narrow columns are read sooner, so each grows only as its cells need.
        self._widths = {place: WORD for place, column in wanted.items() if column.width}

    def lines(self, text: str) -> list[str]:
        if self.mark == " ":
            text = text.replace("CANCELLED by ", "CANCELLED_by_")
            text = text.replace("None assigned", "None_assigned")
        lines = text.replace(self._header.delimiter, self.mark).split("\n")[:-1]
        padding = self._header.padding
        return [line.rstrip(padding) for line in lines] if padding else lines

    def is_whole(self, line: str) -> bool:
        return line.count(self.mark) == len(self._header.names) - 1 and bool(line)

    def cell(self, line: str, place: int) -> str:
        return line.split(self.mark)[place]

    def last_place(self, line: str) -> int:
        return line.count(self.mark)

    def _cells(self, lines: list[str]) -> dict[int, Array]:
        """Raises ValueError if a line has too few cells, or too many."""
        types = ["O" if place in self._wanted else "S1" for place in range(len(self._header.names))]
        for place, width in self._widths.items():
            types[place] = f"S{width}"
        fields = [(str(place), name) for place, name in enumerate(types)]
        table = np.loadtxt(lines, fields, None, self.mark, ndmin=1, max_rows=len(lines))
        cells = {place: table[str(place)].copy() for place in self._wanted}
        too_narrow = {
            place: width + WORD
            for place, width in self._widths.items()
            if width < self._wanted[place].width
            and cells[place].view(np.uint8)[width - 1 :: width].any()
        }
        self._widths.update(too_narrow)
        return self._cells(lines) if too_narrow else cells

    def split(self, lines: list[str], first: int) -> Block | None:
        if all(lines):
            with suppress(ValueError):
                return Block(np.arange(first, first + len(lines)), lines, self._cells(lines))
        rows = dict(enumerate(lines, first))
        odd = {number: line for number, line in rows.items() if not self.is_whole(line)}
        mended = self._mender.mend(odd, self._header.is_repeated_by)
        rows.update(mended)
        numbers = [number for number in rows if number in mended or number not in odd]
        lines = [rows[number] for number in numbers]
        return Block(np.array(numbers), lines, self._cells(lines)) if lines else None


class FixedWidths:
    mark = "  "

    def __init__(self, source: Source, header: Header, wanted: dict[int, Column]) -> None:
        self._source, self._names, self._wanted = source, header.names, wanted
        # Where each column starts, and then the length of a line.
        self._offsets = [0, *accumulate(width + 1 for width in header.widths)]
        self._gaps = itemgetter(*(offset - 1 for offset in self._offsets[1:]))

    def lines(self, text: str) -> list[str]:
        return text.split("\n")[:-1]

    def is_whole(self, line: str) -> bool:
        return len(line) >= self._offsets[-1] - 1

    def cell(self, line: str, place: int) -> str:
        return line[self._offsets[place] : self._offsets[place + 1] - 1]

    def last_place(self, line: str) -> int:
        return bisect_right(self._offsets, len(line)) - 1

    def _rejoin(self, lines: list[str], first: int) -> None:
        """A newline in a name leaves short lines, which together are as long as a whole one."""
        if mending.is_free(self._names[self.last_place(lines[first])]):
            row, end = lines[first], first + 1
            while not self.is_whole(row) and end < min(len(lines), first + mending.LINES_MAX):
                row, end = f"{row} {lines[end]}", end + 1
            if self.is_whole(row) and len(row) <= self._offsets[-1]:
                lines[first:end] = [row, *[""] * (end - first - 1)]
                self._source.log.mended += 1

    def _cells(self, lines: list[str], place: int) -> Array:
        low, high = self._offsets[place], self._offsets[place + 1] - 1
        cells = [line[low:high].strip(" ") for line in lines]
        if not (width := min(self._wanted[place].width, -(-(high - low) // WORD) * WORD)):
            return np.array(cells, object)
        return np.array("\n".join(cells).encode("latin-1").split(b"\n"), f"S{width}")

    def split(self, lines: list[str], first: int) -> Block | None:
        full, rows = self._offsets[-1], []
        spaces = self._gaps(" " * full)
        for row, line in enumerate(lines):
            if line and not self.is_whole(line):
                self._rejoin(lines, row)
            # An editor may have trimmed the line.
            if line and len(lines[row]) <= full and self._gaps(lines[row].ljust(full)) == spaces:
                rows.append(row)
            elif mending.is_remark(line, self.mark):
                self._source.stray(first + row)
            elif not mending.is_blank(line):
                problem = "it is not aligned with the columns; run sacct with -P"
                self._source.bad(first + row, problem)
        lines = [lines[row] for row in rows]
        cells = {place: self._cells(lines, place) for place in self._wanted}
        return Block(first + np.array(rows), lines, cells) if rows else None
