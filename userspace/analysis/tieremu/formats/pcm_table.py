# SPDX-License-Identifier: MIT
"""The table that pcm and pcm-memory share: a row of groups, a row of names, then intervals."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, groupby, islice
from operator import itemgetter
from typing import NamedTuple

from tieremu.formats.lines import Line
from tieremu.formats.text import column_name, decimal_mark, parse_number, split_cells
from tieremu.link.capture import Capture
from tieremu.link.interval import Interval, Key
from tieremu.messages import Failure

HEADER = ("date", "time")
DAY_S = 24 * 3600
_AMOUNT = r"[-+\d.,eE% ]+"
_GROUP = re.compile(r"system|(socket|skt)\d+")
_CLOCK = re.compile(r"(\d\d?):(\d\d):(\d\d(?:[.,]\d{1,9})?) ?([ap]m)?", re.IGNORECASE)
_ROW_START = re.compile(r'\d{4}-\d\d-\d\d("?) *[,;\t|] *"?\d\d:\d\d:\d\d')
_NO_VALUE = ("", "n/a", "nan", "-nan", "-1", "-1.00")


class Field(NamedTuple):
    position: int
    key: Key
    scale: float


@dataclass(eq=False)
class Table:
    """One run of the tool. Files that were joined hold several."""

    groups: list[str]
    names: list[str]
    separator: str
    ends_in_separator: bool
    # They can be read once, and only before the next table is asked for.
    rows: Iterable[Line] = field(default_factory=list)

    def cells(self, line: Line) -> list[str]:
        cells = split_cells(line.text, self.separator)
        # pcm ends a row only when it starts the next, so a program's output lands behind it.
        after = cells[len(self.names) :] if self.ends_in_separator else []
        if after and after[0].lower() not in _NO_VALUE and not re.fullmatch(_AMOUNT, after[0]):
            return [*cells[: len(self.names)], ""]
        return cells

    def fits(self, line: Line, cells: list[str]) -> bool:
        width = len(self.names)
        if not line.ended and self.ends_in_separator and len(cells) <= width:
            return False
        return len(cells) >= width and bool(cells[width - 1]) and not any(cells[width:])


def _new_table(groups: list[str], names: list[str], separator: str) -> Table:
    # What a program printed behind the names has no group, where every column has its own.
    named = groups.index("") if "" in groups else 0
    if named > 2 and not any(groups[named:]) and len(names) > named:
        names = [*names[:named], ""]
    width = max(position for position, name in enumerate(names) if name) + 1
    # Up to release 202009 a group is named at its first column only.
    filled = [""]
    for group in (groups + [""] * width)[:width]:
        filled.append(group or filled[-1])
    return Table(filled[1:], names[:width], separator, len(names) > width)


def _unglued(lines: Iterable[Line], separator: str) -> Iterator[Line]:
    """pcm ends no file with a newline, so a second run's header starts inside a line."""
    for line in lines:
        before, glue, after = line.text.partition(separator + "System" + separator)
        if glue and re.match(r"Date\b|\d{4}-", before):
            yield Line(line.number, before + separator, True)
            yield Line(line.number, "System" + separator + after, line.ended)
        else:
            yield line


def _sorted_lines(lines: Iterable[Line], separator: str) -> Iterator[tuple[Table, Line | None]]:
    """Yields each table with None, and then with each of its rows."""
    table = None
    groups: list[str] = []
    for line in _unglued(lines, separator):
        start = _ROW_START.search(line.text) if table and table.names[0] == "date" else None
        if table and start:
            # Without what a program printed in front of it.
            yield table, line._replace(text=start[1] + line.text[start.start() :])
            continue
        if re.match(r"\W*\d", line.text) and not re.search("(?i)date|system", line.text):
            if table:
                yield table, line
            continue
        names = [column_name(cell) for cell in split_cells(line.text, separator)]
        if set(HEADER) <= set(names):
            if not groups:
                raise Failure(
                    f"line {line.number} has no row of groups (System, Socket 0, ...) above it; "
                    "give a PCM file with both of its header rows"
                )
            table = _new_table(groups, names, separator)
            yield table, None
        elif sum(bool(_GROUP.fullmatch(name)) for name in names) > (len(names) == 1):
            groups = names
        elif table and 2 * len(names) > len(table.names):
            # A spreadsheet may spell the date with the month's name first.
            yield table, line


def tables(lines: Iterable[Line], separator: str) -> Iterator[Table]:
    for table, members in groupby(_sorted_lines(lines, separator), itemgetter(0)):
        table.rows = (line for _, line in members if line)
        yield table


def _second_of_day(cell: str) -> float | None:
    match = _CLOCK.fullmatch(cell)
    if not match:
        return None
    hour = int(match[1])
    if match[4]:
        hour = hour % 12 + (12 if match[4].lower() == "pm" else 0)
    return hour * 3600 + int(match[2]) * 60 + float(match[3].replace(",", "."))


class RowReader:
    """Turns the rows of one table into intervals, and keeps the lines to warn about."""

    def __init__(self, table: Table, capture: Capture) -> None:
        self.table = table
        self.capture = capture
        rows = iter(table.rows)
        first = list(islice(rows, 20))
        self.rows = chain(first, rows)
        self.mark = decimal_mark(cell for line in first for cell in table.cells(line))
        self.date, self.time = map(table.names.index, HEADER)
        self.last_second: float | None = None
        # One of unknown length is judged by its neighbour's, so each waits for the next.
        self.waiting: Interval | None = None
        self.usual_s: float | None = None
        self.ends_short = False
        self.misfits: list[int] = []
        self.bad_numbers: list[int] = []
        self.bad_times: list[int] = []

    def add(self, line: Line, cells: list[str], columns: list[Field]) -> None:
        interval = Interval(time=f"{cells[self.date]} {cells[self.time]}")
        self._set_length(interval, line, cells[self.time])
        for position, key, scale in columns:
            value = parse_number(cells[position], self.mark)
            interval.values[key] = None if value is None else value * scale
            bad = value is None and cells[position].lower() not in _NO_VALUE
            if bad and self.bad_numbers[-1:] != [line.number]:
                self.bad_numbers.append(line.number)
        self.usual_s = interval.length_s or self.usual_s
        self._pass_on()
        self.waiting, self.ends_short = interval, False

    def _pass_on(self) -> None:
        if self.waiting:
            self.capture.add(self.waiting, self.usual_s)

    def drop(self, line: Line, cells: list[str]) -> None:
        # One cell is a program's output, and no interval lies behind it.
        if len(cells) > 1:
            self.last_second = None
        self.ends_short = len(cells) <= len(self.table.names)
        self.misfits.append(line.number)

    def finish(self) -> None:
        self._pass_on()
        warn = self.capture.warn_of_lines
        if self.ends_short:
            warn([self.misfits.pop()], "the last row is cut short; dropped")
        warn(self.misfits, f"not the {len(self.table.names)} cells that the header names; dropped")
        warn(self.bad_numbers, "a cell is not a number; taken as missing")
        warn(self.bad_times, "the time is not HH:MM:SS or does not advance; no rate there")

    def _set_length(self, interval: Interval, line: Line, cell: str) -> None:
        # The time of day is enough, and spares a guess at whether 01/02 is in January.
        second = _second_of_day(cell)
        if second is None:
            self.bad_times.append(line.number)
        elif self.last_second is not None:
            gap = (second - self.last_second) % DAY_S
            if 0 < gap < DAY_S / 2:
                interval.length_s = gap
            else:
                self.bad_times.append(line.number)
        self.last_second = second
