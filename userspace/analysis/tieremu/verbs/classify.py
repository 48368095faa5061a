# SPDX-License-Identifier: MIT
"""tieremu classify: a program's major-fault category, from a recording or from two runs."""

from __future__ import annotations

import sys

from tieremu import flags
from tieremu.faults import plot
from tieremu.faults.load import load
from tieremu.faults.method import Request, check, measure
from tieremu.faults.options import OUTPUT, RUNS
from tieremu.faults.report import write_json, write_text
from tieremu.faults.verdict import classify
from tieremu.messages import UsageError, say

_ABOUT = """\
Says whether a program's major faults are batched, pulsed or sustained, and what
slowdown to expect from paged remote memory. An INPUT is a result folder, a file from
'perf stat -I', or - for standard input."""
_ABOUT_RUNS = """ CMD is run twice, with no limit and then
paged, and the slowdown is measured too. The flags from --out on are for those runs.
With --json, CMD's standard output goes to standard error."""


def main(argv: list[str], can_run: bool = True) -> None:
    options = {**OUTPUT, **RUNS} if can_run else OUTPUT
    words = flags.parse("classify", options, ["program"] * can_run, argv)
    inputs, given = words.operands, {name: value.text for name, value in words.flags}
    if "help" in given:
        print(f"usage: tieremu classify [FLAGS] INPUT...{' | [FLAGS] -- CMD...' * can_run}\n")
        print(_ABOUT + _ABOUT_RUNS * can_run, "", *flags.help_lines(options), sep="\n")
        return

    as_json, picture, out = "json" in given, given.get("plot"), given.get("out")
    for_runs = {name: text for name, text in given.items() if name in RUNS}
    if bool(inputs) == bool(words.command):
        remedy = "give result folders or perf files" + ", or else a command after --" * can_run
        raise flags.misuse("classify", remedy)
    if inputs and for_runs:
        raise UsageError(f"--{next(iter(for_runs))} is for the runs of 'classify -- CMD'; drop it")
    if picture:
        plot.check(picture, len(inputs), out)

    if words.command:
        request = Request(given.get("program", "tieremu"), words.command, for_runs, out, as_json)
        check(request)
        verdict, measurement = measure(request)
        verdicts = [verdict]
    else:
        verdicts, measurement = [classify(load(path)) for path in inputs], None

    # The figures come first, so that a picture that fails does not cost two long runs.
    (write_json if as_json else write_text)(verdicts, measurement, sys.stdout)
    sys.stdout.flush()
    for verdict in verdicts:
        source = f"{verdict.trace.name}: " if len(verdicts) > 1 else ""
        for warning in verdict.warnings:
            say(f"warning: {source}{warning}")
    if picture:
        plot.draw(verdicts, picture)
