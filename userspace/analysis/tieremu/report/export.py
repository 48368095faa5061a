# SPDX-License-Identifier: MIT
"""A report for the terminal, and for programs. The keys and columns are a public interface."""

from __future__ import annotations

import csv
import json
import textwrap
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, TextIO

from tieremu.intervals import Estimate
from tieremu.messages import Failure, printable, say
from tieremu.report import answer, fam, prediction, ranks, remedies, tables, words
from tieremu.report.model import (
    COMPARISON,
    SELFTEST,
    Point,
    Setting,
    Subject,
    notes_of,
    sensitivities,
    unemulated_alerts,
)
from tieremu.report.needs import Need, needs
from tieremu.selftest_folder import SelfTest
from tieremu.study.records import FindLocal

SCHEMA = 1
_WIDTH = 100
_RATIOS = ("slowdown", "sensitivity", "against_widest")
_ENDS = ("", "_low", "_high", "_pairs", "_within_noise")
_TOTALS = ("wall_s", "peak_bytes", "peak_local_bytes", "peak_remote_bytes")
CSV_COLUMNS = ["folder", "kind", "command", "state", "param", "mode", "local_share", "local_bytes"]
CSV_COLUMNS += ["latency_ns", "latency_is_extra", "loi", "is_baseline", "runs", "failed_runs"]
CSV_COLUMNS += ["merit", "merit_unit", *(name + end for name in _RATIOS for end in _ENDS)]
CSV_COLUMNS += [*_TOTALS, "ic", "unemulated_runs", "net_merit", "calibration_error"]
CSV_COLUMNS += ["variant", *(f"against_reference{end}" for end in _ENDS)]


def write_table(table: tables.Table, out: TextIO) -> None:
    rows = [[printable(cell) for cell in row] for row in (table.headings, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows)]
    print(f"\n{printable(table.title)}", file=out)
    for row in rows:
        print("  " + "  ".join(map(str.ljust, row, widths)).rstrip(), file=out)


def write_paragraph(text: str, out: TextIO, indent: str = "  ") -> None:
    wrapper = textwrap.TextWrapper(_WIDTH, indent, indent + "  ", break_on_hyphens=False)
    print(wrapper.fill(printable(text).strip()), file=out)


def write_text(subjects: list[Subject], limit_percent: float | None, out: TextIO) -> None:
    for note in notes_of(subjects):
        print(printable(note), file=out)
    for place, subject in enumerate(answer.answered(subjects)[: answer.ANSWERS_MAX]):
        heading = f"{printable(subject.name)}: {words.shell_line(subject.command)}"
        print("\n" * bool(place) + heading, file=out)
        found = answer.answer(subject, limit_percent)
        for text in (*subject.alerts, *found.remedies, *found.memory, *found.neighbours):
            write_paragraph(str(text), out)
    for table in (*tables.results(subjects), *fam.tables(subjects)):
        write_table(table, out)
    if warnings := tables.warnings(subjects):
        print("\nWarnings", file=out)
    for warning in warnings:
        write_paragraph(warning, out)


def _ratio(name: str, estimate: Estimate | None) -> dict[str, Any]:
    values = (*estimate, estimate.within_noise) if estimate else (None,) * len(_ENDS)
    return {name + end: value for end, value in zip(_ENDS, values)}


def _setting(setting: Setting) -> dict[str, Any]:
    return {
        "param": dict(setting.param),
        "mode": setting.mode,
        "local_share": setting.local.share,
        "latency_ns": setting.latency.ns,
        "latency_is_extra": setting.latency.is_extra,
        "loi": setting.loi,
        "variant": dict(setting.variant),
    }


def _point(point: Point) -> dict[str, Any]:
    return {
        **_setting(point.setting),
        **({"local_share": 1} if point.is_baseline else {}),
        "local_bytes": point.local_bytes,
        "is_baseline": point.is_baseline,
        "runs": len(point.merits),
        "failed_runs": point.failed,
        "merit": point.merit,
        "merits": point.merits,
        "unemulated_runs": point.unemulated,
        "net_merit": point.net_merit,
        "calibration_error": point.calibration_error or None,
        **_ratio("slowdown", point.slowdown),
        **_ratio("sensitivity", point.sensitivity),
        **_ratio("against_widest", point.against_widest),
        **_ratio("against_reference", point.against_reference),
    }


