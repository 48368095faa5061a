# SPDX-License-Identifier: MIT
"""Splits a table into cells, a block of lines at a time."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from tieremu.formats.text import column_name
from tieremu.survey import mending
from tieremu.survey.columns import BAD, WIDTH_MAX, Array, Cells, Column, Values
from tieremu.survey.header import Header
from tieremu.survey.source import Source

_NEWLINE, _SPACE = ord("\n"), ord(" ")
# Takes the place of a delimiter of several bytes.
_ONE_BYTE = b"\x1e"
ALL = slice(None)


class Block(NamedTuple):
    data: bytes
    # Of each row: its line's number, and where the line starts.
    lines: Array
    starts: Array
    # Where the cells of a column start and end, in the rows that are asked for.
    span: Callable[[int, Array | slice], tuple[Array, Array]]

    def line(self, row: int) -> bytes:
        return self.data[self.starts[row] : self.data.index(b"\n", self.starts[row])]


def _padded(text: bytes) -> tuple[bytes, Array]:
    """With a newline before the first line too."""
    data = b"\n" + text + bytes(WIDTH_MAX)
    return data, np.frombuffer(data, np.uint8)[:-WIDTH_MAX]


def _replaced(data: bytes, newlines: Array, lines: dict[int, bytes]) -> bytes:
    """The text that `data` was made of, with the lines of these indexes replaced."""
    parts, done = [], 1
    for index, line in sorted(lines.items()):
        parts += [data[done : newlines[index] + 1], line]
        done = newlines[index + 1]
    return b"".join([*parts, data[done:-WIDTH_MAX]])


class Table:
    def __init__(self, source: Source, header: Header, columns: dict[str, Column]) -> None:
        """`columns` are by their headings. The first is the one that every row must have."""
        self.source, self._header, self._columns = source, header, columns
        self._places = {name: header.names.index(column_name(name)) for name in columns}
        self._delimiter = header.delimiter.encode("latin-1")
        self._mark = self._delimiter if len(self._delimiter) == 1 else _ONE_BYTE
        read = {self._places[name]: column for name, column in columns.items()}
        self._mender = mending.Mender(source, header.names, self._mark, read)
        # Where each column starts, if they have fixed widths, and then the length of a line.
        self._offsets = [0, *accumulate(width + 1 for width in header.widths)]

    def is_heading(self, line: bytes) -> bool:
        """Where files were joined, the header comes again."""
        words = re.sub(rb"\([^)]*\)|\.value", b"", line.removeprefix(b"\xef\xbb\xbf")).decode(
            "latin-1"
        )
        return column_name(words) == "".join(self._header.names)

    def _delimited(self, text: bytes, first: int, mend: bool = True) -> Block:
        data, body = _padded(text)
        marks = np.flatnonzero((body == self._mark[0]) | (body == _NEWLINE))
        breaks = np.flatnonzero(body.take(marks) == _NEWLINE)
        is_whole = np.diff(breaks) == len(self._header.names)
        if mend and not is_whole.all():
            newlines = marks[breaks]
            odd = {
                first + index: data[newlines[index] + 1 : newlines[index + 1]]
                for index in np.flatnonzero(~is_whole).tolist()
            }
            if rows := self._mender.mend(odd, self.is_heading):
                lines = {number - first: row for number, row in rows.items()}
                return self._delimited(_replaced(data, newlines, lines), first, mend=False)
        whole = np.flatnonzero(is_whole)
        before = breaks[whole]

        def span(place: int, rows: Array | slice) -> tuple[Array, Array]:
            return marks[place:].take(before[rows]) + 1, marks[place + 1 :].take(before[rows])

        return Block(data, first + whole, marks.take(before) + 1, span)

    def _rejoined(self, data: bytes, newlines: Array) -> dict[int, bytes]:
        """A newline in a name leaves short lines, which together are as long as a whole one."""
        lengths, full = np.diff(newlines) - 1, self._offsets[-1]
        free = np.array([*map(mending.is_free, self._header.names), False])
        ends_in = np.searchsorted(self._offsets, lengths, side="right") - 1
        lines: dict[int, bytes] = {}
        for index in np.flatnonzero(free[ends_in] & (lengths < full - 1)).tolist():
            start = newlines[index] + 1
            after = int(newlines.searchsorted(start + full - 1))
            if index not in lines and after < len(newlines) and newlines[after] <= start + full:
                lines.update(dict.fromkeys(range(index, after), b""))
                lines[index] = data[start : newlines[after]].replace(b"\n", b" ")
                self.source.log.mended += 1
        return lines

    def _fixed(self, text: bytes, first: int) -> Block:
        data, body = _padded(text)
        newlines = np.flatnonzero(body == _NEWLINE)
        if lines := self._rejoined(data, newlines):
            data, body = _padded(_replaced(data, newlines, lines))
            newlines = np.flatnonzero(body == _NEWLINE)
        starts, ends = newlines[:-1] + 1, newlines[1:]
        aligned = ends - starts <= self._offsets[-1]
        for offset in self._offsets[1:]:
            # An editor may have trimmed the line before this gap.
            gap = body.take(np.minimum(starts + offset - 1, ends))
            aligned &= (gap == _SPACE) | (gap == _NEWLINE)
        for index in np.flatnonzero(~aligned).tolist():
            if not mending.is_blank(data[starts[index] : ends[index]]):
                self.source.bad(
                    first + index, "it is not aligned with the columns; run sacct with -P"
                )
        whole = np.flatnonzero(aligned & (ends > starts))
        starts, ends = starts[whole], ends[whole]

        def span(place: int, rows: Array | slice) -> tuple[Array, Array]:
            low, high = self._offsets[place], self._offsets[place + 1] - 1
            start, end = starts[rows], ends[rows]
            return np.minimum(start + low, end), np.minimum(start + high, end)

        return Block(data, first + whole, starts, span)

    def _is_complete(self, line: bytes) -> bool:
        if self._delimiter:
            return line.count(self._mark) == len(self._header.names) - 1
        return len(line) >= self._offsets[-1] - 1

    def _cut(self, text: bytes) -> int:
        """Where a block may end without parting the lines of one row."""
        end = len(text)
        for _ in range(mending.LINES_MAX):
            start = text.rfind(b"\n", 0, max(end - 1, 0)) + 1
            if self._is_complete(text[start : end - 1]):
                return end
            end = start
        return len(text)

    def _texts(self) -> Iterator[bytes]:
        held = b""
        for place, text in enumerate(self.source.blocks()):
            if not place:
                text = (text + b"\n").split(b"\n", self._header.last_line)[-1][:-1]
            if len(self._delimiter) > 1:
                text = text.replace(self._delimiter, self._mark)
            elif self._delimiter == b" ":
                text = text.replace(b"CANCELLED by ", b"CANCELLED_by_")
                text = text.replace(b"None assigned", b"None_assigned")
            text = held + text
            cut = self._cut(text)
            held = text[cut:]
            yield text[:cut]
        yield held

    def _check_end(self, block: Block) -> None:
        """With no newline after it, a number may have lost its last digits or its unit."""
        last = np.array([len(block.lines) - 1])
        end = block.starts[-1] + len(block.line(-1))
        for name in self._columns:
            cells = self.cells(block, name, last)
            if cells.ends[0] == end and cells.text(0)[-1:].isdigit():
                self.source.warn(
                    block.lines[-1],
                    f"the file ends in {name} with no newline, so '{cells.text(0)[:40]}' may be "
                    "cut off; check it",
                )

    def blocks(self) -> Iterator[Block]:
        first, block = self._header.last_line + 1, None
        for text in filter(None, self._texts()):
            block = (self._delimited if self._delimiter else self._fixed)(text, first)
            yield block
            first += int(np.count_nonzero(np.frombuffer(text, np.uint8) == _NEWLINE))
        if block and not self.source.ended and first - 1 in block.lines[-1:]:
            self._check_end(block)

    def texts(self, block: Block, name: str, rows: Array) -> list[str]:
        """Of a few rows, in any column. They are empty if there is no such column."""
        if column_name(name) not in self._header.names:
            return [""] * len(rows)
        cells = Cells(block.data, *block.span(self._header.names.index(column_name(name)), rows))
        return [cells.text(row) for row in range(len(rows))]

    def cells(self, block: Block, name: str, rows: Array | slice = ALL) -> Cells:
        return Cells(block.data, *block.span(self._places[name], rows))

    def refuse(self, block: Block, name: str, rows: Array, problem: str | None = None) -> None:
        if len(rows):
            text = self.cells(block, name, rows[:1]).text(0)
            problem = problem or self._columns[name].problem(text) or "is too long; mend it"
            line = int(block.lines[rows[0]])
            self.source.bad(line, f"{name} is '{text[:40]}', which {problem}", len(rows))

    def read(self, block: Block, name: str, rows: Array) -> Values:
        found = self._columns[name].read(self.cells(block, name, rows))
        self.refuse(block, name, rows[found.kinds == BAD])
        return found

    def keys(self, block: Block) -> tuple[Array, Values]:
        """Returns the rows that hold records, and their values in the first column."""
        name, column = next(iter(self._columns.items()))
        found = column.read(self.cells(block, name))
        is_bad = (found.kinds == BAD) | np.isnan(found.values)
        for row in np.flatnonzero(is_bad).tolist():
            if not mending.is_blank(block.line(row)) and not self.is_heading(block.line(row)):
                problem = None if found.kinds[row] == BAD else "is needed; mend it"
                self.refuse(block, name, np.array([row]), problem)
        rows = np.flatnonzero(~is_bad)
        return rows, Values(found.values[rows], found.kinds[rows])
