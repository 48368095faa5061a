# SPDX-License-Identifier: MIT
"""Figures of one run over time. Each function returns None if the run has no data for it."""

from __future__ import annotations

import math
import os
from itertools import accumulate

from tieremu.link import load as link_load
from tieremu.link.interval import IN, OUT, REMOTE
from tieremu.report import series, words
from tieremu.report.chart import STACKED, STEPS, Chart, Grid, Guide, Lines, Series
from tieremu.report.model import Result
from tieremu.result_folder import TIMELINE_FILE

_TIME = "time (s)"
_WAITS = {
    "paged": "Each one waits for a page from the pool. 'tieremu classify' explains their pattern.",
    "rmap": "Each one waits for a chunk from a memory server.",
}
_HEAT_ROWS, _HEAT_COLUMNS = 96, 120


def _top(*columns: list[float]) -> float:
    return max((value for column in columns for value in column if value > 0), default=0)


def _steps(label: str, ends: list[float], values: list[float], unit: float = 1) -> Series:
    """Each value holds from the end before it."""
    return Series(label, [0, *ends], [value / unit for value in (values[0], *values)], STEPS)


def _rates(result: Result, column: str) -> tuple[list[float], list[float]]:
    columns = series.thinned(series.rows(result.file(TIMELINE_FILE), column))
    return series.rates(*columns) if columns else ([], [])


def footprint(result: Result) -> Chart | None:
    rows = series.rows(result.file(TIMELINE_FILE), "local_bytes", "remote_bytes")
    columns = series.thinned(rows, keep_peaks=True)
    if not columns or not _top(*columns[1:]):
        return None
    step, unit = words.size_unit(_top(*columns[1:]))
    tiers = [
        Series(name, [0, *columns[0]], [0, *(size / step for size in sizes)], STACKED)
        for name, sizes in zip(("local", "remote"), columns[1:])
    ]
    cap = result.run.number("settings.local_bytes")
    return Chart(
        "Footprint",
        "",
        "Memory in each tier, stacked, as it was read at each interval.",
        _TIME,
        f"memory ({unit})",
        Lines(tiers),
        [Guide("the cap", cap / step)] if cap and cap < 2 * _top(*columns[1:]) else [],
    )


def _spans(path: str) -> tuple[dict[tuple[float, float, float], float], list[float]]:
    """Returns where each block starts once the gaps are closed, and the times of the rows."""
    blocks, times = set(), set()
    for time, pid, address, size in series.rows(path, "pid", "address", "bytes"):
        if size > 0 and pid + address >= 0:
            blocks.add((pid, address, size))
            times.add(time)
    starts, process, end, skipped = {}, -1.0, 0.0, 0.0
    for block in sorted(blocks):
        pid, address, size = block
        if pid != process or address > end:
            skipped, process, end = skipped + address - end, pid, address
        starts[block] = address - skipped
        end = max(end, address + size)
    return starts, sorted(times)


def heat_map(result: Result) -> Chart | None:
    path = result.file("heat.csv")
    starts, times = _spans(path)
    if not times or not times[-1]:
        return None
    height = max(start + size for (_, _, size), start in starts.items())
    interval = result.run.number("settings.interval_s") or 0
    per_column = math.ceil(times[-1] / interval / _HEAT_COLUMNS) if interval > 1e-6 else 0
    width = per_column * interval or times[-1] / _HEAT_COLUMNS
    count = max(round(times[-1] / width), 1)
    cells = [[0.0] * count for _ in range(_HEAT_ROWS)]
    for time, pid, address, size, accesses in series.rows(
        path, "pid", "address", "bytes", "accesses"
    ):
        # A run that is still going has more rows by now.
        if not accesses > 0 or (start := starts.get((pid, address, size))) is None:
            continue
        # A row is written at the end of its interval.
        column = max(0, min(int((time - interval / 2) / width), count - 1))
        low, high = _HEAT_ROWS * start / height, _HEAT_ROWS * (start + size) / height
        for row in range(int(low), min(math.ceil(high), _HEAT_ROWS)):
            inside = (min(high, row + 1) - max(low, row)) / _HEAT_ROWS * height / size
            cells[row][column] += accesses * inside / width / (height / _HEAT_ROWS / 2**20)
    if not _top(*cells):
        return None
    step, unit = words.size_unit(height)
    return Chart(
        "Heat map",
        "",
        "Where and when memory was accessed, estimated by sampling. Addresses rise upward, one "
        "process after another, and those with no sample are left out.",
        _TIME,
        f"sampled address space ({unit})",
        Grid(cells, count * width, height / step, "accesses (per MiB and second)"),
    )


