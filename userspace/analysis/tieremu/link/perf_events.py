# SPDX-License-Identifier: MIT
"""Which of perf's events count data on a link, and how many bytes a count stands for."""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple

from tieremu.link.interval import IN, OUT

# Nine UPI flits carry one cache line.
UPI_FLIT = 64 / 9
QPI_FLIT = 8

# QPI has no event for all received data: it is the sum of two message classes.
DRS = "drs"
NCB = "ncb"


class LinkEvent(NamedTuple):
    figure: str
    scale: float
    message_class: str = ""
    link: int | None = None

    def overlaps(self, other: LinkEvent) -> bool:
        """Tells whether both count some of the same data. An event with no link counts all."""
        same_data = (self.figure, self.message_class) == (other.figure, other.message_class)
        return same_data and (self.link == other.link or None in (self.link, other.link))


_UPI_TX = LinkEvent(OUT, UPI_FLIT)
_UPI_RX = LinkEvent(IN, UPI_FLIT)
_QPI_TX = LinkEvent(OUT, QPI_FLIT)
_QPI_DRS = LinkEvent(IN, QPI_FLIT, DRS)
_QPI_NCB = LinkEvent(IN, QPI_FLIT, NCB)

_BY_NAME = {
    "upi_tx": _UPI_TX,
    "upi_rx": _UPI_RX,
    "qpi_tx": _QPI_TX,
    "qpi_rx_drs": _QPI_DRS,
    "qpi_rx_ncb": _QPI_NCB,
    "unc_upi_txl_flits.all_data": _UPI_TX,
    "unc_upi_rxl_flits.all_data": _UPI_RX,
    "unc_q_txl_flits_g0.data": _QPI_TX,
    "unc_q_rxl_flits_g1.drs_data": _QPI_DRS,
    "unc_q_rxl_flits_g2.ncb_data": _QPI_NCB,
    "drs_data": _QPI_DRS,
    "ncb_data": _QPI_NCB,
    **{f"remote_outbound_data_controller_{n}": LinkEvent(OUT, 32, link=n) for n in range(4)},
    **{f"local_socket_outbound_data_beats_link{n}": LinkEvent(OUT, 64, link=n) for n in range(8)},
}
# perf always scales these.
_SCALED = {"upi_data_bandwidth_tx": _UPI_TX, "qpi_data_bandwidth_tx": _QPI_TX}
_UNIT_BYTES = {
    **dict.fromkeys(("b", "byte", "bytes"), 1),
    **{f"{prefix}b": 1000**power for power, prefix in enumerate("kmgt", 1)},
    **{f"{prefix}ib": 1024**power for power, prefix in enumerate("kmgt", 1)},
}
_BY_CODE = {
    ("upi", 0x02, 0x0F): _UPI_TX,
    ("upi", 0x03, 0x0F): _UPI_RX,
    ("qpi", 0x00, 0x02): _QPI_TX,
    ("qpi", 0x102, 0x08): _QPI_DRS,
    ("qpi", 0x103, 0x04): _QPI_NCB,
}


def _by_code(kind: str, terms: str) -> LinkEvent | None:
    try:
        fields = {name: int(value, 0) for name, value in (t.split("=") for t in terms.split(","))}
    except ValueError:
        return None
    # Any other term, such as a threshold, changes what is counted.
    if fields.keys() - {"event", "umask"}:
        return None
    return _BY_CODE.get((kind, fields.get("event", 0), fields.get("umask", 0)))


def _scaled(event: LinkEvent, unit: str) -> LinkEvent | None:
    """A count with a unit is no longer one of flits."""
    # perf's tables give UPI the ScaleUnit 7.11E-06Bytes, so what it calls Bytes there are MB.
    scale = 10**6 if unit == "bytes" and event.scale == UPI_FLIT else _UNIT_BYTES.get(unit)
    return event._replace(scale=scale) if scale else None


@cache
def link_event(event: str, unit: str) -> LinkEvent | None:
    """Knows NAME, PMU/NAME/, PMU/TERMS/, and NAME [PMU] as --no-merge prints it."""
    name, pmu = event.lower(), ""
    if match := re.fullmatch(r"(.*) \[(\w+)\]", name):
        name, pmu = match[1], match[2]
    if match := re.fullmatch(r"(\w+)/(.*)/", name):
        name, pmu = match[2], pmu or match[1]
    if match := re.search(r"\bname=([^,]+)", name):
        name = match[1]
    box = re.fullmatch(r"(?:uncore_)?([uq]pi)(?:_(\d{1,4}))?", pmu)

    found = _BY_NAME.get(name) or (_by_code(box[1], name) if box else None)
    if unit and (found := found or _SCALED.get(name)):
        found = _scaled(found, unit.lower())
    return found._replace(link=int(box[2])) if found and box and box[2] else found
