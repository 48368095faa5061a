# SPDX-License-Identifier: MIT
"""One pass over the jobs, a batch at a time. Only what medians need stays in memory."""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np

from tieremu.survey import loads, use
from tieremu.survey.cluster import Cluster
from tieremu.survey.jobs import HAS_ROW, OOM, Jobs, Steps
from tieremu.survey.ledger import Ledger
from tieremu.survey.levels import Nodes
from tieremu.survey.loads import Loads
from tieremu.survey.records import Array, Records
from tieremu.survey.sorted_file import SortedFile
from tieremu.survey.use import Judged
from tieremu.survey.values import STATES


@dataclass
class JudgedJobs(Records):
    need: Array
    node_memory: Array
    node_hours: Array
    imbalance: Array
    share_of_request: Array


class Tally:
    def __init__(self, ledger: Ledger, cluster: Cluster) -> None:
        # The jobs of each reason, by partition. The last is for those that name none.
        self.by_reason = np.zeros((use.JUDGED + 1, len(ledger.partitions) + 1), np.int64)
        self.by_state = np.zeros(len(STATES), np.int64)
        self.jobs_with_row = self.jobs_with_rss = self.oom_jobs = self.unplaced = 0
        self.node_hours = self.unjudged_node_hours = self.oom_node_hours = 0.0
        self.sum_of_peaks = self.requested_bytes = 0.0
        self.loads: SortedFile[Loads] = SortedFile(ledger.scratch, "start")
        self.nodes = Nodes(ledger.hosts)
        self.judged = JudgedJobs(*(np.empty(ledger.jobs.length) for _ in fields(JudgedJobs)))
        self._cluster, self._kept = cluster, 0
        for jobs, steps in ledger.batches():
            judged = use.judge(jobs, ledger.partitions, cluster)
            self._count(jobs, judged)
            self._add_loads(jobs, steps, judged)
            self._keep(jobs, judged)
        self.judged = self.judged.pick(slice(self._kept))

    def _count(self, jobs: Jobs, judged: Judged) -> None:
        columns = self.by_reason.shape[1]
        partition = np.nan_to_num(jobs.partition, nan=columns - 1).astype(np.int64)
        cells = judged.reason.astype(np.int64) * columns + partition
        self.by_reason += np.bincount(cells, minlength=self.by_reason.size).reshape(-1, columns)
        states = jobs.state[~np.isnan(jobs.state)].astype(np.int8)
        self.by_state += np.bincount(states, minlength=len(STATES))
        is_judged, is_oom = judged.reason == use.JUDGED, jobs.has(OOM)
        self.jobs_with_row += int(np.count_nonzero(jobs.has(HAS_ROW)))
        self.jobs_with_rss += int(np.count_nonzero(jobs.max_rss >= 0))
        self.oom_jobs += int(np.count_nonzero(is_oom))
        is_lost = is_judged & ~loads.is_placed(jobs) & (jobs.elapsed != 0)
        self.unplaced += int(np.count_nonzero(is_lost))
        self.node_hours += float(judged.node_hours.sum())
        self.unjudged_node_hours += float(judged.node_hours[~is_judged].sum())
        self.oom_node_hours += float(judged.node_hours[is_oom].sum())
        self.sum_of_peaks += float(np.nansum(jobs.max_rss))
        self.requested_bytes += float(np.nansum(jobs.requested))

    def _add_loads(self, jobs: Jobs, steps: Steps, judged: Judged) -> None:
        is_judged = judged.reason == use.JUDGED
        places = np.where(is_judged, self._kept - 1 + is_judged.cumsum(), -1).astype(np.int32)
        sizes = np.searchsorted(self._cluster.memories, judged.node_memory).astype(np.int16)
        sizes[np.isnan(judged.node_memory)] = -1 if self._cluster.memory else 0
        for some in (
            loads.of_jobs(jobs, places, sizes),
            loads.of_steps(jobs, steps, places, sizes),
        ):
            self.nodes.learn_sizes(some)
            self.loads.add(some)

    def _keep(self, jobs: Jobs, judged: Judged) -> None:
        used = judged.need + np.fmax(jobs.wide_need, 0) * (jobs.nodes - 1)
        some = JudgedJobs(
            judged.need,
            judged.node_memory,
            judged.node_hours,
            jobs.imbalance,
            used / jobs.requested,
        ).pick(np.flatnonzero(judged.reason == use.JUDGED))
        for name, column in vars(some).items():
            getattr(self.judged, name)[self._kept :][: len(some)] = column
        self._kept += len(some)
