# SPDX-License-Identifier: MIT
"""The lines of a text file, of any length. This is the one place where text is decoded."""

from __future__ import annotations

import io
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, NamedTuple

from tieremu.formats.text import SEPARATORS
from tieremu.messages import Failure, counted

LINE_LIMIT_MIB = 16
# A pipe is copied to a temporary file, and one that never ends must not fill the disk.
PIPE_LIMIT_MIB = 8192
_BLANK = SEPARATORS + ' "'


class Line(NamedTuple):
    number: int
    text: str
    # False for a last line with no newline, which may have been cut anywhere.
    ended: bool


def decoded(file: IO[bytes], errors: str = "replace") -> io.TextIOWrapper:
    """UTF-8, with or without a byte-order mark, and with any system's line ends."""
    return io.TextIOWrapper(file, encoding="utf-8-sig", errors=errors)


class Lines:
    """Each loop starts from the top, and leaves out the empty rows. Loops cannot be nested."""

    def __init__(self, file: io.TextIOWrapper) -> None:
        self._file = file
        self._start = file.tell()

    def __iter__(self) -> Iterator[Line]:
        limit, number = LINE_LIMIT_MIB << 20, 0
        self._file.seek(self._start)
        while text := self._file.readline(limit + 1):
            number += 1
            ended = text[-1] == "\n"
            if "\0" in text:
                raise Failure("not UTF-8 text; unpack it, or save it as CSV in UTF-8")
            if len(text) > limit and not ended:
                raise Failure(
                    f"line {number} is longer than the limit of {LINE_LIMIT_MIB} MiB; "
                    "give the file as it was written"
                )
            if text.strip().strip(_BLANK):
                yield Line(number, text[:-1] if ended else text, ended)


def _copy(pipe: IO[bytes], copy: IO[bytes]) -> IO[bytes]:
    try:
        while part := pipe.read(1 << 20):
            copy.write(part)
            # Reading will refuse it there.
            if b"\0" in part:
                break
            if copy.tell() > PIPE_LIMIT_MIB << 20:
                raise Failure(f"the pipe is over the limit of {PIPE_LIMIT_MIB} MiB; give a file")
        copy.seek(0)
    except OSError as error:
        raise Failure(
            f"cannot keep a copy of the pipe: {error.strerror}; give a file, or set TMPDIR"
        ) from error
    return copy


@contextmanager
def open_lines(path: str) -> Iterator[Lines]:
    """Opens a file, or standard input for '-'. An empty one is refused."""
    try:
        with ExitStack() as stack:
            file = stack.enter_context(open(0 if path == "-" else path, "rb", closefd=path != "-"))
            source: IO[bytes] = file
            if not file.seekable():
                source = _copy(file, stack.enter_context(tempfile.TemporaryFile()))
            lines = Lines(stack.enter_context(decoded(source)))
            if not any(lines):
                raise Failure("empty; the collector's own messages may say why it wrote nothing")
            yield lines
    except OSError as error:
        raise Failure(f"{error.strerror}; name a file that you can read") from error


def about_lines(numbers: list[int], problem: str) -> list[str]:
    """Returns one warning for all of these lines, or none for none."""
    more = f" and {counted(len(numbers) - 1, 'more line')}" if len(numbers) > 1 else ""
    return [f"line {numbers[0]}{more}: {problem}"] if numbers else []
