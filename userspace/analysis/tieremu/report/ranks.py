# SPDX-License-Identifier: MIT
"""The ranks of a parallel job beside each other: which one sets the time, and their spread."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from tieremu.report import words
from tieremu.report.chart import MARKS, Chart, Lines, Series
from tieremu.report.claims import Claim
from tieremu.report.model import Rank, Subject
from tieremu.result_folder import Run

# Ranks that wait for each other end together, but for how their starts differ.
_TOGETHER, _SKEW_S = 0.9, 1.0


def node_of(run: Run) -> str:
    names = map(run.text, ("slurm.node", "mpirun.node", "machine.hostname"))
    return next(filter(None, names), "unknown")


def of_folder(number: int, run: Run) -> Rank:
    owed_ns, accesses = run.number("owed_ns"), run.number("remote_accesses")
    is_timed = owed_ns is not None and accesses is not None
    return Rank(
        number,
        node_of(run),
        run.number("wall_s"),
        run.number("peak_local_bytes"),
        run.number("peak_remote_bytes"),
        accesses,
        ((owed_ns or 0) + (run.number("link_wait_ns") or 0)) / 1e9 if is_timed else None,
    )


def within(run: Run) -> list[Rank]:
    """Those of a launcher that ran under tieremu."""
    return [
        Rank(
            int(one.number("rank") or 0),
            node_of(run),
            None,
            one.bounded("local_bytes"),
            one.bounded("remote_bytes"),
            one.bounded("remote_accesses"),
            None if (ns := one.bounded("delay_ns")) is None else ns / 1e9,
        )
        for one in run.members("ranks")
    ]


def slowest(ranks: list[Rank]) -> Rank:
    """Of those that were there to the end, the one that remote memory held up most."""
    longest_s = max(rank.wall_s or 0 for rank in ranks)
    return max(
        (
            rank
            for rank in ranks
            if (rank.wall_s or 0) >= min(longest_s, _TOGETHER * longest_s - _SKEW_S)
        ),
        key=lambda rank: [
            figure or 0
            for figure in (rank.delay_s, rank.remote_accesses, rank.remote_bytes, rank.wall_s)
        ],
    )


def claims(subject: Subject) -> Iterator[Claim]:
    shares = [share for rank in subject.ranks if (share := rank.remote_share) is not None]
    if len(shares) < 2 or not max(shares):
        return
    worst = slowest(subject.ranks)
    evidence = f"The ranks had from {words.share(min(shares))} to {words.share(max(shares))} of "
    evidence += "their memory remote."
    if worst.delay_s:
        least = min(rank.delay_s or 0 for rank in subject.ranks)
        evidence += f" Its threads were delayed by {words.amount(worst.delay_s, 's')}, and the "
        evidence += f"quickest rank's by {words.amount(least, 's')}."
    yield Claim(f"Rank {worst.number}, on {worst.node}, is the slowest.", evidence)


def _series(label: str, ranks: list[Rank], values: list[float | None]) -> Series:
    percent = [float("nan") if value is None else 100 * value for value in values]
    return Series(label, [rank.number for rank in ranks], percent, MARKS)


def charts(subjects: Iterable[Subject]) -> Iterator[Chart]:
    for subject in subjects:
        ranks = subject.ranks
        if len(ranks) < 2 or not any(rank.remote_share for rank in ranks):
            continue
        series = [_series("remote, of its memory", ranks, [rank.remote_share for rank in ranks])]
        if most := max(rank.delay_s or 0 for rank in ranks):
            delays = [rank.delay_s and rank.delay_s / most for rank in ranks]
            series.append(_series("delay, of the longest", ranks, delays))
        yield Chart(
            "Spread of the ranks",
            subject.name,
            f"Ranks wait for each other, so the slowest, {slowest(ranks).number}, sets the time.",
            "rank (number)",
            "share (%)",
            Lines(series),
        )
