# SPDX-License-Identifier: MIT
"""All that a survey found. Every output is made from this."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from tieremu.messages import UsageError
from tieremu.report import words
from tieremu.survey import decision, system, use
from tieremu.survey.cluster import OTHERS, Cluster, Local, is_named
from tieremu.survey.decision import Option
from tieremu.survey.load import Inputs
from tieremu.survey.nodes import NodeUse
from tieremu.survey.slowdown import Curve
from tieremu.survey.system import System
from tieremu.survey.tally import JudgedJobs, Tally
from tieremu.survey.use import Spread
from tieremu.survey.values import STATES

_WORTH_A_NOTE = 0.01
_WITH_CACHE = (
    "MaxRSS takes in page cache here, so what the jobs need is not known. At least as many fit as "
    "is shown, and the pool may be far smaller."
)
_MAYBE_CACHE = (
    "From Slurm 23.11 on, jobacct_gather/cgroup on cgroup v2 counts page cache in MaxRSS, unless "
    "no_file_cache is set. The use shown is then only an upper bound. Say which with --max-rss."
)


@dataclass
class Findings:
    inputs: Inputs
    counts_cache: bool | None
    jobs: int = 0
    judged: int = 0
    # Rows of a job that an earlier row had given.
    repeated_rows: int = 0
    unjudged: dict[str, int] = field(default_factory=dict)
    states: dict[str, int] = field(default_factory=dict)
    node_hours: float | None = None
    unjudged_share_of_node_hours: float | None = None
    # None if no row has a state.
    oom_jobs: int | None = None
    oom_share_of_node_hours: float | None = None
    jobs_with_rss: int = 0
    sum_of_peaks: float | None = None
    requested_bytes: float | None = None
    median_share_of_request: float | None = None
    need: Spread | None = None
    utilisation: Spread | None = None
    imbalance: Spread | None = None
    system: System | None = None
    peak_nodes: float | None = None
    installed_bytes: float | None = None
    # Whether jobs ran side by side with no NodeList to tell if they shared nodes.
    may_share: bool = False
    # Judged jobs that have no start, no time or no count of nodes, and so are in no pool.
    unplaced: int = 0
    options: list[Option] = field(default_factory=list)
    # What a reader must know. These quote nothing from the files.
    notes: list[str] = field(default_factory=list)


def _count(found: Findings, tally: Tally) -> None:
    found.jobs = int(tally.by_reason.sum())
    *unjudged, found.judged = tally.by_reason.sum(axis=1).tolist()
    found.unjudged = {name: count for name, count in zip(use.REASONS, unjudged) if count}
    found.states = {name: count for name, count in zip(STATES, tally.by_state.tolist()) if count}
    found.node_hours = tally.node_hours or None
    if found.node_hours:
        found.unjudged_share_of_node_hours = tally.unjudged_node_hours / found.node_hours
    if tally.oom_jobs or found.states:
        found.oom_jobs = tally.oom_jobs
        if found.node_hours:
            found.oom_share_of_node_hours = tally.oom_node_hours / found.node_hours
    found.repeated_rows = found.inputs.ledger.job_rows - tally.jobs_with_row
    found.jobs_with_rss, found.unplaced = tally.jobs_with_rss, tally.unplaced
    found.sum_of_peaks = tally.sum_of_peaks or None
    found.requested_bytes = tally.requested_bytes or None


def _needs(found: Findings, judged: JudgedJobs) -> None:
    hours = judged.node_hours
    found.need = use.spread(judged.need, hours, use.NEED_EDGES)
    found.utilisation = use.spread(judged.need / judged.node_memory, hours, use.USE_EDGES)
    if len(shares := judged.share_of_request[~np.isnan(judged.share_of_request)]):
        found.median_share_of_request = float(np.median(shares, overwrite_input=True))


def _notes(found: Findings, cluster: Cluster) -> list[str]:
    notes, log = [], found.inputs.log
    if log.bad:
        notes.append(f"Values or rows that could not be read, and were skipped: {log.bad:,}.")
    if log.strays:
        notes.append(
            f"Lines that are no row, and were taken for remarks or parts of names: {log.strays:,}."
        )
    if len(found.inputs.ledger.key_columns) > 1:
        notes.append(
            "Some files were read by JobID, and some by JobIDRaw. Where they overlap, an array's "
            "tasks count twice."
        )
    if found.judged and (lost := found.unjudged_share_of_node_hours or 0) >= _WORTH_A_NOTE:
        notes.append(
            f"Jobs that cannot be judged had {words.share(lost)} of the node-hours. They add "
            "nothing to the pool, so it is too small here, and the saving too large."
        )
    if repeated := found.repeated_rows:
        notes.append(f"Rows that repeat a job, which counts once: {repeated:,}.")
    if found.judged and not cluster.memory:
        notes.append("Give --node-memory for the share of a node in use, and the DRAM saved.")
    if found.utilisation and (over := found.utilisation.share_of_jobs[-1] * found.judged):
        notes.append(
            f"Jobs that Eq. 1 puts above their node's memory: {over:,.0f}. It takes every task to "
            "be as large as the largest. The pool counts them as filling the node."
        )
    if found.unplaced:
        notes.append(
            f"Judged jobs that are in no pool, for want of Start, Elapsed or NNodes: "
            f"{found.unplaced:,}."
        )
    if found.peak_nodes and found.peak_nodes > (nodes := sum(cluster.nodes.values())) > 0:
        notes.append(
            f"Jobs held {found.peak_nodes:,.0f} nodes at once, of {nodes:,.0f}. Check --nodes and "
            "--exclusive: the saving is wrong if either is."
        )
    if found.may_share:
        notes.append(
            "Jobs with no NodeList may have shared nodes, so the pool is a range, and the jobs "
            "that fit are those that would on nodes of their own. Give sacct's NodeList; or if no "
            "two jobs ever share a node, add --exclusive."
        )
    if found.judged and cluster.counts_cache is not False:
        notes.append(_WITH_CACHE if cluster.counts_cache else _MAYBE_CACHE)
    return notes


def _decide(
    found: Findings, tally: Tally, cluster: Cluster, sizes: list[Local], curves: list[Curve]
) -> None:
    judged = tally.judged
    sizes = sizes or decision.default_sizes(judged, cluster)
    # Eq. 1 takes every task to be as large as the largest, but a job did run on its node.
    peaks = np.fmin(judged.need, judged.node_memory)
    nodes = NodeUse(cluster, sizes, tally.nodes, peaks)
    nodes.sweep(tally.loads)
    found.may_share = nodes.may_share
    found.peak_nodes = None if nodes.may_share else nodes.nodes or None
    found.installed_bytes = decision.dram(Local(1, True), cluster, nodes)
    found.options = list(decision.options(sizes, judged, cluster, nodes, curves))
    is_known = nodes.has_memory and not cluster.counts_cache
    if found.installed_bytes and is_known and not found.system:
        found.system = nodes.system(found.installed_bytes)


def _check_partitions(inputs: Inputs, tally: Tally, cluster: Cluster) -> None:
    names, warnings = [*inputs.ledger.partitions, OTHERS], inputs.log.warnings

    def of(reason: str | None) -> list[str]:
        counts = tally.by_reason[list(use.REASONS).index(reason) if reason else use.JUDGED]
        return [names[place] for place in np.flatnonzero(counts)]

    def listed(some: list[str]) -> str:
        return ", ".join(name or "jobs with no Partition" for name in some[:8])

    if lacking := of("no_node_memory"):
        warnings.append(f"--node-memory has no size for {listed(lacking)}; add one")
    given = {**cluster.memory, **cluster.nodes}
    if unused := [one for one in given if one and not any(is_named(name, one) for name in names)]:
        warnings.append(f"no job is in the partition {listed(unused)}; check its name")
    if cluster.nodes and OTHERS not in cluster.nodes:
        uncounted = [name for name in of(None) if not any(is_named(name, n) for n in cluster.nodes)]
        if uncounted:
            raise UsageError(f"--nodes has no count for {listed(uncounted)}; add one")


def find(inputs: Inputs, cluster: Cluster, sizes: list[Local], curves: list[Curve]) -> Findings:
    found = Findings(inputs, cluster.counts_cache)
    if inputs.samples.count:
        found.system = system.sampled(inputs.samples)
    if inputs.ledger.jobs.length:
        tally = Tally(inputs.ledger, cluster)
        _count(found, tally)
        judged = tally.judged
        found.imbalance = use.spread(judged.imbalance, judged.node_hours, use.IMBALANCE_EDGES)
        if not cluster.counts_cache:
            _needs(found, judged)
        _check_partitions(inputs, tally, cluster)
        if found.judged:
            _decide(found, tally, cluster, sizes, curves)
    found.notes = _notes(found, cluster)
    if any(curve.has_gaps for curve in curves):
        found.notes.insert(0, "The study's runs whose latency was not emulated are left out.")
    return found
