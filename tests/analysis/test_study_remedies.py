# SPDX-License-Identifier: MIT
"""Studies of devices and placements, the search for a ratio, and what the report makes of them."""

from __future__ import annotations

import csv
import json
import math
import random
import shutil
from collections import Counter, defaultdict
from itertools import product
from pathlib import Path

import pytest

from result_schema import faults_of_file
from studies import Bench
from support import Parser
from tieremu.study import interleave_search
from tieremu.study.plan import RATIO_PROBES, RATIO_STEPS
from tieremu.study.records import read_study

CAPPED = "--footprint 100M --local 50% --no-calibrate --repeat 2"
NODES = '"machine": {"local_nodes": [0, 1], "remote_nodes": [2]}'


def takes(cases: dict[str, int | str]):
    """The time of the first pattern that the run's flags match, in ms; else 10 s."""
    lines = "".join(f'*{pattern}*) echo "$(({ms}))" ;;\n' for pattern, ms in cases.items())
    ratio = "[[ $* =~ interleave=([0-9]+):([0-9]+) ]]; n=${BASH_REMATCH[1]} m=${BASH_REMATCH[2]}"
    Path("ms").write_text(f'#!/bin/bash\n{ratio}\ncase "$*" in\n{lines}*) echo 10000 ;;\nesac\n')
    Path("ms").chmod(0o755)


def reported(report: Parser):
    assert [
        fault for path in Path("out").rglob("[st]*.json") for fault in faults_of_file(path)
    ] == []
    return json.loads(report.output(Path("out"), "--json"))["folders"][0]


def test_each_device_meets_first_touch_and_each_placement_alone_in_one_block(bench: Bench):
    flags = "--tier cxl-direct,optane --bandwidth 1GB/s,2GB/s --interleave 3:1 --place local:a"
    trials = bench.make(f"{CAPPED} {flags}", "true")
    placements = [(None, None), ("3:1", None), (None, "local:a")]
    wanted = product(("cxl-direct", "optane"), ("1GB/s", "2GB/s"), placements)
    seen = Counter(
        (call.get("tier"), call.get("bandwidth"), (call.get("interleave"), call.get("place")))
        for call in bench.calls()
    )
    assert seen == dict.fromkeys([*wanted, (None, None, (None, None))], 2)
    assert Counter(trial.block for trial in trials) == {1: 13, 2: 13}
    assert read_study("out").planned_runs == 26
    assert {call["thp"] for call in bench.calls()} == {"sensor"}
    latencies = {call.get("tier"): call["latency"] for call in bench.calls()}
    assert latencies["cxl-direct"] == "250ns" != latencies["optane"]


def test_a_placement_may_have_several_rules_and_a_site_commas(bench: Bench):
    place = "local:a.c:1 remote:std::map<int, local::b>::grow, REMOTE:c,"
    lines = bench.planned(f"{CAPPED} --repeat 1 --place '{place}'", "true")
    rules = sorted(line.partition("--thp=auto ")[2].partition("--out")[0] for line in lines[:-1])
    assert rules == [
        *("", ""),
        "--place=REMOTE:c ",
        "--place=local:a.c:1 '--place=remote:std::map<int, local::b>::grow' ",
    ]


def test_policies_are_ranked_against_first_touch_with_the_same_pages(bench: Bench):
    trials = bench.make(f"{CAPPED} --policy First-Touch,HOT,kernel --policy-rate 50MB/s", "true")
    seen = Counter((call.get("policy"), call.get("policy-rate")) for call in bench.calls())
    assert seen == {(None, None): 4, ("hot", "50MB/s"): 2, ("kernel", None): 2}
    assert {call["thp"] for call in bench.calls()} == {"never"}
    assert [one.reference for one in trials if one.variant] == [{}] * 4


def test_a_tier_file_may_have_a_comma_in_its_name(bench: Bench):
    Path("a,b.ini").write_text("[tier]\nlatency = 300ns\n")
    assert "--tier=a,b.ini " in "".join(bench.planned("--tier a,b.ini", "true"))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--interleave 3:1,3", "--interleave: '3' is no ratio"),
        ("--policy hot,warm", "--policy: 'warm'"),
        ("--policy kernel --policy-rate 1GB/s", "add --policy hot"),
        ("--place far:main", "--place: 'far:main' is no placement"),
        ("--place local:a --place local:b", "given twice"),
        ("--tier cxl-direct,nowhere", "nowhere"),
        ("--tier cxl-direct,ran", "some are direct and some paged"),
        ("--bandwidth 1,5GB/s", "decimal comma"),
        ("--mode direct,paged --interleave 1:1", "give --mode direct"),
        ("--tier ran --find-interleave", "give --mode direct"),
        ("--find-interleave --profile --repeat 0", "out of range"),
        ("--ok-status 1,137", "'137' is no status"),
        ("--ok-status 125", "'125' is no status"),
    ],
)
def test_bad_variants_are_refused(bench: Bench, flags, cause):
    assert cause in bench.refusal(flags, "true")


