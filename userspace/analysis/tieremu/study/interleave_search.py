# SPDX-License-Identifier: MIT
"""--find-interleave: a Fibonacci search of the remote share, made anew from the finished runs.

The best of several noisy figures flatters itself, so that ratio is measured again, beside first
touch, and only those runs say what it gains.
"""

from __future__ import annotations

import math

from tieremu.study import probes
from tieremu.study.ledger import Ledger
from tieremu.study.plan import RATIO_STEPS, Block, Search, ratio_at
from tieremu.study.records import BASELINE, INTERLEAVE, BestRatio

# The two Fibonacci numbers whose sum is the first that spans the places, with one past each end.
_SHORT, _LONG = 13, 21


class _Unfinished(Exception):
    def __init__(self, blocks: list[Block]) -> None:
        self.blocks = blocks


def _finished(ledger: Ledger, blocks: list[Block]) -> list[Block]:
    if left := [block for block in blocks if ledger.needed(block)]:
        raise _Unfinished(left)
    return blocks


def _slowdown(ledger: Ledger, search: Search, place: int) -> float:
    if place >= RATIO_STEPS:
        return math.inf
    blocks = _finished(ledger, ledger.plan.ratio_probe(search, place))
    found = probes.compare(ledger, ledger.pairs(blocks, INTERLEAVE, BASELINE)).slowdown
    return found.value if found else math.inf


def _best_place(ledger: Ledger, search: Search) -> int:
    """A tie goes to the one with less remote memory."""
    low, short, long = -1, _SHORT, _LONG
    while short < long:
        if _slowdown(ledger, search, low + short) > _slowdown(ledger, search, low + long):
            low += short
        short, long = long - short, short
    if _slowdown(ledger, search, low + 1) == math.inf:
        raise probes.NoAnswer("the program failed at every ratio that was tried")
    return low + 1


def advance(ledger: Ledger, search: Search) -> list[Block] | BestRatio:
    """Returns the blocks to make next, or the answer."""
    point = search.point
    best = BestRatio(point.param, point.variant, point.local, point.latency, point.loi)
    try:
        if not ledger.footprint(point.param):
            raise probes.NoAnswer("its footprint could not be measured")
        if not (place := _best_place(ledger, search)):
            return best
        blocks = _finished(ledger, ledger.plan.ratio_check(search, place))
        if not (gain := probes.compare(ledger, ledger.variant_pairs(blocks)).slowdown):
            raise probes.NoAnswer(f"the program failed at {ratio_at(place)}, which seemed best")
        best.ratio = ratio_at(place)
        best.time_ratio, best.time_ratio_low, best.time_ratio_high = gain[:3]
    except _Unfinished as unfinished:
        return unfinished.blocks
    except probes.NoAnswer as cause:
        best.reason = str(cause)
    return best
