# SPDX-License-Identifier: MIT
"""The devices and placements that a study compares at each cap.

A variant is the values of the flags of 'run' that are swept so. Devices are combined with each
other and with every placement; placements are tried one at a time, beside first touch.
"""

from __future__ import annotations

import math
import re
import shlex
from collections.abc import Iterable
from itertools import product

Variant = dict[str, str]
# The values of each flag.
Swept = dict[str, list[str]]

DEVICES = ("tier", "bandwidth")
PLACEMENTS = ("policy", "interleave", "place")
# What starts a rule of --place. A C++ function's name may hold commas and spaces.
BEFORE_RULE = r"(?=\s*(?i:local|remote):(?!:))"


def devices(swept: Swept) -> list[Variant]:
    names = [name for name in DEVICES if name in swept]
    return [dict(zip(names, values)) for values in product(*(swept[name] for name in names))]


def variants(swept: Swept) -> list[Variant]:
    """The others are held against the first."""
    placements = [{}, *({name: value} for name in PLACEMENTS for value in swept.get(name, []))]
    return [{**device, **placement} for device in devices(swept) for placement in placements]


def count_devices(swept: Swept) -> int:
    return math.prod(len(swept[name]) for name in DEVICES if name in swept)


def count_variants(swept: Swept) -> int:
    return count_devices(swept) * (1 + sum(len(swept.get(name, [])) for name in PLACEMENTS))


def flags_of(variant: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """A value of --place may be several rules, and 'run' takes a flag for each."""
    return [
        (name, part)
        for name, value in variant
        for part in (re.split(rf"\s+{BEFORE_RULE}", value) if name == "place" else [value])
    ]


def as_typed(variant: Iterable[tuple[str, str]]) -> str:
    return " ".join(f"--{name} {shlex.quote(value)}" for name, value in flags_of(variant))
