# SPDX-License-Identifier: MIT
from __future__ import annotations

import re
from pathlib import Path

import pytest

from support import Parser, headline, sample, warned

RECORDER = Path(__file__).parents[2] / "userspace/machine/link_counters.c"
BANNER = " Performance counter stats for './app':\n"
ELAPSED = "  2.000000000 seconds time elapsed\n"


def counts(*pairs: tuple[str, int | str], time: int = 1, socket: int = 0) -> str:
    return "".join(
        f"{time:16.9f};S{socket};1;{value};;{event};1000000000;100.00;;\n" for event, value in pairs
    )


def test_nine_upi_flits_are_64_bytes(parse: Parser) -> None:
    result = parse.json(sample("perf-upi.csv"))
    assert (result["tool"], result["basis"], result["warnings"]) == ("perf", "counted", [])
    assert headline(result) == [640_000, 710_400, None, None]
    assert result["out_includes_protocol"] is False
    assert [row["interval_s"] for row in result["rows"]] == [1, 1, 0.5]
    assert result["peak_in_bytes_per_s"] == 384_000


@pytest.mark.parametrize(("pmu", "expected"), [("upi", [6400, 6400]), ("qpi", [14400, 7200])])
@pytest.mark.parametrize("form", ["name", "whole", "code"])
def test_every_event_of_link_record_is_known(
    parse: Parser, pmu: str, expected: list[int], form: str
) -> None:
    spelling = {
        "name": "{0}",
        "whole": "uncore_{pmu}/event={1},umask={2},name={0}/",
        "code": "uncore_{pmu}/event={1},umask={2}/",
    }[form]
    found = re.findall(rf'"({pmu}_\w+)", \w+, (\w+), (\w+)', RECORDER.read_text())
    events = [spelling.format(*event, pmu=pmu) for event in found]
    assert headline(parse.json(counts(*((event, 900) for event in events))))[:2] == expected


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("900,,UNC_UPI_TxL_FLITS.ALL_DATA", 6400),
        ("900,,uncore_upi/event=0x2,umask=0xf/", 6400),
        ("900,,unc_q_txl_flits_g0.data", 7200),
        ("900,,remote_outbound_data_controller_2", 28800),
        ("900,,local_socket_outbound_data_beats_link7", 57600),
        ("1.25,Bytes,UPI_DATA_BANDWIDTH_TX", 1_250_000),
        ("900,Bytes,QPI_DATA_BANDWIDTH_TX", 900),
        ("1.25,Bytes,UNC_UPI_TxL_FLITS.ALL_DATA", 1_250_000),
        ("1.25,MB,unc_upi_txl_flits.all_data", 1_250_000),
        ("1.25,MiB,uncore_upi_1/event=0x2,umask=0xf/", 1_310_720),
        ("900,Bytes,UNC_Q_TxL_FLITS_G0.DATA", 900),
        ("0.50,GB,remote_outbound_data_controller_2", 500_000_000),
        ("1.25,MB,UNC_UPI_TxL_FLITS.NON_DATA", None),
        ("900,,UNC_UPI_TxL_FLITS.NON_DATA", None),
        ("900,,uncore_upi/event=0x2,umask=0xf,thresh=1/", None),
        ("900,,cpu/event=0x2,umask=0xf/", None),
    ],
)
def test_only_events_of_link_data_become_bytes(
    parse: Parser, line: str, expected: int | None
) -> None:
    assert parse.json(f"{line},1000,100.00,,\n")["total_out_bytes"] == expected


def test_an_event_that_was_scaled_to_no_size_says_so(parse: Parser) -> None:
    result = parse.json("1.25,Joules,upi_tx,1000,100.00,,\n")
    assert result["total_out_bytes"] is None
    assert "perf scaled upi_tx to 'Joules'" in result["reason"]


def test_one_qpi_message_class_is_not_all_received_data(parse: Parser) -> None:
    result = parse.json(counts(("qpi_tx", 10), ("qpi_rx_drs", 20)))
    assert headline(result)[:2] == [None, 80]
    assert "both drs_data and ncb_data" in result["reason"]


@pytest.mark.parametrize("other", ["UNC_UPI_TxL_FLITS.ALL_DATA", "uncore_upi_0/upi_tx/"])
def test_data_counted_under_two_names_is_summed_once(parse: Parser, other: str) -> None:
    assert parse.json(counts((other, 900), ("upi_tx", 900)))["total_out_bytes"] == 6400


def test_unmerged_links_are_kept_and_summed(parse: Parser) -> None:
    result = parse.json(counts(("upi_tx [uncore_upi_0]", 900), ("upi_tx [uncore_upi_1]", 90)))
    assert (result["total_out_bytes"], result["links_per_socket"]) == (7040, 2)
    assert result["sockets"]["0"]["links"]["1"]["out_bytes"] == 640


def test_text_has_sockets_units_and_unsupported_events(parse: Parser) -> None:
    result = parse.json(sample("perf-text.txt"))
    assert headline(result)[:2] == [192e6, 192e6]
    assert result["sockets"]["0"]["mean_in_bytes_per_s"] == 64e6
    assert (result["events"]["cpu-clock"], result["events"]["node-loads"]) == (32001.75, None)
    assert result["event_units"] == {"cpu-clock": "msec"}
    assert (result["unsupported_events"], result["warnings"]) == (["node-loads"], [])


