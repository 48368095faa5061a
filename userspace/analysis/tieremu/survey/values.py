# SPDX-License-Identifier: MIT
"""One cell, as sacct or LDMS writes it. None means that nothing was recorded.

columns.py reads millions of cells through these functions by calling them once for each shape.
So each that it gives digits must be linear in them, and must not refuse a cell for their values.
"""

from __future__ import annotations

import re

from tieremu.formats.text import parse_number

# A later one is further on in a job's life, and wins where two records of a job differ.
STATES = (
    *("PENDING", "RUNNING", "SUSPENDED", "OTHER", "REQUEUED", "RESIZING", "REVOKED", "PREEMPTED"),
    *("BOOT_FAIL", "NODE_FAIL", "DEADLINE", "CANCELLED", "TIMEOUT", "FAILED", "COMPLETED"),
    "OUT_OF_MEMORY",
)
# Flags that sacct may show in place of a state.
_PASSING = (
    *("COMPLETING", "CONFIGURING", "EXPEDITING", "LAUNCH_FAILED", "POWER_UP_NODE", "RECONFIG_FAIL"),
    *("REQUEUE_FED", "REQUEUE_HOLD", "RESV_DEL_HOLD", "SIGNALING", "SPECIAL_EXIT", "STAGE_OUT"),
    "STOPPED",
)
_CODES = {
    **{"PD": "PENDING", "R": "RUNNING", "CD": "COMPLETED", "CA": "CANCELLED", "F": "FAILED"},
    **{"TO": "TIMEOUT", "NF": "NODE_FAIL", "PR": "PREEMPTED", "OOM": "OUT_OF_MEMORY"},
}
# The least of a state that was cut off.
_STATE_LETTERS = 3
# The kinds of row. A NAMELESS step has lost its name, and a CUT row the end of its job's number.
JOB, ARRAY_JOB, STEP, BATCH, EXTERN, NAMELESS, CUT = range(7)
# The ways to ask for memory.
FOR_JOB, FOR_NODE, FOR_CPU = range(3)
# The ways to give a time. A DATE is YYYYMMDD * DAY_SPAN + the seconds into that day, and may have
# these marks: its day and its month may be the other way round; its clock has 12 hours; it has
# lost its seconds.
EPOCH, DATE, UNORDERED, AM, PM, MINUTES = 0, 1, 2, 4, 8, 16
DAY_SPAN = 1 << 19
# A step's number is its own * STEP_SPAN + that of its component.
STEP_SPAN = 1000

