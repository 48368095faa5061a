# SPDX-License-Identifier: MIT
"""Each flag is declared once, in a table that feeds the parser and --help, as in base/options.c."""

from __future__ import annotations

import getopt
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from tieremu.messages import UsageError

T = TypeVar("T")

# The value of a switch.
ON = "yes"
_HELP_COLUMN = 28


class Option(NamedTuple):
    # None for a switch.
    value_name: str | None
    help: str
    repeatable: bool = False


class Value(NamedTuple):
    text: str
    # Starts a message about it: the flag, or the file with the line and the key.
    origin: str

    def refusal(self, cause: str) -> UsageError:
        return UsageError(f"{self.origin}: {cause}")

    def parsed(self, parse: Callable[[str], T]) -> T:
        try:
            return parse(self.text)
        except ValueError as error:
            raise self.refusal(str(error)) from error


class Words(NamedTuple):
    # By their names, in the order in which they were given.
    flags: list[tuple[str, Value]]
    operands: list[str]
    # What follows "--".
    command: list[str]


def help_lines(options: dict[str, Option]) -> Iterator[str]:
    for name, option in options.items():
        flag = f"  --{name} {option.value_name or ''}"
        if len(flag) >= _HELP_COLUMN:
            yield flag
            flag = ""
        yield flag.ljust(_HELP_COLUMN) + option.help


def misuse(verb: str, cause: str) -> UsageError:
    return UsageError(f"{cause}; see 'tieremu {verb} --help'")


def _cause(error: getopt.GetoptError) -> str:
    if "requires" in error.msg:
        return f"--{error.opt} needs a value"
    if "must not" in error.msg:
        return f"--{error.opt} takes no value"
    return f"unknown flag '{'--' if '--' in error.msg else '-'}{error.opt}'"


def parse(verb: str, options: dict[str, Option], hidden: Iterable[str], argv: list[str]) -> Words:
    """It also takes "help", and the hidden flags, each of which has a value."""
    split = argv.index("--") if "--" in argv else len(argv)
    names = [name + ("=" if option.value_name else "") for name, option in options.items()]
    names += [*(f"{name}=" for name in hidden), "help"]
    rest, words = argv[:split], Words([], [], argv[split + 1 :])
    while rest:
        try:
            pairs, rest = getopt.getopt(rest, "h", names)
        except getopt.GetoptError as error:
            raise misuse(verb, _cause(error)) from error
        for flag, text in pairs:
            name = "help" if flag == "-h" else flag[2:]
            option = options.get(name)
            value = Value(ON if option and not option.value_name else text, flag)
            if option and not value.text:
                raise value.refusal(f"the value is empty; give {option.value_name}")
            words.flags.append((name, value))
        words.operands.extend(rest[:1])
        rest = rest[1:]
    return words
