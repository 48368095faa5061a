# SPDX-License-Identifier: MIT
"""The paper's whole method: a run with no limit, a paged one, and the slowdown between them."""

from __future__ import annotations

import os
import resource
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from tieremu import dry_run, units
from tieremu.faults.load import load
from tieremu.faults.options import BOTH_RUNS, DEFAULTS, PAGED_RUN
from tieremu.faults.paper import PREDICTIONS, SEVERE_ABOVE_PERCENT
from tieremu.faults.verdict import Verdict, classify
from tieremu.flags import Value
from tieremu.messages import Failure, UsageError, say
from tieremu.result_folder import RUN_FILE, TIMELINE_FILE, Run, read_run
from tieremu.runner import RUN_FAILED, Runner

UNLIMITED, PAGED = "unlimited", "paged"
# A run that read so much of its footprint from storage, and so many bytes, had a cold cache.
COLD_SHARE, COLD_BYTES = 0.05, 32 << 20


@dataclass
class Request:
    program: str
    command: list[str]
    flags: dict[str, str]
    out: str | None
    # Whether CMD's standard output goes to standard error.
    divert_output: bool

    @property
    def local(self) -> str:
        return self.flags.get("local", DEFAULTS["local"])


@dataclass
class Measurement:
    unlimited_wall_s: float
    paged_wall_s: float

    @property
    def slowdown_percent(self) -> float:
        return 100 * (self.paged_wall_s - self.unlimited_wall_s) / self.unlimited_wall_s


def _check_out(out: str) -> None:
    """'run' checks the same, but for the second run that would come after the first."""
    for folder in (out, os.path.join(out, UNLIMITED), os.path.join(out, PAGED)):
        if os.path.lexists(folder) and not os.path.isdir(folder):
            raise Failure(f"{folder} is not a folder; choose another --out")
        files = (os.path.join(folder, name) for name in (RUN_FILE, TIMELINE_FILE))
        if any(map(os.path.lexists, files)):
            raise Failure(f"{folder} already holds results; choose another --out, or remove them")


@contextmanager
def _folder(out: str | None) -> Iterator[str]:
    if out:
        _check_out(out)
        yield out
        return
    try:
        temporary = tempfile.TemporaryDirectory(prefix="tieremu-classify-")
    except OSError as error:
        raise Failure(f"no temporary folder: {error.strerror}; add --out DIR") from error
    with temporary as folder:
        yield folder


def _passed(flags: dict[str, str], names: Iterable[str]) -> list[str]:
    return [word for name in names if name in flags for word in (f"--{name}", flags[name])]


def _unlimited_flags(request: Request) -> list[str]:
    """With small pages, as the paged run has."""
    return [*_passed(request.flags, BOTH_RUNS), "--thp", "never"]


def _paged_flags(request: Request, footprint: str) -> list[str]:
    passed = _passed({**DEFAULTS, **request.flags}, [*BOTH_RUNS, *PAGED_RUN])
    return ["--mode", "paged", *passed, "--footprint", footprint]


def _words(request: Request, flags: list[str], out: str) -> list[str]:
    return [*flags, "--link", "none", "--out", out, "--", *request.command]


def check(request: Request) -> None:
    """Refuses a bad second run before the first, long one."""
    local = Value(request.local, "--local")
    if not any(local.parsed(units.cap)):
        raise local.refusal("paging needs a limit that is above 0; give one like 50% or 20G")
    paged = dry_run.ask(request.program, _paged_flags(request, "measure"))
    if paged.misuse:
        raise UsageError(paged.misuse)
    # What stops the first run too, that run says at once.
    if paged.refusal and not dry_run.ask(request.program, _unlimited_flags(request)).refusal:
        raise UsageError(paged.refusal)


def _input_offset() -> int | None:
    try:
        return os.lseek(0, 0, os.SEEK_CUR)
    except OSError:
        return None


def _rewind_input(offset: int | None) -> list[str]:
    """Returns the warnings."""
    if offset is not None:
        os.lseek(0, offset, os.SEEK_SET)
    elif not os.isatty(0):
        return [
            "standard input is a pipe, so the second run does not get what the first one read; "
            "if the program reads it, redirect it from a file"
        ]
    return []


def _wall_s(run: Run) -> float:
    wall_s = run.number("wall_s")
    if not wall_s:
        raise Failure(f"{run.path}: the run has no wall_s; see its messages above, and run again")
    return wall_s


def _paged_failure(status: int, request: Request, folder: str) -> Failure:
    remedy = "see the messages above"
    if status != RUN_FAILED:
        remedy += ", and if it ran out of memory raise --pool or --local"
    if request.out and os.path.exists(os.path.join(folder, RUN_FILE)):
        remedy += f". What it recorded is in {folder}"
    return Failure(f"the paged run ended with status {status}, so there is no slowdown; {remedy}")


def _doubts(verdict: Verdict, measurement: Measurement) -> list[str]:
    prediction = PREDICTIONS.get(verdict.category)
    severe = measurement.slowdown_percent > SEVERE_ABOVE_PERCENT
    if not prediction or severe == (prediction.level == "severe"):
        return []
    side = "above" if severe else "not above"
    return [f"the measured slowdown is {side} {SEVERE_ABOVE_PERCENT}%, against the prediction"]


def _read_bytes() -> int:
    return 512 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_inblock


def _run_unlimited(runner: Runner, request: Request, folder: str) -> Run:
    if status := runner.run(_words(request, _unlimited_flags(request), folder)):
        raise Failure(
            f"the unlimited run ended with status {status}, so there is no second one; "
            "see the messages above"
        )
    return read_run(folder)


def measure(request: Request) -> tuple[Verdict, Measurement]:
    with Runner(request.program, request.divert_output) as runner, _folder(request.out) as out:
        unlimited, paged = os.path.join(out, UNLIMITED), os.path.join(out, PAGED)
        offset = _input_offset()

        say("run 1 of 2: no limit, for the footprint and the time")
        before = _read_bytes()
        first = _run_unlimited(runner, request, unlimited)
        cold_bytes = max(COLD_SHARE * (first.number("peak_bytes") or 0), COLD_BYTES)
        if _read_bytes() - before > cold_bytes and not _rewind_input(offset):
            say("run 1 again: it read from storage what the paged run will find in the page cache")
            shutil.rmtree(unlimited)
            first = _run_unlimited(runner, request, unlimited)
        unlimited_wall_s = _wall_s(first)
        warnings = _rewind_input(offset)

        say(f"run 2 of 2: paged, with {request.local} local")
        if status := runner.run(_words(request, _paged_flags(request, unlimited), paged)):
            for warning in warnings:
                say(f"warning: {warning}")
            raise _paged_failure(status, request, paged)
        measurement = Measurement(unlimited_wall_s, _wall_s(read_run(paged)))
        verdict = classify(load(paged))

    if not request.out:
        verdict.trace.name = " ".join(request.command)
    warnings += [f"from the unlimited run: {warning}" for warning in first.texts("warnings")]
    verdict.warnings += warnings + _doubts(verdict, measurement)
    return verdict, measurement
