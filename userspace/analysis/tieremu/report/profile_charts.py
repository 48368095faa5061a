# SPDX-License-Identifier: MIT
"""Figures of a profile's totals, phases and objects. Each is None if the run has no data for it."""

from __future__ import annotations

from tieremu.report import words
from tieremu.report.chart import (
    DASHED,
    LINE,
    MARKS,
    ROWS_MAX,
    SERIES_MAX,
    Bars,
    Chart,
    Guide,
    Lines,
    Series,
    Value,
    cut_note,
)
from tieremu.report.model import Result
from tieremu.result_folder import Run

WHOLE = "whole run"
_GIGA = 1e9


def _scopes(run: Run, *keys: str, most: int = ROWS_MAX) -> tuple[list[tuple[str, Run]], str]:
    """The whole run and its longest phases that have one of the keys, and a note on the rest."""

    def has_one(scope: Run) -> bool:
        return any(scope.number(key) is not None for key in keys)

    phases = list(filter(has_one, run.members("phases")))
    longest = sorted(range(len(phases)), key=lambda i: -(phases[i].number("wall_s") or 0))
    shown = [phases[place] for place in sorted(longest[: most - 1])]
    scopes = [(WHOLE, run)] if has_one(run) else []
    scopes += [(f"{one.text('tag')}{' *' if one.flag('blurred') else ''}", one) for one in shown]
    note = cut_note(len(shown), len(phases), "phases, the longest")
    if any(phase.flag("blurred") for phase in shown):
        note += " A phase with * is too short to be told from those around it."
    return scopes, note


def _percent(share: float | None) -> Value | None:
    return None if share is None else Value(100 * share)


def _bars(scopes: list[tuple[str, Run]], keys: dict[str, str]) -> Bars:
    groups = {name: [_percent(run.number(key)) for _, run in scopes] for name, key in keys.items()}
    return Bars([name for name, _ in scopes], {n: v for n, v in groups.items() if any(v)})


def roofline(result: Result) -> Chart | None:
    scopes, note = _scopes(result.run, "traffic.flops_per_byte", most=SERIES_MAX - 3)
    dots = []
    for name, scope in scopes:
        intensity, flops = scope.number("traffic.flops_per_byte"), scope.number("traffic.flops")
        if min(intensity or 0, flops or 0, wall_s := scope.number("wall_s") or 0) > 1e-9:
            dots.append(Series(name, [intensity or 0], [(flops or 0) / wall_s / _GIGA], MARKS))
    if not dots:
        return None
    ends = [min(dot.x[0] for dot in dots) / 4, max(dot.x[0] for dot in dots) * 4]
    found = {
        tier: rate
        for tier in ("local", "remote")
        if (rate := result.run.number(f"traffic.{tier}_bandwidth_bytes_per_s") or 0) > 0
    }
    if len(found) == 2:
        found["both"] = sum(found.values())
    roofs = [
        Series(
            f"{tier}, {words.rate(rate)}",
            ends,
            [rate * end / _GIGA for end in ends],
            DASHED if tier == "both" else LINE,
        )
        for tier, rate in found.items()
    ]
    caption = (
        "A point near a line is held back by that tier's bandwidth. The "
        "processor's peak is not measured, so there is no flat roof."
        if roofs
        else "The tiers' bandwidth is not known, so there are no roofs."
    )
    return Chart(
        "Roofline",
        "",
        caption + note,
        "arithmetic intensity (flop/byte)",
        "speed (Gflop/s)",
        Lines([*roofs, *dots], log_x=True, log_y=True),
    )


def curve(result: Result) -> Chart | None:
    return curves(*_scopes(result.run, "heat.accesses", most=SERIES_MAX - 1))


def curves(scopes: list[tuple[str, Run]], note: str) -> Chart | None:
    lines = [
        Series(
            name,
            [100 * place / (len(shares) - 1) for place in range(len(shares))],
            [100 * share for share in shares],
        )
        for name, scope in scopes
        if len(shares := scope.numbers("heat.curve")) > 1
    ]
    if not lines:
        return None
    return Chart(
        "Bandwidth-capacity curve",
        "",
        "The steeper it starts, the less local memory serves most accesses, if the hot pages are "
        "the local ones. Estimated by sampling." + note,
        "hottest part of the footprint (%)",
        "accesses (% of all)",
        Lines([*lines, Series("even use", [0, 100], [0, 100], DASHED)]),
    )


