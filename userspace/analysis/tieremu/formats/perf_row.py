# SPDX-License-Identifier: MIT
"""One row of perf stat: as text, with -x or with -j, and behind whatever a program printed.

perf names no columns under -x, and which ones it prints depends on its options. So a line is
matched by the shape of its fields: [time] [place [CPUs]] value [unit] event [percent running].
"""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from tieremu.formats.text import GROUPING, parse_number, split_cells

# A style is one of these, or the separator of -x.
TEXT = ""
JSON = "json"
# No row of perf's is longer, and more would be slow to match.
ROW_MAX = 1000

_ABSENT = r"<not (?:counted|supported)>"
_GROUP = r"S\d{1,4}(?:-[A-Z]+\d+)*|N\d+"
_TEXT_LINE = re.compile(
    rf"\s*(?:(?P<time>\d+[.,]\d{{9}})\s+)?"
    rf"(?:(?P<group>{_GROUP})\s+(?P<cpus>\d+)\s+|(?P<single>CPU\d+|\S+-\d+)\s+)?"
    rf"(?P<value>{_ABSENT}|\d+(?:[.,]\d+|[{GROUPING}]\d{{3}})*)"
    # A unit follows its value after one space. That tells "msec EVENT" from "EVENT CGROUP".
    r"(?:\s(?P<unit>[a-z]\S*))?\s+(?P<event>[a-z_]\S*(?: \[\w+\])?)(?: \(msec\))?"
    r"\s*(?P<rest>[#(\[].*)?",
    re.IGNORECASE,
)
_TEXT_RUNNING = re.compile(r"[(\[] *(\d+[.,]\d+)%[)\]]\s*$")
# A spreadsheet takes a line of text for one cell, and may quote it.
_ONE_CELL = re.compile(r'"(.*)"[,;\t| ]*')
# Cells are joined by NUL, which no line holds, so that one pattern serves every separator.
_CELLS_REST = re.compile(
    r"(?P<suffix>(?:\0[^\0\d][^\0]*)?)(?:\0\d+(?:[.,\0]\d+)?%)?"
    r"\0(?P<ran>\d[^\0]*)\0(?P<running>\d+(?:[.,]\d+)?(?:E\+\d+)?)(?:\0.*)?|\0*"
)
# Not json.loads: releases of perf leave out braces and commas, and print the locale's decimal mark.
_MEMBER = re.compile(r'"([\w-]+)" *: *(?:"([^"]*)"|(\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?))')
_JSON_GROUPS = ("core", "cache", "cluster", "die", "socket", "node")
_IS_GROUP = re.compile(_GROUP, re.IGNORECASE)

# perf pads the seconds to six places, so a digit before those is the program's.
STAMP = re.compile(r"\d{1,6}[.,]\d{9}(?!\d)")
# A time takes 11 places or more, and a count 18, less what its separators take in bytes.
_EVENT_COLUMN = 26
_TEXT_START = re.compile(r"(?<=\s\s)\S|(?<=\W)(?:[SN]|CPU)\d")
# Under -x nothing pads a count, so "step 5" and 120 make "step 5120". These ends leave no doubt.
_CELLS_START = re.compile(
    r"(?:[%\])>\b]:?|\.\.\.|\x1b\[[\d;?]*[A-Za-z]|^ *\d+:) *(?=\d)|(?=<not |(?:[SN]|CPU)\d)"
)


class Source(NamedTuple):
    """An event at a place. Under --no-merge several rows of an interval can have the same one."""

    # As perf prints it: S0, S0-D0-C3, N1, CPU2, a thread, or nothing.
    place: str
    socket: int | None
    event: str
    unit: str


class Row(NamedTuple):
    time_s: float | None
    source: Source
    value: float | None
    supported: bool
    # Written as 1.23E+09, which only a spreadsheet does.
    rounded: bool
    # perf scaled the value up, because the event had a counter for part of the time only.
    multiplexed: bool
    # False where none of the place's CPUs was asked to count, as with -C.
    watched: bool
    # For how long it was enabled, summed over its counters. 0 if the row does not say.
    enabled_s: float


@lru_cache(maxsize=1 << 16)
def _source(group: str | None, single: str | None, event: str, unit: str | None) -> Source:
    place = (group or "").upper()
    socket = int(place[1:].partition("-")[0]) if place.startswith("S") else None
    return Source(place or single or "", socket, event, unit or "")


def _row(fields: dict[str, str], mark: str | None = None) -> Row | None:
    value, time = fields["value"], (fields["time"] or "").replace(",", ".")
    number = parse_number(value, mark)
    if number is None and not value.startswith("<"):
        return None
    share = parse_number(fields["running"], mark or ".") if fields["running"] else None
    ran_ns = parse_number(fields["ran"]) if fields["ran"] and not time else None
    return Row(
        float(time) if time[:1].isdigit() and len(time) < 30 else None,
        _source(fields["group"], fields["single"], fields["event"], fields["unit"]),
        number,
        supported=number is not None or "supported" not in value.lower(),
        rounded="e+" in value or "E+" in value,
        multiplexed=number is not None and share is not None and share < 100,
        watched=number is not None or fields["cpus"] != "0",
        enabled_s=ran_ns / 1e7 / share if ran_ns and share else 0,
    )


