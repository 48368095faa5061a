# SPDX-License-Identifier: MIT
"""Compares CPU files with the references; prints TAP: check_codes.py TABLES FILE..."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from configparser import ConfigParser, SectionProxy
from itertools import product
from pathlib import Path

from check_events import AMD_COUNTERS, check_event
from claims import ONLY_IN_NEWEST, Result, number, numbers, table_with
from references import Code, core_events, table_for

NO_EVENTS = ("cpu", "sensor", "formula")


def event_of(file: ConfigParser, role: str) -> SectionProxy:
    """The section that has the code for a role."""
    return file[file[role].get("same_as", role)]


def fit_together(tables: Path, table: str, events: list[SectionProxy]) -> bool:
    """Whether each raw event can have a counter of its own. On Intel, cycles have a fixed one."""
    names = [event["name"].split(" + ")[0] for event in events if event.name != "cycles"]
    entries = [core_events(tables / table_with(tables, table, n))[n] for n in names]
    choices = [numbers(entry.get("Counter", AMD_COUNTERS)) for entry in entries]
    choices += [numbers(AMD_COUNTERS)] * (len(events) - len(names)) * table.startswith("amd")
    return any(len(set(counters)) == len(counters) for counters in product(*choices))


def separation(table: str, local_lines: SectionProxy) -> str:
    if table.startswith("amd"):
        return "nodes"
    return "sockets" if "LOCAL_SOCKET_DRAM" in local_lines["name"] else "unsplit-sockets"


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
    events = {role: event_of(file, role) for role in file.sections() if role not in NO_EVENTS}
    yield (
        cpu["separates"] == separation(table, events["local_lines"]),
        f"separates {cpu['separates']}",
    )
    for role, event in events.items():
        for holds, claim in check_event(tables, table, role, event):
            yield holds, f"[{role}] {claim}"
    names = [event.get("name") for role, event in events.items() if event.name == role]
    yield len(names) == len(set(names)), "gives each event once"
    sensed = [events[role.strip()] for role in file["sensor"]["events"].split(",")]
    yield fit_together(tables, table, sensed), "has a counter for each of the sensor's events"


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
    for role in file.sections() if tables.name.endswith("-6.12") else ():
        if file[role].get("name") in ONLY_IN_NEWEST:
            del file[role]
    try:
        yield from check_file(tables, path, file)
        yield notices_wrong_codes(tables, path, file), "fails with any one code changed"
    except LookupError as error:
        yield False, f"has a name or key that cannot be found: {error}"


def main() -> int:
    tables, *paths = map(Path, sys.argv[1:])
    lines = [(ok, f"{path.stem} {claim}") for path in paths for ok, claim in results(tables, path)]
    print(f"1..{len(lines)}")
    for count, (holds, claim) in enumerate(lines, 1):
        print("ok" if holds else "not ok", count, claim)
    return 0 if lines and all(holds for holds, _ in lines) else 1


if __name__ == "__main__":
    sys.exit(main())
