# SPDX-License-Identifier: MIT
"""What the checks of a file and of its events share."""

from __future__ import annotations

from configparser import SectionProxy
from pathlib import Path

from references import Code, core_events

# libpfm 4.13's name for each of perf's tables. It lacks Emerald Rapids, Granite Rapids and Zen 5.
LIBPFM_PMUS = {
    "haswellx": "hsw_ep",
    "broadwellx": "bdw_ep",
    "skylakex": "skx",
    "cascadelakex": "clx",
    "icelakex": "icx",
    "sapphirerapids": "spr",
    "amdzen2": "amd64_fam17h_zen2",
    "amdzen3": "amd64_fam19h_zen3",
    "amdzen4": "amd64_fam19h_zen4",
}
LIBPFM_SPELLINGS = {
    "OCR.READS_TO_CORE.REMOTE_DRAM": "OCR:READS_TO_CORE_REMOTE_DRAM",
    "ls_dmnd_fills_from_sys.mem_io_remote": "DEMAND_DATA_CACHE_FILLS_FROM_SYSTEM:MEM_IO_RMT",
    "ls_dmnd_fills_from_sys.dram_io_far": "DEMAND_DATA_CACHE_FILLS_FROM_SYSTEM:DRAM_IO_FAR",
    "ls_dmnd_fills_from_sys.alternate_memories": (
        "DEMAND_DATA_CACHE_FILLS_FROM_SYSTEM:ALT_MEM_NEAR_FAR"
    ),
    "ls_any_fills_from_sys.alternate_memories": "ANY_DATA_CACHE_FILLS_FROM_SYSTEM:ALT_MEM_NEAR_FAR",
    "ls_any_fills_from_sys.mem_io_remote": "ANY_DATA_CACHE_FILLS_FROM_SYSTEM:MEM_IO_RMT",
    "ls_any_fills_from_sys.dram_io_far": "ANY_DATA_CACHE_FILLS_FROM_SYSTEM:DRAM_IO_FAR",
    "OCR.READS_TO_CORE.LOCAL_SOCKET_DRAM": "OCR:READS_TO_CORE_LOCAL_SOCKET_DRAM",
    "ls_refills_from_sys.ls_mabresp_lcl_dram": "DATA_CACHE_REFILLS_FROM_SYSTEM:LS_MABRESP_LCL_DRAM",
    "ls_refills_from_sys.ls_mabresp_rmt_dram": "DATA_CACHE_REFILLS_FROM_SYSTEM:LS_MABRESP_RMT_DRAM",
    "OCR.HWPF_L2.ANY_RESPONSE": "OCR:HWPF_L2_ANY_RESPONSE",
    "ls_any_fills_from_sys.mem_io_local": "ANY_DATA_CACHE_FILLS_FROM_SYSTEM:MEM_IO_LCL",
    "ls_any_fills_from_sys.dram_io_near": "ANY_DATA_CACHE_FILLS_FROM_SYSTEM:DRAM_IO_NEAR",
    "ls_dmnd_fills_from_sys.mem_io_local": "DEMAND_DATA_CACHE_FILLS_FROM_SYSTEM:MEM_IO_LCL",
    "ex_no_retire.load_not_complete": "CYCLES_NO_RETIRE:NOT_COMPLETE_MISSING_LOAD",
    "de_dis_dispatch_token_stalls1.store_queue_rsrc_stall": (
        "DISPATCH_RESOURCE_STALL_CYCLES_1:STORE_QUEUE_RSRC_STALL"
    ),
    "fp_ret_sse_avx_ops.all": "RETIRED_SSE_AVX_FLOPS:ANY",
    "fp_ret_sse_avx_ops.add_sub_flops": "RETIRED_SSE_AVX_FLOPS:ADD_SUB_FLOPS",
    "fp_ret_sse_avx_ops.mult_flops": "RETIRED_SSE_AVX_FLOPS:MULT_FLOPS",
    "fp_ret_sse_avx_ops.div_flops": "RETIRED_SSE_AVX_FLOPS:DIV_FLOPS",
    "fp_ret_sse_avx_ops.mac_flops": "RETIRED_SSE_AVX_FLOPS:MAC_FLOPS",
}
# Linux 6.12 lacks these, so only `tests/pmu/run newest` checks them.
ONLY_IN_NEWEST = {"MEM_LOAD_RETIRED.LOCAL_CXL_MEM", "OCR.READS_TO_CORE.LOCAL_CXL_MEM"}
# It has these only for another CPU, and this is that one's table.
UNCONFIRMED = {
    ("graniterapids", "OCR.READS_TO_CORE.LOCAL_DRAM"): "emeraldrapids",
    ("graniterapids", "OCR.READS_TO_CORE.REMOTE_DRAM"): "emeraldrapids",
}

# Whether a claim holds, and the claim.
Result = tuple[bool, str]


def numbers(text: str) -> list[int]:
    ranges = [part.split("-") for part in text.split(",")]
    return [n for ends in ranges for n in range(number(ends[0]), number(ends[-1]) + 1)]


def number(text: str) -> int:
    return int(text, 16 if "x" in text.lower() else 10)


def compare(code: Code, reference: Code, source: str) -> Result:
    if code != reference:
        return False, f"is {code}, but {reference} in {source}"
    return True, f"is {code}, as in {source}"


def table_with(tables: Path, table: str, name: str) -> str:
    return table if name in core_events(tables / table) else UNCONFIRMED.get((table, name), table)


def written_code(event: SectionProxy) -> Code:
    return Code(*(number(event.get(key, "0")) for key in Code._fields))
