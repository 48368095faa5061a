# SPDX-License-Identifier: MIT
"""What a study runs, in what order, and what it records."""

from __future__ import annotations

import os
import pty
import termios
from collections import Counter
from contextlib import suppress
from itertools import groupby, product
from pathlib import Path

import pytest

from studies import HANGS, MIB, Bench, alive, hanging
from tieremu.messages import Failure
from tieremu.study import child
from tieremu.study.outcome import merit_in
from tieremu.study.records import read_study


def test_the_footprint_comes_first_and_each_point_is_run_once_a_repeat(bench: Bench) -> None:
    first, *timed = bench.make("--local 25%,50M --latency +200ns,350ns --repeat 2", "true")
    assert (first.role, first.block, first.footprint_bytes) == ("footprint", None, 100 * MIB)
    points = [trial for trial in timed if trial.role == "point"]
    assert sorted(
        (t.local_share, t.local_bytes, t.latency_ns, t.latency_is_extra, t.repeat) for t in points
    ) == [
        (*cap, *latency, repeat)
        for cap, latency, repeat in product(
            [(0.25, 25 * MIB), (0.5, 50 * MIB)], [(200, True), (350, False)], [0, 1]
        )
    ]
    assert {trial.merit for trial in points if trial.local == "25%"} == {11.5}
    assert [trial.merit for trial in timed if trial.role == "baseline"] == [10, 10]
    assert read_study("out").planned_runs == len(bench.calls()) == 11
    for trial, call in zip(timed, bench.calls()[1:]):
        assert (call["local"], call["latency"]) == (trial.local, trial.latency)
        assert call.get("footprint") == (f"{100 * MIB}B" if trial.local == "25%" else None)


def test_the_folder_is_closed_to_other_users(bench: Bench) -> None:
    bench.make("--local 4M --repeat 1", "true")
    assert os.stat("out").st_mode & 0o777 == 0o700


def test_a_block_has_one_baseline_and_each_point_beside_its_like_at_loi_0(bench: Bench) -> None:
    trials = bench.make("--footprint 1G --loi 30 --repeat 2 --cpus 0-1", "true")
    blocks = [list(block) for _, block in groupby(trials, lambda trial: trial.block)]
    assert len(blocks) == len({trial.block for trial in trials}) == 4
    for block in blocks:
        assert [trial.role for trial in block].count("baseline") == 1
        quiet, loud = (
            sorted(t.local for t in block if (t.role, t.loi) == ("point", loi)) for loi in (0, 30)
        )
        assert quiet == loud != []
    # With --loi, 'run' sets the injectors' CPUs aside.
    assert {(call["cpus"], call["loi"]) for call in bench.calls()} == {("0-1", "0"), ("0-1", "30")}


def test_the_seed_alone_decides_the_order(bench: Bench) -> None:
    one, again, other = (bench.planned(f"--repeat 20 --seed {n}", "true") for n in (1, 1, 2))
    assert one == again != other
    places = {(place - 1) % 4 for place, line in enumerate(one) if line.endswith("# baseline")}
    assert places == {0, 1, 2, 3}
    assert one[-1] == "# 81 runs"
    assert not Path("out").exists()
    assert not bench.calls()


def test_the_ranges_of_a_repeat_share_a_seed(bench: Bench) -> None:
    flags = "--footprint 1G --local 50% --loi 0..50,0%..20% --loi-period 2s --repeat 2"
    trials = bench.make(flags, "true")
    seeds = Counter((trial.repeat, trial.seed) for trial in trials if trial.seed)
    assert list(seeds.values()) == [2, 2]
    assert len({seed for _, seed in seeds}) == 2
    assert {trial.loi for trial in trials} == {0, "0..50", "0..20"}
    for trial, call in zip(trials, bench.calls()):
        expected = (str(trial.seed), "2s") if trial.seed else (None, None)
        assert (call.get("seed"), call.get("loi-period")) == expected


def test_parameters_stay_text_and_each_set_has_a_footprint(bench: Bench) -> None:
    flags = """--local 50% --repeat 1 --param 'a=$(touch x) {b},"1,2"' --param 'b=""'"""
    trials = bench.make(flags, "printf", "[%s]", "n={a}", "{b}", "{print}", "")
    assert [trial.role for trial in trials[:2]] == ["footprint"] * 2
    assert Counter(Path(trial.folder, "stdout.txt").read_text() for trial in trials) == {
        "[n=$(touch x) {b}][{print}][]": 3,
        "[n=1,2][{print}][]": 3,
    }


