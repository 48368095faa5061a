# SPDX-License-Identifier: MIT
"""Which of a plan's runs are made, and which are left. The runs' folders are the only record.

Attempt K of a block is what one node made of it, under the plan's numbers plus K strides.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import count
from typing import NamedTuple

from tieremu.emulation import Emulation, emulation_of
from tieremu.result_folder import RUN_FILE, read_run
from tieremu.study import records
from tieremu.study.outcome import finished_run
from tieremu.study.plan import Block, Calibration, Plan, Step
from tieremu.study.records import (
    OK,
    POINT,
    RUNS_FOLDER,
    TRIAL_FILE,
    Calibrated,
    Trial,
    read_trial,
    run_folder,
)
from tieremu.study.settings import PAGED


def node_name() -> str:
    return os.environ.get("SLURMD_NODENAME") or os.uname().nodename


class Turn(NamedTuple):
    step: Step
    folder: str
    block: int | None


class Ledger:
    def __init__(self, folder: str, plan: Plan, on_cluster: bool) -> None:
        self.folder = folder
        self.plan = plan
        self.on_cluster = on_cluster
        self.trials: dict[int, Trial] = {}
        # By their folders.
        self.calibrations: dict[str, Calibrated] = {}
        self._emulations: dict[str, Emulation] = {}
        self._footprint_runs = {
            tuple(step.param.values()): step.number for _, (step,) in plan.footprints
        }

    def refresh(self) -> list[Trial]:
        """Returns the runs that are new to it. Listing a folder gets past the cache of NFS."""
        found = []
        with suppress(FileNotFoundError):
            names = os.listdir(os.path.join(self.folder, RUNS_FOLDER))
            for number in sorted(set(map(int, filter(str.isdecimal, names))) - self.trials.keys()):
                folder = run_folder(self.folder, number)
                with suppress(FileNotFoundError, NotADirectoryError):
                    if TRIAL_FILE in os.listdir(folder) and (trial := read_trial(folder)):
                        found.append(trial)
                        self.trials[number] = trial
        for folder in records.numbered(self.folder, records.CALIBRATIONS_FOLDER):
            with suppress(FileNotFoundError, NotADirectoryError):
                is_new = folder not in self.calibrations and records.OUTCOME_FILE in os.listdir(
                    folder
                )
                if is_new and (calibrated := records.read_calibrated(folder)):
                    self.calibrations[folder] = calibrated
        return found

    def add(self, trial: Trial) -> None:
        self.trials[int(os.path.basename(trial.folder))] = trial

    def footprint(self, param: dict[str, str]) -> int | None:
        """None until it is measured, and if that failed."""
        if self.plan.settings.footprint_bytes:
            return self.plan.settings.footprint_bytes
        trial = self.trials.get(self._footprint_runs[tuple(param.values())])
        return trial.footprint_bytes if trial and trial.state == OK else None

    def footprint_folder(self, param: dict[str, str]) -> str | None:
        """That of the run which measured it, if one did."""
        if self.plan.settings.footprint_bytes or not self.footprint(param):
            return None
        return self.trials[self._footprint_runs[tuple(param.values())]].folder

    @cached_property
    def thp(self) -> str:
        """The --thp of all runs: a baseline must get the huge pages that its points get."""
        settings = self.plan.settings
        if settings.passed.get("thp", "auto") != "auto":
            return settings.passed["thp"]
        if not settings.caps_files and self.trials:
            # Its first runs had whatever 'up' had set, which was never by default.
            first = finished_run(self.trials[min(self.trials)].folder)
            had = first and (first.text("settings.thp") or first.text("machine.thp"))
            return "keep" if had in ("always", "madvise") else "never"
        if PAGED in settings.mode or "hot" in (settings.swept or {}).get("policy", ()):
            return "never"
        delays = any(settings.latency.values()) or settings.models_link
        return "sensor" if delays else "auto"

    def emulation(self, trial: Trial) -> Emulation:
        if not trial.counts or not os.path.lexists(os.path.join(trial.folder, RUN_FILE)):
            return Emulation()
        if trial.folder not in self._emulations:
            self._emulations[trial.folder] = emulation_of(read_run(trial.folder))
        return self._emulations[trial.folder]

    def calibrated(self, param: dict[str, str]) -> Calibrated | None:
        """The self-test that holds here. Outside Slurm, 'run' refuses that of another machine."""
        node = node_name()
        made = (one for one in reversed(self.calibrations.values()) if one.param == param)
        return next((one for one in made if self.on_cluster or one.node == node), None)

    def calibration_folder(self, task: Calibration) -> str:
        """Where it is to be made. Each further machine adds a stride to the number."""
        numbers = count(task.number, len(self.plan.calibrations))
        folders = (records.calibration_folder(self.folder, number) for number in numbers)
        return next(folder for folder in folders if folder not in self.calibrations)

    def calibration_for(self, step: Step) -> str | None:
        """The folder to give to its run, or None if it goes uncalibrated."""
        if not self.plan.takes_calibration(step):
            return None
        if made := self.calibrated(step.param):
            return made.folder if made.usable else None
        return self.calibration_folder(self.plan.calibrations[self.plan.params.index(step.param)])

    def attempts(self, block: Block) -> list[dict[int, Trial]]:
        """The finished runs of each, by the numbers of their steps."""
        attempts = []
        for shift in count(0, self.plan.run_stride):
            numbers = (step.number for step in block.steps if step.number + shift in self.trials)
            if not (made := {number: self.trials[number + shift] for number in numbers}):
                break
            attempts.append(made)
        return attempts

    def pairs(self, blocks: list[Block], role: str, other: str) -> Iterator[tuple[Trial, Trial]]:
        """The runs of two roles that a node made together."""
        for attempt in (attempt for block in blocks for attempt in self.attempts(block)):
            made = {trial.role: trial for trial in attempt.values()}
            if role in made and other in made:
                yield made[role], made[other]

    def variant_pairs(self, blocks: list[Block]) -> Iterator[tuple[Trial, Trial]]:
        """The same for a variant and its reference, in blocks that have only those two points."""
        for attempt in (attempt for block in blocks for attempt in self.attempts(block)):
            made = {one.reference is None: one for one in attempt.values() if one.role == POINT}
            if len(made) == 2:
                yield made[False], made[True]

    def needed(self, block: Block) -> list[Step]:
        """The steps that no node has made together with their references, and those."""
        attempts = self.attempts(block)
        if not attempts:
            return block.steps
        if len(attempts[0]) == len(block.steps):
            return []
        needed = set()
        for step in block.steps:
            together = {step.number, *(other.number for other in block.references(step))}
            if not any(together <= made.keys() for made in attempts):
                needed |= together
        return [step for step in block.steps if step.number in needed]

    def turns(self, block: Block, node: str) -> list[Turn]:
        """What is left of a block, if this node makes it."""
        attempts = self.attempts(block)
        goes_on = bool(attempts) and all(trial.node == node for trial in attempts[-1].values())
        made, attempt = attempts[-1] if goes_on else {}, len(attempts) - goes_on
        number = block.number and block.number + attempt * self.plan.block_stride
        shift = attempt * self.plan.run_stride
        return [
            Turn(step, run_folder(self.folder, step.number + shift), number)
            for step in self.needed(block)
            if step.number not in made
        ]
