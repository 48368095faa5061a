# SPDX-License-Identifier: MIT
"""What the figures hold, before they are drawn."""

from __future__ import annotations

import math
from pathlib import Path

import pytest

from report_folders import MIB, MadeStudy, write_csv, write_many, write_profile, write_run
from report_support import charts
from support import sample
from tieremu.report import series
from tieremu.report.chart import SERIES_MAX, five_numbers


def test_a_figure_needs_its_data(tmp_path: Path) -> None:
    assert list(charts(write_run(tmp_path / "a"))) == ["footprint", "link"]
    (tmp_path / "a" / "timeline.csv").write_text("time_s,local_bytes,remote_bytes\n0.5,10")
    assert charts(tmp_path / "a") == {}


def test_the_roofs_are_the_tiers_bandwidths(tmp_path: Path) -> None:
    local, remote, both, whole, _, solve = charts(write_profile(tmp_path / "a"))[
        "roofline"
    ].marks.series
    slopes = [roof.y[1] / roof.x[1] for roof in (local, remote, both)]
    assert slopes == pytest.approx([73, 34, 107])
    assert (whole.x, whole.y, solve.x, solve.y) == ([0.25], [1], [0.6], [3])


def test_each_phase_stands_beside_the_two_reference_lines(tmp_path: Path) -> None:
    found = charts(write_profile(tmp_path / "a"))
    ratio = found["access-ratio"]
    assert ratio.marks.rows == ["whole run", "_setup", "solve"]
    assert [one.value for one in ratio.marks.groups[""]] == pytest.approx([75, 90, 40])
    assert [guide.value for guide in ratio.guides] == [75, 32]
    assert [one.value for one in found["ic-phases"].marks.groups[""]] == [1.05, 1.4]


def test_the_heat_map_closes_gaps_and_keeps_every_access(tmp_path: Path) -> None:
    grid = charts(write_profile(tmp_path / "a"))["heat"].marks
    assert (grid.width, grid.height) == (10, 40)
    cell_mib, cell_s = grid.height / len(grid.cells), grid.width / len(grid.cells[0])
    assert sum(map(sum, grid.cells)) * cell_mib * cell_s == pytest.approx(20 * (900 + 39 * 9))
    hottest = [column.index(max(column)) for column in zip(*grid.cells)]
    assert hottest == sorted(set(hottest))


def test_faults_are_a_rate_and_loi_holds_until_it_changes(tmp_path: Path) -> None:
    found = charts(write_profile(tmp_path / "a"))
    promoted, demoted = found["moves"].marks.series
    assert (promoted.y[4:7], demoted.y[4:7]) == ([50, 0, 0], [50, 50, 0])
    assert found["faults"].marks.series[0].y[1:7] == [0, 0, 1400, 0, 0, 1400]
    levels = found["loi"].marks.series[0]
    assert (levels.x, levels.y[1:]) == ([0, 4, 8, 10], [10, 45.5, 20])


def test_link_traffic_is_the_capture_if_there_is_one(tmp_path: Path) -> None:
    folder = write_run(tmp_path / "a", link={"covered_s": 3})
    (folder / "link.csv").write_text(sample("perf-upi.csv"))
    link = charts(folder)["link"]
    assert [one.label for one in link.marks.series] == ["in", "out"]
    assert "Counted by perf" in link.caption and link.y_label.endswith("B/s)")


def test_a_long_timeline_is_thinned_and_keeps_its_peak(tmp_path: Path) -> None:
    folder = write_run(tmp_path / "a", remote_accesses=None)
    rows = ([i, (900 if i == 4321 else 1) * MIB, 0] for i in range(1, 10_000))
    write_csv(folder / "timeline.csv", "time_s,local_bytes,remote_bytes", rows)
    local = charts(folder)["footprint"].marks.series[0]
    assert series.POINTS_MAX / 2 <= len(local.x) <= series.POINTS_MAX + 1
    assert (max(local.y), local.x[-1]) == (900, 9999)


def test_an_empty_cell_of_a_total_is_not_a_rate_of_zero() -> None:
    assert series.rates([1, 2, 3], [10, math.nan, 50]) == ([1, 3], [10, 20])


def test_a_box_is_the_five_number_summary() -> None:
    assert five_numbers([5, 1, 100, 3, 2]) == [1, 2, 3, 5, 100]
    assert five_numbers([7]) == [7] * 5


def test_studies_share_their_figures(tmp_path: Path) -> None:
    folders = [MadeStudy(tmp_path / name).sweep([0.5], [500], [0, 50]).done() for name in "ab"]
    found = charts(*folders)
    for name, top in (("local-share", 25), ("sensitivity", 10)):
        assert [one.label for one in found[name].marks.series] == list(map(str, folders))
        assert max(found[name].marks.series[1].y) == pytest.approx(top, abs=1)


def test_the_curves_and_ic_of_several_runs_share_a_figure(tmp_path: Path) -> None:
    found = charts(write_profile(tmp_path / "a"), write_profile(tmp_path / "b", ic={"mean": 1.1}))
    assert len(found["curves"].marks.series) == 3
    assert [one.value for one in found["ic"].marks.groups[""]] == [1.3, 1.1]


@pytest.mark.parametrize("kind", ["sweep", "folders"])
def test_figures_do_not_grow_with_the_runs(tmp_path: Path, kind: str) -> None:
    counts = []
    for runs in (260, 400):
        write_many(kind, runs, folder := tmp_path / str(runs))
        found = charts(*(sorted(folder.iterdir()) if kind == "folders" else [folder]))
        assert all(len(chart.marks.series) <= SERIES_MAX for chart in found.values())
        counts.append(len(found))
    assert 0 < counts[0] == counts[1]
