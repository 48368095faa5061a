# SPDX-License-Identifier: MIT
"""sacct's tables: with a delimiter, or in fixed widths."""

from __future__ import annotations

from itertools import filterfalse, repeat
from typing import NamedTuple

import numpy as np

from tieremu.formats.text import column_name
from tieremu.survey import dates, hosts, values
from tieremu.survey.columns import BAD, WIDTH_MAX, Column, Values, text_of
from tieremu.survey.header import Header
from tieremu.survey.layouts import Block
from tieremu.survey.ledger import Ledger, Rows
from tieremu.survey.records import Array
from tieremu.survey.source import Source
from tieremu.survey.table import Table

_LOST = {
    "max_rss": "no MaxRSS column, so no job's memory is known",
    "state": "no State column, so OOM jobs cannot be counted",
}
_REMEDY = "see 'tieremu survey --sacct'"
_STEP_NAMES = {"batch": values.BATCH, "interactive": values.BATCH, "extern": values.EXTERN}
_TIME_PROBLEMS = {
    dates.NO_DATE: "is no date from 1971 to 2200; mend it",
    dates.AMBIGUOUS: "may have its day or its month first; write it as 2026-03-04T05:06:07",
}


class _Keyed(NamedTuple):
    block: Block
    rows: Array
    keys: Values
    # Of each row, by "start" and "end".
    times: dict[str, Values]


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
        "elapsed": {
            "ElapsedRaw": Column(values.number),
            "Elapsed": Column(values.elapsed, values.clock_kind),
        },
        "end": {"End": time},
        "hosts": {"NodeList": Column(lambda text: len(hosts.patterns(text)), width=0)},
        "partition": {"Partition": Column(ledger.partition, width=WIDTH_MAX, digits=False)},
        "request": {"ReqMem": Column(values.request, values.request_kind, digits=False)},
        "cpus": dict.fromkeys(("AllocCPUS", "NCPUS", "ReqCPUS"), count),
    }


