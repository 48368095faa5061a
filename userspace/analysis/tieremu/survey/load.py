# SPDX-License-Identifier: MIT
"""Finds out what each file is, and reads it."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

import numpy as np

from tieremu.messages import Failure
from tieremu.survey import header as headers
from tieremu.survey import ldms, sacct, sacct_json
from tieremu.survey.header import Header
from tieremu.survey.ledger import Ledger
from tieremu.survey.source import Log, Source, opened

# Once glibc has freed this much, it keeps the arrays of one block for the next. To fault them in
# afresh each time takes half as long as the work.
_KEPT_BYTES = 31 << 20


class Form(NamedTuple):
    """What the user said of files that have no header."""

    columns: list[str] | None
    delimiter: str | None


class Inputs(NamedTuple):
    ledger: Ledger
    samples: ldms.Samples
    log: Log


def _ldms_header(path: str, others: list[str]) -> Header | None:
    """LDMS may keep the header of meminfo.T apart, as meminfo.HEADER.T or meminfo.HEADER."""
    folder, name = os.path.split(path.removesuffix(".gz"))
    stem, dot, rest = name.partition(".")
    beside = (os.path.join(folder, f"{stem}.HEADER{end}") for end in (dot + rest, ""))
    found = [file + end for file in beside for end in ("", ".gz") if os.path.isfile(file + end)]
    for file in found + [other for other in others if "header" in os.path.basename(other).lower()]:
        with opened(file, Log()) as source:
            if (header := headers.find(source.head)) and ldms.is_ldms(header):
                return header._replace(line=0, last_line=0)
    return None


def _header(source: Source, form: Form, paths: list[str]) -> Header:
    if header := headers.find(source.head, form.delimiter):
        if not header.delimiter.strip(" ") and len(header.delimiter) > 1:
            raise source.refusal(header.line, "no dashes are under the header; run sacct with -P")
        return header
    if re.match(r'\s*"?\d{10}(\d{3})?[.,]\s*\d', source.head) and (
        header := _ldms_header(source.path, paths)
    ):
        return header
    if not form.columns:
        raise source.refusal(
            1,
            "no header of sacct or LDMS; name the columns with --columns, as in "
            "JobID,State,MaxRSS, or give LDMS's HEADER file too",
        )
    if header := headers.given(form.columns, source.head, form.delimiter):
        return header
    raise source.refusal(
        1, f"the rows do not have the {len(form.columns)} cells of --columns; check that list"
    )


def load(paths: list[str], form: Form, ledger: Ledger, log: Log) -> Inputs:
    np.empty(_KEPT_BYTES, np.uint8)
    samples = ldms.Samples()
    for path in {os.path.realpath(path): path for path in paths}.values():
        with opened(path, log) as source:
            if sacct_json.is_json(source.head):
                sacct_json.read(source, ledger)
            elif ldms.is_ldms(header := _header(source, form, paths)):
                ldms.read(source, header, samples)
            else:
                sacct.read(source, header, ledger)
    if not ledger.jobs.length and not samples.count:
        raise Failure(
            f"{paths[0]}{' and the others' * (len(paths) > 1)}: no job and no sample; "
            "sacct needs --allusers and --starttime to give more than your own of today"
        )
    return Inputs(ledger, samples, log)
