# SPDX-License-Identifier: MIT
"""Writes recordings of major faults, as perf stat and 'tieremu run' do."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

TIMELINE_HEADER = (
    "time_s,local_bytes,remote_bytes,remote_accesses,delay_ns,major_faults,"
    "swap_in_bytes,swap_out_bytes,pressure_some_ns,pressure_full_ns"
)


def pattern(quiet: int, faulting: int) -> list[int]:
    return [0] * quiet + [1200] * faulting


def share(result: dict[str, Any]) -> tuple[int, int]:
    return result["zero_s"], result["counted_s"]


def ticks(count: int, step_s: float) -> list[float]:
    return [step_s * number for number in range(1, count + 1)]


def perf_csv(
    faults: Sequence[int | None],
    step_s: float = 1.0003,
    event: str = "major-faults",
    times: Sequence[float] = (),
) -> str:
    return "".join(
        f"{time:16.9f},{'<not counted>' if count is None else count},,{event},1000,100.00,,\n"
        for time, count in zip(times or ticks(len(faults), step_s), faults)
    )


def perf_text(faults: Sequence[int | None]) -> str:
    lines = ["# started on Tue Mar  5 10:00:00 2024", "", "#           time    counts unit events"]
    for time, count in zip(ticks(len(faults), 1.0003), faults):
        value = "<not counted>" if count is None else f"{count:,}"
        lines.append(f"{time:16.9f} {'52,114':>18}      page-faults    ")
        lines.append(f"{time:16.9f} {value:>18}      major-faults   ")
    return "\n".join(lines) + "\n"


def perf_json(faults: Sequence[int | None]) -> str:
    return "".join(
        f'{{"interval" : {time:.9f}, '
        f'"counter-value" : "{"<not counted>" if count is None else f"{count:f}"}", "unit" : "", '
        '"event" : "major-faults", "event-runtime" : 1000, "pcnt-running" : 100.00, '
        '"metric-value" : 0.000000, "metric-unit" : "/sec"}\n'
        for time, count in zip(ticks(len(faults), 1.0003), faults)
    )


def result_folder(
    folder: Path,
    totals: Sequence[int | None],
    times: Sequence[float] = (),
    settings: dict[str, Any] | None = None,
    **changes: Any,
) -> Path:
    """The totals are running ones, each half a second unless times are given."""
    rows = [
        f"{time:.3f},4096,8192,,0,{'' if total is None else total},0,0,,"
        for time, total in zip(times or ticks(len(totals), 0.5), totals)
    ]
    paged = {"mode": "paged", "local_bytes": 50, "footprint_bytes": 100, "request_latency_ns": 3000}
    run = {"schema": 1, "note": None, "state": "finished", "exit_status": 0, "warnings": []}
    folder.mkdir(parents=True)
    (folder / "timeline.csv").write_text("\n".join([TIMELINE_HEADER, *rows]) + "\n")
    (folder / "run.json").write_text(
        json.dumps({**run, "settings": {**paged, **(settings or {})}, **changes})
    )
    return folder
