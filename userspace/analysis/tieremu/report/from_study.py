# SPDX-License-Identifier: MIT
"""A study's folder as a subject."""

from __future__ import annotations

import os

from tieremu.emulation import Emulation, emulation_of
from tieremu.messages import counted
from tieremu.report import slowdowns, words
from tieremu.report.chart import joined
from tieremu.report.model import (
    STUDY,
    Failed,
    Latency,
    Local,
    Result,
    Setting,
    Subject,
    unemulated_alerts,
)
from tieremu.result_folder import RUN_FILE, Run, read_run
from tieremu.selftest_folder import is_selftest, read_selftest
from tieremu.study import records
from tieremu.study.records import Calibrated, Study, Trial
from tieremu.study.shortfalls import shortfalls


def _setting(trial: Trial) -> Setting:
    return Setting(
        tuple(trial.param.items()),
        trial.mode,
        Latency(trial.latency_ns, trial.latency_is_extra) if trial.latency_ns else Latency(),
        Local.of(trial.local_share, trial.local_bytes),
        trial.loi,
        tuple(trial.variant.items()),
    )


def _as_asked(trial: Trial, variant: dict[str, str]) -> tuple[object, ...]:
    """Unlike a setting, it has no latency that comes with the variant's tier."""
    return (
        *trial.param.items(),
        trial.mode,
        trial.local,
        trial.latency,
        trial.loi,
        *variant.items(),
    )


def _timing(
    trial: Trial, settings: dict[tuple[object, ...], Setting], emulation: Emulation
) -> slowdowns.Timing:
    setting = _setting(trial)
    return slowdowns.Timing(
        setting,
        trial.role == records.BASELINE,
        trial.local_bytes,
        trial.merit if trial.counts else None,
        (trial.block, trial.node, setting.param),
        emulation,
        None if trial.reference is None else settings.get(_as_asked(trial, trial.reference)),
        trial.role == records.INTERLEAVE,
    )


def _failure(trial: Trial, setting: Setting) -> Failed | None:
    if trial.state == records.OK and (trial.counts or trial.role not in records.TIMED_ROLES):
        return None
    has_setting = trial.role in (records.POINT, records.SEARCH, records.INTERLEAVE)
    what = setting.describe() if has_setting else trial.role
    if trial.role in (records.BASELINE, records.FOOTPRINT) and setting.param:
        what += f", {setting.param_text}"
    state = "timed out" if trial.state == records.TIMEOUT else "failed"
    reason = trial.reason or "it gave no figure of merit"
    return Failed(os.path.basename(trial.folder), what, state, reason)


def _alerts(subject: Subject, study: Study, calibrations: list[Calibrated]) -> list[str]:
    alerts = unemulated_alerts(subject)
    alerts += [f"{text[0].upper()}{text[1:]}." for text in shortfalls(calibrations)]
    if not subject.finished:
        most = "at most " if study.find_local or study.settings.get("find_interleave") else ""
        alerts.append(
            f"This study is unfinished: it has made {subject.runs} of {most}{study.planned_runs} "
            "runs. The same command resumes it."
        )
    if subject.failures:
        alerts.append(
            f"{len(subject.failures)} of {counted(subject.runs, 'run')} failed or timed out. "
            "No failed run is in any slowdown."
        )
    return alerts


def _is_finished(study: Study, trials: list[Trial]) -> bool:
    if study.settings.get("find_interleave"):
        return study.best_ratios is not None
    if study.find_local:
        return study.find_local.results is not None
    # A run that is made again on another node has its own number plus a multiple of the plan's.
    numbers = (int(os.path.basename(trial.folder)) for trial in trials)
    return len({number % max(study.planned_runs, 1) for number in numbers}) >= study.planned_runs


def _harshness(trial: Trial) -> tuple[float, float]:
    return (-1 if trial.local_share is None else -trial.local_share, trial.latency_ns or 0)


def load(folder: str) -> Subject:
    study, trials = records.read_study(folder), records.read_trials(folder)
    subject = Subject(folder, STUDY, study.command, words.shell_line(study.invocation))
    subject.runs, subject.merit, subject.find_local = len(trials), study.merit, study.find_local
    subject.finished = _is_finished(study, trials)
    subject.best_ratios = study.best_ratios or []
    points = (trial for trial in trials if trial.role == records.POINT)
    settings = {_as_asked(trial, trial.variant): _setting(trial) for trial in points}
    timings = []
    # Besides the watched runs, one of each mode stands for the many that were only timed.
    harshest: dict[str, tuple[Trial, Run]] = {}
    for trial in trials:
        setting = _setting(trial)
        # A run that could not start has no result.
        has_result = os.path.lexists(os.path.join(trial.folder, RUN_FILE))
        run = read_run(trial.folder) if has_result else None
        emulation = emulation_of(run) if run and trial.counts else Emulation()
        if emulation.unemulated:
            subject.unemulated[emulation.unemulated] += 1
        if trial.role in records.TIMED_ROLES:
            timings.append(_timing(trial, settings, emulation))
        if trial.footprint_bytes:
            subject.footprints.setdefault(setting.param_text, trial.footprint_bytes)
        if failure := _failure(trial, setting):
            subject.failures.append(failure)
        if not run:
            continue
        subject.take_notes(run)
        if failure or emulation.unemulated:
            continue
        if trial.role == records.FOOTPRINT and (peak := run.number("peak_bytes")):
            subject.footprints.setdefault(setting.param_text, peak)
        if trial.role in (records.PROFILE, records.IC):
            subject.results.append(Result(setting.describe(), setting, run))
        elif trial.mode not in harshest or _harshness(trial) > _harshness(harshest[trial.mode][0]):
            harshest[trial.mode] = (trial, run)

    subject.results.sort(key=lambda result: result.setting.order())
    for trial, run in harshest.values():
        subject.results.append(Result(_setting(trial).describe(), _setting(trial), run))
    subject.points = slowdowns.to_points(
        timings, slowdowns.paired, study.merit.better, bool(study.merit.pattern)
    )
    calibrations = records.read_calibrations(folder) if study.settings.get("calibrate") else []
    for one in calibrations:
        if one.state == records.OK and is_selftest(one.folder):
            param = Setting(tuple(one.param.items())).param_text
            name = joined(param, f"on {one.node}") if param in subject.selftests else param
            subject.selftests[name] = read_selftest(one.folder)
    subject.alerts = _alerts(subject, study, calibrations)
    return subject
