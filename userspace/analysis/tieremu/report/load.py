# SPDX-License-Identifier: MIT
"""Finds out what each folder is, and compares the runs that can be compared."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Hashable

from tieremu.emulation import why_no_baseline
from tieremu.messages import Failure
from tieremu.report import fam, from_runs, from_study, repeat, selftests, slowdowns
from tieremu.report.model import COMPARISON, Local, Subject, unemulated_alerts
from tieremu.result_folder import RUN_FILE
from tieremu.selftest_folder import is_selftest
from tieremu.study import records


def _load(folder: str) -> Subject:
    if records.is_study(folder):
        return from_study.load(folder)
    # A study's run of several ranks has a copy of one of them.
    if os.path.lexists(os.path.join(folder, RUN_FILE)) and not from_runs.rank_folders(folder):
        return from_runs.load_run(folder)
    if os.path.lexists(os.path.join(folder, fam.FAM_FILE)):
        return fam.load(folder)
    if is_selftest(folder):
        return selftests.load(folder)
    if ranks := from_runs.rank_folders(folder):
        return from_runs.load_ranks(folder, ranks)
    raise Failure(
        f"{folder}: no {RUN_FILE}, {records.STUDY_FILE} or rank-N/{RUN_FILE} here; name a folder "
        "that 'tieremu run', 'profile', 'study' or 'selftest' wrote with --out"
    )


def _likeness(subject: Subject) -> Hashable:
    """What must be the same in two runs, for their times to differ by their memory alone."""
    run = subject.results[0].run
    return (
        tuple(subject.command),
        tuple(sorted({host or "" for host, _ in subject.machines})),
        len(subject.totals.ranks) if subject.totals else 0,
        # Each rank has CPUs of its own, and any of them may be the slowest.
        () if subject.nodes else tuple(run.numbers("settings.cpus")),
        tuple(run.texts("profile.modes")),
        run.flag("settings.ic"),
    )


def _by_huge_pages(members: list[Subject]) -> list[list[Subject]]:
    groups = defaultdict(list)
    for member in members:
        run = member.results[0].run
        groups[run.text("settings.thp") or run.text("machine.thp")].append(member)
    for member in members if len(groups) > 1 else ():
        member.alerts.append(
            "It is not compared with the runs that had another setting for huge pages. Give them "
            "all '--thp never'."
        )
    return list(groups.values())


def _curve(subject: Subject) -> tuple[tuple[str, str], ...]:
    limits = repeat.other_limits(subject.results[0].run)
    return tuple(one for one in limits if one[0] in repeat.LINK_SHAPE)


def _timing(subject: Subject, name_curve: bool, name_calibration: bool) -> slowdowns.Timing:
    _, setting, run = subject.results[0]
    if name_curve:
        setting = setting._replace(param=setting.param + _curve(subject))
    if name_calibration and subject.emulation.calibration:
        setting = setting._replace(param=(*setting.param, ("calibrated", "yes")))
    moved = any(name in ("place", "interleave") for name, _ in setting.param)
    is_baseline = setting.local == Local() and not setting.loi and not moved
    wall_s = subject.totals.wall_s if subject.totals else None
    good = subject.finished and not subject.failures and wall_s and wall_s > 0
    good = good and not (is_baseline and why_no_baseline(run))
    return slowdowns.Timing(
        setting._replace(param=()) if is_baseline else setting,
        is_baseline,
        run.number("settings.local_bytes"),
        wall_s if good else None,
        emulation=subject.emulation,
    )


def _comparison(members: list[Subject]) -> Subject | None:
    # A link's curve is long to write, so it is named only where it tells runs apart.
    name_curve = len(set(filter(None, map(_curve, members)))) > 1
    # Calibrated and uncalibrated runs are no repeats of each other.
    delayed = (one for one in members if one.results[0].setting.latency.ns and not one.unemulated)
    name_calibration = len({bool(one.emulation.calibration) for one in delayed}) > 1
    timings = (_timing(one, name_curve, name_calibration) for one in members)
    points = slowdowns.to_points(timings, slowdowns.unpaired)
    if not any(point.slowdown or point.sensitivity for point in points):
        return None
    name = f"{members[0].name} and {len(members) - 1} more"
    subject = Subject(name, COMPARISON, members[0].command, runs=len(members), points=points)
    subject.members = [member.name for member in members]
    for member in members:
        subject.machines.update(member.machines)
        subject.unemulated += member.unemulated
        if member.finished and not member.failures and member.totals:
            subject.results.append(member.results[0]._replace(label=member.name))
            peak = max(subject.footprints.get("", 0), member.totals.peak_bytes or 0)
            # A paged run's peak counts some pages twice.
            if peak and member.results[0].setting.mode == "direct":
                subject.footprints[""] = peak
    subject.alerts = unemulated_alerts(subject)
    subject.alerts.append(
        "These runs were not interleaved with their baselines, so any drift of the machine is in "
        "the slowdowns. 'tieremu study' avoids that."
    )
    if failed := len(members) - len(subject.results):
        subject.alerts.append(f"{failed} of them failed or did not finish, and are in no slowdown.")
    return subject


def load(folders: list[str]) -> list[Subject]:
    """Returns a subject for each folder, and then one for each comparison."""
    # A run that is named twice is not two samples.
    unique: dict[str, str] = {}
    for folder in folders:
        unique.setdefault(os.path.realpath(folder), folder.rstrip("/") or folder)
    subjects = [_load(folder) for folder in unique.values()]
    alike = defaultdict(list)
    for subject in subjects:
        if subject.totals and not subject.results[0].run.flag("attached"):
            alike[_likeness(subject)].append(subject)
    groups = [group for members in alike.values() for group in _by_huge_pages(members)]
    return [*subjects, *filter(None, map(_comparison, groups))]
