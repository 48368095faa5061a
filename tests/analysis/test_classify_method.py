# SPDX-License-Identifier: MIT
"""classify -- CMD, as a process of its own, with a stand-in for 'tieremu run'."""

from __future__ import annotations

import json
import os
import pty
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import pytest

import tieremu
from recordings import result_folder
from support import warned

STANDIN = Path(__file__).with_name("standin_run.py")


class Method:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.temporary = folder / "tmp"
        self.temporary.mkdir()
        program = folder / "standin"
        program.write_text(
            f"""#!/bin/sh
            [ "$2" != --dry-run ] || exec echo '{{"refusal": null, "given": {{}}}}'
            env >environ
            exec "{sys.executable}" "{STANDIN}" "$@"
            """
        )
        program.chmod(0o755)
        self.words = [sys.executable, "-B", "-m", "tieremu", "classify", f"--program={program}"]
        self.options: dict[str, Any] = {
            "cwd": folder,
            "env": {
                "PATH": os.environ["PATH"],
                "PYTHONPATH": str(Path(tieremu.__file__).parents[1]),
                "TMPDIR": str(self.temporary),
            },
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "text": True,
        }

    def run(self, *words: str, **options: Any) -> subprocess.CompletedProcess[str]:
        return subprocess.run([*self.words, *words], **{**self.options, **options}, timeout=60)

    def json(self, *words: str, **options: Any) -> dict[str, Any]:
        result: dict[str, Any] = json.loads(self.run("--json", *words, **options).stdout)
        return result

    def log(self) -> list[Any]:
        path = self.folder / "log"
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []

    def await_start(self) -> None:
        deadline = time.monotonic() + 60
        while not (self.folder / "started").exists():
            assert time.monotonic() < deadline
            time.sleep(0.01)


@pytest.fixture
def method(tmp_path: Path) -> Method:
    return Method(tmp_path)


def test_an_unlimited_run_and_a_paged_one_give_both_slowdowns(method: Method) -> None:
    done = method.run("--out", "r", "--", "echo", "--json", "--", "a b")
    assert [" ".join(words[: words.index("--")]) for words in method.log()] == [
        "run --thp never --link none --out r/unlimited",
        "run --mode paged --local 50% --tier ran --footprint r/unlimited --link none --out r/paged",
    ]
    assert all(words[-5:] == ["--", "echo", "--json", "--", "a b"] for words in method.log())
    lines = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert (done.returncode, lines[:3]) == (0, ["--json -- a b"] * 2 + ["r/paged: pulsed"])
    assert "Expected slowdown moderate, up to 100%" in lines
    assert "Measured slowdown 50%, from 20.00 s to 30.00 s" in lines
    assert sorted(os.listdir(method.folder / "r")) == ["paged", "unlimited"]


def test_an_unlimited_run_that_read_from_storage_is_made_again(method: Method) -> None:
    (method.folder / "data").write_bytes(os.urandom(96 << 20))
    reads = "dd if=data of=/dev/null bs=1M iflag=direct status=none"
    assert method.run("--out", "r", "--", *reads.split()).returncode == 0
    folders = [words[words.index("--out") + 1] for words in method.log()]
    assert folders == ["r/unlimited", "r/unlimited", "r/paged"]


def test_json_is_alone_on_standard_output_and_no_folder_is_left(method: Method) -> None:
    done = method.run("--json", "--", "echo", "hello")
    result = json.loads(done.stdout)
    assert (result["category"], result["zero_share"], result["warnings"]) == ("pulsed", 0.4, [])
    assert (result["measured_slowdown_percent"], result["input"]) == (50, "echo hello")
    assert done.stderr.count("hello\n") == 2
    assert not os.listdir(method.temporary)


def test_each_flag_goes_to_the_runs_that_it_is_for(method: Method) -> None:
    flags = {"--local": "25%", "--tier": "t", "--latency": "9us", "--bandwidth": "1GB/s"}
    flags.update({"--pool": "1G", "--cpus": "0-1"})
    result = method.json(*(f"{flag}={value}" for flag, value in flags.items()), "--", "true")
    first, second = (
        {f: words[words.index(f) + 1] for f in flags if f in words} for words in method.log()
    )
    assert (first, second) == ({"--cpus": "0-1"}, flags)
    assert warned(result, "for 50% local memory, and this run had 25%")


def test_a_slowdown_against_the_prediction_is_pointed_out(method: Method) -> None:
    method.options["env"]["PAGED_WALL_S"] = "41"
    assert warned(method.json("--", "true"), "above 100%, against the prediction")


def test_the_program_gets_no_variable_of_pythons(method: Method) -> None:
    method.run("--", "false")
    assert "LC_CTYPE" not in (method.folder / "environ").read_text()


@pytest.mark.parametrize(
    ("mode", "runs", "message"),
    [
        ("direct", 1, "unlimited run ended with status 3"),
        ("paged", 2, "paged run ended with status 3"),
    ],
)
def test_a_failed_run_gives_no_figures(method: Method, mode: str, runs: int, message: str) -> None:
    done = method.run("--json", "--", "sh", "-c", f"[ $MODE != {mode} ] || exit 3")
    assert (done.returncode, done.stdout, len(method.log())) == (1, "", runs)
    assert message in done.stderr.splitlines()[-1]
    assert not os.listdir(method.temporary)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--out", "old"], "old/paged already holds results"),
        (["--plot", "no/a.png"], "cannot write"),
    ],
)
def test_what_would_fail_later_is_refused_first(
    method: Method, flags: list[str], cause: str
) -> None:
    result_folder(method.folder / "old/paged", [1])
    done = method.run(*flags, "--", "true")
    assert (done.returncode, method.log()) == (1, [])
    assert cause in done.stderr


def test_the_plot_may_go_in_the_folder_that_the_runs_make(method: Method) -> None:
    assert method.run("--out", "r", "--plot", "r/a.svg", "--", "true").returncode == 0
    assert "pulsed" in (method.folder / "r/a.svg").read_text()


def test_a_file_on_standard_input_is_read_twice_from_where_it_was(method: Method) -> None:
    (method.folder / "input").write_text("skipped\nread\n")
    with open(method.folder / "input", "rb", buffering=0) as file:
        file.seek(len("skipped\n"))
        assert method.run("--", "cat", stdin=file).stdout.startswith("read\nread\ncat: pulsed")


def test_a_pipe_on_standard_input_is_warned_of(method: Method) -> None:
    assert warned(method.json("--", "cat", stdin=None, input="once\n"), "is a pipe")


def test_a_signal_reaches_the_run_and_ends_the_method(method: Method) -> None:
    with subprocess.Popen([*method.words, "--", "sleep", "60"], **method.options) as child:
        method.await_start()
        child.terminate()
        out, _ = child.communicate(timeout=60)
    assert (child.returncode, out, method.log()[1:]) == (-signal.SIGTERM, "", ["SIGTERM"])
    assert not os.listdir(method.temporary)


def test_ctrl_c_reaches_the_run_once_and_starts_no_second(method: Method) -> None:
    keyboard, terminal = pty.openpty()
    words = ["setsid", "--ctty", *method.words, "--", "sleep", "60"]
    with subprocess.Popen(words, **{**method.options, "stdin": terminal}) as child:
        method.await_start()
        os.write(keyboard, b"\x03")
        _, err = child.communicate(timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert (child.returncode, method.log()[1:]) == (-signal.SIGINT, ["SIGINT"])
    assert "Traceback" not in err
    assert not os.listdir(method.temporary)
