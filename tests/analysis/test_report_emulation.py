# SPDX-License-Identifier: MIT
"""What a report allows for: a calibration's error, the module's cost, and latency not emulated."""

from __future__ import annotations

import math
import shlex
from functools import partial
from pathlib import Path
from typing import Any

import pytest

from report_folders import CAUSE, UNEMULATED, MadeStudy, calibrated, capped, write_run
from report_support import HOSTILE, charts, compare, first, point, said
from support import Parser
from tieremu.study.records import Merit

SLOW = capped(0.5, extra_latency_ns=200)


@pytest.fixture
def made(tmp_path: Path) -> MadeStudy:
    return MadeStudy(tmp_path / "study")


def pairs(made: MadeStudy, share: float, merits: list[float], **changes: Any) -> None:
    for merit in merits:
        block = next(made.blocks)
        made.point(block, 1, 10)
        made.point(block, share, merit, write=partial(write_run, **changes))


def ends(one: dict[str, Any], name: str = "slowdown") -> tuple[float, float]:
    return one[f"{name}_low"], one[f"{name}_high"]


@pytest.mark.parametrize("repeats", [2, 30])
def test_a_calibrations_error_does_not_shrink_with_repeats(
    report: Parser, made: MadeStudy, repeats: int
) -> None:
    pairs(made, 0.5, [20] * repeats, **calibrated(0.1))
    assert ends(point(first(report, made.done()), local_share=0.5)) == pytest.approx((1.8, 2.2))


def test_it_adds_to_the_noise_and_gives_one_run_no_interval(
    report: Parser, made: MadeStudy
) -> None:
    pairs(made, 0.25, [19, 20, 21])
    pairs(made, 0.5, [19, 20, 21], **calibrated(0.1))
    pairs(made, 0.75, [20], **calibrated(0.1))
    pairs(made, 0.9, [20, 20], **calibrated(3))
    _, plain, both, single, vast = first(report, made.done())["points"]
    noise, total = (math.log(one["slowdown_high"] / one["slowdown"]) for one in (plain, both))
    assert total == pytest.approx(math.hypot(noise, math.log(1.1)))
    assert ends(single) == (None, None)
    assert ends(vast) == pytest.approx((0.02, 8))


def test_it_mostly_cancels_in_a_sensitivity(report: Parser, made: MadeStudy) -> None:
    for block in (1, 2):
        made.point(block, 1, 10)
        made.point(block, 0.5, 20, loi=0, write=partial(write_run, **calibrated(0.1)))
        made.point(block, 0.5, 30, loi=50, write=partial(write_run, **calibrated(0.08)))
    loud = point(first(report, made.done()), loi=50)
    assert ends(loud) == pytest.approx((3 * 0.92, 3 * 1.08))
    assert ends(loud, "sensitivity") == pytest.approx((1.5 * 0.98, 1.5 * 1.02))


@pytest.mark.parametrize(("better", "merit", "net"), [("lower", 20, 15), ("higher", 5, 20 / 3)])
def test_the_modules_cost_is_taken_out_and_the_raw_merit_kept(
    report: Parser, made: MadeStudy, better: str, merit: float, net: float
) -> None:
    made.study["merit"] = Merit("(.+)", better)
    pairs(made, 0.5, [merit] * 2, excess_share=0.25)
    half = point(first(report, made.done()), local_share=0.5)
    assert [half[key] for key in ("slowdown", "merit", "net_merit")] == pytest.approx(
        [1.5, merit, net]
    )


@pytest.mark.parametrize(("pattern", "error"), [(None, 0), ("(.+)", 0.25)])
def test_a_printed_merit_may_have_had_none_of_that_cost(
    report: Parser, made: MadeStudy, pattern: str | None, error: float
) -> None:
    made.study["merit"] = Merit(pattern)
    pairs(made, 0.5, [20] * 2, excess_share=0.2)
    half = point(first(report, made.done()), local_share=0.5)
    assert ends(half) == pytest.approx((1.6 * (1 - error), 1.6 * (1 + error)))


