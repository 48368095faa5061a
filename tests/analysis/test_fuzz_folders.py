# SPDX-License-Identifier: MIT
"""Result folders, studies and study files, damaged or saved again at seeded random."""

from __future__ import annotations

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from damage import (
    EFFORT,
    assert_orderly,
    damaged,
    damaged_json,
    damaged_text,
    resaved,
    resaved_text,
    seeded,
)
from report_folders import (
    UNEMULATED,
    MadeStudy,
    calibrated,
    capped,
    merged,
    predicted,
    write_profile,
    write_run,
    write_selftest,
)
from studies import Bench
from support import Parser
from tieremu.report import draw, gallery
from tieremu.report.chart import Chart
from tieremu.report.load import load
from tieremu.study.records import Calibrated, FindLocal, Found, write_calibrated

FORMS = st.sampled_from(["--json", "--csv", "--scheduler"])
RUN_FILES = ("run.json", "timeline.csv", "heat.csv", "ic.csv", "loi.csv", "moves.csv")
STUDY_FILES = ("study.json", "runs/0001/trial.json", "runs/0002/trial.json")
SMALL_STUDY = "--local 50% --repeat 1"
STUDY_FILE = """\
[study]
command = echo 'a b' {n}
param = n = 1, 2
local = 25%, 1G
latency = +200ns
loi = 0..50
merit = time: ([0-9.]+)
timeout = 2min
out = out
profile = yes
repeat = 2
"""


@contextmanager
def replaced(file: Path, content: bytes) -> Iterator[None]:
    sound = file.read_bytes()
    file.write_bytes(content)
    try:
        yield
    finally:
        file.write_bytes(sound)


@pytest.fixture(autouse=True)
def draw_sparingly(monkeypatch: pytest.MonkeyPatch) -> None:
    """A page's figures take seconds. Only a longer search draws them, and each just once."""
    render, drawn = draw.render, set()

    def render_if_new(chart: Chart, name: str, file_format: str) -> bytes:
        if EFFORT > 1 and repr(chart) not in drawn:
            render(chart, name, file_format)
            drawn.add(repr(chart))
        return b"<svg/>"

    monkeypatch.setattr(draw, "render", render_if_new)


@pytest.fixture
def run(tmp_path: Path) -> Path:
    return write_profile(tmp_path / "run")


@pytest.fixture
def study(tmp_path: Path) -> Path:
    found = Found({}, "direct", "+200ns", 0, 0.5, 1 << 20, 1.04, 1.03, 1.06, True, 0.4, 0.6)
    made = MadeStudy(tmp_path / "study", find_local=FindLocal(5, [found]))
    return made.sweep([0.5], [200], [0, 50], repeats=2).done()


def charts(folder: Path) -> str:
    """All that the page would draw."""
    return repr(gallery.sections(load([str(folder)]), None, gallery.PAGE_MAX))


@pytest.mark.parametrize("name", RUN_FILES[:2])
@seeded(20)
@given(data=st.data(), flags=st.sampled_from([["--json"], []]))
def test_classify_gives_a_result_or_one_line_for_a_damaged_run(
    classify: Parser, run: Path, name: str, data: st.DataObject, flags: list[str]
) -> None:
    with replaced(run / name, data.draw(damaged(name, (run / name).read_text()))):
        assert_orderly(classify.run(run, *flags), *flags)


@pytest.mark.parametrize("name", RUN_FILES)
@seeded(8)
@given(data=st.data(), form=FORMS)
def test_report_gives_a_result_or_one_line_for_a_damaged_run(
    report: Parser, run: Path, name: str, data: st.DataObject, form: str
) -> None:
    with replaced(run / name, data.draw(damaged(name, (run / name).read_text()))):
        assert_orderly(report.run(run, form, "--out", str(report.folder / "page")), form)


@pytest.mark.parametrize("name", STUDY_FILES)
@seeded(12)
@given(data=st.data(), form=FORMS)
def test_report_gives_a_result_or_one_line_for_a_damaged_study(
    report: Parser, study: Path, name: str, data: st.DataObject, form: str
) -> None:
    with replaced(study / name, data.draw(damaged(name, (study / name).read_text()))):
        assert_orderly(report.run(study, form, "--out", str(report.folder / "page")), form)


@seeded(25)
@given(data=st.data(), form=FORMS)
def test_report_gives_a_result_or_one_line_for_a_damaged_calibration_excess_or_prediction(
    report: Parser, tmp_path: Path, data: st.DataObject, form: str
) -> None:
    folders = [tmp_path / name for name in "abcd"]
    if not folders[0].exists():
        for place, folder in enumerate(folders):
            write_run(folder, wall_s=10 + place, settings=capped(0.5) if place < 2 else {})
    file = folders[0] / "run.json"
    # These keys alone, so that the damage falls on them.
    members = {**UNEMULATED, **calibrated(0.1), "excess_share": 0.2, "prediction": predicted(250)}
    damage = json.loads(data.draw(damaged_json(json.dumps(members))))
    with replaced(file, json.dumps(merged(json.loads(file.read_text()), damage)).encode()):
        flags = (*map(str, folders[1:]), form, "--out", str(tmp_path / "page"))
        assert_orderly(report.run(folders[0], *flags), form)


@pytest.fixture
def selftest(study: Path) -> Path:
    """It is within a study, and may be reported alone too."""
    folder = write_selftest(study / "calibrations/0001")
    write_calibrated(Calibrated({"n": "1"}, "node1", "ok", False, "noise", str(folder)))
    file = study / "study.json"
    file.write_bytes(changed(file, settings={"calibrate": True}))
    return folder


