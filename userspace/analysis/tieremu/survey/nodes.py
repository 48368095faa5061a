# SPDX-License-Identifier: MIT
"""Adds up what shares a node at each moment, a stretch of time after another."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from tieremu.survey import loads as placing
from tieremu.survey.cluster import Local
from tieremu.survey.columns import Array
from tieremu.survey.hosts import NO_LIST, Hosts
from tieremu.survey.jobs import Jobs, Steps
from tieremu.survey.ldms import HOUR
from tieremu.survey.loads import Cells, Loads, StepsOfJobs
from tieremu.survey.system import System
from tieremu.survey.use import JUDGED, Judged

# A stretch takes in new jobs of about so many loads on nodes.
STRETCH_CELLS = 1 << 17


def kept(local: Local, memory: Array) -> Array:
    return memory * local.amount if local.is_share else np.minimum(memory, local.amount)


class _Levels:
    """What each node holds after each change, by node and then by time."""

    def __init__(self, loads: Loads, cells: Cells, times: Array, memory: Array) -> None:
        self._count, self._loads, self._cells = len(times), loads, cells
        # Where one load ends as another starts, the end comes first.
        ends, starts = (2 * times.searchsorted(one)[cells.load] for one in (loads.end, loads.start))
        moments = np.concatenate([ends, starts + 1])
        keys = np.tile(cells.node, 2) * (2 * len(times)) + moments
        self._order = np.argsort(keys, kind="stable")
        cell, moments = self._order % max(len(cells.load), 1), moments[self._order]
        load = cells.load[cell]
        self._moment, self._weight = moments >> 1, cells.weight[cell]
        # Jobs of two partitions may share a node.
        firsts = np.flatnonzero(np.diff(cells.node[cell], prepend=-1))
        self.memory = np.fmax.reduceat(memory[loads.job[load]], firsts).repeat(
            np.diff(firsts, append=len(cell))
        )
        self.level = np.cumsum(loads.amount[load] * (2 * (moments & 1) - 1))
        self.used: Array = np.fmin(self.level, self.memory)

    def total(self, amounts: Array) -> Array:
        """Over all nodes, at each moment. An empty node's amount must be 0."""
        changes = np.diff(amounts * self._weight, prepend=0)
        return np.cumsum(np.bincount(self._moment, changes, self._count))

    def beyond(self, local: Local) -> Array:
        return self.total(np.fmax(self.used - kept(local, self.memory), 0))

    def raise_peaks(self, peaks: Array) -> None:
        """To the most that any of a job's nodes held while it had memory there."""
        places = np.empty_like(self._order)
        places[self._order] = np.arange(len(places))
        ends, starts = np.split(places, 2)
        by_start = np.argsort(starts)
        bounds = np.column_stack([starts[by_start], ends[by_start]]).ravel()
        most = np.maximum.reduceat(self.used, bounds)[::2]
        job = self._loads.job[self._cells.load[by_start]]
        higher = most > peaks[job]
        np.maximum.at(peaks, job[higher], most[higher])


def _packed(total: Array, memory: float, local: Local) -> Array:
    """The most that so many bytes can be beyond the local memory: on as few nodes as hold them."""
    own = float(kept(local, np.array(memory)))
    if memory == np.inf:
        return np.maximum(total - own, 0)
    full, rest = np.divmod(total, memory)
    packed: Array = full * (memory - own) + np.maximum(rest - own, 0)
    return packed


