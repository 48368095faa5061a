# SPDX-License-Identifier: MIT
"""Single runs, comparisons of them, the ranks of one job, and folders that are refused."""

from __future__ import annotations

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest

from report_folders import FOOTPRINT, MadeStudy, capped, write_profile, write_run
from report_support import HOSTILE, compare, first, point, said
from support import Parser
from tieremu.report import words


def write_rank(folder: Path, rank: int, job: str = "7", **changes: Any) -> None:
    step = "batch" if rank < 2 else "0"
    slurm = {"job_id": job, "step_id": step, "node": f"n{rank // 2}", "rank": rank, "tasks": 4}
    write_run(folder / f"rank-{rank}", slurm=slurm, **{"wall_s": 10 + rank % 3, **changes})


def test_one_run_gives_its_footprint_and_no_slowdown(report: Parser, tmp_path: Path) -> None:
    result = first(report, write_run(tmp_path / "a", settings=capped(0.25)))
    assert "It held 400 MiB at its peak" in said(result, "memory")
    assert "not known" in said(result, "memory")
    assert result["points"] == []
    assert result["emulator_error"][0].startswith("3.2% on a remote chase, and 6.4% at worst")


def test_runs_of_one_command_are_compared(report: Parser, tmp_path: Path) -> None:
    folders = [write_run(tmp_path / f"a{time}", wall_s=time) for time in (9.9, 10.1)]
    for time, status in ((14.9, 0), (15.1, 0), (1, 139)):
        changes = {"wall_s": time, "exit_status": status, "settings": capped(0.5)}
        folders.append(write_run(tmp_path / f"b{time}", **changes))
    (result,) = compare(report, *folders, tmp_path / "." / "a9.9")
    half = point(result, local_share=0.5)
    assert half["slowdown_low"] < 1.5 < half["slowdown_high"] < 1.6
    assert (half["runs"], half["failed_runs"], point(result, is_baseline=True)["runs"]) == (2, 1, 2)
    assert "not interleaved" in result["alerts"][0]


@pytest.mark.parametrize(
    "other",
    [
        {"command": ["./other"]},
        {"machine": {"hostname": "node2"}},
        {"settings": {"cpus": [0]}},
        {"profile": {"modes": ["heat"]}},
        {"settings": {"thp": "always"}},
        {"cap_held": False},
        {"peak_bytes": 1 << 30, "peak_remote_bytes": 100 << 20},
        {"state": "running", "wall_s": None},
    ],
)
def test_unlike_runs_are_not_compared(report: Parser, tmp_path: Path, other: dict) -> None:
    limited = write_run(tmp_path / "b", settings=capped(0.5))
    assert compare(report, write_run(tmp_path / "a", **other), limited) == []


def test_a_placed_run_is_a_setting_of_its_own(report: Parser, tmp_path: Path) -> None:
    rule = {"place": [{"tier": "remote", "site": "a.c:1"}]}
    placed = write_run(tmp_path / "b", settings=rule, wall_s=11)
    (result,) = compare(report, write_run(tmp_path / "a"), placed)
    assert point(result, param={"place": "remote:a.c:1"})["slowdown"] == pytest.approx(1.1)


def test_a_failed_run_says_so(report: Parser, tmp_path: Path) -> None:
    result = first(report, write_run(tmp_path / "a", exit_status=137))
    assert result["state"] == "failed"
    assert "ended with status 137" in result["alerts"][0]


def test_warnings_that_differ_in_figures_are_given_once(report: Parser, tmp_path: Path) -> None:
    for rank, size in enumerate(("900 KiB", "3.1 MiB")):
        write_rank(tmp_path, rank, warnings=[f"the cap was passed by {size}"])
    assert first(report, tmp_path)["warnings"] == [
        "the cap was passed by 900 KiB (and the like, in 2 runs)"
    ]


def test_ranks_merge_into_sums_and_the_slowest_time(report: Parser, tmp_path: Path) -> None:
    for rank in range(4):
        write_rank(tmp_path, rank)
    result = first(report, tmp_path)
    assert (result["kind"], result["state"], result["alerts"]) == ("ranks", "finished", [])
    assert (result["totals"]["peak_bytes"], result["totals"]["wall_s"]) == (4 * FOOTPRINT, 12)
    nodes = [(one["name"], one["ranks"], one["wall_s"]) for one in result["nodes"]]
    assert nodes == [("n0", [0, 1], 11), ("n1", [2, 3], 12)]
    assert result["repeat"].startswith("srun --nodes=2 --ntasks=4 tieremu run --out ")


def test_two_jobs_of_ranks_are_compared_by_their_slowest(report: Parser, tmp_path: Path) -> None:
    for rank, (free_s, capped_s) in enumerate([(10, 11), (9, 11), (8, 15), (9, 12)]):
        write_rank(tmp_path / "a", rank, wall_s=free_s, settings={"cpus": [rank]})
        write_rank(tmp_path / "b", rank, wall_s=capped_s, settings=capped(0.5, cpus=[rank]))
    (result,) = compare(report, tmp_path / "a", tmp_path / "b")
    assert point(result, local_share=0.5)["slowdown"] == pytest.approx(1.5)


