# SPDX-License-Identifier: MIT
"""The major faults of a result folder, and what its settings mean for them."""

from __future__ import annotations

from collections.abc import Iterator

from tieremu.faults.paper import LATENCY_NS, LOCAL_PERCENT
from tieremu.faults.trace import Interval, Intervals, Trace, to_ns
from tieremu.messages import Failure
from tieremu.result_folder import Run, Timeline

COLUMN = "major_faults"
# The paper's own runs had "approximately" half.
_LOCAL_SLACK_PERCENT = 5


def local_percent(run: Run) -> float | None:
    local, footprint = run.number("settings.local_bytes"), run.number("settings.footprint_bytes")
    return 100 * local / footprint if local is not None and footprint else None


def _doubts_of_settings(run: Run) -> list[str]:
    if run.text("settings.mode") != "paged":
        return [
            "the run was in direct mode, where remote memory takes no faults, so the category "
            "says nothing of paging; run with --mode paged"
        ]
    doubts = []
    percent, latency_ns = local_percent(run), run.number("settings.request_latency_ns")
    if percent is None:
        doubts.append(
            f"the prediction is for {LOCAL_PERCENT}% local memory, and this run's share is "
            "unknown; run with --local and --footprint"
        )
    elif abs(percent - LOCAL_PERCENT) > _LOCAL_SLACK_PERCENT:
        doubts.append(
            f"the prediction is for {LOCAL_PERCENT}% local memory, and this run had {percent:.0f}%"
        )
    if latency_ns is not None and latency_ns != LATENCY_NS:
        doubts.append(
            f"the prediction is for a pool with a latency of {LATENCY_NS / 1000:g} us, "
            f"and this run asked for {latency_ns / 1000:g} us"
        )
    return doubts


def doubts_of(run: Run | None) -> list[str]:
    if not run:
        return ["read without its run.json, so the mode and the limits are unknown"]
    doubts = _doubts_of_settings(run)
    if not run.finished:
        doubts.append("the run was killed or is still going, so this is only its start")
    elif status := run.number("exit_status"):
        doubts.append(f"the program ended with status {status}, so it may have stopped early")
    return doubts + [f"from the run: {warning}" for warning in run.texts("warnings")]


def _intervals(timeline: Timeline) -> Iterator[Interval]:
    start_ns, before, time_s = 0, 0, 0.0
    total: float | None = None
    is_counted = False
    # The totals run on, so the next one that is known covers the empty cells before it.
    for line, time_s, total in timeline.series(COLUMN):
        if total is None:
            continue
        if total < before or total != int(total):
            raise Failure(
                f"line {line}: {COLUMN} goes from {before} to {total}, which a "
                "running total cannot; give the file as it was written"
            )
        yield Interval(to_ns(time_s) - start_ns, int(total) - before)
        start_ns, before, is_counted = to_ns(time_s), int(total), True
    if not is_counted:
        raise Failure(f"no row has a count of {COLUMN}; run the program again")
    if total is None:
        yield Interval(to_ns(time_s) - start_ns, None)


def convert(name: str, timeline: Timeline, run: Run | None, doubts: list[str]) -> Trace:
    if not timeline.has(COLUMN):
        raise Failure(
            f"no {COLUMN} column, which an older tieremu did not record; "
            "run the program again, with --mode paged"
        )
    trace = Trace(name, Intervals(_intervals(timeline)), run=run)
    trace.warnings += doubts
    if timeline.cut_line:
        trace.warnings.append(f"line {timeline.cut_line} of the timeline is cut short; dropped")
    return trace
