# SPDX-License-Identifier: MIT
"""The sentences and tables that the terminal and the page share. None quotes the files."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from tieremu.report import words
from tieremu.report.tables import Table, table_of
from tieremu.report.words import UNKNOWN
from tieremu.survey.findings import Findings
from tieremu.survey.slowdown import Slowdown
from tieremu.survey.use import REASONS, Spread

_Show = Callable[[float], str]


def _share(fraction: float | None) -> str:
    return UNKNOWN if fraction is None else words.share(fraction)


def times(ratio: float | None) -> str:
    return UNKNOWN if ratio is None else f"{ratio:.3g}x"


def _signed_size(amount: float | None) -> str:
    return UNKNOWN if amount is None else "-" * (amount < 0) + words.size(abs(amount))


def _between(low: float | None, high: float | None) -> str:
    return " to ".join(dict.fromkeys(map(_signed_size, (low, high))))


def use_sentences(found: Findings) -> Iterator[str]:
    if found.jobs:
        hours = f" in {found.node_hours:,.1f} node-hours" if found.node_hours else ""
        yield f"Jobs: {found.jobs:,}{hours}, of which {found.judged:,} can be judged."
    if found.oom_jobs is not None:
        rate = words.figure(1e4 * found.oom_jobs / found.jobs)
        lost = found.oom_share_of_node_hours
        by_hours = f", with {words.share(lost)} of the node-hours" if lost else ""
        yield f"Out of memory: {found.oom_jobs:,}, or {rate} in 10,000 jobs{by_hours}."
    if peak := found.inputs.ledger.peak_rss:
        cache = ", page cache included" * bool(found.counts_cache)
        yield f"The largest task held {words.size(peak)}{cache}."
    spread, show = (
        (found.utilisation, words.share) if found.utilisation else (found.need, words.size)
    )
    if spread:
        yield (
            f"Half of the jobs use at most {show(spread.median)} of a node's memory, and nine in "
            f"ten at most {show(spread.p90)}."
        )
    if found.median_share_of_request is not None:
        yield f"The median job uses {words.share(found.median_share_of_request)} of its request."
    if system := found.system:
        basis = (
            "By LDMS" if system.basis == "ldms" else "If each judged step held its peak throughout"
        )
        yield (
            f"{basis}, {100 * system.utilisation:.2f}% of the system's memory is in use (Eq. 3). "
            f"Nine hours in ten are at or below {words.share(np.quantile(system.hourly, 0.9))}, "
            f"and the fullest is at {words.share(system.hourly.max())}."
        )


def _slowdown_sentence(slowdowns: list[Slowdown]) -> str:
    lows = [one.of_all_low for one in slowdowns if one.of_all_low is not None]
    highs = [one.of_all_high for one in slowdowns if one.of_all_high is not None]
    if len(highs) < len(slowdowns):
        return (
            "How much longer they take is not known: the study has no interval for the figures "
            "in the table. One with --repeat 5 would."
        )
    span = " to ".join(dict.fromkeys((times(min(lows)), times(max(highs)))))
    return f"If all behave as the studied program does, they take {span} as long."


def pool_sentences(found: Findings) -> Iterator[str]:
    sized = [option for option in found.options if option.saved_bytes is not None]
    if not sized or not (installed := found.installed_bytes):
        yield (
            "To say what a pool saves takes --node-memory, jobs with times, nodes and MaxRSS, and "
            "one of NodeList, --nodes and --exclusive."
        )
        return
    best = max(sized, key=lambda option: option.saved_bytes or 0)
    if not best.saved_bytes or best.saved_bytes < 0:
        may_save = any((option.saved_bytes_high or 0) > 0 for option in sized)
        yield (
            "No size that was tried is sure to save DRAM."
            if may_save
            else "No size that was tried saves DRAM: the large jobs run at the same time."
        )
        return
    is_exact = best.pool_bytes == best.pool_bytes_low
    yield (
        f"Of the sizes tried, {best.local} of local memory saves the most: "
        f"{'' if is_exact else 'at least '}"
        f"{words.size(best.saved_bytes)}, or {words.share(best.saved_bytes / installed)} of "
        f"{words.size(installed)}. Then {words.share(best.share_of_jobs)} of the jobs fit, and "
        f"the pool must hold {_between(best.pool_bytes_low, best.pool_bytes)}."
    )
    if best.slowdowns:
        yield _slowdown_sentence(best.slowdowns)
    yield "This takes each step to hold its peak on all of its nodes, for all of its time."


def bins(spread: Spread, show: _Show) -> list[str]:
    edges = [show(edge) for edge in spread.edges]
    between = (f"{low} to {high}" for low, high in zip(edges, edges[1:]))
    return [f"up to {edges[0]}", *between, f"over {edges[-1]}"]


def spreads(found: Findings) -> Iterator[tuple[str, Spread, _Show]]:
    if found.utilisation:
        yield "Share of a node's memory in use (Eq. 1)", found.utilisation, words.share
    elif found.need:
        yield "Memory in use on a node (Eq. 1)", found.need, words.size
    if found.imbalance:
        yield "Imbalance: the largest task over the mean (Eq. 2)", found.imbalance, times


def _spread_table(title: str, spread: Spread, show: _Show) -> Iterator[Table]:
    by_hours, mean = spread.share_of_node_hours, spread.mean_by_node_hours
    rows = [
        {
            "Range": name,
            "Jobs": words.share(spread.share_of_jobs[place]),
            "Node-hours": _share(by_hours[place] if by_hours else None),
        }
        for place, name in enumerate(bins(spread, show))
    ]
    means = {"Jobs": show(spread.mean), "Node-hours": UNKNOWN if mean is None else show(mean)}
    return table_of(title, [*rows, {"Range": "the mean", **means}], f"Jobs: {spread.jobs:,}.")


def _options(found: Findings) -> Iterator[Table]:
    installed = found.installed_bytes
    rows = [
        {
            "Local memory": str(option.local),
            "Jobs that fit": words.share(option.share_of_jobs),
            "Node-hours that fit": _share(option.share_of_node_hours),
            "Pool": _between(option.pool_bytes_low, option.pool_bytes),
            "DRAM saved": _between(saved := option.saved_bytes, option.saved_bytes_high),
            "Of all DRAM": _share(saved / installed if installed and saved is not None else None),
        }
        for option in found.options
    ]
    yield from table_of(
        "Local memory and the pool",
        rows,
        "The pool is the most that the nodes hold beyond their local memory at one time. "
        "The DRAM saved is what the nodes give up, less the pool.",
    )
    rows = [
        {
            "Local memory": str(option.local),
            "Study": slowdown.setting,
            "All jobs": times(slowdown.of_all),
            "Jobs in the pool": times(slowdown.of_pooled),
            "Beyond the study": _share(slowdown.share_beyond_study or None),
        }
        for option in found.options
        for slowdown in option.slowdowns
    ]
    yield from table_of(
        "Expected slowdown",
        rows,
        "Each job gets the study's slowdown at its own local share, and counts by its node-hours "
        "if those are known. Below the study's least share it gets that one's, which is too kind.",
    )


def tables(found: Findings) -> Iterator[Table]:
    yield from _options(found)
    for spread in spreads(found):
        yield from _spread_table(*spread)
    rows = [{"Jobs": f"{count:,}", "Why": REASONS[name]} for name, count in found.unjudged.items()]
    yield from table_of("Not judged", rows)
