# SPDX-License-Identifier: MIT
"""The options of a study. One table feeds the flags, the study file and the help."""

from __future__ import annotations

import textwrap
from typing import NamedTuple

from tieremu import flags
from tieremu.flags import Option, Value
from tieremu.messages import UsageError

OPTIONS = {
    "out": Option("DIR", "the study's folder. The same command resumes it"),
    "local": Option("LIST", "caps, each a SIZE, PCT% or max (default 25%,50%,75%)"),
    "latency": Option("LIST", "each +TIME or TIME (default: the tier's, else +0ns)"),
    "loi": Option("LIST", "interference, each PCT, or LOW..HIGH at random; 0 is added"),
    "mode": Option("LIST", "of direct and paged (default: the tier's, else direct)"),
    "tier": Option("LIST", "devices, each a NAME or FILE that gives latency and link"),
    "bandwidth": Option("LIST", "of the modelled link, each a RATE or max"),
    "policy": Option("LIST", "of hot and kernel, to try beside first touch"),
    "policy-rate": Option("RATE", "the most that hot moves each way"),
    "interleave": Option("LIST", "ratios N:M to try beside first touch"),
    "place": Option("LIST", "placements to try, each local:SITE or remote:SITE, or several"),
    "param": Option("NAME=LIST", "values for {NAME} in CMD; may be repeated", repeatable=True),
    "repeat": Option("N", "runs of each point (default 5)"),
    "seed": Option("N", "for the order of the runs, and a random LoI (default 1)"),
    "footprint": Option("SIZE|DIR", "what a percentage is of (default: measured first)"),
    "find-local": Option("PCT%", "search for the least local share with at most this slowdown"),
    "find-interleave": Option(None, "search for the ratio at which CMD is fastest"),
    "ok-status": Option("LIST", "exit statuses of CMD that are no failure, besides 0"),
    "merit": Option("REGEX", "its group is the figure of merit, in CMD's standard output"),
    "better": Option("lower|higher", "which way that figure points (default lower)"),
    "unit": Option("TEXT", "that figure's unit"),
    "no-calibrate": Option(None, "make no self-test of CMD to calibrate the added latency"),
    "timeout": Option("TIME", "kill a run that takes longer"),
    "input": Option("FILE", "CMD's standard input (default: none)"),
    "profile": Option(None, "add a profile at each local share"),
    "profile-modes": Option("PART,...|all", "the same, with these parts"),
    "ic": Option(None, "add a run at each share for the interference coefficient"),
    "loi-period": Option("TIME", "between changes of a random LoI (default 60s)"),
    "curve": Option("POINTS", "the modelled link's latency against its load"),
    "peaks": Option("POINTS", "its peak both ways together, at each share of reads"),
    "reads": Option("PCT%|R:W", "their share of the traffic, where no link counters tell"),
    "pool": Option("SIZE", "the remote memory of a paged run"),
    "page-cache": Option("mapped|ignore|count", "what of it fills the cap of a direct run"),
    "thp": Option("auto|sensor|never|keep", "the huge pages of every run, as for 'run'"),
    "cpus": Option("LIST", "the CPUs of every run"),
    "injector-cpus": Option("LIST", "those of the interference"),
    "sensor": Option("NAME", "what counts remote accesses, as for 'run'"),
    "link": Option("TOOL", "how to capture link traffic, as for 'run'"),
    "slurm": Option(None, "spread the runs over exclusive nodes"),
    "nodes": Option("N", "the most that it takes at a time (default 4, or one run's)"),
    "nodes-per-run": Option("N", "CMD is an MPI program, which srun starts on so many"),
    "ranks-per-node": Option("N", "and with so many ranks on each (default 1)"),
    "partition": Option("NAME", "their partition"),
    "job-time": Option("TIME", "the time limit of a job (default: the partition's)"),
    "sbatch": Option("NAME[=VALUE]", "a long option of sbatch; may be repeated", repeatable=True),
    "dry-run": Option(None, "print the runs, and make none"),
    "no-report": Option(None, "do not end with 'tieremu report'"),
}
# The command says where it is with the first, and the second is for a job on a Slurm node.
_HIDDEN = ("program", "tasks")

COMMAND = "command"

_ABOUT = """\
Measures CMD's footprint, calibrates any added latency by a self-test of CMD, runs CMD at each
combination of the lists, shuffled among runs with all memory local, and makes the report. FILE
is a study file, or the name of a shipped one. Its keys are these flags and 'command', and flags
override it. Start it without sudo."""

Values = dict[str, list[Value]]


class CommandLine(NamedTuple):
    values: Values
    file: str | None
    command: list[str]


def help_text(shipped: list[str]) -> str:
    lines = ["usage: tieremu study [FILE] [FLAGS] --out DIR [-- CMD...]", "", _ABOUT, ""]
    names = textwrap.wrap(f"Shipped: {', '.join(shipped)}", 96, break_on_hyphens=False)
    return "\n".join([*lines, *flags.help_lines(OPTIONS), "", *names])


def parse_command_line(argv: list[str]) -> CommandLine:
    words = flags.parse("study", OPTIONS, _HIDDEN, argv)
    values: Values = {}
    for name, value in words.flags:
        option = OPTIONS.get(name)
        if option and option.value_name == "LIST" and name in values:
            raise value.refusal("it is given twice; give one list, with commas")
        earlier = values.get(name, []) if option and option.repeatable else []
        values[name] = [*earlier, value]
    if len(words.operands) > 1:
        raise UsageError(f"unexpected argument '{words.operands[1]}'; put the command after --")
    return CommandLine(values, next(iter(words.operands), None), words.command)
