# SPDX-License-Identifier: MIT
"""Sums the counts of a perf stat file by socket, and turns link events into bytes."""

from __future__ import annotations

from collections import Counter
from itertools import islice

from tieremu.formats.perf_row import Source
from tieremu.formats.perf_stat import Block, PerfFile
from tieremu.link.capture import Capture
from tieremu.link.interval import IN, OUT, Interval, Key, whole_sum
from tieremu.link.perf_events import DRS, NCB, LinkEvent, link_event
from tieremu.link.screen import WRAPPED
from tieremu.messages import Failure

# Every interval gets a value for every source, so a file of ever new names must be stopped.
VALUES_MAX = 10_000_000
_VALUES_PER_ROW_MAX = 10

# The sources that each figure is the sum of, with their factors.
_Terms = dict[Key, list[tuple[Source, float]]]


def _live_sources(file: PerfFile, live: set[str], capture: Capture) -> list[Source]:
    """Leaves out the places where an event that works elsewhere was never counted."""
    dead = dict.fromkeys(s for s in file.sources if s not in file.live and s.event in live)
    if dead:
        first = next(iter(dead))
        more = f" (and {len(dead) - 1} more like it)" if len(dead) > 1 else ""
        capture.warn(f"{first.event} was never counted on {first.place}{more}; left out of sums")
    return [source for source in file.sources if source not in dead]


def _link_events(sources: list[Source], live: set[str]) -> dict[tuple[str, str], LinkEvent]:
    """Picks the events to sum, by name and unit, so that data under two names is summed once."""
    found = {(s.event, s.unit): event for s in sources if (event := link_event(s.event, s.unit))}
    picked: dict[tuple[str, str], LinkEvent] = {}
    # Events that worked come first, and among them those that cover all links.
    for name in sorted(found, key=lambda name: (name[0] not in live, found[name].link is not None)):
        if not any(found[name].overlaps(other) for other in picked.values()):
            picked[name] = found[name]
    # One of QPI's two message classes alone would pass for all received data.
    drs, ncb = ({e.link for e in picked.values() if e.message_class == c} for c in (DRS, NCB))
    return {name: event for name, event in picked.items() if drs == ncb or not event.message_class}


def _link_terms(sources: list[Source], events: dict[tuple[str, str], LinkEvent]) -> _Terms:
    terms: _Terms = {}
    for source in sources:
        if event := events.get((source.event, source.unit)):
            key = Key(event.figure, source.socket, "" if event.link is None else "link", event.link)
            terms.setdefault(key, []).append((source, event.scale))
    return terms


def _event_terms(sources: list[Source]) -> _Terms:
    terms: _Terms = {}
    for source in sources:
        for socket in dict.fromkeys((None, source.socket)):
            key = Key(source.event, socket, event_unit=source.unit)
            terms.setdefault(key, []).append((source, 1))
    return terms


def _interval(block: Block, terms: _Terms, reason: str) -> Interval:
    values: dict[Source, float | None] = {}
    for source, count in block.counts:
        values[source] = whole_sum((values[source], count)) if source in values else count
    interval = Interval(elapsed_s=block.time_s, length_s=block.length_s, reason=reason)
    for key, parts in terms.items():
        interval.values[key] = whole_sum(
            None if (value := values.get(source)) is None else value * scale
            for source, scale in parts
        )
    return interval


def _reason(figure: str, sources: list[Source], live: set[str]) -> str:
    events = {
        source.event: event
        for source in sources
        if (event := link_event(source.event, source.unit)) and event.figure == figure
    }
    if not events:
        for source in sources:
            if (event := link_event(source.event, "")) and event.figure == figure:
                return f"perf scaled {source.event} to '{source.unit}', which is no size"
        direction = "received" if figure == IN else "sent"
        return f"the file has no known event for data {direction} on a link"
    if dead := [name for name in events if name not in live]:
        return f"perf did not count {dead[0]}"
    if any(event.message_class for event in events.values()):
        return "received QPI data needs both drs_data and ncb_data, in the same intervals"
    return "no interval has a count for every socket and link"


def convert(file: PerfFile) -> Capture:
    capture = Capture("perf", warnings=list(file.warnings))
    rows = Counter(source for block in islice(file, 1) for source, _ in block.counts)
    if repeated := [source.event for source, number in rows.items() if number > 1]:
        capture.warn(f"{repeated[0]} is repeated in an interval; added up, as --no-merge needs")
    live = {source.event for source in file.live}
    sources = _live_sources(file, live, capture)
    if len(sources) * len(file) > max(VALUES_MAX, _VALUES_PER_ROW_MAX * file.rows):
        raise Failure(
            f"its events keep changing, and pass the limit of {VALUES_MAX} values; split the file"
        )

    terms = {**_link_terms(sources, _link_events(sources, live)), **_event_terms(sources)}
    for block in file:
        reason = WRAPPED if block.first_line in file.wrapped else "perf did not count an event"
        capture.add(_interval(block, terms, reason), file.longest_s.get(block.first_line))
    capture.reasons = {figure: _reason(figure, sources, live) for figure in (IN, OUT)}
    unsupported = (s.event for s in file.sources if s in file.unsupported and s.event not in live)
    capture.unsupported_events = list(dict.fromkeys(unsupported))
    if file.multiplexed:
        capture.basis = "estimated"
        capture.warn("events shared counters, so perf scaled their counts up: they are estimates")
    gaps = (s.event for s in file.sources if s in file.gaps and not link_event(s.event, s.unit))
    if event := next((name for name in gaps if name in live), None):
        capture.warn(f"{event} was not counted in some intervals; its sums leave those out")
    return capture