@pytest.mark.parametrize(
    "text",
    [
        "1234567,,faults\n",
        "1234567,,faults,1000,100.00,5.1,K/sec\n",
        "1234567,,faults,1000,100,00,,\n",
        "1234567,,faults,0.50%,1000,100.00,,\n",
        "1234567\t\tfaults\t1000\t100.00\t\t\n",
        "S0;1.0;1234567.0;;faults;1000.0;1.0000E+02;;\n",
        "CPU0|1234560||faults|1000|100.00\nCPU1|7||faults|1000|100.00\n",
        "S0-D0-C0,2,1234560,,faults,1000,100.00\nS0-D0-C1,2,7,,faults,1000,100.00\n",
        "N0,8,1234567,,faults,1000,100.00\n",
        "app-41,1234567,,faults,1000,100.00\n",
        "1.000000000,1234567,,faults,1000,100.00\nsummary,1234567,,faults,1000,100.00\n",
        "1.000000000,1234567,,faults,1000,100.00\n1.000000000,,,,,,0.5,another metric\n",
        "#  time  counts unit events\n  1.000000000   1,234,567      faults\n",
        f"{BANNER}  1.234.567      faults   #  5,1 K/sec\n{ELAPSED}",
        f"{BANNER}  1\u202f234\u202f567      faults\n{ELAPSED}",
        f"{BANNER}  1234567      faults  ( +- 0.66% )\n  2.001 (+0.001) #\n{ELAPSED}",
        f"12 files\n{BANNER}  1234567 faults\n{ELAPSED}  0.1 seconds user\n",
    ],
)
def test_each_layout_gives_the_same_count(parse: Parser, text: str) -> None:
    result = parse.json(text)
    assert (result["events"], result["warnings"]) == ({"faults": 1234567}, [])
    assert result["basis"] == "counted"


def test_a_decimal_comma_can_split_a_value(parse: Parser) -> None:
    assert parse.json("12,75,msec,task-clock,1000,100,00,,\n")["events"] == {"task-clock": 12.75}


def test_a_cgroup_is_not_taken_for_the_event(parse: Parser) -> None:
    result = parse.json(f"{BANNER}  5      faults\n  7      cycles    user.slice\n{ELAPSED}")
    assert result["events"] == {"faults": 5}
    assert warned(result, "line 3")


@pytest.mark.parametrize(
    "text", ["900;;upi_tx;500;49.50;;\n", f"{BANNER}  900      upi_tx   (49.50%)\n{ELAPSED}"]
)
def test_shared_counters_give_an_estimate(parse: Parser, text: str) -> None:
    result = parse.json(text)
    assert (result["basis"], result["total_out_bytes"]) == ("estimated", 6400)


def test_an_event_that_never_counted_gives_null_with_a_reason(parse: Parser) -> None:
    result = parse.json(counts(("upi_tx", 900), ("upi_rx", "<not supported>")))
    assert headline(result)[:2] == [None, 6400]
    assert "did not count upi_rx" in result["reason"]


def test_an_uncounted_interval_is_missing_and_not_zero(parse: Parser) -> None:
    result = parse.json(sample("perf-upi.csv", (";45000;", ";<not counted>;")))
    assert [row["in_bytes"] for row in result["rows"]] == [128_000, None, 192_000]
    assert result["mean_in_bytes_per_s"] == round(320_000 / 1.5)
    assert warned(result, "too low")


def test_a_socket_that_was_not_watched_is_no_gap(parse: Parser) -> None:
    far = counts(("upi_tx", "<not counted>"), socket=1).replace(";S1;1;", ";S1;0;")
    result = parse.json(counts(("upi_tx", 900)) + far)
    assert (result["total_out_bytes"], result["warnings"]) == (6400, [])


@pytest.mark.parametrize(("sent", "expected"), [(900, [0, 6400]), (0, [None, None])])
def test_zero_is_real_only_while_the_other_direction_counts(
    parse: Parser, sent: int, expected: list[int | None]
) -> None:
    assert headline(parse.json(counts(("upi_tx", sent), ("upi_rx", 0))))[:2] == expected


def test_the_tail_of_a_file_has_the_rates_of_the_whole(parse: Parser) -> None:
    result = parse.json("".join(counts(("upi_tx", 900), time=t) for t in (601, 602, 603)))
    assert (result["total_out_bytes"], result["mean_out_bytes_per_s"]) == (19200, 6400)


def test_appended_runs_each_start_at_zero(parse: Parser) -> None:
    result = parse.json(sample("perf-upi.csv") * 2)
    assert [row["interval_s"] for row in result["rows"]] == [1, 1, 0.5] * 2


def test_a_report_that_stops_early_is_flagged(parse: Parser) -> None:
    assert warned(parse.json(sample("perf-text.txt").partition("S1")[0]), "may be missing")


def test_a_count_that_a_spreadsheet_rounded_is_flagged(parse: Parser) -> None:
    assert warned(parse.json(counts(("upi_tx", "9.00E+11"))), "rounded")


def test_ever_new_events_are_refused_at_a_limit(parse: Parser) -> None:
    text = "".join(counts((f"event{n:04}", 1), time=n) for n in range(1, 3200))
    assert "limit of 10000000" in parse.refusal(text)
