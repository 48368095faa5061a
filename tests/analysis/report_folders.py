# SPDX-License-Identifier: MIT
"""Made-up result folders and studies, whose true slowdowns are known.

As a program, for tests/bench/report: report_folders.py study|sweep|folders RUNS DIR
"""

from __future__ import annotations

import json
import math
import random
import sys
from collections.abc import Callable, Iterable
from itertools import count, islice, product
from pathlib import Path
from typing import Any

from tieremu.study import records
from tieremu.study.records import Merit, Study, Trial

MIB = 1 << 20
FOOTPRINT = 400 * MIB
NOTE = "This ran in a software-emulated guest: its times say nothing of real hardware."
CAUSE = "the sensor does not see huge pages; calibrate with 'tieremu selftest'"
UNEMULATED = {"latency_emulated": False, "reasons": {"latency_emulated": CAUSE}}
TIMELINE = "time_s,local_bytes,remote_bytes,remote_accesses,major_faults,swap_in_bytes,"
TIMELINE += "swap_out_bytes"


def merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    result = dict(base)
    for key, value in changes.items():
        both = isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = merged(base[key], value) if both else value
    return result


def write_csv(path: Path, header: str, rows: Iterable[Iterable[object]]) -> None:
    path.write_text("".join(f"{','.join(map(str, row))}\n" for row in [[header], *rows]))