def test_other_variants_do_not_resume_a_study(bench: Bench):
    bench.make(f"{CAPPED} --interleave 3:1", "true")
    refusal = bench.refusal(f"{CAPPED} --interleave 3:1,1:1", "true")
    assert "interleave was 3:1, and is now 3:1,1:1" in refusal


def test_a_variant_that_goes_on_on_another_node_gets_its_reference_again(bench: Bench, monkeypatch):
    flags = f"{CAPPED} --repeat 1 --interleave 3:1,1:1"
    (lost,) = (one for one in bench.make(flags, "true") if one.variant == {"interleave": "1:1"})
    shutil.rmtree(lost.folder)
    monkeypatch.setenv("SLURMD_NODENAME", "other")
    again = [one for one in bench.make(flags, "true") if one.node == "other"]
    assert sorted((one.role, *one.variant.values()) for one in again) == [
        ("baseline",),
        ("point",),
        ("point", "1:1"),
    ]


def test_the_report_opens_with_the_remedies_in_order(bench: Bench, report: Parser):
    takes({"local:hot": 11000, "interleave=1:1": 15400, "local:cold": 14000, "=50%": 14000})
    bench.make(f"{CAPPED} --latency +1us --interleave 1:1 --place local:cold,local:hot", "true")
    found = reported(report)
    (ranking,) = found["rankings"]
    assert ranking["slowdown"] == pytest.approx(1.4)
    assert [(one["flags"], round(one["recovered"], 6)) for one in ranking["remedies"]] == [
        ("--place local:hot", 0.75),
        ("--place local:cold", 0),
        ("--interleave 1:1", -0.35),
    ]
    lead = "With 50% local and +1 us of latency, --place local:hot recovers 75% of the loss."
    (sentences,) = found["answer"]["remedies"]
    assert sentences.startswith(
        f"{lead} --place local:cold has an effect within the noise. "
        "--interleave 1:1 makes it 10.0% slower."
    )
    assert report.output(Path("out")).splitlines()[1].strip().startswith(lead)
    page = Path("out/report.html").read_text()
    assert page.index(lead) < page.index("How much local memory")
    assert "Slowdown against the interleave" in page
    rows = csv.DictReader(report.output(Path("out"), "--csv").splitlines())
    changes = {row["variant"]: row["against_reference"] for row in rows}
    assert float(changes["'--interleave 1:1"]) == pytest.approx(1.1)


def test_a_device_is_held_against_the_first_though_its_latency_differs(
    bench: Bench, report: Parser
):
    takes({"tier=optane": 20000, "tier=cxl-direct": 12000})
    bench.make(f"{CAPPED} --tier optane,cxl-direct", "true")
    (sentences,) = reported(report)["answer"]["remedies"]
    assert sentences.startswith("With --tier optane, 50% local and ")
    assert ", --tier cxl-direct recovers 80% of the loss." in sentences


def test_noise_widens_what_is_recovered_and_one_run_supports_nothing(bench: Bench, report: Parser):
    takes({"local:hot": "11000 + 100 * (10#$RUN % 3)", "=50%": 14000})
    bench.make(f"{CAPPED} --repeat 6 --place local:hot", "true")
    (remedy,) = reported(report)["rankings"][0]["remedies"]
    assert 0.65 < remedy["recovered_low"] < remedy["recovered"] < remedy["recovered_high"] < 0.8
    shutil.rmtree("out")
    bench.make(f"{CAPPED} --repeat 1 --place local:hot", "true")
    found = reported(report)
    assert found["rankings"][0]["remedies"][0]["recovered"] is None
    assert "local:hot has an effect that is not known" in found["answer"]["remedies"][0]


def test_the_wait_for_a_look_up_is_not_held_against_a_placement(bench: Bench):
    Path("more-50%").write_text('"place_lookup_s": 2.5')
    point = next(
        one for one in bench.make(f"{CAPPED} --place local:a", "true") if one.reference == {}
    )
    assert (point.wall_s, point.merit) == (11, 8.5)


