# SPDX-License-Identifier: MIT
"""The folder that 'tieremu run --out' writes: run.json and timeline.csv."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from tieremu.formats.lines import Line, decoded
from tieremu.formats.text import column_name, find_separator, parse_number, split_cells
from tieremu.intervals import Estimate
from tieremu.messages import Failure, counted

SCHEMA = 1
RUN_FILE = "run.json"
TIMELINE_FILE = "timeline.csv"
RUN_LIMIT_MIB = 16
TITLE_LINES = 20

# A ratio to less than this could overflow.
_NEGLIGIBLE = 2**-64
_TIME = column_name("time_s")


@dataclass
class Run:
    """run.json. A key is a path, as in 'settings.mode'; one that is absent or null gives None."""

    path: str
    data: dict[str, Any]

    def _get(self, key: str) -> object:
        node: object = self.data
        for name in key.split("."):
            node = node.get(name) if isinstance(node, dict) else None
        return node

    def _damaged(self, key: str, kind: str) -> Failure:
        return Failure(f"{self.path}: {key} is not {kind}; give the file as it was written")

    def _number(self, key: str, value: object) -> float:
        if isinstance(value, bool) or not isinstance(value, (int, float)) or not abs(value) < 2**64:
            raise self._damaged(key, "a number")
        return 0 if 0 < abs(value) < _NEGLIGIBLE else value

    def _list(self, key: str) -> list[object]:
        value = self._get(key) or []
        if isinstance(value, list):
            return value
        raise self._damaged(key, "a list")

    def number(self, key: str) -> float | None:
        value = self._get(key)
        return None if value is None else self._number(key, value)

    def bounded(self, key: str, most: float | None = None) -> float | None:
        value = self.number(key)
        if value is not None and (value < 0 or (most is not None and value > most)):
            raise self._damaged(key, "0 or more" if most is None else f"from 0 to {most:g}")
        return value

    def time_ratio(self, prefix: str = "", pairs: int = 0) -> Estimate | None:
        """Reads the keys time_ratio, low and high."""
        value, low, high = (self.number(prefix + key) for key in ("time_ratio", "low", "high"))
        if value is None:
            return None
        if value <= 0:
            raise self._damaged(f"{prefix}time_ratio", "above 0")
        if low is None or high is None:
            return Estimate(value, None, None, pairs)
        if not low <= value <= high:
            raise self._damaged(f"{prefix}time_ratio", "between its low and its high")
        return Estimate(value, low, high, pairs)

    def numbers(self, key: str) -> list[float]:
        return [self._number(f"a member of {key}", item) for item in self._list(key)]

    def flag(self, key: str) -> bool | None:
        value = self._get(key)
        if value is None or isinstance(value, bool):
            return value
        raise self._damaged(key, "true or false")

    def members(self, key: str) -> list[Run]:
        """Returns a list of objects, such as the phases, to be read in the same way."""
        items = self._list(key)
        found = [Run(self.path, item) for item in items if isinstance(item, dict)]
        if len(found) < len(items):
            raise self._damaged(key, "a list of objects")
        return found

    def text(self, key: str) -> str | None:
        value = self._get(key)
        if value is None or isinstance(value, str):
            return value
        raise self._damaged(key, "text")

    def texts(self, key: str) -> list[str]:
        value = self._get(key) or []
        if isinstance(value, list) and all(isinstance(item, str) for item in value):
            return value
        raise self._damaged(key, "a list of texts")

    @property
    def finished(self) -> bool:
        return self.text("state") == "finished"


class Sample(NamedTuple):
    line: int
    time_s: float
    # None where the recorder could not have it.
    value: float | None


def _refusal(line: Line, cause: str) -> Failure:
    return Failure(f"line {line.number}: {cause}; give the file as it was written")


@dataclass
class Timeline:
    """Any of the recorder's tables. Its rows are read as a stream, and only once."""

    names: list[str]
    separator: str
    lines: Iterator[Line]
    # A last row that was cut short, and dropped.
    cut_line: int | None = None

    def has(self, name: str) -> bool:
        return column_name(name) in self.names

    def rows(self) -> Iterator[tuple[Line, list[str]]]:
        for line in self.lines:
            cells = split_cells(line.text, self.separator)
            # A copy of a run that is still going may end inside a row.
            if not line.ended and len(cells) < len(self.names):
                self.cut_line = line.number
            elif len(cells) != len(self.names):
                cause = f"{counted(len(cells), 'cell')} under {len(self.names)} headings"
                raise _refusal(line, cause)
            else:
                yield line, cells

    def series(self, name: str) -> Iterator[Sample]:
        """Yields a column of whole numbers, with the time of each."""
        when, place = self.names.index(_TIME), self.names.index(column_name(name))
        mark, before = None, 0.0
        for line, cells in self.rows():
            # Times have three decimals, so the mark in 1,500 is a decimal one. A time has no other
            # mark until it reaches 1000 s.
            mark = mark or next((char for char in cells[when] if char in ".,"), None)
            time_s, value = parse_number(cells[when], mark), parse_number(cells[place])
            if time_s is None:
                raise _refusal(line, f"time_s is '{cells[when][:40]}', which is no number")
            if value is None and cells[place]:
                raise _refusal(line, f"{name} is '{cells[place][:40]}', which is no number")
            if time_s < before:
                raise _refusal(line, "time_s goes backward")
            before = time_s
            yield Sample(line.number, time_s, value)


def folder_of(path: str) -> str | None:
    """Returns the result folder that a path stands for: itself, or the folder of such a file."""
    if os.path.isdir(path):
        return path
    folder, name = os.path.split(path)
    if name == RUN_FILE or (
        name == TIMELINE_FILE and os.path.lexists(os.path.join(folder, RUN_FILE))
    ):
        return folder or os.curdir
    return None


def read_run(folder: str) -> Run:
    path = os.path.join(folder, RUN_FILE)
    if not os.path.lexists(path):
        raise Failure(f"{folder}: no {RUN_FILE} here; name a folder that 'tieremu run --out' wrote")
    return read_result(path)


def read_result(path: str) -> Run:
    try:
        with open(path, "rb") as raw, decoded(raw) as file:
            text = file.read((RUN_LIMIT_MIB << 20) + 1)
        if len(text) > RUN_LIMIT_MIB << 20:
            raise Failure(
                f"{path}: larger than the limit of {RUN_LIMIT_MIB} MiB; "
                "give the file as it was written"
            )
        data = json.loads(text)
    except OSError as error:
        raise Failure(f"{path}: {error.strerror}; name a file that you can read") from error
    except (ValueError, RecursionError) as error:
        raise Failure(f"{path}: not valid JSON; give the file as it was written") from error
    run = Run(path, data if isinstance(data, dict) else {})
    schema = run.number("schema")
    if schema is None:
        raise Failure(f"{path}: it has no schema; name a folder that 'tieremu run --out' wrote")
    if schema > SCHEMA:
        raise Failure(f"{path}: schema {schema} is newer than {SCHEMA}; use a newer tieremu")
    return run


def find_timeline(lines: Iterable[Line]) -> Timeline | None:
    """Returns None if no header names time_s. A spreadsheet may have put a title above it."""
    rest = iter(lines)
    for line in islice(rest, TITLE_LINES):
        if separator := find_separator(line.text, (_TIME,)):
            names = [column_name(cell) for cell in split_cells(line.text, separator)]
            if len(names) > 1:
                return Timeline(names, separator, rest)
    return None
