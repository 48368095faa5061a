# SPDX-License-Identifier: MIT
"""What classify takes from perf files and from result folders, and what it refuses."""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import accumulate
from pathlib import Path
from typing import Any

import pytest

from recordings import pattern, perf_csv, perf_text, result_folder, share
from support import Parser, warned

# Each half second, for 30 s, of which 12 are quiet.
TOTALS = list(accumulate(pattern(24, 36)))


def interleaved(*files: str) -> str:
    return "".join(map("".join, zip(*(file.splitlines(keepends=True) for file in files))))


def at(place: str, text: str) -> str:
    return re.sub(r"(?m)^([^,]*),", rf"\1,{place},", text)


def test_text_and_csv_agree(classify: Parser) -> None:
    faults = [None, *pattern(12, 18)]
    result = classify.json(perf_text(faults))
    assert (share(result), result["major_faults"]) == ((12, 30), 21600)
    assert result == classify.json(perf_csv(faults))


@pytest.mark.parametrize(
    "event",
    [
        "major-faults:u",
        "major-faults:uk",
        "MAJOR-FAULTS",
        "major-faults/period=1/u",
        "cpu/major-faults/",
        "software/config=0x6/",
        "perf::PERF_COUNT_SW_PAGE_FAULTS_MAJ",
        "major-faults,/slurm/job_7",
    ],
)
def test_each_spelling_of_the_event_is_read(classify: Parser, event: str) -> None:
    assert share(classify.json(perf_csv([0, 0, 5], event=event))) == (2, 3)


@pytest.mark.parametrize(
    "event",
    ["faults", "page-faults:u", "minor-faults", "major-faults-x", "cpu/config=6/", "cycles"],
)
def test_a_file_with_no_major_faults_event_is_refused(classify: Parser, event: str) -> None:
    assert "input: no major-faults event" in classify.refusal(perf_csv([0, 5], event=event))


@pytest.mark.parametrize("word", ["<not counted>", "<not supported>"])
def test_a_file_with_no_count_is_refused(classify: Parser, word: str) -> None:
    text = perf_text([None] * 3).replace("<not counted>", word)
    assert f"input: major-faults is {word}" in classify.refusal(text)


@pytest.mark.parametrize(
    ("second", "faults"), [("major-faults:k", 10), ("major-faults", 5), ("major-faults:u", 5)]
)
def test_a_fault_under_two_names_counts_once(classify: Parser, second: str, faults: int) -> None:
    text = interleaved(perf_csv([0, 5], event="major-faults:u"), perf_csv([0, 5], event=second))
    assert classify.json(text)["major_faults"] == faults


def test_kernel_faults_alone_are_doubted(classify: Parser) -> None:
    assert warned(classify.json(perf_csv([0, 5], event="major-faults:k")), "kernel mode")


@pytest.mark.parametrize(
    ("places", "expected"),
    [(("CPU0", "CPU1"), (1, 4)), (("S0,4", "S1,4"), (1, 4)), (("app-71", "app-72"), (2, 5))],
)
def test_places_are_summed_and_only_a_thread_may_be_idle(
    classify: Parser, places: tuple[str, str], expected: tuple[int, int]
) -> None:
    counts = ([0, 2, 0, 8, 0, None], [0, 0, 3, None, None, None])
    result = classify.json(interleaved(*(at(p, perf_csv(c)) for p, c in zip(places, counts))))
    assert (share(result), result["major_faults"]) == (expected, 13)


def test_a_line_that_cannot_be_read_is_not_a_zero(classify: Parser) -> None:
    result = classify.json(perf_csv([0, 0, 777, 0, 0, 4]).replace("777", "n/a"))
    assert (share(result), result["uncounted_s"]) == ((4, 5), 1)
    assert warned(result, "line 3")


def test_the_tail_of_a_file_starts_at_its_first_line(classify: Parser) -> None:
    tail = perf_csv(pattern(95, 5)).splitlines(keepends=True)[90:]
    assert share(classify.json("".join(tail))) == (5, 10)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("12,,major-faults,1000,100.00,,\n", "no intervals"),
        (perf_csv([0, 1]) * 2, "line 3: the time starts again"),
        ("name,size\nann,3\n", "no counts of perf"),
        ("", "empty"),
    ],
    ids=["totals", "two runs", "table", "empty"],
)
def test_other_files_are_refused_with_a_cause(classify: Parser, content: str, cause: str) -> None:
    assert cause in classify.refusal(content)


