# SPDX-License-Identifier: MIT
"""The folder of 'tieremu fam' as a subject, with its tables and figures. All of it is modelled."""

from __future__ import annotations

import math
import os
from collections import Counter
from collections.abc import Iterator

from tieremu.messages import Failure
from tieremu.report import words
from tieremu.report.chart import MARKED, Bars, Chart, Lines, Series, Value
from tieremu.report.model import FAM, Subject, modelled
from tieremu.report.tables import Table, table_of
from tieremu.result_folder import Run, read_result

FAM_FILE = "fam.json"
DESIGNS = {"e-fam": "E-FAM", "i-fam": "I-FAM", "deact-w": "DeACT-W", "deact-n": "DeACT-N"}
_FIGURES = {
    "mean_latency_ns": "mean_latency_ns",
    "gain_over_i_fam": "gain_over_i_fam",
    "translation_hit_rate": "translation.hit_rate",
    "metadata_hit_rate": "metadata.hit_rate",
    "translation_share": "translation_share",
}
_ABOUT = (
    "E-FAM checks no access. I-FAM translates and checks each one in a unit outside the node. "
    "DeACT keeps the translations in the node's DRAM, and only the access rights in that unit: "
    "of neighbouring pages (W), or of twice as many single pages (N)."
)


def load(folder: str) -> Subject:
    result = read_result(os.path.join(folder, FAM_FILE))
    if result.number("designs.e-fam.requests.data") is None:
        raise Failure(f"{result.path}: it has no designs; give the file as it was written")
    subject = Subject(folder, FAM, result.texts("command"), modelled=result)
    subject.repeat = words.shell_line(["tieremu", *result.texts("arguments")])
    subject.warnings = Counter(result.texts("warnings"))
    return subject


def figures(result: Run) -> dict[str, dict[str, float | None]]:
    return {
        design: {name: result.number(f"designs.{design}.{key}") for name, key in _FIGURES.items()}
        for design in DESIGNS
    }


def _sweeps(result: Run) -> dict[str, list[Run]]:
    sweeps: dict[str, list[Run]] = {}
    for point in sorted(result.members("sweeps"), key=lambda point: point.number("value") or 0):
        sweeps.setdefault(point.text("setting") or "", []).append(point)
    return sweeps


def _latency(time_ns: float | None) -> str:
    return words.UNKNOWN if time_ns is None else words.duration(time_ns)


def _share(fraction: float | None) -> str:
    return words.UNKNOWN if fraction is None else words.share(fraction)


def _gain(ratio: float | None) -> str:
    return words.UNKNOWN if ratio is None else f"{ratio:.2f}x"


def _value(point: Run) -> str:
    value, unit = point.number("value") or 0, point.text("unit")
    return words.size(value) if unit == "bytes" else words.amount(value, unit)


def _tables(name: str, result: Run) -> Iterator[Table]:
    rows = [
        {
            "Design": DESIGNS[design],
            "Remote access": _latency(found["mean_latency_ns"]),
            "Gain over I-FAM": _gain(found["gain_over_i_fam"]),
            "Translation hits": _share(found["translation_hit_rate"]),
            "Metadata hits": _share(found["metadata_hit_rate"]),
            "Translation's share of requests": _share(found["translation_share"]),
        }
        for design, found in figures(result).items()
    ]
    yield from table_of(f"Fabric designs, modelled: {name}", rows, _ABOUT)
    for setting, points in _sweeps(result).items():
        rows = [
            {
                "Value": _value(point),
                **{DESIGNS[key]: _latency(one["mean_latency_ns"]) for key, one in found.items()},
                "DeACT-N's gain": _gain(found["deact-n"]["gain_over_i_fam"]),
            }
            for point, found in zip(points, map(figures, points))
        ]
        yield from table_of(f"A remote access against {setting}, modelled: {name}", rows)


def _bars(result: Run, scale: float, groups: dict[str, str]) -> Bars | None:
    found = figures(result).values()
    columns = {
        label: [None if one[key] is None else Value(scale * (one[key] or 0)) for one in found]
        for label, key in groups.items()
    }
    return Bars(list(DESIGNS.values()), columns) if any(map(any, columns.values())) else None


def comparisons(name: str, result: Run) -> Iterator[Chart]:
    hits = {"translations": "translation_hit_rate", "access rights": "metadata_hit_rate"}
    for title, caption, label, scale, groups in (
        ("A remote access", _ABOUT, "mean latency (ns)", 1, {"": "mean_latency_ns"}),
        (
            "Translation's share of the pool's requests",
            "Reads of both page tables, of access rights and of bitmaps.",
            "share (%)",
            100,
            {"": "translation_share"},
        ),
        ("Hit rates", "I-FAM has one cache for both.", "hits (%)", 100, hits),
    ):
        if bars := _bars(result, scale, groups):
            yield Chart(f"{title}, modelled", name, caption, label, "", bars)


def sweeps(name: str, result: Run) -> Iterator[Chart]:
    for setting, points in _sweeps(result).items():
        x = [point.number("value") or 0 for point in points]
        series = [
            Series(
                label,
                x,
                [figures(one)[key]["mean_latency_ns"] or math.nan for one in points],
                MARKED,
            )
            for key, label in DESIGNS.items()
        ]
        if not all(map(math.isnan, series[0].y)):
            yield Chart(
                f"A remote access against {setting}, modelled",
                name,
                "All else is as in the first table.",
                f"{setting} ({points[0].text('unit') or 'count'})",
                "mean latency (ns)",
                Lines(series, log_x=0 < 8 * x[0] <= x[-1]),
            )


def tables(subjects: list[Subject]) -> Iterator[Table]:
    return (table for one in modelled(subjects) for table in _tables(*one))
