# SPDX-License-Identifier: MIT
"""Holds result files to the shipped schema. As a program, it checks those in a guest's archive."""

from __future__ import annotations

import json
import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator

SCHEMA = json.loads((Path(__file__).parents[2] / "userspace/result/schema.json").read_text())
DEFINITIONS: dict[str, Any] = SCHEMA["$defs"]


def definition_of(path: Path) -> str | None:
    """None for a file that is no result."""
    name = "slurm_job" if path.match("slurm/*.json") else path.name
    return name if name in DEFINITIONS else None


def faults(definition: str | None, result: object) -> list[str]:
    validator = Draft202012Validator({"$defs": DEFINITIONS, "$ref": f"#/$defs/{definition}"})
    return [f"{error.json_path}: {error.message[:300]}" for error in validator.iter_errors(result)]


def faults_of_file(path: Path) -> list[str]:
    return faults(definition_of(path), json.loads(path.read_bytes()))


def nodes(schema: Any, apart: frozenset[str] = frozenset()) -> Iterator[dict[str, Any]]:
    """The schema and all within it, through references too, except to the definitions apart."""
    if not isinstance(schema, dict):
        return
    yield schema
    name = schema.get("$ref", "").rpartition("/")[2]
    within = [schema.get(keyword) for keyword in ("items", "then", "else")]
    within += [*schema.get("anyOf", ()), *schema.get("properties", {}).values()]
    for inner in (*within, None if name in apart else DEFINITIONS.get(name)):
        yield from nodes(inner, apart)


def keys_within(schema: Any, apart: frozenset[str] = frozenset()) -> set[str]:
    return {key for node in nodes(schema, apart) for key in node.get("properties", ())}


def main(archive: str, least: str) -> int:
    """Prints TAP for the faults alone, so that a suite's own plan still holds."""
    count = failed = 0
    with tarfile.open(archive) as kept:
        for member in kept:
            if definition := definition_of(Path(member.name)):
                found = faults(definition, json.load(kept.extractfile(member)))
                if found:
                    print(f"not ok - {member.name} does not fit the schema", *found, sep="\n# ")
                count, failed = count + 1, failed + bool(found)
    if count < int(least):
        print(f"not ok - {count} results were kept, and this suite writes at least {least}")
        return 1
    print(f"# {count - failed} of {count} results fit the schema")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
