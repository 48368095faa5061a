# SPDX-License-Identifier: MIT
"""How the jobs used memory: Eq. 1 and 2 of Peng et al., and which jobs can be judged at all."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tieremu.survey import jobs as flags
from tieremu.survey.cluster import OTHERS, Cluster
from tieremu.survey.jobs import Jobs
from tieremu.survey.records import Array
from tieremu.survey.values import STATES

# Why a job is not judged. It has the first that applies. The keys are a public interface.
REASONS = {
    "unreadable": "a value in its rows could not be read",
    "never_ran": "it had not started",
    "unfinished": "it was still running",
    "no_memory": "no MaxRSS above 0: it ended between two samples, or its steps are not here",
    "no_tasks": "a step has no NTasks or NNodes; see --tasks-per-node",
    "no_node_memory": "--node-memory does not cover its partition",
}
JUDGED = len(REASONS)
NEED_EDGES = [float(gib << 30) for gib in (1, 4, 16, 64, 256)]
USE_EDGES = [0.05, 0.15, 0.25, 0.5, 0.75, 1]
IMBALANCE_EDGES = [1.1, 1.5, 2, 4, 8]


class Spread(NamedTuple):
    """A quantity over the jobs that have it. Node-hours are None if no such job has any."""

    jobs: int
    median: float
    p90: float
    most: float
    mean: float
    mean_by_node_hours: float | None
    # A bin holds what is above one edge and up to the next. The last has no top.
    edges: list[float]
    share_of_jobs: list[float]
    share_of_node_hours: list[float] | None


class Judged(NamedTuple):
    """These have a value for every job."""

    # A place in REASONS, or JUDGED.
    reason: Array
    # The job's need, and NaN unless it is judged.
    need: Array
    node_memory: Array
    # 0 where the nodes or the time are not known.
    node_hours: Array


def _node_memory(jobs: Jobs, partitions: dict[str, int], cluster: Cluster) -> Array:
    sizes = [cluster.memory_of(name) or np.nan for name in (*partitions, OTHERS)]
    return np.array(sizes)[np.nan_to_num(jobs.partition, nan=-1).astype(np.int32)]


def judge(jobs: Jobs, partitions: dict[str, int], cluster: Cluster) -> Judged:
    memory = _node_memory(jobs, partitions, cluster)
    idle = np.isnan(jobs.max_rss) & (jobs.elapsed == 0) & np.isnan(jobs.start)
    applies = [
        jobs.has(flags.DAMAGED),
        (jobs.state == STATES.index("PENDING"))
        | (idle & (jobs.state == STATES.index("CANCELLED"))),
        (jobs.state == STATES.index("RUNNING")) | (jobs.state == STATES.index("SUSPENDED")),
        ~(jobs.max_rss > 0),
        jobs.has(flags.NO_TASKS),
        np.isnan(memory) & bool(cluster.memory),
    ]
    reason = np.full(len(jobs), JUDGED, np.int8)
    for place in reversed(range(JUDGED)):
        reason[applies[place]] = place
    need = np.where(reason == JUDGED, jobs.need, np.nan)
    return Judged(reason, need, memory, np.fmax(jobs.nodes * jobs.elapsed / 3600, 0))


def spread(quantity: Array, node_hours: Array, edges: list[float]) -> Spread | None:
    known = ~np.isnan(quantity)
    if not known.any():
        return None
    if not known.all():
        quantity, node_hours = quantity[known], node_hours[known]
    bins = sum((quantity > edge).view(np.int8) for edge in edges)
    hours = node_hours.sum()
    by_hours = np.bincount(bins, node_hours, len(edges) + 1)
    median, p90 = np.quantile(quantity, [0.5, 0.9])
    return Spread(
        len(quantity),
        float(median),
        float(p90),
        float(quantity.max()),
        float(quantity.mean()),
        float((quantity * node_hours).sum() / hours) if hours else None,
        edges,
        (np.bincount(bins, minlength=len(edges) + 1) / len(quantity)).tolist(),
        (by_hours / hours).tolist() if hours else None,
    )
