# SPDX-License-Identifier: MIT
"""The recorder's CSV files, read as a stream: those of a long run do not fit in memory."""

from __future__ import annotations

import math
from collections.abc import Iterator

from tieremu.formats.lines import Lines, decoded
from tieremu.formats.text import column_name, parse_number
from tieremu.messages import Failure
from tieremu.result_folder import find_timeline

# More than a figure has pixels across.
POINTS_MAX = 600
# These start below 1000, so their first mark is the decimal one. All other columns are whole.
_FRACTIONS = ("time_s", "ic", "loi")


def _damaged(number: int) -> Failure:
    return Failure(f"line {number} is damaged; give the file as it was written")


def _number(cell: str, mark: str | None) -> float:
    if not cell:
        return math.nan
    if cell.isdecimal():
        value: float | None = float(cell)
    else:
        value = int(cell, 16) if cell.startswith(("0x", "0X")) else parse_number(cell, mark)
    if value is None or value > 2**64:
        raise ValueError(cell)
    return float(value)


def _rows(lines: Lines, names: tuple[str, ...]) -> Iterator[list[float]]:
    first = next(iter(lines), None)
    if not first or not first.ended:
        return
    if not (table := find_timeline(lines)):
        raise _damaged(first.number)
    places = {name: place for place, name in enumerate(table.names)}
    columns = [(places.get(column_name(name), -1), name in _FRACTIONS) for name in names]
    fractions = [places[name] for name in map(column_name, _FRACTIONS) if name in places]
    mark = None
    for line, cells in table.rows():
        mark = mark or next((char for at in fractions for char in cells[at] if char in ".,"), None)
        if not cells[columns[0][0]]:
            raise _damaged(line.number)
        cells.append("")
        try:
            yield [_number(cells[at], mark if is_fraction else None) for at, is_fraction in columns]
        except ValueError as error:
            raise _damaged(line.number) from error


def rows(path: str, *names: str) -> Iterator[list[float]]:
    """Yields time_s and these columns. An empty cell, or a column that it lacks, is NaN."""
    try:
        with open(path, "rb") as raw, decoded(raw) as file:
            yield from _rows(Lines(file), ("time_s", *names))
    except Failure as failure:
        raise Failure(f"{path}: {failure}") from failure
    except FileNotFoundError:
        return
    except OSError as error:
        raise Failure(f"{path}: {error.strerror}; name a folder that you can read") from error


def thinned(source: Iterator[list[float]], keep_peaks: bool = False) -> list[list[float]]:
    """Returns columns of at most POINTS_MAX rows, evenly spaced, or nothing for no rows.

    Of each stretch it keeps the last row, which loses nothing of a running total, or else the row
    with the greatest sum.
    """

    def pick(early: list[float], late: list[float]) -> list[float]:
        return early if keep_peaks and sum(early[1:]) > sum(late[1:]) else late

    kept: list[list[float]] = []
    stride = 1
    for count, row in enumerate(source):
        if count == stride * POINTS_MAX:
            kept, stride = list(map(pick, kept[::2], kept[1::2])), 2 * stride
        if count % stride:
            kept[-1] = pick(kept[-1], row)
        else:
            kept.append(row)
    return [list(column) for column in zip(*kept)]


def rates(times: list[float], totals: list[float]) -> tuple[list[float], list[float]]:
    """From a running total: the end of each interval, and the rate within it."""
    ends, found, start, before = [], [], 0.0, 0.0
    for time, total in zip(times, totals):
        if time > start and not math.isnan(total):
            ends.append(time)
            found.append(max(total - before, 0) / (time - start))
            start, before = time, total
    return ends, found