@pytest.mark.parametrize("part", ["", "run.json", "timeline.csv"])
def test_a_folder_or_a_file_of_it_is_read(classify: Parser, tmp_path: Path, part: str) -> None:
    result = classify.json(result_folder(tmp_path / "a", TOTALS) / part)
    assert (result["category"], share(result), result["warnings"]) == ("pulsed", (12, 30), [])
    assert (result["major_faults"], result["local_percent"]) == (TOTALS[-1], 50)


def test_faults_before_the_first_row_count(classify: Parser, tmp_path: Path) -> None:
    folder = result_folder(tmp_path / "a", [9] * 5, [0.503, 1.002, 1.501, 2.004, 2.004])
    assert share(classify.json(folder)) == (1, 2)


def test_a_later_total_covers_empty_cells(classify: Parser, tmp_path: Path) -> None:
    totals = [0, None, None, 0, None, 6, 6, 6, 6, None, None, None]
    result = classify.json(result_folder(tmp_path / "a", totals))
    assert (share(result), result["uncounted_s"]) == ((3, 4), 2)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: "Paged run\n\n" + text.upper().replace(",", "\t"),
        lambda text: "\n".join(",".join(row.split(",")[::-1]) for row in text.splitlines()),
        lambda text: text + "30.5,4096,81",
    ],
    ids=["windows", "decimal comma", "title", "other order", "cut"],
)
def test_a_timeline_that_was_saved_again_is_the_same(
    classify: Parser, tmp_path: Path, save: Callable[[str], str]
) -> None:
    timeline = result_folder(tmp_path / "a", TOTALS) / "timeline.csv"
    timeline.write_text(save(timeline.read_text()))
    assert share(classify.json(timeline)) == (12, 30)
    alone = classify.json(timeline.read_bytes())
    assert share(alone) == (12, 30)
    assert warned(alone, "without its run.json")


@pytest.mark.parametrize(
    ("changes", "warning"),
    [
        ({"state": "running"}, "killed"),
        ({"exit_status": 137}, "status 137"),
        ({"warnings": ["zswap served them"]}, "zswap served them"),
        ({"settings": {"mode": "direct"}}, "says nothing of paging"),
        ({"settings": {"local_bytes": 25}}, "this run had 25%"),
        ({"settings": {"footprint_bytes": None}}, "share is unknown"),
        ({"settings": {"request_latency_ns": 200_000}}, "asked for 200 us"),
    ],
)
def test_a_run_unlike_the_papers_is_classified_with_a_warning(
    classify: Parser, tmp_path: Path, changes: dict[str, Any], warning: str
) -> None:
    result = classify.json(result_folder(tmp_path / "a", TOTALS, **changes))
    assert (result["category"], len(result["warnings"])) == ("pulsed", 1)
    assert warned(result, warning)


def test_the_note_of_an_emulated_guest_comes_first(classify: Parser, tmp_path: Path) -> None:
    folder = result_folder(tmp_path / "a", TOTALS, note="An emulated guest.")
    assert classify.output(folder).startswith("An emulated guest.\n")
    assert next(iter(classify.json(folder).items())) == ("note", "An emulated guest.")


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("timeline.csv", "major_faults", "other", "no major_faults column"),
        ("timeline.csv", "time_s", "when", "no header"),
        ("timeline.csv", ",2400,", ",7,", "line 27: major_faults goes from 1200 to 7"),
        ("timeline.csv", ",2400,", ",many,", "line 27: major_faults is 'many'"),
        ("timeline.csv", ",2400,", ",", "line 27: 9 cells"),
        ("timeline.csv", "\n13.000", "\n3.000", "line 27: time_s goes backward"),
        ("run.json", '"schema": 1', '"schema": 2', "schema 2 is newer"),
        ("run.json", '"schema": 1,', "", "no schema"),
        ("run.json", "}}", "", "not valid JSON"),
        ("run.json", '"local_bytes": 50', '"local_bytes": NaN', "local_bytes is not a number"),
    ],
)
def test_a_damaged_or_foreign_folder_is_refused_by_name(
    classify: Parser, tmp_path: Path, file: str, old: str, new: str, cause: str
) -> None:
    path = result_folder(tmp_path / "a", TOTALS) / file
    path.write_text(path.read_text().replace(old, new))
    message = classify.refusal(path.parent)
    assert message.startswith(f"tieremu: {path}: ")
    assert cause in message


def test_a_folder_with_nothing_to_read_is_refused(classify: Parser, tmp_path: Path) -> None:
    assert "no run.json" in classify.refusal(tmp_path)
    assert "no row has a count" in classify.refusal(result_folder(tmp_path / "a", []))
    assert "no row has a count" in classify.refusal(result_folder(tmp_path / "b", [None] * 4))
