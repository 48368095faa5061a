# SPDX-License-Identifier: MIT
"""Real captures in $TIEREMU_CORPUS, against the answers in its README."""

import csv
import io
import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from support import Parser, headline, warned

CORPUS = Path(os.environ["TIEREMU_CORPUS"])
ROOT = Path(__file__).parents[2]
PCM = CORPUS / "pcm"


def test_pcm_on_cascade_lake(parse: Parser) -> None:
    result = parse.json(PCM / "pcm-clx-2s.csv")
    assert (len(result["rows"]), result["links_per_socket"]) == (58, 2)
    assert result["total_in_bytes"] == 12_082_390_000
    assert result["sockets"]["0"]["in_bytes"] == 5_076_950_000
    assert result["sockets"]["1"]["out_bytes"] == 15_060_470_000


def test_pcm_on_ice_lake(parse: Parser) -> None:
    result = parse.json(PCM / "pcm-icx-2s.csv")
    assert (len(result["rows"]), result["links_per_socket"]) == (58, 3)
    assert headline(result) == [757_978_020_000, 1_730_640_870_000, None, None]
    assert result["sockets"]["0"]["in_bytes"] == 331_388_990_000


@pytest.mark.parametrize(
    ("name", "rows", "reason"),
    [
        ("pcm-v2.8-qpi-no-links.csv", 10, "no link was found"),
        ("pcm-2019-1s-doubled-header.csv", 8, "one socket"),
    ],
)
def test_pcm_without_links(parse: Parser, name: str, rows: int, reason: str) -> None:
    result = parse.json(PCM / name)
    assert (len(result["rows"]), result["links_per_socket"]) == (rows, None)
    assert headline(result) == [None] * 4
    assert reason in result["reason"]


def test_pcm_memory_on_cascade_lake(parse: Parser) -> None:
    result = parse.json(PCM / "pcm-memory-clx-2s.csv")
    assert result["rows"][0]["sockets"]["0"]["memory_read_bytes_per_s"] == 3_611_050_000
    assert result["peak_memory_bytes_per_s"] == 188_797_500_000


def test_pcm_memory_with_empty_channels(parse: Parser) -> None:
    rows = parse.json(PCM / "pcm-memory-2s-empty-channels.csv")["rows"]
    assert sum(row["sockets"]["0"]["memory_read_bytes_per_s"] for row in rows) == 2_834_780_000


def test_pcm_numa_on_sapphire_rapids(parse: Parser) -> None:
    result = parse.json(PCM / "pcm-numa-spr-2s.csv")
    assert headline(result) == [None, None, 45_774_918, 28_103_474]
    assert [row["interval_s"] for row in result["rows"]] == [2.005]
    assert warned(result, "cut short")


def test_the_messages_of_pcm_numa_are_refused(parse: Parser) -> None:
    assert "PCM's messages" in parse.refusal(PCM / "pcm-numa-spr-2s.stderr.txt")


def test_perf_with_a_decimal_comma(parse: Parser) -> None:
    sockets = parse.json(PCM / "perf-x-interval-uncore-decimal-comma.csv")["sockets"]
    updates = [sockets[n]["events"]["UNC_M2M_DIRECTORY_UPDATE.ANY"] for n in "01"]
    assert updates == [69_000_231, 67_108]


def test_perf_with_unsupported_events(parse: Parser) -> None:
    assert len(parse.json(PCM / "perf-text-not-supported.txt")["unsupported_events"]) == 4


@pytest.mark.parametrize(
    ("name", "quiet", "counted"),
    [
        ("3-11_1_PCS4_p1b1.majflt.perf", 1802, 1906),
        ("3-11_7_PCS1_p1b2.perf", 27, 64),
        ("3-11_4_local_p1b2.perf", 53, 53),
        ("4_PCS8_mpi_CG_D.majflt.perf", 31, 273),
        ("5_PCS4_mpi_FT_C.majflt.perf", 36, 368),
        ("3_PCS8_mpi_IS_D.majflt.perf", 339, 928),
        ("3-11_6_PCS8_p2b1.majflt.perf", 128, 189),
    ],
)
def test_perf_intervals_as_text(parse: Parser, name: str, quiet: int, counted: int) -> None:
    faults = [row["events"]["major-faults"] for row in parse.json(CORPUS / "faults" / name)["rows"]]
    assert (faults.count(0), len(faults) - faults.count(None)) == (quiet, counted)


