# SPDX-License-Identifier: MIT
"""The figures of one interval, and their sums."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple


class Key(NamedTuple):
    """A quantity at a place: the system, a socket, or a part (link, port, channel or cpu)."""

    name: str
    socket: int | None = None
    part: str = ""
    part_id: int | None = None
    # Set for perf events alone, whose names are the file's and carry no unit.
    event_unit: str | None = None

    @property
    def scope(self) -> str:
        return self.part or ("system" if self.socket is None else "socket")


IN = "in_bytes"
OUT = "out_bytes"
LOCAL = "local_accesses"
REMOTE = "remote_accesses"


@dataclass
class Interval:
    # None is a value that the tool should have had here and did not.
    values: dict[Key, float | None] = field(default_factory=dict)
    # The clock and the time since the start, both at the end of the interval.
    time: str | None = None
    elapsed_s: float | None = None
    length_s: float | None = None
    reason: str = "the file has no count here"


def whole_sum(values: Iterable[float | None]) -> float | None:
    """A sum with a missing term is missing: the rest would pass for the whole."""
    total: float = 0
    for value in values:
        if value is None:
            return None
        total += value
    return total


@lru_cache(maxsize=16)
def _sums(keys: tuple[Key, ...]) -> dict[Key, list[Key]]:
    """Returns the terms of each sum that is not among the keys, the sockets' first."""
    sums: dict[Key, list[Key]] = {}
    for scopes in (("link", "port"), ("socket",)):
        for key in (*keys, *sums):
            is_link = key.name in (IN, OUT) or key.name.startswith("cxl_")
            if is_link and key.event_unit is None and key.scope in scopes:
                sums.setdefault(Key(key.name, key.socket if key.part else None), []).append(key)
        sums = {key: terms for key, terms in sums.items() if key not in keys}
    return sums


def add_sums(values: dict[Key, float | None]) -> None:
    """Adds the socket's and the system's link and CXL traffic, where the file gave only parts."""
    for key, terms in _sums(tuple(values)).items():
        values[key] = whole_sum(map(values.__getitem__, terms))
