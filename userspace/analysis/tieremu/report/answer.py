# SPDX-License-Identifier: MIT
"""The two questions, answered in sentences: how much local memory, and how much harm by others."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tieremu.intervals import Estimate, percent
from tieremu.messages import counted
from tieremu.report import words
from tieremu.report.model import (
    Point,
    Result,
    Setting,
    Subject,
    curves,
    sensitivities,
)
from tieremu.study.records import Found

DEFAULT_LIMIT_PERCENT = 5.0
ANSWERS_MAX = 6
_CLAIMS_MAX = 6
_HOT_SHARE = 0.9
_LOCAL = " of local memory"


class Claim(NamedTuple):
    lead: str
    evidence: str = ""

    def __str__(self) -> str:
        return f"{self.lead} {self.evidence}".rstrip()


class Need(NamedTuple):
    """The least local memory that was tried and kept within the limit, as did all above it."""

    setting: Setting
    # None if even the most that was tried did not.
    enough: Point | None
    too_little: Point | None
    # Whether the intervals of both are clear of the limit.
    certain: bool


class Answer(NamedTuple):
    memory: list[Claim]
    neighbours: list[Claim]


def limit_of(subject: Subject, asked: float | None) -> float:
    return asked or (
        subject.find_local.limit_percent if subject.find_local else DEFAULT_LIMIT_PERCENT
    )


def _is_clear(point: Point | None, limit: float) -> bool:
    if not point or not point.slowdown:
        return not point
    if point.failed:
        return False
    low, high = point.slowdown.low, point.slowdown.high
    return low is not None and high is not None and not low <= limit < high


def needs(subject: Subject, limit_percent: float) -> list[Need]:
    limit, found = 1 + limit_percent / 100, []
    # A share at which every run failed is not enough, whatever the cause.
    judged = (p for p in subject.points if p.slowdown or not (p.merits or p.is_baseline))
    capped = [
        group[0]
        for setting, group in curves(judged, "loi").items()
        if setting.local != Setting().local
    ]
    for setting, curve in curves(capped, "local").items():
        if not any(point.slowdown for point in curve):
            continue
        enough = too_little = None
        for point in reversed(curve):
            if not point.slowdown or point.slowdown.value > limit:
                too_little = point
                break
            enough = point
        certain = _is_clear(enough, limit) and _is_clear(too_little, limit)
        found.append(Need(setting, enough, too_little, certain))
    return found


def _with(conditions: Iterable[str]) -> str:
    *others, last = filter(None, conditions)
    return f"With {', '.join(others)} and {last}" if others else f"With {last}"


def _condition(setting: Setting) -> str:
    parts = setting.parts()
    if setting.latency.ns:
        parts["latency"] += " of latency"
    return _with(parts.values())


def _held(share: float | None, size_bytes: float | None, what: str = "") -> str:
    if share is None:
        return words.size(size_bytes) + what
    part = f"{words.share(share)} of the footprint"
    if size_bytes is None:
        return part + (" in local memory" if what else "")
    return f"{words.size(size_bytes)}{what} ({part})"


def _measured(point: Point | None) -> str:
    if not point:
        return ""
    if not point.slowdown:
        return f"At {point.setting.local} local every run failed. "
    failed = f", but {counted(point.failed, 'run')} failed" if point.failed else ""
    return f"At {point.setting.local} local the slowdown is {point.slowdown.describe()}{failed}. "


def _need_claim(need: Need, limit_percent: float) -> Claim:
    start = _condition(need.setting._replace(loi=need.setting.loi or None))
    evidence = _measured(need.enough) + _measured(need.too_little)
    if need.enough:
        held = _held(need.enough.setting.local.share, need.enough.local_bytes, _LOCAL)
        verb = "keeps" if _is_clear(need.enough, 1 + limit_percent / 100) else "may keep"
        lead = f"{start}, {held} {verb} the slowdown under {limit_percent:g}%."
        if not need.too_little:
            evidence += "Less was not tried. "
    else:
        verb = "keeps" if need.certain else "seems to keep"
        lead = f"{start}, no cap that was tried {verb} the slowdown under {limit_percent:g}%."
    if not need.certain:
        evidence += "More runs are needed to be sure."
    return Claim(lead, evidence.rstrip())


def _found_claim(found: Found, limit_percent: float) -> Claim:
    parts = [f"{name}={value}" for name, value in found.param.items()]
    parts += [f"{found.mode} mode"] * (found.mode != "direct")
    parts += [f"{found.latency} of latency" if found.latency else "the tier's own latency"]
    start = _with(parts + [f"LoI {found.loi}".removesuffix(".0")] * bool(found.loi))
    if found.local_share is None:
        return Claim(f"{start}, the search failed.", f"The cause: {found.reason or 'unknown'}.")
    held = _held(found.local_share, found.local_bytes, _LOCAL)
    lead = f"{start}, it needs {held} to keep the slowdown under {limit_percent:g}%."
    evidence = "No smaller share that the search tried was enough."
    if found.slowdown and found.local_share < 1:
        estimate = Estimate(found.slowdown, found.slowdown_low, found.slowdown_high, 0)
        evidence = f"The search found no less, and there the slowdown is {estimate.describe()}."
    if found.reason:
        evidence += f" Note that {found.reason}."
    if found.within_noise:
        low = words.share(found.share_low or 0)
        high = words.share(1 if found.share_high is None else found.share_high)
        evidence += f" The limit is within the noise: the true need lies between {low} and {high}."
    return Claim(lead, evidence)


def _footprint_claims(subject: Subject) -> Iterator[Claim]:
    totals = subject.totals
    if totals and totals.peak_bytes is not None:
        lead = f"It held {words.size(totals.peak_bytes)} at its peak"
        if subject.nodes:
            lead += f", summed over {counted(len(totals.ranks), 'rank')}"
            lead += f" on {counted(len(subject.nodes), 'node')}"
        local, remote = words.size(totals.peak_local_bytes), words.size(totals.peak_remote_bytes)
        yield Claim(f"{lead}.", f"At most {local} was local, and {remote} remote.")
    elif len(subject.footprints) > 1:
        ordered = sorted(subject.footprints.items(), key=lambda item: item[1])
        low, high = (f"{words.size(size)} with {name}" for name, size in (ordered[0], ordered[-1]))
        yield Claim(f"Its footprint runs from {low} to {high}.")
    elif subject.footprints:
        yield Claim(f"Its footprint is {words.size(max(subject.footprints.values()))}.")


def _profile_claims(subject: Subject) -> Iterator[Claim]:
    for label, _, run in subject.results:
        if len(curve := run.numbers("heat.curve")) < 2:
            continue
        last = len(curve) - 1
        hot = next((i for i, part in enumerate(curve) if part >= _HOT_SHARE), last) / last
        peak = run.number("peak_bytes")
        yield Claim(
            f"{words.share(_HOT_SHARE)} of its accesses go to {_held(hot, peak and hot * peak)}.",
            f"That is estimated by sampling{f', in the profile of {label}' if label else ''}.",
        )
        for advice in run.members("advice")[:2]:
            yield Claim(
                f"The object from {advice.text('site')} is {advice.text('kind')}.",
                f"It takes {words.size(advice.number('peak_bytes'))}; "
                f"--place {words.shell_line([advice.text('place') or ''])} would move it.",
            )
        return


def _some(claims: list[Claim]) -> list[Claim]:
    if len(claims) <= _CLAIMS_MAX:
        return claims
    rest = counted(len(claims) - _CLAIMS_MAX, "more setting")
    return [*claims[:_CLAIMS_MAX], Claim("", f"The table of slowdowns has {rest}.")]


def _memory(subject: Subject, limit_percent: float) -> list[Claim]:
    search = subject.find_local
    if search and search.results and search.limit_percent == limit_percent:
        claims = [_found_claim(found, limit_percent) for found in search.results]
    else:
        claims = [_need_claim(need, limit_percent) for need in needs(subject, limit_percent)]
    unknown = Claim(
        "How much of it must be local is not known.",
        "That takes capped runs and all-local ones that ended well, as 'tieremu study "
        f"--find-local {limit_percent:g}%' makes.",
    )
    return [*_footprint_claims(subject), *(_some(claims) or [unknown]), *_profile_claims(subject)]


def _harm(estimate: Estimate) -> str:
    if estimate.within_noise:
        return (
            f"have an effect within the noise, which may hide up to {percent(estimate.high or 1)}"
        )
    verb = "slow it down" if estimate.value >= 1 else "speed it up"
    hedge = "may " if estimate.within_noise is None else ""
    return f"{hedge}{verb} by {percent(estimate.value)[1:]}"


def _sensitivity_claims(subject: Subject) -> Iterator[Claim]:
    loudest = [curve[-1] for curve in sensitivities(subject.points).values()]
    for group in curves(loudest, "local").values():
        # The most remote memory, and not the greatest figure, which would favour the noise.
        point, other = group[0], group[-1]
        if not point.sensitivity or not other.sensitivity:
            continue
        evidence = f"Against an idle link, that is {point.sensitivity.describe()}."
        if other is not point:
            evidence += f" At {other.setting.local} local it is {other.sensitivity.describe()}."
        yield Claim(
            f"{_condition(point.setting._replace(loi=None))}, neighbours that take "
            f"{point.setting.loi_text}% of the link {_harm(point.sensitivity)}.",
            evidence,
        )


def _scheduling_claims(subject: Subject) -> Iterator[Claim]:
    for point in subject.points:
        if estimate := point.against_widest:
            effect = "helps" if estimate.value < 1 else "hurts"
            if estimate.within_noise:
                effect = "has an effect within the noise"
            elif estimate.within_noise is None:
                effect = f"may {effect[:-1]}"
            yield Claim(
                f"{_condition(point.setting._replace(loi=None))}, a scheduler that holds LoI to "
                f"{point.setting.loi}% in place of {point.widest}% {effect}.",
                f"Against the wider range, its slowdown is {estimate.describe()}.",
            )


def loudest_result(subject: Subject) -> Result | None:
    """The run with the highest interference coefficient."""
    measured = [result for result in subject.results if result.run.number("ic.mean")]
    return max(measured, key=lambda result: result.run.number("ic.mean") or 0, default=None)


def _ic_claims(subject: Subject) -> Iterator[Claim]:
    if not (result := loudest_result(subject)):
        return
    mean, low, high = (result.run.number(f"ic.{key}") for key in ("mean", "low", "high"))
    evidence = "That is how many times as long a neighbour that streams from the pool takes."
    if low is not None and high is not None:
        evidence += f" From moment to moment it ran from {low:.2f} to {high:.2f}."
    where = f" ({result.label})" if result.label else ""
    yield Claim(f"Its own interference coefficient is {mean:.2f}{where}.", evidence)


def _neighbours(subject: Subject) -> list[Claim]:
    claims = _some([*_sensitivity_claims(subject)]) + _some([*_scheduling_claims(subject)])
    unknown = Claim(
        "What neighbours cost it is not known.",
        "It takes runs with and without interference, as 'tieremu study --loi 0,25,50' makes.",
    )
    return [*(claims or [unknown]), *_ic_claims(subject)]


def answer(subject: Subject, limit_percent: float | None) -> Answer:
    return Answer(_memory(subject, limit_of(subject, limit_percent)), _neighbours(subject))


def answered(subjects: list[Subject]) -> list[Subject]:
    """A comparison speaks for its runs, and a model answers neither question."""
    spoken_for = {name for subject in subjects for name in subject.members}
    rest = [
        subject for subject in subjects if subject.name not in spoken_for and not subject.modelled
    ]
    return sorted(rest, key=lambda subject: not subject.points)


def program(subject: Subject) -> str:
    return os.path.basename(subject.command[0]) if subject.command else subject.name
