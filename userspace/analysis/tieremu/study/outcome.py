# SPDX-License-Identifier: MIT
"""What a run or a self-test that has ended comes to: its state, and its merit or its use."""

from __future__ import annotations

import mmap
import os
import re
from collections import deque

from tieremu.emulation import emulation_of, why_cap_failed, why_no_baseline
from tieremu.messages import Failure, printable
from tieremu.result_folder import RUN_FILE, Run, read_run
from tieremu.runner import RUN_FAILED
from tieremu.selftest_folder import read_selftest
from tieremu.study import spanning
from tieremu.study.records import (
    BASELINE,
    FAILED,
    FOOTPRINT,
    OK,
    STDERR_FILE,
    STDOUT_FILE,
    TIMED_ROLES,
    Calibrated,
    Trial,
)
from tieremu.study.settings import Settings

_TAIL_BYTES = 4096
_NUMBER = re.compile(r"\+?(\d+\.?\d*|\.\d+)([eEdD][-+]?\d+)?")


def finished_run(folder: str) -> Run | None:
    try:
        run = read_run(folder)
        return run if run.finished else None
    except Failure:
        return None


def merit_in(path: str, pattern: str) -> float:
    """The last match counts, since programs print their result after their progress."""
    text = None
    if os.path.getsize(path):
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as output:
            last = deque(re.finditer(os.fsencode(pattern), output, re.MULTILINE), maxlen=1)
            text = (last.pop()[1] or b"").decode(errors="replace").strip() if last else None
    if text is None:
        raise Failure("nothing in its standard output matches --merit")
    # A pattern like ([0-9.]+) takes the stop that ends a sentence too, and Fortran writes 1.5D+03.
    number = _NUMBER.fullmatch(text.rstrip("."))
    merit = float(number[0].lower().replace("d", "e")) if number else 0
    if not 0 < merit < 1e300:
        raise Failure(f"--merit took '{printable(text[:40])}', which is no number above 0")
    return merit


def _last_message(folder: str) -> str | None:
    with open(os.path.join(folder, STDERR_FILE), "rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - _TAIL_BYTES))
        lines = file.read().decode(errors="replace").splitlines()
    own = [line for line in lines if re.match("tieremu: (?!warning)", line)]
    return printable(own[-1].removeprefix("tieremu: ")) if own else None


def _footprint(run: Run, settings: Settings) -> int:
    with_files = settings.page_cache != "ignore" and run.number("peak_with_files_bytes")
    return int(with_files or run.number("peak_bytes") or 0)


def _judge(trial: Trial, status: int, settings: Settings) -> None:
    pattern = settings.merit
    ranks = spanning.gather(trial, settings) if settings.ranks > 1 else []
    run = finished_run(trial.folder)
    if not run:
        trial.started = os.path.exists(os.path.join(trial.folder, RUN_FILE))
        raise Failure(_last_message(trial.folder) or f"'run' ended with status {status}")
    trial.wall_s = run.number("wall_s")
    if run.number("oom_kills"):
        raise Failure("it was killed for lack of memory")
    own_status = run.number("exit_status") or 0
    if own_status not in (0, *(settings.ok_status or ())):
        raise Failure(f"it ended with status {own_status}")
    if status not in (0, own_status):
        raise Failure(_last_message(trial.folder) or f"'run' ended with status {status}")
    if trial.role in TIMED_ROLES and (cause := why_cap_failed(run)):
        raise Failure(cause)
    if trial.role in (FOOTPRINT, BASELINE) and (cause := why_no_baseline(run)):
        raise Failure(cause)
    # A result that no comparison could read fails here, and not in the report.
    emulation_of(run)
    if trial.role == FOOTPRINT:
        trial.footprint_bytes = sum(_footprint(one, settings) for one in ranks or [run]) or None
        if not trial.footprint_bytes:
            raise Failure("it ended before any of its memory was seen")
    # The first run tries the pattern too, so that a wrong one does not cost the whole study.
    if pattern and trial.role in (*TIMED_ROLES, FOOTPRINT):
        trial.merit = merit_in(os.path.join(trial.folder, STDOUT_FILE), pattern)
    elif not pattern and trial.wall_s:
        # A program that placed its objects itself would not wait for their sites to be looked up.
        trial.merit = trial.wall_s - (run.bounded("place_lookup_s", trial.wall_s) or 0)


def conclude(trial: Trial, status: int, settings: Settings) -> None:
    try:
        _judge(trial, status, settings)
        trial.state = OK
    except Failure as failure:
        trial.state, trial.reason = FAILED, str(failure)


def conclude_selftest(calibrated: Calibrated, status: int) -> None:
    try:
        if status:
            message = _last_message(calibrated.folder) if status == RUN_FAILED else None
            log = os.path.join(calibrated.folder, STDERR_FILE)
            raise Failure(message or f"it ended with status {status}; see {log}")
        selftest = read_selftest(calibrated.folder)
        calibrated.state, calibrated.usable = OK, selftest.usable
        calibrated.reason = selftest.reason
    except Failure as failure:
        calibrated.state, calibrated.reason = FAILED, str(failure)
