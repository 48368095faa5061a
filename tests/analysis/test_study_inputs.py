# SPDX-License-Identifier: MIT
"""Flags and study files: what they come to, and what is refused before anything runs."""

from __future__ import annotations

import shutil
from pathlib import Path

import pytest

from studies import ROOT, Bench

FILE = """\
# A comment.
[study]
command = echo 'a # b' {n} {m}  # not a word
param = n = 1, 2
param = m = x
local = 25%, 1G ; a comment
loi = 0..50
loi-period = 2s
mode = direct
profile = yes
ic = no
repeat = 2
"""
FLAGS = "--param n=1,2 --param m=x --local 25%,1G --loi 0..50 --loi-period 2s --profile --repeat 2"
COMMAND = ("echo", "a # b", "{n}", "{m}")


@pytest.mark.parametrize(
    "text",
    [
        FILE,
        "\ufeff" + FILE.replace("\n", "\r\n"),
        FILE.replace("\n", "\r"),
        FILE.replace("\n", " \t\n\n").rstrip(),
        FILE.replace("\nl", "\n\tl").replace("\nparam", "\n   param"),
        FILE.replace("[study]", "[ STUDY ]").replace("loi-period =", "Loi_Period:"),
        FILE.replace("direct", "Direct").replace("yes", "TRUE").replace("1G", "1gib,"),
        FILE.replace("[study]\n", "").replace("repeat", "--repeat"),
        FILE.replace("25%, 1G", '"25%, 1G"').replace("yes", "'yes'").replace("echo ", "echo\u00a0"),
    ],
    ids=["plain", "windows", "cr", "blank rows", "indents", "keys", "values", "bare", "pasted"],
)
def test_a_file_says_the_same_as_flags_however_it_was_saved(bench: Bench, text: str) -> None:
    Path("a.ini").write_bytes(text.encode())
    assert bench.planned("a.ini") == bench.planned(FLAGS, *COMMAND)