@pytest.mark.parametrize("name", ["selftest.json", "outcome.json"])
@seeded(12)
@given(data=st.data(), form=FORMS)
def test_report_gives_a_result_or_one_line_for_a_damaged_selftest(
    report: Parser, study: Path, selftest: Path, name: str, data: st.DataObject, form: str
) -> None:
    with replaced(selftest / name, data.draw(damaged(name, (selftest / name).read_text()))):
        flags = (str(study), form, "--out", str(report.folder / "page"))
        assert_orderly(report.run(selftest, *flags), form)


@pytest.fixture
def ranks(tmp_path: Path) -> Path:
    for rank, share in enumerate((1, 0.5)):
        slurm = {"job_id": "7", "tasks": 2, "node": f"node{rank}"}
        write_run(tmp_path / f"job/rank-{rank}", settings=capped(share), slurm=slurm)
    write_run(tmp_path / "baseline")
    return tmp_path / "job"


@seeded(12)
@given(data=st.data(), form=FORMS)
def test_report_gives_a_result_or_one_line_for_a_damaged_rank_or_one_of_several_runs(
    report: Parser, ranks: Path, data: st.DataObject, form: str
) -> None:
    file = ranks / "rank-1/run.json"
    others = [str(file.parent), str(report.folder / "baseline")]
    with replaced(file, data.draw(damaged(file.name, file.read_text()))):
        assert_orderly(report.run(ranks, *others, form, "--out", str(report.folder / "page")), form)


@pytest.mark.parametrize("name", RUN_FILES)
@seeded(4)
@given(data=st.data())
def test_a_run_that_was_saved_again_reads_the_same(
    classify: Parser, report: Parser, run: Path, name: str, data: st.DataObject
) -> None:
    before = classify.json(run), report.json(run), charts(run)
    with replaced(run / name, data.draw(resaved(name, (run / name).read_text()))):
        assert (classify.json(run), report.json(run), charts(run)) == before


@pytest.mark.parametrize("name", STUDY_FILES[:2])
@seeded(6)
@given(data=st.data())
def test_a_study_that_was_saved_again_reads_the_same(
    report: Parser, study: Path, name: str, data: st.DataObject
) -> None:
    before = report.json(study)
    with replaced(study / name, data.draw(resaved(name, (study / name).read_text()))):
        assert report.json(study) == before


@seeded(20)
@given(content=damaged_text(STUDY_FILE))
def test_a_damaged_study_file_gives_a_plan_or_one_line(bench: Bench, content: bytes) -> None:
    Path("a.ini").write_bytes(content)
    assert_orderly(bench.run("--dry-run a.ini"))


@seeded(4)
@given(content=resaved_text(STUDY_FILE))
def test_a_study_file_that_was_saved_again_gives_the_same_plan(
    bench: Bench, content: bytes
) -> None:
    Path("a.ini").write_text(STUDY_FILE)
    Path("b.ini").write_bytes(content)
    assert bench.planned("b.ini") == bench.planned("a.ini")


@pytest.fixture
def begun(bench: Bench) -> Path:
    """A study that was killed just as its last run had ended."""
    last = bench.make(SMALL_STUDY, "true")[-1]
    Path(last.folder, "trial.json").rename(Path(last.folder, "pending.json"))
    return Path("out").rename("sound")


@pytest.mark.parametrize("name", ["study.json", "runs/0001/trial.json", "runs/0003/pending.json"])
@seeded(3)
@given(data=st.data())
def test_a_damaged_study_is_resumed_or_refused_in_one_line(
    bench: Bench, begun: Path, name: str, data: st.DataObject
) -> None:
    shutil.rmtree("out", ignore_errors=True)
    shutil.copytree(begun, "out")
    Path("out", name).write_bytes(data.draw(damaged(name, (begun / name).read_text())))
    outcome = bench.run(SMALL_STUDY, "true")
    if outcome.status:
        assert re.fullmatch("tieremu: .*; .*", outcome.err.splitlines()[-1])
    else:
        assert len(bench.trials()) >= 3


def changed(file: Path, **members: object) -> bytes:
    return json.dumps({**json.loads(file.read_text()), **members}).encode()


def test_a_run_whose_pending_record_is_damaged_is_made_again(bench: Bench, begun: Path) -> None:
    pending = begun.rename("out") / "runs/0003/pending.json"
    pending.write_bytes(changed(pending, local_share=float("inf")))
    assert bench.make(SMALL_STUDY, "true")[-1].local_share <= 1
    assert bench.started_runs() == [1, 2, 3, 3]


@pytest.mark.parametrize("members", [{"role": "Point"}, {"state": "ok "}])
def test_a_misspelt_role_or_state_is_refused(
    report: Parser, study: Path, members: dict[str, str]
) -> None:
    file = study / "runs/0002/trial.json"
    file.write_bytes(changed(file, **members))
    assert f"{file}: {next(iter(members))} is none of " in report.refusal(study)


def test_a_footprint_next_to_nothing_is_none(classify: Parser, report: Parser, run: Path) -> None:
    file = run / "run.json"
    with replaced(file, changed(file, settings={"local_bytes": 9, "footprint_bytes": 0})):
        expected = classify.json(run), report.json(run)
    with replaced(file, changed(file, settings={"local_bytes": 9, "footprint_bytes": 1e-320})):
        assert (classify.json(run), report.json(run)) == expected


def test_a_last_row_with_no_newline_counts_only_if_it_has_all_its_cells(run: Path) -> None:
    file, whole = run / "loi.csv", charts(run)
    for content in (file.read_bytes().rstrip(), file.read_bytes() + b"9"):
        with replaced(file, content):
            assert charts(run) == whole
