# SPDX-License-Identifier: MIT
"""A table, a block of rows at a time, and the line of each cell that cannot be read."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from tieremu.formats.text import column_name
from tieremu.survey import mending
from tieremu.survey.columns import BAD, Column, Values, text_of
from tieremu.survey.header import Header
from tieremu.survey.layouts import Block, Delimited, FixedWidths
from tieremu.survey.records import Array
from tieremu.survey.source import Source


class Table:
    def __init__(self, source: Source, header: Header, columns: dict[str, Column]) -> None:
        """`columns` are by their headings. The first is the one that every row must have."""
        self._source, self._header, self._columns = source, header, columns
        self._places = {name: header.names.index(column_name(name)) for name in columns}
        wanted = {self._places[name]: column for name, column in columns.items()}
        self._layout = (Delimited if header.delimiter else FixedWidths)(source, header, wanted)

    def _lines(self) -> Iterator[list[str]]:
        """The lines of one row stay in one block."""
        held: list[str] = []
        for place, text in enumerate(self._source.blocks()):
            lines = held + self._layout.lines(text)[0 if place else self._header.last_line :]
            ends = range(len(lines), max(len(lines) - mending.LINES_MAX, 0), -1)
            cut = next((end for end in ends if self._layout.is_whole(lines[end - 1])), len(lines))
            held = lines[cut:]
            yield lines[:cut]
        yield held

    def _check_end(self, block: Block) -> None:
        """With no newline after it, a number may have lost its last digits or its unit."""
        for name, place in self._places.items():
            text = self.text(block, name, -1)
            if self._layout.last_place(block.lines[-1]) == place and text[-1:].isdigit():
                self._source.warn(
                    block.numbers[-1],
                    f"the file ends in {name} with no newline, so '{text[:40]}' may be cut off; "
                    "check it",
                )

    def blocks(self) -> Iterator[Block]:
        first, last = self._header.last_line + 1, None
        for lines in filter(None, self._lines()):
            if last := self._layout.split(lines, first):
                yield last
            first += len(lines)
        if last and not self._source.ended and last.numbers[-1] == first - 1:
            self._check_end(last)

    def text(self, block: Block, name: str, row: int) -> str:
        """In any column. It is empty if there is no such column."""
        if column_name(name) not in self._header.names:
            return ""
        place = self._header.names.index(column_name(name))
        return text_of(self._layout.cell(block.lines[row], place))

    def cells(self, block: Block, name: str, rows: Array) -> Array:
        cells = block.cells[self._places[name]]
        return cells if len(rows) == len(cells) else cells.take(rows)

    def refuse(self, block: Block, name: str, rows: Array, problem: str | None = None) -> None:
        if len(rows):
            text = self.text(block, name, rows[0])
            problem = problem or self._columns[name].problem(text) or "is too long; mend it"
            line = int(block.numbers[rows[0]])
            self._source.bad(line, f"{name} is '{text[:40]}', which {problem}", len(rows))

    def read(self, block: Block, name: str, rows: Array) -> Values:
        found = self._columns[name].read(self.cells(block, name, rows))
        self.refuse(block, name, rows[found.kinds == BAD])
        return found

    def keys(self, block: Block) -> tuple[Array, Values]:
        """Returns the rows that hold records, and their values in the first column."""
        name, column = next(iter(self._columns.items()))
        found = column.read(block.cells[self._places[name]])
        is_bad = (found.kinds == BAD) | np.isnan(found.values)
        for row in np.flatnonzero(is_bad).tolist():
            line = block.lines[row]
            if mending.is_blank(line) or self._header.is_repeated_by(line):
                continue
            if mending.is_remark(line, self._layout.mark):
                self._source.stray(int(block.numbers[row]))
            else:
                problem = None if found.kinds[row] == BAD else "is needed; mend it"
                self.refuse(block, name, np.array([row]), problem)
        rows = np.flatnonzero(~is_bad)
        return rows, Values(found.values[rows], found.kinds[rows])
