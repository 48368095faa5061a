# SPDX-License-Identifier: MIT
"""sacct's tables: with a delimiter, or in fixed widths."""

from __future__ import annotations

import numpy as np

from tieremu.formats.text import column_name
from tieremu.survey import values
from tieremu.survey.columns import BAD, WIDTH_MAX, Array, Column, Values
from tieremu.survey.header import Header
from tieremu.survey.jobs import Ledger, Rows
from tieremu.survey.source import Source
from tieremu.survey.table import Block, Table

_LOST = {
    "max_rss": "no MaxRSS column, so no job's memory is known",
    "state": "no State column, so OOM jobs cannot be counted",
}
_REMEDY = "see 'tieremu survey --sacct'"
_STEP_NAMES = {"batch": values.BATCH, "extern": values.EXTERN}
_YEARS = (1971, 2200)


def _choices(ledger: Ledger, is_fixed: bool) -> dict[str, dict[str, Column]]:
    """For each thing that is read, the columns that can give it, with the best first."""
    key = Column(values.job_key, values.row_kind, whole=True)
    count = Column(values.count, digits=False)
    time = Column(values.time, values.time_kind)
    tres = Column(values.tres_nodes, width=WIDTH_MAX, digits=False)
    size = Column(values.size)
    return {
        # An array task's raw number is shorter, and so less often cut off.
        "key": dict.fromkeys(("JobIDRaw", "JobID") if is_fixed else ("JobID", "JobIDRaw"), key),
        "state": {"State": Column(values.state, digits=False)},
        "max_rss": {"MaxRSS": size},
        "average_rss": {"AveRSS": size},
        "tasks": {"NTasks": count},
        "nodes": {"NNodes": count, "AllocNodes": count, "AllocTRES": tres, "ReqNodes": count},
        "start": {"Start": time},
        "elapsed": {"ElapsedRaw": Column(values.number), "Elapsed": Column(values.elapsed)},
        "end": {"End": time},
        "partition": {"Partition": Column(ledger.partition, width=WIDTH_MAX, digits=False)},
        "request": {"ReqMem": Column(values.request, values.request_kind, digits=False)},
        "cpus": dict.fromkeys(("AllocCPUS", "NCPUS", "ReqCPUS"), count),
    }


