# SPDX-License-Identifier: MIT
"""A column of times, as sacct writes them, or as a spreadsheet has written them again."""

from __future__ import annotations

import numpy as np

from tieremu.survey import values
from tieremu.survey.columns import Values
from tieremu.survey.records import Array

# What seconds() gives for a date that there is not, and for one that may be either of two.
NO_DATE, AMBIGUOUS = -1, -2
_YEARS = (1971, 2200)
# Slurm's times for "never" and "not set": 0 and about 2**32, in any zone.
_PLACEHOLDERS = (19691231, 19700101, 21060206, 21060207)


def _unordered(times: Values) -> Array:
    found: Array = (times.kinds > 0) & (times.kinds & values.UNORDERED != 0)
    return found


def _fields(times: Values, which: Array) -> tuple[Array, Array]:
    dates = times.values[which].astype(np.int64) // values.DAY_SPAN
    return dates // 100 % 100, dates % 100


def is_ambiguous(times: Values) -> bool:
    first, second = _fields(times, _unordered(times))
    return bool((first != second).any())


def has_day_first(times: Values) -> bool | None:
    """By the first date that can be read in one way only, if there is one."""
    first, second = _fields(times, _unordered(times))
    telling = np.flatnonzero((first > 12) != (second > 12))
    return bool(first[telling[0]] > 12) if len(telling) else None


def in_24_hours(clock: Array, kinds: Array) -> Array:
    which = np.flatnonzero(
        (kinds > 0) & (kinds & (values.AM | values.PM) != 0) & (clock < 13 * 3600)
    )
    clock[which] = clock[which] % 43200 + 43200 * (kinds[which] & values.PM != 0)
    return clock


def duration(start: Array, elapsed: Array, end: Array, in_minutes: Array) -> Array:
    """For how long it had its nodes. Elapsed leaves out the time for which it was suspended.

    Where the start has lost its seconds the end must too, or each job would overlap the next.
    """
    found = np.array(elapsed)
    found[in_minutes] -= found[in_minutes] % 60
    # Far less than Elapsed means that the clocks were set back.
    found = np.where(end - start > elapsed - 60, end - start, found)
    longest: Array = np.maximum(found, np.minimum(elapsed, 1))
    return longest


def seconds(times: Values, day_first: bool | None) -> Array:
    """Since 1970. sacct names no time zone, so none is used."""
    is_date = times.kinds > 0
    kinds = times.kinds[is_date]
    dates, clock = np.divmod(times.values[is_date].astype(np.int64), values.DAY_SPAN)
    in_doubt = np.zeros(len(dates), bool)
    if (kinds != values.DATE).any():
        unordered, swapped = kinds & values.UNORDERED != 0, dates % 100 - dates // 100 % 100
        in_doubt = unordered & (swapped != 0) & (day_first is None)
        dates += 99 * swapped * (unordered & bool(day_first))
        clock = in_24_hours(clock, kinds)
    dates, places = np.unique(dates, return_inverse=True)
    year, month, day = dates // 10000, dates // 100 % 100, dates % 100
    months = ((year - 1970) * 12 + month - 1).astype("M8[M]")
    days = months.astype("M8[D]") + (day - 1)
    exists = (month >= 1) & (month <= 12) & (days.astype("M8[M]") == months)
    exists &= (year >= _YEARS[0]) & (year <= _YEARS[1])
    found = days.astype(np.int64)[places] * 86400.0 + clock
    found[~exists[places] | (clock > 86400)] = NO_DATE
    found[np.isin(dates, _PLACEHOLDERS)[places]] = np.nan
    found[in_doubt] = AMBIGUOUS
    result = times.values.copy()
    result[is_date] = found
    return result
