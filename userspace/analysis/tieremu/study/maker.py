# SPDX-License-Identifier: MIT
"""Makes a plan's runs and self-tests on this node, one after another."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

from tieremu.messages import Failure
from tieremu.result_folder import RUN_FILE
from tieremu.selftest_folder import is_selftest
from tieremu.study import folder, invocation, outcome, records, search, spanning
from tieremu.study.child import Child, SudoKeeper
from tieremu.study.ledger import Ledger, Turn, node_name
from tieremu.study.plan import Block, Calibration, Search, Task
from tieremu.study.progress import Progress
from tieremu.study.records import BASELINE, FAILED, FOOTPRINT, TIMEOUT, Calibrated, Trial
from tieremu.study.settings import fill
from tieremu.study.signals import STOPPING

_SETUP_TICK_S = 0.1
_TICK_S = 10.0
# For a killed program to give its memory back.
_DYING_S = 60.0
# Slurm signals a job's processes one by one, so the program may end before the study hears.
_SIGNAL_LAG_S = 1.0
# A self-test makes at least ten runs, and after five minutes only the round that it has begun.
SELFTEST_RUNS, SELFTEST_S = 13, 300.0


def blocks_left(ledger: Ledger, task: Block | Search) -> list[Block]:
    """Those that can be made now. Parameters with no footprint have none."""
    if isinstance(task, Search):
        progress = search.advance(ledger, task)
        return progress if isinstance(progress, list) else []
    first = task.steps[0]
    can_run = first.role == FOOTPRINT or ledger.footprint(first.param)
    return [task] if can_run and ledger.needed(task) else []


@contextmanager
def _filling(place: str) -> Iterator[None]:
    """A folder that is left with a pending record may yet be salvaged."""
    folder.make(place)
    try:
        yield
    except BaseException:
        if not os.path.exists(os.path.join(place, folder.PENDING_FILE)):
            shutil.rmtree(place, ignore_errors=True)
        raise


class Maker:
    def __init__(self, program: str, ledger: Ledger, progress: Progress) -> None:
        self.program = program
        self.ledger = ledger
        self.settings = ledger.plan.settings
        self.progress = progress
        self.node = node_name()
        self.sudo = SudoKeeper()

    def make(self, tasks: Iterable[Task]) -> None:
        for task in tasks:
            if isinstance(task, Calibration):
                self._calibrate(task)
                continue
            while blocks := blocks_left(self.ledger, task):
                for turn in self.ledger.turns(blocks[0], self.node):
                    self._take(turn)

    def _draft(self, turn: Turn) -> Trial:
        step, footprint = turn.step, self.ledger.footprint(turn.step.param)
        trial = Trial(step.role, turn.block, self.node, FAILED, step.param, step.mode, step.local)
        trial.local_share, trial.local_bytes = step.share, step.size
        if step.role == BASELINE:
            trial.local_share = 1.0
        elif footprint and step.share is not None:
            trial.local_bytes = round(footprint * step.share)
        elif footprint and step.size is not None:
            trial.local_share = min(1.0, step.size / footprint)
        trial.footprint_bytes = footprint
        trial.latency, trial.latency_ns = step.latency, self.settings.latency_of(step.variant)
        if step.latency:
            trial.latency_ns = self.settings.latency.get(step.latency, 0)
            trial.latency_is_extra = step.latency.startswith("+")
        trial.loi, trial.seed, trial.repeat = step.loi, step.seed, step.repeat
        trial.variant, trial.reference = step.variant, step.reference
        trial.folder = turn.folder
        return trial

    def _streams(self, record: Trial | Calibrated, files: ExitStack) -> list[IO[bytes]]:
        source = fill(self.settings.input or os.devnull, record.param)
        paths = [os.path.join(self.settings.directory, source)]
        paths += [os.path.join(record.folder, records.STDOUT_FILE)]
        paths += [os.path.join(record.folder, records.STDERR_FILE)]
        streams: list[IO[bytes]] = [
            files.enter_context(open(path, mode))  # noqa: SIM115
            for path, mode in zip(paths, ("rb", "xb", "xb"))
        ]
        folder.try_lock(streams[2].fileno())
        return streams

    def _wait(self, child: Child, seconds: float | None, done: Callable[[], object]) -> int | None:
        """Returns the status, or None if the time is up and it has not written its result."""
        deadline = time.monotonic() + (seconds or float("inf"))
        while (status := child.wait(max(0, min(_TICK_S, deadline - time.monotonic())))) is None:
            if time.monotonic() >= deadline:
                if not done():
                    return None
                deadline = float("inf")
            self.sudo.tick()
            self.progress.tick()
        return status

    def _watch_run(self, child: Child, place: str) -> int | None:
        run = spanning.first_result(self.settings, place)
        # Until there is a result file, sudo may be asking for a password, or lbench calibrating.
        while not os.path.exists(os.path.join(run, RUN_FILE)):
            if (status := child.wait(_SETUP_TICK_S)) is not None:
                return status
        return self._wait(child, self.settings.timeout_s, lambda: outcome.finished_run(run))

    def _execute(
        self, words: list[str], record: Trial | Calibrated, watch: Callable[[Child], int | None]
    ) -> int | None:
        """Returns the status, or None at the timeout."""
        folder.write_pending(record)
        with ExitStack() as files:
            streams = self._streams(record, files)
            command = [*spanning.launcher(self.settings), self.program, *words]
            child = Child(command, self.settings.directory, streams)
        status = None
        try:
            status = watch(child)
            if status and status - 128 in STOPPING:
                time.sleep(_SIGNAL_LAG_S)
        finally:
            if status is None:
                # A program that was told to stop may end early, and yet with status 0.
                folder.drop_pending(record.folder)
                child.kill()
                folder.await_end(record.folder, _DYING_S)
        return status

    def _calibrate(self, task: Calibration) -> None:
        if self.ledger.calibrated(task.param):
            return
        place, timeout_s = self.ledger.calibration_folder(task), self.settings.timeout_s
        record = Calibrated(task.param, self.node, FAILED, folder=place)
        words = invocation.selftest_words(self.ledger, task.param, place)
        limit_s = timeout_s and SELFTEST_RUNS * timeout_s + SELFTEST_S
        self.progress.begin(task)
        with _filling(place):
            status = self._execute(
                words, record, lambda child: self._wait(child, limit_s, lambda: is_selftest(place))
            )
            if status is None:
                record.state = TIMEOUT
                record.reason = f"it was killed after {limit_s:g} s; raise --timeout"
            else:
                outcome.conclude_selftest(record, status)
        records.write_calibrated(record)
        folder.drop_pending(place)
        self.ledger.calibrations[place] = record

    def _take(self, turn: Turn) -> None:
        trial = self._draft(turn)
        words = invocation.words(self.ledger, turn.step, trial.folder)
        self.progress.begin(turn.step)
        with _filling(trial.folder):
            status = self._execute(words, trial, lambda child: self._watch_run(child, trial.folder))
            if status is None:
                trial.state = TIMEOUT
                trial.reason = f"it was killed after {self.settings.timeout_s:g} s"
            else:
                outcome.conclude(trial, status, self.settings)
        records.write_trial(trial)
        folder.drop_pending(trial.folder)
        self.ledger.add(trial)
        # It asked for nothing, so no other run would start either.
        if not trial.started and trial.role in (FOOTPRINT, BASELINE):
            raise Failure(trial.reason)
        self.progress.end(trial, self.ledger.emulation(trial).unemulated)
