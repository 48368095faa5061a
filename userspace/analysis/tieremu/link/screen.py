# SPDX-License-Identifier: MIT
"""Makes the figures missing that no running machine can have given."""

from __future__ import annotations

from functools import lru_cache

from tieremu.link.interval import IN, LOCAL, OUT, REMOTE, Interval, Key

WRAPPED = "a counter wrapped or was reset: it reads more than the hardware can carry"
_SILENT_LINK = "the link counters read 0: no link was found, or another tool cleared them"
_SILENT_DRAM = "the access counters read 0: they did not run, or another tool cleared them"

# In one direction, as in userspace/link/reader.c. A link gets twice the 64 GB/s of 16 lanes at
# 32 GT/s, a socket eight links at that speed, and the system eight sockets.
BYTES_PER_S = {"link": 128e9, "socket": 512e9, "system": 4096e9}
# Enough for HBM.
_MEMORY_FACTOR = 8
_LINE_BYTES = 64
# The clock of a short interval is too coarse to judge a rate by.
_SHORTEST_S = 1
_UNKNOWN_S = 30 * 86400

# Those that cannot all be 0. pcm sums every socket, but perf may watch one end of a one-way flow.
_NEVER_SILENT = {
    "pcm": [([Key(IN)], _SILENT_LINK), ([Key(OUT)], _SILENT_LINK)],
    "perf": [([Key(IN), Key(OUT)], _SILENT_LINK)],
    "pcm-numa": [([Key(LOCAL), Key(REMOTE)], _SILENT_DRAM)],
}


@lru_cache(maxsize=16)
def _limits(keys: tuple[Key, ...]) -> list[tuple[Key, float, bool]]:
    """Returns the most that each figure can be in a second, and whether it is itself a rate."""
    limits = []
    for key in keys:
        if key.event_unit is None:
            most = BYTES_PER_S["link" if key.part else key.scope]
            most *= 1 if key.name in (IN, OUT) or key.name.startswith("cxl_") else _MEMORY_FACTOR
            most /= _LINE_BYTES if key.name in (LOCAL, REMOTE) else 1
            limits.append((key, most, key.name.endswith("_per_s")))
    return limits


def screen(tool: str, interval: Interval, longest_s: float | None) -> dict[str, str]:
    """Returns the names of the figures that it made missing, each with the reason."""
    values, blanked = interval.values, {}
    span_s = max(longest_s or _UNKNOWN_S, _SHORTEST_S)
    for key, most, is_rate in _limits(tuple(values)):
        if (values[key] or 0) > (most if is_rate else most * span_s):
            interval.reason = blanked[key.name] = WRAPPED
            # The tool's own sums hold the false term.
            for holder in values.keys() & {key, Key(key.name, key.socket), Key(key.name)}:
                values[holder] = None

    # A running machine never has a silent link or silent DRAM.
    for keys, reason in _NEVER_SILENT.get(tool, ()):
        if set(map(values.get, keys)) - {None} == {0}:
            names = [key.name for key in keys if key.name not in blanked]
            interval.reason = WRAPPED if WRAPPED in blanked.values() else reason
            blanked.update(dict.fromkeys(names, reason))
            values.update({key: None for key in values if key.name in names})
    return blanked
