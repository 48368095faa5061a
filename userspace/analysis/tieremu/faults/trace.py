# SPDX-License-Identifier: MIT
"""Major faults as they were recorded, whichever tool did it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from statistics import median_low
from typing import NamedTuple

from tieremu.formats.column import Column
from tieremu.result_folder import Run

NS_PER_S = 1_000_000_000


class Interval(NamedTuple):
    length_ns: int
    # None if it was not counted.
    faults: int | None


class Intervals:
    """A list of them that stays small, since a recording can have millions."""

    def __init__(self, intervals: Iterable[Interval] = ()) -> None:
        self._lengths_ns, self._faults = Column(), Column()
        for length_ns, faults in intervals:
            self._lengths_ns.append(length_ns)
            self._faults.append(faults)

    def __iter__(self) -> Iterator[Interval]:
        for length_ns, faults in zip(self._lengths_ns, self._faults):
            yield Interval(int(length_ns or 0), None if faults is None else int(faults))


@dataclass
class Trace:
    name: str
    # One after the other, with no gaps.
    intervals: Intervals = field(default_factory=Intervals)
    warnings: list[str] = field(default_factory=list)
    run: Run | None = None


def to_ns(seconds: float) -> int:
    return round(seconds * NS_PER_S)


def usual_length_ns(lengths_ns: list[int]) -> int:
    """The last interval ends with the program, so it says nothing of the others."""
    return median_low(lengths_ns[:-1] or lengths_ns)
