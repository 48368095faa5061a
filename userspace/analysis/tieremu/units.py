# SPDX-License-Identifier: MIT
"""Quantities as flags take them. tests/unit/unit_vectors.txt holds this and base/units.c alike.

The parsers raise ValueError, with the cause and the remedy.
"""

from __future__ import annotations

import re
from decimal import Decimal

# The units that exact() writes, the largest first.
SIZES = {"T": 1 << 40, "G": 1 << 30, "M": 1 << 20, "K": 1 << 10, "B": 1}
TIMES = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
RATES = {"GB/s": 10**9, "MB/s": 10**6, "B/s": 1}

# The least cap of a paged run, as in cli/limit_flags.c.
MIN_PAGED_BYTES = 4 << 20

_SIZES = {"b": 1, **{k.lower() + end: SIZES[k] for k in "KMGT" for end in ("", "b", "ib")}}
_TIMES = {**TIMES, "\u00b5s": 10**3, "min": 60 * 10**9, "h": 3600 * 10**9}
_NUMBER = r"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)"


def _quantity(text: str, noun: str, examples: str, scales: dict[str, int]) -> int:
    match = re.fullmatch(_NUMBER + r"(?: ?(\D+))?", text)
    if not match or (match[2] and match[2].lower() not in scales):
        cause = f"'{text}' is not a {noun}"
    elif not match[2] and Decimal(match[1]):
        cause = f"the {noun} '{text}' has no unit"
    elif (value := Decimal(match[1]) * scales.get((match[2] or "").lower(), 0)) >= 2**63 - 1:
        cause = f"the {noun} '{text}' is too large"
    else:
        return int(value + Decimal("0.5"))
    raise ValueError(f"{cause}; write it like {examples}")


def size(text: str) -> int:
    """In bytes."""
    return _quantity(text, "size", "512M or 40G (K, M, G, T)", _SIZES)


def time(text: str) -> int:
    """In nanoseconds."""
    return _quantity(text, "time", "200ns or 10s (ns, us, ms, s, min, h)", _TIMES)


def percent(text: str, most: int = 100) -> float:
    """With or without a final '%'."""
    match = re.fullmatch(_NUMBER + "%?", text)
    if not match or Decimal(match[1]) > most:
        raise ValueError(f"'{text}' is not a percentage; give one from 0% to {most}%")
    return float(match[1])


def cap(text: str) -> tuple[float | None, int | None]:
    """What --local takes: a percentage, or bytes, or neither for 'max'."""
    if text.lower() == "max":
        return None, None
    return (percent(text), None) if "%" in text else (None, size(text))


def refuse_decimal_comma(text: str) -> None:
    """For a list that, as a whole, also reads as one quantity, as '0,5G' does.

    Numbers with no unit, as in '0,50', are always a list.
    """
    match = re.fullmatch(r"(\+?)([0-9]+),([0-9]+) ?([^\d,]+)", text.strip(", \t"))
    if match and match[4].lower() in {"%", *_SIZES, *_TIMES, *map(str.lower, RATES)}:
        sign, whole, fraction, unit = match.groups()
        raise ValueError(
            f"'{match[0]}' may be one value with a decimal comma, or two; write "
            f"{sign}{whole}.{fraction}{unit} for one, or "
            f"{sign}{whole}{unit},{sign}{fraction}{unit} for two"
        )


def exact(value: float, units: dict[str, int]) -> str:
    """In the largest of the units that it is a whole number of."""
    whole = round(value)
    return next(f"{whole // step}{name}" for name, step in units.items() if whole % step == 0)
