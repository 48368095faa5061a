# SPDX-License-Identifier: MIT
"""Figures over a whole capture."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from tieremu.link.capture import Capture
from tieremu.link.interval import IN, OUT, Key


def _mean_and_peak(
    key: Key, name: str, rates: Iterable[tuple[float, float | None]]
) -> dict[Key, float | None]:
    """Weighs by length. The first row of pcm-memory has none, and counts as an average one."""
    peak = None
    amount = time_s = untimed_rates = 0.0
    timed = untimed = 0
    for rate, length_s in rates:
        peak = max(rate, peak or 0)
        if length_s:
            amount, time_s, timed = amount + rate * length_s, time_s + length_s, timed + 1
        else:
            untimed_rates, untimed = untimed_rates + rate, untimed + 1
    usual_s = time_s / timed if timed else 1
    whole_s = time_s + untimed * usual_s
    mean = (amount + untimed_rates * usual_s) / whole_s if whole_s else None
    return {key._replace(name=f"mean_{name}"): mean, key._replace(name=f"peak_{name}"): peak}


def totals(capture: Capture) -> dict[Key, float | None]:
    """Sums amounts over the intervals that have them. Rates get a mean and a peak instead."""
    result: dict[Key, float | None] = {}
    for key in capture.figures():
        is_figure = key.event_unit is None
        if is_figure and key.name.endswith("_per_s"):
            result.update(_mean_and_peak(key, key.name, capture.samples(key)))
            continue
        is_held = any(capture.samples(key))
        result[key] = sum(value for value, _ in capture.samples(key)) if is_held else None
        if is_figure and key.name in (IN, OUT) and is_held:
            rates = ((value / length, length) for value, length in capture.samples(key) if length)
            result.update(_mean_and_peak(key, f"{key.name}_per_s", rates))
    return result


def links_per_socket(figures: dict[Key, float | None]) -> int | None:
    links: dict[int | None, set[int | None]] = defaultdict(set)
    for key in figures:
        if key.part == "link":
            links[key.socket].add(key.part_id)
    return max(map(len, links.values()), default=None)
