# SPDX-License-Identifier: MIT
"""A capture in a few lines, for people."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TextIO

from tieremu.formats import pcm_memory
from tieremu.link.capture import Capture
from tieremu.link.interval import IN, LOCAL, OUT, REMOTE, Key
from tieremu.link.totals import links_per_socket, totals
from tieremu.messages import counted, printable

_LABELS = {IN: "Link in", OUT: "Link out", LOCAL: "Local accesses", REMOTE: "Remote accesses"}
_COLUMNS = {
    IN: "link in",
    OUT: "link out",
    "memory_read_bytes": "memory read",
    "memory_write_bytes": "memory write",
    f"mean_{pcm_memory.READ}": "mean read",
    f"mean_{pcm_memory.WRITE}": "mean write",
    f"mean_{pcm_memory.TOTAL}": "mean memory",
    f"peak_{pcm_memory.TOTAL}": "peak memory",
    f"mean_{pcm_memory.CXL_READ}": "mean CXL read",
    f"mean_{pcm_memory.CXL_WRITE}": "mean CXL write",
}


def _bytes(value: float | None, suffix: str = "") -> str:
    """Decimal units, as PCM's are."""
    if value is None:
        return "-"
    for power, prefix in ((12, "T"), (9, "G"), (6, "M"), (3, "k")):
        if value >= 10**power:
            return f"{value / 10**power:.2f} {prefix}B{suffix}"
    return f"{value:.0f} B{suffix}"


def _headline(capture: Capture, figures: dict[Key, float | None], name: str) -> str:
    value = figures.get(Key(name))
    if value is None:
        return f"unknown: {capture.reasons[name]}"
    text = _bytes(value) if name in (IN, OUT) else f"{value:.0f}"
    if name == OUT and capture.tool == "pcm":
        text += " with protocol"
    if name == REMOTE and (local := figures.get(Key(LOCAL))):
        text += f" ({value / (value + local):.1%} of all)"
    mean, peak = (figures.get(Key(f"{kind}_{name}_per_s")) for kind in ("mean", "peak"))
    if mean is not None:
        text += f", mean {_bytes(mean, '/s')}, peak {_bytes(peak, '/s')}"
    if missing := capture.series(name).count(None):
        text += f", without {counted(missing, 'missing interval')}"
    return text


def _places(figures: dict[Key, float | None]) -> dict[int | None, str]:
    sockets = sorted({key.socket for key in figures if key.socket is not None})
    return {**{socket: f"socket {socket}" for socket in sockets}, None: "system"}


def _socket_table(figures: dict[Key, float | None]) -> Iterator[list[str]]:
    held = {key.name for key, value in figures.items() if value is not None}
    names = [name for name in _COLUMNS if name in held]
    places = _places(figures)
    if names and (len(places) > 1 or set(names) - {IN, OUT}):
        yield ["", *(_COLUMNS[name] for name in names)]
        for socket, label in places.items():
            values = ((figures.get(Key(n, socket)), "/s" * n.endswith("_per_s")) for n in names)
            yield [label, *(_bytes(value, suffix) for value, suffix in values)]


def _event_table(capture: Capture, figures: dict[Key, float | None]) -> Iterator[list[str]]:
    events = [key for key in figures if key.event_unit is not None and key.socket is None]
    places = _places(figures)
    unsupported = set(capture.unsupported_events)
    if events:
        yield ["", *places.values()]
    for key in events:
        absent = "not supported" if key.name in unsupported else "not counted"
        values = (figures.get(key._replace(socket=socket)) for socket in places)
        label = f"{key.name} ({key.event_unit})" if key.event_unit else key.name
        yield [printable(label), *(absent if v is None else str(round(v, 2)) for v in values)]


def _write_table(rows: list[list[str]], out: TextIO) -> None:
    if rows:
        print(file=out)
    widths = [max(map(len, column)) for column in zip(*rows)]
    for label, *cells in rows:
        print(label.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="  ", file=out)


def write_summary(capture: Capture, out: TextIO) -> None:
    figures = totals(capture)
    facts = [counted(len(capture), "interval")]
    if links := links_per_socket(figures):
        facts.append(f"{counted(links, 'link')} per socket")
    print(f"{capture.tool}: {', '.join(facts)}; figures are {capture.basis}", file=out)
    for name, label in _LABELS.items():
        print(f"{label:<16} {printable(_headline(capture, figures, name))}", file=out)
    _write_table(list(_socket_table(figures)), out)
    _write_table(list(_event_table(capture, figures)), out)