class _Reader:
    def __init__(self, source: Source, header: Header, ledger: Ledger) -> None:
        self._names: dict[str, str] = {}
        columns = {}
        for role, choices in _choices(ledger, not header.delimiter).items():
            name = next((name for name in choices if column_name(name) in header.names), None)
            if name:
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
        self._list_numbers: dict[str, int] = {}
        self._last_key, self._last_step = -1, np.nan
        self._step, self._columns = Column(values.step_number), columns
        self._day_first: bool | None = None
        # Blocks that wait for a date which tells whether days or months come first.
        self._waiting: list[_Keyed] = []

    def _uncut(self, block: Block, rows: Array, keys: Values) -> Array:
        """A number that is cut before its dot is a step, if the job before it starts alike."""

        def text(row: int, name: str = self._names["key"]) -> str:
            return self.table.text(block, name, rows[row])

        jobs = np.flatnonzero(keys.kinds <= values.ARRAY_JOB)
        cut = np.flatnonzero(keys.kinds == values.CUT)
        for row, place in zip(cut.tolist(), jobs.searchsorted(cut) - 1):
            job = jobs[place] if place >= 0 else None
            key, name = self._last_job if job is None else (keys.values[job], text(job))
            # Only a job's own row has a partition and a user.
            if name.startswith(text(row)[:-1]) and not text(row, "Partition") + text(row, "User"):
                keys.values[row], keys.kinds[row] = key, values.NAMELESS
        if len(jobs):
            self._last_job = (keys.values[jobs[-1]], text(jobs[-1]))
        nameless = np.flatnonzero(keys.kinds == values.NAMELESS)
        names = (text(row, "JobName") for row in nameless.tolist())
        keys.kinds[nameless] = [_STEP_NAMES.get(name, values.STEP) for name in names]
        is_cut: Array = keys.kinds == values.CUT
        self.table.refuse(block, self._names["key"], rows[is_cut], "is cut off; run sacct with -P")
        return ~is_cut

    def _step_numbers(self, block: Block, rows: Array, keys: Values) -> Array:
        numbers, is_step = np.full(len(rows) + 1, np.nan), keys.kinds == values.STEP
        cells = self.table.cells(block, self._names["key"], rows[is_step])
        numbers[0], numbers[1:][is_step] = self._last_step, self._step.read(cells).values
        # A spreadsheet saves step 7.10 as 7.1, which then follows 7.9.
        expected = numbers[:-1] + values.STEP_SPAN
        for row in np.flatnonzero((numbers[1:] < numbers[:-1]) & (numbers[1:] > 0)).tolist():
            if f"{expected[row]:.0f}".rstrip("0") == f"{numbers[row + 1]:.0f}".rstrip("0"):
                numbers[row + 1] = expected[row]
        self._last_step = numbers[-1]
        return numbers[1:]

    def _hosts(self, block: Block, rows: Array, damaged: Array) -> Array:
        """A list may be of any length, so each is read as a whole text."""
        if "hosts" not in self._names:
            return np.full(len(rows), hosts.NO_LIST)
        cells, numbers = self.table.cells(block, self._names["hosts"], rows), self._list_numbers
        if len(numbers) > hosts.LISTS_KNOWN:
            numbers.clear()
        for cell in dict.fromkeys(filterfalse(numbers.__contains__, cells)):
            try:
                numbers[cell] = self._ledger.hosts.number(text_of(cell))
            except values.Unreadable:
                wrong = rows[cells == cell]
                self.table.refuse(block, self._names["hosts"], wrong)
                damaged[wrong] = True
        return np.fromiter(map(numbers.get, cells, repeat(hosts.NO_LIST)), np.int32, len(cells))

    def _rows(self, keyed: _Keyed) -> Rows:
        block, rows, keys, times = keyed
        damaged = np.zeros(len(block.lines), bool)

        def read(role: str, which: Array) -> Values:
            if role not in self._names:
                return Values(np.full(len(which), np.nan), np.zeros(len(which), np.int8))
            found = self.table.read(block, self._names[role], which)
            damaged[which[found.kinds == BAD]] = True
            return found

        def size(role: str) -> Array:
            found = np.rint(read(role, rows).values)
            return np.where(found < values.NO_SIZE, found, np.nan)

        tasks, max_rss = read("tasks", rows).values, size("max_rss")
        # A spreadsheet saves step 7.0 as 7, but a job's own row has no tasks and no MaxRSS.
        follows = np.diff(keys.values, prepend=self._last_key) == 0
        is_step = follows & (keys.kinds == values.JOB) & ~np.isnan(np.fmax(tasks, max_rss))
        keys.kinds[is_step] = values.STEP
        self._last_key = keys.values[-1] if len(rows) else self._last_key
        is_job = keys.kinds <= values.ARRAY_JOB
        jobs, is_timed = rows[is_job], is_job | (max_rss > 0)
        timed = rows[is_timed]

        def within(role: str, found: Array, is_wrong: Array, problem: str | None) -> None:
            if is_wrong.any():
                self.table.refuse(block, self._names[role], timed[is_wrong], problem)
                damaged[timed[is_wrong]], found[is_wrong] = True, np.nan

        def time(role: str) -> Array:
            if role not in times:
                return np.full(len(timed), np.nan)
            cells = Values(times[role].values[is_timed], times[role].kinds[is_timed])
            seconds = dates.seconds(cells, self._day_first)
            within(role, seconds, cells.kinds == BAD, None)
            for mark, problem in _TIME_PROBLEMS.items():
                within(role, seconds, seconds == mark, problem)
            return seconds

        def of_all(found: Array, chosen: Array, nothing: float = np.nan) -> Array:
            spread = np.full(len(rows), nothing)
            spread[chosen] = found
            return spread

        start, end, elapsed = time("start"), time("end"), dates.in_24_hours(*read("elapsed", timed))
        within("elapsed", elapsed, elapsed > 1e9, "is over 30 years; mend it")
        in_minutes = np.zeros(len(timed), bool)
        if "start" in times:
            in_minutes = times["start"].kinds[is_timed] & values.MINUTES != 0
        if "end" in times:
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
            average_rss=size("average_rss"),
            step=self._step_numbers(block, rows, keys),
            start=of_all(start, is_timed),
            elapsed=of_all(elapsed, is_timed),
            duration=of_all(dates.duration(start, elapsed, end, in_minutes), is_timed),
            hosts=of_all(self._hosts(block, timed, damaged), is_timed, hosts.NO_LIST),
            partition=read("partition", jobs).values,
            requested=request.values * each,
            damaged=damaged[rows],
        )

    def take(self, block: Block) -> None:
        rows, keys = self.table.keys(block)
        if not (kept := self._uncut(block, rows, keys)).all():
            rows, keys = rows[kept], Values(keys.values[kept], keys.kinds[kept])
        times: dict[str, Values] = {}
        for role in [role for role in ("start", "end") if role in self._names]:
            name = self._names[role]
            found = self._columns[name].read(self.table.cells(block, name, rows))
            if self._day_first is None:
                self._day_first = dates.has_day_first(found)
            times[role] = found
        is_open = bool(self._waiting) or any(map(dates.is_ambiguous, times.values()))
        self._waiting.append(_Keyed(block, rows, keys, times))
        if self._day_first is not None or not is_open:
            self.flush()

    def flush(self) -> None:
        for keyed in self._waiting:
            if (peak := self._ledger.add(self._rows(keyed))) is not None:
                row = keyed.rows[peak]
                self._ledger.peak_row = self.table.text(keyed.block, self._names["key"], row)
        self._waiting.clear()


def read(source: Source, header: Header, ledger: Ledger) -> None:
    reader = _Reader(source, header, ledger)
    for block in reader.table.blocks():
        reader.take(block)
    reader.flush()
