# SPDX-License-Identifier: MIT
"""The rows of perf stat, gathered into intervals. Knows nothing of what the events mean."""

from __future__ import annotations

import re
from array import array
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from tieremu.formats.column import Column
from tieremu.formats.lines import Line, about_lines
from tieremu.formats.perf_row import (
    JSON,
    ROW_MAX,
    STAMP,
    TEXT,
    Row,
    Source,
    joined,
    parse_row,
    row_behind_text,
)
from tieremu.formats.text import SEPARATORS

_SAMPLE_LINES = 200
# perf subtracts two readings as unsigned numbers, so a counter that went back gives nearly 2^64.
_WRAPPED = 2**63

_BANNER = re.compile(r"performance counter stats", re.IGNORECASE)
_STARTED = re.compile(r"^\W*started on \w{3} \w{3} |# started on", re.IGNORECASE)
_ELAPSED = re.compile(r"(?<!\d)(\d+[.,]\d+) (?:\+- \S+ )?seconds time elapsed", re.IGNORECASE)
# The user and system times, and a run in the list of --table.
_TIMING = re.compile(r"seconds (?:user|sys)|\d \([-+]\d", re.IGNORECASE)
_LOOKS_LIKE_A_COUNT = re.compile(r'[\s",;|]*(?:\d|<not|S\d|N\d|CPU\d)', re.IGNORECASE)
# A time, a word of perf's own, or the time and the share that an event ran under -x.
_MARK = re.compile(
    r'\d[.,]\d{9}|counter-value|<not [cs]|[,;\t|]"?\d+"?[,;\t|]"?\d{1,3}[.,]\d\d"?(?:[,;\t|]|$)'
)
# A second metric of the line above: perf repeats the time and the place, and no more.
_METRIC_ONLY = re.compile(r"[\d\s.SDCLNPU-]*#|[\d\0.,SDCLNPU-]*\0{4}")
_WORD = re.compile(r'[^\s,;|"]+')


class Block(NamedTuple):
    """One interval of -I, or one whole run without it."""

    first_line: int
    time_s: float | None
    length_s: float | None
    counts: list[tuple[Source, float | None]]


class PerfFile:
    """A sequence of blocks, in a few bytes for each row."""

    def __init__(self) -> None:
        # Each with its number, in the file's order.
        self.sources: dict[Source, int] = {}
        # Those that were ever counted, and those that once were not.
        self.live: set[Source] = set()
        self.gaps: set[Source] = set()
        self.unsupported: set[Source] = set()
        self.multiplexed = False
        self.warnings: list[str] = []
        self.unread_lines: list[int] = []
        # By its first line: a block with a count that wrapped, and the most that one of
        # unknown length can have lasted.
        self.wrapped: set[int] = set()
        self.longest_s: dict[int, float] = {}
        self.times_s, self.lengths_s, self._values = Column(), Column(), Column()
        self.first_lines, self._sizes, self._numbers = array("Q"), array("I"), array("I")

    def __len__(self) -> int:
        return len(self.first_lines)

    @property
    def rows(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Iterator[Block]:
        counts = zip(map(list(self.sources).__getitem__, self._numbers), self._values)
        for line, time_s, length_s, size in zip(
            self.first_lines, self.times_s, self.lengths_s, self._sizes
        ):
            yield Block(line, time_s, length_s, [next(counts) for _ in range(size)])

    def add(self, block: _OpenBlock) -> None:
        self.first_lines.append(block.first_line)
        self.times_s.append(block.time_s)
        self.lengths_s.append(block.length_s)
        self._sizes.append(len(block.rows))
        if block.length_s is None:
            self.longest_s[block.first_line] = max((r.enabled_s for r in block.rows), default=0)
        for row in block.rows:
            value = row.value
            self._numbers.append(self.sources.setdefault(row.source, len(self.sources)))
            (self.gaps if value is None else self.live).add(row.source)
            if value is not None and value >= _WRAPPED:
                self.wrapped.add(block.first_line)
                value = None
            self._values.append(value)
            self.multiplexed |= row.multiplexed
            if not row.supported:
                self.unsupported.add(row.source)


@dataclass
class _OpenBlock:
    first_line: int
    time_s: float | None
    length_s: float | None
    rows: list[Row] = field(default_factory=list)

    def is_start_of(self, whole: _OpenBlock) -> bool:
        """Tells whether it stops early, perhaps inside the name of an event."""
        names, all_names = (
            "\0".join(f"{row.source.place} {row.source.event}" for row in block.rows)
            for block in (self, whole)
        )
        return names != all_names and all_names.startswith(names)


def _find_style(lines: Iterable[Line]) -> str | None:
    """Any amount of the program's own output can come before perf's, and after it."""
    head: list[str] = []
    marked: list[str] = []
    report: list[str] = []
    tail: deque[str] = deque(maxlen=_SAMPLE_LINES)
    for line in lines:
        text = line.text[-ROW_MAX:]
        (head if len(head) < _SAMPLE_LINES else tail).append(text)
        if len(marked) < _SAMPLE_LINES and _MARK.search(text):
            marked.append(text)
        if len(report) < _SAMPLE_LINES and (report or _BANNER.search(line.text)):
            report.append(text)

    def score(style: str) -> int:
        texts = (*head, *marked, *tail)
        rows = (parse_row(text, style) or row_behind_text(text, style) for text in texts)
        if style != TEXT:
            return sum(map(bool, rows))
        # Outside a report, "12 files" is the program's.
        timed = sum(row is not None and row.time_s is not None for row in rows)
        return timed + sum(bool(parse_row(t, TEXT) or row_behind_text(t, TEXT)) for t in report)

    scores = {style: score(style) for style in (TEXT, JSON, *SEPARATORS)}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] else None