def test_each_variant_has_a_search_for_its_need(bench: Bench, report: Parser):
    takes({"local:hot": 10000, "=[0-4][05]%": 12000, "=[05]%": 12000})
    bench.make("--footprint 100M --find-local 5% --repeat 2 --place local:hot", "true")
    results = read_study("out").find_local.results
    assert [(one.variant, one.local_share) for one in results] == [
        ({}, 0.5),
        ({"place": "local:hot"}, 0),
    ]
    assert "With --place local:hot and " in reported(report)["answer"]["memory"][2]


def test_the_search_ends_within_5_percent_of_a_streams_best_time_through_noise(monkeypatch):
    source = random.Random(1)
    for best_share in (step / 200 for step in range(191)):
        noise = defaultdict(lambda: source.gauss(1, 0.003))

        def time(place, best_share=best_share):
            share = place / RATIO_STEPS
            return max((1 - share) / (1 - best_share), share / (best_share or 1e-9))

        def slowdown(_ledger, _search, place, time=time, noise=noise):
            return time(place) * noise[place] if place < RATIO_STEPS else math.inf

        monkeypatch.setattr(interleave_search, "_slowdown", slowdown)
        assert 1 <= round(time(interleave_search._best_place(None, None)), 9) < 1.05
        assert len(noise) <= RATIO_PROBES


def test_the_best_ratio_is_run_again_and_gives_the_kernels_weights(bench: Bench, report: Parser):
    # The local tier has three times the other's bandwidth.
    takes({"interleave": "10000 * (n > 3 * m ? n : 3 * m) / (n + m)"})
    Path("more-max").write_text(NODES)
    trials = bench.make("--footprint 100M --find-interleave --repeat 2", "true")
    assert {trial.local for trial in trials} == {"max"}
    assert Counter(trial.role for trial in trials) == {"interleave": 14, "point": 4, "baseline": 16}
    found = reported(report)
    (best,) = found["best_ratios"]
    assert (best["ratio"], best["time_ratio"]) == ("3:1", pytest.approx(0.75))
    assert best["weights"] == {"0": 3, "1": 3, "2": 2}
    sentences = found["answer"]["remedies"][0]
    assert "the best interleave found is 3:1, and saves 25.0% of the time" in sentences
    assert "write 3 to node0, 3 to node1, 2 to node2 in /sys/" in sentences
    assert (found["state"], found["needs"]) == ("finished", [])
    calls = bench.calls()
    bench.make("--footprint 100M --find-interleave --repeat 2", "true")
    assert bench.calls() == calls


def test_a_ratio_that_was_only_lucky_gets_no_weights(bench: Bench, report: Parser):
    # Only the search's own runs of it are fast.
    takes({"interleave=5:3": f"10#$RUN <= {4 * RATIO_STEPS} ? 9000 : 10000"})
    Path("more-max").write_text(NODES)
    bench.make("--footprint 100M --find-interleave --repeat 2", "true")
    found = reported(report)
    assert (found["best_ratios"][0]["ratio"], found["best_ratios"][0]["weights"]) == ("5:3", None)
    assert "no interleave is clearly faster" in found["answer"]["remedies"][0]


def test_first_touch_may_be_best_and_runs_with_no_latency_give_no_ratio(
    bench: Bench, report: Parser
):
    flags = "--footprint 100M --find-interleave --repeat 1 --latency +1us --no-calibrate"
    takes({"interleave": "10000 + 10000 * m / (n + m)"})
    bench.make(flags, "true")
    assert "no interleave seemed faster" in reported(report)["answer"]["remedies"][0]
    shutil.rmtree("out")
    Path("more").write_text('"latency_emulated": false')
    bench.make(flags, "true")
    (best,) = reported(report)["best_ratios"]
    assert best["ratio"] is None
    assert "not emulated" in best["reason"]


def test_a_status_that_is_ok_is_no_failure_and_another_still_is(bench: Bench):
    flags = "--local 50% --repeat 1 --latency +1us --profile --ok-status 3,255 --param s=3,4"
    outcome = bench.run(flags, "sh", "-c", '[ "$RUN" = selftest ] || exit {s}')
    assert outcome.status == 1
    assert Counter((one.param["s"], one.state) for one in bench.trials()) == {
        ("3", "ok"): 4,
        ("4", "failed"): 1,
    }
    told = [
        call["verb"] for call in bench.calls() + bench.calls("selftests") if "ok-status" in call
    ]
    assert told == ["profile", "selftest"]
