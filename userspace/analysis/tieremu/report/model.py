# SPDX-License-Identifier: MIT
"""What a report knows of a folder. Every output is made from these."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import geometric_mean
from typing import NamedTuple

from tieremu.emulation import Emulation
from tieremu.intervals import Estimate
from tieremu.messages import counted
from tieremu.report import words
from tieremu.result_folder import Run
from tieremu.selftest_folder import SelfTest
from tieremu.study.records import BestRatio, FindLocal, Merit
from tieremu.study.variants import as_typed

RUN, RANKS, STUDY, COMPARISON, FAM = "run", "ranks", "study", "comparison", "fam"
SELFTEST = "selftest"


class Latency(NamedTuple):
    ns: float = 0
    is_extra: bool = True

    def __str__(self) -> str:
        if not self.ns:
            return "native"
        return f"{'+' if self.is_extra else ''}{words.duration(self.ns)}"


class Local(NamedTuple):
    """The share if it is known, else the size. Neither is no cap."""

    share: float | None = None
    size_bytes: float | None = None

    def __str__(self) -> str:
        if self.share is not None:
            return words.share(self.share)
        return "no cap" if self.size_bytes is None else words.size(self.size_bytes)

    @classmethod
    def of(cls, share: float | None, size_bytes: float | None) -> Local:
        return cls(None, size_bytes) if share is None else cls(round(share, 4))


class Setting(NamedTuple):
    param: tuple[tuple[str, str], ...] = ()
    mode: str = "direct"
    latency: Latency = Latency()
    local: Local = Local()
    # A text is a range, within which it changes at random. None is no injectors at all.
    loi: float | str | None = None
    # The flags that a study swept: its device, and its placement.
    variant: tuple[tuple[str, str], ...] = ()

    @property
    def param_text(self) -> str:
        return " ".join(f"{name}={value}" for name, value in self.param)

    @property
    def loi_text(self) -> str:
        if isinstance(self.loi, str):
            return self.loi
        return words.UNKNOWN if self.loi is None else f"{self.loi:g}"

    def parts(self) -> dict[str, str]:
        """A phrase for each field. That of a default is empty."""
        return {
            "param": self.param_text,
            "variant": as_typed(self.variant),
            "mode": "" if self.mode == "direct" else f"{self.mode} mode",
            "local": "" if self.local == Local() else f"{self.local} local",
            "latency": f"{self.latency}{'' if self.latency.ns else ' latency'}",
            "loi": "" if self.loi is None else f"LoI {self.loi_text}",
        }

    def describe(self, *left_out: str) -> str:
        return ", ".join(
            part for name, part in self.parts().items() if part and name not in left_out
        )

    def order(self) -> tuple[object, ...]:
        """Shorter values come first, so that n=2 is before n=16."""
        param = [(name, len(value), value) for name, value in self.param]
        local = (self.local == Local(), self.local.share or 0, self.local.size_bytes or 0)
        loi = (1, len(self.loi), self.loi) if isinstance(self.loi, str) else (0, self.loi or 0)
        return (param, self.mode, self.latency, local, self.variant, loi)


@dataclass
class Point:
    """The runs of one setting."""

    setting: Setting
    is_baseline: bool = False
    local_bytes: float | None = None
    # Of the runs that ended well and got their latency: as measured, and less the module's cost.
    merits: list[float] = field(default_factory=list)
    net_merits: list[float] = field(default_factory=list)
    failed: int = 0
    # The runs that ended well, and did not get their latency.
    unemulated: int = 0
    slowdown: Estimate | None = None
    # The part of that interval which repeats do not shrink, as a relative half-width.
    calibration_error: float = 0
    sensitivity: Estimate | None = None
    # Of a range of LoI: against the same setting under the widest range.
    against_widest: Estimate | None = None
    widest: str | None = None
    # Of a variant: the setting that it would take the place of.
    reference: Setting | None = None
    against_reference: Estimate | None = None
    # Whether all its runs were steps on the way to the best interleave.
    is_probe: bool = False

    @property
    def merit(self) -> float | None:
        return geometric_mean(self.merits) if self.merits else None

    @property
    def net_merit(self) -> float | None:
        return geometric_mean(self.net_merits) if self.net_merits else None


class Result(NamedTuple):
    """A run whose own files may be drawn."""

    label: str
    setting: Setting
    run: Run

    def file(self, name: str) -> str:
        return os.path.join(os.path.dirname(self.run.path), name)


class Failed(NamedTuple):
    run: str
    setting: str
    state: str
    reason: str


@dataclass
class Totals:
    """Of a run, of a node's ranks, or of all ranks."""

    name: str
    ranks: list[int]
    wall_s: float | None
    peak_bytes: float | None
    peak_local_bytes: float | None
    peak_remote_bytes: float | None
    remote_accesses: float | None
    link_bytes: float | None
    major_faults: float | None


