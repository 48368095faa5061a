# SPDX-License-Identifier: MIT
"""Which figures a report has, and in which order. Their number does not grow with the runs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import islice, zip_longest
from typing import NamedTuple

from tieremu.report import (
    answer,
    fam,
    prediction,
    profile_charts,
    ranks,
    selftests,
    sweep_charts,
    time_charts,
    words,
)
from tieremu.report.chart import (
    ROWS_MAX,
    SERIES_MAX,
    Bars,
    Chart,
    Value,
    cut_note,
    joined,
    split_shared,
)
from tieremu.report.model import COMPARISON, Result, Subject, modelled
from tieremu.result_folder import Run

# Figures of one kind: on the page, and as files.
PAGE_MAX, FILES_MAX = 4, 32
# A study has many runs with a timeline, and one of them says enough.
_ONE_A_FOLDER = (time_charts.footprint, time_charts.loi, time_charts.link_traffic)

_Maker = Callable[[Result], "Chart | None"]


class Section(NamedTuple):
    title: str
    # By a name that suits a file.
    charts: dict[str, Chart]
    # The titles of the kinds that have more figures than were drawn.
    cut: list[str]


def _of_subject(subject: Subject, make: _Maker) -> Iterator[Chart]:
    for result in subject.results:
        if chart := make(result):
            chart.source = joined(subject.name, result.label)
            yield chart
            if make in _ONE_A_FOLDER:
                return


def _of_runs(subjects: list[Subject], make: _Maker) -> Iterator[Chart]:
    """Each folder gets its first figure before any gets a second."""
    sources = [_of_subject(one, make) for one in subjects if one.kind != COMPARISON]
    begun = []
    for source in sources:
        if chart := next(source, None):
            begun.append(source)
            yield chart
    yield from (chart for charts in zip_longest(*begun) for chart in charts if chart)


def _together(
    subjects: list[Subject], key: str, make: Callable[[list[tuple[str, Run]], str], Chart | None]
) -> Iterator[Chart]:
    """One figure for the runs that have this key, if there are several."""
    found = [
        ((subject.name, result.label), result.run)
        for subject in subjects
        for result in subject.results
        if subject.kind != COMPARISON and result.run.number(key)
    ]
    if len(found) > 1:
        source, labels = split_shared(name for name, _ in found[: SERIES_MAX - 1])
        scopes = [(label, run) for label, (_, run) in zip(labels, found)]
        if chart := make(scopes, cut_note(len(scopes), len(found), "runs")):
            chart.source = source
            yield chart


def _predictions(subjects: list[Subject]) -> Iterator[Chart]:
    for subject in subjects:
        for result, _ in prediction.first_of_each_input(subject):
            if subject.kind != COMPARISON and (chart := prediction.chart(result)):
                chart.source = joined(subject.name, result.label)
                yield chart


def _nodes(subjects: list[Subject]) -> Iterator[Chart]:
    for subject in subjects:
        nodes = sorted(subject.nodes, key=lambda node: -(node.peak_bytes or 0))[:ROWS_MAX]
        if not nodes or not nodes[0].peak_bytes:
            continue
        step, unit = words.size_unit(nodes[0].peak_bytes)
        sizes = {
            "local": [node.peak_local_bytes for node in nodes],
            "remote": [node.peak_remote_bytes for node in nodes],
        }
        yield Chart(
            "Memory of each node",
            subject.name,
            "The sum of its ranks' peaks." + cut_note(len(nodes), len(subject.nodes), "nodes"),
            f"memory ({unit})",
            "",
            Bars(
                [node.name for node in nodes],
                {
                    tier: [None if size is None else Value(size / step) for size in column]
                    for tier, column in sizes.items()
                },
            ),
        )


def _section(title: str, kinds: dict[str, Iterable[Chart]], most: int) -> Section:
    section = Section(title, {}, [])
    for kind, source in kinds.items():
        charts = list(islice(source, most + 1))
        for place, chart in enumerate(charts[:most], 1):
            section.charts[kind if place == 1 else f"{kind}-{place}"] = chart
        section.cut.extend(chart.title for chart in charts[most:])
    return section


def sections(subjects: list[Subject], limit_percent: float | None, most: int) -> list[Section]:
    limits = {answer.limit_of(subject, limit_percent) for subject in subjects if subject.points}
    plan: dict[str, dict[str, Iterable[Chart]]] = {
        "Local memory and latency": {
            "local-share": sweep_charts.local_share(
                subjects, limits.pop() if len(limits) == 1 else None
            ),
            "latency": sweep_charts.latency(subjects),
            "interleave": sweep_charts.interleave(subjects),
            "prediction": _predictions(subjects),
        },
        "Neighbours": {
            "sensitivity": sweep_charts.sensitivity(subjects),
            "scheduling": sweep_charts.scheduling(subjects),
            "loi": _of_runs(subjects, time_charts.loi),
            "ic": _together(subjects, "ic.mean", profile_charts.ic_by_run),
            "ic-time": _of_runs(subjects, time_charts.ic),
            "ic-phases": _of_runs(subjects, profile_charts.ic_by_phase),
        },
        "Where the memory and the accesses go": {
            "nodes": _nodes(subjects),
            "ranks": ranks.charts(subjects),
            "footprint": _of_runs(subjects, time_charts.footprint),
            "curves": _together(subjects, "heat.accesses", profile_charts.curves),
            "curve": _of_runs(subjects, profile_charts.curve),
            "heat": _of_runs(subjects, time_charts.heat_map),
            "access-ratio": _of_runs(subjects, profile_charts.access_ratio),
            "objects": _of_runs(subjects, profile_charts.objects),
            "roofline": _of_runs(subjects, profile_charts.roofline),
            "prefetching": _of_runs(subjects, profile_charts.prefetching),
            "link": _of_runs(subjects, time_charts.link_traffic),
            "moves": _of_runs(subjects, time_charts.moves),
            "faults": _of_runs(subjects, time_charts.faults),
        },
        "The emulator against the far socket": {"selftest": selftests.charts(subjects)},
        "Access control on a shared fabric": {
            "fam": (chart for one in modelled(subjects) for chart in fam.comparisons(*one)),
            "fam-sweep": (chart for one in modelled(subjects) for chart in fam.sweeps(*one)),
        },
    }
    return [section for item in plan.items() if (section := _section(*item, most)).charts]
