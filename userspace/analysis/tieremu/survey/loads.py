# SPDX-License-Identifier: MIT
"""From the jobs and their steps to what lay on which nodes, and when."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tieremu.survey import values
from tieremu.survey.hosts import NO_LIST
from tieremu.survey.jobs import Jobs, Steps, most, starts_later
from tieremu.survey.records import Array, Records, changes

# A job's HOLD on its nodes has no memory. A step's memory lies on ALL the nodes of the load's list,
# on the FIRST, on SOME and nothing says on which, or on the first and PERHAPS on all.
HOLD, ALL, FIRST, SOME, PERHAPS = range(5)
# Far above any node's memory, and low enough for exact sums.
_NEED_MAX = 1 << 50
_RESIZING = values.STATES.index("RESIZING")


@dataclass
class Loads(Records):
    start: Array
    end: Array
    kind: Array
    # Bytes on each node.
    amount: Array
    nodes: Array
    # The step's own list, or else its job's, or NO_LIST.
    hosts: Array
    # Of its job: the place among those judged, the nodes, and which size of memory they have.
    job: Array
    job_nodes: Array
    size: Array


def is_placed(jobs: Jobs) -> Array:
    placed: Array = ~np.isnan(jobs.start) & (jobs.elapsed >= 1) & (jobs.nodes > 0)
    return placed


def _owners(jobs: Jobs, steps: Steps) -> Array:
    """Of a job that was requeued, each step belongs to the run that had last started."""
    owners: Array = jobs.key.searchsorted(steps.key, side="right") - 1
    has_earlier = ~changes(jobs.key)
    late = np.flatnonzero(has_earlier[owners])
    while len(late := late[~(jobs.start[owners[late]] <= steps.start[late])]):
        owners[late] -= 1
        late = late[has_earlier[owners[late]]]
    return owners


def _distinct(jobs: Jobs, steps: Steps, wanted: Array) -> tuple[Array, Steps]:
    """By their jobs and numbers. Files may overlap, and the later has the whole of a step."""
    job = _owners(jobs, steps)
    order = np.lexsort((steps.start, steps.number, job))
    order = order[wanted[job[order]]]
    job, steps = job[order], steps.pick(order)
    is_first = changes(job) | changes(steps.number) | starts_later(steps.start)
    if is_first.all():
        return job, steps
    firsts = np.flatnonzero(is_first)
    return job[firsts], Steps(**{name: most(one, firsts) for name, one in vars(steps).items()})


def of_steps(jobs: Jobs, steps: Steps, places: Array, sizes: Array) -> Loads:
    """`places` are the jobs' own among those judged, and -1 for the others."""
    # A step may be listed under another row of its job than the one that it started in.
    is_first = changes(jobs.key)
    kin = most(places, np.flatnonzero(is_first))[is_first.cumsum() - 1]
    places = np.where(jobs.max_rss > 0, places, kin)
    job, steps = _distinct(jobs, steps, (places >= 0) & is_placed(jobs))
    first, nodes, hosts = jobs.start[job], jobs.nodes[job], jobs.hosts[job]
    ends = jobs.start + jobs.duration
    # Each new size of a job has a row, but a step goes on from one to the next.
    for resized in np.flatnonzero(jobs.state[:-1] == _RESIZING)[::-1].tolist():
        if jobs.key[resized + 1] == jobs.key[resized]:
            ends[resized] = np.fmax(ends[resized], ends[resized + 1])
    last = ends[job]
    start = np.fmin(np.fmax(steps.start, first), last - 1)
    end = np.fmax(np.fmin(start + steps.duration, last), start + 1)
    is_script = steps.kind == values.BATCH
    is_numbered = ~is_script & (steps.kind != values.EXTERN)
    # Times are whole seconds, so a step may seem to end just after the next has begun.
    is_next = (np.diff(job) == 0) & (np.diff(start) > 0) & is_numbered[:-1] & is_numbered[1:]
    end[:-1] -= is_next & (end[:-1] == start[1:] + 1)

    width = np.fmin(steps.nodes, nodes)
    # Under pam_slurm_adopt, the extern step has what ssh started.
    is_work = is_numbered | (~is_script & (2 * steps.need >= jobs.need[job]))
    covered = np.bincount(job, is_work * width * (end - start))[job]
    unseen = (nodes - 1) * (last - first) - covered
    # An mpirun that starts no step hides all nodes but the first. They are taken to be alike.
    is_hiding = is_script & (unseen > covered)
    may_hide = is_script & (10 * unseen > covered) & (steps.need > jobs.wide_need[job])
    has_list = (hosts != NO_LIST) & (steps.hosts != NO_LIST) & ~is_hiding & ~may_hide
    kind = np.full(len(job), ALL, np.int8)
    kind[width < nodes] = SOME
    kind[is_script] = FIRST
    kind[may_hide] = PERHAPS
    kind[is_hiding | has_list] = ALL
    return Loads(
        start=start.astype(np.int64),
        end=end.astype(np.int64),
        kind=kind,
        amount=np.rint(np.minimum(steps.need, _NEED_MAX)).astype(np.int64),
        nodes=width.astype(np.float32),
        hosts=np.where(has_list, steps.hosts, hosts),
        job=places[job],
        job_nodes=nodes.astype(np.float32),
        size=sizes[job],
    )


def of_jobs(jobs: Jobs, places: Array, sizes: Array) -> Loads:
    which = np.flatnonzero(is_placed(jobs))
    start, nodes = jobs.start[which].astype(np.int64), jobs.nodes[which].astype(np.float32)
    return Loads(
        start=start,
        end=start + np.ceil(jobs.duration[which]).astype(np.int64),
        kind=np.full(len(which), HOLD, np.int8),
        amount=np.ones_like(start),
        nodes=nodes,
        hosts=jobs.hosts[which],
        job=places[which],
        job_nodes=nodes,
        size=sizes[which],
    )
