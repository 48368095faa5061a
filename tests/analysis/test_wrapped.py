# SPDX-License-Identifier: MIT
"""Counters that wrapped, or that read more than the hardware can carry."""

from __future__ import annotations

import re

import pytest

from recordings import perf_csv
from studies import ROOT
from support import Parser, headline, sample, warned
from tieremu.link import screen

NEARLY_2_64_MB = "18446744073000.00"


@pytest.mark.parametrize(
    "edits",
    [
        [("4002.00", NEARLY_2_64_MB), ("1601.00", NEARLY_2_64_MB)],
        [("4002.00", "2001599834.39")],
        [("1601.00", "256001.00")],
    ],
    ids=["64 bits", "48 bits in the total", "one link"],
)
@pytest.mark.parametrize("saved", [False, True])
def test_a_false_count_of_pcm_is_missing_with_its_reason(
    parse: Parser, edits: list[tuple[str, str]], saved: bool
) -> None:
    text = sample("pcm.csv", *edits)
    if saved:
        text = "\ufeff" + text.replace(",", ";").replace(".", ",").replace("\n", "\r\n")
    result = parse.json(text)
    assert [row["in_bytes"] for row in result["rows"]] == [1000.5e6, None, 2001e6]
    assert "wrapped" in result["rows"][1]["reason"]
    assert headline(result)[:2] == [3001.5e6, 16.8e9]
    assert result["sockets"]["1"]["in_bytes"] == 7 * 300.25e6
    assert warned(result, "number 2 (a counter wrapped")


def test_a_link_at_the_limit_is_read(parse: Parser) -> None:
    result = parse.json(sample("pcm.csv", ("1601.00", "256000.00")))
    assert (result["rows"][1]["sockets"]["0"]["in_bytes"], result["warnings"]) == (257200e6, [])


def test_the_first_row_is_judged_by_the_length_of_the_second(parse: Parser) -> None:
    rows = parse.json(sample("pcm.csv", ("400.25", "900000.00")))["rows"]
    assert [row["in_bytes"] for row in rows] == [None, 4002e6, 2001e6]


def test_memory_counters_are_judged_too(parse: Parser) -> None:
    result = parse.json(sample("pcm.csv", (",14.00,", ",18014398.51,")))
    assert result["memory_read_bytes"] == 10.5e9
    assert warned(result, "memory_read_bytes is missing in 1 of 3")
    result = parse.json(sample("pcm-memory-cxl.csv", ("8000.00", "18014398509.48")))
    assert result["peak_cxl_read_bytes_per_s"] == 6300e6
    assert warned(result, "wrapped")
    result = parse.json(
        "Time elapsed: 1000 ms\nCore,Local DRAM accesses,Remote DRAM accesses\n"
        f"0,70,{2**48 - 5},\n*,70,{2**48 - 5},\n"
    )
    assert headline(result)[2:] == [70, None]
    assert "wrapped" in result["reason"]


@pytest.mark.parametrize("count", [2**64 - 900, 2**48 - 900, 73 * 10**9])
def test_a_false_count_of_perf_is_missing_with_its_reason(parse: Parser, count: int) -> None:
    result = parse.json(sample("perf-upi.csv", (";45000;", f";{count};")))
    assert [row["in_bytes"] for row in result["rows"]] == [128_000, None, 192_000]
    assert "wrapped" in result["rows"][1]["reason"]


@pytest.mark.parametrize(("ran_s", "expected"), [(10, None), (3600, 64e12)])
def test_a_total_of_perf_is_judged_by_how_long_its_event_ran(
    parse: Parser, ran_s: int, expected: float | None
) -> None:
    result = parse.json(f"{9 * 10**12},,upi_tx,{ran_s * 10**9},100.00,,\n")
    assert result["total_out_bytes"] == expected


def test_a_wrapped_count_of_faults_is_no_count(classify: Parser) -> None:
    result = classify.json(perf_csv([0, 2**64 - 3, 5]))
    assert (result["major_faults"], result["uncounted_s"]) == (5, 1)
    assert warned(result, "line 2: the counter wrapped")


def test_more_faults_than_any_machine_takes_are_no_count(classify: Parser) -> None:
    result = classify.json(perf_csv([10**9, 2**48 - 3, 5]))
    assert (result["major_faults"], result["uncounted_s"]) == (10**9 + 5, 1)
    assert warned(result, "line 2: no machine takes so many faults")


def test_the_live_reader_has_the_same_limits() -> None:
    source = (ROOT / "userspace/link/reader.c").read_text()
    found = re.findall(r"#define (\w+)_BYTES_PER_S (\S+)", source)
    assert {scope.lower(): float(most) for scope, most in found} == screen.BYTES_PER_S
