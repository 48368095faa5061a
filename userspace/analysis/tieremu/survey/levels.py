# SPDX-License-Identifier: MIT
"""What each node holds after each load's start and end."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tieremu.survey.hosts import NO_LIST, Hosts
from tieremu.survey.loads import FIRST, PERHAPS, SOME, Loads
from tieremu.survey.records import Array, changes, spans


class _Cells(NamedTuple):
    """Loads on nodes. Nodes that no list names stand in groups, of `weight` alike ones."""

    # Of each part of a load.
    load: Array
    counts: Array
    weight: Array
    # So many for each part.
    nodes: Array
    # Of each node and each group.
    sizes: Array


class Nodes:
    """Those that lists name."""

    def __init__(self, hosts: Hosts) -> None:
        self.hosts = hosts
        # Which size of memory each has. Of one that is in two partitions, the larger.
        self.sizes = np.full(len(hosts), -1, np.int16)

    def learn_sizes(self, loads: Loads) -> None:
        for size in np.unique(loads.size).tolist():
            lists = np.unique(loads.hosts[(loads.size == size) & (loads.hosts != NO_LIST)])
            nodes = self.hosts.members.take(spans(*self.hosts.places(lists)))
            self.sizes[nodes] = np.maximum(self.sizes[nodes], size)


def _cells(loads: Loads, nodes: Nodes, apart: bool) -> _Cells:
    hosts = nodes.hosts
    is_apart, is_named = (loads.kind == SOME) & apart, loads.hosts != NO_LIST
    named, own = np.flatnonzero(is_named & ~is_apart), np.flatnonzero(is_apart)
    starts, counts = hosts.places(loads.hosts[named])
    is_on_first = (loads.kind == FIRST) | ((loads.kind == PERHAPS) & apart)
    counts[is_on_first[named]] = 1
    first = np.flatnonzero(~is_named & ~is_apart)
    has_rest = ~is_on_first[first] & (loads.job_nodes[first] > 1)
    rest = first[has_rest]
    _, jobs, group = np.unique(loads.job[first], return_index=True, return_inverse=True)
    groups = [group, group[has_rest] + len(jobs), np.arange(len(own)) + 2 * len(jobs)]
    return _Cells(
        np.concatenate([named, first, rest, own]),
        np.append(counts, np.ones(len(first) + len(rest) + len(own), counts.dtype)),
        np.concatenate(
            [np.ones(len(named) + len(first)), loads.job_nodes[rest] - 1, loads.nodes[own]]
        ),
        np.append(hosts.members.take(spans(starts, counts)), len(hosts) + np.concatenate(groups)),
        np.concatenate([nodes.sizes, *[loads.size[first[jobs]]] * 2, loads.size[own]]),
    )


def _narrow(numbers: Array) -> Array:
    """Numbers of 16 bits are sorted in linear time."""
    return numbers.astype(np.min_scalar_type(numbers.max(initial=0)))


class Levels:
    """An event is a part's start or end, and a change an event on one node.

    The changes are in the order of their nodes, and then of their moments.
    """

    def __init__(self, loads: Loads, nodes: Nodes, moments: int, apart: bool = False) -> None:
        """The loads' times are numbers below `moments`.

        One whose nodes are in doubt is kept `apart` from others, or else is on all of its job's.
        """
        self._moments, self._loads = moments, loads
        self._cells = load, count, weight, members, sizes = _cells(loads, nodes, apart)
        # Where one load ends as another starts, the end comes first.
        times = np.append(loads.end[load], loads.start[load])
        self._by_time = np.argsort(_narrow(times), kind="stable")
        is_start, part = np.divmod(self._by_time, max(len(load), 1))
        self._moment, self._weight = times[self._by_time], weight[part]
        counts = count[part]
        self._firsts = counts.cumsum() - counts
        event = np.arange(len(part)).repeat(counts)
        shifts = (count.cumsum() - count)[part] - self._firsts
        node = _narrow(members).take(np.arange(len(event)) + shifts.take(event))
        self._by_node = np.argsort(node, kind="stable")
        self._event = event.take(self._by_node)

        self.level = (loads.amount[load[part]] * (2 * is_start - 1)).take(self._event).cumsum()
        cells = np.bincount(members, minlength=len(sizes))
        self.sizes, self._lengths = sizes[cells > 0], 2 * cells[cells > 0]

    def of_size(self, values: Array) -> Array:
        """For each change, the value that goes with its node's size of memory."""
        if (self.sizes == self.sizes[0]).all():
            return np.array(values[self.sizes[0]])
        return values[self.sizes].repeat(self._lengths)

    def total(self, amounts: Array) -> Array:
        """Over all nodes, at each moment. An empty node's amount must be 0."""
        which = np.flatnonzero(changes(amounts))
        event = self._event.take(which)
        steps = np.diff(amounts.take(which), prepend=0) * self._weight.take(event)
        return np.bincount(self._moment.take(event), steps, self._moments).cumsum()

    def raise_peaks(self, used: Array, peaks: Array) -> None:
        """To the most that any of a job's nodes held while it had memory there."""
        places, firsts = np.empty_like(self._by_node), np.empty_like(self._firsts)
        places[self._by_node], firsts[self._by_time] = np.arange(len(places)), self._firsts
        ends, starts = (places.take(spans(one, self._cells.counts)) for one in np.split(firsts, 2))
        # reduceat also goes through the gaps between the ranges, so they must be in order.
        order = np.full(len(places), -1)
        order[starts] = np.arange(len(starts))
        order = order[order >= 0]
        bounds = np.column_stack([starts.take(order), ends.take(order)]).ravel()
        most = np.empty(len(order))
        most[order] = np.maximum.reduceat(used, bounds)[::2]
        most = np.maximum.reduceat(most, self._cells.counts.cumsum() - self._cells.counts)
        job = self._loads.job[self._cells.load]
        higher = most > peaks[job]
        np.maximum.at(peaks, job[higher], most[higher])
