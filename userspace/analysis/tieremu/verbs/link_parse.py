# SPDX-License-Identifier: MIT
"""tieremu link parse: a PCM or perf file as a summary, tidy rows or JSON."""

from __future__ import annotations

import sys

from tieremu.link.export import write_csv, write_json
from tieremu.link.load import load
from tieremu.link.summary import write_summary
from tieremu.messages import ArgumentParser, say


def main(argv: list[str]) -> None:
    about = "Summarise the CSV of pcm, pcm-numa or pcm-memory, or the output of perf stat."
    parser = ArgumentParser("link parse", about)
    parser.add_argument(
        "file", metavar="FILE", help="a file, a recorded folder, or - for standard input"
    )
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--csv", action="store_true", help="print tidy rows, one value in each")
    output.add_argument("--json", action="store_true", help="print the totals and every interval")
    args = parser.parse_args(argv)

    capture = load(args.file)
    for warning in capture.warnings:
        say(f"warning: {warning}")
    write = write_json if args.json else write_csv if args.csv else write_summary
    write(capture, sys.stdout)
