# SPDX-License-Identifier: MIT
"""The survey adds up what shares a node, and gives a range where the file cannot tell."""

import json
import random
import re
from datetime import datetime, timedelta

import pytest

from tieremu.survey import nodes, sorted_file

GIB = 1 << 30
HEADER = "JobID|State|Start|ElapsedRaw|NNodes|NTasks|MaxRSS|NodeList\n"
SITE = ("--node-memory", "256G", "--local", "64G")


def row(name, hosts, count=1, gib=None, start=0, seconds=3600):
    time = (datetime(2026, 3, 4) + timedelta(seconds=start)).isoformat()
    sizes = "|" if gib is None else f"{count}|{gib}G"
    return f"{name}|COMPLETED|{time}|{seconds}|{count}|{sizes}|{hosts}\n"


def job(name, hosts, gib, count=1, **times):
    return row(name, hosts, count, **times) + row(f"{name}.0", hosts, count, gib, **times)


def without_lists(text):
    return "".join(line.rpartition("|")[0] + "\n" for line in text.splitlines())


def found(survey, text, *flags):
    return json.loads(survey.output(text, "--json", *(flags or SITE)))


def pool(survey, rows, *flags):
    (option,) = found(survey, HEADER + rows, *flags)["options"]
    assert option["pool_bytes_low"] == option["pool_bytes"]
    return option["pool_bytes"] / GIB


FOUR = "".join(job(number, "n1", 50) for number in range(1, 5))


def test_jobs_on_one_node_add_up(survey):
    result = found(survey, HEADER + FOUR)
    (option,) = result["options"]
    assert (result["peak_nodes"], result["installed_bytes"]) == (1, 256 * GIB)
    assert (option["pool_bytes"], option["saved_bytes"]) == (136 * GIB, 56 * GIB)
    assert option["share_of_jobs"] == 0


def test_with_no_lists_the_pool_is_a_range_and_there_is_no_saving(survey):
    text = without_lists(HEADER + FOUR)
    (option,) = found(survey, text)["options"]
    assert (option["pool_bytes_low"], option["pool_bytes"]) == (0, 136 * GIB)
    assert option["saved_bytes"] is None
    assert "NodeList" in survey.output(text, *SITE)
    (option,) = found(survey, text, *SITE, "--exclusive")["options"]
    assert (option["pool_bytes"], option["saved_bytes"]) == (0, 4 * 192 * GIB)


@pytest.mark.parametrize(("second_start", "expected"), [(0, 136), (1799, 36), (1800, 36)])
def test_steps_add_up_only_side_by_side(survey, second_start, expected):
    steps = (row(f"1.{n}", "n1", 1, 100, start, 1800) for n, start in enumerate((0, second_start)))
    assert pool(survey, row(1, "n1") + "".join(steps)) == expected


@pytest.mark.parametrize("script", ["1.batch", "1.interactive"])
def test_a_script_with_no_steps_stands_for_all_of_its_jobs_nodes(survey, script):
    assert pool(survey, row(1, "n[1-8]", 8) + row(script, "n1", 1, 200)) == 8 * 136


def test_an_extern_step_that_adopted_the_ranks_shows_the_other_nodes(survey):
    steps = row("1.batch", "n1", 1, 100) + row("1.extern", "n[1-8]", 8, 100)
    assert pool(survey, row(1, "n[1-8]", 8) + steps) == 136 + 7 * 36


def test_a_script_whose_small_steps_leave_some_time_unseen_gives_a_range(survey):
    steps = row("1.batch", "n1", 1, 200) + row("1.0", "n[1-8]", 8, 1, seconds=2000)
    (option,) = found(survey, HEADER + row(1, "n[1-8]", 8) + steps)["options"]
    assert (option["pool_bytes_low"], option["pool_bytes"]) == (137 * GIB, 8 * 137 * GIB)


def test_a_suspended_job_keeps_its_memory_until_its_end(survey):
    text = HEADER.replace("\n", "|End\n")
    text += job(1, "n1", 50).replace("\n", "|2026-03-04T04:00:00\n")
    text += job(2, "n1", 50, start=7200).replace("\n", "|2026-03-04T03:00:00\n")
    result = found(survey, text)
    assert (result["options"][0]["pool_bytes"], result["node_hours"]) == (36 * GIB, 2)


def test_a_step_goes_on_when_its_job_is_resized(survey):
    rows = row(1, "n[1-2]", 2).replace("COMPLETED", "RESIZING") + row(1, "n1", start=3600)
    rows += row("1.0", "n1", 1, 50, seconds=7200)
    assert pool(survey, rows + job(2, "n1", 50, start=5000)) == 36


def test_steps_that_a_spreadsheet_took_for_numbers_stay_apart(survey):
    names = [f"1.{n}".rstrip("0").rstrip(".") for n in range(21)]
    rows = row(1, "n1") + "".join(row(name, "n1", 1, 10) for name in names)
    assert pool(survey, rows) == pool(survey, rows + rows) == 210 - 64


