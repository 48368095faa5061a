# SPDX-License-Identifier: MIT
"""The CSV of LDMS's meminfo sampler: a row for each node and each time."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from tieremu.formats.text import column_name
from tieremu.survey import values
from tieremu.survey.columns import Column
from tieremu.survey.header import Header
from tieremu.survey.source import Source
from tieremu.survey.table import Table

HOUR = 3600


@dataclass
class Samples:
    count: int = 0
    # Sums, by the hour since 1970.
    used: defaultdict[int, float] = field(default_factory=lambda: defaultdict(float))
    total: defaultdict[int, float] = field(default_factory=lambda: defaultdict(float))


def is_ldms(header: Header) -> bool:
    return "memtotal" in header.names or "memfree" in header.names


def _epoch(text: str) -> float | None:
    if values.time_kind(text) != values.EPOCH:
        raise values.Unreadable("is not in seconds since 1970; give the file as LDMS wrote it")
    return values.time(text)


def _epoch_ms(text: str) -> float | None:
    if text and not re.fullmatch(r"\d{12,13}", text, re.ASCII):
        raise values.Unreadable("is not in ms since 1970; give the file as LDMS wrote it")
    return int(text[:-3]) if text else None


def read(source: Source, header: Header, samples: Samples) -> None:
    number = Column(values.number)
    clocks = {"Time": _epoch, "Timestamp": _epoch, "Time_msec": _epoch_ms}
    clock = next((name for name in clocks if column_name(name) in header.names), "Time")
    columns = {clock: Column(clocks[clock]), "MemTotal": number, "MemFree": number}
    for name in columns:
        if column_name(name) not in header.names:
            raise source.refusal(header.line or 1, f"no {name} column; give LDMS's meminfo CSV")
    table = Table(source, header, columns)
    for block in table.blocks():
        rows, times = table.keys(block)
        total, free = (table.read(block, name, rows) for name in ("MemTotal", "MemFree"))
        for name, found in (("MemTotal", total), ("MemFree", free)):
            is_empty = np.isnan(found.values) & (found.kinds == 0)
            table.refuse(block, name, rows[is_empty], "is needed; mend it")
        too_much = free.values > total.values
        table.refuse(block, "MemFree", rows[too_much], "is more than MemTotal; mend it")
        # A sampler that has not yet read its node stores zeros.
        good = (free.values <= total.values) & (total.values > 0)
        hours, places = np.unique(times.values[good] // HOUR, return_inverse=True)
        for sums, column in (
            (samples.used, total.values - free.values),
            (samples.total, total.values),
        ):
            for hour, amount in zip(hours, np.bincount(places, column[good])):
                sums[int(hour)] += amount
        samples.count += len(places)