def _need(need: Need) -> dict[str, Any]:
    point = need.enough
    return {
        **_setting(point.setting if point else need.setting),
        "local_bytes": point.local_bytes if point else None,
        **_ratio("slowdown", point.slowdown if point else None),
        "certain": need.certain,
        **_bound("low", need.surely_too_little),
        **_bound("high", need.surely_enough),
    }


def _bound(end: str, point: Point | None) -> dict[str, float | None]:
    return {
        f"share_{end}": point.setting.local.share if point else None,
        f"bytes_{end}": point.local_bytes if point else None,
    }


def _search(search: FindLocal) -> dict[str, Any]:
    results = [{**asdict(one), "certain": one.certain} for one in search.results or []]
    return {**asdict(search), "results": None if search.results is None else results}


def _ranking(ranking: remedies.Ranking) -> dict[str, Any]:
    def recovered(remedy: remedies.Remedy) -> dict[str, float | None]:
        return {
            f"recovered{end}": value for end, value in zip(_ENDS, remedy.recovered or (None,) * 3)
        }

    return {
        **_setting(ranking.reference.setting),
        **_ratio("slowdown", ranking.reference.slowdown),
        "remedies": [
            {
                "variant": dict(remedy.point.setting.variant),
                "flags": remedy.flags,
                **_ratio("against_reference", remedy.against_reference),
                **recovered(remedy),
            }
            for remedy in ranking.remedies
        ],
    }


def _predictions(subject: Subject) -> Iterator[dict[str, Any]]:
    for result, predicted in prediction.of_subject(subject):
        points = [
            {"local_share": share, "latency_ns": ns, "time_ratio": value, "low": low, "high": high}
            for ns, curve in predicted.curves.items()
            for share, (value, low, high, _) in curve.items()
        ]
        about = {"profile": result.label, "param": dict(result.setting.param), "basis": "modelled"}
        yield {**about, "reason": predicted.reason, "caveat": predicted.caveat, "points": points}


def _selftest(param: str, selftest: SelfTest) -> dict[str, Any]:
    return {
        "param": param,
        "sensor": selftest.sensor,
        "rounds": selftest.rounds,
        **_ratio("real", selftest.real),
        **_ratio("emulated", selftest.emulated),
        "usable": selftest.usable,
        "reason": selftest.reason,
        "error": selftest.error,
    }


def _hint(subject: Subject) -> dict[str, float | None]:
    """For a scheduler: the most sensitive of the settings at their highest LoI, and the top IC."""
    loudest = [curve[-1] for curve in sensitivities(subject.points).values()]
    point = max(loudest, key=lambda p: p.sensitivity.value if p.sensitivity else 0, default=None)
    result = answer.loudest_result(subject)
    ratio = _ratio("sensitivity", point.sensitivity if point else None)
    return {
        **{key: ratio[key] for key in ("sensitivity", "sensitivity_low", "sensitivity_high")},
        "loi": float(point.setting.loi or 0) if point else None,
        "local_share": point.setting.local.share if point else None,
        "ic": result.run.number("ic.mean") if result else None,
    }


def _warn_of_unemulated(subjects: list[Subject]) -> None:
    """For the forms that have no place for a sentence."""
    for subject in answer.answered(subjects)[: answer.ANSWERS_MAX]:
        for alert in unemulated_alerts(subject):
            say(f"warning: {subject.name}: {alert}")


def write_scheduler(subjects: list[Subject], _: float | None, out: TextIO) -> None:
    lines = []
    for subject in answer.answered(subjects) or subjects:
        pairs = [f"{key}={value:.4g}" for key, value in _hint(subject).items() if value is not None]
        if not pairs and subject.unemulated:
            cause = subject.unemulated.most_common(1)[0][0]
            raise Failure(
                f"{subject.name}: no sensitivity, as the latency was not emulated; {cause}"
            )
        if not pairs:
            raise Failure(
                f"{subject.name}: it has neither a sensitivity nor an IC; measure them with "
                "'tieremu study --loi 0,50' and 'tieremu run --ic'"
            )
        lines.append(f"tieremu:{','.join(pairs)}\n")
    _warn_of_unemulated(subjects)
    out.writelines(lines)


