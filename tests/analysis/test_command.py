# SPDX-License-Identifier: MIT
from __future__ import annotations

import gzip
import json
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest

import tieremu
from support import FIXTURES, SAMPLES, Parser, headline, sample

MIB = 1 << 20


def command(*words: str) -> dict[str, Any]:
    return {
        "args": [sys.executable, "-m", "tieremu", "link", "parse", *words],
        "cwd": Path(tieremu.__file__).parents[1],
        "stderr": subprocess.PIPE,
    }


def test_the_summary_has_totals_rates_and_sockets(parse: Parser) -> None:
    lines = [" ".join(line.split()) for line in parse.output(sample("pcm.csv")).splitlines()]
    assert lines[0] == "pcm: 3 intervals, 2 links per socket; figures are counted"
    assert "Link in 7.00 GB, mean 2.40 GB/s, peak 4.00 GB/s" in lines
    assert "Local accesses unknown: only pcm-numa counts local and remote accesses" in lines
    assert "socket 0 4.90 GB 6.30 GB 14.00 GB 7.00 GB" in lines


def test_the_summary_gives_the_remote_share(parse: Parser) -> None:
    assert "25000 (28.7% of all)" in parse.output(sample("pcm-numa.csv"))


def test_a_csv_row_holds_one_value(parse: Parser) -> None:
    lines = parse.output(sample("pcm.csv"), "--csv").splitlines()
    assert lines[0] == "interval,time,elapsed_s,interval_s,scope,socket,id,name,value,unit"
    assert "2,2024-03-05 10:00:03.000,,2.0,link,1,0,in_bytes,801000000,bytes" in lines


@pytest.mark.parametrize("scope", ["system", "socket", "link"])
def test_the_csv_rows_of_each_scope_add_up_to_the_total(parse: Parser, scope: str) -> None:
    rows = [row for row in parse.csv(sample("pcm.csv")) if row["scope"] == scope]
    assert sum(int(row["value"]) for row in rows if row["name"] == "in_bytes") == 7003.5e6


def test_text_from_the_file_is_no_formula_in_csv(parse: Parser) -> None:
    text = sample("pcm.csv", ("2024-03-05", "=1+1"))
    assert parse.csv(text)[0]["time"] == "'=1+1 10:00:01.000"


def test_text_from_the_file_cannot_drive_the_terminal(parse: Parser) -> None:
    summary = parse.output("5;;faults\x1b[2J;1000;100.00;;\n")
    assert "faults" in summary
    assert "\x1b" not in summary


@pytest.mark.parametrize("name", SAMPLES)
def test_every_tool_gives_the_four_figures_or_a_reason(parse: Parser, name: str) -> None:
    result = parse.json(FIXTURES / name)
    assert 0 not in headline(result)
    assert result["reason"]
    assert result["rows"]


def test_warnings_go_to_standard_error(parse: Parser) -> None:
    outcome = parse.run(sample("pcm-201902.csv"), "--json")
    assert outcome.err == f"tieremu: warning: {json.loads(outcome.out)['warnings'][0]}\n"


def test_a_folder_means_its_capture(parse: Parser, tmp_path: Path) -> None:
    assert "link.csv" in parse.refusal(tmp_path)
    (tmp_path / "link.csv").write_text(sample("perf-upi.csv"))
    assert parse.json(tmp_path)["total_in_bytes"] == 640_000


def test_a_missing_file_is_named(parse: Parser, tmp_path: Path) -> None:
    assert "absent.csv: No such file" in parse.refusal(tmp_path / "absent.csv")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\n,,,\n", "empty"),
        (b"name,size\nann,3\n", "not a known format"),
        (b"JobID     JobName\n2120     job1     \n", "not a known format"),
        (b"71|71|ann|physics|FAILED|2024-03-05|2024-03-06|0\n", "not a known format"),
        (b" Processor Counter Monitor\n", "-csv=FILE"),
        (b"# started on Tue Mar  5 10:00:00 2024\n", "no counts of perf"),
        ("\n".join(sample("pcm.csv").splitlines()[:2]).encode(), "no whole interval"),
        (sample("pcm.csv").encode("utf-16"), "not UTF-8"),
        (gzip.compress(sample("pcm.csv").encode()), "unpack it"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_content_is_refused_with_its_cause(parse: Parser, content: bytes, cause: str) -> None:
    assert cause in parse.refusal(content, "--json")


def test_a_file_may_be_long_but_a_line_may_not(parse: Parser) -> None:
    filler = " " * (16 * MIB)
    assert parse.json(f"{filler}\n" * 4 + sample("pcm.csv"))["total_in_bytes"] == 7003.5e6
    assert "line 1 is longer than the limit of 16 MiB" in parse.refusal(filler + ".\n")


def test_an_endless_stream_stops(parse: Parser, monkeypatch: pytest.MonkeyPatch) -> None:
    assert "not UTF-8" in parse.refusal(Path("/dev/zero"))
    monkeypatch.setattr("tieremu.formats.lines.PIPE_LIMIT_MIB", 2)
    with subprocess.Popen(["yes"], stdout=subprocess.PIPE) as endless:
        assert endless.stdout
        assert "limit of 2 MiB" in parse.refusal(Path(f"/dev/fd/{endless.stdout.fileno()}"))


def test_running_out_of_memory_is_a_failure_in_one_line(tmp_path: Path) -> None:
    # One interval is held whole, and this one has ever more events.
    (tmp_path / "wide").write_text("".join(f"1,,e{n:0200},1,100.00\n" for n in range(100_000)))
    limited = command(str(tmp_path / "wide"))
    limited["args"] = ["sh", "-c", 'ulimit -d 30000; exec "$@"', "sh", *limited["args"]]
    done = subprocess.run(**limited, stdout=subprocess.PIPE)
    assert (done.returncode, done.stdout, done.stderr.count(b"\n")) == (1, b"", 1), done.stderr
    assert done.stderr.startswith(b"tieremu: out of memory; ")


@pytest.mark.parametrize("flags", [["--csv", "--json"], ["--js"], ["another.csv"]])
def test_bad_usage_exits_with_2(parse: Parser, flags: list[str]) -> None:
    assert "--help" in parse.refusal(sample("pcm.csv"), *flags, status=2)


def test_a_dash_reads_standard_input() -> None:
    content = sample("pcm-numa.csv").encode()
    done = subprocess.run(**command("-", "--json"), input=content, stdout=subprocess.PIPE)
    assert (done.returncode, json.loads(done.stdout)["remote_accesses"]) == (0, 25000)


def test_a_full_disk_is_a_failure_in_one_line() -> None:
    with open("/dev/full", "wb") as full:
        done = subprocess.run(**command(str(FIXTURES / "pcm.csv")), stdout=full)
    assert (done.returncode, done.stderr.count(b"\n")) == (1, 1)
    assert b"No space left" in done.stderr


def test_a_closed_pipe_ends_the_command_in_silence() -> None:
    with subprocess.Popen(**command("-"), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert child.stdin and child.stdout and child.stderr
        child.stdout.close()
        child.stdin.write(sample("pcm.csv").encode())
        child.stdin.close()
        assert (child.stderr.read(), child.wait()) == (b"", -signal.SIGPIPE)
