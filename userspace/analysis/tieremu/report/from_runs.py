# SPDX-License-Identifier: MIT
"""A result folder, or the folders of one job's ranks, as a subject."""

from __future__ import annotations

import os
import re
from collections import defaultdict

from tieremu.emulation import Emulation, emulation_of, why_cap_failed
from tieremu.link.interval import whole_sum
from tieremu.messages import Failure, counted
from tieremu.report import repeat, words
from tieremu.report.model import (
    RANKS,
    RUN,
    Failed,
    Latency,
    Local,
    Result,
    Setting,
    Subject,
    Totals,
    unemulated_alerts,
)
from tieremu.result_folder import RUN_FILE, Run, read_run

_RANK_FOLDER = re.compile(r"rank-([0-9]{1,7})")
_TASKS_MAX = 10**7
_SUMMED = (
    *("peak_bytes", "peak_local_bytes", "peak_remote_bytes"),
    *("remote_accesses", "link_bytes", "major_faults"),
)


def setting_of(run: Run) -> Setting:
    cap, footprint = run.number("settings.local_bytes"), run.number("settings.footprint_bytes")
    request_ns = run.number("settings.request_latency_ns")
    return Setting(
        tuple(limit for limit in repeat.other_limits(run) if limit[0] not in repeat.LINK_SHAPE),
        run.text("settings.mode") or "direct",
        Latency(request_ns, False)
        if request_ns
        else Latency(run.number("settings.extra_latency_ns") or 0),
        Local.of(round(cap / footprint, 3) if cap is not None and footprint else None, cap),
        repeat.loi_of(run),
    )


def _totals(name: str, runs: dict[int, Run]) -> Totals:
    times = [run.number("wall_s") for run in runs.values()]
    wall_s = None if None in times else max(time or 0 for time in times)
    sums = {key: whole_sum(run.number(key) for run in runs.values()) for key in _SUMMED}
    return Totals(name, sorted(runs), wall_s, **sums)


def _emulation(runs: list[Run]) -> Emulation:
    """Of the slowest rank's time. Another may be the slowest once each has lost its excess."""
    each = [(run.number("wall_s") or 0, emulation_of(run)) for run in runs]
    if unemulated := next((one for _, one in each if one.unemulated), None):
        return unemulated
    longest_s = max(wall_s for wall_s, _ in each)
    wall_s, slowest = max(each, key=lambda pair: pair[1].net(pair[0]))
    if not 0 < wall_s < longest_s:
        return slowest
    return slowest._replace(excess_share=1 - slowest.net(wall_s) / longest_s)


def _failure(name: str, run: Run) -> Failed | None:
    if not run.finished:
        state, reason = "unfinished", "it was killed, or is still going"
    elif status := run.number("exit_status"):
        state, reason = "failed", f"the program ended with status {status}"
    elif cause := why_cap_failed(run):
        state, reason = "failed", cause
    else:
        return None
    return Failed(name, setting_of(run).describe(), state, reason)


def _subject(folder: str, kind: str, runs: dict[int, Run], shown: Run, label: str) -> Subject:
    subject = Subject(folder, kind, shown.texts("command"), totals=_totals(folder, runs))
    subject.results.append(Result(label, setting_of(shown), shown))
    subject.finished = all(run.finished for run in runs.values())
    subject.emulation = _emulation(list(runs.values()))
    if subject.emulation.unemulated:
        subject.unemulated[subject.emulation.unemulated] += 1
    subject.alerts = unemulated_alerts(subject)
    for rank, run in runs.items():
        subject.take_notes(run)
        if failure := _failure(f"rank {rank}" if kind == RANKS else folder, run):
            subject.failures.append(failure)
    return subject


def load_run(folder: str) -> Subject:
    run = read_run(folder)
    subject = _subject(folder, RUN, {0: run}, run, "")
    subject.repeat = words.shell_line(repeat.command_of(run, folder))
    for failure in subject.failures:
        subject.alerts.append(
            f"This run {'failed' if run.finished else 'is unfinished'}: {failure.reason}. Its "
            "figures may cover only its start, and its time is in no slowdown."
        )
    return subject


def rank_folders(folder: str) -> dict[int, str]:
    """Returns those that hold a result."""
    try:
        matches = filter(None, map(_RANK_FOLDER.fullmatch, os.listdir(folder)))
    except OSError as error:
        raise Failure(
            f"{folder}: {error.strerror}; name a folder that 'tieremu run', 'profile' or 'study' "
            "wrote with --out"
        ) from error
    found = sorted((int(match[1]), os.path.join(folder, match[0])) for match in matches)
    return {rank: path for rank, path in found if os.path.lexists(os.path.join(path, RUN_FILE))}


def load_ranks(folder: str, folders: dict[int, str]) -> Subject:
    runs = {rank: read_run(path) for rank, path in folders.items()}
    # Steps may differ: mpirun starts the ranks of its own node in the batch step.
    if len({(run.text("slurm.job_id"), run.number("slurm.tasks")) for run in runs.values()}) > 1:
        raise Failure(f"{folder}: its ranks are from several Slurm jobs; give each its own --out")
    slowest = max(runs, key=lambda rank: runs[rank].number("wall_s") or 0)
    tasks = max(max(runs) + 1, int(runs[slowest].number("slurm.tasks") or 0))
    if tasks > _TASKS_MAX:
        raise Failure(f"{runs[slowest].path}: too many tasks; give the file as it was written")
    subject = _subject(folder, RANKS, runs, runs[slowest], f"rank {slowest}, the slowest")
    nodes: dict[str, dict[int, Run]] = defaultdict(dict)
    for rank, run in runs.items():
        nodes[run.text("slurm.node") or run.text("machine.hostname") or "unknown"][rank] = run
    subject.nodes = [_totals(node, ranks) for node, ranks in nodes.items()]
    launcher = ["srun", f"--nodes={len(nodes)}", f"--ntasks={tasks}"]
    subject.repeat = words.shell_line([*launcher, *repeat.command_of(runs[slowest], folder)])

    subject.missing_ranks = [rank for rank in range(tasks) if rank not in runs]
    if subject.missing_ranks:
        subject.finished = False
        subject.alerts.append(
            f"No result came from {len(subject.missing_ranks)} of {tasks} ranks "
            f"({words.ranges(subject.missing_ranks)}), so the sums are too low."
        )
    if subject.failures:
        subject.alerts.append(
            f"{counted(len(subject.failures), 'rank')} failed or did not finish, so the job's time "
            "is in no slowdown."
        )
    return subject
