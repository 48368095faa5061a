# SPDX-License-Identifier: MIT
"""How much local memory a sweep shows to be enough, and how much to be too little."""

from __future__ import annotations

from typing import NamedTuple

from tieremu.report.model import Point, Setting, Subject, curves


class Need(NamedTuple):
    """The least local memory that was tried and kept within the limit, as did all above it."""

    setting: Setting
    # None if even the most that was tried did not.
    enough: Point | None
    too_little: Point | None
    # The nearest on each side whose interval is clear of the limit.
    surely_enough: Point | None
    surely_too_little: Point | None

    @property
    def certain(self) -> bool:
        return self.enough is self.surely_enough and self.too_little is self.surely_too_little


def _side(point: Point, limit: float) -> int:
    """1 if the interval lies over the limit, -1 if it lies within, and else 0."""
    if point.failed or not point.slowdown:
        return 0
    _, low, high, _ = point.slowdown
    return 0 if low is None or high is None else (low > limit) - (high <= limit)


def _need(setting: Setting, curve: list[Point], limit: float) -> Need:
    over = (i for i, p in enumerate(curve, 1) if not p.slowdown or p.slowdown.value > limit)
    split = max(over, default=0)
    enough, too_little = curve[split:], curve[:split][::-1]
    return Need(
        setting,
        next(iter(enough), None),
        next(iter(too_little), None),
        next((point for point in enough if _side(point, limit) < 0), None),
        next((point for point in too_little if _side(point, limit) > 0), None),
    )


def needs(subject: Subject, limit_percent: float) -> list[Need]:
    # A share at which every run failed is not enough, whatever the cause.
    judged = (
        point
        for point in subject.points
        if point.slowdown or not (point.merits or point.unemulated or point.is_baseline)
        if not point.is_probe
    )
    capped = [
        group[0]
        for setting, group in curves(judged, "loi").items()
        if setting.local != Setting().local
    ]
    return [
        _need(setting, curve, 1 + limit_percent / 100)
        for setting, curve in curves(capped, "local").items()
        if any(point.slowdown for point in curve)
    ]
