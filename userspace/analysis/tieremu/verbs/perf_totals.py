# SPDX-License-Identifier: MIT
"""Reads a file of 'perf stat' for 'tieremu predict', and prints each event's total as JSON."""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from statistics import fmean

from tieremu.formats import perf_stat
from tieremu.formats.lines import Lines, open_lines
from tieremu.formats.perf_stat import PerfFile
from tieremu.messages import Failure

# cpu/NAME/u, cpu_core/NAME/ and NAME:u are all NAME.
_EVENT = re.compile(r"(?:cpu\w*/)?(?P<name>[^/:]*)(?:[/:](?P<modifiers>\w*))?.*")
_SECONDS = re.compile(r"(\d{1,20}[.,]\d+) seconds (user|sys)", re.IGNORECASE)
_CLOCKS = ("task-clock", "cpu-clock")
# perf gives these whether the program runs or not.
_TIMES = ("duration_time", "user_time", "system_time")
_UTILIZED = re.compile(
    r"(\d{1,9}[.,]\d{1,9})\W{1,9}(?:metric-unit\W{1,9})?CPUs.utilized", re.IGNORECASE
)
# What perf rounds to nothing.
_LEAST_UTILIZED = 0.0005


def _totals(file: PerfFile) -> dict[str, float | None]:
    """An event that is listed twice gives its mean, and intervals with no turn get the others'."""
    sums = {source.event: 0.0 for source in file.sources}
    turns: Counter[str] = Counter()
    chances: Counter[str] = Counter()
    for block in file:
        # Where no event had a turn, the program slept.
        awake = {s.place for s, n in block.counts if n is not None and s.event not in _TIMES}
        cells: dict[tuple[str, str], list[float]] = defaultdict(list)
        for source, value in block.counts:
            if source.place in awake or source.event in _TIMES:
                cells[source.event, source.place] += [] if value is None else [value]
        for (event, _), known in cells.items():
            sums[event] += fmean(known or [0])
            turns[event] += bool(known)
            chances[event] += 1
    return {e: total * (chances[e] / turns[e]) if turns[e] else None for e, total in sums.items()}


def _one_run(lines: Lines) -> PerfFile:
    file = perf_stat.parse(lines)
    if file is None:
        raise Failure(
            "it has no counts; give the output of 'perf stat': as text, with -j, or with -x and "
            "a comma, a semicolon, a tab or a bar"
        )
    times = list(file.times_s)
    runs = 1 + sum(a is None or b is None or b < a for a, b in zip(times, times[1:]))
    # Under -x, nothing stands between two runs, but each has its clock.
    clocks = Counter((s.event, s.place) for b in file if not b.length_s for s, _ in b.counts)
    runs *= max((n for (event, _), n in clocks.items() if event.startswith(_CLOCKS)), default=1)
    if runs > 1:
        raise Failure(f"it holds {runs} runs; give each a file of its own")
    return file


def _decimal(text: str) -> float:
    return float(text.replace(",", "."))


def _elapsed_s(lines: Lines, file: PerfFile, clock_s: float) -> float | None:
    """Under -x and -j, only the clock's metric tells it."""
    if elapsed_s := sum(length_s or 0 for length_s in file.lengths_s):
        return float(elapsed_s)
    found = next(filter(None, (_UTILIZED.search(line.text) for line in lines)), None)
    return clock_s / max(_decimal(found[1]), _LEAST_UTILIZED) if found and clock_s else None


def _read(lines: Lines) -> dict[str, object]:
    file = _one_run(lines)
    counts: dict[str, float | None] = {}
    modes = set()
    for event, total in _totals(file).items():
        parts = _EVENT.fullmatch(event.lower())
        if parts and counts.get(parts["name"]) is None:
            counts[parts["name"]] = total
            modes |= {parts["modifiers"] or ""} if parts["name"].endswith("cycles") else set()
    found = filter(None, (_SECONDS.search(line.text) for line in lines))
    seconds = {match[2].lower(): _decimal(match[1]) for match in found}
    in_ms = any(source.unit == "msec" for source in file.sources)
    clock_s = next(filter(None, map(counts.get, _CLOCKS)), 0) / (1e3 if in_ms else 1e9)
    return {
        "counts": counts,
        "user_only": bool(modes) and all("u" in mode and "k" not in mode for mode in modes),
        "user_s": seconds.get("user"),
        "cpu_s": sum(seconds.values()) or clock_s or None,
        "elapsed_s": _elapsed_s(lines, file, clock_s),
        "warnings": file.warnings,
    }


def main(argv: list[str]) -> None:
    (path,) = argv
    try:
        with open_lines(path) as lines:
            totals = _read(lines)
    except Failure as failure:
        raise Failure(f"{path}: {failure}") from failure
    print(json.dumps(totals))
