# SPDX-License-Identifier: MIT
"""Reads a column of cells at once, without a step of Python for each.

A column has few shapes, such as 1111111K or 11:11:11, and a cell's value is a weighted sum of its
digits. The weights of a shape are found by trying it on the function that reads one cell.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tieremu.survey.records import Array
from tieremu.survey.values import Unreadable

Parse = Callable[[str], "float | None"]

# Cells are hashed so many bytes at a time, so a column's width is a multiple of it.
WORD = 8
# The most of a cell that is read.
WIDTH_MAX = 256
BAD = -1
# Stands for a delimiter within a quoted cell.
QUOTED_COMMA = "\x1f"

_MIXERS = np.random.default_rng(0).integers(1 << 63, size=WIDTH_MAX // WORD + 1, dtype=np.uint64)
_MIXERS |= np.uint64(1)


def text_of(cell: str) -> str:
    """Takes it bytewise."""
    text = cell.encode("latin-1").decode(errors="replace")
    return text.replace(QUOTED_COMMA, ",").strip('\0 \t"')


def _hashes(words: Array) -> Array:
    """Trailing words of zeros change nothing, so a cell hashes alike in every block."""
    total = np.zeros(len(words), np.uint64)
    for word, mixer in zip(words.T, _MIXERS[1:]):
        mixed = word * mixer
        mixed ^= mixed >> np.uint64(32)
        mixed *= _MIXERS[0]
        total += mixed
    return total


class Values(NamedTuple):
    # NaN where nothing was recorded, or where the cell is bad.
    values: Array
    # BAD, or what the column's `kind` says.
    kinds: Array


class Column:
    def __init__(
        self,
        parse: Parse,
        kind: Callable[[str], int] = lambda _: 0,
        *,
        width: int = 64,
        digits: bool = True,
        whole: bool = False,
    ) -> None:
        """Without `digits`, each text is a shape of its own. `whole` keeps all 63 bits.

        The cells of a column of `width` 0 are texts of any length, which its owner reads itself.
        """
        self.parse, self._kind, self.width, self._digits = parse, kind, width, digits
        self._nothing = 0 if whole else np.nan
        # A row for each shape, in the order of their hashes. Nothing has the last hash.
        self._hashes = np.array([2**64 - 1], np.uint64)
        self._kinds = np.array([BAD], np.int8)
        self._bases = np.array([self._nothing], np.int64 if whole else np.float64)
        self._weights = np.zeros((1, width if digits else 0), self._bases.dtype)

    def problem(self, text: str) -> str | None:
        try:
            self.parse(text)
        except Unreadable as unreadable:
            return str(unreadable)
        return None

    def _learn(self, shape: str) -> tuple[int, float, list[float]]:
        weights: list[float] = [0] * self._weights.shape[1]
        ones = shape.replace("0", "1") if self._digits else shape
        if self.problem(text_of(ones)):
            return BAD, self._nothing, weights
        base = self.parse(text_of(ones))
        if base is None:
            return 0, self._nothing, weights
        for place in range(min(len(weights), len(ones))):
            if ones[place] == "1":
                other = self.parse(text_of(ones[:place] + "2" + ones[place + 1 :]))
                weights[place] = (other or 0) - base
        return self._kind(text_of(ones)), base - sum(weights), weights

    def _places(self, shapes: Array) -> Array:
        hashes = _hashes(shapes)
        places = self._hashes.searchsorted(hashes)
        unknown = np.flatnonzero(self._hashes.take(places) != hashes)
        if not len(unknown):
            return places
        new, first = np.unique(hashes[unknown], return_index=True)
        texts = (shapes[row].tobytes().decode("latin-1") for row in unknown[first])
        kinds, bases, weights = zip(*map(self._learn, texts))
        before = self._hashes.searchsorted(new)
        self._hashes = np.insert(self._hashes, before, new)
        self._kinds = np.insert(self._kinds, before, kinds)
        self._bases = np.insert(self._bases, before, bases)
        self._weights = np.insert(self._weights, before, weights, axis=0)
        return self._hashes.searchsorted(hashes)

    def read(self, cells: Array) -> Values:
        words = cells.view("<u8").reshape(-1, cells.itemsize // WORD)
        if not self._digits:
            places = self._places(words)
            return Values(self._bases.take(places), self._kinds.take(places))
        letters = words.view(np.uint8)
        digits = letters - np.uint8(ord("0"))
        digits *= digits < 10
        places = self._places((letters - digits).view("<u8"))
        weights = np.ascontiguousarray(self._weights[:, : digits.shape[1]]).take(places, axis=0)
        sums = np.einsum("ij,ij->i", weights, digits.astype(weights.dtype))
        return Values(sums + self._bases.take(places), self._kinds.take(places))