def _from_text(text: str) -> Row | None:
    match = _TEXT_LINE.fullmatch(text)
    if not match or (match["unit"] or "").lower() == "seconds":
        return None
    running = _TEXT_RUNNING.search(match["rest"] or "")
    share = running[1].replace(",", ".") if running else ""
    return _row(dict(match.groupdict(), running=share, ran=""))


@cache
def _cells_line(separator: str) -> re.Pattern[str]:
    # Under -x, a decimal comma splits a value in two. perf's own time always has a point.
    time, split = (r"\d+[.,]\d+", r"\d+\0\d\d|") if separator == "," else (r"\d+(?:[.,]\d+)?", "")
    return re.compile(
        rf"(?:(?P<time>{time}|summary)\0)?"
        rf"(?:(?P<group>{_GROUP})\0(?P<cpus>\d+)(?:\.0)?\0|(?P<single>CPU\d+|[^\0]+-\d+)\0)?"
        rf"(?P<value>{_ABSENT}|{split}\d[^\0]*)\0(?P<unit>(?:[a-z][^\0]*)?)\0"
        r"(?P<event>(?:[a-z_][\w.-]*/[^/]*/\w*|[a-z_][^\0]*)(?:[ \0]\[\w+\])?)(?P<rest>.*)",
        re.IGNORECASE,
    )


def joined(text: str, separator: str) -> str:
    return "\0".join(split_cells(text, separator))


def _from_cells(text: str, separator: str) -> Row | None:
    match = _cells_line(separator).fullmatch(joined(text, separator))
    rest = _CELLS_REST.fullmatch(match["rest"]) if match else None
    # Before Linux 4.1 a line ends at the event, and then it has little else to be known by.
    if not match or not rest or (not rest["running"] and match["unit"] and not match["time"]):
        return None
    fields = match.groupdict()
    fields["event"] = (match["event"] + (rest["suffix"] or "")).replace("\0", separator)
    fields["value"] = match["value"].replace("\0", ".")
    fields["ran"], fields["running"] = rest["ran"], (rest["running"] or "").replace(",", ".")
    return _row(fields)


def _from_json(text: str) -> Row | None:
    lower = text.lower()
    if lower.count("counter-value") != 1:
        return None
    if '""counter-value""' in lower:
        text = text.replace('""', '"')
    found = {name.lower(): quoted or bare for name, quoted, bare in _MEMBER.findall(text)}
    group = next((found[name] for name in _JSON_GROUPS if name in found), "")
    event, unit, time = (found.get(name, "") for name in ("event", "unit", "interval"))
    if not (
        re.match("[A-Za-z_]", event)
        and re.match("[A-Za-z]|$", unit)
        and re.fullmatch(r"(\d+([.,]\d+)?)?", time)
        and (not group or _IS_GROUP.fullmatch(group))
    ):
        return None
    fields = {
        "time": time,
        "group": group,
        "cpus": found.get("aggregate-number") or found.get("counters", ""),
        "single": f"CPU{found['cpu']}" if "cpu" in found else found.get("thread", ""),
        "value": found.get("counter-value", "").replace(",", "."),
        "unit": unit,
        # As under -x.
        "event": f"{event},{found['cgroup']}" if found.get("cgroup") else event,
        "ran": found.get("event-runtime", ""),
        "running": found.get("pcnt-running", "").replace(",", "."),
    }
    return _row(fields, ".")


def _unquoted(text: str, style: str) -> str:
    cell = _ONE_CELL.fullmatch(text) if style == TEXT and text.startswith('"') else None
    return cell[1] if cell else text


def parse_row(text: str, style: str) -> Row | None:
    """Reads a line that is a row from its start. Under -j, the row may start anywhere."""
    if style == JSON:
        return _from_json(text[-ROW_MAX:])
    if len(text) > ROW_MAX:
        return None
    return _from_text(_unquoted(text, style)) if style == TEXT else _from_cells(text, style)


def _ends(text: str, style: str) -> Iterator[str]:
    """Yields each end of the line that could be a row, the longest first."""
    stamps = list(STAMP.finditer(text))
    for stamp in stamps:
        # The quote that opened the cell stands before the program's text.
        yield '"' * text.startswith('"', stamp.end()) + text[stamp.start() :]
    if stamps:
        return
    if style == TEXT:
        # What follows a # is a metric.
        starts = _TEXT_START.finditer(text.partition("#")[0])
        yield from (text[start.start() :] for start in starts)
    else:
        quote = '"' * text.startswith('"')
        yield from (quote + text[start.end() :] for start in _CELLS_START.finditer(text))


def _is_in_columns(text: str, row: Row) -> bool:
    """perf's text is, unlike most sentences with a number in them."""
    return "  " in text if row.time_s is None else text.find(row.source.event) >= _EVENT_COLUMN


def row_behind_text(text: str, style: str, events: Container[str] = ()) -> Row | None:
    """perf shares standard error with the program, which need not have ended its line."""
    if style == JSON:
        return None
    for end in _ends(_unquoted(text, style)[-ROW_MAX:], style):
        row = parse_row(end, style)
        if row and (style != TEXT or row.source.event in events or _is_in_columns(end, row)):
            return row
    return None