def test_each_mode_gets_its_own_flags_and_a_baseline_none_of_the_pool(bench: Bench) -> None:
    Path("pool.ini").write_text("[tier]\nmode = paged\nlatency = 3us\n")
    flags = "--tier pool.ini --mode direct,paged --pool 64M --page-cache ignore --link none"
    trials = bench.make(f"{flags} --footprint 1G --local 50% --repeat 1", "true")
    kinds = {
        (call["mode"], call["latency"], *sorted(call.keys() & {"tier", "pool", "page-cache"}))
        for call in bench.calls()
    }
    assert kinds == {
        ("direct", "+0ns"),
        ("direct", "3000ns", "page-cache", "tier"),
        ("paged", "3000ns", "pool", "tier"),
    }
    assert {call["link"] for call in bench.calls()} == {"none"}
    assert {(t.latency, t.latency_ns) for t in trials if t.role == "point"} == {(None, 3000)}


def test_profiles_and_coefficients_are_extra_runs_that_are_not_timed(bench: Bench) -> None:
    flags = "--footprint 1G --local 50% --loi 20 --repeat 0 --profile-modes heat --ic"
    trials = bench.make(flags, "true")
    assert [(trial.role, trial.counts) for trial in trials] == [("profile", False), ("ic", False)]
    profile, ic = bench.calls()
    assert (profile["verb"], profile["modes"], profile["loi"]) == ("profile", "heat", "0")
    assert ic.keys() & {"ic", "loi"} == {"ic"}


def test_the_merit_is_taken_from_each_runs_output_and_the_input_is_read_anew(bench: Bench) -> None:
    Path("in").write_text("rate 1 MB/s\nrate 2.5e3 MB/s\n")
    flags = r"--local 50% --repeat 1 --input in --merit 'rate (\S+)' --better Higher --unit MB/s"
    assert [(t.merit, t.wall_s > 0) for t in bench.make(flags, "cat")] == [(2500, True)] * 3
    merit = read_study("out").merit
    assert (merit.better, merit.unit) == ("higher", "MB/s")


@pytest.mark.parametrize(
    ("output", "merit"),
    [("t=1.5D+03\r\n", 1500), ("\xff t=.5.", 0.5)]
    + [(output, None) for output in ("", "t=0", "t=-1", "t=nan", "t=1e999", "t=1,5", "t=1_0")],
)
def test_a_merit_is_a_number_above_0(tmp_path: Path, output: str, merit: float | None) -> None:
    (tmp_path / "out").write_bytes(output.encode("latin-1"))
    if merit:
        assert merit_in(str(tmp_path / "out"), r"t=(.*)$") == merit
    else:
        with pytest.raises(Failure, match="--merit"):
            merit_in(str(tmp_path / "out"), r"t=(.*)$")


def test_a_run_that_fails_is_recorded_so_and_the_study_goes_on(bench: Bench) -> None:
    arguments = ("--local 25%,50% --repeat 2", "sh", "-c", "[ $LOCAL != 25% ] || exit 3")
    outcome = bench.run(*arguments)
    assert outcome.status == 1
    assert "2 of 7 runs failed" in outcome.err.splitlines()[-1]
    failed = [trial for trial in bench.trials() if trial.state != "ok"]
    assert [(t.local, t.state, t.reason, t.merit, t.counts) for t in failed] == [
        ("25%", "failed", "it ended with status 3", None, False)
    ] * 2
    assert bench.run(*arguments).status == 1
    assert len(bench.calls()) == 7


def test_a_run_that_takes_too_long_is_killed(bench: Bench) -> None:
    Path("hang-0001").touch()
    assert bench.run("--footprint 1G --local 50% --repeat 1 --timeout 1s", *HANGS).status == 1
    assert [(t.state, t.counts) for t in bench.trials()] == [("timeout", False), ("ok", True)]
    assert not alive(hanging())


def test_a_first_run_that_fails_stops_the_study_and_mended_settings_replace_it(
    bench: Bench,
) -> None:
    outcome = bench.run("--local 50% --repeat 1 --merit 'tmie (.*)'", "echo", "time 4")
    assert (outcome.status, len(bench.calls())) == (1, 1)
    assert "nothing in its standard output matches" in outcome.err.splitlines()[-1]
    trials = bench.make("--local 50% --repeat 1 --merit 'time (.*)'", "echo", "time 4")
    assert [trial.merit for trial in trials] == [4] * 3


