# SPDX-License-Identifier: MIT
"""For each size of local memory: which jobs fit, the pool for the rest, and what that saves."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tieremu.survey.cluster import Cluster, Local
from tieremu.survey.columns import Array
from tieremu.survey.jobs import Jobs
from tieremu.survey.slowdown import Curve, Slowdown
from tieremu.survey.timeline import Timeline
from tieremu.survey.use import Judged

_SHARES = (0.125, 0.25, 0.5, 0.75)


class Option(NamedTuple):
    local: Local
    share_of_jobs: float
    share_of_node_hours: float | None
    pool_bytes: float | None
    saved_bytes: float | None
    slowdowns: list[Slowdown]


class Demand:
    def __init__(self, jobs: Jobs, judged: Judged, cluster: Cluster, timeline: Timeline) -> None:
        self._nodes, self._memory, self._timeline = jobs.nodes, judged.node_memory, timeline
        self._cluster, self._groups = cluster, cluster.groups()
        # Eq. 1 takes every task to be as large as the largest, but a job did run on its node.
        self._need = np.minimum(judged.need, np.nan_to_num(self._memory, nan=np.inf))
        self._wide = np.minimum(np.fmax(jobs.wide_need, 0), self._need)
        self._known = ~np.isnan(self._need)
        self._hours = judged.node_hours * self._known
        self.has_times = bool((timeline.placed & self._known).any())
        self.peak_nodes = timeline.peak(jobs.nodes) if timeline else None
        self.installed = self._dram(Local(1, True))

    def _dram(self, local: Local) -> float | None:
        """In all the nodes. If their number was not given, in those that were in use at once."""
        if self._groups:
            counts, sizes = np.array(self._groups).T
            return float((counts * _kept(local, sizes)).sum())
        if not self._cluster.memory or not self.peak_nodes:
            return None
        if len(sizes := np.unique(list(self._cluster.memory.values()))) == 1 and self._is_covered():
            return self.peak_nodes * float(_kept(local, sizes)[0])
        return self._timeline.peak(self._nodes * _kept(local, self._memory)) or None

    def _is_covered(self) -> bool:
        return not np.isnan(self._memory).any()

    def above(self, kept: Array | float) -> Array:
        """What each job needs beyond that on its nodes. Only its first runs the batch script."""
        beyond: Array = np.maximum(self._need - kept, 0)
        beyond += np.maximum(self._wide - kept, 0) * (self._nodes - 1)
        return beyond

    def default_sizes(self) -> list[Local]:
        sizes = set(self._cluster.memory.values())
        if len(sizes) > 1:
            return [Local(share, True) for share in _SHARES]
        top = sizes.pop() if sizes else 2 ** np.ceil(np.log2(np.nanmax(self._need)))
        return [Local(float(share * top), False) for share in _SHARES]

    def option(self, local: Local, curves: list[Curve]) -> Option:
        kept = _kept(local, self._memory) if local.is_share else local.amount
        fits, hours = self._need <= kept, self._hours.sum()
        pool = self._timeline.peak(self.above(kept)) if self.has_times else None
        left, saved = self._dram(local), None
        if self.installed and left and pool is not None:
            saved = self.installed - left - pool
        slowdowns = []
        if curves:
            shares = np.minimum(kept / self._need, 1)[self._known]
            slowdowns = [curve.expect(shares, self._hours[self._known]) for curve in curves]
        return Option(
            local,
            int(np.count_nonzero(fits)) / int(np.count_nonzero(self._known)),
            float(self._hours[fits].sum() / hours) if hours else None,
            pool,
            saved,
            slowdowns,
        )


def _kept(local: Local, memory: Array) -> Array:
    return memory * local.amount if local.is_share else np.minimum(memory, local.amount)
