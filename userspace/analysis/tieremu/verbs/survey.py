# SPDX-License-Identifier: MIT
"""tieremu survey: a cluster's memory use, and what a pool would save."""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
from functools import partial
from typing import IO

from tieremu.messages import ArgumentParser, Failure, UsageError, say
from tieremu.report import export as text
from tieremu.report import files
from tieremu.survey import cluster
from tieremu.survey.cluster import Cluster

SACCT = (
    "sacct --allusers --parsable2 --noconvert --duplicates --starttime now-90days --format "
    "JobID,Partition,State,Start,ElapsedRaw,NNodes,NTasks,MaxRSS,AveRSS,ReqMem,AllocCPUS,End,"
    "NodeList"
)
PAGE_FILE = "survey.html"
_SCRATCH_IN_MEMORY = 32 << 20
_ABOUT = f"""\
Says how a cluster's jobs use memory, and what a pool would save. A FILE is the output of sacct,
or LDMS's meminfo CSV, or - for standard input, and may be in gzip. The best input comes from:

{SACCT}"""


def _parse(argv: list[str]) -> argparse.Namespace:
    usage = "%(prog)s [FLAGS] FILE..."
    parser = ArgumentParser("survey", _ABOUT, usage, width=120, max_help_position=28)
    add, add_many = parser.add_argument, partial(parser.add_argument, action="extend", default=[])
    add("files", nargs="*", type=files.named, metavar="FILE", help=argparse.SUPPRESS)
    add_many(
        "--node-memory",
        type=cluster.memories,
        metavar="SIZES",
        help="a node's memory: 256G, or by partition, as in 256G,gpu=512G",
    )
    add_many(
        "--nodes",
        type=cluster.counts,
        metavar="COUNTS",
        help="the cluster's nodes: 400, or cpu=380,gpu=20 (default: the most in use at once)",
    )
    add_many(
        "--local",
        type=cluster.locals_,
        metavar="SIZES",
        help="the local memory to try, as in 32G,50%% (default 12.5, 25, 50 and 75%%)",
    )
    add("--exclusive", action="store_true", help="no two jobs share a node; for lack of NodeList")
    add(
        "--max-rss",
        choices=("with-cache", "no-cache"),
        type=str.lower,
        help="whether your Slurm counts page cache in MaxRSS",
    )
    add("--study", action="append", default=[], metavar="DIR", help="add this study's slowdown")
    add("--columns", metavar="LIST", help="sacct's --format, for files with no header")
    add("--delimiter", metavar="TEXT", help="sacct's --delimiter, if it is not found")
    add("--tasks-per-node", type=cluster.count, metavar="N", help="for steps that do not say")
    add("--skip-bad", action="store_true", help="name and count what cannot be read, and go on")
    add("--out", type=files.named, metavar="DIR", help=f"write {PAGE_FILE} there")
    add("--sacct", action="store_true", help="print the sacct command that gives the best input")
    forms = parser.add_mutually_exclusive_group()
    forms.add_argument("--json", action="store_true", help="print JSON")
    forms.add_argument("--csv", action="store_true", help="print a row for each job")
    return parser.parse(argv)


def _survey(args: argparse.Namespace, site: Cluster, page: str | None, scratch: IO[bytes]) -> None:
    try:
        from tieremu.survey import export, findings, load, slowdown, tables
        from tieremu.survey.ledger import Ledger
        from tieremu.survey.source import Log
    except ImportError as error:
        raise Failure(f"{sys.executable} lacks numpy ({error}); install python3-numpy") from error

    studies = [*args.study, *filter(os.path.isdir, args.files)]
    curves = [
        curve
        for place, folder in enumerate(studies, 1)
        for curve in slowdown.load(folder, f"study {place}" * (len(studies) > 1))
    ]
    form = load.Form(args.columns and args.columns.strip(",").split(","), args.delimiter)
    paths = [path for path in args.files if path not in studies]
    inputs = load.load(paths, form, Ledger(scratch, args.tasks_per_node), Log(args.skip_bad))
    found = findings.find(inputs, site, args.local, curves)
    for warning in inputs.log.warnings:
        say(warning)

    if args.json:
        export.write_json(found, sys.stdout)
    elif args.csv:
        export.write_csv(inputs.ledger, site, sys.stdout)
    else:
        for sentence in (*tables.use_sentences(found), *tables.pool_sentences(found), *found.notes):
            text.write_paragraph(sentence, sys.stdout, indent="")
        for table in tables.tables(found):
            text.write_table(table, sys.stdout)
    sys.stdout.flush()
    if page:
        with files.drawing_libraries():
            from tieremu.survey.page import render
        files.save({page: render(found)}, page)
        say(f"wrote {page}")


def main(argv: list[str]) -> None:
    args = _parse(argv)
    if args.sacct:
        print(SACCT)
        return
    if all(map(os.path.isdir, args.files)):
        raise UsageError(f"no file of records; make one with: {SACCT} >jobs.txt")
    site = Cluster(
        cluster.once_each(args.node_memory, "--node-memory"),
        cluster.once_each(args.nodes, "--nodes"),
        args.exclusive,
        args.max_rss == "with-cache" if args.max_rss else None,
    )
    if site.counts_cache and (args.study or any(map(os.path.isdir, args.files))):
        raise UsageError("with page cache in MaxRSS, no job's local share is known; give no study")
    site.groups()
    if not site.memory and any(local.is_share for local in args.local):
        raise UsageError("a percentage in --local is of a node's memory; add --node-memory")
    page = args.out and files.page_path(args.out, PAGE_FILE)
    if page:
        files.check_folder(os.path.dirname(page) or os.curdir, "--out")
    with tempfile.SpooledTemporaryFile(_SCRATCH_IN_MEMORY) as scratch:
        _survey(args, site, page, scratch)
