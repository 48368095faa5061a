# SPDX-License-Identifier: MIT
"""Picks the major faults out of a perf stat file."""

from __future__ import annotations

import math
import re
from bisect import bisect
from collections.abc import Iterator
from typing import NamedTuple

from tieremu.faults.trace import Interval, Intervals, Trace, to_ns, usual_length_ns
from tieremu.formats.lines import about_lines
from tieremu.formats.perf_stat import Block, PerfFile
from tieremu.messages import Failure

RECORD = "record with 'perf stat -I 1000 -e major-faults'"

# By its name, its name in libpfm, or its number; bare, or with terms between slashes.
_NAME = r"(?:major[-_]faults|(?:perf::)?perf_count_sw_page_faults_maj)"
_EVENT = re.compile(
    rf"(?:{_NAME}(?:/[^/]*/|:|\b)|(?:\w+/{_NAME}|software/config=(?:0x)?0*6)(?:,[^/]*)?/)"
    # Under -x, the cgroup of -G follows the event.
    r"(?P<modifiers>[a-z]*)(?:.\[\w+\])?(?:[,;\t|](?P<cgroup>.*))?",
    re.IGNORECASE,
)
_ANY_FAULTS = re.compile(r"faults", re.IGNORECASE)
_THREAD = re.compile(r".+-\d+")
_USER, _KERNEL, _BOTH = "u", "k", "uk"
# A fault takes a CPU over 1 us, and Linux has at most 8,192 CPUs.
_FAULTS_PER_NS_MAX = 10


class _Event(NamedTuple):
    modes: str
    cgroup: str


def _event(name: str) -> _Event | None:
    match = _EVENT.fullmatch(name)
    if not match:
        return None
    modes = "".join(mode for mode in _BOTH if mode in match["modifiers"].lower())
    return _Event(modes or _BOTH, match["cgroup"] or "")


def _pick_events(file: PerfFile, trace: Trace) -> set[str]:
    """Returns the names to sum, so that a fault which was counted under two is summed once."""
    names = dict.fromkeys(source.event for source in file.sources)
    events = {name: event for name in names if (event := _event(name))}
    if not events:
        others = [name for name in names if _ANY_FAULTS.search(name)]
        aside = f" ('{others[0]}' is another count)" if others else ""
        raise Failure(f"no major-faults event{aside}; {RECORD}")
    live = {source.event for source in file.live}
    picked = {event: name for name, event in reversed(events.items()) if name in live}
    if not picked:
        supported = any(s.event in events for s in file.sources.keys() - file.unsupported)
        raise Failure(
            f"{next(iter(events))} is <not {'counted' if supported else 'supported'}> in every "
            "interval; check that the program ran while perf watched it, and record again"
        )
    if all(event.modes == _KERNEL for event in picked):
        trace.warnings.append(f"only faults in kernel mode were counted; {RECORD}")
    return {
        name
        for event, name in picked.items()
        if event.modes == _BOTH or _Event(_BOTH, event.cgroup) not in picked
    }


def _faults(block: Block, live: set[tuple[str, str]], needed: set[tuple[str, str]]) -> int | None:
    values = {
        (source.place, source.event): value
        for source, value in block.counts
        if value is not None and (source.place, source.event) in live
    }
    total = math.ceil(sum(values.values()))
    # One fault anywhere settles an interval. To be quiet, it must have been counted everywhere.
    return total if total or (values and needed <= values.keys()) else None


def _check_times(file: PerfFile) -> None:
    if all(time_s is None for time_s in file.times_s):
        raise Failure(f"it has totals and no intervals; {RECORD}")
    times = iter(file.times_s)
    before = next(times)
    for line, time_s in zip(file.first_lines[1:], times):
        if before is None or time_s is None or time_s <= before:
            raise Failure(
                f"line {line}: the time starts again, so this is another run; "
                "give each run a file of its own, with its lines in perf's order"
            )
        before = time_s


def _intervals(file: PerfFile, events: set[str], wrapped: list[int]) -> Iterator[Interval]:
    live = {(source.place, source.event) for source in file.live if source.event in events}
    # perf counts a thread only while it runs, and one that did not run took no fault.
    needed = {(place, event) for place, event in live if not _THREAD.fullmatch(place)}

    # In the tail of a longer file, the first interval has no known length.
    usual = usual_length_ns([to_ns(length_s) for length_s in file.lengths_s if length_s] or [0])
    previous_line = 0
    for block in file:
        length = to_ns(block.length_s) if block.length_s is not None else usual
        skipped = bisect(file.unread_lines, previous_line) < bisect(
            file.unread_lines, block.first_line
        )
        # The time of a line that could not be read must not pass to the count after it.
        if skipped and 2 * length > 3 * usual:
            yield Interval(length - usual, None)
            length = usual
        faults = _faults(block, live, needed)
        if faults and faults > _FAULTS_PER_NS_MAX * max(length, 10**9):
            wrapped.append(block.first_line)
            faults = None
        yield Interval(length, faults)
        previous_line = block.first_line


def convert(name: str, file: PerfFile) -> Trace:
    trace = Trace(name)
    events = _pick_events(file, trace)
    _check_times(file)
    trace.warnings += file.warnings
    wrapped: list[int] = []
    trace.intervals = Intervals(_intervals(file, events, wrapped))
    trace.warnings += about_lines(wrapped, "no machine takes so many faults; taken as missing")
    return trace