def test_parameters_whose_first_run_fails_are_left_out(bench: Bench) -> None:
    assert bench.run("--local 50% --repeat 1 --param n=0,1", "sh", "-c", "exit {n}").status == 1
    assert Counter((t.param["n"], t.state) for t in bench.trials()) == {
        ("0", "ok"): 3,
        ("1", "failed"): 1,
    }


def test_a_share_that_the_footprint_makes_too_small_stops_the_study_at_once(bench: Bench) -> None:
    outcome = bench.run("--mode paged --local 50%,1%", "true")
    assert (outcome.status, len(bench.calls())) == (1, 1)
    assert "1% local, paged, +0ns: a paged job runs from local memory" in outcome.err


@pytest.mark.parametrize(("limit", "share"), [(5.5, 0.75), (25, 0), (0.5, 1)])
def test_the_search_finds_the_least_share_in_the_limit(
    bench: Bench, limit: float, share: float
) -> None:
    flags = f"--footprint 100M --find-local {limit}% --repeat 2"
    trials = bench.make(flags, "true")
    (found,) = read_study("out").find_local.results
    assert (found.local_share, found.local_bytes) == (share, share * 100 * MIB)
    assert not found.within_noise
    if share == 0.75:
        assert (found.share_low, found.share_high) == (0.7, 0.75)
        assert found.slowdown == pytest.approx(1.05)
    assert len(trials) <= 20
    assert set(Counter((t.block, t.role) for t in trials).values()) == {1}
    assert Counter(t.role for t in trials) == dict.fromkeys(("search", "baseline"), len(trials) / 2)
    assert len(bench.make(flags, "true")) == len(bench.calls()) == len(trials)


def test_the_search_keeps_above_the_shares_that_fail(bench: Bench) -> None:
    fails = "[ $LOCAL = max ] || [ ${LOCAL%?} -ge 40 ]"
    bench.make("--footprint 100M --find-local 50% --repeat 1", "sh", "-c", fails)
    (found,) = read_study("out").find_local.results
    assert (found.local_share, found.reason) == (0.4, "the runs with less local memory failed")


def test_the_search_says_when_noise_decided(bench: Bench) -> None:
    noisy = "[ $LOCAL = max ] && echo 100 || echo $((${RUN#${RUN%?}} * 7 % 10 * 10 + 60))"
    bench.make("--footprint 100M --find-local 5% --repeat 2 --merit '(.+)'", "sh", "-c", noisy)
    assert read_study("out").find_local.results[0].within_noise


def test_it_ends_in_the_report_which_leaves_a_failed_run_out(bench: Bench) -> None:
    bench.common.remove("--no-report")
    fails = "[ $LOCAL != 25% ] || [ -e failed ] || { touch failed; false; }"
    outcome = bench.run("--local 25%,50% --repeat 3", "sh", "-c", fails)
    assert outcome.status == 1
    assert "+15.0%" in outcome.out
    assert "+10.0%" in outcome.out
    assert "it ended with status 1" in Path("out/report.html").read_text()


def test_a_log_gets_a_line_for_each_run_with_the_time_left(bench: Bench) -> None:
    lines = bench.run("--local 50% --repeat 1", "true").err.splitlines()
    assert len(lines) == 3
    assert lines[0].startswith("tieremu: [1/3, ")
    assert lines[0].endswith(" left] run 0001 (footprint): 100.0 MiB")


def test_a_terminal_gets_a_bar(bench: Bench) -> None:
    master, slave = pty.openpty()
    termios.tcsetwinsize(slave, (24, 100))
    shown = b""
    with bench.started("--local 50% --repeat 1", "true", stderr=slave) as study:
        os.close(slave)
        with open(master, "rb", buffering=0) as terminal, suppress(OSError):
            while chunk := terminal.read(4096):
                shown += chunk
        assert study.wait() == 0
    assert b" 2/3 runs, 00:0" in shown
    assert shown.count(b"\n") == 1


@pytest.mark.parametrize(("status", "refreshes"), [(0, 3), (1, 1)])
def test_sudo_is_kept_alive_for_as_long_as_that_works(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch, status: int, refreshes: int
) -> None:
    (tmp_path / "sudo").write_text(f'#!/bin/sh\necho "$*" >>{tmp_path}/asked\nexit {status}\n')
    (tmp_path / "sudo").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    keeper = child.SudoKeeper()
    keeper.wanted = True
    for _ in range(3):
        keeper.refreshed -= child.SUDO_REFRESH_S
        keeper.tick()
        keeper.tick()
    assert (tmp_path / "asked").read_text() == "-n -v\n" * refreshes
