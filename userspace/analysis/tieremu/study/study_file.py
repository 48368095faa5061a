# SPDX-License-Identifier: MIT
"""A study file: the flags of 'study' as the keys of an INI file."""

from __future__ import annotations

import configparser
import os
import re
import shlex
import shutil
from pathlib import Path

from tieremu.flags import ON, Value
from tieremu.formats.lines import decoded
from tieremu.messages import UsageError
from tieremu.study.options import COMMAND, OPTIONS, Values

LIMIT_KIB = 64

_SECTION = "study"
_PATHS = ("out", "input", "tier", "footprint")
_QUOTED = r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\""""


def shipped(program: str) -> dict[str, Path]:
    folder = Path(program).parent.parent / "share/tieremu/studies"
    return {path.stem: path for path in sorted(folder.glob("*.ini"))}


def locate(name: str, program: str) -> str:
    """A shipped name comes first, so that it means the same in every working folder."""
    if "/" in name:
        return name
    known = shipped(program)
    path = known.get(name.lower())
    if not path and not Path(name).is_file():
        path = known.get(name.lower().removesuffix(".ini"))
        if not path:
            raise UsageError(
                f"no study or file is named '{name[:200]}'; put a command after --, "
                f"or give a file or one of: {', '.join(known)}"
            )
    return str(path or name)


def _lines(path: str) -> list[str]:
    try:
        with open(path, "rb") as raw, decoded(raw, "strict") as file:
            text = file.read((LIMIT_KIB << 10) + 1)
    except OSError as error:
        raise UsageError(
            f"{path}: {error.strerror}; name a study file that you can read"
        ) from error
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise UsageError(f"{path}: not UTF-8 text; save a study file so, or put a command after --")
    if len(text) > LIMIT_KIB << 10:
        raise UsageError(f"{path}: larger than the limit of {LIMIT_KIB} KiB; name a study file")
    # Text from a web page has no-break spaces, which would join the words of a command.
    return [line.strip() for line in text.replace("\u00a0", " ").split("\n")]


def _entry(line: str, place: str) -> tuple[str, str] | None:
    """configparser gets one line at a time, since it tells nobody where a key was."""
    parser = configparser.ConfigParser(interpolation=None, default_section="")
    try:
        parser.read_string(f"[{_SECTION}]\n{line}" if not line.startswith("[") else line)
    except configparser.Error as error:
        raise UsageError(f"{place}: not a setting; write it like 'repeat = 5'") from error
    (section,) = parser.sections()
    if section.strip().lower() != _SECTION:
        raise UsageError(f"{place}: unknown section [{section}]; the only one is [{_SECTION}]")
    return next(iter(parser.items(section)), None)


def _unquoted(pattern: str, text: str) -> re.Match[str] | None:
    return next((found for found in re.finditer(f"{_QUOTED}|({pattern})", text) if found[1]), None)


def _value_text(key: str, text: str) -> str:
    """Any character may be part of a pattern, and a ; in a command would hide its second half."""
    if key == "merit":
        return text
    if comment := _unquoted(r"(?<!\S)#" if key == COMMAND else r"(?<!\S)[#;]", text):
        text = text[: comment.start()].rstrip()
    if key != COMMAND and re.fullmatch(_QUOTED, text) and text[0] in "'\"":
        text = text[1:-1]
    return os.path.expanduser(text) if key in _PATHS else text


def read(path: str) -> Values:
    values: Values = {}
    for number, line in enumerate(_lines(path), 1):
        place = f"{path}:{number}"
        entry = _entry(line, place) if line and line[0] not in "#;" else None
        if not entry:
            continue
        key = re.sub(r"[\s_]+", "-", entry[0]).removeprefix("--")
        option = OPTIONS.get(key)
        if not option and key != COMMAND:
            keys = ", ".join([COMMAND, *OPTIONS])
            raise UsageError(f"{place}: unknown key '{entry[0][:80]}'; the keys are: {keys}")
        value = Value(_value_text(key, entry[1]), f"{place}: {key}")
        if not value.text:
            raise value.refusal("the value is empty; give one, or remove the line")
        if key in values and not (option and option.repeatable):
            raise value.refusal("it is given twice; keep one")
        if option and not option.value_name:
            is_on = configparser.ConfigParser.BOOLEAN_STATES.get(value.text.lower())
            if is_on is None:
                raise value.refusal(f"'{value.text}' is not a choice; give yes or no")
            values[key] = [value._replace(text=ON)] if is_on else []
        else:
            values.setdefault(key, []).append(value)
    if not values:
        raise UsageError(f"{path}: the file sets nothing; 'tieremu study --help' lists the keys")
    return {key: given for key, given in values.items() if given}


def command_words(value: Value) -> list[str]:
    if operator := _unquoted("[;|&<>]", value.text):
        raise value.refusal(f"no shell reads the '{operator[1]}'; quote it, or use sh -c '...'")
    try:
        words = shlex.split(value.text)
    except ValueError as error:
        raise value.refusal(
            "it ends inside quotes or with a \\; give it all on one line"
        ) from error
    if len(words) == 1 and " " in words[0] and "{" not in words[0] and not shutil.which(words[0]):
        raise value.refusal("the quotes make it one word, which names no program; remove them")
    return words