class _Reader:
    def __init__(self, style: str) -> None:
        self.style = style
        self.file = PerfFile()
        # The last two. The very last is not in the file yet, since it may prove to be cut short.
        self.recent: deque[_OpenBlock] = deque(maxlen=2)
        # The one that the next row may belong to.
        self.block: _OpenBlock | None = None
        # In text, lines with no time are perf's only between its banner and its elapsed time.
        self.in_report = False
        self.events: set[str] = set()
        # Those of this run. A file may hold several.
        self.intervals = 0
        # Rows with no time, after intervals: the sums of --summary, unless an interval follows.
        self.untimed: list[int] = []
        self.cut: list[int] = []
        self.rounded: list[int] = []
        self.wrapped: list[int] = []

    def feed(self, line: Line) -> None:
        text = line.text[-ROW_MAX:]
        if row := parse_row(line.text, self.style):
            # Other text that ran into an event's name leaves the shape of a row.
            if self._is_new(row) and self._holds_an_event(row.source.event):
                self.file.unread_lines.append(line.number)
            else:
                self._add(line, row)
        elif _STARTED.search(text):
            self.block = None
        elif _BANNER.search(line.text):
            self.in_report = True
            if self.block and self.block.time_s is None:
                self.block = None
        elif elapsed := _ELAPSED.search(text):
            if self.block and self.block.time_s is None:
                self.block.length_s = float(elapsed[1][:30].replace(",", "."))
            self.block, self.in_report = None, False
        elif (row := row_behind_text(line.text, self.style, self.events)) and (
            self.style != TEXT or not self._is_new(row)
        ):
            self._add(line, row)
        elif self._may_be_a_row(text):
            (self.file.unread_lines if line.ended else self.cut).append(line.number)

    def _is_new(self, row: Row) -> bool:
        """A run keeps its events, and one that began inside an interval shows all in the next."""
        if row.source.event in self.events or row.time_s is None or not self.block:
            return False
        return self.intervals + (row.time_s != self.block.time_s) > 2 and row.time_s >= (
            self.block.time_s or 0
        )

    def _holds_an_event(self, name: str) -> bool:
        return name.startswith(tuple(self.events)) or name.endswith(tuple(self.events))

    def _may_be_a_row(self, text: str) -> bool:
        if self.style == JSON:
            return bool(re.search(r'counter-value|"event"|"interval"(?!.*"metric-)', text))
        is_aside = (
            _METRIC_ONLY.match(text) or _TIMING.search(text)
            if self.style == TEXT
            else _METRIC_ONLY.match(joined(text, self.style))
        )
        # A progress bar may be made of #.
        if is_aside and not STAMP.search(text.partition("#")[2]):
            return False
        if _MARK.search(text) or not self.events.isdisjoint(_WORD.findall(text)):
            return True
        among_rows = self.style != TEXT or self.in_report or self.block is not None
        return among_rows and bool(_LOOKS_LIKE_A_COUNT.match(text))

    def _add(self, line: Line, row: Row) -> None:
        before = self.block.time_s if self.block else None
        length = None
        if row.time_s is not None:
            length = row.time_s - (before if before and before < row.time_s else 0)
            if self.untimed and before is not None and before <= row.time_s:
                self.file.unread_lines += self.untimed
            self.untimed.clear()
        elif self.style == TEXT and not self.in_report:
            if row.source.event in self.events:
                self.file.unread_lines.append(line.number)
            return
        elif before is not None:
            self.untimed.append(line.number)
            return
        if not self.block or row.time_s != before:
            if self.recent:
                self.file.add(self.recent[-1])
            self.intervals = 1 if length == row.time_s else self.intervals + 1
            self.block = _OpenBlock(line.number, row.time_s, length)
            self.recent.append(self.block)
        self.events.add(row.source.event)
        if row.rounded:
            self.rounded.append(line.number)
        if row.value is not None and row.value >= _WRAPPED:
            self.wrapped.append(line.number)
        if row.watched:
            self.block.rows.append(row)

    def finish(self, ended: bool) -> PerfFile:
        file, may_be_cut = self.file, False
        if self.recent:
            last = self.recent[-1]
            unfinished = self.in_report and last.time_s is None
            # In the tail of a longer file, the first time is not the length of one interval.
            if len(file) > 1 and (file.times_s[0] or 0) > 1.5 * (file.lengths_s[1] or 0):
                file.lengths_s[0] = None
            if len(file) and (unfinished or last.is_start_of(self.recent[0])):
                self.cut = [last.first_line]
            else:
                # A lone block has no other to be compared with, so it is kept.
                may_be_cut = not len(file) and (unfinished or (not ended and self.block is last))
                file.add(last)
        file.unread_lines.sort()
        file.warnings = [
            *about_lines(self.cut, "cut short from here; dropped"),
            *about_lines(
                file.unread_lines,
                "not a count that perf stat prints, or other text runs into it; skipped "
                "(perf stat -o FILE keeps a program's output apart)",
            ),
            *about_lines(self.rounded, "the count is rounded; use perf's own file"),
            *about_lines(self.wrapped, "the counter wrapped; taken as missing"),
            *["the file does not end as perf ends it, so counts may be missing"] * may_be_cut,
        ]
        return file


def parse(lines: Iterable[Line]) -> PerfFile | None:
    """Goes through the lines twice. Returns None if perf did not write them."""
    style = _find_style(lines)
    if style is None:
        return None
    reader, ended = _Reader(style), True
    for line in lines:
        reader.feed(line)
        ended = line.ended
    return reader.finish(ended)