class NodeUse:
    """Each pool has a low end and a high one, which differ where the files do not say enough."""

    def __init__(self, jobs: Jobs, judged: Judged, sizes: list[Local], exclusive: bool) -> None:
        self._jobs, self._sizes, self._exclusive = jobs, sizes, exclusive
        self._is_judged = judged.reason == JUDGED
        self.placed = ~np.isnan(jobs.start) & (jobs.elapsed >= 1) & (jobs.nodes > 0)
        self._memory = judged.node_memory
        if np.isnan(self._memory).all():
            self._memory = np.full(len(jobs), np.inf)
        self._kinds = np.unique(self._memory[~np.isnan(self._memory)]).tolist()

        self.low, self.high = np.zeros(len(sizes)), np.zeros(len(sizes))
        # Eq. 1 takes every task to be as large as the largest, but a job did run on its node.
        self.peaks = np.minimum(judged.need, self._memory)
        # The most that were held at once: in all, and of each size of memory.
        self.nodes, self.nodes_by_memory = 0.0, dict.fromkeys(self._kinds, 0.0)
        # Whether jobs ran side by side with no list to tell if they shared nodes.
        self.may_share = False
        start = jobs.start[self.placed]
        end = start + jobs.elapsed[self.placed]
        self._span = (int(start.min()), int(np.ceil(end.max()))) if len(start) else (0, 0)
        self._hours = np.arange(self._span[0] // HOUR * HOUR, self._span[1], HOUR)
        self._areas = np.zeros(len(self._hours))

    def _stretches(self, costs: Array) -> Iterator[tuple[Array, int, int]]:
        """The jobs that ran in each, and its two ends."""
        jobs = self._jobs
        order = np.flatnonzero(self.placed)
        order = order[np.argsort(jobs.start[order], kind="stable")]
        starts, sums = jobs.start[order], np.cumsum(costs[order])
        running, done = order[:0], 0
        while done < len(order):
            room = sums[done] + max(STRETCH_CELLS, costs[running].sum())
            more = int(starts.searchsorted(starts[sums.searchsorted(room, "right") - 1], "right"))
            until = int(starts[more]) if more < len(order) else self._span[1]
            running = np.sort(np.append(running, order[done:more]))
            yield running, int(starts[done]), until
            running, done = running[jobs.start[running] + jobs.elapsed[running] > until], more

    def _count_nodes(self, holds: Loads, level: Callable[[Loads], _Levels], times: Array) -> Array:
        """Returns the moments at which jobs may have shared nodes unseen."""

        def running(amounts: Array) -> Array:
            starts, ends = (times.searchsorted(one) for one in (holds.start, holds.end))
            return np.cumsum(np.bincount(starts, amounts, len(times))) - np.cumsum(
                np.bincount(ends, amounts, len(times))
            )

        is_loose, memory = holds.hosts == NO_LIST, self._memory[holds.job]
        named = level(holds.pick(~is_loose))
        every = named.total(named.level > 0) + running(holds.nodes * is_loose)
        self.nodes = max(self.nodes, float(every.max()))
        for kind in self._kinds:
            held = named.total((named.level > 0) & (named.memory == kind))
            held = held + running(holds.nodes * (is_loose & (memory == kind)))
            self.nodes_by_memory[kind] = max(self.nodes_by_memory[kind], float(held.max()))
        doubted: Array = (running(is_loose) > 0) & (running(holds.amount) > 1)
        return doubted & (not self._exclusive)

    def _add_hours(self, times: Array, used: Array) -> None:
        first, end = self._hours.searchsorted([times[0] - HOUR + 1, times[-1]])
        areas = np.append(0, np.cumsum(used[:-1] * np.diff(times)))
        edges = np.append(self._hours[first:end], times[-1])
        self._areas[first:end] += np.diff(np.interp(edges, times, areas))

    def _take(self, holds: Loads, loads: Loads, hosts: Hosts) -> None:
        times = np.unique(np.concatenate([holds.start, holds.end, loads.start, loads.end]))

        def level(some: Loads, apart: Array | None = None) -> _Levels:
            apart = np.zeros(len(some.job), bool) if apart is None else apart
            return _Levels(some, placing.cells(some, self._jobs, hosts, apart), times, self._memory)

        doubted = self._count_nodes(holds, level, times)
        self.may_share |= bool(doubted.any())
        if not len(loads.job):
            return
        astray, stacked = placing.is_astray(loads, self._jobs), level(loads)
        spread = level(loads, astray) if astray.any() else stacked
        stacked.raise_peaks(self.peaks)
        used = {kind: spread.total(spread.used * (spread.memory == kind)) for kind in self._kinds}
        self._add_hours(times, np.sum(list(used.values()), axis=0))
        for place, local in enumerate(self._sizes):
            high = stacked.beyond(local)
            low = high if spread is stacked else np.minimum(high, spread.beyond(local))
            self.low[place] = max(self.low[place], low.max())
            packed = sum(_packed(total[doubted], kind, local) for kind, total in used.items())
            self.high[place] = max(self.high[place], high.max(), np.max(packed, initial=0))

    def sweep(self, steps: Steps, hosts: Hosts) -> None:
        jobs, of_jobs = self._jobs, StepsOfJobs(self._jobs, steps)
        costs = np.where(jobs.hosts == NO_LIST, 1, jobs.nodes) * (of_jobs.counts + 1)
        for running, since, until in self._stretches(costs):
            both = [placing.holds(jobs, running), of_jobs.loads(running[self._is_judged[running]])]
            for loads in both:
                loads.start, loads.end = (
                    one.clip(since, until) for one in (loads.start, loads.end)
                )
            holds, loads = (some.pick(some.start < some.end) for some in both)
            self._take(holds, loads, hosts)

    def system(self, installed: float) -> System:
        first, last = self._span
        seconds = np.diff(np.clip(np.append(self._hours, last), first, last))
        mean = self._areas.sum() / (last - first) / installed
        return System("jobs", float(mean), self._hours, self._areas / seconds / installed)
