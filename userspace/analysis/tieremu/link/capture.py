# SPDX-License-Identifier: MIT
"""What every reader returns."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from tieremu.formats.column import Column
from tieremu.formats.lines import about_lines
from tieremu.link.interval import Interval, Key, add_sums
from tieremu.link.screen import screen

# In a column: this interval has no such figure. That differs from a missing one, which is None.
_ABSENT = -1


@dataclass
class Capture:
    """A sequence of intervals. They are kept by column, since a day has tens of thousands."""

    tool: str
    # Why the file would lack IN, OUT, LOCAL or REMOTE.
    reasons: dict[str, str] = field(default_factory=dict)
    # The figures that could not be true in some interval, and why.
    blanked: dict[str, str] = field(default_factory=dict)
    basis: str = "counted"
    unsupported_events: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    lengths_s: Column = field(default_factory=Column)
    interval_reasons: list[str] = field(default_factory=list)
    _times: list[str | None] = field(default_factory=list)
    _elapsed_s: Column = field(default_factory=Column)
    _columns: dict[Key, Column] = field(default_factory=dict)

    def add(self, interval: Interval, longest_s: float | None = None) -> None:
        """An interval of unknown length may come with the most that it can have lasted."""
        values = interval.values
        add_sums(values)
        self.blanked.update(screen(self.tool, interval, interval.length_s or longest_s))
        if not values.keys() <= self._columns.keys():
            new = (key for key in values if key not in self._columns)
            self._columns.update({key: Column(len(self), _ABSENT) for key in new})
        for key, column in self._columns.items():
            column.append(values.get(key, _ABSENT))
        self.lengths_s.append(interval.length_s)
        self._elapsed_s.append(interval.elapsed_s)
        self._times.append(interval.time)
        self.interval_reasons.append(interval.reason)

    def __len__(self) -> int:
        return len(self._times)

    def __iter__(self) -> Iterator[Interval]:
        for time, elapsed_s, length_s, reason, *row in zip(
            self._times,
            self._elapsed_s,
            self.lengths_s,
            self.interval_reasons,
            *self._columns.values(),
        ):
            values = {key: value for key, value in zip(self._columns, row) if value != _ABSENT}
            yield Interval(values, time, elapsed_s, length_s, reason)

    def figures(self) -> list[Key]:
        return list(self._columns)

    def samples(self, key: Key) -> Iterator[tuple[float, float | None]]:
        """Yields each value that there is, with the length of its interval."""
        for value, length_s in zip(self._columns[key], self.lengths_s):
            if value is not None and value != _ABSENT:
                yield value, length_s

    def series(self, name: str) -> list[float | None]:
        """Returns the system's value in each interval."""
        if Key(name) not in self._columns:
            return [None] * len(self)
        return [None if value == _ABSENT else value for value in self._columns[Key(name)]]

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)

    def warn_of_lines(self, numbers: list[int], problem: str) -> None:
        for message in about_lines(numbers, problem):
            self.warn(message)