# A job's key is its number * _KEY_SPAN, and within that one of these plus an index.
_KEY_SPAN, _TASK, _COMPONENT, _RANGE = 1 << 25, 1, 1 << 24, (1 << 25) - 1
_ID = re.compile(r"(\d{1,10})(?:_(\d{1,7})|\+(\d{1,4})|(_\[.*))?(?:\.(.+)|,\d+)?", re.ASCII)
_SIZE = re.compile(r"(\d[^a-z]*?) ?([a-z]*)", re.ASCII)
_DATE = re.compile(
    r"(\d{1,4})([-/.])(\d\d?)\2(\d{1,4})"
    r"(?:(?:T|,? +)(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?\s?([AP]M|Z)?)?",
    re.IGNORECASE,
)
# The digits of a date's first and last part, and what is between them.
_LAYOUTS = {
    *((*digits, mark) for digits in ((4, 1), (4, 2), (1, 4), (2, 4)) for mark in "-/."),
    *((first, 2, mark) for first in (1, 2) for mark in "/."),
}
_ELAPSED = re.compile(
    r"(?:(?:(\d{1,4})-)?(\d{1,4}):)?(\d\d?):(\d\d)(?:\.\d+)?(?: ?[AP]M)?", re.ASCII
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NAMED_MONTH = re.compile(
    rf"(\d\d?)[- ]({'|'.join(_MONTHS)})[a-z]*[- ]|({'|'.join(_MONTHS)})[a-z]* (\d\d?), ?",
    re.IGNORECASE,
)
_NOTHING = ("", "unknown", "none", "invalid", "n/a", "(null)", "-", "--")
# Slurm's marks for a count that it does not have.
NO_COUNTS = (2**32 - 2, 2**32 - 1)
# From here on, a size is such a mark too, in whatever unit.
NO_SIZE = 2**62
_AS_WRITTEN = "give the file as it was written"


class Unreadable(Exception):
    """Its text goes on from "MaxRSS is '12Q', which ", and ends in the remedy."""


def _refuse(text: str, what: str) -> Unreadable:
    if text.endswith("+"):
        return Unreadable("is cut off; run sacct with -P")
    return Unreadable(f"is not {what}; {_AS_WRITTEN}")


def job_key(text: str) -> int:
    if row_kind(text) == CUT:
        return 0
    if not (match := _ID.fullmatch(text)):
        raise _refuse(text, "a job's number")
    number, task, component, pending, _ = match.groups()
    within = _TASK + int(task) if task else _COMPONENT + int(component) if component else 0
    return int(number) * _KEY_SPAN + (_RANGE if pending else within)


def job_name(key: int) -> str:
    number, within = divmod(key, _KEY_SPAN)
    if within == _RANGE:
        return f"{number}_[]"
    if within >= _COMPONENT:
        return f"{number}+{within - _COMPONENT}"
    return f"{number}_{within - _TASK}" if within else str(number)


def row_kind(text: str) -> int:
    if re.fullmatch(r"\d[\d_+]*\+", text):
        return CUT
    job, dot, step = text.lower().replace(",", ".").partition(".")
    if not dot or "[" in job:
        return ARRAY_JOB if "_" in job else JOB
    # salloc's interactive step is its script.
    return {"b": BATCH, "i": BATCH, "e": EXTERN, "+": NAMELESS}.get(step[:1], STEP)


def step_number(text: str) -> int | None:
    """None if it was cut off, or is a name."""
    # A spreadsheet saves step 7.0 as 7.
    match = re.fullmatch(r"\d+|.*[.,](\d{1,9})(?:\+(\d{1,3}))?", text, re.ASCII)
    return int(match[1] or 0) * STEP_SPAN + int(match[2] or 0) if match else None


def size(text: str) -> float | None:
    """In bytes. Unlike units.size(), it takes a bare number, a decimal comma, P and 'Gi'."""
    # sacct writes its mark for no value, nearly 2**64, as '16?'.
    if text.lower() in _NOTHING or re.fullmatch(r"[\d.,]+\?", text):
        return None
    match = _SIZE.fullmatch(text.lower())
    number = parse_number(match[1], "." if match[2] else None) if match else None
    if not match or number is None or len(match[1]) > 20:
        raise _refuse(text, "a size")
    if not re.fullmatch(r"(?:[kmgtpe]i?)?b?", match[2]):
        raise Unreadable("has an unknown unit; sacct's are K, M, G, T and P")
    return number * (1 << 10 * ("kmgtpe".find(match[2][:1] or "b") + 1))


def request_kind(text: str) -> int:
    return {"n": FOR_NODE, "c": FOR_CPU}.get(text[-1:].lower(), FOR_JOB)


def request(text: str) -> float | None:
    """ReqMem. 0 stands for all that the node has, and '0?' for not known."""
    amount = None if text.lower() in _NOTHING else size(text.rstrip("ncNC"))
    return amount if amount and amount < NO_SIZE else None


def number(text: str) -> float | None:
    if text.lower() in _NOTHING:
        return None
    value = None if "e" in text.lower() else parse_number(text)
    if value is None:
        raise _refuse(text, "a number")
    return value


def count(text: str) -> float | None:
    """sacct writes 1,024 nodes as 1K, and a waiting job's as a range."""
    if re.fullmatch(r"\d+K?-\d+K?", text):
        return None
    value = size(text) if text[-1:] in ("K", "k") else number(text)
    if value in NO_COUNTS:
        return None
    if value and not 1 <= value < 1e9:
        raise _refuse(text, "a count")
    return value or None


def tres_nodes(text: str) -> float | None:
    match = re.search(r"(?:^|,)node=(\d+K?)(?:,|$)", text)
    return count(match[1]) if match else None


def state(text: str) -> int | None:
    if not text:
        return None
    word = re.sub(r"[ _]BY.*|[ _]?B?\+$", "", text.upper())
    word = _CODES.get(word, word)
    names = [name for name in (*STATES, *_PASSING) if name.startswith(word)]
    if word not in names and (len(names) != 1 or len(word) < _STATE_LETTERS):
        raise _refuse(text, "a job's state")
    name = word if word in names else names[0]
    return STATES.index(name if name in STATES else "OTHER")


def _date(text: str) -> re.Match[str] | None:
    if named := _NAMED_MONTH.match(text):
        month = _MONTHS.index((named[2] or named[3]).lower()) + 1
        text = f"{named[1] or named[4]}.{month}.{text[named.end() :]}"
    return _DATE.fullmatch(text)


def clock_kind(text: str) -> int:
    return {"AM": AM, "PM": PM}.get(text[-2:].upper(), 0)


def time_kind(text: str) -> int:
    if not (match := _date(text)):
        return EPOCH
    is_unordered = len(match[1]) < 4 and match[2] != "."
    return DATE | UNORDERED * is_unordered | MINUTES * (not match[7]) | clock_kind(text)


def time(text: str) -> float | None:
    if text.lower() in _NOTHING or re.fullmatch(r"\d", text):
        return None
    if match := re.fullmatch(r"(\d{9,10})(?:[.,]\d+)?", text, re.ASCII):
        return int(match[1])
    match = _date(text)
    # 25-03-04 may have its year first too.
    if not match or (len(match[1]), len(match[4]), match[2]) not in _LAYOUTS:
        raise _refuse(text, "a time such as 2026-03-04T05:06:07")
    year, month, day, hour, minute, second = (int(match[n] or 0) for n in (1, 3, 4, 5, 6, 7))
    if len(match[1]) < 4:
        # No one writes the month first with dots.
        month, day, year = (month, year, day) if match[2] == "." else (year, month, day)
        year += 2000 * (len(match[4]) == 2)
    return (year * 10000 + month * 100 + day) * DAY_SPAN + hour * 3600 + minute * 60 + second


def elapsed(text: str) -> float | None:
    # A difference of times of which one was not set comes to about 49,710 days.
    if text.lower() in _NOTHING or re.fullmatch(r"\d{5,}-\d\d:\d\d:\d\d", text):
        return None
    if not (match := _ELAPSED.fullmatch(text)):
        raise _refuse(text, "a duration such as 1-02:03:04")
    # sacct writes two digits for each, so this is a spreadsheet's.
    if match[2] is None and (len(match[3]) == 1 or clock_kind(text)):
        raise Unreadable("may be in hours or in minutes; write it as 01:02:03")
    days, hours, minutes, seconds = (int(part or 0) for part in match.groups())
    return days * 86400 + hours * 3600 + minutes * 60 + seconds
