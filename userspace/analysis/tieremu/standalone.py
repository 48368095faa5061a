# SPDX-License-Identifier: MIT
"""The 'tieremu' that pip installs: the verbs that only read files, with no C command before it."""

from __future__ import annotations

from importlib import metadata

from tieremu import __main__ as analysis
from tieremu.messages import ArgumentParser, UsageError

_HELP = """\
usage: tieremu VERB [FLAGS]

Reads the results of tieremu. This is its Python package alone, which runs no program.

  report      turn result folders into a table and a page
  classify    say from a result or a perf file whether a program suits paging
  link parse  turn a file of PCM or 'perf stat' into tidy rows
  survey      say from sacct's records what a pool would save

Each takes --help."""


def _not_here(what: str) -> UsageError:
    return UsageError(
        f"{what} is not in tieremu's Python package, which has report, classify FILE, link "
        "parse and survey; for the rest, install the full command on Linux, and put it first "
        "on PATH"
    )


def _check_classify(argv: list[str]) -> None:
    """The verb's own parser has no help, and takes the flags of runs too."""
    if "--" in argv:
        raise _not_here("'classify -- CMD'")
    parser = ArgumentParser(
        prog="tieremu classify",
        description="Says whether a program's major faults are batched, pulsed or sustained.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add(
        "inputs", nargs="+", metavar="INPUT", help="a result folder, a file of 'perf stat -I', or -"
    )
    add("--json", action="store_true", help="print JSON")
    add("--plot", metavar="FILE", help="draw the faults over time, as .png, .svg, .pdf or .jpg")
    parser.parse_intermixed_args(argv)


def _dispatch(argv: list[str]) -> None:
    verb = " ".join(argv[: 2 if argv[:1] == ["link"] else 1])
    if verb in ("--help", "-h", "help", "link --help", "link -h"):
        print(_HELP)
    elif verb == "--version":
        print("tieremu", metadata.version("tieremu"))
    elif verb in ("", "link"):
        raise UsageError("no verb; give report, classify, link parse or survey")
    elif verb in ("report", "classify", "link parse", "survey"):
        if verb == "classify":
            _check_classify(argv[1:])
        analysis.dispatch(argv)
    else:
        raise _not_here(f"'{verb}'")


def main() -> int:
    return analysis.main(_dispatch)
