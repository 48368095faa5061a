# SPDX-License-Identifier: MIT
"""Makes up long files of perf and pcm. As a program: long_captures.py KIND COUNT >FILE."""

from __future__ import annotations

import sys
from collections.abc import Iterator

SOCKETS, LINKS = 4, 4


def perf(intervals: int, event: str) -> Iterator[str]:
    """One short row in each interval, which costs the most for a file of its size."""
    for number in range(1, intervals + 1):
        yield f"{number / 10:16.9f},{900 * (number % 7 + 1)},,{event},100000000,100.00,,\n"


def pcm(rows: int, cores: int = 224) -> Iterator[str]:
    """A row each second, with six columns for each core."""
    total = f"{SOCKETS * LINKS * 1000}.00"
    columns = [("System", f"TotalUPI{way}", total) for way in ("in", "out")]
    for socket in range(SOCKETS):
        columns += [(f"Socket {socket}", name, "12.50") for name in ("READ", "WRITE")]
        for way in ("dataIn", "trafficOut"):
            columns += [(f"SKT{socket}{way}", f"UPI{link}", "1000.00") for link in range(LINKS)]
    for core in range(cores):
        names = ("EXEC", "IPC", "FREQ", "L3MISS", "L2MISS", "TEMP")
        columns += [(f"Core{core} (Socket 0)", name, "0.42") for name in names]
    groups, headings, cells = (",".join(row) for row in zip(*columns))
    yield f"System,System,{groups},\nDate,Time,{headings},"
    for second in range(rows):
        clock = f"{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}.000"
        yield f"\n2024-03-05,{clock},{cells},"


if __name__ == "__main__":
    kind, count = sys.argv[1], int(sys.argv[2])
    sys.stdout.writelines(pcm(count) if kind == "pcm" else perf(count, kind))