def _captured(result: Result) -> tuple[str, dict[str, tuple[list[float], list[float]]]]:
    """Returns the tool that counted the link, and the rates of each of its figures."""
    if not result.run.number("link.covered_s") or not os.path.exists(result.file("link.csv")):
        return "", {}
    capture = link_load.load(result.file("link.csv"))
    ends = list(accumulate(length_s or 0 for length_s in capture.lengths_s))
    found = {}
    for name in (IN, OUT, REMOTE):
        totals = accumulate(value or 0 for value in capture.series(name))
        rates = series.rates(*series.thinned(map(list, zip(ends, totals))))
        if _top(rates[1]):
            found[name] = rates
    return capture.tool, found


def link_traffic(result: Result) -> Chart | None:
    tool, captured = _captured(result)
    flows = {name.removesuffix("_bytes"): captured[name] for name in (IN, OUT) if name in captured}
    caption = f"Counted by {tool}, for the whole machine."
    if not flows and result.run.number("swap_out_bytes"):
        flows = {
            f"{way} the pool": _rates(result, f"swap_{column}_bytes")
            for way, column in (("from", "in"), ("to", "out"))
        }
        caption = "The pages that this job read from the pool, and wrote to it."
    if top := _top(*(values for _, values in flows.values())):
        step, unit = words.rate_unit(top)
        lines = Lines([_steps(name, *flow, step) for name, flow in flows.items() if flow[0]])
        return Chart("Link traffic", "", caption, _TIME, f"traffic ({unit})", lines)

    if REMOTE not in captured and result.run.number("remote_accesses"):
        captured[REMOTE] = _rates(result, REMOTE)
        basis = result.run.text("basis.remote_accesses") or "estimated"
        caption = f"No counter watched the link. These are the job's own remote loads ({basis})."
    if REMOTE not in captured or not _top(captured[REMOTE][1]):
        return None
    lines = Lines([_steps("", *captured[REMOTE])])
    return Chart("Link traffic", "", caption, _TIME, "remote accesses (per second)", lines)


def moves(result: Result) -> Chart | None:
    ways = ("promoted", "demoted")
    columns = series.thinned(series.rows(result.file("moves.csv"), *(f"{w}_bytes" for w in ways)))
    if not columns or not _top(*columns[1:]):
        return None
    flows = [series.rates(columns[0], totals) for totals in columns[1:]]
    step, unit = words.rate_unit(_top(*(rates for _, rates in flows)))
    whose = "the whole machine's" if result.run.text("settings.policy") == "kernel" else "its"
    return Chart(
        "Promotions and demotions",
        "",
        f"The rate at which the policy moved {whose} pages to the local tier, and to the remote.",
        _TIME,
        f"pages moved ({unit})",
        Lines([_steps(way, *flow, step) for way, flow in zip(ways, flows) if flow[0]]),
    )


def faults(result: Result) -> Chart | None:
    total = result.run.number("major_faults")
    if result.setting.mode not in _WAITS or total == 0:
        return None
    ends, rates = _rates(result, "major_faults")
    if not _top(rates):
        return None
    return Chart(
        "Major faults",
        "",
        _WAITS[result.setting.mode],
        _TIME,
        "major faults (per second)",
        Lines([_steps("", ends, rates)]),
    )


def ic(result: Result) -> Chart | None:
    columns = series.thinned(series.rows(result.file("ic.csv"), "ic"))
    if not columns or not _top(columns[1]):
        return None
    mean = result.run.number("ic.mean")
    return Chart(
        "Interference coefficient over time",
        "",
        "The time of a probe that streams from the pool, over its time on an idle link. At 1, "
        "this program does its neighbours no harm.",
        _TIME,
        "interference coefficient (ratio)",
        Lines([_steps("", columns[0], columns[1])], from_zero=False),
        [Guide("idle link", 1), *([Guide(f"mean, {mean:.2f}", mean)] if mean else [])],
    )


def loi(result: Result) -> Chart | None:
    columns = series.thinned(series.rows(result.file("loi.csv"), "loi"))
    if not columns or not _top(columns[1]):
        return None
    starts, levels = columns
    end = max(result.run.number("wall_s") or 0, starts[-1])
    return Chart(
        "Interference over time",
        "",
        "The levels that this run's neighbours were given, at seeded random.",
        _TIME,
        "LoI (% of the link)",
        Lines([_steps("", [*starts[1:], end], levels)]),
    )
