# SPDX-License-Identifier: MIT
"""Sums over the jobs that ran at the same time, and the system's use by the hour (Eq. 3)."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tieremu.survey.columns import Array
from tieremu.survey.ldms import HOUR, Samples


class System(NamedTuple):
    # "ldms", or "jobs" if it is estimated from their peaks.
    basis: str
    utilisation: float
    # Of each hour: its start, in seconds since 1970, and its use.
    starts: Array
    hourly: Array


class Timeline:
    def __init__(self, start: Array, elapsed: Array, nodes: Array) -> None:
        self.placed = ~np.isnan(start) & (elapsed > 0) & (nodes > 0)
        jobs = np.flatnonzero(self.placed)
        # Where one job ends as another starts, the end comes first.
        times = np.concatenate([start[jobs] + elapsed[jobs], start[jobs]]).astype(np.int64)
        order = np.argsort(times, kind="stable")
        self._times = times[order]
        self._jobs = np.tile(jobs.astype(np.int32), 2)[order]
        self._signs = np.where(order < len(jobs), np.int8(-1), np.int8(1))

    def __bool__(self) -> bool:
        return bool(len(self._times))

    def _levels(self, amounts: Array) -> Array:
        """The sum after each start and each end. An amount that is not known adds nothing."""
        changes: Array = np.fmax(amounts, 0).take(self._jobs)
        changes *= self._signs
        return np.cumsum(changes, out=changes)

    def peak(self, amounts: Array) -> float:
        return float(self._levels(amounts).max(initial=0))

    def system(self, amounts: Array, installed: float) -> System:
        first, last = int(self._times[0]), int(self._times[-1])
        areas = np.append(0, np.cumsum(self._levels(amounts)[:-1] * np.diff(self._times)))
        starts = np.arange(first // HOUR * HOUR, last, HOUR)
        edges = np.clip(np.append(starts, last), first, last)
        hourly = np.diff(np.interp(edges, self._times, areas)) / np.diff(edges) / installed
        mean = areas[-1] / max(last - first, 1) / installed
        return System("jobs", float(mean), starts, np.maximum(hourly, 0))


def sampled(samples: Samples) -> System:
    hours = sorted(samples.total)
    used, total = (
        np.array([sums[hour] for hour in hours]) for sums in (samples.used, samples.total)
    )
    return System("ldms", float(used.sum() / total.sum()), np.array(hours) * HOUR, used / total)
