# SPDX-License-Identifier: MIT
"""The command that makes a run again, from the settings that it recorded."""

from __future__ import annotations

from collections.abc import Iterator

from tieremu.report import words
from tieremu.result_folder import Run
from tieremu.units import RATES, SIZES, TIMES, exact

_NOTABLE_FILE_BYTES = 1 << 20

# Of other_limits(), those that give the modelled link its shape.
LINK_SHAPE = ("curve", "peaks")


def loi_of(run: Run) -> float | str | None:
    low, high = run.number("settings.loi_range.low"), run.number("settings.loi_range.high")
    return run.number("settings.loi") if high is None else f"{low or 0:g}..{high:g}"


def _curve_point(point: Run) -> str:
    times = (point.number("added_ns") or 0, point.number("mixed_added_ns"))
    added = "/".join(f"+{ns:.0f}ns" for ns in times if ns is not None)
    return f"{point.number('load_percent') or 0:.0f}%:{added}"


def other_limits(run: Run) -> Iterator[tuple[str, str]]:
    """The flags that change a run's speed, besides its mode, cap, latency and LoI."""
    # The default was ignore before mapped files were counted, and is the same where none are.
    has_files = (run.number("peak_file_local_bytes") or 0) >= _NOTABLE_FILE_BYTES
    direct = ("mapped",) if has_files else ("mapped", "ignore")
    page_cache = ("count",) if run.text("settings.mode") == "paged" else direct
    defaults = {"page_cache": page_cache, "cap_by": ("cgroup",), "interleave": ()}
    if (policy := run.text("settings.policy")) not in (None, "", "first-touch"):
        yield "policy", str(policy)
        del defaults["cap_by"]
    if pace := run.number("settings.policy_bytes_per_s"):
        yield "policy-rate", exact(pace, RATES)
    for key, default in defaults.items():
        if (value := run.text(f"settings.{key}")) and value not in default:
            yield key.replace("_", "-"), value
    if bandwidth := run.number("settings.modelled_link.bytes_per_s"):
        yield "bandwidth", exact(bandwidth, RATES)
    if points := run.members("settings.modelled_link.curve"):
        yield "curve", ",".join(map(_curve_point, points))
    if points := run.members("settings.modelled_link.peaks"):
        pairs = ((at.number("read_percent") or 0, at.number("bytes_per_s") or 0) for at in points)
        yield "peaks", ",".join(f"{reads:.0f}%:{exact(peak, RATES)}" for reads, peak in pairs)
    if reads := run.number("settings.read_percent"):
        yield "reads", f"{reads:.0f}%"
    if reserve := run.number("settings.reserve_bytes"):
        yield "reserve", exact(reserve, SIZES)
    for flag in ("min_size", "chunk"):
        if size := run.number(f"settings.rmap.{flag}_bytes"):
            yield flag.replace("_", "-"), exact(size, SIZES)
    if servers := run.texts("settings.rmap.servers"):
        yield "servers", ",".join(servers)
        yield "spread", run.text("settings.rmap.spread") or "even"
    elif provider := run.text("settings.rmap.provider"):
        yield "provider", provider
    for rule in run.members("settings.place"):
        yield "place", f"{rule.text('tier')}:{rule.text('site')}"


def _flags(run: Run) -> Iterator[tuple[str, str]]:
    if modes := run.texts("profile.modes"):
        yield "modes", ",".join(modes)
    if run.text("settings.mode") == "paged":
        yield "mode", "paged"
    for flag, key in (("local", "local_bytes"), ("footprint", "footprint_bytes")):
        if (size := run.number(f"settings.{key}")) is not None:
            yield flag, exact(size, SIZES) if size else "0"
    if pool := run.number("settings.pool.size_bytes"):
        yield "pool", exact(pool, SIZES)
    for sign, key in (("+", "extra_latency_ns"), ("", "request_latency_ns")):
        if latency := run.number(f"settings.{key}"):
            yield "latency", sign + exact(latency, TIMES)
    yield from other_limits(run)
    if run.text("settings.thp") == "never" != run.text("machine.thp"):
        yield "thp", "never"
    if calibration := run.text("settings.calibration"):
        yield "calibration", calibration
    if token_file := run.text("settings.rmap.token_file"):
        yield "token-file", token_file
    if (loi := loi_of(run)) is not None:
        yield "loi", loi if isinstance(loi, str) else f"{loi:g}"
    if period := run.number("settings.loi_range.period_s"):
        yield "loi-period", exact(period * 1e9, TIMES)
    if (seed := run.number("settings.loi_range.seed")) is not None:
        yield "seed", str(int(seed))
    # With no sensor there was no job, and a flag would ask for one. A launcher chooses the CPUs.
    if run.text("sensor") and not (run.text("slurm.job_id") or run.text("mpirun.node")):
        for key in ("cpus", "injector_cpus"):
            if cpus := run.numbers(f"settings.{key}"):
                yield key.replace("_", "-"), words.ranges(cpus)
    if (sensor := run.text("sensor")) and sensor != run.text("machine.sensor"):
        yield "sensor", sensor
    if (interval := run.number("settings.interval_s")) and interval != 0.5:
        yield "interval", exact(interval * 1e9, TIMES)


def command_of(run: Run, folder: str) -> list[str]:
    command = ["tieremu", "profile" if run.texts("profile.modes") else "run"]
    if run.text("settings.mode") == "rmap":
        command = ["rmap-run"]
    for flag, value in _flags(run):
        command += [f"--{flag}", value]
    if run.flag("settings.ic"):
        command.append("--ic")
    if run.flag("settings.fine_delay"):
        command.append("--fine-delay")
    return [*command, "--out", f"{folder}-again", "--", *run.texts("command")]
