# SPDX-License-Identifier: MIT
"""The 'tieremu' that pip installs: the verbs that only read files, with no C command before it."""

from __future__ import annotations

from importlib import metadata

from tieremu import __main__ as analysis
from tieremu.messages import UsageError
from tieremu.verbs import classify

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


def _dispatch(argv: list[str]) -> None:
    verb = " ".join(argv[: 2 if argv[:1] == ["link"] else 1])
    if verb in ("--help", "-h", "help", "link --help", "link -h"):
        print(_HELP)
    elif verb == "--version":
        print("tieremu", metadata.version("tieremu"))
    elif verb in ("", "link"):
        raise UsageError("no verb; give report, classify, link parse or survey")
    elif verb == "classify":
        if "--" in argv:
            raise _not_here("'classify -- CMD'")
        classify.main(argv[1:], can_run=False)
    elif verb in ("report", "link parse", "survey"):
        analysis.dispatch(argv)
    else:
        raise _not_here(f"'{verb}'")


def main() -> int:
    return analysis.main(_dispatch)
