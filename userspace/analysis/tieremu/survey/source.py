# SPDX-License-Identifier: MIT
"""A file of records, which may be too large to hold, and what was wrong with it."""

from __future__ import annotations

import contextlib
import gzip
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, cast

from tieremu.formats.lines import decoded
from tieremu.messages import Failure

# Small enough for the arrays of one block to stay in the CPU's cache.
BLOCK = 1 << 20
LINE_MAX = 1 << 20
_NAMED_MAX = 10
_GZIP = b"\x1f\x8b"


def bytewise(text: str) -> str:
    """With a character for each byte, since sacct measures its columns in bytes."""
    return text.encode(errors="surrogateescape").decode("latin-1")


@dataclass
class Log:
    skip_bad: bool = False
    warnings: list[str] = field(default_factory=list)
    # Values and rows that could not be read.
    bad: int = 0
    # Rows that were put together again, around a delimiter or a newline in their text.
    mended: int = 0
    # Lines that are no row, but a remark, or more of the name that starts or ends one.
    strays: int = 0


@dataclass
class Source:
    path: str
    log: Log
    file: IO[str]
    head: str
    # Whether the last line had its newline.
    ended: bool = True

    def refusal(self, line: int, problem: str) -> Failure:
        return Failure(f"{self.path}: line {line}: {problem}")

    def warn(self, line: int, problem: str) -> None:
        self.log.warnings.append(str(self.refusal(line, problem)))

    def bad(self, line: int, problem: str, count: int = 1) -> None:
        """For `count` faults of one kind, of which this is the first."""
        if not self.log.skip_bad:
            raise self.refusal(line, f"{problem}, or go on without it with --skip-bad")
        if self.log.bad < _NAMED_MAX:
            self.warn(line, problem)
        self.log.bad += count

    def stray(self, line: int) -> None:
        if self.log.strays < _NAMED_MAX:
            self.warn(line, "it is no row; check that it is only a remark, or part of a name")
        self.log.strays += 1

    def blocks(self) -> Iterator[str]:
        """Each is whole lines, bytewise."""
        text = self.head
        while text:
            rest = self.file.readline(LINE_MAX)
            if len(rest) == LINE_MAX:
                raise Failure(f"{self.path}: a line is over 1 MiB; give sacct's or LDMS's output")
            text += rest
            self.ended = text.endswith("\n")
            yield bytewise(text if self.ended else text + "\n")
            text = self.file.read(BLOCK)


@contextlib.contextmanager
def opened(path: str, log: Log) -> Iterator[Source]:
    """'-' is standard input."""
    try:
        with open(0 if path == "-" else path, "rb", closefd=path != "-") as raw:
            packed = raw.peek(2)[:2] == _GZIP
            stream = cast("IO[bytes]", gzip.open(raw)) if packed else raw  # noqa: SIM115
            file = decoded(stream, "surrogateescape")
            head = file.read(BLOCK)
            if "\0" in head:
                raise Failure(f"{path}: not UTF-8 text or gzip; unpack it, or save it in UTF-8")
            if not head.strip():
                raise Failure(f"{path}: empty; see 'tieremu survey --sacct' for what to give")
            yield Source(path, log, file, head)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise Failure(f"{path}: its gzip data is damaged or cut short; copy it again") from error
    except OSError as error:
        raise Failure(f"{path}: {error.strerror}; name a file that you can read") from error
