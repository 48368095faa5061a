# SPDX-License-Identifier: MIT
"""Compares PMU and events files with the references; prints TAP: check_codes.py TABLES FILE..."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from configparser import ConfigParser, SectionProxy
from itertools import product
from pathlib import Path

import check_events
from claims import (
    LIBPFM_PMUS,
    LIBPFM_SPELLINGS,
    Result,
    compare,
    number,
    numbers,
    table_with,
    written_code,
)
from references import Code, core_events, libpfm_code, perf_code, table_for

# A right code under the wrong role would pass every other check.
ROLE_WORDS = {
    "remote": ("L3_MISS_RETIRED.REMOTE_DRAM", "dmnd_fills_from_sys.mem_io_remote",
               "dmnd_fills_from_sys.dram_io_far", "refills_from_sys.ls_mabresp_rmt_dram"),
    "local": ("dmnd_fills_from_sys.mem_io_local", "refills_from_sys.ls_mabresp_lcl_dram"),
    "l1_stall": ("STALLS_L1D_", "load_not_complete"),
    "store_stall": ("BOUND_ON_STORES", "RESOURCE_STALLS.SB", "store_queue_rsrc_stall"),
    "cycles": ("cpu-cycles",),
    "lines": ("MISS.REMOTE_DRAM", "MISS_REMOTE_DRAM", "READS_TO_CORE.REMOTE_DRAM",
              "any_fills_from_sys.mem_io_remote", "any_fills_from_sys.dram_io_far",
              "l2_fill_rsp_src.dram_io_far"),
    "local_lines": ("MISS.LOCAL_DRAM", "MISS_LOCAL_DRAM", "READS_TO_CORE.LOCAL_DRAM",
                    "any_fills_from_sys.mem_io_local", "any_fills_from_sys.dram_io_near",
                    "l2_fill_rsp_src.dram_io_near", "READS_TO_CORE.LOCAL_SOCKET_DRAM"),
}  # fmt: skip
# AMD's tables name no counters: any of its six takes these events.
ANY_COUNTER = "0,1,2,3,4,5"


def check_event(tables: Path, table: str, event: SectionProxy) -> Iterator[Result]:
    name, kind = event["name"], event.get("type", "raw")
    code = written_code(event)
    if not any(word in name for word in ROLE_WORDS[event.name]):
        yield False, f"cannot be {name}, which counts something else"
    if kind != ("hardware" if event.name == "cycles" else "raw"):
        yield False, f"cannot have the type {kind}"
    if kind == "hardware":
        yield compare(code, libpfm_code(f"perf::{name}"), "libpfm")
        return

    source = table_with(tables, table, name)
    # "A + B" is one offcore event with the bits of both masks.
    parts = [perf_code(core_events(tables / source)[part]) for part in name.split(" + ")]
    mask = 0
    for part in parts:
        mask |= part.config1
        if (part.config, part.config1 >> 16) != (parts[0].config, parts[0].config1 >> 16):
            yield False, "joins events that differ in more than their request bits"
    remark = f"; UNCONFIRMED for {table}" if source != table else ""
    yield compare(code, Code(parts[0].config, mask), f"perf's {source}{remark}")

    # Up to Cascade Lake, libpfm builds offcore masks from other bits than Intel's named events.
    if table in LIBPFM_PMUS and (not mask or name in LIBPFM_SPELLINGS):
        spelling = f"{LIBPFM_PMUS[table]}::{LIBPFM_SPELLINGS.get(name, name)}"
        yield compare(code, libpfm_code(spelling), f"libpfm's {LIBPFM_PMUS[table]}")


def fit_together(tables: Path, table: str, events: list[SectionProxy]) -> bool:
    """Whether each raw event can have a counter of its own. On Intel, cycles have a fixed one."""
    names = [event["name"].split(" + ")[0] for event in events if event.name != "cycles"]
    entries = [core_events(tables / table_with(tables, table, n))[n] for n in names]
    choices = [numbers(entry.get("Counter", ANY_COUNTER)) for entry in entries]
    choices += [numbers(ANY_COUNTER)] * (len(events) - len(names)) * table.startswith("amd")
    return any(len(set(counters)) == len(counters) for counters in product(*choices))


def separation(table: str, events: list[SectionProxy]) -> str:
    if table.startswith("amd"):
        return "nodes"
    whole = any("LOCAL_SOCKET_DRAM" in event.get("name", "") for event in events)
    return "sockets" if whole else "unsplit-sockets"


def read(path: Path) -> ConfigParser:
    file = ConfigParser(interpolation=None, inline_comment_prefixes=("#", ";"))
    file.read_string(path.read_text())
    return file


def check_file(tables: Path, path: Path, file: ConfigParser) -> Iterator[Result]:
    cpu = file["cpu"]
    found = {
        table_for(tables, cpu["vendor"], number(cpu["family"]), model, stepping)
        for model in numbers(cpu["models"])
        for stepping in numbers(cpu.get("steppings", "0-15"))
    }
    yield len(found) == 1, f"names the CPUs of one table: {', '.join(sorted(found))}"
    table = min(found)
    events = [file[role] for role in file.sections() if role not in ("cpu", "formula")]
    yield cpu["separates"] == separation(table, events), f"separates {cpu['separates']}"
    for_profile = path.parent.name == "cpus"
    check = check_events.check_event if for_profile else check_event
    for event in events:
        for holds, claim in check(tables, table, event):
            yield holds, f"[{event.name}] {claim}"
    if for_profile:
        twin = read(path.parent.parent / "pmu" / path.name)
        yield dict(cpu) == dict(twin["cpu"]), "names the CPUs of its PMU file"
    else:
        yield fit_together(tables, table, events), "fits the counters"


def notices_wrong_codes(tables: Path, path: Path, file: ConfigParser) -> bool:
    """Flips a bit of each code in turn: the check must fail for every one."""
    noticed = []
    for role, key in product(file.sections(), Code._fields):
        if key in file[role]:
            right = file[role][key]
            file[role][key] = hex(number(right) ^ 0x100)
            noticed.append(not all(holds for holds, _ in check_file(tables, path, file)))
            file[role][key] = right
    return bool(noticed) and all(noticed)


def results(tables: Path, path: Path) -> Iterator[Result]:
    file = read(path)
    try:
        yield from check_file(tables, path, file)
        yield notices_wrong_codes(tables, path, file), "fails with any one code changed"
    except LookupError as error:
        yield False, f"has a name or key that cannot be found: {error}"


def main() -> int:
    tables, *paths = map(Path, sys.argv[1:])
    lines = [
        (ok, f"{path.parent.name}/{path.stem} {claim}")
        for path in paths
        for ok, claim in results(tables, path)
    ]
    print(f"1..{len(lines)}")
    for count, (holds, claim) in enumerate(lines, 1):
        print("ok" if holds else "not ok", count, claim)
    return 0 if lines and all(holds for holds, _ in lines) else 1


if __name__ == "__main__":
    sys.exit(main())
