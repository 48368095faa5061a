# SPDX-License-Identifier: MIT
"""--slurm, with the real submitit and stand-ins for Slurm's commands."""

from __future__ import annotations

import os
import signal
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pytest

from studies import HANGS, STANDINS, Bench, alive, hanging, until
from tieremu.study.records import Trial, read_study

FLAGS = "--slurm --nodes 1 --footprint 1G --local 50% --repeat 2"


def job(number: int) -> int:
    return int(Path(f"queue/{number}").read_text())


def submitted() -> int:
    return len(list(Path().glob("scripts/*")))


def compared(trials: list[Trial]) -> int:
    """The points that have a baseline of their block and their node."""
    baselines = {(trial.block, trial.node) for trial in trials if trial.role == "baseline"}
    return sum((t.block, t.node) in baselines for t in trials if t.role == "point")


@pytest.fixture(autouse=True)
def cluster(bench: Bench, monkeypatch: pytest.MonkeyPatch) -> Iterator[None]:
    monkeypatch.setenv("PATH", f"{STANDINS}:{os.environ['PATH']}")
    yield
    for number in range(1, submitted() + 1):
        if alive(job(number)):
            os.killpg(job(number), signal.SIGKILL)


def test_blocks_and_searches_are_spread_over_exclusive_nodes(
    bench: Bench, monkeypatch: pytest.MonkeyPatch
) -> None:
    for name in ("ACCOUNT", "JOB_NAME", "PARTITION", "TIMELIMIT"):
        monkeypatch.setenv(f"SBATCH_{name}", "site")
    Path("busy").touch()
    cluster = "--slurm --nodes 2 --partition short --job-time 1.5h --sbatch --qos=low --sbatch hold"
    trials = bench.make(f"{cluster} --local 50% --repeat 2 --find-local 5.5%", "true")
    assert (submitted(), trials[0].node) == (3, "node1")
    assert {trial.node for trial in trials if trial.role == "point"} == {"node2", "node3"}
    assert compared(trials) == 2
    assert len(trials) == len(bench.calls())
    assert read_study("out").find_local.results[0].local_share == 0.75
    options = "tier-local=max exclusive nodes=1 partition=short time=90 qos=low hold mem=0"
    lines = Path("scripts/2").read_text().splitlines()
    assert {f"#SBATCH --{option}" for option in options.split()} <= set(lines)
    assert Path("variables").read_text() == "SBATCH_ACCOUNT\n"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--nodes-per-run 2", "add --slurm"),
        ("--slurm --nodes-per-run 8 --nodes 4", "--nodes"),
        ("--slurm --ranks-per-node 2 --loi 20", "CPUs that no rank uses"),
    ],
)
def test_a_run_that_cannot_span_its_nodes_is_refused(bench: Bench, flags: str, cause: str) -> None:
    assert cause in bench.refusal(f"--footprint 1G --local 50% {flags}", "true")


def test_a_job_calibrates_for_the_other_nodes(bench: Bench) -> None:
    bench.make(f"{FLAGS} --latency +200ns", "true")
    (selftest,) = bench.calls("selftests")
    assert submitted() == 2
    given = sorted(call.get("calibration", "") for call in bench.calls())
    assert given == ["", "", selftest["out"], selftest["out"]]
    assert {trial.node for trial in bench.trials()} == {"node2"}


def test_after_a_kill_the_jobs_are_followed_and_not_submitted_again(bench: Bench) -> None:
    Path("linger-0002").touch()
    with bench.started(FLAGS, "true") as study:
        until(Path("lingering").exists)
        study.kill()
    alone = "--footprint 1G --local 50% --repeat 2"
    assert "Slurm job 1 is making this study" in bench.refusal(alone, "true", status=1)
    with bench.started(FLAGS, "true") as study:
        assert b"following 1 job from before: 1" in study.stderr.readline()
        assert submitted() == 1
        # The job dies with a run that it had not yet recorded.
        os.killpg(job(1), signal.SIGKILL)
        assert study.wait() == 0
    assert (submitted(), bench.started_runs()) == (2, [1, 2, 3, 4])
    assert compared(bench.trials()) == 2


def test_ctrl_c_cancels_the_jobs(bench: Bench) -> None:
    Path("hang-0002").touch()
    with bench.started(FLAGS, *HANGS) as study:
        program = hanging()
        study.send_signal(signal.SIGINT)
        assert study.wait() == -signal.SIGINT
    assert Path("cancelled").read_text() == "1\n"
    until(lambda: not alive(job(1)) and not alive(program))
    assert [trial.state for trial in bench.trials()] == ["ok"]


def test_a_job_out_of_time_is_followed_by_another_and_one_that_dies_is_reported(
    bench: Bench,
) -> None:
    # Run 3 starts the second block, and is made on the next node under the same number.
    Path("hang-0003").touch()
    Path("hang-0004").touch()
    with bench.started(FLAGS, *HANGS) as study:
        hanging()
        os.killpg(job(1), signal.SIGUSR2)
        hanging()
        os.killpg(job(2), signal.SIGKILL)
        assert study.wait() == 1
        last = study.stderr.read().decode().splitlines()[-1]
    assert last.startswith("tieremu: Slurm job 2 failed: it died")
    assert "slurm/2_0_log.out" in last
    trials = bench.trials()
    assert Counter((t.node, t.state) for t in trials) == {("node1", "ok"): 2, ("node2", "ok"): 1}


def test_what_a_node_refuses_is_passed_on(bench: Bench) -> None:
    outcome = bench.run(f"{FLAGS} --cpus 7", "true")
    assert outcome.status == 1
    assert "Slurm job 1 failed: --cpus: CPU 7 is not in the local tier" in outcome.err
    assert not bench.calls()


def test_what_is_missing_is_named(bench: Bench, monkeypatch: pytest.MonkeyPatch) -> None:
    assert "no %" in bench.refusal(f"{FLAGS} --out 50%", "true")
    Path("no-plugin").touch()
    outcome = bench.run(FLAGS, "true")
    assert (outcome.status, outcome.err.count("\n")) == (1, 1)
    assert "install tieremu's SPANK plugin" in outcome.err
    monkeypatch.setitem(sys.modules, "submitit", None)
    assert "TIEREMU_PYTHON" in bench.refusal(FLAGS, "true", status=1)
