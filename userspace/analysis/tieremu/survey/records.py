# SPDX-License-Identifier: MIT
"""Many records of one kind, as an array for each field."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
R = TypeVar("R", bound="Records")


class Records:
    """The base of dataclasses whose fields are arrays of one length."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def pick(self: R, which: Array | slice) -> R:
        return type(self)(**{name: column[which] for name, column in vars(self).items()})


def joined(parts: Sequence[R]) -> R:
    names = vars(parts[0])
    return type(parts[0])(
        **{name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
    )


def spans(starts: Array, counts: Array) -> Array:
    """The numbers from each start on, so many of each, joined."""
    numbers: Array = np.arange(counts.sum()) + np.repeat(starts - counts.cumsum() + counts, counts)
    return numbers


def changes(column: Array) -> Array:
    """Whether each value differs from the one before. The first does."""
    found = np.ones(len(column), bool)
    np.not_equal(column[1:], column[:-1], out=found[1:])
    return found
