# SPDX-License-Identifier: MIT
"""The CSV of Intel's pcm-numa: a block of per-CPU DRAM access counts for each interval."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from tieremu.formats.lines import Line
from tieremu.formats.text import column_name, parse_number, split_cells
from tieremu.link.capture import Capture
from tieremu.link.interval import IN, LOCAL, OUT, REMOTE, Interval, Key
from tieremu.messages import Failure

HEADER = ("core", "localdramaccesses", "remotedramaccesses")
_ELAPSED = re.compile(r"time elapsed: *(\d[\d.,]*) *ms", re.IGNORECASE)
_ROW = re.compile(r"\W*[\d*]")
_TEXT_ROW = re.compile(r" *(\d+|\*) +(\d+\.\d+|-?nan) +\d+ ")


@dataclass
class _Block:
    first_line: int
    length_ms: float | None = None
    names: list[str] = field(default_factory=list)
    rows: list[Line] = field(default_factory=list)


def _blocks(lines: Iterable[Line], separator: str) -> Iterator[_Block]:
    block = None
    for line in lines:
        if separator == "|" and _TEXT_ROW.match(line.text):
            raise Failure(
                "pcm-numa's text mode cuts counts to four digits; record again with -csv=FILE"
            )
        elapsed = _ELAPSED.search(line.text)
        if _ROW.match(line.text) and not elapsed:
            if block:
                block.rows.append(line)
        elif elapsed:
            if block:
                yield block
            block = _Block(line.number, parse_number(elapsed[1]))
        else:
            names = [column_name(cell) for cell in split_cells(line.text, separator)]
            if set(HEADER) <= set(names):
                if block and block.names:
                    yield block
                if not block or block.names:
                    block = _Block(line.number)
                block.names = names[: max(at for at, name in enumerate(names) if name) + 1]
            elif block and len(names) >= len(block.names) > 0:
                # Behind other text, a CPU's number is in doubt, but the total's * is not.
                _, star, rest = line.text.rpartition("*" + separator)
                block.rows.append(line._replace(text=star + rest))
    if block:
        yield block


def _read_block(
    block: _Block, separator: str, unread: list[int], keys: dict[str, tuple[Key, Key]]
) -> Interval | None:
    """Returns None unless the block has the whole of its total row."""
    if not block.names:
        return None
    core, local, remote = map(block.names.index, HEADER)
    width = len(block.names)
    interval = Interval(length_s=block.length_ms / 1000 if block.length_ms else None)
    for line in block.rows:
        cells = split_cells(line.text, separator)
        if not line.ended and len(cells) <= width and not _adds_up(interval, cells, remote):
            break
        cpu = cells[core] if len(cells) >= width and not any(cells[width:]) else ""
        if not re.fullmatch(r"\*|\d{1,5}", cpu) or (cpu == "*" and Key(LOCAL) in interval.values):
            unread.append(line.number)
            continue
        if cpu not in keys:
            keys[cpu] = (Key(LOCAL, None, "cpu", int(cpu)), Key(REMOTE, None, "cpu", int(cpu)))
        for key, position in zip(keys[cpu], (local, remote)):
            count = parse_number(cells[position])
            interval.values[key] = count if _is_exact(count, cells[position]) else None
        if any(interval.values[key] is None for key in keys[cpu]):
            unread.append(line.number)
    return interval if Key(LOCAL) in interval.values else None


def _is_exact(count: float | None, cell: str) -> bool:
    """A spreadsheet rounds long counts to the form 4.58E+10."""
    return count is not None and count == int(count) and "e" not in cell.lower()


def _adds_up(interval: Interval, cells: list[str], remote: int) -> bool:
    """Tells a total row that lost only its last separator from one cut inside a number."""
    total = sum(value or 0 for key, value in interval.values.items() if key.name == REMOTE)
    return remote < len(cells) and parse_number(cells[remote]) == total


def read(lines: Iterable[Line], separator: str) -> Capture:
    capture = Capture("pcm-numa")
    capture.reasons = dict.fromkeys((IN, OUT), "pcm-numa counts accesses, not link bytes")
    capture.reasons.update(dict.fromkeys((LOCAL, REMOTE), "the total rows hold no exact count"))
    # Shared by all blocks, which would otherwise hold millions of equal keys.
    keys = {"*": (Key(LOCAL), Key(REMOTE))}
    cut: list[int] = []
    unread: list[int] = []
    for block in _blocks(lines, separator):
        if interval := _read_block(block, separator, unread, keys):
            capture.add(interval)
        else:
            cut.append(block.first_line)
    capture.warn_of_lines(cut, "the block that starts here is cut short; dropped")
    capture.warn_of_lines(unread, "not a row of exact counts; taken as missing")
    return capture
