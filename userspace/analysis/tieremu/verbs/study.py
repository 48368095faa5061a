# SPDX-License-Identifier: MIT
"""tieremu study: from a program to a report, by a sweep of runs."""

from __future__ import annotations

import importlib
import os
import shlex
import signal
import stat
import sys
from contextlib import suppress
from dataclasses import asdict

from tieremu import dry_run
from tieremu.messages import Failure, counted, printable, say
from tieremu.study import calibrations, folder, invocation, job, slurm, study_file
from tieremu.study.conduct import conduct
from tieremu.study.ledger import Ledger, node_name
from tieremu.study.maker import blocks_left
from tieremu.study.options import help_text, parse_command_line
from tieremu.study.plan import Block, Plan
from tieremu.study.records import OK, SEARCH, STDERR_FILE, FindLocal, Merit, Study
from tieremu.study.request import Request, read_request
from tieremu.study.signals import Stopped, stoppable


def _record(program: str, argv: list[str], plan: Plan) -> Study:
    settings = plan.settings
    limit = settings.find_local_percent
    return Study(
        settings.command,
        ["tieremu", "study", *(argv[2:] if argv[0] == "--program" else argv)],
        asdict(settings),
        Merit(settings.merit, settings.better, settings.unit),
        plan.runs,
        FindLocal(limit) if limit else None,
        dry_run.version(program),
    )


def _print_command(words: list[str], role: str) -> None:
    print(printable(f"{shlex.join(['tieremu', *words])}  # {role}"))


def _print_runs(ledger: Ledger, blocks: list[Block]) -> None:
    for block in blocks:
        for step, run, _ in ledger.turns(block, node_name()):
            _print_command(invocation.words(ledger, step, run), step.role)


def _dry_run(request: Request, plan: Plan, study: Study) -> None:
    out = request.out or "DIR"
    ledger = Ledger(out, plan, bool(request.cluster))
    if request.out and folder.resumes(out, study):
        ledger.refresh()
    _print_runs(ledger, plan.footprints)
    due = calibrations.due(ledger)
    for task in due:
        place = ledger.calibration_folder(task)
        _print_command(invocation.selftest_words(ledger, task.param, place), "calibration")
    _print_runs(ledger, plan.blocks)
    for search in plan.searches:
        if blocks_left(ledger, search) or not ledger.footprint(search.point.param):
            text = search.point.describe()
            if search.point.role == SEARCH:
                text = text.replace("max local", "shares by halves")
            print(printable(f"# {text}"))
    made = f", of which {len(ledger.trials)} are made" if ledger.trials else ""
    more = f", and {counted(len(due), 'self-test')} of {calibrations.RUNS} more" if due else ""
    print(f"# {'at most ' * bool(plan.searches)}{counted(plan.runs, 'run')}{made}{more}")


def _check(program: str, request: Request, plan: Plan) -> None:
    here = not (request.cluster or request.dry_run)
    invocation.check_points(program, plan, plan.settings.footprint_bytes, here)
    invocation.check_files(plan, program_too=here)
    if request.out:
        folder.check_usable(request.out)
    if request.out and request.cluster and not request.dry_run:
        slurm.check_usable(os.path.realpath(request.out))


def _warn_of_start(plan: Plan) -> None:
    with suppress(OSError):
        if not plan.settings.input and stat.S_ISREG(os.fstat(0).st_mode) and os.fstat(0).st_size:
            say("warning: the runs do not get standard input; name that file with --input")


def _make(program: str, request: Request, plan: Plan, study: Study) -> Ledger:
    out = os.path.realpath(request.out or "")
    try:
        with stoppable(), folder.locked(out):
            return conduct(program, out, study, plan, request.cluster)
    except Stopped as stop:
        with suppress(OSError):
            say("stopped; run the same command to go on")
        signal.signal(stop.number, signal.SIG_DFL)
        signal.raise_signal(stop.number)
        raise
    except OSError as error:
        raise Failure(
            f"{error.filename or out}: {error.strerror}; mend that, and run the same command again"
        ) from error


def _fail_if_runs_did(ledger: Ledger) -> None:
    """A search is meant to find where the program fails."""
    trials = [trial for _, trial in sorted(ledger.trials.items())]
    if failed := [trial for trial in trials if trial.state != OK and trial.role != SEARCH]:
        raise Failure(
            f"{len(failed)} of {counted(len(trials), 'run')} failed or timed out, and count for "
            f"nothing; for the first, see {os.path.join(failed[0].folder, STDERR_FILE)}"
        )


def main(argv: list[str]) -> None:
    line = parse_command_line(argv)
    own = {name: values[0].text for name, values in line.values.items()}
    program = own.get("program", "tieremu")
    if "help" in own:
        print(help_text(list(study_file.shipped(program))))
        return
    if "tasks" in own and "out" in own and "SLURM_JOB_ID" in os.environ:
        job.work(program, own["out"], [int(task) for task in own["tasks"].split(",")])
        return

    request = read_request(program, line)
    if request.out:
        folder.keep_rules(request.out, request.settings)
    plan = Plan(request.settings)
    _check(program, request, plan)
    study = _record(program, argv, plan)
    if request.dry_run or not request.out:
        _dry_run(request, plan, study)
        return
    _warn_of_start(plan)
    ledger = _make(program, request, plan, study)
    if request.report:
        # Its libraries take seconds to load, and memory that the runs may need.
        report = importlib.import_module("tieremu.verbs.report")
        report.main(["./" * request.out.startswith("-") + request.out])
    sys.stdout.flush()
    _fail_if_runs_did(ledger)
