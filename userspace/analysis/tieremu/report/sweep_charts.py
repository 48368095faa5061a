# SPDX-License-Identifier: MIT
"""Figures of slowdowns: against local share, latency, interleave and LoI, and under a scheduler."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from tieremu.intervals import Estimate
from tieremu.report import chart
from tieremu.report.chart import Boxes, Chart, Guide, Lines, Series, cut_note, split_shared
from tieremu.report.model import Setting, Subject, curves, quietest, sensitivities

_BARS = " Bars are 95% intervals; one that crosses 0 is within the noise."
_NO_CHANGE = Estimate(1, None, None, 0)
_GIB = 1 << 30


class _Curve(NamedTuple):
    folder: str
    setting: Setting
    points: list[tuple[float, Estimate | None]]

    def name(self, along: str) -> list[str]:
        return [self.folder, *{**self.setting.parts(), along: ""}.values()]


def _series(label: str, curve: _Curve) -> Series:
    known = [(x, estimate) for x, estimate in curve.points if estimate]
    values = [chart.in_percent(estimate) for _, estimate in known]
    return Series(label, [x for x, _ in known], [one.value for one in values], chart.MARKED, values)


def _figures(found: list[_Curve], along: str) -> Iterator[tuple[str, Lines]]:
    """Curves share a figure while they fit, and else get one for each program and input."""
    # Paging can be a hundred times slower, and would flatten the other curves.
    for group in _grouped(found, lambda curve: curve.setting.mode):
        parts = _grouped(group, lambda curve: (curve.folder, curve.setting.param))
        for part in parts if len(group) > chart.SERIES_MAX else [group]:
            for start in range(0, len(part), chart.SERIES_MAX):
                some = part[start : start + chart.SERIES_MAX]
                shared, labels = split_shared(curve.name(along) for curve in some)
                yield shared, Lines(list(map(_series, labels, some)))


def _grouped(found: list[_Curve], key: Callable[[_Curve], object]) -> list[list[_Curve]]:
    groups = defaultdict(list)
    for curve in found:
        groups[key(curve)].append(curve)
    return list(groups.values())


def local_share(subjects: list[Subject], limit_percent: float | None) -> Iterator[Chart]:
    by_share, by_size = [], []
    for subject in subjects:
        for setting, points in curves(quietest(subject.points), "local").items():
            caps = [(point.setting.local, point.slowdown) for point in points]
            shares = [(100 * cap.share, ratio) for cap, ratio in caps if cap.share is not None]
            sizes = [(c.size_bytes / _GIB, ratio) for c, ratio in caps if c.size_bytes is not None]
            if shares:
                end = [(100.0, _NO_CHANGE)] if shares[-1][0] < 100 else []
                by_share.append(_Curve(subject.name, setting, [*shares, *end]))
            if sizes:
                by_size.append(_Curve(subject.name, setting, list(sizes)))
    guides = [Guide(f"the limit, {limit_percent:g}%", limit_percent)] if limit_percent else []
    for found, unit in ((by_share, "% of the footprint"), (by_size, "GiB")):
        for source, lines in _figures(found, "local"):
            yield Chart(
                "Slowdown against local memory",
                source,
                "How much slower it is than with all its memory local." + _BARS,
                f"local memory ({unit})",
                "slowdown (%)",
                lines,
                guides,
            )


def latency(subjects: list[Subject]) -> Iterator[Chart]:
    for is_extra, label in ((True, "added remote latency"), (False, "total remote latency")):
        found = []
        for subject in subjects:
            points = [p for p in quietest(subject.points) if p.setting.latency.is_extra == is_extra]
            found += [
                _Curve(subject.name, setting, [(p.setting.latency.ns, p.slowdown) for p in curve])
                for setting, curve in curves(points, "latency").items()
                if len(curve) > 1
            ]
        for source, lines in _figures(found, "latency"):
            times = [x for series in lines.series for x in series.x]
            lines.log_x = 0 < 30 * min(times) < max(times)
            yield Chart(
                "Slowdown against latency",
                source,
                "How much a slower pool costs, against all-local memory." + _BARS,
                f"{label} (ns)",
                "slowdown (%)",
                lines,
            )


def interleave(subjects: list[Subject]) -> Iterator[Chart]:
    found = []
    for subject in subjects:
        points: dict[Setting, list[tuple[float, Estimate | None]]] = defaultdict(list)
        for point in (point for point in subject.points if point.slowdown):
            variant = dict(point.setting.variant)
            pages = [int(part) for part in re.findall("[0-9]{1,3}", variant.pop("interleave", ""))]
            remote = 100 * pages[-1] / sum(pages) if any(pages) else 0
            rest = point.setting._replace(variant=tuple(variant.items()))
            points[rest].append((remote, point.slowdown))
        found += [
            _Curve(subject.name, setting, sorted(curve, key=lambda point: point[0]))
            for setting, curve in points.items()
            if len(curve) > 1
        ]
    for source, lines in _figures(found, "interleave"):
        yield Chart(
            "Slowdown against the interleave",
            source,
            "Against all-local memory. First touch is at 0." + _BARS,
            "pages that the ratio sends remote (%)",
            "slowdown (%)",
            lines,
        )


def sensitivity(subjects: list[Subject]) -> Iterator[Chart]:
    found = [
        _Curve(
            subject.name,
            setting,
            [(0, _NO_CHANGE), *((float(p.setting.loi or 0), p.sensitivity) for p in points)],
        )
        for subject in subjects
        for setting, points in sensitivities(subject.points).items()
    ]
    for source, lines in _figures(found, "loi"):
        yield Chart(
            "Sensitivity to neighbours",
            source,
            "How much slower it is than at the same share with no other traffic." + _BARS,
            "level of interference, LoI (% of the link)",
            "slowdown against LoI 0 (%)",
            lines,
        )


def scheduling(subjects: list[Subject]) -> Iterator[Chart]:
    for subject in subjects:
        changing = [p for p in subject.points if isinstance(p.setting.loi, str) and p.merits]
        # Other inputs take other times, and would squeeze the boxes.
        for param in dict.fromkeys(point.setting.param for point in changing):
            points = [point for point in changing if point.setting.param == param]
            some = points[: chart.ROWS_MAX]
            source, rows = split_shared([subject.name, *p.setting.parts().values()] for p in some)
            what = "figure of merit" if subject.merit.pattern else "time"
            yield Chart(
                "Scheduling with interference in mind",
                source,
                "Runs whose LoI changed at random within a range: the least, the quartiles and the "
                "greatest. A narrower range stands for a scheduler that keeps loud jobs apart."
                + cut_note(len(some), len(points), "settings"),
                f"{what} ({subject.merit.unit or 'as the program prints it'})",
                "",
                Boxes(rows if len(some) > 1 else [""], [point.net_merits for point in some]),
            )
