# SPDX-License-Identifier: MIT
"""Opens a study's folder for one study at a time, and clears up after one that was cut short."""

from __future__ import annotations

import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict

from tieremu.messages import Failure, UsageError, say
from tieremu.result_folder import RUN_FILE
from tieremu.study import outcome, records
from tieremu.study.records import FOOTPRINT, OK, RUNS_FOLDER, STDERR_FILE, Study, Trial
from tieremu.study.settings import differences

LOCK_FILE = "study.lock"
# Marks a study that failed before it had timed anything. Other settings may replace it.
FALSE_START_FILE = "false-start"
# In the folder of a run that is under way: its trial, less the outcome.
PENDING_FILE = "pending.json"


def make(path: str) -> None:
    if not os.path.isdir(path):
        make(os.path.dirname(path))
        with suppress(FileExistsError):
            os.mkdir(path, 0o700)


def try_lock(fd: int) -> bool:
    try:
        fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def check_usable(folder: str) -> None:
    if os.path.lexists(folder) and not os.path.isdir(folder):
        raise UsageError(f"{folder} is not a folder; choose another --out")
    others = (os.path.join(folder, name) for name in (RUN_FILE, RUNS_FOLDER))
    if not records.is_study(folder) and any(map(os.path.lexists, others)):
        raise UsageError(f"{folder} holds other results; choose another --out, or remove them")


@contextmanager
def locked(folder: str) -> Iterator[None]:
    try:
        make(folder)
        lock = os.open(os.path.join(folder, LOCK_FILE), os.O_RDWR | os.O_CREAT, 0o666)
    except OSError as error:
        raise Failure(
            f"cannot write in {folder}: {error.strerror}; choose another --out"
        ) from error
    try:
        if not try_lock(lock):
            raise Failure(f"another study is running in {folder}; wait, or choose another --out")
        yield
    finally:
        os.close(lock)


def resumes(folder: str, study: Study) -> bool:
    """Whether the folder holds this study. Refuses one that holds another, and changes nothing."""
    if not records.is_study(folder):
        return False
    earlier = records.read_study(folder)
    if not (changes := differences(earlier.settings, study.settings)):
        return True
    if os.path.exists(os.path.join(folder, FALSE_START_FILE)):
        return False
    raise UsageError(
        f"{folder} holds a study with other settings: {'. '.join(changes[:3])}; "
        "give the same ones to resume it, or choose another --out"
    )


def begin(folder: str, study: Study) -> None:
    if not resumes(folder, study):
        with suppress(FileNotFoundError):
            shutil.rmtree(os.path.join(folder, RUNS_FOLDER))
    records.write_study(folder, study)
    with suppress(FileNotFoundError):
        os.unlink(os.path.join(folder, FALSE_START_FILE))


def note_false_start(folder: str) -> None:
    trials = records.read_trials(folder)
    if all(trial.role == FOOTPRINT or not trial.started for trial in trials):
        with open(os.path.join(folder, FALSE_START_FILE), "w"):
            pass


def write_pending(trial: Trial) -> None:
    records.save_json(os.path.join(trial.folder, PENDING_FILE), asdict(trial))


def drop_pending(run: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(os.path.join(run, PENDING_FILE))


def await_end(run: str, seconds: float) -> bool:
    """A run and its program inherit a lock with their standard error. True once it is free."""
    deadline = time.monotonic() + seconds
    with suppress(FileNotFoundError), open(os.path.join(run, STDERR_FILE), "r+b") as file:
        while not try_lock(file.fileno()):
            if time.monotonic() > deadline:
                return False
            time.sleep(0.05)
    return True


def _salvage(run: str, pattern: str | None) -> bool:
    """A run that ended well as the study was killed. One that failed may have died of the kill."""
    try:
        trial = records.read_trial(run, PENDING_FILE)
    except Failure:
        return False
    if not trial:
        return False
    outcome.conclude(trial, 0, pattern)
    if trial.state == OK:
        records.write_trial(trial)
        drop_pending(run)
    return trial.state == OK


def clear_up(folder: str, pattern: str | None, retry: bool) -> None:
    """Removes the runs that were cut short. No Slurm job of the study may be left.

    With retry, those go too that never started, and failed runs that others depend on.
    """
    runs = os.path.join(folder, RUNS_FOLDER)
    for name in filter(str.isdecimal, os.listdir(runs) if os.path.isdir(runs) else []):
        run = os.path.join(runs, name)
        if trial := records.read_trial(run):
            if retry and (not trial.started or (trial.role == FOOTPRINT and trial.state != OK)):
                shutil.rmtree(run)
            continue
        if not await_end(run, 1):
            say(f"waiting for the processes that still write to {os.path.join(run, STDERR_FILE)}")
            await_end(run, float("inf"))
        if not _salvage(run, pattern):
            shutil.rmtree(run)
