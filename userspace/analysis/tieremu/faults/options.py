# SPDX-License-Identifier: MIT
"""The flags of classify."""

from __future__ import annotations

from tieremu.faults.paper import LOCAL_PERCENT
from tieremu.flags import Option

DEFAULTS = {"local": f"{LOCAL_PERCENT}%", "tier": "ran"}

OUTPUT = {
    "json": Option(None, "print JSON"),
    "plot": Option("FILE", "draw the faults over time, as .png, .svg, .pdf or .jpg"),
}
# These go on to 'run' as they were typed. Only the paged run has a pool.
PAGED_RUN = {
    "local": Option(
        "SIZE|PCT%", f"of the paged run (default {DEFAULTS['local']}, which the prediction is for)"
    ),
    "tier": Option("NAME|FILE", f"the pool's latency and link (default {DEFAULTS['tier']})"),
    "latency": Option("[+]TIME", "of a request to the pool, in place of the tier's"),
    "bandwidth": Option("RATE|max", "of the link, in place of the tier's"),
    "pool": Option("SIZE", "the paged run's remote memory"),
}
BOTH_RUNS = {"cpus": Option("LIST", "the CPUs of both runs")}
RUNS = {
    "out": Option("DIR", "keep the runs, in DIR/unlimited and DIR/paged"),
    **PAGED_RUN,
    **BOTH_RUNS,
}
