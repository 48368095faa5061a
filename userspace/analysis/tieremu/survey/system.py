# SPDX-License-Identifier: MIT
"""The system's use by the hour (Eq. 3)."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tieremu.survey.ldms import HOUR, Samples
from tieremu.survey.records import Array


class System(NamedTuple):
    # "ldms", or "jobs" if it is estimated from their peaks.
    basis: str
    utilisation: float
    # Of each hour: its start, in seconds since 1970, and its use.
    starts: Array
    hourly: Array


def sampled(samples: Samples) -> System:
    hours = sorted(samples.total)
    used, total = (
        np.array([sums[hour] for hour in hours]) for sums in (samples.used, samples.total)
    )
    return System("ldms", float(used.sum() / total.sum()), np.array(hours) * HOUR, used / total)