@pytest.mark.parametrize(
    ("name", "quiet", "counted", "category"),
    [
        ("3-11_1_PCS4_p1b1.majflt.perf", 1802, 1906, "batched"),
        ("3-11_7_PCS1_p1b2.perf", 27, 64, "pulsed"),
        ("3-11_4_local_p1b2.perf", 53, 53, "none"),
        ("4_PCS8_mpi_CG_D.majflt.perf", 31, 273, "sustained"),
        ("5_PCS4_mpi_FT_C.majflt.perf", 36, 368, "sustained"),
        ("3_PCS8_mpi_IS_D.majflt.perf", 339, 928, "pulsed"),
        ("3-11_6_PCS8_p2b1.majflt.perf", 128, 189, "batched"),
    ],
)
def test_the_papers_runs_are_classified(
    classify: Parser, name: str, quiet: int, counted: int, category: str
) -> None:
    result = classify.json(CORPUS / "faults" / name)
    assert (result["zero_s"], result["counted_s"]) == (quiet, counted)
    assert (result["category"], result["zero_share"]) == (category, quiet / counted)
    assert result["uncounted_s"] == len(result["warnings"]) == ("p2b1" in name)


@pytest.mark.parametrize("folder", ["pcm", "sacct", "ldms", "topology"])
def test_files_without_major_faults_are_refused_by_name(classify: Parser, folder: str) -> None:
    paths = list((CORPUS / folder).iterdir())
    assert paths
    assert all(path.name in classify.refusal(path) for path in paths)


@pytest.mark.parametrize("folder", ["sacct", "ldms", "topology"])
def test_the_files_of_other_tools_are_refused(parse: Parser, folder: str) -> None:
    messages = [parse.refusal(path) for path in (CORPUS / folder).iterdir()]
    assert messages
    assert all("not a known format" in message for message in messages)


SACCT = json.loads((CORPUS / "sacct/answers.json").read_text())
KEYS = {
    **{key: key for key in ("job_rows", "step_rows", "array_job_rows", "peak_row")},
    "sum_of_job_peaks_bytes": "sum_of_job_peaks_bytes",
    "distinct_job_ids": "jobs",
    "job_states": "states",
    "jobs_with_oom_on_any_row": "oom_jobs",
    "jobs_with_maxrss": "jobs_with_rss",
    "peak_maxrss_bytes": "peak_rss_bytes",
}


@pytest.mark.parametrize("name", SACCT)
def test_sacct(survey, name):
    answer = SACCT[name]
    columns = answer.get("columns_not_in_file")
    flags = ("--columns", columns) if columns else ()
    result = json.loads(survey.output(CORPUS / "sacct" / name, "--json", *flags))
    for theirs in answer.keys() & KEYS.keys():
        assert result[KEYS[theirs]] == answer[theirs], theirs
    if ratio := answer.get("max_step_maxrss_over_averss"):
        assert round(result["greatest_max_over_average"], 4) == ratio[0]
    if name.endswith(".json"):
        (job,) = survey.csv(CORPUS / "sacct" / name)
        assert job["state"] in answer["state"]
        assert int(job["nodes"]) == answer["nodes"]
        assert result["requested_bytes"] == answer["allocated_mem_mib"] << 20