def write_run(folder: Path, **changes: Any) -> Path:
    """Ten seconds with no cap, unless the changes to run.json say otherwise."""
    is_limited = any(changes.get("settings", {}).get(key) for key in ("local_bytes", "interleave"))
    local_bytes = FOOTPRINT // 4 if is_limited or "peak_local_bytes" in changes else FOOTPRINT
    run = {
        "schema": 1,
        "note": None,
        "version": "0.1.0",
        "state": "finished",
        "command": ["./solver", "big input"],
        "settings": {"mode": "direct", "local_bytes": None, "cpus": [0, 1, 2], "interval_s": 0.5},
        "machine": {
            "hostname": "node1",
            "kernel": "6.12.0",
            "cpu_model": "A made-up processor",
            "sensor": "pmu",
            "local_nodes": [0],
            "remote_nodes": [1],
            "local_total_bytes": 96 << 30,
            "remote_total_bytes": 96 << 30,
            "native_latency_ns": 202,
        },
        "emulator_error": {
            "mean_error_percent": 3.2,
            "worst_error_percent": 6.4,
            "date": "2024-03-05",
        },
        "exit_status": 0,
        "wall_s": 10,
        "sensor": "pmu",
        "peak_bytes": FOOTPRINT,
        "peak_local_bytes": local_bytes,
        "peak_remote_bytes": FOOTPRINT - local_bytes,
        "remote_accesses": 20_000_000,
        "warnings": [],
    }
    folder.mkdir(parents=True)
    (folder / "run.json").write_text(json.dumps(merged(run, changes), indent=2))
    rows = (
        [i / 2, min(i, 2) * 50 * MIB, min(max(i - 2, 0), 6) * 50 * MIB, 50_000 * i * i]
        + [step * (i // 3) for step in (700, 3 * MIB, MIB)]
        for i in range(1, 21)
    )
    write_csv(folder / "timeline.csv", TIMELINE, rows)
    return folder


def capped(share: float, **settings: Any) -> dict[str, Any]:
    return {"local_bytes": round(share * FOOTPRINT), "footprint_bytes": FOOTPRINT, **settings}


def _scope(skew: float) -> dict[str, Any]:
    return {
        "traffic": {
            "basis": "counted",
            "flops": 4e10 * skew,
            "flops_per_byte": skew,
            "remote_access_ratio": 1 - skew,
        },
        "heat": {"accesses": 1e6, "curve": [(i / 100) ** skew for i in range(101)]},
        "prefetch": {"accuracy": 0.9, "coverage": skew, "excess_traffic": -0.03, "gain": 0.4},
    }


def write_profile(folder: Path, tag: str = "solve", **changes: Any) -> Path:
    """A run with the data for every figure that one run can have."""
    profile = merged(
        _scope(0.25),
        {
            "settings": capped(0.25, mode="paged", request_latency_ns=20_000, ic=True),
            "profile": {"modes": ["footprint", "traffic", "heat", "sites", "prefetch"]},
            "major_faults": 4200,
            "swap_out_bytes": 6 * MIB,
            "traffic": {
                "remote_capacity_ratio": 0.75,
                "remote_bandwidth_ratio": 0.32,
                "local_bandwidth_bytes_per_s": 73e9,
                "remote_bandwidth_bytes_per_s": 34e9,
            },
            "ic": {"mean": 1.3, "low": 1.02, "high": 1.6},
            "phases": [
                {"tag": "_setup", "wall_s": 2, "ic": 1.05, **_scope(0.1)},
                {"tag": tag, "wall_s": 8, "ic": 1.4, **_scope(0.6)},
            ],
            "objects": [
                {"site": "a.c:1", "peak_bytes": 300 * MIB, "tier": "both", "access_share": 0.1},
                {"site": tag, "peak_bytes": 40 * MIB, "tier": "remote", "access_share": 0.8},
            ],
            "advice": [
                {"kind": "hot and remote", "site": tag, "peak_bytes": MIB, "place": f"local:{tag}"}
            ],
        },
    )
    write_run(folder, **merged(profile, changes))
    write_csv(folder / "ic.csv", "time_s,ic", ([i, 1.05 if i < 3 else 1.4] for i in range(1, 11)))
    write_csv(folder / "loi.csv", "time_s,loi", [[0, 10], [4, 45.5], [8, 20]])
    moves = ([i, min(i, 4) * 50e6, min(i, 5) * 50e6] for i in range(1, 11))
    write_csv(folder / "moves.csv", "time_s,promoted_bytes,demoted_bytes", moves)
    heat = (
        [i / 2, 7, hex((1 << 40) * (block // 20) + block * MIB), MIB, 900 if block == i else 9]
        for i, block in product(range(1, 21), range(40))
    )
    write_csv(folder / "heat.csv", "time_s,pid,address,bytes,accesses", heat)
    return folder


def predicted(*latencies_ns: int) -> dict[str, Any]:
    """With all memory remote, each 100 ns above the first costs 10%, give or take a fifth."""
    points = []
    for latency_ns, share in product(latencies_ns, (0, 0.25, 0.5, 0.75)):
        loss = (1 - share) * (latency_ns - 100) / 1000
        ratios = {"time_ratio": 1 + loss, "low": 1 + 0.8 * loss, "high": 1 + 1.2 * loss}
        points.append({"local_share": share, "latency_ns": latency_ns, **ratios})
    return {"basis": "modelled", "reason": None, "local_latency_ns": 100, "points": points}


def calibrated(time_error: float, folder: str = "cal", **settings: Any) -> dict[str, Any]:
    return {
        "latency_emulated": True,
        "settings": {"calibration": folder, **settings},
        "calibration": {"time_error": time_error},
    }


def write_selftest(folder: Path, **changes: Any) -> Path:
    selftest = {
        "schema": 1,
        "note": NOTE,
        "version": "0.1.0",
        "sensor": "pmu",
        "rounds": 4,
        "real": {"time_ratio": 1.3, "low": 1.27, "high": 1.33},
        "emulated": {"time_ratio": 1.2, "low": 1.15, "high": 1.25},
        "calibration": {"usable": True, "reason": None, "error": 0.1},
        "runs": [],
    }
    folder.mkdir(parents=True)
    (folder / "selftest.json").write_text(json.dumps(merged(selftest, changes), indent=2))
    return folder


def true_slowdown(share: float, latency_ns: int, loi: float | str | None) -> float:
    level = float(loi.split("..")[1]) / 2 if isinstance(loi, str) else loi or 0
    return (1 + (1 - share) ** 2 * latency_ns / 500) * (1 + (1 - share) * level / 250)


class MadeStudy:
    """The machine drifts by up to a half between blocks, and by 'noise' within one."""

    def __init__(self, folder: Path, noise: float = 0.002, **changes: Any) -> None:
        self.folder, self.noise, self.runs = folder, noise, 0
        self.random, self.blocks = random.Random(1), count(1)
        command = ["./solver", "big input"]
        invocation = ["tieremu", "study", "--out", str(folder), "--", *command]
        self.study = {"command": command, "invocation": invocation, "merit": Merit(), **changes}

    def add(self, role: str, write: Callable[..., Path] = write_run, **members: Any) -> None:
        self.runs += 1
        place = records.run_folder(str(self.folder), self.runs)
        write(Path(place))
        defaults = {"block": None, "node": "node1", "state": "ok", "footprint_bytes": FOOTPRINT}
        records.write_trial(Trial(role, folder=place, **{**defaults, **members}))

    def point(self, block: int, share: float, merit: float | None, **members: Any) -> None:
        role = "baseline" if share == 1 else "point"
        limits = {"local_share": share, "local_bytes": round(share * FOOTPRINT)}
        latency = {"latency_ns": 0 if share == 1 else 200, "latency_is_extra": True}
        self.add(role, block=block, merit=merit, **{**limits, **latency, **members})

    def block(self, settings: Iterable[tuple[float, int, Any]], **members: Any) -> None:
        block, time = next(self.blocks), self.random.uniform(10, 15)
        for share, latency_ns, loi in [(1, 0, None), *settings]:
            merit = time * true_slowdown(share, latency_ns, loi)
            merit *= math.exp(self.random.gauss(0, self.noise))
            self.point(block, share, merit, latency_ns=latency_ns, loi=loi, **members)

    def sweep(self, shares: Any, latencies: Any, lois: Any, repeats: int = 3) -> MadeStudy:
        for _, latency_ns in product(range(repeats), latencies):
            self.block(product(shares, [latency_ns], lois))
        return self

    def done(self) -> Path:
        self.folder.mkdir(exist_ok=True)
        study = Study(**{"settings": {}, "planned_runs": self.runs, **self.study})
        records.write_study(str(self.folder), study)
        return self.folder


def write_many(kind: str, runs: int, folder: Path) -> None:
    """A study grows by repeats, a sweep by settings, and the last kind is a folder for each run."""
    if kind == "folders":
        for number, share in zip(range(runs), [None, 0.25, 0.5, 0.75, 0.9] * runs):
            wall_s = 10 * true_slowdown(share or 1, 200, 0) + number % 7 / 100
            settings = capped(share, extra_latency_ns=200) if share else {}
            write_run(folder / f"{number:05d}", wall_s=wall_s, settings=settings)
        return
    made = MadeStudy(folder)
    for number in range(runs // 10):
        size = {"n": str(number // 5 if kind == "sweep" else 0)}
        made.block(islice(product([0.25, 0.5, 0.75], [200, 500], [0, 50]), 9), param=size)
    made.done()


if __name__ == "__main__":
    write_many(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]))