def test_starts_that_lost_their_seconds_make_no_overlap_and_no_second_job(survey):
    rows = job(1, "n1", 100, start=10, seconds=3630) + job(2, "n1", 100, start=3650)
    saved = re.sub(r"T(\d\d:\d\d):\d\d", r" \1", rows)
    assert pool(survey, saved) == pool(survey, rows) == pool(survey, saved + rows) == 36
    assert found(survey, HEADER + saved + rows)["jobs"] == 2


@pytest.mark.parametrize(
    ("hosts", "count", "other", "shared"),
    [
        ("n[08-11]", 4, "n09", True),
        ("n[08-11]", 4, "n9", False),
        ("a1,b[1,3]", 3, "b3", True),
        ("a1,b[1,3]", 3, "b2", False),
        ("r[1-2]n[1-2]", 4, "r2n1", True),
    ],
)
def test_lists_name_slurms_nodes(survey, hosts, count, other, shared):
    assert pool(survey, job(1, hosts, 50, count) + job(2, other, 50)) == 36 * shared


@pytest.mark.parametrize("hosts", ["n[4-1]", "n[1-", "n[0-999999999]"])
def test_a_bad_list_is_refused(survey, hosts):
    assert "not a list of nodes" in survey.refusal(HEADER + job(1, hosts, 1), *SITE)


def test_page_cache_is_not_presented_as_need(survey):
    result = found(survey, HEADER + FOUR, *SITE, "--max-rss", "with-cache")
    assert (result["need_bytes"], result["utilisation"], result["system"]) == (None, None, None)
    assert result["options"][0]["pool_bytes_low"] == 0
    assert "page cache" in " ".join(found(survey, HEADER + FOUR)["notes"])
    assert found(survey, HEADER + FOUR, *SITE, "--max-rss", "no-cache")["notes"] == []


@pytest.mark.parametrize("seed", range(12))
def test_any_schedule_gives_the_plain_sum_and_saves_no_more_than_is_installed(
    survey, monkeypatch, seed
):
    monkeypatch.setattr(nodes, "STRETCH_CELLS", 16)
    for name, records in (("RUN", 9), ("BATCH", 8), ("STRIDE", 2)):
        monkeypatch.setattr(sorted_file, name, records)
    draw, text = random.Random(seed), HEADER
    held, ran = [[0] * 6 for _ in range(400)], []
    for number in range(1, 60):
        low, high = sorted(draw.sample(range(7), 2))
        start, seconds, gib = draw.randrange(300), draw.randint(1, 90), draw.randint(1, 70)
        moments = held[start : start + seconds]
        if all(max(moment[low:high]) + gib <= 256 for moment in moments):
            text += job(
                number, f"n[{low}-{high - 1}]", gib, high - low, start=start, seconds=seconds
            )
            ran.append((moments, slice(low, high)))
            for moment in moments:
                moment[low:high] = [size + gib for size in moment[low:high]]
    truth = GIB * max(sum(max(size - 64, 0) for size in moment) for moment in held)
    (known,) = found(survey, text, *SITE, "--nodes", "6")["options"]
    assert (known["pool_bytes"], known["saved_bytes"]) == (truth, 6 * 192 * GIB - truth)
    fits = [max(max(moment[own]) for moment in moments) <= 160 for moments, own in ran]
    (wide,) = found(survey, text, "--node-memory", "256G", "--local", "160G")["options"]
    assert wide["share_of_jobs"] == sum(fits) / len(fits)
    (ranged,) = found(survey, without_lists(text), *SITE, "--nodes", "6")["options"]
    assert ranged["pool_bytes_low"] <= truth <= ranged["pool_bytes"]
    assert 0 <= ranged["saved_bytes"] <= ranged["saved_bytes_high"] <= 6 * 192 * GIB


DATED = HEADER + job(1, "n1", 50) + job(2, "n1", 50, start=9 * 86400 + 13 * 3600)


@pytest.mark.parametrize(
    "spelling", ["%d/%m/%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%d.%m.%Y %H:%M", "%m/%d/%y %H:%M"]
)
def test_a_spreadsheets_dates_are_read_where_the_column_settles_their_order(survey, spelling):
    text = DATED
    for time in (datetime(2026, 3, 4), datetime(2026, 3, 13, 13)):
        text = text.replace(time.isoformat(), time.strftime(spelling))
    assert text != DATED
    assert found(survey, text) == found(survey, DATED)


def test_dates_that_read_both_ways_are_refused(survey):
    text = (HEADER + FOUR).replace("2026-03-04T", "04/03/2026 ")
    assert "month" in survey.refusal(text, *SITE)


def test_comments_placeholders_and_a_wide_delimiter_change_no_figure(survey):
    clean = found(survey, HEADER + FOUR)["options"]
    never_ran = "9|CANCELLED|None|0|1||16?|None assigned\n"
    for text in (
        f"# from sacct\n{HEADER}# March\n{FOUR}",
        HEADER + FOUR + never_ran,
        (HEADER + FOUR).replace("|", "¦"),
    ):
        assert found(survey, text)["options"] == clean