SITE = ("--node-memory", "256G", "--local", "50%")
NO_HEADER = ("--columns", "JobID,State,NNodes,NTasks,MaxRSS,Elapsed")
GIB = 1 << 30
# Each file's delimiter, its flags, and the right figures.
FAULTY = {
    "sacct-batch-only-many-nodes.psv": ("|", SITE, {"pool_bytes": 1040 * GIB}),
    "sacct-shared-node.psv": ("|", SITE, {"pool_bytes": 112 * GIB, "saved_bytes": 16 * GIB}),
    "sacct-comment-lines.psv": ("|", (), {"jobs": 2}),
    "sacct-unknown-maxrss.psv": ("|", (), {"jobs": 1, "peak_rss_bytes": 2 * GIB}),
    "sacct-other-delimiter.noheader.txt": ("§", NO_HEADER, {"judged_jobs": 1}),
    "sacct-spreadsheet-dates.csv": (",", (), {"judged_jobs": 1, "node_hours": 2}),
    "ldms-msec.csv": (",", (), {"utilisation": 0.5}),
    "ldms-value-suffix.csv": (",", (), {"utilisation": 0.5}),
}


@pytest.mark.parametrize("name", FAULTY)
@pytest.mark.parametrize(
    "dialect", [None, {}, {"delimiter": "\t"}, {"delimiter": ";", "quoting": csv.QUOTE_ALL}]
)
def test_a_faulty_table_gives_its_answer_as_it_is_and_saved_again(survey, name, dialect):
    delimiter, flags, answers = FAULTY[name]
    text = (CORPUS / "faulty" / name).read_text()
    if dialect is not None:
        rows = [line.split(delimiter) for line in text.splitlines()]
        out = io.StringIO()
        csv.writer(out, **dialect).writerows(
            row + [""] * (len(rows[0]) - len(row)) for row in [*rows, []]
        )
        text = "\ufeff" + out.getvalue()
    result = json.loads(survey.output(text, "--json", *flags))
    result.update(*result["options"][:1])
    result.update(result["system"] or {})
    assert {key: result[key] for key in answers} == answers


def test_ldms(survey):
    result = survey.json(CORPUS / "ldms/meminfo.1420873200")
    assert round(100 * result["system"]["utilisation"], 4) == 13.4209


def test_the_shipped_constants_meet_their_targets_on_real_programs() -> None:
    subprocess.run([ROOT / "tests/bench/formula"], check=True)


def test_predict_blames_the_stores_of_lbm_and_its_range_holds_the_real_slowdown() -> None:
    words = [CORPUS / "slowdown/lbm_s-90ns.perf", "--from=90ns", "--latency=190ns", "--json"]
    result = json.loads(subprocess.check_output([ROOT / "build/bin/tieremu", "predict", *words]))
    assert result["low"] < 2 < result["time_ratio"] < 2.46 < result["high"]
    assert 0.8 < result["causes"]["stores"] / (result["time_ratio"] - 1) < 1


@pytest.mark.parametrize("reads", [100, 90, 76, 66, 50])
def test_the_shipped_upi_tier_follows_the_measured_curves(reads) -> None:
    tier = (ROOT / "configs/tiers/cascade-lake-upi.ini").read_text()
    idle_ns, alone = re.search(r"latency = (\d+)ns\nbandwidth = (\d+)GB/s", tier).groups()
    peak = float(dict(re.findall(r"(\d+)%:([\d.]+)GB/s", tier)).get(str(reads), alone))
    points = np.array([(0, 0, 0), *re.findall(r"(\d+)%:\+(\d+)ns/\+(\d+)ns", tier)], dtype=int)
    added = points[:, 1] + (points[:, 2] - points[:, 1]) * (100 - reads) / 50
    rows = np.loadtxt(CORPUS / "curves/cascade-lake-upi.csv", delimiter=",", skiprows=1)
    _, rates, latencies = rows[rows[:, 0] == reads].T
    assert peak == pytest.approx(rates.max(), rel=0.02)
    rising = np.argmax(rates >= 0.97 * peak)
    modelled = int(idle_ns) + np.interp(100 * rates[:rising] / peak, points[:, 0], added)
    assert rising >= 15
    # Only the first and the last of the five curves went into the file.
    assert modelled == pytest.approx(latencies[:rising], rel=0.03 if reads in (100, 50) else 0.1)
