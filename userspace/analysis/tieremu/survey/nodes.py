# SPDX-License-Identifier: MIT
"""Adds up what shares a node at each moment, a stretch of time after another."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tieremu.survey.cluster import Cluster, Local
from tieremu.survey.hosts import NO_LIST
from tieremu.survey.ldms import HOUR
from tieremu.survey.levels import Levels, Nodes
from tieremu.survey.loads import HOLD, PERHAPS, SOME, Loads
from tieremu.survey.records import Array, joined
from tieremu.survey.sorted_file import SortedFile, ranges
from tieremu.survey.system import System

# A stretch takes in new loads on about so many nodes, or more if many loads go on from the last.
STRETCH_CELLS = 1 << 16


def kept(local: Local, memory: Array) -> Array:
    return memory * local.amount if local.is_share else np.minimum(memory, local.amount)


def _packed(total: Array, memory: float, local: Local) -> Array:
    """The most that so many bytes can be beyond the local memory: on as few nodes as hold them."""
    own = float(kept(local, np.array(memory)))
    if memory == np.inf:
        return np.maximum(total - own, 0)
    full, rest = np.divmod(total, memory)
    packed: Array = full * (memory - own) + np.maximum(rest - own, 0)
    return packed


def _cost(loads: Loads) -> Array:
    return np.where(loads.hosts == NO_LIST, 1, loads.nodes.astype(np.int64))


def _stretches(loads: SortedFile[Loads]) -> Iterator[Loads]:
    """The loads of each, cut at its two ends."""
    bounds, running = ranges(*loads.samples()), loads.between(0, 0)
    for low, high in bounds:
        new, done = loads.between(low, high), 0
        sums = _cost(new).cumsum()
        while done < len(new):
            room = sums[done] + max(STRETCH_CELLS, 4 * _cost(running).sum())
            last = new.start[sums.searchsorted(room, "right") - 1]
            more = int(new.start.searchsorted(last, "right"))
            since, until = new.start[done], new.start[more] if more < len(new) else high
            running = joined([running, new.pick(slice(done, more))])
            start, end = np.maximum(running.start, since), np.minimum(running.end, until)
            yield replace(running, start=start, end=end)
            running, done = running.pick(np.flatnonzero(running.end > until)), more


class NodeUse:
    """Each pool has a low end and a high one, which differ where the files do not say enough."""

    def __init__(self, cluster: Cluster, sizes: list[Local], named: Nodes, peaks: Array) -> None:
        """`peaks` start as the judged jobs' own needs, and rise with what shares their nodes."""
        self._sizes, self._exclusive, self._named = sizes, cluster.is_exclusive, named
        self._memories = np.array(cluster.memories)
        self.peaks = peaks
        self.low, self.high = np.zeros(len(sizes)), np.zeros(len(sizes))
        # The most that were held at once: in all, and of each size of memory.
        self.nodes, self.nodes_by_memory = 0.0, dict.fromkeys(cluster.memories, 0.0)
        # Whether jobs ran side by side with no list to tell if they shared nodes.
        self.may_share = False
        # Whether any judged job had times and nodes.
        self.has_memory = False
        # Of each stretch: its first second, its last, and the byte-seconds in each of its hours.
        self._areas: list[tuple[int, int, Array]] = []

    def _count_nodes(self, holds: Loads, moments: int) -> Array:
        """Returns the moments at which jobs may have shared nodes unseen."""

        def running(amounts: Array) -> Array:
            starts, ends = (np.bincount(one, amounts, moments) for one in (holds.start, holds.end))
            return np.cumsum(starts - ends)

        is_loose = holds.hosts == NO_LIST
        named = None if is_loose.all() else Levels(holds.pick(~is_loose), self._named, moments)
        every = np.zeros(moments)
        # Size -1 is for jobs whose nodes' memory was not given.
        sizes = np.append(np.arange(len(self._memories)), -1)
        for size in np.union1d(holds.size, named.sizes if named else holds.size).tolist():
            held = running(holds.nodes * (is_loose & (holds.size == size)))
            if named:
                held += named.total((named.level > 0) & named.of_size(sizes == size))
            every += held
            if size >= 0:
                memory = float(self._memories[size])
                self.nodes_by_memory[memory] = max(self.nodes_by_memory[memory], float(held.max()))
        self.nodes = max(self.nodes, float(every.max()))
        doubted: Array = (running(is_loose) > 0) & (running(holds.amount) > 1)
        return doubted & (not self._exclusive)

    def _add_hours(self, times: Array, used: Array) -> None:
        areas = np.append(0, np.cumsum(used[:-1] * np.diff(times)))
        edges = np.append(np.arange(times[0] // HOUR * HOUR, times[-1], HOUR), times[-1])
        self._areas.append((int(times[0]), int(times[-1]), np.diff(np.interp(edges, times, areas))))

    def _beyond(self, levels: Levels, used: Array, local: Local) -> Array:
        return levels.total(np.maximum(used - levels.of_size(kept(local, self._memories)), 0))

    def _take(self, loads: Loads) -> None:
        times, places = np.unique(np.append(loads.start, loads.end), return_inverse=True)
        loads.start, loads.end = np.split(places, 2)
        doubted = self._count_nodes(loads.pick(np.flatnonzero(loads.kind == HOLD)), len(times))
        self.may_share |= bool(doubted.any())
        if not len(loads := loads.pick(np.flatnonzero(loads.kind != HOLD))):
            self._add_hours(times, np.zeros(len(times)))
            return
        self.has_memory = True

        def filled(apart: bool) -> tuple[Levels, Array]:
            levels = Levels(loads, self._named, len(times), apart)
            return levels, np.minimum(levels.level, levels.of_size(self._memories))

        stacked = filled(apart=False)
        in_doubt = np.isin(loads.kind, (SOME, PERHAPS)).any()
        spread = levels, used = filled(apart=True) if in_doubt else stacked
        stacked[0].raise_peaks(stacked[1], self.peaks)
        totals = {
            memory: levels.total(used * levels.of_size(self._memories == memory))
            for memory in self.nodes_by_memory
        }
        self._add_hours(times, np.sum(list(totals.values()), axis=0))
        for place, local in enumerate(self._sizes):
            high = self._beyond(*stacked, local)
            low = np.minimum(high, self._beyond(*spread, local)) if in_doubt else high
            self.low[place] = max(self.low[place], low.max())
            packed = sum(_packed(total[doubted], memory, local) for memory, total in totals.items())
            self.high[place] = max(self.high[place], high.max(), np.max(packed, initial=0))

    def sweep(self, loads: SortedFile[Loads]) -> None:
        for stretch in _stretches(loads) if loads.length else ():
            self._take(stretch)

    def system(self, installed: float) -> System:
        first, last = self._areas[0][0], self._areas[-1][1]
        hours = np.arange(first // HOUR * HOUR, last, HOUR)
        areas = np.zeros(len(hours))
        for since, _, some in self._areas:
            areas[since // HOUR - first // HOUR :][: len(some)] += some
        seconds = np.diff(np.clip(np.append(hours, last), first, last))
        mean = areas.sum() / (last - first) / installed
        return System("jobs", float(mean), hours, areas / seconds / installed)
