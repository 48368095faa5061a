# SPDX-License-Identifier: MIT
"""The writers of results against the schema. tests/guest/check-results has those with a module."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
from dataclasses import fields
from pathlib import Path
from typing import Any

import pytest
from jsonschema import Draft202012Validator

from result_schema import DEFINITIONS, SCHEMA, faults, faults_of_file, keys_within, nodes
from studies import ROOT, Bench
from tieremu.study import job, records, request, settings

USERSPACE = ROOT / "userspace"
WRITERS = (
    *("counters", "fam", "job", "link", "predict", "recorders", "result", "rmap/run", "selftest"),
    *("base/loi.c", "cli/cmd_fam.c", "cli/cmd_link_record.c"),
    *("machine/link_model.c", "machine/machine.c"),
)
# The user's cache of the tiers' speeds.
NOT_A_WRITER = "recorders/profile/bandwidth.c"
# Only 'status' prints the first two, and 'up' keeps the third until 'down'.
NOT_STORED = {"file_local_bytes", "file_remote_bytes", "counts_expander"}
# A call whose name says that it puts or adds a member, with a literal as its second argument.
PUT = re.compile(r'\b(?:\w*put\w*|json_object_object_add)\(\s*(?:[^,;()]|\([^;()]*\))+,\s*"(\w+)"')
RECORDS = {
    records.Study: DEFINITIONS["study.json"],
    records.Merit: DEFINITIONS["study.json"]["properties"]["merit"],
    records.FindLocal: DEFINITIONS["study.json"]["properties"]["find_local"],
    records.Found: DEFINITIONS["search"],
    records.BestRatio: DEFINITIONS["best_ratio"],
    records.Trial: DEFINITIONS["trial.json"],
    records.Calibrated: DEFINITIONS["outcome.json"],
    settings.Settings: DEFINITIONS["study_settings"],
}

ACTS = "acts start=fill first=8M touch nap=100ms stop"
RANK = "SLURM_JOB_ID=7 SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 SLURM_LOCALID=0"
RECORD = 'PATH=$PWD/standins STANDIN_STATE=$PWD "$(type -P tieremu)" link record --interval 50ms'
COMMANDS = {
    "profile/run.json": f"tieremu profile --modes all --events events.ini --out profile -- {ACTS}",
    "ranks/rank-1/run.json": f"{RANK} tieremu profile --modes footprint --out ranks -- true",
    "unfinished/run.json": "tieremu profile --modes footprint --out a -- cp -r a unfinished",
    "rmap/run.json": f"rmap-run --local 2M --min-size 1M --out rmap -- {ACTS}",
    "unfinished-rmap/run.json": "rmap-run --local 2M --out b -- cp -r b unfinished-rmap",
    "fam/fam.json": "tieremu fam --pattern random --accesses 9000 --sweep stu.ways=4 --out fam",
    "empty-fam/fam.json": "echo ' L 1000,8' | tieremu fam --set local.share=100% --out empty-fam -",
    "link/link.json": f"{RECORD} --link pcm-numa --out link -- /bin/sleep 0.3",
    "no-link/link.json": f"{RECORD} --link perf --out no-link -- /bin/true",
}


@pytest.fixture(scope="module")
def written(tmp_path_factory: pytest.TempPathFactory) -> dict[str, Any]:
    """What the programs write on a machine with no module."""
    folder = tmp_path_factory.mktemp("written")
    shutil.copytree(ROOT / "tests/host/standins", folder / "standins")
    for name in ("run", "proc/sys/kernel", "sys/devices/system/cpu"):
        (folder / "machine" / name).mkdir(parents=True)
    (folder / "machine/proc/sys/kernel/nmi_watchdog").write_text("1\n")
    (folder / "machine/proc/cpuinfo").write_text("processor\t: 0\nphysical id\t: 0\n")
    events = (ROOT / "tests/host/fixtures/software-events.ini").read_text()
    stalls = (f"[{kind}_stalls]\ntype = software\nconfig = 2\n" for kind in ("load", "store"))
    (folder / "events.ini").write_text("\n".join([events, *stalls]))
    variables = {
        "PATH": f"{ROOT}/build/bin:{ROOT}/build/tests/bin:{os.environ['PATH']}",
        "TIEREMU_SYSROOT": str(folder / "machine"),
        "XDG_CACHE_HOME": str(folder),
    }
    script = "\n".join(COMMANDS.values())
    subprocess.run(["bash", "-ec", script], cwd=folder, env=variables, check=True)
    return {name: json.loads((folder / name).read_bytes()) for name in COMMANDS}


def keys_of(result: object) -> set[str]:
    if isinstance(result, dict):
        return set(result).union(*map(keys_of, result.values()))
    return set().union(*map(keys_of, result)) if isinstance(result, list) else set()


def keys_in_c() -> set[str]:
    places = [USERSPACE / name for name in WRITERS]
    assert all(place.exists() for place in places)
    sources = {path for place in places for path in (place, *place.rglob("*"))}
    texts = (
        path.read_text() for path in sources - {USERSPACE / NOT_A_WRITER} if path.suffix == ".c"
    )
    return {key for text in texts for key in PUT.findall(text)}


def test_the_schema_is_valid_and_each_definition_is_used() -> None:
    Draft202012Validator.check_schema(SCHEMA)
    used = {node["$ref"] for node in nodes(SCHEMA) if "$ref" in node}
    assert used == {f"#/$defs/{name}" for name in DEFINITIONS}


def test_no_object_takes_an_unknown_key_or_requires_one() -> None:
    # Those that refer to these two close them.
    parts = [DEFINITIONS["heading"], DEFINITIONS["link_totals"]]
    for node in nodes(SCHEMA):
        if "properties" in node:
            closed = node.get("additionalProperties", node.get("unevaluatedProperties")) is False
            assert closed or node in parts, node
            assert set(node.get("required", ())) <= set(node["properties"])


@pytest.mark.parametrize("name", COMMANDS)
def test_what_needs_no_module_fits(written: dict[str, Any], name: str) -> None:
    assert faults(Path(name).name, written[name]) == []


def test_those_results_have_the_parts_that_they_stand_for(written: dict[str, Any]) -> None:
    profile = written["profile/run.json"]
    assert all(profile[part] for part in ("traffic", "heat", "stalls", "prefetch", "prediction"))
    assert profile["camat"]["cores"] and profile["phases"] and profile["objects"][0]["stack"]
    assert written["ranks/rank-1/run.json"]["slurm"]["rank"] == 1
    assert written["unfinished/run.json"]["state"] == "running"
    assert written["unfinished-rmap/run.json"]["state"] == "running"
    assert written["fam/fam.json"]["sweeps"]
    assert written["empty-fam/fam.json"]["designs"]["i-fam"]["mean_latency_ns"] is None
    assert written["link/link.json"]["remote_accesses"] > 0
    assert written["no-link/link.json"]["tool"] is None


@pytest.mark.parametrize(
    ("name", "change", "fault"),
    [
        ("profile/run.json", {"peak_byte": 1}, "'peak_byte' was unexpected"),
        ("profile/run.json", {"peak_bytes": None}, "$.peak_bytes: None is not of type 'integer'"),
        ("profile/run.json", {"basis": {"waits": "guessed"}}, "'guessed' is not one of"),
        ("profile/run.json", {"state": "running"}, "'exit_status' is not one of"),
        ("profile/run.json", {"link": {"wall_s": 1}}, "'wall_s' was unexpected"),
        ("unfinished/run.json", {"state": "finished"}, "'wall_s' is a required property"),
        ("rmap/run.json", {"owed_ns": 1}, "'owed_ns' was unexpected"),
        ("link/link.json", {"schema": 2}, "$.schema: 1 was expected"),
    ],
)
def test_a_result_that_strays_is_refused(
    written: dict[str, Any], name: str, change: dict[str, Any], fault: str
) -> None:
    assert fault in "\n".join(faults(Path(name).name, {**written[name], **change}))


def test_what_a_study_writes_fits(bench: Bench) -> None:
    keep = "mkdir -p kept/$RUN; cp $(find out -name pending.json) kept/$RUN; [ $RUN != 0003 ]"
    flags = "--local 50%,8M --latency +1us --loi 0..20 --param n=1 --find-local 50% --repeat 2"
    assert bench.run(flags, "sh", "-c", keep, "{n}").status == 1
    # These two are the stand-ins' own.
    files = [path for path in Path().rglob("*.json") if path.stem not in ("run", "selftest")]
    assert {path.stem for path in files} == {"study", "trial", "outcome", "pending"}
    assert json.loads(Path("out/study.json").read_text())["find_local"]["results"]
    assert {str(path): found for path in files if (found := faults_of_file(path))} == {}


def test_a_studys_records_have_the_schemas_keys() -> None:
    for record, definition in RECORDS.items():
        assert {item.name for item in fields(record)} == set(definition["properties"])
    assert set(job.Note._fields) == set(DEFINITIONS["slurm_job"]["properties"])
    passed = DEFINITIONS["study_settings"]["properties"]["passed"]
    assert set(request._PASSED) == set(passed["propertyNames"]["enum"])


def test_each_key_that_c_puts_is_in_the_schema() -> None:
    assert keys_in_c() - keys_within(SCHEMA) == NOT_STORED


def test_each_key_of_the_schema_has_a_writer(written: dict[str, Any]) -> None:
    """C takes some keys from tables, and those are found in what it wrote."""
    of_python = {item.name for record in RECORDS for item in fields(record)}
    known = keys_in_c() | keys_of(list(written.values())) | of_python | set(job.Note._fields)
    assert keys_within(SCHEMA) - known == set()


def test_the_schema_has_the_modules_stats_and_fams_settings(written: dict[str, Any]) -> None:
    expanded = subprocess.check_output(
        ["cc", "-E", "-P", f"-I{USERSPACE}", f"-I{USERSPACE.parent}/kmod", "-"],
        input='#include "machine/job.h"\n#define NAME(name) name\nJOB_STATS(NAME)\n',
        text=True,
    )
    stats = expanded.splitlines()[-1].split()
    run = DEFINITIONS["program_selftest"]["properties"]["runs"]["items"]["properties"]
    assert set(run["stats"]["propertyNames"]["enum"]) == set(stats)
    fam = DEFINITIONS["fam.json"]["properties"]["settings"]
    assert set(fam["propertyNames"]["enum"]) == set(written["fam/fam.json"]["settings"])


@pytest.mark.parametrize(
    ("result", "status", "words"),
    [
        ('{"out_of_time": true, "error": null}', 0, "1 of 1 results fit"),
        ('{"out_of_time": 1, "error": null}', 1, "1 is not of type 'boolean'"),
        ("", 1, "0 results were kept"),
    ],
)
def test_a_suite_fails_by_the_results_that_it_leaves(
    tmp_path: Path, result: str, status: int, words: str
) -> None:
    write = f"mkdir slurm; echo '{result}' >slurm/1.json" if result else "true"
    file = tmp_path / "main_job.bats"
    file.write_text(f'@test "writes" {{\ncd "$BATS_TEST_TMPDIR"\n{write}\n}}\n')
    command = [ROOT / "tests/guest/check-results", "bats", "--tap", file]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == status
    assert done.stdout.startswith("1..1\nok 1 writes\n")
    assert words in done.stdout