def _seconds(times: Values) -> Array:
    """Since 1970, or -1 for a date that there is not. sacct names no time zone, so none is used."""
    is_date = times.kinds == values.DATE
    packed = times.values[is_date].astype(np.int64)
    dates, places = np.unique(packed // values.DAY_SPAN, return_inverse=True)
    year, month, day = dates // 10000, dates // 100 % 100, dates % 100
    months = ((year - 1970) * 12 + month - 1).astype("M8[M]")
    days = months.astype("M8[D]") + (day - 1)
    exists = (month >= 1) & (month <= 12) & (days.astype("M8[M]") == months)
    exists &= (year >= _YEARS[0]) & (year <= _YEARS[1])
    found = days.astype(np.int64)[places] * 86400 + packed % values.DAY_SPAN
    seconds = times.values.copy()
    seconds[is_date] = np.where(exists[places] & (packed % values.DAY_SPAN <= 86400), found, -1)
    return seconds


class _Reader:
    def __init__(self, source: Source, header: Header, ledger: Ledger) -> None:
        self._names: dict[str, str] = {}
        columns = {}
        for role, choices in _choices(ledger, not header.delimiter).items():
            name = next((name for name in choices if column_name(name) in header.names), None)
            if name and not (role == "end" and {"start", "elapsed"} <= set(self._names)):
                self._names[role], columns[name] = name, choices[name]
        if "key" not in self._names:
            raise source.refusal(header.line or 1, f"no JobID column; {_REMEDY}")
        for role, problem in _LOST.items():
            if role not in self._names:
                source.warn(header.line or 1, f"{problem}; {_REMEDY}")
        self.table, self._ledger = Table(source, header, columns), ledger
        ledger.key_columns.add(self._names["key"])
        # The last job that had its whole number, and that as it was written.
        self._last_job = (0, "")
        self._last_key = -1

    def _uncut(self, block: Block, rows: Array, keys: Values) -> Array:
        """A number that is cut before its dot is a step, if the job before it starts alike."""
        table, cells = self.table, self.table.cells(block, self._names["key"], rows)
        jobs = np.flatnonzero(keys.kinds <= values.ARRAY_JOB)
        cut = np.flatnonzero(keys.kinds == values.CUT)
        owners = zip(*(table.texts(block, name, rows[cut]) for name in ("Partition", "User")))
        for row, place, owner in zip(cut.tolist(), jobs.searchsorted(cut) - 1, owners):
            job = jobs[place] if place >= 0 else None
            key, name = self._last_job if job is None else (keys.values[job], cells.text(job))
            # Only a job's own row has a partition and a user.
            if name.startswith(cells.text(row)[:-1]) and not any(owner):
                keys.values[row], keys.kinds[row] = key, values.NAMELESS
        if len(jobs):
            self._last_job = (keys.values[jobs[-1]], cells.text(jobs[-1]))
        nameless = np.flatnonzero(keys.kinds == values.NAMELESS)
        names = table.texts(block, "JobName", rows[nameless])
        keys.kinds[nameless] = [_STEP_NAMES.get(name, values.STEP) for name in names]
        is_cut: Array = keys.kinds == values.CUT
        table.refuse(block, self._names["key"], rows[is_cut], "is cut off; run sacct with -P")
        return ~is_cut

    def _rows(self, block: Block, rows: Array, keys: Values) -> Rows:
        damaged = np.zeros(len(block.lines), bool)

        def read(role: str, which: Array) -> Values:
            if role not in self._names:
                return Values(np.full(len(which), np.nan), np.zeros(len(which), np.int8))
            found = self.table.read(block, self._names[role], which)
            damaged[which[found.kinds == BAD]] = True
            return found

        tasks, max_rss = read("tasks", rows).values, np.rint(read("max_rss", rows).values)
        # A spreadsheet saves step 7.0 as 7, but a job's own row has no tasks and no MaxRSS.
        follows = np.diff(keys.values, prepend=self._last_key) == 0
        is_step = follows & (keys.kinds == values.JOB) & ~np.isnan(np.fmax(tasks, max_rss))
        keys.kinds[is_step] = values.STEP
        self._last_key = keys.values[-1] if len(rows) else self._last_key
        is_job = keys.kinds <= values.ARRAY_JOB
        jobs = rows[is_job]

        def within(role: str, found: Array, is_wrong: Array, problem: str) -> Array:
            if is_wrong.any():
                self.table.refuse(block, self._names[role], jobs[is_wrong], problem)
                damaged[jobs[is_wrong]], found[is_wrong] = True, np.nan
            return found

        def time(role: str) -> Array:
            seconds = _seconds(read(role, jobs))
            return within(role, seconds, seconds < 0, "is no date from 1971 to 2200; mend it")

        start, elapsed = time("start"), read("elapsed", jobs).values
        within("elapsed", elapsed, elapsed > 1e9, "is over 30 years; mend it")
        if "end" in self._names:
            end = time("end")
            elapsed = np.where(np.isnan(elapsed), np.maximum(end - start, 0), elapsed)
            start = np.where(np.isnan(start), end - elapsed, start)
        nodes, request = read("nodes", rows).values, read("request", jobs)
        each = np.where(request.kinds == values.FOR_NODE, nodes[is_job], 1)
        if (for_cpu := request.kinds == values.FOR_CPU).any():
            each[for_cpu] = read("cpus", jobs[for_cpu]).values
        return Rows(
            key=keys.values,
            kind=keys.kinds,
            state=read("state", rows).values,
            nodes=nodes,
            tasks=tasks,
            max_rss=max_rss,
            average_rss=np.rint(read("average_rss", rows).values),
            start=start,
            elapsed=elapsed,
            partition=read("partition", jobs).values,
            requested=request.values * each,
            damaged=damaged[rows],
        )

    def take(self, block: Block) -> None:
        rows, keys = self.table.keys(block)
        if not (kept := self._uncut(block, rows, keys)).all():
            rows, keys = rows[kept], Values(keys.values[kept], keys.kinds[kept])
        if (peak := self._ledger.add(self._rows(block, rows, keys))) is not None:
            self._ledger.peak_row = self.table.cells(block, self._names["key"], rows).text(peak)


def read(source: Source, header: Header, ledger: Ledger) -> None:
    reader = _Reader(source, header, ledger)
    for block in reader.table.blocks():
        reader.take(block)
