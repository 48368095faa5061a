# SPDX-License-Identifier: MIT
"""More jobs than fit in memory."""

import json
import os
import random
import resource
import subprocess
import tracemalloc

from pytest import approx

from sacct_records import GENERATED_HEADER, generate
from studies import ROOT
from tieremu.survey import hosts, load, nodes, sorted_file, source
from tieremu.verbs import survey as verb

SITE = ("--json", "--node-memory", "64G,gpu=128G", "--local", "2G,25%")


def records(jobs):
    return "".join([GENERATED_HEADER + "\n", *(job[0] for job in generate(jobs))])


def figures(node):
    if isinstance(node, (dict, list)):
        values = node.values() if isinstance(node, dict) else node
        return [figure for value in values for figure in figures(value)]
    return [node] if isinstance(node, (int, float)) else []


def in_small_pieces(monkeypatch, records):
    monkeypatch.setattr(source, "BLOCK", 80 * records)
    monkeypatch.setattr(verb, "_SCRATCH_IN_MEMORY", 1)
    monkeypatch.setattr(load, "_KEPT_BYTES", 1)
    monkeypatch.setattr(nodes, "STRETCH_CELLS", records)
    monkeypatch.setattr(hosts, "LISTS_KNOWN", records // 8)
    for name, size in (("RUN", 2 * records), ("BATCH", records), ("STRIDE", records // 8)):
        monkeypatch.setattr(sorted_file, name, size)


def test_rows_in_any_order_and_in_many_runs_give_the_same(survey, monkeypatch):
    header, *rows = records(600).splitlines(True)
    expected = json.loads(survey.output("".join([header, *rows]), *SITE))
    random.Random(1).shuffle(rows)
    in_small_pieces(monkeypatch, 64)
    result = json.loads(survey.output("".join([header, *rows]), *SITE))
    assert expected["judged_jobs"] == 600
    assert figures(result) == approx(figures(expected), rel=1e-9)


def test_a_job_costs_few_bytes(survey, monkeypatch, tmp_path):
    in_small_pieces(monkeypatch, 1024)
    path, peaks, count = tmp_path / "long", [], 40000
    # The first run only loads the verb.
    for jobs in (10, count, 2 * count):
        rows = (
            f"{n}|{10**9 + n}|9|1||n{n % 99}\n{n}.0|{10**9 + n}|9|1|{n}K|n{n % 99}\n"
            for n in range(1, jobs + 1)
        )
        path.write_text("JobID|Start|ElapsedRaw|NNodes|MaxRSS|NodeList\n" + "".join(rows))
        tracemalloc.start()
        output = survey.output(path, *SITE, "--tasks-per-node", "1")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert json.loads(output)["judged_jobs"] == jobs
    assert 40 <= (peaks[2] - peaks[1]) / count < 90


def test_a_temporary_folder_with_no_room_gives_one_line_and_is_left_empty(tmp_path):
    rows = (f"{n}.0|1|{n}K\n" for n in range(1, 300000))
    done = subprocess.run(
        [ROOT / "build/bin/tieremu", "survey", "-"],
        input="JobID|NTasks|MaxRSS\n" + "".join(rows),
        env={**os.environ, "TMPDIR": str(tmp_path)},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (33 << 20, 33 << 20)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert f"cannot sort the jobs in {tmp_path}" in done.stderr
    assert not list(tmp_path.iterdir())
