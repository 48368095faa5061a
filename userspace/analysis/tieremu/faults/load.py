# SPDX-License-Identifier: MIT
"""Finds out whether a path is a result folder or a perf file, and reads it."""

from __future__ import annotations

import os

from tieremu.faults import from_folder, from_perf
from tieremu.faults.trace import Trace
from tieremu.formats import perf_stat
from tieremu.formats.lines import open_lines
from tieremu.messages import Failure
from tieremu.result_folder import TIMELINE_FILE, find_timeline, folder_of, read_run


def load(path: str) -> Trace:
    """Reads standard input for '-'."""
    name, run = "standard input" if path == "-" else path, None
    source = name
    if path != "-" and (folder := folder_of(path)):
        name, run = folder, read_run(folder)
        source = path = os.path.join(folder, TIMELINE_FILE)
    doubts = from_folder.doubts_of(run)
    try:
        with open_lines(path) as lines:
            timeline = find_timeline(lines)
            if timeline and (run or any(map(timeline.has, (from_folder.COLUMN, "local_bytes")))):
                return from_folder.convert(name, timeline, run, doubts)
            if run:
                raise Failure("no header names time_s; give the file as it was written")
            file = perf_stat.parse(lines)
        if file is None:
            raise Failure(
                f"no counts of perf stat found; give a result folder, or {from_perf.RECORD}"
            )
        return from_perf.convert(name, file)
    except Failure as failure:
        raise Failure(f"{source}: {failure}") from failure
