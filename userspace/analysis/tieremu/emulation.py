# SPDX-License-Identifier: MIT
"""What the emulator did to a run's time, which every comparison of runs must allow for."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from tieremu.result_folder import Run

_NO_CAUSE = "the run does not say why; 'tieremu selftest' shows what the sensor covers"
_ALL_EXCESS = "the module's own cost took all of the run's time; try another --sensor"
# The share of a baseline's memory that may be remote, beyond the pages that any run leaves there.
_SPILL_SHARE, _SPILL_BYTES = 0.05, 2 << 20


class Emulation(NamedTuple):
    """The defaults are those of a run with no sensor."""

    # The cause and the remedy, if latency was asked for and not emulated.
    unemulated: str | None = None
    excess_share: float = 0
    # Its folder, if one was used.
    calibration: str | None = None
    # The calibration's 95% half-width, as a share of the time that is left without the excess.
    time_error: float = 0

    def net(self, merit: float, better: str = "lower") -> float:
        """The time or merit without the module's own cost, which a baseline does not carry."""
        kept = 1 - self.excess_share
        return merit * kept if better == "lower" else merit / kept


def emulation_of(run: Run) -> Emulation:
    excess, error = run.bounded("excess_share", 1) or 0, run.bounded("calibration.time_error")
    if run.flag("latency_emulated") is False:
        return Emulation(run.text("reasons.latency_emulated") or _NO_CAUSE)
    if excess == 1:
        return Emulation(_ALL_EXCESS)
    if error is None:
        return Emulation(None, excess)
    return Emulation(None, excess, run.text("settings.calibration") or "?", error / (1 - excess))


def calibration_error(runs: Sequence[Emulation], references: Sequence[Emulation]) -> float:
    """Of the ratio of two sets of runs. It is shared within a set, so repeats do not shrink it.

    Where both sets have one and the same calibration, it moves them together.
    """
    own, other = (fmean(one.time_error for one in side) for side in (runs, references))
    shared = len({one.calibration for one in (*runs, *references)}) == 1
    return abs(own - other) if shared else math.hypot(own, other)


def excess_error(runs: Sequence[Emulation]) -> float:
    """Of a figure of merit, which may time a part of the run that had none of the excess."""
    return fmean(one.excess_share / (1 - one.excess_share) for one in runs)


def why_no_baseline(run: Run) -> str | None:
    """Of a run with no limits."""
    remote = sum(run.number(f"peak_{kind}remote_bytes") or 0 for kind in ("", "file_"))
    footprint = run.number("peak_with_files_bytes") or run.number("peak_bytes") or 0
    if remote <= _SPILL_SHARE * footprint + _SPILL_BYTES:
        return None
    return (
        "part of its memory was remote, so it is no all-local baseline; free the local tier, "
        "give the program a smaller input, or keep it from choosing its nodes"
    )


def why_cap_failed(run: Run) -> str | None:
    if run.flag("cap_held") is False:
        return run.text("reasons.cap_held") or "it passed its cap"
    return None
