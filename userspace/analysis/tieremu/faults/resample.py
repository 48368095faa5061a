# SPDX-License-Identifier: MIT
"""Turns intervals of any length into seconds, and splits none that is a second or shorter."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from tieremu.faults.trace import NS_PER_S, Interval, Intervals, usual_length_ns
from tieremu.messages import Failure

LIMIT_DAYS = 30
# How far the usual interval may be from the one that was asked for, and one from the usual.
_DRIFT = 0.05
_JITTER = 0.10


class _Grid(NamedTuple):
    """A clock whose ticks fit both a second and the usual interval exactly."""

    ticks_per_s: int
    # The usual interval, or 0 if it neither divides a second nor is a number of them.
    step: int


@dataclass
class Seconds:
    # Faults in each second; None if none was seen and some of the second was not counted.
    faults: list[int | None]
    # At least this many seconds had a fault, wherever in a long interval its faults fell.
    fewest_faulting: int
    interval_ns: int
    # Whether that divides a second, or is a number of them.
    fits: bool


def _grid(usual_ns: int) -> _Grid:
    parts = round(NS_PER_S / usual_ns) if 0 < usual_ns < NS_PER_S else 1
    step = max(round(usual_ns / NS_PER_S), 1) * NS_PER_S
    if abs(usual_ns * parts - step) <= _DRIFT * step:
        return _Grid(parts * NS_PER_S, step)
    return _Grid(NS_PER_S, 0)


def _spans(intervals: Iterable[Interval], grid: _Grid) -> Iterator[tuple[range, int | None]]:
    """Yields each count with its seconds: those whose middle it holds, else the one it is in.

    perf sleeps for an interval after each reading, so its times drift, by whole seconds in a long
    run. Each interval of about the usual length therefore ends on the grid.
    """
    second, start = grid.ticks_per_s, 0
    slack = int(second * _JITTER)
    for interval in intervals:
        length = interval.length_ns * second // NS_PER_S
        end = start + length
        if grid.step and abs(length - grid.step) <= _JITTER * min(grid.step, second):
            unit = min(grid.step, second)
            end = (start + grid.step + unit // 2) // unit * unit
        own = max((start + end - 1) // (2 * second), 0)
        span = range((start + second // 2) // second, (end + second // 2) // second)
        if interval.faults is None and end - start > 2 * slack:
            # No second that a gap reaches well into may pass for a quiet one.
            span = range((start + slack) // second, (end - slack) // second + 1)
        yield span or range(own, own + 1), interval.faults
        start = end


def resample(intervals: Intervals) -> Seconds:
    lengths = [interval.length_ns for interval in intervals]
    if sum(lengths) > LIMIT_DAYS * 86400 * NS_PER_S:
        raise Failure(f"it covers more than the limit of {LIMIT_DAYS} days; give a part of it")
    usual_ns = usual_length_ns(lengths)
    grid = _grid(usual_ns)
    fits = bool(grid.step) or len(lengths) == 1
    del lengths
    totals: list[int] = []
    uncounted: set[int] = set()
    fewest, faulting_until = 0, 0
    for span, faults in _spans(intervals, grid):
        totals += [0] * (span.stop - len(totals))
        if faults is None:
            uncounted.update(span)
        elif faults:
            # Evenly, and in whole faults: three of them cannot fill ten seconds.
            each, rest = divmod(faults, len(span))
            for place, second in enumerate(span):
                totals[second] += each + (place < rest)
            if span.start >= faulting_until:
                fewest, faulting_until = fewest + 1, span.stop
    return Seconds(
        [None if not total and n in uncounted else total for n, total in enumerate(totals)],
        fewest,
        usual_ns,
        fits,
    )
