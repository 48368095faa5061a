# SPDX-License-Identifier: MIT
"""What each node holds after each load's start and end."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tieremu.survey.hosts import NO_LIST, Hosts
from tieremu.survey.loads import FIRST, SOME, Loads
from tieremu.survey.records import Array, changes, spans


class _Cells(NamedTuple):
    """Loads on nodes. Nodes that no list names stand in groups, of `weight` alike ones."""

    # Of each part of a load.
    load: Array
    counts: Array
    weight: Array
    # So many for each part.
    nodes: Array


def _cells(loads: Loads, hosts: Hosts, apart: bool) -> _Cells:
    is_apart, is_named = (loads.kind == SOME) & apart, loads.hosts != NO_LIST
    named, own = np.flatnonzero(is_named & ~is_apart), np.flatnonzero(is_apart)
    starts, counts = hosts.places(loads.hosts[named])
    counts[loads.kind[named] == FIRST] = 1
    first = np.flatnonzero(~is_named & ~is_apart)
    has_rest = (loads.kind[first] != FIRST) & (loads.job_nodes[first] > 1)
    rest = first[has_rest]
    jobs, group = np.unique(loads.job[first], return_inverse=True)
    groups = [group, group[has_rest] + len(jobs), np.arange(len(own)) + 2 * len(jobs)]
    return _Cells(
        np.concatenate([named, first, rest, own]),
        np.append(counts, np.ones(len(first) + len(rest) + len(own), counts.dtype)),
        np.concatenate(
            [np.ones(len(named) + len(first)), loads.job_nodes[rest] - 1, loads.nodes[own]]
        ),
        np.append(hosts.members.take(spans(starts, counts)), len(hosts) + np.concatenate(groups)),
    )


def _narrow(numbers: Array) -> Array:
    """Numbers of 16 bits are sorted in linear time."""
    return numbers.astype(np.min_scalar_type(numbers.max(initial=0)))


class Levels:
    """An event is a part's start or end, and a change an event on one node.

    The changes are in the order of their nodes, and then of their moments.
    """

    def __init__(self, loads: Loads, hosts: Hosts, moments: int, apart: bool = False) -> None:
        """The loads' times are numbers below `moments`.

        One that is on only some of its job's nodes gets nodes `apart`, or else all of the job's.
        """
        self._moments, self._loads = moments, loads
        self._cells = load, count, weight, nodes = _cells(loads, hosts, apart)
        # Where one load ends as another starts, the end comes first.
        times = np.append(loads.end[load], loads.start[load])
        self._by_time = np.argsort(_narrow(times), kind="stable")
        is_start, part = np.divmod(self._by_time, max(len(load), 1))
        self._moment, self._weight = times[self._by_time], weight[part]
        counts = count[part]
        self._firsts = counts.cumsum() - counts
        event = np.arange(len(part)).repeat(counts)
        shifts = (count.cumsum() - count)[part] - self._firsts
        node = _narrow(nodes).take(np.arange(len(event)) + shifts.take(event))
        self._by_node = np.argsort(node, kind="stable")
        self._event = event.take(self._by_node)

        owner = load[part]
        self.level = (loads.amount[owner] * (2 * is_start - 1)).take(self._event).cumsum()
        # Jobs of two partitions may share a node.
        firsts = np.flatnonzero(changes(node.take(self._by_node)))
        sizes = np.maximum.reduceat(loads.size[owner].take(self._event), firsts)
        self._sizes, self._lengths = sizes, np.diff(firsts, append=len(event))

    def of_size(self, values: Array) -> Array:
        """For each change, the value that goes with its node's size of memory."""
        if (self._sizes == self._sizes[0]).all():
            return np.array(values[self._sizes[0]])
        return values[self._sizes].repeat(self._lengths)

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
