# SPDX-License-Identifier: MIT
"""What would rescue the program: the variants at each cap in order, and the best interleave."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from tieremu.intervals import Estimate, percent
from tieremu.messages import counted
from tieremu.report import words
from tieremu.report.chart import Value
from tieremu.report.claims import MORE_REPEATS, Claim, condition, with_all
from tieremu.report.model import Point, Setting, Subject
from tieremu.study.records import BestRatio
from tieremu.study.variants import as_typed

_NAMED_MAX = 4
_WEIGHT_MAX = 255
_WEIGHTS = "/sys/kernel/mm/mempolicy/weighted_interleave"


class Remedy(NamedTuple):
    point: Point
    # The flags in which it differs from the reference.
    flags: str
    against_reference: Estimate
    # The part of the reference's loss that it wins back. None unless that loss is beyond the noise.
    recovered: Value | None


class Ranking(NamedTuple):
    reference: Point
    # The fastest first.
    remedies: list[Remedy]


def _recovered(loss: Estimate | None, change: Estimate) -> Value | None:
    """The bounds take both intervals at their ends, and so are wider than 95% ones."""

    def share(slowdown: float, ratio: float) -> float:
        return slowdown * (1 - ratio) / (slowdown - 1)

    if not (loss and loss.low and loss.high and change.low and change.high and loss.low > 1):
        return None
    ends = [share(a, b) for a in (loss.low, loss.high) for b in (change.low, change.high)]
    return Value(share(loss.value, change.value), min(ends), max(ends))


def rankings(subject: Subject) -> list[Ranking]:
    points = {point.setting: point for point in subject.points if not point.is_baseline}
    found: dict[Setting, list[Remedy]] = defaultdict(list)
    for point in subject.points:
        if point.reference and (change := point.against_reference):
            flags = as_typed(
                one for one in point.setting.variant if one not in point.reference.variant
            )
            recovered = _recovered(points[point.reference].slowdown, change)
            found[point.reference].append(Remedy(point, flags, change, recovered))
    return [
        Ranking(
            points[setting], sorted(found[setting], key=lambda one: one.against_reference.value)
        )
        for setting in sorted(found, key=Setting.order)
    ]


def _between(estimate: Estimate) -> str:
    ends = [end for end in (estimate.low, estimate.high) if end is not None]
    ends = ends[::-1] if estimate.value < 1 else ends
    return " to ".join(dict.fromkeys(percent(end)[1:] for end in ends))


def effect(remedy: Remedy) -> str:
    """As much as the intervals support."""
    change, recovered = remedy.against_reference, remedy.recovered
    if remedy.point.failed:
        return f"had {counted(remedy.point.failed, 'run')} fail"
    if change.within_noise is None:
        return "has an effect that is not known"
    if change.within_noise:
        return "has an effect within the noise"
    if change.value > 1:
        return f"makes it {_between(change)} slower"
    if not recovered or recovered.low is None or recovered.high is None:
        return f"saves {_between(change)} of the time"
    low, high = (
        f"{math.floor(100 * recovered.low + 1e-6)}%",
        f"{math.ceil(100 * recovered.high - 1e-6)}%",
    )
    if recovered.low >= 1:
        return "recovers all of the loss"
    if recovered.high > 1:
        return f"recovers at least {low} of the loss"
    return f"recovers {' to '.join(dict.fromkeys((low, high)))} of the loss"


def _of_ranking(ranking: Ranking) -> Claim:
    first, *others = ranking.remedies
    lead = f"{condition(ranking.reference.setting)}, {first.flags} {effect(first)}."
    evidence = [f"{one.flags} {effect(one)}." for one in others[: _NAMED_MAX - 1]]
    if unnamed := others[_NAMED_MAX - 1 :]:
        evidence.append(f"The table of remedies has {len(unnamed)} more.")
    if loss := ranking.reference.slowdown:
        evidence.append(f"Without a remedy, the slowdown is {loss.describe()}.")
    if first.against_reference.within_noise is not False:
        evidence.append(MORE_REPEATS)
    return Claim(lead, " ".join(evidence))


def _gain(best: BestRatio) -> Estimate | None:
    if not best.time_ratio:
        return None
    return Estimate(best.time_ratio, best.time_ratio_low, best.time_ratio_high, 0)


def weights(best: BestRatio, subject: Subject) -> dict[int, int] | None:
    """For Linux's weighted interleave on the study's machine, if the ratio clearly gains."""
    gain, ratio = _gain(best), re.fullmatch("([1-9][0-9]{0,2}):([1-9][0-9]{0,2})", best.ratio or "")
    run = next(iter(subject.machines.values()), None)
    if not (gain and gain.high and gain.high < 1 and ratio and run):
        return None
    local, remote = (run.numbers(f"machine.{tier}_nodes") for tier in ("local", "remote"))
    if not (local and remote):
        return None
    # A weight is for one node, and a tier may have several.
    near, far = int(ratio[1]) * len(remote), int(ratio[2]) * len(local)
    scale = max(math.gcd(near, far), max(near, far) / _WEIGHT_MAX)
    each = [*((node, near) for node in local), *((node, far) for node in remote)]
    return {int(node): max(1, round(weight / scale)) for node, weight in sorted(each)}


def _of_best_ratio(best: BestRatio, subject: Subject) -> Claim:
    parts = [
        *(f"{name}={value}" for name, value in best.param.items()),
        as_typed(best.variant.items()),
    ]
    parts += ["no cap" if best.local == "max" else f"{best.local} local"]
    parts += [f"{best.latency} of latency" if best.latency else "the tier's own latency"]
    start = with_all(parts + [f"LoI {best.loi}".removesuffix(".0")] * bool(best.loi))
    if best.reason:
        return Claim(f"{start}, the search for an interleave failed.", f"The cause: {best.reason}.")
    if not (gain := _gain(best)):
        return Claim(f"{start}, no interleave seemed faster than first touch.")
    evidence = f"In runs of its own, {best.ratio} against first touch is {gain.describe()}."
    if not gain.high or gain.high >= 1:
        return Claim(f"{start}, no interleave is clearly faster than first touch.", evidence)
    if found := weights(best, subject):
        writes = ", ".join(f"{weight} to node{node}" for node, weight in found.items())
        evidence += (
            f" For that on Linux 6.9 or later, write {writes} in {_WEIGHTS}, and start the program"
            f" with 'numactl --weighted-interleave={words.ranges(found)}'."
        )
    saves = f"saves {_between(gain)} of the time"
    return Claim(f"{start}, the best interleave found is {best.ratio}, and {saves}.", evidence)


def claims(subject: Subject) -> Iterator[Claim]:
    yield from (_of_best_ratio(best, subject) for best in subject.best_ratios)
    yield from (_of_ranking(ranking) for ranking in rankings(subject))
