# SPDX-License-Identifier: MIT
"""What a survey finds, against figures that are worked out here."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest
from pytest import approx

from report_folders import CAUSE, UNEMULATED, MadeStudy, true_slowdown
from sacct_records import BATCH_KIB, GENERATED_HEADER, HEADER, SMALL, generate
from tieremu.survey import source

MIB, GIB = 1 << 20, 1 << 30
LDMS = """\
#Time,Time_usec,ProducerName,component_id,job_id,app_id,MemTotal,MemFree
1772323200.001,1000,n1,1,0,0,1000,900
1772323200.002,2000,n2,2,0,0,3000,2300
1772326800.001,1000,n1,1,0,0,1000,0
"""


def found(survey, text, *flags):
    return json.loads(survey.output(text, "--json", "--exclusive", *flags))


def test_use_imbalance_and_oom_are_those_of_the_equations(survey):
    result = found(survey, SMALL, "--node-memory", "128G")
    assert (result["jobs"], result["oom_jobs"], result["oom_in_10000"]) == (5, 1, 2000)
    assert result["unjudged_jobs"] == {"never_ran": 1, "no_memory": 1}
    assert (result["peak_rss_bytes"], result["peak_row"]) == (64 * GIB, "2_7.batch")
    assert (result["node_hours"], result["oom_share_of_node_hours"]) == (30, approx(2 / 30))
    use = result["utilisation"]
    assert (use["median"], use["most"]) == (0.5, 0.75)
    assert use["mean_by_node_hours"] == approx((0.75 * 4 + 0.5 * 2 + 0.0625 * 24) / 30)
    assert use["share_of_node_hours"] == approx([0, 24 / 30, 0, 2 / 30, 4 / 30, 0, 0])
    # Job 2 has one task, so its MaxRSS over its AveRSS is no imbalance.
    assert (result["imbalance"]["most"], result["imbalance"]["median"]) == (2, 1)
    assert result["requested_bytes"] == 281 * GIB


def test_the_pool_is_the_peak_of_the_sum(survey):
    result = found(survey, SMALL, "--node-memory", "128G", "--local", "32G,50%,97G")
    # Jobs 1 and 2 overlap, on 3 nodes. Job 3 starts as job 1 ends. Job 1's script has 1 MiB.
    assert (result["peak_nodes"], result["installed_bytes"]) == (3, 384 * GIB)
    assert [
        (option["share_of_jobs"], option["pool_bytes"], option["saved_bytes"])
        for option in result["options"]
    ] == [
        (1 / 3, 160 * GIB + MIB, 128 * GIB - MIB),
        (2 / 3, 64 * GIB + MIB, 128 * GIB - MIB),
        (1, 0, 93 * GIB),
    ]
    assert result["options"][0]["share_of_node_hours"] == 24 / 30
    assert result["system"]["hourly"][:4] == approx([192 / 384, 256 / 384, 72 / 384, 8 / 384], 1e-4)


def test_sizes_and_counts_by_partition(survey):
    flags = ("--node-memory", "cpu=128G,gpu=16G", "--nodes", "cpu=10,gpu=2", "--local", "32G")
    result = found(survey, SMALL, *flags)
    assert result["utilisation"]["mean"] == approx((0.75 + 0.5 + 0.5) / 3)
    assert result["options"][0]["saved_bytes"] == (10 * 96 - 160) * GIB - MIB
    outcome = survey.run(SMALL, "--json", "--node-memory", "cpu=128G")
    assert json.loads(outcome.out)["unjudged_jobs"]["no_node_memory"] == 1
    assert "no size for gpu" in outcome.err
    assert "no count for cpu" in survey.refusal(SMALL, *flags[:2], "--nodes", "gpu=2", status=2)
    assert "partition cpus" in survey.run(SMALL, "--node-memory", "1T,cpus=128G").err
    assert "had 80% of the node-hours" in outcome.out
    too_few = found(survey, SMALL, "--node-memory", "128G", "--nodes", "2")
    assert "3 nodes at once, of 2" in " ".join(too_few["notes"])


def test_a_batch_script_counts_on_one_node_and_no_job_for_more_than_its_node(survey):
    text = SMALL.replace("|1024K|", "|200G|")
    result = found(survey, text, "--node-memory", "128G", "--local", "96G")
    assert result["options"][0]["pool_bytes"] == 32 * GIB
    assert "above their node's memory: 1" in result["notes"][0]


def test_a_step_with_no_task_count_is_not_guessed_at(survey):
    text = "JobID|State|MaxRSS\n1|COMPLETED|\n1.0|COMPLETED|1G\n2|FAILED|\n2.batch|FAILED|2G\n"
    assert found(survey, text)["unjudged_jobs"] == {"no_tasks": 1}
    assert found(survey, text, "--tasks-per-node", "36")["need_bytes"]["most"] == 36 * GIB


def test_many_jobs_in_many_blocks_agree_with_a_plain_count(survey, monkeypatch):
    monkeypatch.setattr(source, "BLOCK", 5000)
    jobs = list(generate(1500))
    text = "".join([GENERATED_HEADER + "\n", *(job[0] for job in jobs)])
    result = found(survey, text, "--node-memory", "64G", "--local", "8G")
    changes = sorted(
        (time, sign * (sum(needs) + BATCH_KIB * 1024 * (node == nodes[0])), node)
        for _, needs, nodes, start, end in jobs
        for node in nodes
        for time, sign in ((start, 1), (end, -1))
    )
    held, beyond, pool = Counter(), 0, 0
    for _, change, node in changes:
        beyond -= max(min(held[node], 64 * GIB) - 8 * GIB, 0)
        held[node] += change
        beyond += max(min(held[node], 64 * GIB) - 8 * GIB, 0)
        pool = max(pool, beyond)
    assert (result["jobs"], result["options"][0]["pool_bytes"]) == (1500, pool)
    assert result["oom_jobs"] == sum("OUT_OF" in job[0] for job in jobs) > 0
    rows = survey.csv(text)
    assert [int(row["need_bytes"]) for row in rows] == [max(job[1]) for job in jobs]
    assert [row["job"] for row in rows] == [job[0].split("|")[0] for job in jobs]


def test_files_that_overlap_count_a_job_once_and_a_requeued_one_twice(survey, tmp_path):
    earlier = tmp_path / "earlier"
    running = SMALL.splitlines()[1].replace("COMPLETED", "RUNNING")
    earlier.write_text(f"{HEADER}\n{running}\n{running.replace('03-01', '02-01')}\n")
    result = found(survey, SMALL, str(earlier))
    assert (result["jobs"], result["judged_jobs"], result["repeated_rows"]) == (6, 3, 1)


@pytest.mark.parametrize(
    "text",
    [
        LDMS.replace("#Time,", "Timestamp,"),
        LDMS.replace("#Time,", "#Time_msec,").replace("00.00", "0000"),
        LDMS.replace("MemTotal,MemFree", "MemTotal.value,MemFree.value"),
    ],
)
def test_each_of_ldmss_headers_gives_the_same(survey, text):
    assert found(survey, text) == found(survey, LDMS)


def test_ldms_gives_the_systems_use(survey, tmp_path):
    system = found(survey, LDMS)["system"]
    assert (system["utilisation"], system["hourly"]) == (1800 / 5000, [0.2, 1])
    header, rows = LDMS.split("\n", 1)
    (tmp_path / "meminfo.HEADER.17").write_text(header.replace(",", ", ") + "\n")
    (tmp_path / "meminfo.17").write_text(rows)
    assert found(survey, tmp_path / "meminfo.17")["system"] == system
    both = found(survey, SMALL, str(tmp_path / "meminfo.17"), "--node-memory", "1T")
    assert (both["system"], both["jobs"]) == (system, 5)
    assert "line 4: MemFree" in survey.refusal(LDMS.replace("1000,0\n", "1000,1001\n"))
    assert "line 2: MemFree" in survey.refusal(LDMS.replace(",900", ","))
    assert "no MemFree" in survey.refusal(LDMS.replace("MemFree", "Cached"))


@pytest.fixture
def study(tmp_path):
    made = MadeStudy(tmp_path / "alice", noise=0)
    made.block([(0.25, 500, 0), (0.5, 500, 0)])
    made.done()
    return str(made.folder)


@pytest.mark.parametrize(("local", "share", "beyond"), [("48G", 0.5, 0), ("12G", 0.25, 4 / 30)])
def test_a_study_adds_the_slowdown(survey, study, local, share, beyond):
    text = SMALL.replace("|67108864K|", "|1G|")
    result = found(survey, text, "--node-memory", "128G", "--local", local, "--study", study)
    (slowdown,) = result["options"][0]["slowdowns"]
    expected = true_slowdown(share, 500, 0)
    assert slowdown["of_pooled"] == approx(expected, 1e-4)
    assert slowdown["of_all"] == approx((4 * expected + 26) / 30, 1e-4)
    assert slowdown["share_beyond_study"] == beyond


def test_the_slowdown_is_a_range_and_one_run_gives_none(survey, study, tmp_path):
    flags = ("--exclusive", "--node-memory", "128G", "--local", "48G", "--study")
    assert "How much longer they take is not known" in survey.output(SMALL, *flags, study)
    noisy = str(MadeStudy(tmp_path / "noisy", 0.05).sweep([0.25, 0.5], [500], [0]).done())
    (slowdown,) = found(survey, SMALL, *flags, noisy)["options"][0]["slowdowns"]
    assert 0.9 < slowdown["of_all_low"] < slowdown["of_all"] < slowdown["of_all_high"] < 1.5
    span = f"they take {slowdown['of_all_low']:.3g}x to {slowdown['of_all_high']:.3g}x as long"
    assert span in " ".join(survey.output(SMALL, *flags, noisy).split())


def test_a_run_whose_latency_was_not_emulated_gives_no_slowdown(survey, study):
    flags = ("--node-memory", "128G", "--local", "12G", "--study", study)

    def unemulate(number):
        file = Path(study, f"runs/000{number}/run.json")
        file.write_text(json.dumps({**json.loads(file.read_text()), **UNEMULATED}))

    unemulate(2)
    outcome = survey.run(SMALL, *flags, "--json")
    result = json.loads(outcome.out)
    assert CAUSE in outcome.err.splitlines()[0]
    assert "not emulated" in result["notes"][0]
    assert result["options"][0]["slowdowns"][0]["of_pooled"] == approx(
        true_slowdown(0.5, 500, 0), 1e-4
    )
    unemulate(3)
    assert CAUSE in survey.refusal(SMALL, *flags)


def test_no_name_reaches_the_page(survey, tmp_path, study):
    path = tmp_path / "alice.txt"
    text = SMALL.replace("big", "alice").replace("gpu", "alice").replace("|8|24G", "|8|alice")
    path.write_text(text)
    flags = ("--node-memory", "128G,alice=1T", "--skip-bad", "--out", str(tmp_path / "out"))
    assert "Expected slowdown" in survey.output(path, study, "--exclusive", *flags)
    page = (tmp_path / "out/survey.html").read_text()
    assert "alice" not in page
    assert "could not be read" in page
    assert len(re.findall("<figure", page)) == 5


def test_it_prints_a_command_whose_output_it_reads(survey):
    columns = survey.output(SMALL, "--sacct").split()[-1]
    row = "7|cpu|COMPLETED|2026-03-01T00:00:00|3600|1|1|1024K|1024K|1G|4|2026-03-01T01:00:00|n1\n"
    assert found(survey, row, "--columns", columns)["judged_jobs"] == 1


@pytest.mark.parametrize(
    "flags",
    [
        ("--node-memory", "128"),
        ("--node-memory", "1G,2G"),
        ("--local", "50%"),
        ("--nodes", "5"),
        ("--nodes", "5", "--node-memory", "1G,gpu=2G"),
        ("--local", "0G"),
        ("--local", "1,5G"),
        ("--local", "12,5%", "--node-memory", "1T"),
        ("--node-memory", "1,5T"),
    ],
)
def test_bad_flags_are_refused(survey, flags):
    survey.refusal(SMALL, *flags, status=2)
