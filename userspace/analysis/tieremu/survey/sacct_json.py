# SPDX-License-Identifier: MIT
"""sacct --json, a job at a time: at several kB for each, a year's would not fit in memory."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from tieremu.survey import values
from tieremu.survey.hosts import Hosts
from tieremu.survey.ledger import Ledger, Rows
from tieremu.survey.source import BLOCK, Source

_JOB_MAX = 64 << 20
# From the end of one list of jobs to the start of the next.
_BETWEEN_MAX = 1 << 20
_BATCH = 20000
_JOBS = re.compile(r'"jobs"\s*:\s*\[')
_GAP = re.compile(r"[\s,]*")
_REMEDY = "give the output of 'sacct --json' whole"
_OF_ROWS = (
    *("key", "kind", "state", "nodes", "tasks", "max_rss", "average_rss"),
    *("step", "start", "elapsed", "duration", "hosts"),
)
_OF_JOBS = ("partition", "requested")


def is_json(head: str) -> bool:
    return bool(re.match(r'\s*\{\s*"', head))


def _jobs(source: Source) -> Iterator[tuple[int, object]]:
    """Each with its first line."""
    text, decoder = source.head, json.JSONDecoder()
    if not (opening := _JOBS.search(text)):
        raise source.refusal(1, f"this JSON has no list of jobs; {_REMEDY}")
    place, line = opening.end(), 1 + text.count("\n", 0, opening.end())
    while True:
        gap = _GAP.match(text, place)
        start = gap.end() if gap else place
        if text[start : start + 1] == "]":
            # Files may have been joined.
            if not (opening := _JOBS.search(text, start)):
                text, place = text[place:] + source.file.read(_BETWEEN_MAX), 0
                opening = _JOBS.search(text)
            if not opening:
                return
            line += text.count("\n", place, opening.end())
            place = opening.end()
            continue
        try:
            job, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            more = source.file.read(max(BLOCK, len(text) - place))
            if not more or len(text) - place > _JOB_MAX:
                line += text.count("\n", place, getattr(error, "pos", start))
                raise source.refusal(line, f"the JSON is damaged or cut off; {_REMEDY}") from error
            text, place = text[place:] + more, 0
            continue
        yield line + text.count("\n", place, start), job
        line += text.count("\n", place, end)
        place = end


def _get(node: Any, path: str) -> Any:
    for name in path.split("/"):
        node = node.get(name) if isinstance(node, dict) else None
    return node


def _number(node: Any, path: str, most: float = 2**32) -> float:
    """Since Slurm 23.02, a number may be an object that says whether it is set."""
    value = _get(node, path)
    if isinstance(value, dict):
        value = value.get("number") if value.get("set", True) else None
    if value is None or value in values.NO_COUNTS:
        return math.nan
    if type(value) not in (int, float) or not 0 <= value < most:
        raise values.Unreadable(f"{path} is not a number in its range")
    return float(value)


def _list(node: Any, path: str) -> list[Any]:
    found = _get(node, path) or []
    if not isinstance(found, list):
        raise values.Unreadable(f"{path} is not a list")
    return found


def _resource(node: Any, path: str, kind: str) -> float:
    found = (item for item in _list(node, path) if _get(item, "type") == kind)
    return _number(next(found, None), "count", 2**62)


def _state(node: Any) -> float:
    """Since Slurm 23.11 it is a list, of the state and then its flags."""
    state = _get(node, "state/current") or _get(node, "state")
    state = state[0] if isinstance(state, list) and state else state
    try:
        found = values.state(state) if isinstance(state, str) else None
    except values.Unreadable as error:
        raise values.Unreadable("state is not a job's state") from error
    return math.nan if found is None else found


def _name(job: Any) -> str:
    array, task = _number(job, "array/job_id"), _number(job, "array/task_id", 1e7)
    if array > 0 and task >= 0:
        return f"{array:.0f}_{task:.0f}"
    if math.isnan(number := _number(job, "job_id")):
        raise values.Unreadable("it has no job_id")
    return f"{number:.0f}"


def _step_name(job_name: str, step: Any) -> str:
    """Its id is '7.batch' or 'batch', and in some releases an object."""
    named = _get(step, "step/id/step_id") or _get(step, "step/id")
    last = str(named).rpartition(".")[2]
    return f"{job_name}.{last if last.isalnum() else 'step'}"


def _hosts(node: Any, hosts: Hosts) -> int:
    """A job's nodes are a text, and a step's an object."""
    listed = _get(node, "nodes/range") or _get(node, "nodes")
    try:
        return hosts.number(listed if isinstance(listed, str) else "")
    except values.Unreadable as error:
        raise values.Unreadable("nodes is not a list of nodes") from error


def _row(name: str, node: Any, nodes: float, hosts: Hosts) -> tuple[float, ...]:
    step = values.step_number(name)
    start, elapsed = _number(node, "time/start") or math.nan, _number(node, "time/elapsed", 1e9)
    # Slurm files what a step took in, memory among it, under "requested".
    return (
        values.job_key(name),
        values.row_kind(name),
        _state(node),
        nodes or math.nan,
        _number(node, "tasks/count") or math.nan,
        *(_resource(node, f"tres/requested/{which}", "mem") for which in ("max", "average")),
        math.nan if step is None else step,
        start,
        elapsed,
        # Elapsed leaves out the time for which it was suspended.
        max(elapsed, _number(node, "time/end") - start),
        _hosts(node, hosts),
    )


class _Batch:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.names: list[str] = []
        self._rows: list[tuple[float, ...]] = []
        self._jobs: list[tuple[float, ...]] = []

    def take(self, job: Any) -> None:
        name, steps = _name(job), _list(job, "steps")
        nodes = _resource(job, "tres/allocated", "node")
        names = [name, *(_step_name(name, step) for step in steps)]
        counts = [nodes if nodes > 0 else _number(job, "allocation_nodes")]
        counts += [_number(step, "nodes/count") for step in steps]
        rows = [_row(*row, self._ledger.hosts) for row in zip(names, [job, *steps], counts)]
        partition = self._ledger.partition(str(_get(job, "partition") or ""))
        own = (
            math.nan if partition is None else partition,
            _resource(job, "tres/allocated", "mem") * 2**20 or math.nan,
        )
        self.names += names
        self._rows += rows
        self._jobs.append(own)

    def close(self) -> None:
        if not self.names:
            return
        columns = dict(
            zip(_OF_ROWS + _OF_JOBS, map(np.array, [*zip(*self._rows), *zip(*self._jobs)]))
        )
        for name in ("state", "partition"):
            columns[name] = columns[name].astype(float)
        peak = self._ledger.add(Rows(damaged=np.zeros(len(self.names), bool), **columns))
        if peak is not None:
            self._ledger.peak_row = self.names[peak]


def read(source: Source, ledger: Ledger) -> None:
    batch = _Batch(ledger)
    for line, job in _jobs(source):
        try:
            batch.take(job)
        except values.Unreadable as problem:
            source.bad(line, f"in this job, {problem}; mend it")
        if len(batch.names) >= _BATCH:
            batch.close()
            batch = _Batch(ledger)
    batch.close()