def prefetching(result: Result) -> Chart | None:
    names = ("accuracy", "coverage", "excess_traffic", "gain")
    keys = {name.replace("_", " "): f"prefetch.{name}" for name in names}
    scopes, note = _scopes(result.run, *keys.values(), most=ROWS_MAX // 2)
    if not scopes:
        return None
    return Chart(
        "Prefetching",
        "",
        "Accuracy is the share of prefetches that were used, and coverage that of the lines they "
        "fetched. Excess traffic and gain are against a run with the prefetchers off." + note,
        "share or change (%)",
        "",
        _bars(scopes, keys),
    )


def access_ratio(result: Result) -> Chart | None:
    scopes, note = _scopes(result.run, "traffic.remote_access_ratio")
    if not scopes:
        return None
    guides = [
        Guide(f"remote share of {name}", 100 * ratio)
        for name in ("capacity", "bandwidth")
        if (ratio := result.run.number(f"traffic.remote_{name}_ratio")) is not None
    ]
    return Chart(
        "Remote access ratio",
        "",
        "Past the line of capacity, the hot data is remote. Past that of bandwidth, the pool is "
        f"the bottleneck. The traffic is {result.run.text('traffic.basis')}." + note,
        "traffic from the remote tier (% of all)",
        "",
        _bars(scopes, {"": "traffic.remote_access_ratio"}),
        guides,
    )


def objects(result: Result) -> Chart | None:
    found, peak = result.run.members("objects"), result.run.number("peak_bytes")
    if not found or not peak:
        return None
    hottest = sorted(found, key=lambda one: -(one.number("access_share") or 0))[: ROWS_MAX - 4]
    tiers = {"local": "local", "remote": "remote", "both": "both tiers"}
    rows = [
        f"{one.text('site')} ({tiers.get(one.text('tier') or '', 'not seen')})" for one in hottest
    ]
    sizes = [_percent((one.number("peak_bytes") or 0) / peak) for one in hottest]
    accesses = [_percent(one.number("access_share")) for one in hottest]
    if any(accesses):
        rows.append("the rest")
        sizes.append(None)
        accesses.append(
            _percent(max(0, 1 - sum(one.number("access_share") or 0 for one in hottest)))
        )
    caption = "By where each was allocated. One with more of the accesses than of the footprint "
    caption += "belongs in local memory."
    if not any(accesses):
        caption = "By where each was allocated. This profile has no accesses to set beside them."
    return Chart(
        "Hot objects" if any(accesses) else "Largest objects",
        "",
        caption + cut_note(len(hottest), len(found), "objects"),
        "share (% of the program's)",
        "",
        Bars(rows, {**({"accesses": accesses} if any(accesses) else {}), "footprint": sizes}),
    )


def _ic_bars(title: str, note: str, rows: list[str], values: list[Value | None]) -> Chart:
    return Chart(
        title,
        "",
        "How many times as long a probe that streams from the pool takes beside it." + note,
        "interference coefficient (ratio)",
        "",
        Bars(rows, {"": values}),
        [Guide("idle link", 1)],
    )


def ic_by_phase(result: Result) -> Chart | None:
    # A phase's coefficient is a plain number, and the run's is an object.
    phases = Run(result.run.path, {"phases": result.run.data.get("phases")})
    scopes, note = _scopes(phases, "ic")
    if not scopes:
        return None
    values: list[Value | None] = [Value(phase.number("ic") or 0) for _, phase in scopes]
    return _ic_bars("Interference coefficient by phase", note, [tag for tag, _ in scopes], values)


def ic_by_run(runs: list[tuple[str, Run]], note: str) -> Chart:
    values: list[Value | None] = [
        Value(run.number("ic.mean") or 0, run.number("ic.low"), run.number("ic.high"))
        for _, run in runs
    ]
    note = " The thin lines span each run's calmest and busiest moments." + note
    return _ic_bars("Interference coefficient", note, [label for label, _ in runs], values)
