# SPDX-License-Identifier: MIT
"""From the flags and the study file to checked settings."""

from __future__ import annotations

import math
import os
import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from tieremu import dry_run, units
from tieremu.flags import Value
from tieremu.messages import UsageError, say
from tieremu.study import study_file, variants
from tieremu.study.options import COMMAND, CommandLine, Values
from tieremu.study.settings import DIRECT, PAGED, Settings

MAX_LIST = 100
MAX_REPEAT = 1000
MAX_NODES = 1000
MAX_RANKS_PER_NODE = 1024

_SWEPT = ("local", "latency", "loi", "mode", "ok-status", *variants.DEVICES, *variants.PLACEMENTS)
# The others stand for a signal, or for a program that could not be started.
_OWN_STATUSES = (*range(125), *range(193, 256))
_PASSED = (
    *("loi-period", "tier", "bandwidth", "curve", "pool", "page-cache", "policy-rate"),
    *("cpus", "injector-cpus", "sensor", "link", "thp", "profile-modes", "peaks", "reads"),
)
# A job is found by its name, and is one task that has a node and the emulator to itself.
_OWN_SBATCH = (
    *("job-name", "output", "error", "array", "wrap", "signal", "chdir", "wait"),
    *("nodes", "ntasks", "ntasks-per-node", "oversubscribe", "exclusive"),
)


@dataclass
class Cluster:
    nodes: int
    # Long options, without their dashes. True stands for one with no value.
    sbatch: dict[str, str | bool]


@dataclass
class Request:
    settings: Settings
    # Only a dry run may have none.
    out: str | None
    cluster: Cluster | None
    dry_run: bool
    report: bool


def _split(name: str, value: Value) -> list[Value]:
    if name == "tier" and os.path.isfile(value.text):
        return [value]
    value.parsed(units.refuse_decimal_comma)
    comma = f",(?:{variants.BEFORE_RULE}|\\s*$)" if name == "place" else ","
    items = [item.strip() for item in re.split(comma, value.text) if item.strip()]
    # A shell expands only the first of a list.
    items = [os.path.expanduser(item) for item in items] if name == "tier" else items
    if not 0 < len(items) <= MAX_LIST:
        raise value.refusal(f"it has {len(items)} values; give 1 to {MAX_LIST}")
    return [value._replace(text=item) for item in items]


def _plain(number: float) -> str:
    return f"{Decimal(repr(number)).normalize():f}"


def _local(value: Value) -> tuple[str, tuple[float | None, int | None]]:
    percent, size = value.parsed(units.cap)
    if percent is not None:
        return f"{_plain(percent)}%", (percent / 100, None)
    if size is None:
        return "max", (None, None)
    return units.exact(size, units.SIZES) if size else "0", (None, size)


def _latency(value: Value) -> tuple[str, int]:
    ns = value.parsed(lambda text: units.time(text.removeprefix("+")))
    return "+" * value.text.startswith("+") + (units.exact(ns, units.TIMES) if ns else "0ns"), ns


def _loi(value: Value) -> float | str:
    ends = [units.percent(end) for end in value.text.split("..")]
    return ends[0] if len(ends) == 1 else "..".join(map(_plain, ends))


def _status(value: Value) -> int:
    if not (re.fullmatch("[0-9]{1,3}", value.text) and int(value.text) in _OWN_STATUSES):
        raise value.refusal(
            f"'{value.text[:80]}' is no status of the program's own; give 1 to 124, or 193 to 255"
        )
    return int(value.text)


def _check(program: str, name: str, value: Value) -> dict[str, Any]:
    """Returns what the value comes to. How it fits with the other flags is for check_points()."""
    verb, flag = ("profile", "--modes") if name == "profile-modes" else ("run", f"--{name}")
    parts = variants.flags_of([(name, value.text)])
    answer = dry_run.ask(program, [f"{flag}={text}" for _, text in parts], verb)
    if answer.misuse.startswith(f"{flag}: "):
        raise value.refusal(answer.misuse.removeprefix(f"{flag}: "))
    return answer.given


