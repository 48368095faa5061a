# SPDX-License-Identifier: MIT
"""The need for local memory in sentences: from a sweep, from a search, and from a prediction."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from tieremu.intervals import Estimate
from tieremu.messages import counted
from tieremu.report import prediction, words
from tieremu.report.claims import LOCAL, MORE_REPEATS, Claim, condition, held, with_all
from tieremu.report.model import STUDY, Point, Subject
from tieremu.report.needs import Need
from tieremu.study.records import Found
from tieremu.study.variants import as_typed

_NO_INTERVAL = "One run gives no interval; --repeat 5 would."
_CALIBRATION = (
    "The calibration's own error holds the limit, so more repeats cannot settle it; a new study "
    "with a longer input, or on a quieter machine, would calibrate more closely."
)


class _Cap(NamedTuple):
    share: float | None
    size_bytes: float | None


def _cap_at(share: float | None, footprint: float | None) -> _Cap | None:
    return None if share is None else _Cap(share, share * footprint if footprint else None)


def _cap_of(point: Point | None) -> _Cap | None:
    return _Cap(point.setting.local.share, point.local_bytes) if point else None


def _range(too_little: _Cap | None, enough: _Cap | None, limit_percent: float) -> str:
    """As much as is known from a cap that is surely too small, and one that surely is not."""
    goal = f"to keep the slowdown under {limit_percent:g}%"
    if too_little and enough:
        return f"it needs between {held(*too_little)} and {held(*enough, LOCAL)} {goal}"
    if too_little:
        return f"it needs more than {held(*too_little, LOCAL)} {goal}"
    if enough and 0 in enough:
        return f"it needs no local memory {goal}"
    if enough:
        return f"it needs at most {held(*enough, LOCAL)} {goal}"
    return f"it is not known how much local memory it needs {goal}"


def _measured(point: Point) -> str:
    if not point.slowdown:
        return f"At {point.setting.local} local every run failed."
    failed = f", but {counted(point.failed, 'run')} failed" if point.failed else ""
    return f"At {point.setting.local} local the slowdown is {point.slowdown.describe()}{failed}."


def _remedy(point: Point, limit_percent: float) -> str:
    if point.failed or not point.slowdown:
        return "Runs that end well would settle it."
    if point.slowdown.within_noise is None:
        return _NO_INTERVAL
    if point.slowdown.may_be(1 + limit_percent / 100, point.calibration_error):
        return _CALIBRATION
    return MORE_REPEATS


def of_sweep(need: Need, subject: Subject, limit_percent: float) -> Claim:
    start = condition(need.setting._replace(loi=need.setting.loi or None))
    evidence = [_measured(point) for point in (need.enough, need.too_little) if point]
    goal = f"keeps the slowdown under {limit_percent:g}%"
    tried = "measured" if subject.unemulated else "tried"
    if need.enough and need.enough is need.surely_enough:
        lead = f"{held(need.enough.setting.local.share, need.enough.local_bytes, LOCAL)} {goal}"
        evidence += [f"Less was not {tried}."] * (not need.too_little)
        evidence += ["Less may be enough too."] * (not need.certain)
    elif need.certain:
        lead = f"no cap that was {tried} {goal}"
    else:
        lead = _range(_cap_of(need.surely_too_little), _cap_of(need.surely_enough), limit_percent)
    sides = ((need.enough, need.surely_enough), (need.too_little, need.surely_too_little))
    remedies = (_remedy(one, limit_percent) for one, sure in sides if one and one is not sure)
    return Claim(f"{start}, {lead}.", " ".join([*evidence, *dict.fromkeys(remedies)]))


def _search_evidence(found: Found, share: float) -> Iterator[str]:
    if found.slowdown and share < 1:
        estimate = Estimate(found.slowdown, found.slowdown_low, found.slowdown_high, 0)
        yield f"The search ended at {words.share(share)}, with a slowdown of {estimate.describe()}."
    elif found.certain:
        yield "No smaller share that the search tried was enough."
    else:
        yield "The search found no smaller share that seemed enough."
    if found.reason:
        yield f"Note that {found.reason}."
    if found.certain:
        return
    if found.within_noise:
        yield _CALIBRATION if found.within_calibration_error else MORE_REPEATS
    elif (found.slowdown_low is None) if found.slowdown else not found.reason:
        yield _NO_INTERVAL
    elif found.share_low is not None:
        yield MORE_REPEATS


def of_search(found: Found, subject: Subject, limit_percent: float) -> Claim:
    parts = [f"{name}={value}" for name, value in found.param.items()]
    footprint = subject.footprints.get(" ".join(parts))
    parts += [as_typed(found.variant.items())]
    parts += [f"{found.mode} mode"] * (found.mode != "direct")
    parts += [f"{found.latency} of latency" if found.latency else "the tier's own latency"]
    start = with_all(parts + [f"LoI {found.loi}".removesuffix(".0")] * bool(found.loi))
    bounds = _cap_at(found.share_low, footprint), _cap_at(found.share_high, footprint)
    lead = _range(*bounds, limit_percent)
    if not found.latency_emulated:
        return Claim(
            f"{start}, {lead}.", "The search stopped at a share where no latency was emulated."
        )
    if found.local_share is None:
        return Claim(f"{start}, the search failed.", f"The cause: {found.reason or 'unknown'}.")
    if found.certain and found.local_share:
        cap = held(found.local_share, found.local_bytes, LOCAL)
        lead = f"it needs {cap} to keep the slowdown under {limit_percent:g}%"
    return Claim(f"{start}, {lead}.", " ".join(_search_evidence(found, found.local_share)))


def _of_curve(curve: dict[float, Estimate], peak: float | None, limit_percent: float) -> Claim:
    limit = 1 + limit_percent / 100
    over = [share for share, ratio in curve.items() if (ratio.low or 0) > limit]
    doubted = [share for share, ratio in curve.items() if not ratio.high or ratio.high > limit]
    under = [share for share in curve if share > max(doubted, default=-1)]
    bounds = _cap_at(max(over, default=None), peak), _cap_at(min(under, default=None), peak)
    share = max(doubted, default=min(curve))
    evidence = f"At {words.share(share)} local the model gives {prediction.describe(curve[share])}."
    return Claim(_range(*bounds, limit_percent), evidence)


def of_predictions(subject: Subject, limit_percent: float) -> Iterator[Claim]:
    for result, predicted in prediction.first_of_each_input(subject):
        param = result.setting.param_text if subject.kind == STUDY else ""
        for latency_ns, curve in predicted.curves.items():
            start = with_all([param, f"a pool at {words.duration(latency_ns)}"])
            lead, evidence = _of_curve(curve, result.run.number("peak_bytes"), limit_percent)
            yield Claim(f"{start}, as predicted and not measured, {lead}.", evidence)
