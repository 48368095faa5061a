# SPDX-License-Identifier: MIT
"""A survey for programs. The keys and columns are a public interface."""

from __future__ import annotations

import csv
import json
import math
from collections.abc import Iterator
from typing import Any, TextIO

import numpy as np

from tieremu.survey import jobs as flags
from tieremu.survey import use, values
from tieremu.survey.cluster import Cluster
from tieremu.survey.decision import Option
from tieremu.survey.findings import Findings
from tieremu.survey.ledger import Ledger
from tieremu.survey.records import Array
from tieremu.survey.system import System
from tieremu.survey.use import Spread

SCHEMA = 1


def _whole(amount: float | None) -> int | None:
    return None if amount is None else round(amount)


def _spread(spread: Spread | None) -> dict[str, Any] | None:
    return spread._asdict() if spread else None


def _system(system: System | None, samples: int) -> dict[str, Any] | None:
    if not system:
        return None
    return {
        "basis": system.basis,
        "utilisation": system.utilisation,
        "samples": samples or None,
        "hourly_p90": float(np.quantile(system.hourly, 0.9)),
        "hourly_most": float(system.hourly.max()),
        "hour_starts_s": system.starts.tolist(),
        "hourly": system.hourly.tolist(),
    }


def _option(option: Option) -> dict[str, Any]:
    amount, is_share = option.local
    return {
        "local_bytes": None if is_share else round(amount),
        "local_share": amount if is_share else None,
        "share_of_jobs": option.share_of_jobs,
        "share_of_node_hours": option.share_of_node_hours,
        "pool_bytes": _whole(option.pool_bytes),
        "saved_bytes": _whole(option.saved_bytes),
        "pool_bytes_low": _whole(option.pool_bytes_low),
        "saved_bytes_high": _whole(option.saved_bytes_high),
        "slowdowns": [slowdown._asdict() for slowdown in option.slowdowns],
    }


def write_json(found: Findings, out: TextIO) -> None:
    ledger, samples, log = found.inputs
    result = {
        "schema": SCHEMA,
        "jobs": found.jobs,
        "judged_jobs": found.judged,
        "unjudged_jobs": found.unjudged,
        "unjudged_share_of_node_hours": found.unjudged_share_of_node_hours,
        "oom_jobs": found.oom_jobs,
        "oom_in_10000": None if found.oom_jobs is None else 1e4 * found.oom_jobs / found.jobs,
        "oom_share_of_node_hours": found.oom_share_of_node_hours,
        "node_hours": found.node_hours,
        "states": found.states,
        "job_rows": ledger.job_rows,
        "array_job_rows": ledger.array_job_rows,
        "step_rows": ledger.step_rows,
        "repeated_rows": found.repeated_rows,
        "mended_rows": log.mended,
        "stray_lines": log.strays,
        "skipped": log.bad,
        "max_rss_has_cache": found.counts_cache,
        "jobs_with_rss": found.jobs_with_rss,
        "peak_rss_bytes": _whole(ledger.peak_rss or None),
        "peak_row": ledger.peak_row,
        "sum_of_job_peaks_bytes": _whole(found.sum_of_peaks),
        "greatest_max_over_average": ledger.greatest_ratio or None,
        "requested_bytes": _whole(found.requested_bytes),
        "median_share_of_request": found.median_share_of_request,
        "need_bytes": _spread(found.need),
        "utilisation": _spread(found.utilisation),
        "imbalance": _spread(found.imbalance),
        "system": _system(found.system, samples.count),
        "peak_nodes": _whole(found.peak_nodes),
        "installed_bytes": _whole(found.installed_bytes),
        "unplaced_jobs": found.unplaced,
        "options": [_option(option) for option in found.options],
        "notes": found.notes,
        "warnings": log.warnings,
    }
    print(json.dumps(result, indent=2, allow_nan=False), file=out)


def _cells(column: Array, form: str) -> Iterator[str]:
    return ("" if math.isnan(value) else format(value, form) for value in column.tolist())


def write_csv(ledger: Ledger, cluster: Cluster, out: TextIO) -> None:
    """A row for each job. No cell is a user's text."""
    writer = csv.writer(out, lineterminator="\n")
    names = "job state oom nodes start_s elapsed_s max_rss_bytes need_bytes utilisation imbalance"
    writer.writerow([*names.split(), "unjudged"])
    for jobs, _ in ledger.batches() if ledger.jobs.length else ():
        judged = use.judge(jobs, ledger.partitions, cluster)
        if cluster.counts_cache:
            judged.need[:] = np.nan
        whole = (jobs.nodes, jobs.start, jobs.elapsed, jobs.max_rss, judged.need)
        writer.writerows(
            zip(
                map(values.job_name, jobs.key.tolist()),
                (state and values.STATES[int(state)] for state in _cells(jobs.state, ".0f")),
                jobs.has(flags.OOM).astype(int).tolist(),
                *(_cells(column, ".0f") for column in whole),
                _cells(judged.need / judged.node_memory, ".6g"),
                _cells(np.where(judged.reason == use.JUDGED, jobs.imbalance, np.nan), ".6g"),
                map([*use.REASONS, ""].__getitem__, judged.reason.tolist()),
            )
        )
