# SPDX-License-Identifier: MIT
"""What a study measures. A resumed study must ask for the same."""

from __future__ import annotations

import json
import re
import shlex
from dataclasses import MISSING, dataclass, fields
from typing import Any

from tieremu.messages import Failure
from tieremu.study.variants import DEVICES, Swept, Variant

DIRECT, PAGED = "direct", "paged"

_FIELD = re.compile(r"\{(\w+)\}")


@dataclass
class Settings:
    command: list[str]
    directory: str
    # Each value has one spelling, and its figure: a share of the footprint, or bytes, or neither.
    local: dict[str, tuple[float | None, int | None]]
    # False if there are only searches, and the caps are those of a profile.
    sweeps: bool
    # In ns. It is empty if the tier file gives it.
    latency: dict[str, int]
    # Numbers, and ranges as in "0..50". It is empty, or has 0.
    loi: list[float | str]
    mode: list[str]
    param: dict[str, list[str]]
    repeat: int
    seed: int
    footprint_bytes: int | None
    find_local_percent: float | None
    merit: str | None
    better: str
    unit: str | None
    timeout_s: float | None
    input: str | None
    profile: bool
    ic: bool
    tier_latency_ns: int | None
    tier_bytes_per_s: int | None
    # Flags that 'run' or 'profile' gets as they were typed.
    passed: dict[str, str]
    # None in a study that was begun by a version with no calibration. It goes on without.
    calibrate: bool | None = None
    # None in a study that was begun by a version whose caps left mapped files out. It goes on so.
    caps_files: bool | None = None
    # These are None where they were not asked for. A single tier or bandwidth is in `passed`.
    swept: Swept | None = None
    # In ns, of each swept tier that gives one.
    tier_latencies: dict[str, int] | None = None
    find_interleave: bool | None = None
    ok_status: list[int] | None = None
    nodes_per_run: int | None = None
    ranks_per_node: int | None = None

    @property
    def ranks(self) -> int:
        return (self.nodes_per_run or 1) * (self.ranks_per_node or 1)

    @property
    def models_link(self) -> bool:
        return not {*self.passed, *(self.swept or ())}.isdisjoint(DEVICES)

    def latency_of(self, variant: Variant) -> int:
        """That of its tier file, in ns, or 0."""
        if "tier" in variant:
            return (self.tier_latencies or {}).get(variant["tier"], 0)
        return self.tier_latency_ns or 0

    @property
    def page_cache(self) -> str:
        """What of it fills the cap of a direct run."""
        return self.passed.get("page-cache", "mapped" if self.caps_files else "ignore")

    def command_for(self, param: dict[str, str]) -> list[str]:
        """A word that is just an empty value is left out, so that a switch can be swept."""
        return [filled for word in self.command if (filled := fill(word, param)) or filled == word]


def fill(text: str, param: dict[str, str]) -> str:
    """Other braces, such as those of awk, stay as they are."""
    return _FIELD.sub(lambda field: param.get(field[1], field[0]), text)


def from_record(record: dict[str, Any], path: str) -> Settings:
    try:
        known = (
            item for item in fields(Settings) if item.default is MISSING or item.name in record
        )
        return Settings(**{item.name: record[item.name] for item in known})
    except KeyError as error:
        raise Failure(f"{path}: it has no setting {error}; install one tieremu") from error


def _shown(name: str, value: Any) -> str:
    if value is None or value in ([], {}):
        return "not set"
    if name == "command" and isinstance(value, list):
        return shlex.join(map(str, value))
    if name == "param" and isinstance(value, dict):
        return " ".join(f"{key}={_shown(key, items)}" for key, items in value.items())
    if isinstance(value, (list, dict)):
        return ",".join(_shown(name, item) for item in value)
    if isinstance(value, bool):
        return "on" if value else "off"
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def differences(before: dict[str, Any], now: dict[str, Any]) -> list[str]:
    """Takes settings as study.json has them. The order of a list counts: it numbers the runs."""

    def flat(record: dict[str, Any]) -> dict[str, Any]:
        flags = {**record, "passed": None, "swept": None}
        for group in filter(
            lambda one: isinstance(one, dict), map(record.get, ("passed", "swept"))
        ):
            flags.update(group or {})
        return flags

    old, new = flat(before), flat(now)
    return [
        f"{name.replace('_', '-')} was {_shown(name, old.get(name))}, "
        f"and is now {_shown(name, new.get(name))}"
        for name in {**new, **old}
        if json.dumps(old.get(name)) != json.dumps(new.get(name))
    ]
