# SPDX-License-Identifier: MIT
"""From the rows of jobs and steps to one record for each job."""

from __future__ import annotations

from dataclasses import dataclass, field, fields

import numpy as np

from tieremu.survey import values
from tieremu.survey.columns import Array
from tieremu.survey.hosts import NO_LIST, Hosts

# What some row of a job said.
HAS_ROW, OOM, NO_TASKS, DAMAGED = 1, 2, 4, 8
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
    hosts: Array
    # These have a value for each of the jobs' own rows only.
    partition: Array
    requested: Array


@dataclass
class Steps:
    """Those that had memory."""

    key: Array
    kind: Array
    # Tells it from its job's other steps.
    number: Array
    start: Array
    elapsed: Array
    nodes: Array
    hosts: Array
    # Bytes on each of its nodes.
    need: Array

    def pick(self, which: Array) -> Steps:
        return Steps(**{name: column[which] for name, column in vars(self).items()})


@dataclass
class Jobs:
    key: Array
    flags: Array
    state: Array
    nodes: Array
    start: Array
    elapsed: Array
    hosts: Array
    partition: Array
    requested: Array
    max_rss: Array
    # Bytes on a node, by Eq. 1: the most of any step, and of any but the batch script.
    need: Array
    wide_need: Array
    # Eq. 2, for the step that has the need.
    imbalance: Array

    def __len__(self) -> int:
        return len(self.key)

    def has(self, flag: int) -> Array:
        found: Array = self.flags & flag != 0
        return found

    def pick(self, which: Array) -> Jobs:
        return Jobs(**{name: column[which] for name, column in vars(self).items()})


def _most(column: Array, firsts: Array) -> Array:
    return np.fmax.reduceat(column, firsts)


def _at_most(need: Array, imbalance: Array, firsts: Array) -> tuple[Array, Array]:
    most = _most(need, firsts)
    is_most = need == most.repeat(np.diff(firsts, append=len(need)))
    return most, _most(np.where(is_most, imbalance, np.nan), firsts)


def _merged(jobs: Jobs) -> Jobs:
    """Takes records whose keys are in order, and may repeat. Another start is another job."""
    # Steps with no row of their job belong to the record before them.
    is_first = np.diff(jobs.key, prepend=-1) != 0
    known = np.where(is_first | ~np.isnan(jobs.start), np.arange(len(jobs)), 0)
    jobs.start = jobs.start[np.maximum.accumulate(known)]
    jobs = jobs.pick(np.lexsort((jobs.start, jobs.key)))
    firsts = np.flatnonzero(is_first | (np.diff(jobs.start, prepend=np.nan) > 0))
    merged = Jobs(**{name: _most(column, firsts) for name, column in vars(jobs).items()})
    merged.flags = np.bitwise_or.reduceat(jobs.flags, firsts)
    merged.imbalance = _at_most(jobs.need, jobs.imbalance, firsts)[1]
    return merged


@dataclass
class Ledger:
    """Gathers the rows of all the files."""

    # For a step that does not say.
    tasks_per_node: float | None = None
    job_rows: int = 0
    array_job_rows: int = 0
    step_rows: int = 0
    # Rows of a job that an earlier row had given.
    repeated_rows: int = 0
    peak_rss: float = 0
    peak_row: str | None = None
    # Of any step, even one of a single task.
    greatest_ratio: float = 0
    partitions: dict[str, int] = field(default_factory=dict)
    # JobID, JobIDRaw, or in different files both.
    key_columns: set[str] = field(default_factory=set)
    hosts: Hosts = field(default_factory=Hosts)
    _steps: dict[str, list[Array]] = field(default_factory=dict)
    _parts: dict[str, list[Array]] = field(default_factory=dict)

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
            elapsed=rows.elapsed[which].astype(np.float32),
            nodes=rows.nodes[which].astype(np.float32),
            hosts=rows.hosts[which].astype(np.int32),
            need=need[which],
        )
        for name, column in vars(steps).items():
            self._steps.setdefault(name, []).append(column)

    def take_steps(self) -> Steps:
        return Steps(*(np.concatenate(self._steps.pop(item.name)) for item in fields(Steps)))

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
        firsts = np.flatnonzero(is_job | (np.diff(rows.key, prepend=-1) != 0))
        has_row = is_job[firsts]

        def own(column: Array, dtype: type = np.float64) -> Array:
            spread: Array = np.full(len(firsts), np.nan, dtype)
            spread[has_row] = column
            return spread

        most, imbalance = _at_most(need, imbalance, firsts)
        jobs = Jobs(
            key=rows.key[firsts],
            flags=np.bitwise_or.reduceat(flags, firsts),
            state=own(rows.state[is_job], np.float32),
            nodes=_most(rows.nodes, firsts),
            start=own(rows.start[is_job]),
            elapsed=own(rows.elapsed[is_job]),
            hosts=np.where(has_row, rows.hosts[firsts], NO_LIST).astype(np.int32),
            partition=own(rows.partition, np.float32),
            requested=own(rows.requested),
            max_rss=_most(rows.max_rss, firsts),
            need=most,
            wide_need=_most(np.where(rows.kind == values.BATCH, 0, need), firsts),
            imbalance=imbalance,
        )
        for name, column in vars(jobs).items():
            self._parts.setdefault(name, []).append(column)
        peak = float(np.fmax.reduce(jobs.max_rss, initial=0))
        if peak <= self.peak_rss:
            return None
        self.peak_rss = peak
        return int(np.argmax(rows.max_rss == peak))

    def close(self) -> Jobs | None:
        """Files may overlap, and a job's rows may lie apart, or in two blocks."""
        if not self._parts:
            return None
        jobs = Jobs(*(np.concatenate(self._parts.pop(item.name)) for item in fields(Jobs)))
        order = np.argsort(jobs.key, kind="stable")
        same = np.diff(jobs.key[order]) == 0
        repeated = order[np.append(same, False) | np.append(False, same)]
        if len(repeated):
            merged = _merged(jobs.pick(repeated))
            kept = np.ones(len(jobs), bool)
            kept[repeated] = False
            for name, column in vars(merged).items():
                setattr(jobs, name, np.append(getattr(jobs, name)[kept], column))
        self.repeated_rows = self.job_rows - int(np.count_nonzero(jobs.has(HAS_ROW)))
        return jobs
