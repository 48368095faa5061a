# SPDX-License-Identifier: MIT
"""A result folder, or the folders of one job's ranks, as a subject."""

from __future__ import annotations

import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from tieremu.emulation import Emulation, emulation_of, why_cap_failed
from tieremu.link.interval import whole_sum
from tieremu.messages import Failure, counted
from tieremu.report import ranks, repeat, words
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
    subject.ranks = ranks.within(run)
    if run.flag("attached"):
        subject.alerts.append(
            "This records a process that was attached for a while, so its time is in no slowdown."
        )
    else:
        subject.repeat = words.shell_line(repeat.command_of(run, folder))
    if run.flag("percentiles_emulated") is False and run.flag("attached"):
        cause = run.text("reasons.percentiles_emulated")
        subject.alerts.append(f"Its requests' percentiles were not emulated: {cause}.")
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


def _tasks(run: Run) -> float | None:
    return run.number("slurm.tasks") or run.number("mpirun.tasks")


def _agree(one: Run, other: Run, on_node: Counter[str]) -> bool:
    """A total latency comes to another extra on each node, and Slurm divides each node's cap."""
    pair = (one, other)
    first, second = map(setting_of, pair)
    totals = [
        (run.number("machine.native_latency_ns") or 0) + setting_of(run).latency.ns for run in pair
    ]
    caps = [run.number("settings.local_bytes") for run in pair]
    of_nodes = [(cap or 0) * on_node[ranks.node_of(run)] for cap, run in zip(caps, pair)]
    same_cap = first.local == second.local or (
        None not in caps and math.isclose(of_nodes[0], of_nodes[1], rel_tol=0.01)
    )
    return (
        (first.param, first.mode, first.loi) == (second.param, second.mode, second.loi)
        and (first.latency == second.latency or totals[0] == totals[1])
        and same_cap
    )


def _dissenters(runs: dict[int, Run]) -> Iterator[Failed]:
    """Those that differ from the commonest setting."""
    settings = {rank: setting_of(run) for rank, run in runs.items()}
    usual = Counter(settings.values()).most_common(1)[0][0]
    model = next(rank for rank, setting in settings.items() if setting == usual)
    on_node = Counter(map(ranks.node_of, runs.values()))
    for rank, run in runs.items():
        if not _agree(run, runs[model], on_node):
            reason = f"rank {model} had {usual.describe()}; give every rank the same flags"
            yield Failed(f"rank {rank}", settings[rank].describe(), "failed", reason)


def _read_ranks(folders: dict[int, str]) -> tuple[dict[int, Run], list[Failure]]:
    """A file that a full disk has spoilt costs only its own rank."""
    runs, faults = {}, []
    for rank, path in folders.items():
        try:
            runs[rank] = read_run(path)
        except Failure as fault:
            faults.append(fault)
    if not runs:
        raise faults[0]
    return runs, faults


def load_ranks(folder: str, folders: dict[int, str]) -> Subject:
    runs, faults = _read_ranks(folders)
    # Steps may differ: mpirun starts the ranks of its own node in the batch step.
    if len({(run.text("slurm.job_id"), _tasks(run)) for run in runs.values()}) > 1:
        raise Failure(f"{folder}: its ranks are from several Slurm jobs; give each its own --out")
    each = [ranks.of_folder(rank, run) for rank, run in runs.items()]
    slowest = ranks.slowest(each).number
    tasks = max(max(folders) + 1, int(_tasks(runs[slowest]) or 0))
    if tasks > _TASKS_MAX:
        raise Failure(f"{runs[slowest].path}: too many tasks; give the file as it was written")
    subject = _subject(folder, RANKS, runs, runs[slowest], f"rank {slowest}, the slowest")
    subject.ranks = each
    nodes: dict[str, dict[int, Run]] = defaultdict(dict)
    for rank, run in runs.items():
        nodes[ranks.node_of(run)][rank] = run
    subject.nodes = [_totals(node, on_node) for node, on_node in nodes.items()]
    launcher = ["srun", f"--nodes={len(nodes)}", f"--ntasks={tasks}"]
    if runs[slowest].number("mpirun.tasks"):
        launcher = ["mpirun", "-n", str(tasks)]
    subject.repeat = words.shell_line([*launcher, *repeat.command_of(runs[slowest], folder)])

    subject.alerts += [f"A result cannot be read: {fault}." for fault in faults[:1]]
    subject.missing_ranks = [rank for rank in range(tasks) if rank not in runs]
    if subject.missing_ranks:
        subject.finished = False
        subject.alerts.append(
            f"No result came from {len(subject.missing_ranks)} of {tasks} ranks "
            f"({words.ranges(subject.missing_ranks)}), so the sums are too low."
        )
    if failed := [rank for rank, run in runs.items() if _failure("", run)]:
        subject.alerts.append(
            f"{counted(len(failed), 'rank')} failed or did not finish ({words.ranges(failed)}), "
            "so the job's time is in no slowdown."
        )
    if dissenters := list(_dissenters(runs)):
        subject.failures += dissenters
        subject.alerts.append(
            f"The ranks disagree on their settings, so the job's time is in no slowdown: "
            f"{dissenters[0].run} had {dissenters[0].setting}, and {dissenters[0].reason}."
        )
    return subject
