# SPDX-License-Identifier: MIT
"""A run of several ranks: its launcher, and the one rank whose result stands for all."""

from __future__ import annotations

import os
import shutil

from tieremu.emulation import emulation_of, why_cap_failed, why_no_baseline
from tieremu.messages import Failure
from tieremu.result_folder import RUN_FILE, Run, read_run
from tieremu.study.records import BASELINE, FOOTPRINT, Trial
from tieremu.study.settings import Settings


def launcher(settings: Settings) -> list[str]:
    """The study itself is a step of the same job, and holds the first node's CPUs."""
    if settings.ranks == 1:
        return []
    nodes, each = settings.nodes_per_run or 1, settings.ranks_per_node or 1
    return [
        *("srun", f"--nodes={nodes}", f"--ntasks={settings.ranks}", f"--ntasks-per-node={each}"),
        *("--overlap", "--whole", "--cpu-bind=none", "--input=0", "--tier-local=max"),
        "--distribution=block",
        f"--kill-on-bad-exit={int(not settings.ok_status)}",
    ]


def first_result(settings: Settings, folder: str) -> str:
    return folder if settings.ranks == 1 else os.path.join(folder, "rank-0")


def _gravity(run: Run, role: str, settings: Settings) -> tuple[object, ...]:
    """What would fail a run or void its time comes first."""
    emulation = emulation_of(run)
    return (
        bool(run.number("oom_kills")),
        (run.number("exit_status") or 0) not in (0, *(settings.ok_status or ())),
        bool(why_no_baseline(run) if role in (FOOTPRINT, BASELINE) else why_cap_failed(run)),
        bool(emulation.unemulated),
        emulation.net(run.number("wall_s") or 0),
    )


def gather(trial: Trial, settings: Settings) -> list[Run]:
    """Returns all ranks. Copies that one's files into the run's own folder, the result last."""
    runs, missing = [], []
    for rank in range(settings.ranks):
        try:
            run = read_run(os.path.join(trial.folder, f"rank-{rank}"))
        except Failure:
            missing.append(rank)
            continue
        runs.append(run)
        missing += [rank] * (not run.finished)
    if not runs:
        return []
    if missing:
        listed = ", ".join(map(str, missing[:20])) + ", ..." * (len(missing) > 20)
        raise Failure(f"{len(missing)} of {settings.ranks} ranks left no whole result: {listed}")
    source = os.path.dirname(max(runs, key=lambda run: _gravity(run, trial.role, settings)).path)
    for name in sorted(os.listdir(source), key=lambda name: name == RUN_FILE):
        shutil.copyfile(os.path.join(source, name), os.path.join(trial.folder, name))
    return runs
