# SPDX-License-Identifier: MIT
"""A capture as JSON and as tidy CSV. The keys and columns are a public interface."""

from __future__ import annotations

import csv
import json
from typing import Any, TextIO

from tieremu.link.capture import Capture
from tieremu.link.interval import IN, LOCAL, OUT, REMOTE, Interval, Key
from tieremu.link.totals import links_per_socket, totals

HEADLINES = {IN: "total_in_bytes", OUT: "total_out_bytes", LOCAL: LOCAL, REMOTE: REMOTE}
CSV_COLUMNS = ["interval", "time", "elapsed_s", "interval_s"]
CSV_COLUMNS += ["scope", "socket", "id", "name", "value", "unit"]


def _plain(key: Key, value: float | None) -> float | None:
    """Bytes and accesses are whole numbers. perf's own values keep their decimals."""
    if value is None:
        return None
    return round(value) if key.event_unit is None else round(value, 6)


def _nested(values: dict[Key, float | None]) -> dict[str, Any]:
    root: dict[str, Any] = {}
    for key, value in values.items():
        node = root
        if key.socket is not None:
            node = node.setdefault("sockets", {}).setdefault(str(key.socket), {})
        if key.part:
            node = node.setdefault(f"{key.part}s", {}).setdefault(str(key.part_id), {})
        if key.event_unit is not None:
            node = node.setdefault("events", {})
        node[key.name] = _plain(key, value)
    return root


def _when(number: int, interval: Interval) -> dict[str, Any]:
    return {
        "interval": number,
        "time": interval.time,
        "elapsed_s": None if interval.elapsed_s is None else float(interval.elapsed_s),
        "interval_s": round(float(interval.length_s), 9) if interval.length_s else None,
    }


def _json_row(number: int, interval: Interval) -> dict[str, Any]:
    row = {**_when(number, interval), **_nested(interval.values)}
    if None in interval.values.values():
        row["reason"] = interval.reason
    return row


def _json_head(capture: Capture) -> dict[str, Any]:
    figures = totals(capture)
    headline = {name: _plain(Key(name), figures.pop(Key(name), None)) for name in HEADLINES}
    reasons = [capture.reasons[name] for name, value in headline.items() if value is None]
    return {
        "tool": capture.tool,
        "basis": capture.basis,
        **{HEADLINES[name]: value for name, value in headline.items()},
        "reason": "; ".join(dict.fromkeys(reasons)) or None,
        "missing_intervals": {
            HEADLINES[name]: capture.series(name).count(None)
            for name, value in headline.items()
            if value is not None
        },
        "out_includes_protocol": None if headline[OUT] is None else capture.tool == "pcm",
        "links_per_socket": links_per_socket(figures),
        **_nested(figures),
        "event_units": {key.name: key.event_unit for key in figures if key.event_unit},
        "unsupported_events": capture.unsupported_events,
        "warnings": capture.warnings,
    }


def write_json(capture: Capture, out: TextIO) -> None:
    """Writes a row to a line, so that a long capture is never in memory twice."""
    out.write(json.dumps(_json_head(capture), indent=2).removesuffix("\n}") + ',\n  "rows": [')
    for number, interval in enumerate(capture, 1):
        out.write(f"{',' if number > 1 else ''}\n    {json.dumps(_json_row(number, interval))}")
    out.write("\n  ]\n}\n")


def _unit(key: Key) -> str:
    if key.event_unit is not None:
        return key.event_unit or "count"
    return next(unit for unit in ("bytes", "bytes_per_s", "accesses") if key.name.endswith(unit))


def _inert(cell: object) -> object:
    """Keeps a spreadsheet from running text from the file as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@")) else cell


def write_csv(capture: Capture, out: TextIO) -> None:
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(CSV_COLUMNS)
    for number, interval in enumerate(capture, 1):
        when = [_inert(cell) for cell in _when(number, interval).values()]
        # perf_stat takes only names and units that start with a letter or an underscore.
        writer.writerows(
            [*when, key.scope, key.socket, key.part_id, key.name, _plain(key, value), _unit(key)]
            for key, value in interval.values.items()
        )
