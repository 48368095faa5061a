# SPDX-License-Identifier: MIT
"""From the rows of all the files to their jobs and steps."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO

import numpy as np

from tieremu.survey import values
from tieremu.survey.hosts import NO_LIST, Hosts
from tieremu.survey.jobs import (
    DAMAGED,
    HAS_ROW,
    NO_TASKS,
    OOM,
    Jobs,
    Steps,
    at_most,
    distinct,
    most,
)
from tieremu.survey.records import Array, changes
from tieremu.survey.sorted_file import SortedFile, ranges

_OUT_OF_MEMORY = values.STATES.index("OUT_OF_MEMORY")


@dataclass
class Rows:
    """NaN is a value that the row does not give."""

    key: Array
    kind: Array
    damaged: Array
    state: Array
    nodes: Array
    tasks: Array
    max_rss: Array
    average_rss: Array
    # These are needed only of jobs, and of steps that have a MaxRSS.
    step: Array
    start: Array
    elapsed: Array
    duration: Array
    hosts: Array
    # These have a value for each of the jobs' own rows only.
    partition: Array
    requested: Array


@dataclass
class Ledger:
    scratch: IO[bytes]
    # For a step that does not say.
    tasks_per_node: float | None = None
    job_rows: int = 0
    array_job_rows: int = 0
    step_rows: int = 0
    peak_rss: float = 0
    peak_row: str | None = None
    # Of any step, even one of a single task.
    greatest_ratio: float = 0
    partitions: dict[str, int] = field(default_factory=dict)
    # JobID, JobIDRaw, or in different files both.
    key_columns: set[str] = field(default_factory=set)
    hosts: Hosts = field(default_factory=Hosts)

    def __post_init__(self) -> None:
        self.jobs: SortedFile[Jobs] = SortedFile(self.scratch, "key")
        self.steps: SortedFile[Steps] = SortedFile(self.scratch, "key")

    def partition(self, name: str) -> int | None:
        """A job that waits may list several."""
        if not name or "," in name:
            return None
        return self.partitions.setdefault(name, len(self.partitions))

    def _tasks_on_node(self, rows: Rows) -> Array:
        alone = (rows.kind == values.BATCH) | (rows.kind == values.EXTERN) | (rows.tasks == 1)
        given = np.where(alone, 1, np.maximum(rows.tasks / rows.nodes, 1))
        return np.where(np.isnan(given), self.tasks_per_node or np.nan, given)

    def _add_steps(self, rows: Rows, need: Array) -> None:
        which = np.flatnonzero(need > 0)
        kind = rows.kind[which].astype(np.int8)
        steps = Steps(
            key=rows.key[which],
            kind=kind,
            number=np.where(kind == values.STEP, rows.step[which], -kind),
            start=rows.start[which],
            duration=rows.duration[which].astype(np.float32),
            nodes=rows.nodes[which].astype(np.float32),
            hosts=rows.hosts[which].astype(np.int32),
            need=need[which],
        )
        self.steps.add(steps)

    def add(self, rows: Rows) -> int | None:
        """Returns the row that has the greatest MaxRSS so far, if it is among these."""
        if not len(rows.key):
            return None
        is_job = rows.kind <= values.ARRAY_JOB
        self.job_rows += len(rows.partition)
        self.step_rows += len(rows.key) - len(rows.partition)
        self.array_job_rows += int(np.count_nonzero(rows.kind == values.ARRAY_JOB))

        need = rows.max_rss * self._tasks_on_node(rows)
        ratio = rows.max_rss / np.where(rows.average_rss > 0, rows.average_rss, np.nan)
        self.greatest_ratio = float(np.fmax.reduce(ratio, initial=self.greatest_ratio))
        # With one task, the two differ only in when they were sampled.
        alone = (rows.tasks == 1) | (rows.kind == values.BATCH)
        imbalance = np.where(alone, 1, np.where(rows.tasks > 1, np.maximum(ratio, 1), np.nan))
        flags = np.zeros(len(need), np.uint8)
        for flag, where in (
            (HAS_ROW, is_job),
            (OOM, rows.state == _OUT_OF_MEMORY),
            (NO_TASKS, (rows.max_rss > 0) & np.isnan(need)),
            (DAMAGED, rows.damaged),
        ):
            flags |= where * np.uint8(flag)

        self._add_steps(rows, need)
        firsts = np.flatnonzero(is_job | changes(rows.key))
        has_row = is_job[firsts]

        def own(column: Array, dtype: type = np.float64) -> Array:
            spread: Array = np.full(len(firsts), np.nan, dtype)
            spread[has_row] = column
            return spread

        top, imbalance = at_most(need, imbalance, firsts)
        jobs = Jobs(
            key=rows.key[firsts],
            flags=np.bitwise_or.reduceat(flags, firsts),
            state=own(rows.state[is_job], np.float32),
            nodes=most(rows.nodes, firsts),
            start=own(rows.start[is_job]),
            elapsed=own(rows.elapsed[is_job]),
            duration=own(rows.duration[is_job], np.float32),
            hosts=np.where(has_row, rows.hosts[firsts], NO_LIST).astype(np.int32),
            partition=own(rows.partition, np.float32),
            requested=own(rows.requested),
            max_rss=most(rows.max_rss, firsts),
            need=top,
            wide_need=most(np.where(rows.kind == values.BATCH, 0, need), firsts),
            imbalance=imbalance,
        )
        self.jobs.add(jobs)
        peak = float(np.fmax.reduce(jobs.max_rss, initial=0))
        if peak <= self.peak_rss:
            return None
        self.peak_rss = peak
        return int(np.argmax(rows.max_rss == peak))

    def batches(self) -> Iterator[tuple[Jobs, Steps]]:
        """By their keys. Files may overlap, and a job's rows may lie apart."""
        for low, high in ranges(*self.jobs.samples(), *self.steps.samples()):
            yield distinct(self.jobs.between(low, high)), self.steps.between(low, high)
