# SPDX-License-Identifier: MIT
"""The tables that the terminal and the page share."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tieremu.intervals import Estimate
from tieremu.report import prediction, remedies, selftests, words
from tieremu.report.chart import joined
from tieremu.report.model import COMPARISON, Point, Setting, Subject, Totals
from tieremu.report.words import UNKNOWN
from tieremu.result_folder import Run
from tieremu.selftest_folder import SelfTest

_NOT_EMULATED = "not emulated"
_NUMBER = re.compile(r"\d[\d.]*( ([KMGT]i)?B\b| [mun]?s\b)?")


class Table(NamedTuple):
    title: str
    headings: list[str]
    rows: list[list[str]]
    caption: str = ""


def table_of(title: str, rows: list[dict[str, str]], caption: str = "") -> Iterator[Table]:
    """Leaves out the columns that say nothing, and a table with no rows."""
    if rows:
        kept = [name for name in rows[0] if any(row[name] not in ("", UNKNOWN) for row in rows)]
        yield Table(title, kept, [[row[name] or UNKNOWN for name in kept] for row in rows], caption)


def _estimate(estimate: Estimate | None) -> str:
    return estimate.describe() if estimate else UNKNOWN


def _point_row(subject: Subject, point: Point) -> dict[str, str]:
    setting, is_baseline = point.setting, point.is_baseline
    local = str(setting.local)
    if setting.local.share is not None and point.local_bytes is not None:
        local += f" ({words.size(point.local_bytes)})"
    if not point.merits:
        slowdown = f"latency {_NOT_EMULATED}" if point.unemulated else "failed"
    elif is_baseline:
        slowdown = "the baseline"
    else:
        slowdown = point.slowdown.describe() if point.slowdown else "no baseline to compare with"
    left_out = {"failed": point.failed, _NOT_EMULATED: point.unemulated}
    runs = [str(len(point.merits)), *(f"and {n} {why}" for why, n in left_out.items() if n)]
    merit, net = (words.amount(one, subject.merit.unit) for one in (point.merit, point.net_merit))
    return {
        "Parameters": setting.param_text,
        "Variant": setting.parts()["variant"],
        "Mode": "" if setting.mode == "direct" else setting.mode,
        "Latency": UNKNOWN if is_baseline else str(setting.latency),
        "Local memory": "all" if is_baseline else local,
        "LoI (%)": setting.loi_text,
        "Slowdown": slowdown,
        "Sensitivity": _estimate(point.sensitivity),
        "Runs": ", ".join(runs),
        "Merit" if subject.merit.pattern else "Time": merit,
        "Without the module's cost": "" if net == merit else net,
    }


def _slowdowns(subject: Subject) -> Iterator[Table]:
    rows = [_point_row(subject, point) for point in subject.points]
    if any(row["Mode"] for row in rows):
        for row in rows:
            row["Mode"] = row["Mode"] or "direct"
    caption = "Slowdown is against all-local memory, and sensitivity against LoI 0 at the same "
    caption += "share. Each is a geometric mean, with its 95% interval"
    caption += "." if subject.kind == COMPARISON else ", over pairs of runs from one block."
    if any(point.merits != point.net_merits for point in subject.points):
        caption += " The module's own cost is taken out of the runs before they are compared."
    if any(point.calibration_error for point in subject.points):
        caption += " The intervals include the calibration's error, which repeats do not shrink."
    if subject.merit.pattern:
        caption += f" The merit is what {subject.merit.pattern} finds in the output, and "
        caption += f"{subject.merit.better} is better."
    return table_of(f"Slowdowns: {subject.name}", rows, caption)


def _remedies(subject: Subject) -> Iterator[Table]:
    rows = [
        {
            "In place of": ranking.reference.setting.describe(),
            "Rank": str(rank),
            "Remedy": remedy.flags,
            "Effect": remedies.effect(remedy),
            "Change in time": remedy.against_reference.describe(),
        }
        for ranking in remedies.rankings(subject)
        for rank, remedy in enumerate(ranking.remedies, 1)
    ]
    caption = "The loss is the time above that with all memory local. The order is that of the "
    caption += "means, and is in doubt where intervals overlap."
    return table_of(f"Remedies: {subject.name}", rows, caption)


def _totals_row(totals: Totals) -> dict[str, str]:
    return {
        "Time": words.amount(totals.wall_s, "s"),
        "Peak": words.size(totals.peak_bytes),
        "Local": words.size(totals.peak_local_bytes),
        "Remote": words.size(totals.peak_remote_bytes),
        "Remote accesses": words.amount(totals.remote_accesses),
        "Major faults": words.amount(totals.major_faults or None),
    }


def state_of(subject: Subject) -> str:
    if not subject.finished:
        return "unfinished"
    return "failed" if subject.failures and subject.totals else "finished"


def _achieved(setting: Setting, run: Run) -> str:
    if setting.latency.ns and (extra := run.number("achieved_extra_latency_ns")):
        return f"+{words.duration(extra)}"
    achieved = run.number("achieved_request_latency_ns")
    return words.duration(achieved) if achieved else UNKNOWN


def _run_row(subject: Subject, totals: Totals) -> dict[str, str]:
    _, setting, run = subject.results[0]
    return {
        "Folder": subject.name,
        "Setting": setting.describe(),
        "State": state_of(subject),
        **_totals_row(totals),
        "Latency achieved": _NOT_EMULATED if subject.unemulated else _achieved(setting, run),
        "IC": words.amount(run.number("ic.mean")),
    }


def _nodes(subject: Subject) -> Iterator[Table]:
    rows = [
        {
            "Node": "all" if totals is subject.totals else totals.name,
            "Ranks": words.ranges(totals.ranks),
            **_totals_row(totals),
        }
        for totals in (*subject.nodes, subject.totals)
        if totals and subject.nodes
    ]
    caption = "Memory and counts are sums over the ranks. The time is that of the slowest."
    return table_of(f"Nodes: {subject.name}", rows, caption)


def _predictions(subject: Subject) -> Iterator[Table]:
    for result, predicted in prediction.first_of_each_input(subject):
        shares = sorted({share for curve in predicted.curves.values() for share in curve})
        rows = [
            {
                "Pool's latency": words.duration(latency_ns),
                **{
                    f"{words.share(share)} local": prediction.describe(curve[share])
                    if share in curve
                    else UNKNOWN
                    for share in shares
                },
            }
            for latency_ns, curve in predicted.curves.items()
        ]
        title = f"Predicted slowdowns, not measured: {joined(subject.name, result.label)}"
        yield from table_of(title, rows, predicted.caption)


def _selftest_row(name: str, selftest: SelfTest) -> dict[str, str]:
    use = "usable" if selftest.usable else f"not usable: {selftest.reason}"
    if selftest.usable and selftest.error is not None:
        use += f", to within {words.share(selftest.error)}"
    return {
        "Folder": name,
        "Sensor": selftest.sensor or "",
        "Rounds": str(selftest.rounds),
        "Real": _estimate(selftest.real),
        "Emulated, uncalibrated": selftest.emulated.describe() if selftest.emulated else "none",
        "Calibration": use,
    }


def results(subjects: list[Subject]) -> Iterator[Table]:
    for subject in subjects:
        yield from _remedies(subject)
        yield from _slowdowns(subject)
    for subject in subjects:
        if subject.kind != COMPARISON:
            yield from _predictions(subject)
    rows = [_selftest_row(*one) for one in selftests.named(subjects)]
    yield from table_of(selftests.TITLE, rows, selftests.ABOUT)
    yield from table_of("Runs", [_run_row(one, one.totals) for one in subjects if one.totals])
    for subject in subjects:
        yield from _nodes(subject)
    failures = [
        {
            "Folder": subject.name if len(subjects) > 1 and failure.run != subject.name else "",
            "Run": failure.run,
            "Setting": failure.setting,
            "State": failure.state,
            "Cause": failure.reason,
        }
        for subject in subjects
        for failure in subject.failures
    ]
    yield from table_of("Failed runs", failures)


def error_text(run: Run) -> str:
    mean, worst = (run.number(f"emulator_error.{key}_error_percent") for key in ("mean", "worst"))
    if mean is None or worst is None:
        return f"unknown: {run.text('emulator_error.reason') or 'the run did not record it'}"
    return (
        f"{mean:.1f}% on a remote chase, and {worst:.1f}% at worst, by the self-test of "
        f"{run.text('emulator_error.date')}. The intervals do not include it"
    )


def _tier(run: Run, name: str) -> str:
    if not (nodes := run.numbers(f"machine.{name}_nodes")):
        return "none"
    return f"{words.size(run.number(f'machine.{name}_total_bytes'))} on node {words.ranges(nodes)}"


def _machine(run: Run) -> tuple[tuple[str, str], ...]:
    native_ns, is_real = run.number("machine.native_latency_ns"), run.flag("machine.link_is_real")
    facts = {
        "Processor": run.text("machine.cpu_model"),
        "Kernel": run.text("machine.kernel"),
        "Local tier": _tier(run, "local"),
        "Remote tier": _tier(run, "remote"),
        "Native remote latency": native_ns and words.duration(native_ns),
        "Link": is_real is False and "not real: both tiers are on one socket",
        "Sensor": run.text("sensor"),
        "The emulator's own error": error_text(run),
        "tieremu": run.text("version"),
    }
    return tuple((name, fact) for name, fact in facts.items() if isinstance(fact, str))


def machines(subjects: Iterable[Subject]) -> list[list[tuple[str, str]]]:
    """Hosts that are alike share an entry."""
    runs = {key: run for subject in subjects for key, run in subject.machines.items()}
    hosts: dict[tuple[tuple[str, str], ...], list[str]] = {}
    for (host, _), run in runs.items():
        # A run with no sensor adds nothing to one on the same host that had one.
        if run.text("sensor") or not any((host, sensor) in runs for sensor in ("pmu", "pagetable")):
            hosts.setdefault(_machine(run), []).append(host or "unknown")
    return [[("Host", ", ".join(names)), *facts] for facts, names in hosts.items()]


def warnings(subjects: Iterable[Subject]) -> list[str]:
    """Those that differ only in their figures are given once, the commonest first."""
    counts: Counter[str] = Counter()
    examples: dict[str, str] = {}
    for subject in subjects:
        for warning, count in subject.warnings.items():
            shape = _NUMBER.sub("#", warning)
            counts[shape] += count
            examples.setdefault(shape, warning)
    return [
        examples[shape] + (f" (and the like, in {count} runs)" if count > 1 else "")
        for shape, count in counts.most_common()
    ]