def _subject(subject: Subject, limit_percent: float | None) -> dict[str, Any]:
    found, limit = answer.answer(subject, limit_percent), answer.limit_of(subject, limit_percent)
    return {
        "folder": subject.name,
        "kind": subject.kind,
        "members": subject.members,
        "command": subject.command,
        "repeat": subject.repeat,
        "state": tables.state_of(subject),
        "note": " ".join(notes_of([subject])) or None,
        "alerts": subject.alerts,
        "answer": {
            name: [str(claim).strip() for claim in part] for name, part in found._asdict().items()
        },
        "runs": subject.runs,
        "failures": [failure._asdict() for failure in subject.failures],
        "merit": asdict(subject.merit),
        "footprint_bytes": subject.footprints,
        "limit_percent": limit,
        "needs": [_need(need) for need in needs(subject, limit)],
        "find_local": subject.find_local and _search(subject.find_local),
        "rankings": [_ranking(ranking) for ranking in remedies.rankings(subject)],
        "best_ratios": [
            {**asdict(best), "weights": remedies.weights(best, subject)}
            for best in subject.best_ratios
        ],
        "unemulated_runs": sum(subject.unemulated.values()),
        "predictions": list(_predictions(subject)),
        "selftests": [_selftest(*one) for one in subject.selftests.items()],
        "points": [_point(point) for point in subject.points],
        "scheduler": _hint(subject),
        "totals": subject.totals and vars(subject.totals),
        "nodes": [vars(node) for node in subject.nodes],
        "ranks": [rank._asdict() for rank in subject.ranks],
        "slowest_rank": ranks.slowest(subject.ranks).number if subject.ranks else None,
        "missing_ranks": subject.missing_ranks,
        "emulator_error": list(dict.fromkeys(map(tables.error_text, subject.machines.values()))),
        "designs": subject.modelled and fam.figures(subject.modelled),
        "warnings": tables.warnings([subject]),
    }


def write_json(subjects: list[Subject], limit_percent: float | None, out: TextIO) -> None:
    report: dict[str, Any] = {"schema": SCHEMA, "folders": [], "comparisons": []}
    for subject in subjects:
        place = "comparisons" if subject.kind == COMPARISON else "folders"
        report[place].append(_subject(subject, limit_percent))
    out.write(json.dumps(report, indent=2) + "\n")


def _rows(subject: Subject) -> Iterator[dict[str, Any]]:
    for point in subject.points:
        texts = {"param": point.setting.param_text, "variant": point.setting.parts()["variant"]}
        yield {**_point(point), **texts, "merit_unit": subject.merit.unit}
    for design, found in fam.figures(subject.modelled).items() if subject.modelled else ():
        yield {
            "param": f"design={design}",
            "mode": "modelled",
            "latency_ns": found["mean_latency_ns"],
        }
    if subject.kind == SELFTEST:
        for selftest in subject.selftests.values():
            for mode, ratio in (("real", selftest.real), ("emulated", selftest.emulated)):
                yield {"mode": mode, "runs": selftest.rounds, **_ratio("slowdown", ratio)}
    if subject.totals:
        _, setting, run = subject.results[0]
        yield {
            **_setting(setting),
            **vars(subject.totals),
            "param": setting.param_text,
            "variant": None,
            "local_bytes": run.number("settings.local_bytes"),
            "ic": run.number("ic.mean"),
            "unemulated_runs": sum(subject.unemulated.values()),
        }


def _cell(value: object) -> object:
    """A spreadsheet would run text that starts as a formula does."""
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@")) else text


def write_csv(subjects: list[Subject], _: float | None, out: TextIO) -> None:
    _warn_of_unemulated(subjects)
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(CSV_COLUMNS)
    for subject in subjects:
        shared = {"folder": subject.name, "kind": subject.kind, "state": tables.state_of(subject)}
        shared["command"] = words.shell_line(subject.command)
        for row in _rows(subject):
            row.update(shared)
            writer.writerow(_cell(row.get(column)) for column in CSV_COLUMNS)
