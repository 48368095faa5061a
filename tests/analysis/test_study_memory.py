# SPDX-License-Identifier: MIT
"""What a study takes for a program's memory, and which pages it gives to its runs."""

import json
from pathlib import Path

import pytest

from report_support import first, point
from studies import Bench
from support import Parser


@pytest.mark.parametrize(("flags", "mib"), [("", 400), ("--page-cache ignore", 100)])
def test_mapped_files_are_in_the_footprint(bench: Bench, flags: str, mib: int) -> None:
    Path("more-max").write_text(f'"peak_with_files_bytes": {400 << 20}')
    trials = bench.make(f"--local 50% --repeat 1 {flags}", "true")
    assert {trial.footprint_bytes for trial in trials} == {mib << 20}


@pytest.mark.parametrize(("flags", "mib"), [("", 400), ("--page-cache ignore", 100)])
def test_so_they_are_in_that_of_a_folder(bench: Bench, flags: str, mib: int) -> None:
    peaks = {"peak_bytes": 100 << 20, "peak_with_files_bytes": 400 << 20}
    Path("earlier").mkdir()
    Path("earlier/run.json").write_text(json.dumps({"schema": 1, "state": "finished", **peaks}))
    trials = bench.make(f"--local 50% --repeat 1 --footprint earlier {flags}", "true")
    assert {trial.footprint_bytes for trial in trials} == {mib << 20}


@pytest.mark.parametrize("key", ["peak_remote_bytes", "peak_file_remote_bytes"])
def test_a_program_that_is_partly_remote_with_no_cap_has_no_study(bench: Bench, key: str) -> None:
    Path("more-max").write_text(f'"{key}": {8 << 20}')
    done = bench.run("--local 50% --repeat 1", "true")
    assert done.status == 1 and "no all-local baseline" in done.err
    assert [trial.role for trial in bench.trials() if trial.reason] == ["footprint"]


def test_a_few_remote_pages_spoil_no_baseline(bench: Bench) -> None:
    Path("more-max").write_text(f'"peak_remote_bytes": {6 << 20}')
    assert bench.run("--local 50% --repeat 1", "true").status == 0


def test_a_run_that_passed_its_cap_is_in_no_figure(bench: Bench, report: Parser) -> None:
    Path("more-25%").write_text('"cap_held": false, "reasons": {"cap_held": "it bound its pages"}')
    assert bench.run("--local 25%,50% --repeat 2", "true").status == 1
    trials = bench.trials()
    assert [trial.reason for trial in trials if trial.local == "25%"] == ["it bound its pages"] * 2
    result = first(report, Path("out"))
    assert point(result, local_share=0.25)["slowdown"] is None
    assert point(result, local_share=0.5)["slowdown"] == pytest.approx(1.1)


@pytest.mark.parametrize(
    ("flags", "thp"),
    [
        ("", "auto"),
        ("--latency +0ns,+200ns", "sensor"),
        ("--bandwidth 1GB/s", "sensor"),
        ("--mode direct,paged", "never"),
        ("--latency +200ns --thp KEEP", "keep"),
    ],
)
def test_baselines_get_the_huge_pages_of_their_points(bench: Bench, flags: str, thp: str) -> None:
    bench.make(f"--local 50% --repeat 1 {flags}", "true")
    assert {call["thp"] for call in bench.calls() + bench.calls("selftests")} == {thp}