class Rank(NamedTuple):
    number: int
    node: str
    wall_s: float | None
    local_bytes: float | None
    remote_bytes: float | None
    remote_accesses: float | None
    # Over all its threads.
    delay_s: float | None

    @property
    def remote_share(self) -> float | None:
        held = (self.local_bytes or 0) + (self.remote_bytes or 0)
        return (self.remote_bytes or 0) / held if held > 0 else None


@dataclass
class Subject:
    """One folder, or a comparison of several that ran the same command."""

    name: str
    kind: str
    command: list[str]
    repeat: str | None = None
    finished: bool = True
    runs: int = 1
    merit: Merit = field(default_factory=Merit)
    find_local: FindLocal | None = None
    best_ratios: list[BestRatio] = field(default_factory=list)
    points: list[Point] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    # By the text of a parameter set.
    footprints: dict[str, float] = field(default_factory=dict)
    totals: Totals | None = None
    # What the emulator did to the time of the totals.
    emulation: Emulation = field(default_factory=Emulation)
    nodes: list[Totals] = field(default_factory=list)
    ranks: list[Rank] = field(default_factory=list)
    missing_ranks: list[int] = field(default_factory=list)
    # The folders that a comparison is of.
    members: list[str] = field(default_factory=list)
    failures: list[Failed] = field(default_factory=list)
    # The runs that are in no slowdown because their latency was not emulated, by the cause.
    unemulated: Counter[str] = field(default_factory=Counter)
    # By the text of a parameter set.
    selftests: dict[str, SelfTest] = field(default_factory=dict)
    # What a reader must know before the answer.
    alerts: list[str] = field(default_factory=list)
    warnings: Counter[str] = field(default_factory=Counter)
    # A run for each host and sensor, for what it says of the machine.
    machines: dict[tuple[str | None, str | None], Run] = field(default_factory=dict)
    # fam.json. Such a subject has no runs.
    modelled: Run | None = None

    def take_notes(self, run: Run) -> None:
        self.warnings.update(run.texts("warnings"))
        self.machines.setdefault((run.text("machine.hostname"), run.text("sensor")), run)


def notes_of(subjects: list[Subject]) -> list[str]:
    """Such as that a run was in a software-emulated guest."""
    runs = (run for one in subjects for run in (*one.machines.values(), one.modelled) if run)
    notes = [run.text("note") for run in runs]
    notes += [selftest.note for one in subjects for selftest in one.selftests.values()]
    return list(dict.fromkeys(filter(None, notes)))


def unemulated_alerts(subject: Subject) -> list[str]:
    """They come before all else. The commonest cause stands for those that differ in figures."""
    if not subject.unemulated:
        return []
    cause = subject.unemulated.most_common(1)[0][0].rstrip(".")
    if subject.totals:
        return [f"The latency was not emulated: {cause}. Its time is in no slowdown."]
    runs = counted(sum(subject.unemulated.values()), "run")
    return [
        f"The latency was not emulated in {runs}: {cause}. "
        "No slowdown, need or curve rests on such a run."
    ]


def curves(points: Iterable[Point], along: str) -> dict[Setting, list[Point]]:
    """Groups the points that differ in one field only. The keys have that field's default."""
    blank = {along: Setting._field_defaults[along]}
    groups = defaultdict(list)
    for point in points:
        groups[point.setting._replace(**blank)].append(point)
    return dict(groups)


def quietest(points: Iterable[Point]) -> list[Point]:
    """For each setting that has a slowdown, the point with the least interference."""
    measured = (point for point in points if point.slowdown and not point.is_probe)
    return [group[0] for group in curves(measured, "loi").values()]


def sensitivities(points: Iterable[Point]) -> dict[Setting, list[Point]]:
    """The points with a steady LoI and a sensitivity, by the rest of their setting."""
    return curves(
        (p for p in points if p.sensitivity and not isinstance(p.setting.loi, str)), "loi"
    )


def modelled(subjects: Iterable[Subject]) -> list[tuple[str, Run]]:
    return [(subject.name, subject.modelled) for subject in subjects if subject.modelled]
