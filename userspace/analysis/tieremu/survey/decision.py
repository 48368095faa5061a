# SPDX-License-Identifier: MIT
"""For each size of local memory: which jobs fit, the pool for the rest, and what that saves."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tieremu.survey.cluster import Cluster, Local
from tieremu.survey.nodes import NodeUse, kept
from tieremu.survey.slowdown import Curve, Slowdown
from tieremu.survey.tally import JudgedJobs

_SHARES = (0.125, 0.25, 0.5, 0.75)


class Option(NamedTuple):
    local: Local
    share_of_jobs: float
    share_of_node_hours: float | None
    # The ends of their ranges that are safe to buy by, and then the other ends.
    pool_bytes: float | None
    saved_bytes: float | None
    pool_bytes_low: float | None
    saved_bytes_high: float | None
    slowdowns: list[Slowdown]


def default_sizes(judged: JudgedJobs, cluster: Cluster) -> list[Local]:
    sizes = set(cluster.memory.values())
    if len(sizes) > 1:
        return [Local(share, True) for share in _SHARES]
    top = sizes.pop() if sizes else 2 ** np.ceil(np.log2(judged.need.max()))
    return [Local(float(share * top), False) for share in _SHARES]


def dram(local: Local, cluster: Cluster, use: NodeUse) -> float | None:
    """In all the nodes. If their number was not given, in those that were held at once."""
    groups = cluster.groups()
    if not groups and cluster.memory and not use.may_share:
        groups = [(count, memory) for memory, count in use.nodes_by_memory.items()]
    return sum(count * float(kept(local, np.array(memory))) for count, memory in groups) or None


def options(
    sizes: list[Local], judged: JudgedJobs, cluster: Cluster, use: NodeUse, curves: list[Curve]
) -> Iterator[Option]:
    peaks, memory, hours = use.peaks, judged.node_memory, judged.node_hours
    installed, has_times = dram(Local(1, True), cluster, use), use.has_memory
    for local, least, most in zip(sizes, use.low.tolist(), use.high.tolist()):
        own = kept(local, memory) if local.is_share else local.amount
        fits, left = peaks <= own, dram(local, cluster, use)
        given_up = installed - left if installed and left and has_times else None
        # The nodes never held more than they have, however the jobs shared them.
        high = most if given_up is None else max(least, min(most, given_up))
        low = 0 if cluster.counts_cache else least
        yield Option(
            local,
            float(fits.mean()),
            float(hours.sum(where=fits) / hours.sum()) if hours.any() else None,
            high if has_times else None,
            None if given_up is None else given_up - high,
            low if has_times else None,
            None if given_up is None else given_up - low,
            [curve.expect(np.minimum(own / peaks, 1), hours) for curve in curves],
        )
