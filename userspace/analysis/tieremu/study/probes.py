# SPDX-License-Identifier: MIT
"""What the finished runs at one place of a search come to."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

from tieremu.emulation import calibration_error, excess_error
from tieremu.intervals import Estimate, estimate, slowdown
from tieremu.study.ledger import Ledger
from tieremu.study.records import Trial


class NoAnswer(Exception):
    pass


class NotEmulated(NoAnswer):
    pass


class Probe(NamedTuple):
    # None if the program failed here, as it may when it runs out of memory or time.
    slowdown: Estimate | None
    calibration_error: float = 0


def compare(ledger: Ledger, pairs: Iterable[tuple[Trial, Trial]]) -> Probe:
    """Each pair is a run, and the one of its block that it is held against."""
    settings = ledger.plan.settings
    better = settings.better
    ratios, runs, references, unemulated = [], [], [], None
    for own, other in pairs:
        if not other.merit:
            continue
        if not own.merit:
            return Probe(None)
        run, reference = ledger.emulation(own), ledger.emulation(other)
        if cause := run.unemulated or reference.unemulated:
            unemulated = cause
            continue
        net = run.net(own.merit, better), reference.net(other.merit, better)
        ratios.append(slowdown(*net, better))
        runs.append(run)
        references.append(reference)
    # Such runs tell neither half from the other, and a guess would end in an answer that is wrong.
    if not ratios and unemulated:
        raise NotEmulated(f"the latency was not emulated: {unemulated}")
    if not ratios:
        raise NoAnswer("its baselines failed")
    error = calibration_error(runs, references)
    excess = math.hypot(excess_error(runs), excess_error(references)) if settings.merit else 0
    return Probe(estimate(ratios).widened(excess).widened(error), error)
