# SPDX-License-Identifier: MIT
"""From the jobs and their steps to what lay on which node, and when."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tieremu.survey import values
from tieremu.survey.columns import Array
from tieremu.survey.hosts import NO_LIST, Hosts, spans
from tieremu.survey.jobs import Jobs, Steps

# Far above any node's memory, and low enough for exact sums.
_NEED_MAX = 1 << 50


@dataclass
class Loads:
    """Each is a step's memory on each of its nodes, or a job's hold on its own."""

    job: Array
    start: Array
    end: Array
    amount: Array
    nodes: Array
    # Its own list of nodes, or NO_LIST.
    hosts: Array
    is_script: Array

    def pick(self, which: Array) -> Loads:
        return Loads(**{name: column[which] for name, column in vars(self).items()})


class Cells(NamedTuple):
    """A load on one node. Nodes that no list names stand in groups, of `weight` alike ones."""

    load: Array
    node: Array
    weight: Array


class StepsOfJobs:
    """Of a job that was requeued, each step belongs to the run that had last started."""

    def __init__(self, jobs: Jobs, steps: Steps) -> None:
        order = np.lexsort((jobs.start, jobs.key))
        keys = jobs.key[order]
        places = keys.searchsorted(steps.key, side="right") - 1
        late = np.flatnonzero((places > 0) & (keys[places - 1] == steps.key))
        while len(late := late[~(jobs.start[order[places[late]]] <= steps.start[late])]):
            places[late] -= 1
            late = late[(places[late] > 0) & (keys[places[late] - 1] == steps.key[late])]
        owners = order[places]
        self._jobs, self._steps = jobs, steps
        self._order = np.argsort(owners, kind="stable").astype(np.int32)
        self.counts = np.bincount(owners, minlength=len(jobs))
        self._firsts = np.cumsum(self.counts) - self.counts

    def _distinct(self, which: Array) -> tuple[Array, Steps]:
        """By their jobs and starts. Files may overlap, and the later has the whole of a step."""
        job = which.repeat(self.counts[which])
        rows, every = self._order[spans(self._firsts[which], self.counts[which])], self._steps
        order = np.lexsort((every.number[rows], every.start[rows], job))
        job, steps = job[order], every.pick(rows[order])
        is_first = np.diff(job, prepend=-1) != 0
        is_first[1:] |= (np.diff(steps.number) != 0) | (np.diff(steps.start) > 0)
        if is_first.all():
            return job, steps
        firsts = np.flatnonzero(is_first)
        return job[firsts], Steps(
            **{name: np.fmax.reduceat(column, firsts) for name, column in vars(steps).items()}
        )

    def loads(self, which: Array) -> Loads:
        """Takes jobs that have times and nodes."""
        (job, steps), jobs = self._distinct(which), self._jobs
        first, nodes = jobs.start[job], jobs.nodes[job]
        last = first + jobs.elapsed[job]
        start = np.fmin(np.fmax(steps.start, first), last - 1)
        end = np.fmax(np.fmin(start + steps.elapsed, last), start + 1)
        is_numbered = ~np.isin(steps.kind, (values.BATCH, values.EXTERN))
        # Times are whole seconds, so a step may seem to end just after the next has begun.
        is_next = (np.diff(job) == 0) & (np.diff(start) > 0) & is_numbered[:-1] & is_numbered[1:]
        end[:-1] -= is_next & (end[:-1] == start[1:] + 1)

        width = np.fmin(steps.nodes, nodes)
        place = np.cumsum(np.diff(job, prepend=-1) != 0) - 1
        covered = np.bincount(place, is_numbered * width * (end - start))[place]
        # An mpirun that starts no step hides all nodes but the first. They are taken to be alike.
        is_script = steps.kind == values.BATCH
        is_hiding = is_script & (2 * covered < (nodes - 1) * (last - first))
        is_script &= ~is_hiding
        has_list = (jobs.hosts[job] != NO_LIST) & ~is_hiding
        return Loads(
            job,
            start.astype(np.int64),
            end.astype(np.int64),
            np.rint(np.minimum(steps.need, _NEED_MAX)).astype(np.int64),
            np.where(is_hiding, nodes, width),
            np.where(has_list, steps.hosts, NO_LIST),
            is_script,
        )


def holds(jobs: Jobs, which: Array) -> Loads:
    start = jobs.start[which].astype(np.int64)
    end, ones = start + np.ceil(jobs.elapsed[which]).astype(np.int64), np.ones_like(start)
    return Loads(which, start, end, ones, jobs.nodes[which], jobs.hosts[which], ones == 0)


def is_astray(loads: Loads, jobs: Jobs) -> Array:
    """Whether a load is on only some of its job's nodes, and nothing says on which."""
    astray: Array = (loads.hosts == NO_LIST) & (loads.nodes < jobs.nodes[loads.job])
    return astray & ~loads.is_script


def cells(loads: Loads, jobs: Jobs, hosts: Hosts, apart: Array) -> Cells:
    """Those that are `apart` get nodes of their own, and other stray loads all of their job's."""
    has_own = loads.hosts != NO_LIST
    lists = np.where(has_own, loads.hosts, jobs.hosts[loads.job])
    named = np.flatnonzero((lists != NO_LIST) & ~apart)
    members, counts = hosts.members(lists[named], (loads.is_script & ~has_own)[named])
    first = np.flatnonzero((lists == NO_LIST) & ~apart)
    others = jobs.nodes[loads.job] - 1
    rest = first[~loads.is_script[first] & (others[first] > 0)]
    own = np.flatnonzero(apart)
    group = len(hosts) + 2 * loads.job.astype(np.int64)
    return Cells(
        np.concatenate([named.repeat(counts), first, rest, own]),
        np.concatenate([members, group[first], group[rest] + 1, len(hosts) + 2 * len(jobs) + own]),
        np.concatenate([np.ones(len(members) + len(first)), others[rest], loads.nodes[own]]),
    )
