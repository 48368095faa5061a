# SPDX-License-Identifier: MIT
"""Asks 'tieremu run --dry-run' about a run, so that a bad one is refused before the first."""

from __future__ import annotations

import json
import subprocess
from typing import Any, NamedTuple

from tieremu.messages import Failure


class Answer(NamedTuple):
    # Why no machine would take the flags, or "".
    misuse: str
    # Why this one cannot make the run, or "".
    refusal: str
    # What --footprint and --tier come to.
    given: dict[str, Any]


def _output(words: list[str]) -> tuple[str, str]:
    try:
        done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True)
    except OSError as error:
        raise Failure(f"cannot start {words[0]}: {error.strerror}; build it") from error
    if done.returncode < 0 or not (done.stdout or done.stderr):
        raise Failure(f"{words[0]} gave no answer to '{words[1]}'; install one tieremu")
    return done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")


def ask(program: str, flags: list[str], verb: str = "run") -> Answer:
    out, err = _output([program, verb, "--dry-run", "--json", *flags, "--", "true"])
    if not out:
        last = err.rstrip("\n").rpartition("\n")[2]
        return Answer(last.partition(": ")[2] or last, "", {})
    reply = json.loads(out)
    return Answer("", reply["refusal"] or "", reply["given"])


def version(program: str) -> str:
    return _output([program, "--version"])[0].strip().removeprefix("tieremu ")
