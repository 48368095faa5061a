# SPDX-License-Identifier: MIT
"""Makes studies in the working folder, with stand-ins for 'tieremu run' and for Slurm."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest

from support import Outcome
from tieremu.__main__ import run
from tieremu.study.records import Trial, read_trials

ROOT = Path(__file__).parents[2]
STANDINS = Path(__file__).parent / "standins"
MIB = 1 << 20

# A program that hangs in run N for each file hang-N, once. It says so in ./hanging.
HANGS = [
    "sh",
    "-c",
    "if [ -e hang-$RUN ]; then rm hang-$RUN; echo $$ >h; mv h hanging; exec sleep 60; fi",
]

_MACHINE = {
    "sys/fs/cgroup/cgroup.controllers": "cpuset cpu io memory",
    "sys/kernel/config/tieremu/local_nodes": "0",
    "sys/kernel/config/tieremu/remote_nodes": "1",
    "sys/kernel/config/tieremu/native_latency_ns": "150",
    "proc/sys/kernel/numa_balancing": "0",
    "sys/devices/virtual/memory_tiering/memory_tier4/nodelist": "0",
    "sys/devices/virtual/memory_tiering/memory_tier22/nodelist": "1",
    "sys/devices/system/node/node0/cpulist": "0-3",
    "sys/devices/system/node/node0/meminfo": "Node 0 MemTotal:       1048576 kB",
}


def until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def alive(pid: int) -> bool:
    try:
        return "State:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


def hanging() -> int:
    """Waits for HANGS to hang, and returns its process."""
    until(Path("hanging").exists)
    pid = int(Path("hanging").read_text())
    Path("hanging").unlink()
    return pid


class Bench:
    def __init__(self, capture: pytest.CaptureFixture[str]) -> None:
        self.capture = capture
        self.program = STANDINS / "tieremu"
        self.common = ["--out", "out", "--no-report"]
        for name, text in _MACHINE.items():
            Path("sysroot", name).parent.mkdir(parents=True, exist_ok=True)
            Path("sysroot", name).write_text(f"{text}\n")

    def _argv(self, flags: str, command: tuple[str, ...]) -> list[str]:
        own = ["study", "--program", str(self.program), *self.common]
        return [*own, *shlex.split(flags), "--", *command]

    def run(self, flags: str, *command: str) -> Outcome:
        return Outcome(run(self._argv(flags, command)), *self.capture.readouterr())

    def make(self, flags: str, *command: str) -> list[Trial]:
        outcome = self.run(flags, *command)
        assert outcome.status == 0, outcome.err
        return self.trials()

    def planned(self, flags: str, *command: str) -> list[str]:
        outcome = self.run(f"--dry-run {flags}", *command)
        assert outcome.status == 0, outcome.err
        return outcome.out.splitlines()

    def refusal(self, flags: str, *command: str, status: int = 2) -> str:
        """Returns the message: one line with a remedy, after which nothing has been made."""
        before = sorted(Path().rglob("*")), self.calls()
        outcome = self.run(flags, *command)
        assert (outcome.status, outcome.out) == (status, "")
        assert outcome.err.startswith("tieremu: ")
        assert outcome.err.count("\n") == 1
        assert "; " in outcome.err
        assert (sorted(Path().rglob("*")), self.calls()) == before
        return outcome.err

    @contextmanager
    def started(
        self, flags: str, *command: str, **streams: Any
    ) -> Iterator[subprocess.Popen[bytes]]:
        """In a process of its own, which is gone afterward."""
        with subprocess.Popen(
            [sys.executable, "-m", "tieremu", *self._argv(flags, command)],
            env={**os.environ, "PYTHONPATH": str(ROOT / "userspace/analysis")},
            **{"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE, **streams},
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def trials(self) -> list[Trial]:
        return read_trials("out")

    def calls(self, log: str = "calls") -> list[dict[str, str]]:
        """The verb and the flags of each run that was started, or of each of the "selftests"."""
        lines = Path(log).read_text().splitlines() if Path(log).exists() else []
        heads = (line.partition(" -- ")[0].split() for line in lines)
        return [
            {"verb": verb, **dict(flag[2:].partition("=")[::2] for flag in flags)}
            for verb, *flags in heads
        ]

    def started_runs(self) -> list[int]:
        return [int(Path(call["out"]).name) for call in self.calls()]
