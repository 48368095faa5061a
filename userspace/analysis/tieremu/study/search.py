# SPDX-License-Identifier: MIT
"""Either kind of search."""

from __future__ import annotations

from tieremu.study import interleave_search, local_search
from tieremu.study.ledger import Ledger
from tieremu.study.plan import Block, Search
from tieremu.study.records import INTERLEAVE, BestRatio, Found


def advance(ledger: Ledger, search: Search) -> list[Block] | Found | BestRatio:
    """Returns the blocks to make next, or the answer."""
    if search.point.role == INTERLEAVE:
        return interleave_search.advance(ledger, search)
    return local_search.advance(ledger, search)
