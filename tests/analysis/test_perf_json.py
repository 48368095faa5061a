# SPDX-License-Identifier: MIT
"""The output of perf stat -j, with the faults that its releases have."""

from __future__ import annotations

import csv
import io
import json
from pathlib import Path

import pytest

from recordings import pattern, perf_csv, perf_json
from support import Parser, warned

FAULTS = [*pattern(12, 18), None, 7]
REST = '"unit" : "", "event" : "upi_tx", "event-runtime" : 1000, "pcnt-running" : 100.00'


def as_a_spreadsheet_saves(text: str, separator: str) -> str:
    saved = io.StringIO()
    csv.writer(saved, delimiter=separator).writerows(row.split(",") for row in text.splitlines())
    return "\ufeff" + saved.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        perf_json(FAULTS),
        perf_json(FAULTS).replace(".", ","),
        perf_json(FAULTS).replace("}", ""),
        perf_json(FAULTS).replace(" : ", ":").replace(", ", ","),
        as_a_spreadsheet_saves(perf_json(FAULTS), ","),
        as_a_spreadsheet_saves(perf_json(FAULTS), ";"),
    ],
    ids=["plain", "decimal comma", "no brace", "compact", "commas", "semicolons"],
)
def test_json_and_csv_agree(classify: Parser, text: str) -> None:
    result = classify.json(text)
    assert result["major_faults"] == 21607
    assert result == classify.json(perf_csv(FAULTS))


@pytest.mark.parametrize(
    ("place", "sockets"),
    [
        ('"socket" : "S{}", "aggregate-number" : 1, ', 2),
        ('"die" : "S{}-D0", "counters" : 3, ', 2),
        ('"core" : "S0-D0-C{}"', 1),
        ('"cache" : "S{}-D0-L3-ID0", "counters" : 3, ', 2),
        ('"node" : "N{}", "aggregate-number" : 1, ', 0),
        ('"cpu" : "{}", ', 0),
        ('"thread" : "app-{}", ', 0),
    ],
)
def test_places_are_summed(parse: Parser, place: str, sockets: int) -> None:
    rows = (f'{{{place.format(n)}"counter-value" : "900.000000", {REST}}}\n' for n in (0, 1))
    result = parse.json("".join(rows) + '{"metric-value" : 0.5, "metric-unit" : "GHz"}\n')
    assert (result["total_out_bytes"], result["warnings"]) == (12800, [])
    assert len(result.get("sockets", ())) == sockets


def test_units_shared_counters_and_unsupported_events_are_read(parse: Parser) -> None:
    scaled = REST.replace('""', '"MB"').replace("100.00", "50.00")
    result = parse.json(
        f'{{"counter-value" : "1.250000", {scaled}}}\n'
        f'{{"counter-value" : "<not supported>", {REST.replace("tx", "rx")}}}\n'
    )
    assert (result["total_out_bytes"], result["basis"]) == (1_250_000, "estimated")
    assert result["unsupported_events"] == ["upi_rx"]


def test_a_row_that_is_cut_short_is_named(classify: Parser) -> None:
    result = classify.json(perf_json([5, 5, 5]).rpartition('"unit"')[0])
    assert result["major_faults"] == 10
    assert warned(result, "line 3: cut short")


def test_predict_gets_the_elapsed_time_from_the_clocks_metric(
    tmp_path: Path, capsys: pytest.CaptureFixture[str]
) -> None:
    row = (
        '{"counter-value" : "500.000000", "unit" : "msec", "event" : "task-clock", '
        '"metric-value" : 0.250000, "metric-unit" : "CPUs utilized"}\n'
    )
    totals = json.loads(Parser(tmp_path, capsys, ("perf-totals",)).output(row))
    assert (totals["cpu_s"], totals["elapsed_s"]) == (0.5, 2)
