# SPDX-License-Identifier: MIT
"""--find-local: a bisection of the local share. It is worked out anew from the finished runs."""

from __future__ import annotations

import math

from tieremu.study.ledger import Ledger
from tieremu.study.plan import Block, Search
from tieremu.study.probes import NoAnswer, NotEmulated, Probe, compare
from tieremu.study.records import BASELINE, SEARCH, SEARCH_STEPS, Found
from tieremu.study.settings import PAGED
from tieremu.units import MIN_PAGED_BYTES


def _note_bounds(found: Found, tried: dict[int, Probe], answer: int, limit: float) -> None:
    over, under = [], []
    for place, (ratio, error) in tried.items():
        if ratio and ratio.may_be(limit, error):
            found.within_calibration_error = True
        if ratio and (ratio.low is None or ratio.high is None):
            continue
        if not ratio or (ratio.low or 0) > limit:
            over.append(place / SEARCH_STEPS)
        elif (ratio.high or 0) < limit:
            under.append(place / SEARCH_STEPS)
        elif place in (answer - 1, answer):
            found.within_noise = True
    found.share_low, found.share_high = max(over, default=None), min(under, default=None)


def advance(ledger: Ledger, search: Search) -> list[Block] | Found:
    """Returns the blocks to make next, or the answer."""
    plan, point = ledger.plan, search.point
    limit = 1 + (plan.settings.find_local_percent or 0) / 100
    found = Found(point.param, point.mode, point.latency, point.loi, None, variant=point.variant)
    footprint = ledger.footprint(point.param)
    if not footprint:
        found.reason = "its footprint could not be measured"
        return found

    tried: dict[int, Probe] = {}
    least = MIN_PAGED_BYTES if point.mode == PAGED else 0
    low, high = min(math.ceil(least * SEARCH_STEPS / footprint), SEARCH_STEPS) - 1, SEARCH_STEPS
    while high - low > 1:
        place = (low + high) // 2
        blocks = plan.probe(search, place)
        if left := [block for block in blocks if ledger.needed(block)]:
            return left
        try:
            tried[place] = compare(ledger, ledger.pairs(blocks, SEARCH, BASELINE))
        except NoAnswer as cause:
            found.reason, found.latency_emulated = str(cause), not isinstance(cause, NotEmulated)
            _note_bounds(found, tried, high, limit)
            return found
        ratio = tried[place].slowdown
        low, high = (low, place) if ratio and ratio.value <= limit else (place, high)

    found.local_share = high / SEARCH_STEPS
    found.local_bytes = round(footprint * high / SEARCH_STEPS)
    if high in tried and (best := tried[high].slowdown):
        found.slowdown, found.slowdown_low, found.slowdown_high = best[:3]
    if low in tried and not tried[low].slowdown:
        found.reason = "the runs with less local memory failed"
    elif low >= 0 and low not in tried:
        found.reason = "paged mode takes no smaller cap"
    _note_bounds(found, tried, high, limit)
    return found
