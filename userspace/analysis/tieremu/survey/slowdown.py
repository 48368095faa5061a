# SPDX-License-Identifier: MIT
"""What a study measured on one program, applied to every job that would not fit."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tieremu.intervals import Estimate
from tieremu.messages import Failure, say
from tieremu.report import from_study, model
from tieremu.study import records
from tieremu.survey.records import Array


class Slowdown(NamedTuple):
    setting: str
    # Means: by node-hours if they are known, and else by jobs.
    of_all: float
    of_pooled: float | None
    # The part of the jobs whose local share is below any that the study tried.
    share_beyond_study: float
    # of_all, from the ends of the study's intervals. None if it has a point with none.
    of_all_low: float | None
    of_all_high: float | None


class Curve(NamedTuple):
    setting: str
    shares: list[float]
    slowdowns: list[Estimate]
    # Whether the study had runs that are left out because their latency was not emulated.
    has_gaps: bool

    def expect(self, shares: Array, node_hours: Array) -> Slowdown:
        weights = node_hours if node_hours.any() else np.ones(len(shares))
        pooled = weights * (shares < 1)

        def slowed(ratios: list[float]) -> float:
            return float((np.interp(shares, self.shares, ratios) * pooled).sum())

        def of_all(ratios: list[float]) -> float:
            return float((slowed(ratios) + weights.sum() - pooled.sum()) / weights.sum())

        values = [ratio.value for ratio in self.slowdowns]
        lows = [ratio.low for ratio in self.slowdowns if ratio.low is not None]
        highs = [ratio.high for ratio in self.slowdowns if ratio.high is not None]
        bounded = len(lows) == len(highs) == len(values)
        return Slowdown(
            self.setting,
            of_all(values),
            float(slowed(values) / pooled.sum()) if pooled.any() else None,
            float(pooled[shares < self.shares[0]].sum() / weights.sum()),
            of_all(lows) if bounded else None,
            of_all(highs) if bounded else None,
        )


def load(folder: str, label: str) -> list[Curve]:
    """The curves are named without the study's command or parameters, which may name a user."""
    if not records.is_study(folder):
        raise Failure(f"{folder}: no {records.STUDY_FILE} here; name a folder that 'study' wrote")
    subject = from_study.load(folder)
    params = list(dict.fromkeys(point.setting.param for point in subject.points))
    curves = []
    for setting, points in model.curves(subject.points, "local").items():
        measured = {}
        for point in points:
            share, footprint = point.setting.local.share, subject.footprints.get(setting.param_text)
            if share is None and point.local_bytes is not None and footprint:
                share = point.local_bytes / footprint
            if point.slowdown and share is not None and share < 1:
                measured[share] = point.slowdown
        if measured:
            shares, slowdowns = zip(*sorted({**measured, 1: Estimate(1, 1, 1, 0)}.items()))
            param = f"parameter set {params.index(setting.param) + 1}" * (len(params) > 1)
            name = ", ".join(filter(None, (label, param, setting.describe("param"))))
            curves.append(Curve(name, list(shares), list(slowdowns), bool(subject.unemulated)))
    if subject.unemulated and not curves:
        cause = subject.unemulated.most_common(1)[0][0]
        raise Failure(f"{folder}: no slowdown, as the study's latency was not emulated; {cause}")
    for alert in model.unemulated_alerts(subject):
        say(f"warning: {folder}: {alert}")
    if not curves:
        raise Failure(
            f"{folder}: this study has no slowdown at a local share below 100%; "
            "run one with --local 25%,50%,75%"
        )
    return curves
