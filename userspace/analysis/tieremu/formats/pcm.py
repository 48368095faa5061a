# SPDX-License-Identifier: MIT
"""The CSV of Intel's pcm: link and DRAM bytes in each interval."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from tieremu.formats.pcm_table import Field, RowReader, Table
from tieremu.link.capture import Capture
from tieremu.link.interval import IN, OUT, Key

_LINK_GROUP = re.compile(r"skt(\d{1,4})(datain|trafficout)")
_LINK = re.compile(r"[uq]pi(\d{1,4})")
_LINK_TOTAL = re.compile(r"total[uq]pi(in|out)")
_SOCKET = re.compile(r"socket(\d{1,4})")


def _columns(table: Table, kilo: int) -> Iterator[Field]:
    for position, (group, name) in enumerate(zip(table.groups, table.names)):
        socket = _SOCKET.fullmatch(group)
        if total := _LINK_TOTAL.fullmatch(name):
            yield Field(position, Key(IN if total[1] == "in" else OUT), kilo**2)
        elif (flow := _LINK_GROUP.fullmatch(group)) and (link := _LINK.fullmatch(name)):
            key = Key(IN if flow[2] == "datain" else OUT, int(flow[1]), "link", int(link[1]))
            yield Field(position, key, kilo**2)
        elif name in ("read", "write") and (socket or group == "system"):
            key = Key(f"memory_{name}_bytes", int(socket[1]) if socket else None)
            yield Field(position, key, kilo**3)


def _read_table(table: Table, capture: Capture) -> None:
    # The file names no version. L3CLK is a column that V2.8 has and the dated releases lack.
    kilo = 1024 if "l3clk" in table.names else 1000
    if kilo == 1024:
        capture.warn("the columns are those of PCM V2.8, so its units of 2^20 and 2^30 are used")
    columns = list(_columns(table, kilo))
    if len({column.key for column in columns}) < len(columns):
        capture.warn(
            "the row of groups does not match the row of names, so only the link totals are read; "
            "keep the columns in PCM's order"
        )
        columns = [column for column in columns if column.key in (Key(IN), Key(OUT))]
    links = [column.position for column in columns if column.key.name in (IN, OUT)]
    rounded = False

    reader = RowReader(table, capture)
    for line in reader.rows:
        cells = table.cells(line)
        if table.fits(line, cells):
            reader.add(line, cells, columns)
            rounded = rounded or any("e+" in cells[position].lower() for position in links)
        else:
            reader.drop(line, cells)
    reader.finish()
    if rounded:
        capture.warn("link values are rounded, as in 2.61e+03; PCM prints them whole from 202110")


def read(tables: Iterable[Table]) -> Capture:
    capture = Capture("pcm")
    for table in tables:
        _read_table(table, capture)

    held = {key.name for key in capture.figures()}
    for name, columns in ((IN, "dataIn"), (OUT, "trafficOut")):
        if name in held:
            capture.reasons[name] = f"the {columns} columns hold no number"
        elif held & {IN, OUT}:
            hint = ", which Haswell-EP and Broadwell-EP lack" if name == IN else ""
            capture.reasons[name] = f"the file has no {columns} columns{hint}"
        else:
            capture.reasons[name] = (
                "the file has no link columns, as when pcm sees one socket; "
                "keep a CPU of each socket online, or record with perf"
            )
    return capture
