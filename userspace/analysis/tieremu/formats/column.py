# SPDX-License-Identifier: MIT
"""A long list of numbers, in eight bytes each."""

from __future__ import annotations

import math
from array import array
from collections.abc import Iterator


def _unpacked(number: float) -> float | None:
    return int(number) if number.is_integer() else None if math.isnan(number) else number


class Column:
    """A member may be None. Whole numbers come back as int, and are exact up to 2^53."""

    def __init__(self, length: int = 0, fill: float = 0) -> None:
        self._numbers = array("d", [fill]) * length

    def append(self, number: float | None) -> None:
        self._numbers.append(math.nan if number is None else number)

    def __len__(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Iterator[float | None]:
        return map(_unpacked, self._numbers)

    def __getitem__(self, index: int) -> float | None:
        return _unpacked(self._numbers[index])

    def __setitem__(self, index: int, number: float | None) -> None:
        self._numbers[index] = math.nan if number is None else number