def _params(values: Iterable[Value]) -> dict[str, tuple[Value, list[str]]]:
    params = {}
    for value in values:
        name, _, text = (part.strip() for part in value.text.partition("="))
        value._replace(text=text).parsed(units.refuse_decimal_comma)
        lexer = shlex.shlex(text, posix=True)
        lexer.whitespace, lexer.quotes, lexer.escape, lexer.commenters = ",", '"', "", ""
        lexer.whitespace_split = True
        try:
            items = list(dict.fromkeys(item.strip() for item in lexer))
        except ValueError as error:
            raise value.refusal("it ends inside quotes; close them") from error
        if not re.fullmatch(r"\w+", name) or not items:
            raise value.refusal(f"'{value.text[:80]}' is no parameter; write it like n=1,2,4")
        if len(items) > MAX_LIST:
            raise value.refusal(f"it has {len(items)} values; give 1 to {MAX_LIST}")
        if name in params:
            raise value.refusal(f"{name} is given twice; give one list, with commas")
        params[name] = (value, items)
    return params


class _Reader:
    def __init__(self, program: str, line: CommandLine) -> None:
        self.line = line
        self.filed: Values = {}
        if line.file is not None:
            self.filed = study_file.read(study_file.locate(line.file, program))
        self.values = {**self.filed, **line.values}
        has_placements = not self.values.keys().isdisjoint(variants.PLACEMENTS)
        self.only_searches = "local" not in self.values and (
            "find-local" in self.values or ("find-interleave" in self.values and not has_placements)
        )
        if "local" not in self.values:
            # A search needs no sweep, but a profile needs a share.
            default = "50%" if self.only_searches else "25%,50%,75%"
            self.values["local"] = [Value(default, "--local")]
        for name in self.values.keys() & _SWEPT:
            self.values[name] = _split(name, self.values[name][0])

        self.local = dict(map(_local, self.all("local")))
        self.latency = dict(map(_latency, self.all("latency")))
        self.given: dict[str, Any] = {}
        self.tiers = {value.text: _check(program, "tier", value) for value in self.all("tier")}
        if len(self.tiers) == 1:
            self.given.update(*self.tiers.values())
        for name in ("loi", "mode", *variants.PLACEMENTS, *_PASSED, "footprint"):
            for value in self.all(name) if name != "tier" else ():
                self.given.update(_check(program, name, value))
        self.swept = {
            name: texts
            for name in (*variants.DEVICES, *variants.PLACEMENTS)
            if len(texts := self.distinct(name)) > (name in variants.DEVICES)
        }

    def distinct(self, name: str) -> list[str]:
        texts = [value.text for value in self.all(name)]
        if name == "policy":
            # Every study has first touch.
            texts = [text.lower() for text in texts if text.lower() != "first-touch"]
        return list(dict.fromkeys(texts))

    def all(self, name: str) -> list[Value]:
        return self.values.get(name, [])

    def text(self, name: str) -> str | None:
        return self.values[name][0].text if name in self.values else None

    def refuse(self, name: str, cause: str) -> None:
        """Does nothing if the option was not given."""
        if name in self.values:
            raise self.values[name][0].refusal(cause)

    def count(self, name: str, default: int, least: int, most: int) -> int:
        text = self.text(name) or str(default)
        if not re.fullmatch("[0-9]{1,20}", text) or not least <= int(text) <= most:
            self.refuse(name, f"'{text}' is out of range; give a whole number, {least} to {most}")
        return int(text)

    def seconds(self, name: str) -> float | None:
        ns = self.values[name][0].parsed(units.time) if name in self.values else None
        if not ns:
            self.refuse(name, "nothing runs in no time; give more, or leave it out")
        return ns / 1e9 if ns else None

    def command(self) -> list[str]:
        if self.line.command:
            return self.line.command
        if COMMAND not in self.filed:
            raise UsageError(
                "no command; give one after --, as in 'tieremu study --out results/a -- ./app'"
            )
        return study_file.command_words(self.filed[COMMAND][0])

    def param(self, command: list[str]) -> dict[str, list[str]]:
        filed = _params(self.filed.get("param", []))
        flagged = _params(self.line.values.get("param", []))
        used = {}
        for name, (value, items) in {**filed, **flagged}.items():
            if any(f"{{{name}}}" in word for word in (*command, self.text("input") or "")):
                used[name] = items
            elif name not in flagged and self.line.command and COMMAND in self.filed:
                say(f"warning: {value.origin}: your command has no {{{name}}}, so it is not swept")
            else:
                raise value.refusal(f"the command has no {{{name}}}; put it where the value goes")
        return used

    def merit(self) -> tuple[str | None, str, str | None]:
        pattern, better = self.text("merit"), (self.text("better") or "lower").lower()
        if better not in ("lower", "higher"):
            self.refuse("better", f"'{better}' is not a choice; give lower or higher")
        if pattern is None:
            for name in ("unit", "better") if better == "higher" else ("unit",):
                self.refuse(name, "it is for a figure in the output; add --merit")
            return None, better, "s"
        try:
            groups = re.compile(os.fsencode(pattern)).groups
        except (re.error, OverflowError, RecursionError) as error:
            self.refuse("merit", f"{error}; give a regular expression of Python's")
        if groups != 1:
            self.refuse(
                "merit",
                f"it has {groups} groups; put one around the number, as in 'time: ([0-9.]+)', "
                "and start any other with (?:",
            )
        return pattern, better, self.text("unit")

    def passed(self, modes: list[str], loi: list[float | str]) -> dict[str, str]:
        single = (name for name in _PASSED if name not in self.swept)
        passed = {name: text for name in single if (text := self.text(name))}
        for name in passed.keys() & {"page-cache", "sensor", "link", "thp"}:
            passed[name] = passed[name].lower()
        if PAGED not in modes:
            self.refuse("pool", "it is for paged mode; add --mode paged")
        if "hot" not in self.swept.get("policy", ()):
            self.refuse("policy-rate", "it is the pace of one policy; add --policy hot")
        if DIRECT not in modes and passed.get("page-cache", "count") != "count":
            self.refuse("page-cache", "it always fills the cap in paged mode; leave this out")
        if not any(isinstance(level, str) for level in loi):
            self.refuse("loi-period", "it is for a LoI that changes; add one like --loi 0..50")
        return passed

    def modes(self) -> list[str]:
        modes = list(dict.fromkeys(value.text.lower() for value in self.all("mode")))
        of_tiers = list({given["tier_mode"] for given in self.tiers.values()})
        if not modes and len(of_tiers) > 1:
            self.refuse("tier", "some are direct and some paged; add --mode, or make two studies")
        modes = modes or of_tiers or [DIRECT]
        for name in (*variants.PLACEMENTS, "find-interleave") if PAGED in modes else ():
            self.refuse(name, "a paged job has all its pages local; give --mode direct")
        return modes

    def settings(self) -> Settings:
        command, given, modes = self.command(), self.given, self.modes()
        latencies = {
            name: ns for name, one in self.tiers.items() if (ns := one.get("tier_latency_ns"))
        }
        find_interleave = "find-interleave" in self.values
        loi = list(dict.fromkeys([0.0, *map(_loi, self.all("loi"))])) if self.all("loi") else []
        profile, ic = bool(self.all("profile") or self.all("profile-modes")), "ic" in self.values
        limit = next((value.parsed(units.percent) for value in self.all("find-local")), None)
        if not limit:
            self.refuse("find-local", "noise alone is more than that; give a limit like 5%")
        may_time_none = (profile or ic) and not (limit or find_interleave)
        pattern, better, unit = self.merit()
        nodes, ranks = self.span(bool(loi or ic))
        return Settings(
            command=command,
            directory=os.getcwd(),
            local=self.local,
            sweeps=not self.only_searches,
            latency=self.latency or ({} if latencies else {"+0ns": 0}),
            loi=loi,
            mode=modes,
            param=self.param(command),
            repeat=self.count("repeat", 5, 0 if may_time_none else 1, MAX_REPEAT),
            seed=self.count("seed", 1, 0, 2**63 - 1),
            footprint_bytes=self.footprint(),
            find_local_percent=limit,
            merit=pattern,
            better=better,
            unit=unit,
            timeout_s=self.seconds("timeout"),
            input=self.text("input"),
            profile=profile,
            ic=ic,
            tier_latency_ns=given.get("tier_latency_ns"),
            tier_bytes_per_s=given.get("tier_bytes_per_s"),
            passed=self.passed(modes, loi),
            # A self-test would run one rank alone.
            calibrate="no-calibrate" not in self.values and nodes * ranks == 1,
            caps_files=True,
            swept=self.swept or None,
            tier_latencies=latencies if "tier" in self.swept else None,
            find_interleave=find_interleave or None,
            ok_status=sorted({*map(_status, self.all("ok-status"))} - {0}) or None,
            nodes_per_run=nodes if nodes > 1 else None,
            ranks_per_node=ranks if ranks > 1 else None,
        )

    def span(self, has_neighbour: bool) -> tuple[int, int]:
        """The nodes of a run, and its ranks on each."""
        for name in () if "slurm" in self.values else ("nodes-per-run", "ranks-per-node"):
            self.refuse(name, "it is for a cluster; add --slurm, or put mpirun in the command")
        ranks = self.count("ranks-per-node", 1, 1, MAX_RANKS_PER_NODE)
        if ranks > 1 and has_neighbour:
            self.refuse("ranks-per-node", "--loi and --ic need CPUs that no rank uses; give 1")
        return self.count("nodes-per-run", 1, 1, MAX_NODES), ranks

    def footprint(self) -> int | None:
        """As 'run' takes it from a folder: with the mapped files, if they fill the cap."""
        own: int | None = self.given.get("footprint_bytes")
        files: int = self.given.get("mapped_file_bytes", 0)
        ignores_files = (self.text("page-cache") or "").lower() == "ignore"
        return own + files if own and not ignores_files else own

    def cluster(self) -> Cluster | None:
        """A file may have the keys for a cluster, and still be used without one."""
        sbatch: dict[str, str | bool] = {}
        for value in (*self.filed.get("sbatch", []), *self.line.values.get("sbatch", [])):
            option = re.fullmatch(r"(?:--)?([a-z][a-z-]+)(?:[= ](.+))?", value.text)
            if not option or not value.text.isprintable():
                raise value.refusal(f"'{value.text}' is no long option; write it like qos=high")
            # sbatch takes the start of an option's name for the whole.
            if any(own.startswith(option[1]) for own in _OWN_SBATCH) or option[1][:5] == "tier-":
                raise value.refusal(f"the study sets {option[1]} itself; leave it out")
            sbatch[option[1]] = option[2] or True
        if partition := self.text("partition"):
            if not partition.isprintable():
                self.refuse("partition", "that is no name; give one that sinfo lists")
            sbatch["partition"] = partition
        if seconds := self.seconds("job-time"):
            sbatch["time"] = str(math.ceil(seconds / 60))
        each = self.count("nodes-per-run", 1, 1, MAX_NODES)
        cluster = Cluster(self.count("nodes", max(4, each), each, MAX_NODES), sbatch)
        if "slurm" in self.values:
            return cluster
        for name in sorted(self.line.values.keys() & {"nodes", "partition", "job-time", "sbatch"}):
            self.refuse(name, "it is for a cluster; add --slurm")
        return None


def read_request(program: str, line: CommandLine) -> Request:
    reader = _Reader(program, line)
    request = Request(
        reader.settings(),
        reader.text("out"),
        reader.cluster(),
        dry_run="dry-run" in reader.values,
        report="no-report" not in reader.values,
    )
    if not request.out and not request.dry_run:
        raise UsageError("a study needs a folder; add --out DIR")
    return request
