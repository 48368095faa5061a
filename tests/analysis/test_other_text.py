# SPDX-License-Identifier: MIT
"""A program's own output among a tool's rows. A row is read, or else a warning names it."""

from __future__ import annotations

import re

import pytest

from recordings import pattern, perf_csv, perf_json, perf_text
from support import Parser, headline, sample, warned

FAULTS = pattern(12, 18)
FORMS = {
    "text": perf_text(FAULTS),
    "commas": perf_csv(FAULTS),
    "semicolons": perf_csv(FAULTS).replace(",", ";"),
    "json": perf_json(FAULTS),
}
PROGRESS = (
    "\rstep 17",
    "loss 0.123456789, t=3; ",
    "#####",
    ' 42%|\u2588\u2588  | 42/100 [00:01<00:02] "a\x1b[K',
    "3: ",
    "." * 5000,
)


@pytest.mark.parametrize("progress", PROGRESS, ids=range(len(PROGRESS)))
@pytest.mark.parametrize("form", FORMS)
def test_text_in_front_of_every_row_changes_nothing(
    classify: Parser, form: str, progress: str
) -> None:
    text = re.sub(r"(?m)^(?=[ {])", lambda _: progress, FORMS[form])
    assert classify.json(text) == classify.json(FORMS["commas"])


@pytest.mark.parametrize("form", ["text", "commas"])
def test_text_in_front_survives_a_spreadsheet(classify: Parser, form: str) -> None:
    rows = (row.split(",") if form == "commas" else [row] for row in FORMS[form].splitlines())
    text = "".join('"step 3' + '";"'.join(cells) + '"\r\n' for cells in rows)
    assert classify.json("\ufeff" + text) == classify.json(FORMS["commas"])


@pytest.mark.parametrize("form", FORMS)
def test_rows_are_found_amid_long_output(classify: Parser, form: str) -> None:
    chatter = "read 12 files\n" * 250
    between = FORMS[form].replace("\n", "\nresidual 0.000000123   12   iterations\n")
    result = classify.json(chatter + between + chatter)
    assert (result["major_faults"], result["zero_s"], result["counted_s"]) == (21600, 12, 30)


@pytest.mark.parametrize("form", FORMS)
def test_text_inside_a_row_loses_no_fault_in_silence(classify: Parser, form: str) -> None:
    text = FORMS[form]
    end = text.index("\n", text.index("major-faults", text.index("20.006")))
    start = text.rindex("\n", 0, end)
    # perf writes a row field by field.
    fields = re.compile(r"(?<=[;\n])|(?=[;\n])|(?<=\S )|(?= {4})(?<=\S)|(?<=,)(?!200)|(?=,(?!200))")
    outcomes = set()
    for gap in fields.finditer(text, start + 1, end + 1):
        for other in (" saving", " saving\n", "\rstep 3 done"):
            result = classify.json(text[: gap.start()] + other + text[gap.start() :])
            outcomes.add((result["major_faults"], warned(result, "line ")))
    assert {faults for faults, is_named in outcomes if not is_named} == {21600}
    assert {faults for faults, _ in outcomes} == {20400, 21600}


@pytest.mark.parametrize("label", ["0: ", "[1,0]<stderr>:"])
def test_a_launchers_label_on_every_line_changes_nothing(parse: Parser, label: str) -> None:
    for text in (sample("perf-text.txt"), "900,,upi_tx,1000,100.00,,\n"):
        assert parse.json(re.sub(r"(?m)^(?=.)", label, text)) == parse.json(text)


def test_a_count_that_a_number_may_run_into_is_named_and_not_guessed(parse: Parser) -> None:
    rows = "900,,upi_tx,1000,100.00,,\n90,,upi_rx,1000,100.00,,\n"
    assert headline(parse.json("[ 75%]" + rows))[:2] == [640, 6400]
    result = parse.json("step 5" + rows)
    assert headline(result)[:2] == [640, None]
    assert warned(result, "line 1: ")


@pytest.mark.parametrize(
    ("old", "new"), [("\n2024", "\nstep 5, 62024"), (",\n2024", ",step 5\n2024")]
)
def test_text_before_or_behind_a_row_of_pcm_changes_nothing(
    parse: Parser, old: str, new: str
) -> None:
    assert parse.json(sample("pcm.csv", (old, new))) == parse.json(sample("pcm.csv"))


def test_a_line_between_rows_of_pcm_costs_no_rate(parse: Parser) -> None:
    result = parse.json(sample("pcm.csv", ("\n2024", "\n12 files\nsaving\n2024")))
    assert result["rows"] == parse.json(sample("pcm.csv"))["rows"]


def test_text_before_a_row_of_pcm_numa_keeps_the_total_and_is_named(parse: Parser) -> None:
    result = parse.json(sample("pcm-numa.csv", ("\n*", "\nstep 5*"), ("\n0,", "\nstep 50,")))
    assert headline(result) == headline(parse.json(sample("pcm-numa.csv")))
    assert warned(result, "not a row of exact counts")
