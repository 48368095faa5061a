# SPDX-License-Identifier: MIT
"""What the user says of the cluster: its nodes, their memory, and the sizes to try."""

from __future__ import annotations

import argparse
import math
import re
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from tieremu import units
from tieremu.messages import UsageError
from tieremu.report import words

# The key for the partitions that are not named.
OTHERS = ""
LOCAL_MAX = 32


class Local(NamedTuple):
    """The memory that a node would keep: bytes, or a share of what it has."""

    amount: float
    is_share: bool

    def __str__(self) -> str:
        return words.share(self.amount) if self.is_share else words.size(self.amount)


def is_named(partition: str, name: str) -> bool:
    """sacct may have cut the partition's name off."""
    return name == partition or (partition.endswith("+") and name.startswith(partition[:-1]))


class Cluster(NamedTuple):
    memory: dict[str, float]
    nodes: dict[str, float]
    # No two jobs ever shared a node.
    is_exclusive: bool = False
    # Whether MaxRSS takes in page cache. None if the user has not said.
    counts_cache: bool | None = None

    @property
    def memories(self) -> list[float]:
        """Each size once, rising. With none given, a node has no bound."""
        return sorted(set(self.memory.values())) or [math.inf]

    def memory_of(self, partition: str) -> float | None:
        sizes = {size for name, size in self.memory.items() if is_named(partition, name)}
        if len(sizes) > 1:
            return None
        return sizes.pop() if sizes else self.memory.get(OTHERS)

    def groups(self) -> list[tuple[float, float]]:
        """The count and the memory of each kind of node, if --nodes was given."""
        if self.nodes.keys() == {OTHERS} and len(set(self.memory.values())) > 1:
            raise UsageError("the nodes differ in memory; give --nodes as PARTITION=N for each")
        only = next(iter(self.memory.values()), None) if self.nodes.keys() == {OTHERS} else None
        groups = []
        for name, count in self.nodes.items():
            if not (memory := self.memory_of(name) or only):
                raise UsageError(f"--nodes {name or int(count)} has no size; add --node-memory")
            groups.append((count, memory))
        return groups


def _size(text: str) -> float:
    with suppress(ValueError):
        if size := units.size(text.strip()):
            return float(size)
    raise argparse.ArgumentTypeError(f"'{text}' is not a size such as 256G")


def _items(text: str) -> list[str]:
    try:
        units.refuse_decimal_comma(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error
    return text.split(",")


def _local(text: str) -> Local:
    if not text.endswith("%"):
        return Local(_size(text), False)
    with suppress(ValueError):
        if percent := units.percent(text):
            return Local(percent / 100, True)
    raise argparse.ArgumentTypeError(f"'{text}' is not above 0% and at most 100%")


def count(text: str) -> float:
    if not re.fullmatch(r"[1-9][0-9]{0,8}", text.strip()):
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def _by_partition(parse: Callable[[str], float]) -> Callable[[str], list[tuple[str, float]]]:
    def pairs(text: str) -> list[tuple[str, float]]:
        items = (item.rpartition("=") for item in _items(text))
        return [(name.strip(), parse(value)) for name, _, value in items]

    return pairs


memories, counts = _by_partition(_size), _by_partition(count)


def once_each(pairs: list[tuple[str, float]] | None, flag: str) -> dict[str, float]:
    found: dict[str, float] = {}
    for name, value in pairs or []:
        if found.setdefault(name, value) != value:
            which = name or "the partitions that it does not name"
            raise UsageError(f"{flag} has two values for {which}; give one")
    return found


def locals_(text: str) -> list[Local]:
    found = [_local(item) for item in _items(text)]
    if len(found) > LOCAL_MAX:
        raise argparse.ArgumentTypeError(f"at most {LOCAL_MAX} sizes")
    return found
