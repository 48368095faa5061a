# SPDX-License-Identifier: MIT
"""Rows that do not have one cell for each column. sacct quotes nothing, whatever a name holds."""

from __future__ import annotations

import csv
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import combinations_with_replacement, islice

from tieremu.messages import counted
from tieremu.survey.columns import QUOTED_COMMA, Column, text_of
from tieremu.survey.source import Source

# The columns that hold a user's own text, or a list.
_FREE = re.compile(
    r"jobname|\w*comment|constraints|submitline|workdir|std(in|out|err)|extra|wckey|container"
    r"|reason|nodelist|flags|licenses|\w*[tg]res\w*|reservation"
)
LINES_MAX = 200
_TRIES_MAX = 3000


def is_free(name: str) -> bool:
    return bool(_FREE.fullmatch(name))


def is_blank(line: str) -> bool:
    """A comment counts as blank, but another table's header does not."""
    if re.match(r'[\s"]*#', line):
        return not re.search(r"(?i)jobid.{1,4}\w.*state|memtotal", line)
    return not re.search(r"[\w\x80-\xff]", line)


def is_remark(line: str, mark: str) -> bool:
    """A title, or a message of sacct's. But after an error, rows may be missing."""
    text = line.rstrip(mark).strip(' "')
    if text.startswith("sacct: "):
        return not text.startswith(("sacct: error", "sacct: fatal"))
    return mark not in text and text[:1].isalpha()


class Mender:
    """For rows with a delimiter."""

    def __init__(
        self, source: Source, names: list[str], delimiter: str, read: dict[int, Column]
    ) -> None:
        self._source, self._names, self._delimiter, self._read = source, names, delimiter, read
        # Free columns with no wanted one between them are as one.
        gaps = {
            sum(wanted < place for wanted in read): place
            for place, name in enumerate(names)
            if is_free(name) and place not in read
        }
        lists = [place for place in read if names[place] == "nodelist" and delimiter == ","]
        self._holders = sorted([*gaps.values(), *lists])
        ends = [name for name in names if name]
        self._text_at_end = is_free(ends[0]) or is_free(names[-1])

    def _readings(self, cells: list[str]) -> Iterator[tuple[str, ...]]:
        """The wanted cells, for each way to share the surplus among the free columns."""
        surplus = len(cells) - len(self._names)
        # Or the file was joined to one of sacct -p.
        if surplus and not any(cells[-surplus:]):
            yield tuple(cells[place] for place in self._read)
        for holders in combinations_with_replacement(self._holders, surplus):
            firsts = {place: place + bisect_left(holders, place) for place in self._read}
            yield tuple(
                QUOTED_COMMA.join(cells[first : first + holders.count(place) + 1])
                for place, first in firsts.items()
            )

    def _is_valid(self, reading: tuple[str, ...]) -> bool:
        pairs = zip(self._read.values(), reading)
        return not any(column.problem(text_of(cell)) for column, cell in pairs)

    def _unquoted(self, row: str) -> list[str]:
        cells = next(
            csv.reader([row.replace("\n", " ")], delimiter=self._delimiter, skipinitialspace=True)
        )
        return [cell.replace(self._delimiter, QUOTED_COMMA) for cell in cells]

    def _row(self, row: str) -> str | None:
        if '"' in row and len(cells := self._unquoted(row)) == len(self._names):
            return self._delimiter.join(cells)
        cells = row.split(self._delimiter)
        if not 0 <= len(cells) - len(self._names) < _TRIES_MAX:
            return None
        readings = list(islice(self._readings(cells), _TRIES_MAX))
        valid = {reading for reading in set(readings) if self._is_valid(reading)}
        if len(valid) != 1 or len(readings) == _TRIES_MAX:
            return None
        wanted = dict(zip(self._read, valid.pop()))
        if any("\n" in cell for cell in wanted.values()):
            return None
        self._source.log.mended += 1
        return self._delimiter.join(wanted.get(place, "") for place in range(len(self._names)))

    def _is_overflow(self, line: str) -> bool:
        """Whether it is only more of a text that starts or ends a row, and no row cut short."""
        cells = line.split(self._delimiter)
        place, key = next(iter(self._read.items()))
        is_row = place < len(cells) and not key.problem(text_of(cells[place]))
        is_row |= line.startswith("sacct: ")
        return self._text_at_end and len(cells) < len(self._names) and not is_row

    def _joined(self, lines: dict[int, str], number: int) -> list[str]:
        """The line, and those that complete it. Whole rows are not in `lines`, so none is lost."""
        parts, count = [lines[number]], lines[number].count(self._delimiter) + 1
        if not any(map(is_free, self._names[:count])):
            return parts
        while count < len(self._names) and len(parts) < LINES_MAX:
            part = lines.get(number + len(parts))
            if part is None or part.count(self._delimiter) >= len(self._names):
                break
            parts.append(part)
            count += part.count(self._delimiter)
        return parts

    def mend(self, lines: dict[int, str], is_heading: Callable[[str], bool]) -> dict[int, str]:
        """Takes the odd lines by their numbers, and returns the rows that they make."""
        rows, done = {}, 0
        for number, line in lines.items():
            if number < done or is_heading(line):
                continue
            if is_blank(line):
                # A name may start with #.
                if is_free(self._names[0]) and (row := self._row(line)):
                    rows[number] = row
                continue
            parts = self._joined(lines, number)
            if row := self._row("\n".join(parts)):
                rows[number], done = row, number + len(parts)
            elif self._is_overflow(line) or is_remark(line, self._delimiter):
                self._source.stray(number)
            else:
                cells = counted(line.count(self._delimiter) + 1, "cell")
                self._source.bad(
                    number,
                    f"{cells} under {len(self._names)} headings, so it is cut off, or a text in it "
                    "holds the delimiter; mend it",
                )
        return rows
