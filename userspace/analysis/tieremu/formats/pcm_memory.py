# SPDX-License-Identifier: MIT
"""The CSV of Intel's pcm-memory: rates for each channel, CXL port and socket, in MB/s."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from tieremu.formats.pcm_table import Field, RowReader, Table
from tieremu.formats.text import parse_number
from tieremu.link.capture import Capture
from tieremu.link.interval import IN, OUT, Key

READ = "memory_read_bytes_per_s"
WRITE = "memory_write_bytes_per_s"
TOTAL = "memory_bytes_per_s"
CXL_READ = "cxl_read_bytes_per_s"
CXL_WRITE = "cxl_write_bytes_per_s"
_FIGURES = {
    "read": READ,
    "write": WRITE,
    "memread": READ,
    "memwrite": WRITE,
    "memory": TOTAL,
    "pmmread": "pmm_read_bytes_per_s",
    "pmmwrite": "pmm_write_bytes_per_s",
    "cxlread": CXL_READ,
}
# As in CXL.mem_P0Read and CXL.cache_P0dv->hst. Before Xeon 6, a port counts only what the host
# sends, and CXLRead has the reads of the whole system.
_PORT = re.compile(r"cxl(mem|cache)p(\d{1,4})([a-z]+)")
_PORT_FIGURES = {
    ("mem", "read"): CXL_READ,
    ("mem", "write"): CXL_WRITE,
    ("cache", "dvhst"): "cxl_cache_to_host_bytes_per_s",
    ("cache", "hstdv"): "cxl_cache_to_device_bytes_per_s",
}
_SOCKET = re.compile(r"skt(\d{1,4})")
_NAME = re.compile(r"(?:ch(\d{1,4}))?(.*?)(?:mbs)?")
MEGA = 10**6
# Every version ends its rows with the system's Read, Write and Memory.
_LAST_COLUMNS = [Field(at, Key(name), MEGA) for at, name in enumerate((READ, WRITE, TOTAL), -3)]


def recognises(table: Table) -> bool:
    return not {"memory", "memorymbs", "memreadmbs"}.isdisjoint(table.names)


def _columns(table: Table) -> Iterator[Field]:
    for position, (group, name) in enumerate(zip(table.groups, table.names)):
        socket = _SOCKET.fullmatch(group)
        match = _NAME.fullmatch(name)
        port = _PORT.fullmatch(name)
        if socket and port and (figure := _PORT_FIGURES.get((port[1], port[3]))):
            yield Field(position, Key(figure, int(socket[1]), "port", int(port[2])), MEGA)
        elif match and match[2] in _FIGURES and (socket or group == "system"):
            key = Key(_FIGURES[match[2]], int(socket[1]) if socket else None)
            if match[1]:
                key = key._replace(part="channel", part_id=int(match[1]))
            yield Field(position, key, MEGA)


def _ends_in_totals(cells: list[str], mark: str) -> bool:
    if len(cells) < 5:
        return False
    read, write, total = (parse_number(cell, mark) for cell in cells[-3:])
    # Each of the three is rounded to 0.01.
    return read is not None and write is not None and abs(read + write - (total or -1)) < 0.02


def _read_table(table: Table, capture: Capture) -> None:
    columns = list(_columns(table))
    width = len(table.names)
    totals_last = table.names[-3:] == ["read", "write", "memory"]
    reader = RowReader(table, capture)
    narrow = []
    for line in reader.rows:
        cells = table.cells(line)
        adds_up = totals_last and _ends_in_totals(cells[:width], reader.mark)
        # With no separator after the last cell, only the sum shows a cut inside it.
        if table.fits(line, cells) and (line.ended or adds_up or not totals_last):
            active = [c for c in columns if cells[c.position] or c.key.part != "channel"]
            reader.add(line, cells, active)
        elif adds_up and line.ended and max(reader.date, reader.time) < len(cells) < width:
            reader.add(line, cells, _LAST_COLUMNS)
            narrow.append(line.number)
        else:
            reader.drop(line, cells)
    reader.finish()
    capture.warn_of_lines(
        narrow,
        "fewer cells than the header, as when PCM before 202207 skips unused channels; "
        "only the system's rates are read (record with -nc)",
    )


def read(tables: Iterable[Table]) -> Capture:
    capture = Capture("pcm-memory")
    capture.reasons = dict.fromkeys((IN, OUT), "pcm-memory counts no link traffic")
    for table in tables:
        _read_table(table, capture)
    return capture