def test_missing_ranks_are_named(report: Parser, tmp_path: Path) -> None:
    write_rank(tmp_path, 1)
    (tmp_path / "rank-2").mkdir()
    result = first(report, tmp_path)
    assert (result["missing_ranks"], result["state"]) == ([0, 2, 3], "unfinished")
    assert "3 of 4 ranks (0,2-3)" in result["alerts"][0]


def test_a_sum_that_lacks_a_rank_is_unknown(report: Parser, tmp_path: Path) -> None:
    write_rank(tmp_path, 0)
    write_rank(tmp_path, 1, state="running", wall_s=None, peak_bytes=None)
    result = first(report, tmp_path)
    assert result["totals"]["peak_bytes"] is result["totals"]["wall_s"] is None
    assert [one["run"] for one in result["failures"]] == ["rank 1"]


def test_of_ranks_that_end_together_the_most_delayed_is_the_slowest(
    report: Parser, tmp_path: Path
) -> None:
    for rank, owed_s in enumerate((1, 4, 2, 9)):
        # The last one left early, so nobody waited for it.
        wall_s = (20.3, 20, 20.1, 10)[rank]
        local = FOOTPRINT - owed_s * FOOTPRINT // 10
        sizes = {"peak_local_bytes": local, "peak_remote_bytes": FOOTPRINT - local}
        write_rank(tmp_path, rank, wall_s=wall_s, owed_ns=owed_s * 1e9, remote_accesses=1, **sizes)
    result = first(report, tmp_path)
    assert (result["slowest_rank"], result["totals"]["wall_s"]) == (1, 20.3)
    assert "Rank 1, on n0, is the slowest. The ranks had from 10% to 90%" in said(result, "memory")
    report.output(tmp_path, "--figures", str(tmp_path / "figures"))
    assert (tmp_path / "figures/ranks.svg").exists()


def test_ranks_within_one_run_are_shown(report: Parser, tmp_path: Path) -> None:
    ranks = [
        {"rank": 0, "local_bytes": 75, "remote_bytes": 25, "delay_ns": None},
        {"rank": 1, "local_bytes": 0, "remote_bytes": 100, "delay_ns": None},
    ]
    result = first(report, write_run(tmp_path / "a", ranks=ranks))
    assert "Rank 1, on node1, is the slowest. The ranks had from 25% to 100%" in said(
        result, "memory"
    )


def test_ranks_that_disagree_are_named_and_give_no_slowdown(report: Parser, tmp_path: Path) -> None:
    for rank in range(4):
        write_rank(tmp_path / "a", rank)
        write_rank(tmp_path / "b", rank, settings=capped(0.25 if rank == 2 else 0.5))
    result = first(report, tmp_path / "b")
    assert [one["run"] for one in result["failures"]] == ["rank 2"]
    assert "rank 2 had 25% local, native latency, and rank 0 had 50% local" in result["alerts"][0]
    assert result["totals"]["ranks"] == [0, 1, 2, 3]
    assert not compare(report, tmp_path / "a", tmp_path / "b")


