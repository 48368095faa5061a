# SPDX-License-Identifier: MIT
"""tieremu report: a table and a page from result folders and studies."""

from __future__ import annotations

import argparse
import os
import sys
from contextlib import suppress
from functools import partial

from tieremu import units
from tieremu.messages import ArgumentParser, counted, say
from tieremu.report import export, files
from tieremu.report.load import load

_ABOUT = """\
Says how much local memory a program needs, and how much neighbours will hurt it. Prints a
table, and writes report.html in the first DIR. A DIR is what 'run', 'profile', 'study',
'selftest' or 'fam' wrote with --out, and several are set side by side."""
_FORMS = {
    "json": (export.write_json, "print JSON, and write no page without --out"),
    "csv": (export.write_csv, "the same in CSV: a row for each setting, and each run"),
    "scheduler": (export.write_scheduler, "the same with one line: sensitivity and IC"),
}


def _limit(text: str) -> float:
    with suppress(ValueError):
        if text.endswith("%") and (percent := units.percent(text, most=10**6)):
            return percent
    raise argparse.ArgumentTypeError(f"'{text}' is not a percentage above 0, such as 5%")


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = ArgumentParser("report", _ABOUT, "%(prog)s [FLAGS] DIR...", width=100)
    add, add_path = parser.add_argument, partial(parser.add_argument, type=files.named)
    add_path("folders", nargs="+", metavar="DIR", help=argparse.SUPPRESS)
    add_path("--out", metavar="PATH", help="a folder for the page, or a name ending in .html")
    add_path("--figures", metavar="DIR", help="also write each figure there, as PDF and SVG")
    add("--limit", type=_limit, metavar="PCT%", help="the slowdown to accept (default 5%%)")
    forms = parser.add_mutually_exclusive_group()
    for name, (write, about) in _FORMS.items():
        forms.add_argument(f"--{name}", action="store_const", const=write, dest="write", help=about)
    return parser.parse(argv)


def main(argv: list[str]) -> None:
    args = _parse(argv)
    subjects = load(args.folders)
    page = None
    if args.out or not args.write:
        page = files.page_path(args.out or os.path.join(args.folders[0], ""))
        files.check_folder(os.path.dirname(page) or os.curdir, "--out")
    if args.figures:
        files.check_folder(args.figures, "--figures")

    # The table comes first, so that it does not wait for the figures, or fail with them.
    (args.write or export.write_text)(subjects, args.limit, sys.stdout)
    sys.stdout.flush()
    if not page and not args.figures:
        return
    count = files.write(subjects, args.limit, page, args.figures)
    if args.figures:
        say(f"wrote {counted(count, 'figure')} in {args.figures}")
    if page:
        say(f"wrote {page}")
