# SPDX-License-Identifier: MIT
"""sacct's forms, files as people save them, and damage."""

import csv
import gzip
import io
import json
import random

import pytest

from sacct_records import HEADER, SMALL, fixed_width
from tieremu.survey import sacct_json, source

ROWS = SMALL.split("\n", 1)[1]
COLUMNS = ("--columns", HEADER.replace("|", ","))


def found(survey, text, *flags):
    result = json.loads(survey.output(text, "--json", "--node-memory", "128G", *flags))
    return {key: value for key, value in result.items() if key != "mended_rows"}


def saved(text, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(line.split("|") for line in text.splitlines())
    return out.getvalue()


def name_last(text):
    rows = (line.split("|") for line in text.splitlines())
    return "".join("|".join([row[0], *row[2:], row[1]]) + "\n" for row in rows)


FORMS = {
    "-p": (SMALL.replace("\n", "|\n"),),
    "fixed": (fixed_width(SMALL),),
    "wide": (fixed_width(SMALL, 45),),
    "trimmed": ("\r\n".join(line.rstrip() for line in fixed_width(SMALL).splitlines()),),
    "fixed -n": (
        fixed_width(SMALL).split("\n", 2)[2],
        "--columns",
        HEADER.replace("|", "%22,") + "%22",
    ),
    "tab": (SMALL.replace("|", "\t"),),
    "space": (SMALL.replace("|", " "),),
    "long delimiter": (SMALL.replace("|", "^|^").replace("big", "a|b"),),
    "gzip": (gzip.compress(SMALL.encode()),),
    "-n": (ROWS, *COLUMNS),
    "-n -p": (ROWS.replace("\n", "|\n"), *COLUMNS),
    "-n @": (ROWS.replace("|", "@@"), *COLUMNS),
    "spreadsheet": ("\ufeff" + saved(SMALL.replace("01T", "01 ").replace("big", 'a,"b"')),),
    "all quoted": (saved(SMALL, delimiter=";", quoting=csv.QUOTE_ALL).replace(".00M", ",00M"),),
    "grouped": (saved(SMALL.replace("|1073741824|", "|1,073,741,824|")),),
    "title": (
        f"State of March\n$ sacct -P -o User,JobID,State,{'a,' * 20}\n\n{SMALL}\n||||||||||\n",
    ),
    "7.0 saved as 7": (
        SMALL.replace(
            "1.0|app||COMPLETED|2026-03-01T00:00:00", "1|app||COMPLETED|2026-03-01T00:00:09"
        ),
    ),
    "a job named state": (
        ROWS.replace("big", "state").replace("2026-03-01T", "2026-03-01 "),
        *COLUMNS,
    ),
    "short states": (SMALL.replace("OUT_OF_MEMORY", "OOM").replace("COMPLETED", "CD"),),
    "lower case": (SMALL.lower().replace("01t", "01T"),),
    "twice the header": (SMALL.replace("3|small", f"{HEADER}\n3|small"),),
    "joined to -p": (SMALL.replace("3|small", f"{HEADER}|\n3|small").replace("16G", "16G|"),),
    "joined to -n": (ROWS.replace("3|small", f"{HEADER}\n3|small"),),
    "split at its commas": (SMALL.replace("\n", ",\n").replace("0n,", "0n"),),
    "comments": ("#JobID,State,MaxRSS\n" + "# and so on\n" * 30 + "# " + SMALL,),
    "odd headings": (SMALL.replace("\n", "|x\n").replace("ReqMem|x", "ReqMem|My gres/gpu"),),
    "a word between": (SMALL.replace("|", "_SEP_"), "--delimiter", "_SEP_"),
    "named months": (SMALL.replace("2026-03-01T", "1-Mar-26 "),),
    "month first": (SMALL.replace("2026-03-01T", "March 1, 2026 "),),
    "12 hours": (SMALL.replace("|02:00:00", "|02:00:00 AM").replace("|00:00:00", "|12:00:00 AM"),),
    "decimal commas": (SMALL.replace("|", ";").replace("1.0;", "1,0;"),),
    "sorted": (HEADER + "\n" + "".join(sorted(ROWS.splitlines(True), key=len)),),
    "no last newline": (SMALL[:-1],),
    "pipes": (SMALL.replace("big", "a|b||c").replace("app", "|"),),
    "newlines": (SMALL.replace("big", "a\n\nb").replace("mid", "9|8\ny").replace("app", "\n"),),
    "pipe at the end": (name_last(SMALL).replace("mid", "m|"),),
    "newline, fixed": (fixed_width(SMALL).replace("small", "sm\nll"),),
    "latin-1 and quotes": (SMALL.replace("big", 'caf\xe9"').replace("mid", '"').encode("latin-1"),),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("block", [0.6, 2])
def test_every_form_gives_the_same(survey, monkeypatch, form, block):
    expected = found(survey, SMALL)
    monkeypatch.setattr(source, "BLOCK", int(block * len(FORMS[form][0])))
    assert found(survey, *FORMS[form]) == expected


def test_what_sacct_cuts_off_is_read_where_that_is_safe(survey):
    text = "JobID|State|MaxRSS\n1234567_101|FAILED|\n1234567_101+|OUT_OF_ME+|5K\n"
    text += "8|CANCELLED+|\n8.bat+||7K\n"
    result = found(survey, text)
    assert (result["jobs"], result["oom_jobs"], result["sum_of_job_peaks_bytes"]) == (2, 1, 12288)
    assert "line 3: JobID is '1234567_102+', which is cut off" in survey.refusal(
        text.replace("101+", "102+")
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("24G", "251658240+", "line 4: MaxRSS is '251658240+', which is cut off"),
        ("24G", "24Q", "line 4: MaxRSS is '24Q', which has an unknown unit"),
        ("24G", "-24G", "line 4: MaxRSS"),
        ("24G", "2.5E+10", "line 4: MaxRSS"),
        ("|8|24G", "|x|24G", "line 4: NTasks"),
        ("FAILED|2026-03-01", "FAILED|2026-02-30", "line 5: Start"),
        ("FAILED|2026-03-01T01", "FAILED|2026-03-01T99", "line 5: Start"),
        ("FAILED|2026-03-01T", "FAILED|03/01/2026 ", "its day or its month first"),
        ("|24G|12G|\n", "|24\n", "line 4: 9 cells under 11 headings"),
        ("|app||COMPLETED|2026-03-01T00:00:00|02:00:00|2|8|24G|12G|", "|ap", "line 4: 2 cells"),
        ("1.0|", "|", "line 4: JobID"),
        ("02:00:00|2|8", "2:00|2|8", "may be in hours or in minutes"),
    ],
)
def test_damage_is_named_with_its_line_and_never_read_as_zero(survey, old, new, message):
    text = SMALL.replace(old, new)
    assert message in survey.refusal(text)
    outcome = survey.run(text, "--json", "--skip-bad")
    result = json.loads(outcome.out)
    assert message in outcome.err
    assert (result["jobs"], result["skipped"]) == (5, 1)
    assert result["unjudged_jobs"].get("unreadable") == (
        None if "cell" in message or "ID" in message else 1
    )


def test_line_numbers_hold_across_blocks_and_mended_rows(survey, monkeypatch):
    monkeypatch.setattr(source, "BLOCK", 300)
    text = "title\n" + SMALL.replace("big", "a\nb") + "\n" + ROWS.replace("24G", "24Q")
    assert "line 17: MaxRSS" in survey.refusal(text)


def test_a_name_that_makes_a_whole_row_is_noticed(survey):
    assert "line 5: 2 cells" in survey.refusal(SMALL.replace("mid", "x\n8|y"))


def test_a_line_that_may_be_more_of_a_name_is_named(survey):
    text = name_last(SMALL).replace("big", "a\nb|c")
    result = found(survey, text)
    assert (result["jobs"], result["stray_lines"]) == (5, 1)
    assert "line 3: it is no row" in result["warnings"][0]
    assert "line 3" in survey.refusal(text.replace("b|c", "sacct: error: timed out"))


@pytest.mark.parametrize("remark", ["sacct: warning: slow", "April", "April||||||||||"])
def test_a_remark_between_rows_is_named_and_changes_no_figure(survey, remark):
    result = found(survey, SMALL.replace("3|small", f"{remark}\n3|small"))
    assert result["options"] == found(survey, SMALL)["options"]
    assert "line 7: it is no row" in result["warnings"][0]


def test_a_name_that_starts_as_a_comment_does_is_a_name(survey):
    assert found(survey, "JobName|JobID|MaxRSS\n#a|b|1|9G\nc|2|1G\n")["jobs"] == 2


def test_pipes_in_two_free_columns_are_told_apart_by_the_state(survey):
    text = "JobID|JobName|State|Constraints|MaxRSS\n1|a|b|OUT_OF_MEMORY|ice|sky|1K\n"
    assert found(survey, text)["oom_jobs"] == 1


def test_a_file_that_ends_within_a_number_is_named(survey):
    for text in ("JobID|MaxRSS\n1.0|12345", fixed_width("JobID|MaxRSS|State\n1.0|12345K|")[:-26]):
        assert "the file ends in MaxRSS" in survey.run(text).err


def test_a_step_whose_name_is_cut_off_is_known_by_its_job_name(survey):
    def pool(step):
        rows = SMALL.replace("|1024K|", "|120G|").replace("1.batch", step)
        return found(survey, rows.replace("\n1|", "\n11|").replace("\n1.", "\n11."))["options"]

    assert pool("1.+") == pool("11+") == pool("1.batch")
    assert "cut off" in survey.refusal(SMALL.replace("2_7.batch|batch|", "2_7+|next|cpu"))


def test_a_missing_column_is_named(survey):
    assert "line 1: no JobID column" in survey.refusal(SMALL.replace("JobID", "Id"))
    outcome = survey.run(SMALL.replace("MaxRSS", "MaxVMSize").replace("State", "User"), "--json")
    assert "line 1: no MaxRSS column" in outcome.err
    result = json.loads(outcome.out)
    assert (result["jobs"], result["peak_rss_bytes"], result["oom_jobs"]) == (5, None, None)


def test_what_is_no_table_is_refused(survey, tmp_path):
    assert "--columns" in survey.refusal(ROWS)
    assert "do not have the 2 cells" in survey.refusal(ROWS, "--columns", "JobID,State")
    assert "no job" in survey.refusal(HEADER + "\n")
    assert "empty" in survey.refusal("")
    assert "UTF-8" in survey.refusal(SMALL.encode("utf-16"))
    assert "cut short" in survey.refusal(gzip.compress(SMALL.encode())[:-9])
    assert "over 1 MiB" in survey.refusal(SMALL + "x" * (4 << 20))
    assert "No such file" in survey.refusal(tmp_path / "none")
    assert "line 6: it is not aligned" in survey.refusal(
        fixed_width(SMALL).replace("mid", "middle")
    )


def as_json(wrap, state):
    def memory(kib):
        return [{"type": "cpu", "count": 5}, {"type": "mem", "count": kib << 10}]

    step = {
        "step": {"id": "9.0", "name": "app"},
        "state": state("OUT_OF_MEMORY"),
        "nodes": {"count": 2},
        "tasks": {"count": 8},
        "tres": {"requested": {"max": memory(4096), "average": memory(1024)}},
    }
    job = {
        "job_id": 9,
        "array": {"job_id": 7, "task_id": wrap(2)},
        "partition": "cpu",
        "state": {"current": state("FAILED")},
        "time": {"start": 1772323200, "elapsed": 3600},
        "tres": {"allocated": [{"type": "node", "count": 2}, {"type": "mem", "count": 64}]},
        "steps": [step],
    }
    other = {**job, "job_id": 10, "array": {"job_id": 0}, "steps": []}
    return json.dumps({"meta": {}, "jobs": [job, other], "errors": []}, indent=1)


@pytest.mark.parametrize(
    "text", [as_json(int, str), as_json(lambda n: {"set": True, "number": n}, lambda s: [s])]
)
def test_json_of_old_and_new_releases_agrees_with_the_table(survey, monkeypatch, text):
    row = "|a|cpu|FAILED|2026-03-01T00:00:00|01:00:00|2||||64M\n"
    table = f"{HEADER}\n7_2{row}7_2.0|||OUT_OF_MEMORY|||2|8|4M|1M|\n10{row}"
    expected = found(survey, table)
    monkeypatch.setattr(source, "BLOCK", 50)
    monkeypatch.setattr(sacct_json, "BLOCK", 50)
    assert found(survey, text) == expected
    assert found(survey, text + "\n" + text.replace(": 10,", ": 11,"))["jobs"] == 3
    line = text[:400].count("\n") + 1
    assert f"line {line}: the JSON is damaged or cut off" in survey.refusal(text[:400])
    assert "line 4: in this job, tasks/count" in survey.refusal(text.replace(": 8", ': "8"'))


@pytest.mark.parametrize("form", ["-p", "fixed", "all quoted", "newlines", "json"])
def test_random_damage_gives_a_result_or_one_line(survey, form):
    draw = random.Random(form)
    whole = as_json(int, str) if form == "json" else FORMS[form][0]
    for _ in range(120):
        text = whole
        for _ in range(draw.randint(1, 3)):
            at = draw.randrange(len(text))
            junk = draw.choice(
                ["", "\n", "|", '"', "9" * 12, "0", " ", "+", "\xe9", "-", "[]", "."]
            )
            text = text[:at] + junk + text[at + draw.choice((0, 1, 5, 40)) :]
        flags = draw.choice([("--json",), ("--csv",), ("--skip-bad",)])
        outcome = survey.run(text, "--node-memory", "128G", *flags)
        assert (outcome.status, bool(outcome.out)) == (0, True) or outcome.err.count("\n") == 1