def test_ranks_that_divide_equal_nodes_unequally_agree(report: Parser, tmp_path: Path) -> None:
    for rank, share in enumerate((2, 2, 1)):
        write_rank(tmp_path, rank, settings={"local_bytes": FOOTPRINT // share})
    assert first(report, tmp_path)["failures"] == []


def test_a_spoilt_result_costs_only_its_own_rank(report: Parser, tmp_path: Path) -> None:
    for rank in range(4):
        write_rank(tmp_path, rank)
    (tmp_path / "rank-3/run.json").write_text("")
    result = first(report, tmp_path)
    assert (result["missing_ranks"], result["totals"]["ranks"]) == ([3], [0, 1, 2])
    assert "rank-3/run.json: not valid JSON" in result["alerts"][0]


def test_the_length_of_a_record_is_no_slowdown(report: Parser, tmp_path: Path) -> None:
    free = write_run(tmp_path / "a", attached=True)
    held = write_run(tmp_path / "b", attached=True, wall_s=20, settings=capped(0.5))
    assert not compare(report, free, held)
    assert "in no slowdown" in first(report, held)["alerts"][0]


def test_ranks_of_two_jobs_are_refused(report: Parser, tmp_path: Path) -> None:
    write_rank(tmp_path, 0)
    write_rank(tmp_path, 1, job="8")
    assert "several Slurm jobs" in report.refusal(tmp_path)


def test_the_command_that_repeats_a_run_has_its_settings(report: Parser, tmp_path: Path) -> None:
    settings = capped(
        0.25,
        extra_latency_ns=1500,
        modelled_link={"bytes_per_s": 16e9, "curve": [{"load_percent": 50, "added_ns": 20}]},
        loi_range={"low": 0, "high": 50, "period_s": 60, "seed": 3},
        injector_cpus=[3],
    )
    repeat = first(report, write_run(tmp_path / "a", settings=settings))["repeat"]
    assert shlex.split(repeat) == shlex.split(
        "tieremu run --local 100M --footprint 400M --latency +1500ns --bandwidth 16GB/s "
        "--curve 50%:+20ns --loi 0..50 --loi-period 60s --seed 3 --cpus 0-2 --injector-cpus 3 "
        f"--out {tmp_path}/a-again -- ./solver 'big input'"
    )


def test_bash_reads_a_quoted_command_back() -> None:
    given = [HOSTILE, "", "it's", "a\nb\\n'c", "$(id) `id` *", "caf\u00e9\t", "\udcff1"]
    line = words.shell_line(["printf", r"%s\0", *given])
    assert line.isprintable()
    printed = subprocess.run(["bash", "-c", line], capture_output=True, check=True).stdout
    assert printed.split(b"\0")[:-1] == list(map(os.fsencode, given))


@pytest.mark.parametrize("formula", ["=1+1", "+1", "-1", "@A1", "\t=1+1"])
def test_text_is_no_formula_in_csv(
    report: Parser, tmp_path: Path, monkeypatch: pytest.MonkeyPatch, formula: str
) -> None:
    made = MadeStudy(tmp_path / f"{formula}x", command=[formula.strip()])
    made.block([(0.5, 200, 0)], param={formula: "1"})
    made.done()
    monkeypatch.chdir(tmp_path)
    rows = report.output(Path("--csv"), "--", f"{formula}x").splitlines()
    cells = [cell for row in rows[1:] for cell in row.split(",") if formula.strip() in cell]
    assert len(cells) == 6
    assert all(cell.startswith("'") for cell in cells)


@pytest.mark.parametrize("name", ["study.json", "runs/0002/run.json"])
def test_a_newer_schema_is_refused_by_name(report: Parser, tmp_path: Path, name: str) -> None:
    path = MadeStudy(tmp_path).sweep([0.5], [200], [0]).done() / name
    path.write_text(json.dumps({**json.loads(path.read_text()), "schema": 2}))
    assert f"{path}: schema 2 is newer" in report.refusal(tmp_path)
    assert not (tmp_path / "report.html").exists()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("run.json", '{"schema": 1, "wall', "not valid JSON"),
        ("run.json", '{"schema": 1, "wall_s": "soon"}', "wall_s is not a number"),
        ("run.json", '{"schema": 1, "phases": [3]}', "phases is not a list of objects"),
        ("timeline.csv", "time_s,local_bytes\n1,2\n2,many\n", "line 3 is damaged"),
        ("heat.csv", "time_s,pid,address,bytes\n1,2\n", "line 2: 2 cells under 4 headings"),
        ("ic.csv", "ic\n1\n", "line 1 is damaged"),
    ],
)
def test_a_damaged_file_gets_one_line(
    report: Parser, tmp_path: Path, name: str, content: str, cause: str
) -> None:
    folder = write_profile(tmp_path / "a")
    (folder / name).write_text(content)
    outcome = report.run(folder, "--figures", str(tmp_path / "figures"))
    assert (outcome.status, outcome.err.count("\n")) == (1, 1)
    assert f"{folder / name}: {cause}; " in outcome.err
    assert not (folder / "report.html").exists() and not (tmp_path / "figures").exists()


def test_what_is_no_result_is_refused(report: Parser, tmp_path: Path) -> None:
    assert "no run.json, study.json or rank-N" in report.refusal(tmp_path)
    assert "No such file" in report.refusal(tmp_path / "absent")
    assert "Not a directory" in report.refusal(b"a file")


@pytest.mark.parametrize(
    "flags", [("--json", "--csv"), ("--limit", "5"), ("--limit", "0%"), ("--out", ""), ("--pdf",)]
)
def test_bad_usage_is_refused(report: Parser, tmp_path: Path, flags: tuple[str, ...]) -> None:
    assert flags[-1 if flags[0] == "--json" else 0] in report.refusal(tmp_path, *flags, status=2)


@pytest.mark.parametrize("flag", ["--out", "--figures"])
def test_a_bad_place_is_refused_before_any_output(
    report: Parser, tmp_path: Path, flag: str
) -> None:
    folder = write_run(tmp_path / "a")
    assert flag in report.refusal(folder, flag, str(folder / "run.json" / "below"))


def test_a_scheduler_gets_no_made_up_figure(report: Parser, tmp_path: Path) -> None:
    assert "neither a sensitivity nor an IC" in report.refusal(
        write_run(tmp_path / "a"), "--scheduler"
    )


def test_with_no_matplotlib_the_table_still_comes(
    report: Parser, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    monkeypatch.delitem(sys.modules, "tieremu.report.draw", raising=False)
    monkeypatch.delattr("tieremu.report.draw", raising=False)
    outcome = report.run(write_run(tmp_path / "a"))
    assert (outcome.status, outcome.err.count("\n")) == (1, 1)
    assert "400 MiB" in outcome.out and "python3-matplotlib" in outcome.err
