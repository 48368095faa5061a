# SPDX-License-Identifier: MIT
"""Errors and warnings, in the form that the C verbs use."""

from __future__ import annotations

import argparse
import sys
from functools import partial
from typing import Any, NoReturn


class Failure(Exception):
    """One line for the user, with the cause and the remedy."""

    status = 1


class UsageError(Failure):
    status = 2


class ArgumentParser(argparse.ArgumentParser):
    def __init__(self, verb: str, about: str, usage: str | None = None, **layout: Any) -> None:
        """With a layout for the help, the text about the verb keeps its own lines."""
        super().__init__(f"tieremu {verb}", usage, about, allow_abbrev=False)
        if layout:
            self.formatter_class = partial(argparse.RawDescriptionHelpFormatter, **layout)

    def parse(self, argv: list[str]) -> argparse.Namespace:
        # The intermixed parser loses a "--", and with it a name that starts with a dash.
        return self.parse_args(argv) if "--" in argv else self.parse_intermixed_args(argv)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see '{self.prog} --help'")


def printable(text: str) -> str:
    """Text from a file must neither add lines nor drive the terminal."""
    return "".join(char if char.isprintable() else " " for char in text)


def say(message: str) -> None:
    print(f"tieremu: {printable(message)}", file=sys.stderr, flush=True)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