def test_separate_runs_lose_their_cost_and_keep_their_calibrations_error(
    report: Parser, tmp_path: Path
) -> None:
    folders = []
    for name in "ab":
        changes = {"wall_s": 20, "excess_share": 0.25, **calibrated(0.075, "my cal", **SLOW)}
        folders += [
            write_run(tmp_path / f"slow-{name}", **changes),
            write_run(tmp_path / f"plain-{name}", wall_s=12, settings=SLOW),
            write_run(tmp_path / f"free-{name}", wall_s=12.5, excess_share=0.2),
        ]
    (result,) = compare(report, *folders)
    assert ends(point(result, param={"calibrated": "yes"})) == pytest.approx((1.35, 1.65))
    assert ends(point(result, param={}, local_share=0.5)) == pytest.approx((1.2, 1.2))
    assert "--calibration|my cal|" in "|".join(shlex.split(first(report, folders[0])["repeat"]))


def test_ranks_are_compared_by_the_slowest_without_its_cost(report: Parser, tmp_path: Path) -> None:
    for rank, (wall_s, excess) in enumerate([(20, 0.5), (15, 0.2)]):
        write_run(tmp_path / f"a/rank-{rank}")
        write_run(tmp_path / f"b/rank-{rank}", settings=SLOW, wall_s=wall_s, excess_share=excess)
        write_run(tmp_path / f"c/rank-{rank}", settings=SLOW, **(UNEMULATED if rank else {}))
    (result,) = compare(report, *(tmp_path / name for name in "abc"))
    half = point(result, local_share=0.5)
    assert (half["slowdown"], half["unemulated_runs"]) == (pytest.approx(1.2), 1)
    assert CAUSE in result["alerts"][0]


def test_nothing_rests_on_a_run_whose_latency_was_not_emulated(
    report: Parser, made: MadeStudy
) -> None:
    pairs(made, 0.25, [10, 10], **UNEMULATED)
    pairs(made, 0.5, [10], **UNEMULATED)
    pairs(made, 0.5, [13, 13])
    made.study["planned_runs"] = 99
    folder = made.done()
    result = first(report, folder)
    _, quarter, half = result["points"]
    assert (quarter["slowdown"], quarter["merit"], quarter["unemulated_runs"]) == (None, None, 2)
    assert (half["slowdown"], half["slowdown_pairs"]) == (pytest.approx(1.3), 2)
    assert result["alerts"][0].startswith(f"The latency was not emulated in 3 runs: {CAUSE}.")
    assert [need["local_share"] for need in result["needs"]] == [None]
    assert result["failures"] == []
    assert charts(folder)["local-share"].marks.series[0].x == [50, 100]
    row = report.csv(folder)[1]
    assert (row["slowdown"], row["unemulated_runs"]) == ("", "2")
    assert CAUSE in report.run(folder, "--csv").err


def test_with_no_emulated_run_the_cause_comes_first_as_text_and_no_need_follows(
    report: Parser, made: MadeStudy, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr("tieremu.report.draw.render", lambda *_: b"<svg/>")
    pairs(made, 0.5, [10, 10], latency_emulated=False, reasons={"latency_emulated": HOSTILE})
    text = report.output(made.done())
    assert text.splitlines()[1].startswith("  The latency was not emulated in 2 runs: <script>")
    assert "must be local is not known" in text and "latency not emulated" in text
    assert "failed" not in text and "\x1b" not in text
    page = (made.folder / "report.html").read_text()
    assert page.index("&lt;script&gt;") < page.index("How much local memory")
    assert "<script" not in page and "figure-local-share" not in page
    assert "not emulated" in report.refusal(made.folder, "--scheduler")


@pytest.mark.parametrize("changes", [UNEMULATED, {"excess_share": 1}])
def test_a_separate_run_with_no_latency_emulated_is_compared_with_nothing(
    report: Parser, tmp_path: Path, changes: dict
) -> None:
    slow = write_run(tmp_path / "b", settings=SLOW, achieved_extra_latency_ns=200, **changes)
    assert compare(report, write_run(tmp_path / "a"), slow) == []
    result = first(report, slow)
    assert result["alerts"][0].startswith("The latency was not emulated: ")
    assert "not known" in said(result, "memory")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"excess_share": 1.5}, "excess_share is not from 0 to 1"),
        ({"calibration": {"time_error": -1}}, "calibration.time_error is not 0 or more"),
        ({"latency_emulated": "no"}, "latency_emulated is not true or false"),
        ({"prediction": {"points": [{"local_share": 0}]}}, "a point of the prediction lacks"),
    ],
)
def test_a_damaged_key_is_refused_by_name(
    report: Parser, tmp_path: Path, changes: dict, cause: str
) -> None:
    folder = write_run(tmp_path / "a", **changes)
    assert f"{folder}/run.json: {cause}" in report.refusal(folder, "--json")