def test_flags_override_the_file(bench: Bench) -> None:
    Path("a.ini").write_text(FILE)
    changed = FLAGS.replace("n=1,2", "n=7").replace("25%,1G", "10%")
    assert bench.planned("a.ini --param n=7 --local 10%") == bench.planned(changed, *COMMAND)
    outcome = bench.run("a.ini --dry-run", "other", "{m}")
    assert "a.ini:4: param: your command has no {n}" in outcome.err
    assert " -- other x " in outcome.out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("latnecy = +1us", "unknown key 'latnecy'; the keys are: command, out, local, latency"),
        ("program = /bin/sh", "unknown key 'program'"),
        ("[DEFAULT]", "unknown section [DEFAULT]"),
        ("[study", "not a setting"),
        ("  +200ns", "not a setting"),
        ("= 3", "not a setting"),
        ("latency = 200", "latency: the time '200' has no unit"),
        ("latency = # none", "latency: the value is empty"),
        ("latency = +1,25us", "latency: '+1,25us' may be one value with a decimal comma"),
        ("Repeat = 3", "repeat: it is given twice"),
        ("slurm = maybe", "slurm: 'maybe' is not a choice"),
        ("param = n = 3", "param: n is given twice"),
    ],
)
def test_a_bad_line_is_refused_with_its_number(bench: Bench, line: str, message: str) -> None:
    Path("a.ini").write_text(f"{FILE}\n{line}\n")
    assert f"a.ini:14: {message}" in bench.refusal("a.ini")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (FILE.encode("utf-16"), "not UTF-8 text"),
        (b"# nothing\n", "sets nothing"),
        (b"#" * 70_000, "limit of 64 KiB"),
        (b"command = a ; b", "a.ini:1: command: no shell reads the ';'"),
        (b"command = a >log", "no shell reads the '>'"),
        (b"command = a 'b", "ends inside quotes"),
        (b'command = "echo a b"', "the quotes make it one word"),
        (b"repeat = 1", "no command"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_refused(bench: Bench, content: bytes, message: str) -> None:
    Path("a.ini").write_bytes(content)
    assert message in bench.refusal("a.ini")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--local 25%,150%", "--local: '150%' is not a percentage"),
        ("--local 25% --local 50%", "--local: it is given twice"),
        ("--local 0,5G", "write 0.5G for one, or 0G,5G for two"),
        ("--latency +0,5us", "write +0.5us for one, or +0us,+5us for two"),
        ("--loi 12,5%", "write 12.5% for one, or 12%,5% for two"),
        ("--param size=1,5GiB", "write 1.5GiB for one, or 1GiB,5GiB for two"),
        ("--local ,", "it has 0 values"),
        ("--latency +1us,-5ns", "--latency: '-5ns' is not a time"),
        ("--latency 1ms --mode paged,direct", "1ms: a latency of 1.00 ms is above the limit"),
        ("--loi 50..20", "does not rise"),
        ("--loi 0..20 --loi-period 1ms", "--loi-period is too short"),
        ("--loi-period 1s", "it is for a LoI that changes"),
        ("--mode fast", "'fast' is not a choice"),
        ("--tier absent.ini", "--tier: no tier or file is named"),
        ("--curve 50%:+20ns", "add --bandwidth"),
        ("--pool 1G", "add --mode paged"),
        ("--pool 1K --mode paged", "--pool is too small"),
        ("--page-cache ignore --mode paged", "always fills the cap"),
        ("--cpus 0-1 --injector-cpus 1", "overlap"),
        ("--profile-modes hot", "--profile-modes: "),
        ("--repeat 0", "--repeat: '0' is out of range"),
        ("--timeout 0", "--timeout: nothing runs in no time"),
        ("--find-local 0", "--find-local: noise alone"),
        ("--param n", "is no parameter"),
        ("--param n=1", "the command has no {n}"),
        ("--merit '('", "give a regular expression"),
        ("--merit time", "it has 0 groups"),
        ("--better higher", "add --merit"),
        ("--input absent", "absent is not a file"),
        ("--partition short", "add --slurm"),
        ("--slurm --sbatch job=x", "the study sets job itself"),
        ("--slurm --sbatch 'qos=a\nreboot'", "is no long option"),
        ("--out sysroot/sys/kernel/config/tieremu/local_nodes", "is not a folder"),
        ("--colour", "unknown flag '--colour'"),
        ("absent", "no study or file is named 'absent'"),
        ("a.ini b.ini", "unexpected argument 'b.ini'"),
    ],
)
def test_bad_flags_are_refused(bench: Bench, flags: str, message: str) -> None:
    assert message in bench.refusal(flags, "true")


def test_too_many_runs_are_refused_without_being_listed(bench: Bench) -> None:
    values = ",".join(map(str, range(100)))
    flags = " ".join(f"--param {name}={values}" for name in "abcdef")
    assert "21,000,000,000,000 runs" in bench.refusal(flags, "echo", "{a}{b}{c}{d}{e}{f}")


def test_what_this_machine_cannot_do_is_refused_but_can_be_planned(bench: Bench) -> None:
    for flags, message in [
        ("--latency +0ns,100ns", "below this machine's native remote latency"),
        ("--local 2G", "more than the local tier's"),
        ("--cpus 7", "CPU 7 is not in the local tier"),
    ]:
        assert message in bench.refusal(flags, "true", status=1)
    assert "cannot run './absent'" in bench.refusal("", "./absent")
    shutil.rmtree("sysroot")
    assert "sudo tieremu up" in bench.refusal("", "true", status=1)
    assert bench.planned("--local 2G --repeat 1", "./absent")[-1] == "# 3 runs"


def test_a_folder_with_other_results_is_left_alone(bench: Bench) -> None:
    Path("out/runs/1").mkdir(parents=True)
    assert "holds other results" in bench.refusal("", "true")


def test_each_shipped_study_can_be_named_and_takes_another_program(bench: Bench) -> None:
    bench.program = ROOT / "build/bin/tieremu"
    names = [path.stem for path in (ROOT / "configs/studies").glob("*.ini")]
    assert "quick" in names
    for name in names:
        own = bench.planned(name)[0].partition(" -- ")[2].split()[0]
        assert (ROOT / "build/bin" / own).exists()
        assert " -- ./app " in bench.planned(name.upper(), "./app")[0]
