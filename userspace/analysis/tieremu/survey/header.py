# SPDX-License-Identifier: MIT
"""Finds a table's columns: from its header, or from --columns and its first rows."""

from __future__ import annotations

import re
from collections import Counter
from typing import NamedTuple

from tieremu.formats.text import SEPARATORS, column_name
from tieremu.survey.source import bytewise

TITLE_LINES = 20
# The columns by which a header is known: sacct's, and LDMS's.
_LANDMARKS = {"jobid", "jobidraw", "maxrss", "state", "memtotal", "memfree"}
_HEADING = re.compile(r"(?!\d)#?[\w()\[\]:.+]*", re.ASCII)
_RULE = re.compile(r"-+( -+)* *")
# sacct's own widths, where they are not 10.
_WIDTHS = {
    **dict.fromkeys(("start", "end", "submit", "eligible"), 19),
    **dict.fromkeys(("nnodes", "ntasks", "reqcpus", "reqnodes", "exitcode"), 8),
    **{"jobid": 12, "jobidraw": 12, "nodelist": 15, "user": 9, "group": 9, "uid": 6, "gid": 6},
}


class Header(NamedTuple):
    names: list[str]
    # Empty if the columns have fixed widths.
    delimiter: str
    widths: list[int]
    # Its own line, and the last line before the rows. Both are 0 if the file has no header.
    line: int = 0
    last_line: int = 0

    def is_repeated_by(self, line: str) -> bool:
        """Where files were joined, the header comes again."""
        return column_name(re.sub(r"\([^)]*\)|\.value|[^ -~]", "", line)) == "".join(self.names)


def name_of(heading: str) -> str:
    """Without a unit in brackets, a width after %, or LDMS's .value."""
    return column_name(re.split(r"(?i)[(%]|\.value$", heading)[0])


def _in_line(line: str, following: str, number: int) -> Header | None:
    if _RULE.fullmatch(following):
        spans = [match.span() for match in re.finditer("-+", following)]
        cells = [line[start:end].strip() for start, end in spans]
        header = Header([], "", [end - start for start, end in spans], number, number + 1)
    else:
        line = line.replace('"', "").strip(" ")
        gaps = re.findall(r"(?<=[\w)\]])[^\w()\[\]]+(?=\w)", line, re.ASCII)
        gap = Counter(gap.strip(" ") or gap for gap in gaps).most_common(1)
        delimiter = gap[0][0] if gap else "|"
        cells = [cell.strip() for cell in line.split(delimiter)]
        header = Header([], delimiter, [], number, number)
    names = [name_of(cell) for cell in cells]
    # A title may be the command that made the file, with a list of the columns in it.
    if _LANDMARKS.isdisjoint(names) or not all(map(_HEADING.fullmatch, cells)):
        return None
    return header._replace(names=names)


def find(head: str) -> Header | None:
    lines = bytewise(head).split("\n", TITLE_LINES + 1)[: TITLE_LINES + 1]
    found = (
        _in_line(line, following, number)
        for number, (line, following) in enumerate(zip(lines, [*lines[1:], ""]), 1)
    )
    # A title of one word, or of a few, has fewer columns than the header under it.
    return max(filter(None, found), key=lambda header: len(header.names), default=None)


def given(columns: list[str], head: str, delimiter: str | None) -> Header | None:
    """None if the rows do not have that many cells."""
    names = [name_of(column) for column in columns]
    lines = [
        line for line in bytewise(head).split("\n", 100)[:100] if line.strip(SEPARATORS + ' "')
    ]
    lines = [line for line in lines if not line.lstrip(' "').startswith("#")] or lines
    runs = Counter(re.findall(r"[^\w\s.:+=\"-]+", "\n".join(lines), re.ASCII))
    # The file may be in UTF-8 or in Latin-1.
    typed = [bytewise(delimiter), delimiter] if delimiter else []
    for mark in typed or [*"|\t;,", *(run for run, _ in runs.most_common(1))]:
        for extra in (0, 1):
            rows = [line for line in lines if line.count(mark) == len(names) - 1 + extra]
            # With -p, a delimiter also ends the row.
            if 2 * sum(not extra or row.endswith(mark) for row in rows) >= max(len(lines), 1):
                return Header(names + [""] * extra, mark, [])
    asked = (re.search(r"%-?(\d{1,3})$", column) for column in columns)
    widths = [
        int(width[1]) if width else _WIDTHS.get(name, 10) for name, width in zip(names, asked)
    ]
    full = sum(widths) + len(widths)
    fits = [len(line) in (full - 1, full) for line in lines]
    return Header(names, "", widths) if not delimiter and 2 * sum(fits) >= len(fits) else None
