# SPDX-License-Identifier: MIT
"""From timed runs to points: which run is held against which."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from statistics import geometric_mean
from typing import NamedTuple

from tieremu import intervals
from tieremu.emulation import Emulation, calibration_error, excess_error
from tieremu.intervals import Estimate
from tieremu.report.model import Point, Setting, curves

# The net merits of one setting, by block.
_Blocks = dict[Hashable, list[float]]


class Timing(NamedTuple):
    setting: Setting
    is_baseline: bool
    local_bytes: float | None
    # None if the run failed.
    merit: float | None
    block: Hashable = None
    emulation: Emulation = Emulation()
    reference: Setting | None = None
    is_probe: bool = False


class _Sample:
    """The runs of one setting that may be compared."""

    def __init__(self) -> None:
        self.blocks: _Blocks = {}
        self.emulations: dict[Hashable, list[Emulation]] = {}

    def add(self, timing: Timing, net_merit: float) -> None:
        self.blocks.setdefault(timing.block, []).append(net_merit)
        self.emulations.setdefault(timing.block, []).append(timing.emulation)

    def _beside(self, other: _Sample) -> list[Emulation]:
        blocks = (block for block in self.blocks if block in other.blocks)
        return [one for block in blocks for one in self.emulations[block]]

    def calibration_error(self, references: _Sample) -> float:
        own = self._beside(references)
        return calibration_error(own, references._beside(self)) if own else 0

    def excess_error(self, references: _Sample) -> float:
        return math.hypot(*map(excess_error, (self._beside(references), references._beside(self))))


def paired(runs: _Blocks, references: _Blocks, better: str) -> Estimate | None:
    """One ratio for each block: runs that share a reference are not independent."""
    ratios = [
        intervals.slowdown(geometric_mean(merits), geometric_mean(references[block]), better)
        for block, merits in runs.items()
        if block in references
    ]
    ratios = [ratio for ratio in ratios if 0 < ratio < math.inf]
    return intervals.estimate(ratios) if ratios else None


def unpaired(runs: _Blocks, references: _Blocks, better: str) -> Estimate | None:
    """For runs that were made one by one, in no block."""
    if not runs or not references:
        return None
    estimate = intervals.unpaired(runs[None], references[None])
    return estimate if better == "lower" else estimate.inverse()


def _top_of_range(point: Point) -> list[float]:
    return [float(end) for end in re.findall(r"\d+(?:\.\d+)?", point.setting.loi_text)][::-1]


def to_points(
    timings: Iterable[Timing],
    compare: Callable[[_Blocks, _Blocks, str], Estimate | None],
    better: str = "lower",
    merit_is_printed: bool = False,
) -> list[Point]:
    points: dict[tuple[bool, Setting], Point] = {}
    samples: dict[Setting, _Sample] = defaultdict(_Sample)
    baselines = _Sample()

    def ratio(runs: _Sample, references: _Sample) -> Estimate | None:
        estimate = compare(runs.blocks, references.blocks, better)
        if estimate and merit_is_printed:
            estimate = estimate.widened(runs.excess_error(references))
        return estimate.widened(runs.calibration_error(references)) if estimate else None

    for timing in timings:
        setting = Setting(timing.setting.param) if timing.is_baseline else timing.setting
        key = (timing.is_baseline, setting)
        point = points.setdefault(
            key, Point(setting, timing.is_baseline, timing.local_bytes, is_probe=True)
        )
        point.is_probe &= timing.is_probe
        point.reference = point.reference or timing.reference
        if timing.merit is None:
            point.failed += 1
        elif timing.emulation.unemulated:
            point.unemulated += 1
        else:
            net_merit = timing.emulation.net(timing.merit, better)
            # Only a damaged merit is so near the ends of the numbers.
            net_merit = net_merit if 0 < net_merit < math.inf else timing.merit
            point.merits.append(timing.merit)
            point.net_merits.append(net_merit)
            (baselines if timing.is_baseline else samples[setting]).add(timing, net_merit)

    ordered = sorted(
        points.values(), key=lambda p: (p.setting.order()[0], not p.is_baseline, p.setting.order())
    )
    for setting, group in curves((p for p in ordered if not p.is_baseline), "loi").items():
        quiet = samples[setting._replace(loi=0)]
        changing = [point for point in group if isinstance(point.setting.loi, str)]
        widest = max(changing, key=_top_of_range, default=None)
        for point in group:
            own = samples[point.setting]
            point.slowdown = ratio(own, baselines)
            point.calibration_error = own.calibration_error(baselines)
            if point.reference:
                point.against_reference = ratio(own, samples[point.reference])
            if point.setting.loi:
                point.sensitivity = ratio(own, quiet)
            if widest and point is not widest and isinstance(point.setting.loi, str):
                point.against_widest = ratio(own, samples[widest.setting])
                point.widest = widest.setting.loi_text
    return ordered
