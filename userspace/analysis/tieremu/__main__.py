# SPDX-License-Identifier: MIT
"""Runs the verb that the command line names."""

from __future__ import annotations

import errno
import importlib
import io
import os
import signal
import sys
from collections.abc import Callable

from tieremu.messages import Failure, UsageError, say

# Imported on demand, so that no verb waits for another's libraries.
VERBS = {
    ("classify",): "tieremu.verbs.classify",
    ("link", "parse"): "tieremu.verbs.link_parse",
    ("perf-totals",): "tieremu.verbs.perf_totals",
    ("report",): "tieremu.verbs.report",
    ("study",): "tieremu.verbs.study",
    ("survey",): "tieremu.verbs.survey",
}


def dispatch(argv: list[str]) -> None:
    for words, module in VERBS.items():
        if tuple(argv[: len(words)]) == words:
            importlib.import_module(module).main(argv[len(words) :])
            return
    raise UsageError("unknown verb; use " + " or ".join(" ".join(words) for words in VERBS))


def run(argv: list[str], command: Callable[[list[str]], None] = dispatch) -> int:
    try:
        command(argv)
    except Failure as failure:
        say(str(failure))
        return failure.status
    except MemoryError:
        pass
    except OSError as error:
        if error.errno != errno.ENOMEM:
            raise
    else:
        return 0
    # Only past the handler has the verb let go of what it held.
    say("out of memory; give a smaller input, or run where more is allowed (see 'ulimit -v')")
    return 1


def main(command: Callable[[list[str]], None] = dispatch) -> int:
    # End as the C verbs do on a closed pipe or Ctrl-C: by the signal, in silence.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    if not isinstance(sys.stdout, io.TextIOWrapper):
        say("standard output is closed; send it to a file or a pipe")
        return 1
    sys.stdout.reconfigure(encoding="utf-8")
    try:
        status = run(sys.argv[1:], command)
        sys.stdout.flush()
    except OSError as error:
        say(f"cannot write the output: {error.strerror}; send it elsewhere")
        # A normal exit would try the flush again and print a second complaint.
        os._exit(1)
    return status


if __name__ == "__main__":
    sys.exit(main())
