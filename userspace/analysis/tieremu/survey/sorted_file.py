# SPDX-License-Identifier: MIT
"""Sorts more records than fit in memory: in runs, which go to a temporary file."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from typing import IO, Generic, NamedTuple

import numpy as np

from tieremu.messages import Failure
from tieremu.survey.records import Array, R, joined

# Records in a run, and in a batch that is read back.
RUN, BATCH = 1 << 18, 1 << 17
# One key of so many stays in memory, to find the others by.
STRIDE = 1 << 9


class _Run(NamedTuple):
    length: int
    samples: Array
    # Where each field starts in the file, and its type.
    fields: dict[str, tuple[int, np.dtype[np.generic]]]


class SortedFile(Generic[R]):
    """Records of one key stay in the order in which they came. Several may share a file."""

    def __init__(self, file: IO[bytes], key: str) -> None:
        self._file, self._key = file, key
        self._runs: list[_Run] = []
        self._pending: list[R] = []
        self._waiting = self.length = 0

    def add(self, records: R) -> None:
        self._pending.append(records)
        self._waiting += len(records)
        self.length += len(records)
        if self._waiting >= RUN:
            self._write()

    def _write(self) -> None:
        records, fields = joined(self._pending), {}
        self._none = records.pick(np.arange(0))
        self._pending, self._waiting = [], 0
        keys = getattr(records, self._key)
        order = np.argsort(keys, kind="stable")
        try:
            for name, column in vars(records).items():
                fields[name] = (self._file.seek(0, 2), column.dtype)
                self._file.write(column.take(order).data)
            self._file.flush()
        except OSError as error:
            raise Failure(
                f"cannot sort the jobs in {tempfile.gettempdir()}: {error.strerror}; set TMPDIR to "
                "a folder with as much room as the records take unpacked"
            ) from error
        self._runs.append(_Run(len(order), keys[order[::STRIDE]], fields))

    def samples(self) -> list[Array]:
        """Ends the adding."""
        if self._pending:
            self._write()
        return [run.samples for run in self._runs]

    def _read(self, run: _Run, name: str, first: int, end: int) -> Array:
        offset, dtype = run.fields[name]
        self._file.seek(offset + first * dtype.itemsize)
        return np.frombuffer(self._file.read((end - first) * dtype.itemsize), dtype)

    def between(self, low: int, high: int) -> R:
        """In order, with `low` and without `high`."""
        parts = [self._none]
        for run in self._runs:
            before, after = run.samples.searchsorted([low, high]).tolist()
            first, end = max(before - 1, 0) * STRIDE, min(after * STRIDE, run.length)
            first, end = first + self._read(run, self._key, first, end).searchsorted([low, high])
            if first < end:
                fields = {name: self._read(run, name, first, end) for name in run.fields}
                parts.append(type(self._none)(**fields))
        records = joined(parts)
        return records.pick(np.argsort(getattr(records, self._key), kind="stable"))


def ranges(*samples: Array) -> Iterator[tuple[int, int]]:
    """Of keys. Each has about a batch of the sampled records, or more if they share a key."""
    bounds = np.unique(np.sort(np.concatenate(samples))[:: BATCH // STRIDE]).tolist()
    return zip(bounds, [*bounds[1:], np.iinfo(np.int64).max])
