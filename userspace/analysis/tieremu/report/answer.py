# SPDX-License-Identifier: MIT
"""The answers in sentences: what would help, how much local memory, and how much harm by others."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import NamedTuple

from tieremu.intervals import Estimate, percent
from tieremu.messages import counted
from tieremu.report import need_claims, prediction, ranks, remedies, words
from tieremu.report.claims import MORE_REPEATS, Claim, condition, held
from tieremu.report.model import FAM, SELFTEST, Result, Subject, curves, sensitivities
from tieremu.report.needs import needs

DEFAULT_LIMIT_PERCENT = 5.0
ANSWERS_MAX = 6
_CLAIMS_MAX = 6
_HOT_SHARE = 0.9


class Answer(NamedTuple):
    # Empty unless a study tried some.
    remedies: list[Claim]
    memory: list[Claim]
    neighbours: list[Claim]


def limit_of(subject: Subject, asked: float | None) -> float:
    return asked or (
        subject.find_local.limit_percent if subject.find_local else DEFAULT_LIMIT_PERCENT
    )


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
            f"About {words.share(_HOT_SHARE)} of its accesses go to "
            f"{held(hot, peak and hot * peak)}.",
            f"That is estimated by sampling{f', in the profile of {label}' if label else ''}.",
        )
        for advice in run.members("advice")[:2]:
            yield Claim(
                f"The object from {advice.text('site')} is {advice.text('kind')}.",
                f"It takes {words.size(advice.number('peak_bytes'))}; "
                f"--place {words.shell_line([advice.text('place') or ''])} would move it.",
            )
        if note := run.text("advice_note"):
            yield Claim("", f"In the profile, {note}.")
        return


def _some(claims: list[Claim]) -> list[Claim]:
    if len(claims) <= _CLAIMS_MAX:
        return claims
    rest = counted(len(claims) - _CLAIMS_MAX, "more setting")
    return [*claims[:_CLAIMS_MAX], Claim("", f"The table of slowdowns has {rest}.")]


def _unknown_need(subject: Subject, limit_percent: float, predicted: bool) -> Claim:
    lead = f"How much of it must be local {'was not measured' if predicted else 'is not known'}."
    if subject.unemulated:
        evidence = "That takes runs whose latency is emulated."
    else:
        evidence = (
            "That takes capped runs and all-local ones that ended well, as 'tieremu study "
            f"--find-local {limit_percent:g}%' makes."
        )
    reasons = (one.reason for _, one in prediction.of_subject(subject) if one.reason)
    if not predicted and (reason := next(reasons, None)):
        evidence += f" The profile predicts nothing: {reason.rstrip('.')}."
    return Claim(lead, evidence)


def _memory(subject: Subject, limit_percent: float) -> list[Claim]:
    search, found = subject.find_local, needs(subject, limit_percent)
    if search and search.results and search.limit_percent == limit_percent:
        claims = [need_claims.of_search(one, subject, limit_percent) for one in search.results]
        measured = any(one.local_share is not None for one in search.results)
    else:
        claims = [need_claims.of_sweep(need, subject, limit_percent) for need in found]
        measured = False
    predicted = [] if measured or found else [*need_claims.of_predictions(subject, limit_percent)]
    claims = claims or [_unknown_need(subject, limit_percent, bool(predicted))]
    return [
        *_footprint_claims(subject),
        *ranks.claims(subject),
        *_some(claims),
        *_some(predicted),
        *_profile_claims(subject),
    ]


def _harm(estimate: Estimate) -> str:
    if estimate.low is None or estimate.high is None:
        return "have an effect that is not known"
    if estimate.within_noise:
        return f"have an effect within the noise, which may hide up to {percent(estimate.high)}"
    verb, ends = "slow it down", [estimate.low, estimate.high]
    if estimate.value < 1:
        verb, ends = "speed it up", ends[::-1]
    return f"{verb} by {' to '.join(dict.fromkeys(percent(end)[1:] for end in ends))}"


def _unsettled(estimate: Estimate) -> str:
    return "" if estimate.within_noise is False else f" {MORE_REPEATS}"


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
            f"{condition(point.setting._replace(loi=None))}, neighbours that take "
            f"{point.setting.loi_text}% of the link {_harm(point.sensitivity)}.",
            evidence + _unsettled(point.sensitivity),
        )


def _scheduling_claims(subject: Subject) -> Iterator[Claim]:
    for point in subject.points:
        if estimate := point.against_widest:
            effect = "helps" if estimate.value < 1 else "hurts"
            if estimate.within_noise:
                effect = "has an effect within the noise"
            elif estimate.within_noise is None:
                effect = "has an effect that is not known"
            yield Claim(
                f"{condition(point.setting._replace(loi=None))}, a scheduler that holds LoI to "
                f"{point.setting.loi}% in place of {point.widest}% {effect}.",
                f"Against the wider range, its slowdown is {estimate.describe()}."
                + _unsettled(estimate),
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
    if result.run.flag("latency_emulated") is False:
        where = ""
        evidence += " That run's latency was not emulated, so it holds for the native one."
    yield Claim(f"In one run, its own interference coefficient was {mean:.2f}{where}.", evidence)


def _neighbours(subject: Subject) -> list[Claim]:
    claims = _some([*_sensitivity_claims(subject)]) + _some([*_scheduling_claims(subject)])
    unknown = Claim(
        "What neighbours cost it is not known.",
        "It takes runs whose latency is emulated."
        if any(point.unemulated and point.setting.loi for point in subject.points)
        else "It takes runs with and without interference, as 'tieremu study --loi 0,25,50' makes.",
    )
    return [*(claims or [unknown]), *_ic_claims(subject)]


def answer(subject: Subject, limit_percent: float | None) -> Answer:
    memory = _memory(subject, limit_of(subject, limit_percent))
    return Answer(_some([*remedies.claims(subject)]), memory, _neighbours(subject))


def answered(subjects: list[Subject]) -> list[Subject]:
    """A comparison speaks for its runs, and a model or a self-test answers no question."""
    spoken_for = {name for subject in subjects for name in subject.members}
    rest = [
        one for one in subjects if one.name not in spoken_for and one.kind not in (FAM, SELFTEST)
    ]
    return sorted(rest, key=lambda subject: (not subject.points, not subject.unemulated))


def program(subject: Subject) -> str:
    return os.path.basename(subject.command[0]) if subject.command else subject.name
