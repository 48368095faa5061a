# SPDX-License-Identifier: MIT
"""Finds out which tool wrote a file, and reads it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from itertools import chain, islice

from tieremu.formats import pcm, pcm_memory, pcm_numa, pcm_table, perf_stat
from tieremu.formats.lines import Lines, open_lines
from tieremu.formats.text import find_separator
from tieremu.link import from_perf
from tieremu.link.capture import Capture
from tieremu.link.interval import IN, LOCAL, OUT, REMOTE
from tieremu.messages import Failure

# The collector's raw output in a folder that the recorder wrote.
CAPTURE_FILE = "link.csv"

_PCM_HEADER = re.compile(r"\bdate\b|dram.?accesses")
_NEAR_MISSES = {
    r'"counter-value"': "perf's JSON has been laid out anew; give it as perf wrote it",
    r"Performance counter stats|# started on": (
        "no counts of perf found; see its messages, and record with -x ';' and no --metric-only"
    ),
    r"(Performance|Processor) Counter Monitor|Core \(SKT\)|Mem Read \(MB/s\) *:": (
        "these are PCM's messages or its text mode; give the file that -csv=FILE writes"
    ),
    r"DRAM accesses": (
        "pcm-numa's header must name Core, Local DRAM accesses and Remote DRAM accesses; "
        "give the file as it was written"
    ),
    r"SKT\d|Total[UQ]PI|System\W+(System|Socket)": (
        "PCM's second header row must name Date and Time; give the file as it was written"
    ),
}


def _read_tables(tables: Iterator[pcm_table.Table]) -> Capture:
    first = next(tables)
    is_memory = pcm_memory.recognises(first)

    def alike() -> Iterator[pcm_table.Table]:
        for table in chain([first], tables):
            if pcm_memory.recognises(table) != is_memory:
                raise Failure("holds both pcm and pcm-memory tables; give each its own file")
            yield table

    return pcm_memory.read(alike()) if is_memory else pcm.read(alike())


def _read(lines: Lines) -> Capture:
    for line in lines:
        if _PCM_HEADER.search(line.text.lower()):
            if separator := find_separator(line.text, pcm_numa.HEADER):
                return pcm_numa.read(lines, separator)
            if separator := find_separator(line.text, pcm_table.HEADER):
                return _read_tables(pcm_table.tables(lines, separator))
    if (file := perf_stat.parse(lines)) is not None:
        return from_perf.convert(file)

    start = "\n".join(line.text for line in islice(lines, 200))
    for pattern, message in _NEAR_MISSES.items():
        if re.search(pattern, start):
            raise Failure(message)
    raise Failure(
        "not a known format; give the CSV of pcm, pcm-numa or pcm-memory with its header, "
        "or the output of perf stat"
    )


def _explain_missing(capture: Capture) -> None:
    capture.reasons.update(capture.blanked)
    for name in (LOCAL, REMOTE):
        capture.reasons.setdefault(name, "only pcm-numa counts local and remote accesses")
    for name in dict.fromkeys((IN, OUT, LOCAL, REMOTE, *capture.blanked)):
        series = capture.series(name)
        missing = series.count(None)
        if 0 < missing < len(series):
            first = series.index(None)
            effect = "its mean leaves those out" if "_per_s" in name else "its total is too low"
            capture.warn(
                f"{name} is missing in {missing} of {len(series)} intervals, first in "
                f"number {first + 1} ({capture.interval_reasons[first]}); {effect}"
            )
        elif name not in (IN, OUT, LOCAL, REMOTE):
            capture.warn(f"{name} is missing ({capture.blanked[name]})")


def load(path: str) -> Capture:
    """Reads a file, a folder that the recorder wrote, or standard input for '-'."""
    if path != "-" and os.path.isdir(path):
        folder, path = path, os.path.join(path, CAPTURE_FILE)
        if not os.path.lexists(path):
            raise Failure(
                f"{folder}: the folder has no capture ({CAPTURE_FILE}); name a file, or a folder "
                "that was recorded on a machine with link counters"
            )
    try:
        with open_lines(path) as lines:
            capture = _read(lines)
        if not capture:
            detail = f" ({capture.warnings[-1]})" if capture.warnings else ""
            raise Failure(f"no whole interval{detail}; record for longer, and keep the file as is")
    except Failure as failure:
        raise Failure(f"{'standard input' if path == '-' else path}: {failure}") from failure
    _explain_missing(capture)
    return capture
