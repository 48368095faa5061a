# SPDX-License-Identifier: MIT
"""One record for each job, and one for each of its steps."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tieremu.survey.records import Array, Records, changes, joined

# What some row of a job said.
HAS_ROW, OOM, NO_TASKS, DAMAGED = 1, 2, 4, 8


@dataclass
class Steps(Records):
    """Those that had memory."""

    key: Array
    kind: Array
    # Tells it from its job's other steps.
    number: Array
    start: Array
    duration: Array
    nodes: Array
    hosts: Array
    # Bytes on each of its nodes.
    need: Array


@dataclass
class Jobs(Records):
    key: Array
    flags: Array
    state: Array
    nodes: Array
    start: Array
    elapsed: Array
    # From its start to its end, which is longer if it was suspended.
    duration: Array
    hosts: Array
    partition: Array
    requested: Array
    max_rss: Array
    # Bytes on a node, by Eq. 1: the most of any step, and of any but the batch script.
    need: Array
    wide_need: Array
    # Eq. 2, for the step that has the need.
    imbalance: Array

    def has(self, flag: int) -> Array:
        found: Array = self.flags & flag != 0
        return found


def most(column: Array, firsts: Array) -> Array:
    return np.fmax.reduceat(column, firsts)


def at_most(need: Array, imbalance: Array, firsts: Array) -> tuple[Array, Array]:
    """The greatest need of each group, and the imbalance that goes with it."""
    top = most(need, firsts)
    is_top = need == top.repeat(np.diff(firsts, append=len(need)))
    return top, most(np.where(is_top, imbalance, np.nan), firsts)


def starts_later(starts: Array) -> Array:
    """Than the one before. A copy from a spreadsheet may have lost the seconds of the same time."""
    later = np.diff(starts, prepend=np.nan) > 0
    which = np.flatnonzero(later[1:] & (starts[1:] - starts[:-1] < 60))
    later[which + 1] = starts[which].astype(np.int64) % 60 != 0
    return later


def _merged(jobs: Jobs) -> Jobs:
    # Steps with no row of their job belong to the record before them.
    is_first = changes(jobs.key)
    known = np.where(is_first | ~np.isnan(jobs.start), np.arange(len(jobs)), 0)
    jobs.start = jobs.start[np.maximum.accumulate(known)]
    jobs = jobs.pick(np.lexsort((jobs.start, jobs.key)))
    firsts = np.flatnonzero(is_first | starts_later(jobs.start))
    merged = Jobs(**{name: most(column, firsts) for name, column in vars(jobs).items()})
    merged.flags = np.bitwise_or.reduceat(jobs.flags, firsts)
    merged.imbalance = at_most(jobs.need, jobs.imbalance, firsts)[1]
    return merged


def distinct(jobs: Jobs) -> Jobs:
    """Takes records whose keys are in order, and may repeat. Another start is another job."""
    is_first = changes(jobs.key)
    is_alone = is_first & np.roll(is_first, -1)
    if is_alone.all():
        return jobs
    jobs = joined([jobs.pick(is_alone), _merged(jobs.pick(~is_alone))])
    return jobs.pick(np.argsort(jobs.key, kind="stable"))
