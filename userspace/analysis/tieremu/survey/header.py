# SPDX-License-Identifier: MIT
"""Finds a table's columns: from its header, or from --columns and its first rows."""

from __future__ import annotations

import re
from bisect import bisect
from collections import Counter
from typing import NamedTuple

from tieremu.formats.text import SEPARATORS, column_name
from tieremu.survey.mending import is_blank
from tieremu.survey.source import bytewise

# The header is looked for behind so many lines of text, and so many with the comments.
_TITLE_LINES, _LINES_MAX = 20, 1000
_PADDINGS = (",", ";", "\t")
_NUMBERED = {"jobid", "jobidraw", "memtotal"}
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
    # A spreadsheet that split the lines at another character has filled them up with it.
    padding: str = ""

    def is_repeated_by(self, line: str) -> bool:
        """Where files were joined, the header comes again."""
        words = column_name(re.sub(r"\([^)]*\)|\.value|[^ -~]", "", line))
        return words == "".join(self.names)


def name_of(heading: str) -> str:
    """Without a unit in brackets, a width after %, or LDMS's .value."""
    return column_name(re.split(r"(?i)[(%]|\.value$", heading)[0])


def _in_line(line: str, following: str, number: int, typed: list[str]) -> tuple[Header, bool]:
    """Returns the header that it would be, and whether each heading is one plain word."""
    if _RULE.fullmatch(following):
        spans = [match.span() for match in re.finditer("-+", following)]
        cells = [line[start:end].strip() for start, end in spans]
        header = Header([], "", [end - start for start, end in spans], number, number + 1)
    else:
        line = line.replace('"', "").strip(" ")
        gaps = re.findall(r"(?<=[\w)\]])[^\w()\[\]]+(?=\w)", line, re.ASCII)
        counts = Counter(gap.strip(" ") or gap for gap in gaps)
        # Spaces may be within the headings.
        marks = sorted(counts, key=lambda mark: (mark.isspace() and mark != "\t", -counts[mark]))
        delimiter = next((mark for mark in [*typed, *marks] if mark in line), "|")
        padding = line[-1] if line.endswith(_PADDINGS) and line[-1] not in delimiter else ""
        cells = [cell.strip() for cell in line.rstrip(padding).split(delimiter)]
        header = Header([], delimiter, [], number, number, padding)
    return header._replace(names=list(map(name_of, cells))), all(map(_HEADING.fullmatch, cells))


def _is_row(line: str, header: Header) -> bool:
    cells = [cell.strip(' "') for cell in line.split(header.delimiter or None)]
    keys = [cell for cell, name in zip(cells, header.names) if name in _NUMBERED]
    return sum(map(bool, cells)) > 1 and bool(keys) and keys[0][:1].isdigit()


def _typed(delimiter: str | None) -> list[str]:
    """The file may be in UTF-8 or in Latin-1."""
    return [bytewise(delimiter), delimiter] if delimiter else []


def find(head: str, delimiter: str | None = None) -> Header | None:
    lines = [*bytewise(head).split("\n", _LINES_MAX)[:_LINES_MAX], ""]
    texts = [place for place, line in enumerate(lines) if not is_blank(line)]
    plain = []
    for place, line in enumerate(lines[: texts[_TITLE_LINES] + 1 if texts[_TITLE_LINES:] else -1]):
        header, is_plain = _in_line(line, lines[place + 1], place + 1, _typed(delimiter))
        if _LANDMARKS.isdisjoint(header.names):
            continue
        # A title may be the command that made the file, with a list of the columns in it.
        if any(_is_row(lines[after], header) for after in texts[bisect(texts, place) :][:1]):
            # The file may have been joined to one with no header.
            above = (
                before for before in texts if before < place and _is_row(lines[before], header)
            )
            return header._replace(last_line=next(above, header.last_line))
        plain += [header] * is_plain
    # A title of one word, or of a few, has fewer columns than the header under it.
    return max(plain, key=lambda header: len(header.names), default=None)


def given(columns: list[str], head: str, delimiter: str | None) -> Header | None:
    """None if the rows do not have that many cells."""
    names = [name_of(column) for column in columns]
    lines = [
        line for line in bytewise(head).split("\n", 100)[:100] if line.strip(SEPARATORS + ' "')
    ]
    lines = [line for line in lines if not line.lstrip(' "').startswith("#")] or lines
    runs = Counter(re.findall(r"[^\w\s.:+=\"-]+", "\n".join(lines), re.ASCII))
    for mark in _typed(delimiter) or [*"|\t;,", *(run for run, _ in runs.most_common(1))]:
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
