# SPDX-License-Identifier: MIT
"""survey.html, in the style of a report. Nothing that the files or their paths hold is on it."""

from __future__ import annotations

import datetime
from collections.abc import Iterator

import numpy as np

from tieremu.report import page, words
from tieremu.report.chart import MARKED, STEPS, Bars, Chart, Guide, Lines, Series, Value
from tieremu.report.gallery import Section
from tieremu.survey import tables
from tieremu.survey.findings import Findings
from tieremu.survey.system import System

_POINTS_MAX = 400


def _percent(shares: list[float]) -> list[Value | None]:
    return [Value(100 * share) for share in shares]


def _decision(found: Findings) -> Iterator[Chart]:
    options = found.options
    if not options:
        return
    rows = [str(option.local) for option in options]
    fits = {"jobs": _percent([option.share_of_jobs for option in options])}
    if options[0].share_of_node_hours is not None:
        fits["node-hours"] = _percent([option.share_of_node_hours or 0 for option in options])
    caption = "For each size of local memory."
    yield Chart("What fits", "", caption, "share that fits (%)", "", Bars(rows, fits))
    sizes = {"pool": [o.pool_bytes for o in options], "saved": [o.saved_bytes for o in options]}
    if top := max(abs(size or 0) for column in sizes.values() for size in column):
        step, unit = words.size_unit(top)
        groups = {
            name: [Value((size or 0) / step) for size in column]
            for name, column in sizes.items()
            if None not in column
        }
        marks = Bars(rows, groups)
        yield Chart("The pool, and the DRAM saved", "", caption, f"memory ({unit})", "", marks)


def _over_time(system: System) -> Chart:
    days = (system.starts - system.starts[0]) / 86400
    parts = np.array_split(np.arange(len(days)), min(len(days), _POINTS_MAX))
    first = datetime.datetime.fromtimestamp(int(system.starts[0]), datetime.timezone.utc)
    series = Series(
        "",
        [float(days[part[-1]]) for part in parts],
        [100 * float(system.hourly[part].max()) for part in parts],
        STEPS if len(parts) > 2 else MARKED,
    )
    return Chart(
        "The system's memory in use (Eq. 3)",
        "LDMS" if system.basis == "ldms" else "estimated from the jobs' peaks",
        "Each point is an hour." if len(parts) == len(days) else "Each point is its fullest hour.",
        f"time since {first:%Y-%m-%d} (days)",
        "in use (%)",
        Lines([series]),
        [Guide("the mean", 100 * system.utilisation)],
    )


def _use(found: Findings) -> Iterator[Chart]:
    for title, spread, show in tables.spreads(found):
        groups = {"jobs": _percent(spread.share_of_jobs)}
        if spread.share_of_node_hours:
            groups["node-hours"] = _percent(spread.share_of_node_hours)
        marks = Bars(tables.bins(spread, show), groups)
        yield Chart(title, "", f"Jobs: {spread.jobs:,}.", "share (%)", "", marks)
    if found.system:
        yield _over_time(found.system)


def render(found: Findings) -> bytes:
    kinds = (("pool", "Would a pool pay?", _decision), ("use", "How memory is used", _use))
    sections = [
        Section(title, {f"{name}-{place}": chart for place, chart in enumerate(make(found), 1)}, [])
        for name, title, make in kinds
    ]
    return page.fill(
        "survey/page.html",
        title="The cluster's memory",
        notes=found.notes,
        use=list(tables.use_sentences(found)),
        pool=list(tables.pool_sentences(found)),
        sections=[section for section in sections if section.charts],
        tables=list(tables.tables(found)),
    )
