# SPDX-License-Identifier: MIT
"""The part of a study that one Slurm job makes on its node, and the note that it leaves."""

from __future__ import annotations

import json
import os
from contextlib import closing
from typing import NamedTuple

from tieremu.messages import Failure
from tieremu.study import invocation, records
from tieremu.study.ledger import Ledger
from tieremu.study.maker import Maker
from tieremu.study.plan import Plan
from tieremu.study.progress import Progress
from tieremu.study.settings import from_record
from tieremu.study.signals import OUT_OF_TIME, Stopped, stoppable

SLURM_FOLDER = "slurm"


class Note(NamedTuple):
    out_of_time: bool = False
    error: str | None = None


def read_note(folder: str, job: str) -> Note | None:
    """None if the job died before it could write one."""
    notes = os.path.join(folder, SLURM_FOLDER)
    if f"{job}.json" not in os.listdir(notes):
        return None
    with open(os.path.join(notes, f"{job}.json"), "rb") as file:
        return Note(**json.load(file))


def _make(program: str, folder: str, tasks: list[int]) -> None:
    settings = from_record(records.read_study(folder).settings, folder)
    os.chdir(settings.directory)
    plan = Plan(settings)
    ledger = Ledger(folder, plan, on_cluster=True)
    ledger.refresh()
    invocation.check_points(program, plan, settings.footprint_bytes)
    with closing(Progress(len(ledger.trials), plan.runs, settings.unit)) as progress:
        Maker(program, ledger, progress).make(plan.tasks[task] for task in tasks)


def work(program: str, folder: str, tasks: list[int]) -> None:
    note = Note()
    try:
        with stoppable():
            _make(program, folder, tasks)
    except Stopped as stop:
        cause = "it was cancelled, or reached its time limit; run the same command to go on"
        note = Note(True) if stop.number == OUT_OF_TIME else Note(error=cause)
    except Failure as failure:
        note = Note(error=str(failure))
    except OSError as error:
        note = Note(error=f"{error.filename}: {error.strerror}; every node must be able to use it")
    path = os.path.join(folder, SLURM_FOLDER, f"{os.environ['SLURM_JOB_ID']}.json")
    records.save_json(path, note._asdict())
    if note.error:
        raise Failure(note.error)
