# SPDX-License-Identifier: MIT
"""Slurm's lists of nodes, such as n[01-04,09],gpu1. Each list and each node gets a number."""

from __future__ import annotations

import re
from array import array
from functools import lru_cache
from itertools import product
from math import prod

import numpy as np

from tieremu.survey.records import Array
from tieremu.survey.values import Unreadable

NO_LIST = -1
# So many lists are remembered. One that comes again after that gets another number.
LISTS_KNOWN = 1 << 17
_NODES_MAX = 1 << 20
_RANGES = r"\[\d{1,9}(?:-\d{1,9})?(?:,\d{1,9}(?:-\d{1,9})?)*\]"
_PATTERN = re.compile(rf"(?:[\w.-]|{_RANGES})+", re.ASCII)
_NONE = re.compile(r"|none(.assigned)?|\(null\)|unknown|n/a|.*\+", re.IGNORECASE)
_NO_LIST = "is not a list of nodes such as n[01-04]; give the file as it was written"


def _bounds(ranges: str) -> list[tuple[str, int, int]]:
    ends = (one.partition("-") for one in ranges.split(","))
    return [(low, int(low), int(high or low) + 1) for low, _, high in ends]


def patterns(text: str) -> list[str]:
    """None for a job that got no nodes, or a list that sacct has cut off."""
    if _NONE.fullmatch(text):
        return []
    found = _PATTERN.findall(text)
    bounds = [list(map(_bounds, re.findall(r"\[(.*?)\]", one))) for one in found]
    count = sum(prod(sum(high - low for _, low, high in each) for each in one) for one in bounds)
    is_rising = all(low < high for one in bounds for each in one for _, low, high in each)
    if ",".join(found) != text or not is_rising or count > _NODES_MAX:
        raise Unreadable(_NO_LIST)
    return found


class Hosts:
    def __init__(self) -> None:
        self._nodes: dict[str, int] = {}
        self._lists: dict[str, int] = {}
        self._members, self._starts = array("i"), array("q", [0])
        self._range = lru_cache(1 << 16)(self._numbered)

    def __len__(self) -> int:
        return len(self._nodes)

    def _numbered(self, before: str, low: str, end: int, after: str) -> array[int]:
        names = (f"{before}{n:0{len(low)}}{after}" for n in range(int(low), end))
        return array("i", (self._nodes.setdefault(name, len(self._nodes)) for name in names))

    def _add(self, pattern: str) -> None:
        *head, after = re.split(r"[\[\]]", pattern.lower())
        if not head:
            self._members.append(self._nodes.setdefault(after, len(self._nodes)))
            return
        choices = [
            [f"{n:0{len(text)}}" for text, low, end in _bounds(part) for n in range(low, end)]
            if place % 2
            else [part]
            for place, part in enumerate(head[:-1])
        ]
        for before, (text, _, end) in product(product(*choices), _bounds(head[-1])):
            self._members.extend(self._range("".join(before), text, end, after))

    def number(self, text: str) -> int:
        if (known := self._lists.get(text)) is None:
            found = patterns(text)
            if len(self._lists) > LISTS_KNOWN:
                self._lists.clear()
            known = self._lists[text] = len(self._starts) - 1 if found else NO_LIST
            for pattern in found:
                self._add(pattern)
            self._starts.extend([len(self._members)] if found else [])
        return known

    @property
    def members(self) -> Array:
        """The nodes of all the lists, joined."""
        return np.frombuffer(self._members, np.int32)

    def places(self, lists: Array) -> tuple[Array, Array]:
        """Where each starts among the members, and its length."""
        starts = np.frombuffer(self._starts, np.int64)
        return starts[lists], starts[lists + 1] - starts[lists]
