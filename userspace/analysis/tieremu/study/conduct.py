# SPDX-License-Identifier: MIT
"""A study from start to end: footprints, self-tests, the other runs, and the searches' answers."""

from __future__ import annotations

import os
import signal
from collections.abc import Callable
from contextlib import closing

from tieremu.messages import Failure, counted, say
from tieremu.study import calibrations, folder, invocation, records, search, slurm
from tieremu.study.ledger import Ledger
from tieremu.study.maker import Maker
from tieremu.study.plan import Plan, Task
from tieremu.study.progress import Progress
from tieremu.study.records import OK, STDERR_FILE, BestRatio, Found, Study
from tieremu.study.request import Cluster
from tieremu.study.shortfalls import shortfalls
from tieremu.study.signals import Stopped


def _check_footprints(program: str, ledger: Ledger, here: bool, progress: Progress) -> None:
    plan = ledger.plan
    trials = [ledger.trials[step.number] for _, (step,) in plan.footprints]
    failed = [trial for trial in trials if trial.state != OK]
    if trials and len(failed) == len(trials):
        log = os.path.join(failed[0].folder, STDERR_FILE)
        raise Failure(f"the first run, with no limits, failed: {failed[0].reason}; see {log}")
    if failed:
        progress.say("warning: parameters whose first run failed are left out")
    sizes = [size for param in plan.params if (size := ledger.footprint(param))]
    for size in {min(sizes), max(sizes)} if here else ():
        invocation.check_points(program, plan, size)


def _calibrate(ledger: Ledger, make: Callable[[list[Task]], None], progress: Progress) -> None:
    if due := [one for one in calibrations.due(ledger) if ledger.footprint(one.param)]:
        progress.say(
            f"calibrating: {counted(len(due), 'self-test')} of {calibrations.RUNS} runs; "
            "--no-calibrate does without"
        )
        with progress.aside():
            make([*due])
    outcomes = (ledger.calibrated(one.param) for one in ledger.plan.calibrations)
    for shortfall in shortfalls(filter(None, outcomes)):
        progress.say(f"warning: {shortfall}")


def _make_runs(program: str, ledger: Ledger, cluster: Cluster | None) -> None:
    plan = ledger.plan
    ledger.refresh()
    if ledger.trials:
        say(f"resuming, with {counted(len(ledger.trials), 'run')} made")
    with closing(Progress(len(ledger.trials), plan.runs, plan.settings.unit)) as progress:
        make: Callable[[list[Task]], None] = Maker(program, ledger, progress).make
        if cluster:
            make = slurm.Spreader(program, ledger, progress, cluster).make
        make([*plan.footprints])
        _check_footprints(program, ledger, not cluster, progress)
        _calibrate(ledger, make, progress)
        make([*plan.blocks, *plan.searches])


def _await_jobs(program: str, ledger: Ledger, cluster: Cluster | None) -> None:
    """Follows those that a killed study has left."""
    if not (jobs := slurm.live_jobs(ledger.folder)):
        return
    if not cluster:
        raise Failure(f"Slurm job {jobs[0]} is making this study; add --slurm, or cancel its jobs")
    say(f"following {counted(len(jobs), 'job')} from before: {', '.join(jobs)}")
    ledger.refresh()
    plan = ledger.plan
    with closing(Progress(len(ledger.trials), plan.runs, plan.settings.unit)) as progress:
        slurm.Spreader(program, ledger, progress, cluster).wait()


def conduct(program: str, out: str, study: Study, plan: Plan, cluster: Cluster | None) -> Ledger:
    """The caller has locked the folder."""
    folder.begin(out, study)
    ledger = Ledger(out, plan, bool(cluster))
    try:
        _await_jobs(program, Ledger(out, plan, bool(cluster)), cluster)
        folder.clear_up(out, plan.settings, retry=True)
        _make_runs(program, ledger, cluster)
    except Stopped as stop:
        # A lost connection is no reason to give up the nodes.
        if cluster and stop.number != signal.SIGHUP:
            slurm.cancel(out)
        raise
    except Failure:
        if not slurm.live_jobs(out):
            folder.note_false_start(out)
        raise
    answers = [search.advance(ledger, one) for one in plan.searches]
    if plan.settings.find_interleave:
        study.best_ratios = [best for best in answers if isinstance(best, BestRatio)]
    if study.find_local:
        study.find_local.results = [found for found in answers if isinstance(found, Found)]
    # Parameters may have been left out, and the report is not to wait for their runs.
    study.planned_runs = min(study.planned_runs, len(ledger.trials))
    records.write_study(out, study)
    return ledger
