# SPDX-License-Identifier: MIT
"""What check_codes.py checks of each event."""

from __future__ import annotations

import re
from collections.abc import Iterator
from configparser import SectionProxy
from functools import reduce
from operator import or_
from pathlib import Path

from claims import LIBPFM_PMUS, LIBPFM_SPELLINGS, Result, compare, numbers, table_with, written_code
from references import Code, core_events, libpfm_code, perf_code

# A right code under the wrong role would pass every other check.
ROLE_PATTERNS = {
    "local_lines": r"(MISS.|CORE\.)LOCAL_(SOCKET_)?DRAM|(any_fills|l2_fill).*(local|near)|lcl_dram",
    "remote_lines": r"(MISS.|TO_CORE\.)REMOTE_DRAM|(any_fills|l2_fill_rsp).*(remote|far)|rmt_dram",
    "flops_1": r"SCALAR_(SINGLE|DOUBLE)|fp_ret_sse_avx_ops",
    "flops_2": r"128B_PACKED_DOUBLE",
    "flops_4": r"128B_PACKED_SINGLE|256B_PACKED_DOUBLE",
    "flops_8": r"256B_PACKED_SINGLE|512B_PACKED_DOUBLE",
    "flops_16": r"512B_PACKED_SINGLE",
    "sample": r"MEM_LOAD_(UOPS_)?RETIRED\.L3_MISS",
    "prefetches": r"(PF_L2_DATA_RD|PF_L2_RFO|HWPF_L2)\.ANY_RESPONSE|L2_RQSTS\.HWPF_MISS",
    "useless_prefetches": r"USELESS_HWPF",
    "l2_lines_in": r"L2_LINES_IN\.ALL",
    "loads": r"ALL_LOADS",
    "stores": r"ALL_STORES",
    "l1_active_cycles": r"CYCLES_(LDM_PENDING|MEM_ANY)",
    "l1_miss_cycles": r"CYCLES_L1D_(PENDING|MISS)",
    "l1_pure_miss_cycles": r"STALLS_L1D_(PENDING|MISS)",
    "l2_accesses": r"L2_RQSTS\..*REFERENCES",
    "cycles": r"cpu-cycles",
    "load_stalls": r"STALLS_L1D_(PENDING|MISS)|load_not_complete",
    "store_stalls": r"BOUND_ON_STORES|RESOURCE_STALLS\.SB|store_queue_rsrc_stall",
    "l2_stalls": r"STALLS_L2_MISS",
    "l3_stalls": r"STALLS_L3_MISS",
    "l3_misses": r"MEM_LOAD_RETIRED\.L3_MISS",
    "remote": r"L3_MISS_RETIRED\.REMOTE_DRAM|dmnd_fills.*(remote|far)|ls_refills.*rmt_dram",
    "expander": r"MEM_LOAD_RETIRED\.LOCAL_CXL_MEM|dmnd_fills.*alternate",
    "expander_lines": r"TO_CORE\.LOCAL_CXL_MEM|(any_fills|l2_fill_rsp).*alternate",
    "local": r"dmnd_fills.*local|ls_refills.*lcl_dram",
}
ONLY_IN_LIBPFM = {
    ("icelakex", "L2_LINES_OUT.USELESS_HWPF"),
    ("icelakex", "L2_RQSTS.ALL_DEMAND_REFERENCES"),
}
NOT_IN_LIBPFM = {("sapphirerapids", "L2_RQSTS.REFERENCES")}
# IBS_OP_CNT_CTL of the kernel's asm/perf_event.h. No table of events has IBS.
IBS_BY_OPERATIONS = Code(1 << 19)
DEFAULT_COUNTERS = "0-3"
# AMD's tables name no counters: any of its six takes these events.
AMD_COUNTERS = "0-5"


def joined(codes: list[Code]) -> Code:
    return Code(*(reduce(or_, fields) for fields in zip(*codes)))


def differ_only_in_masks(codes: list[Code]) -> bool:
    """In the unit mask, or in the request bits of an offcore mask."""
    return len({(code.config & ~0xFF00, code.config1 >> 16) for code in codes}) == 1


def check_with_perf(tables: Path, table: str, role: str, event: SectionProxy) -> Iterator[Result]:
    names = event["name"].split(" + ")
    source = table_with(tables, table, names[0])
    entries = [core_events(tables / source)[name] for name in names]
    codes = [perf_code(entry) for entry in entries]
    if not differ_only_in_masks(codes):
        yield False, "joins events that differ in more than their masks"
    remark = f"; UNCONFIRMED for {table}" if source != table else ""
    yield compare(written_code(event), joined(codes), f"perf's {source}{remark}")

    counters = numbers(event.get("counters", DEFAULT_COUNTERS))
    for entry in entries:
        if counters != numbers(entry.get("Counter", AMD_COUNTERS)):
            yield False, f"has other counters than {entry['EventName']} in perf's {source}"
        if role == "sample" and entry.get("Data_LA") != "1":
            yield False, "gives no data address"


def check_event(tables: Path, table: str, role: str, event: SectionProxy) -> Iterator[Result]:
    code, kind = written_code(event), event.get("type", "raw")
    if kind != ("hardware" if role == "cycles" else "raw"):
        yield False, f"cannot have the type {kind}"
    if "pmu" in event:
        is_ibs = (role, event["pmu"]) == ("sample", "ibs_op") and table.startswith("amd")
        yield is_ibs and code == IBS_BY_OPERATIONS, "is IBS, counting operations"
        return
    names = event["name"].split(" + ")
    if not all(re.search(ROLE_PATTERNS[role], name) for name in names):
        yield False, f"cannot be {event['name']}, which counts something else"
    if kind == "hardware":
        yield compare(code, libpfm_code(f"perf::{names[0]}"), "libpfm")
        return

    if (table, names[0]) not in ONLY_IN_LIBPFM:
        yield from check_with_perf(tables, table, role, event)
    # Up to Cascade Lake, libpfm builds offcore masks from other bits than Intel's named events.
    comparable = not code.config1 or names[0] in LIBPFM_SPELLINGS
    if table in LIBPFM_PMUS and comparable and (table, names[0]) not in NOT_IN_LIBPFM:
        pmu = LIBPFM_PMUS[table]
        codes = [libpfm_code(f"{pmu}::{LIBPFM_SPELLINGS.get(name, name)}") for name in names]
        yield compare(code, joined(codes), f"libpfm's {pmu}")
