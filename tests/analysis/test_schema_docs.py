# SPDX-License-Identifier: MIT
"""The key tables in docs/ against the schema."""

from __future__ import annotations

import re
from typing import NamedTuple

import pytest

from result_schema import DEFINITIONS, SCHEMA, keys_within, nodes
from studies import ROOT

# For a definition, the page and the first key of each of its tables.
TABLES = {
    "run": [("results", "schema"), ("profile", "profile")],
    "settings": [("results", "mode")],
    "machine": [("results", "hostname")],
    "rmap_run": [("results", "settings")],
    "study.json": [("results", "command")],
    "search": [("results", "local_share")],
    "best_ratio": [("results", "ratio")],
    "trial.json": [("results", "role")],
    "machine_selftest": [("results", "date")],
    "program_selftest": [("calibration", "schema")],
    "link.json": [("link", "schema")],
    "fam.json": [("fam", "schema")],
    "design": [("fam", "mean_latency_ns")],
    "prefetch": [("counters", "accuracy"), ("counters", "basis")],
    "camat": [("counters", "l1_camat_cycles"), ("counters", "basis")],
}
# A table links to these, or leaves them to the schema.
APART = frozenset({*TABLES, "link_totals", "study_settings"})


class Table(NamedTuple):
    # Those of its first column.
    keys: list[str]
    # All that is set as code in it, and in the paragraph before it.
    words: set[str]


def table(page: str, first_key: str) -> Table:
    paragraphs = (ROOT / f"docs/{page}.md").read_text().split("\n\n")
    start = re.compile(rf"\| Key \|.*\n.*\n\| `{first_key}`")
    (at,) = (number for number, text in enumerate(paragraphs) if start.match(text))
    cells = "".join(row.split("|")[1] for row in paragraphs[at].splitlines())
    words = re.findall("`([^`]+)`", paragraphs[at - 1] + paragraphs[at])
    return Table(re.findall("`([^`]+)`", cells), set(words))


def documented(name: str) -> Table:
    tables = [table(*place) for place in TABLES[name]]
    keys = [key for one in tables for key in one.keys]
    return Table(keys, set().union(*(one.words for one in tables)))


def own_keys(name: str) -> set[str]:
    definition = DEFINITIONS[name]
    base = definition.get("$ref", "").rpartition("/")[2]
    return set(definition["properties"]) | (own_keys(base) if base else set())


@pytest.mark.parametrize("name", TABLES)
def test_a_table_has_one_row_for_each_key_and_no_other(name: str) -> None:
    rows, keys = documented(name).keys, own_keys(name)
    if name == "rmap_run":
        # Its table has what differs from a run.
        keys -= own_keys("run") - set(rows)
    if name == "camat":
        # Its table has the cores' keys beside the whole's.
        keys = keys_within(DEFINITIONS[name]) - {"cores", "cpu"}
    assert sorted(rows) == sorted(keys)


@pytest.mark.parametrize("name", TABLES)
def test_a_table_names_the_keys_within_its_keys(name: str) -> None:
    apart = APART | {"heading"} if name == "rmap_run" else APART
    # A profile's table has them.
    apart |= {"stalls"} if name == "program_selftest" else set()
    inner = keys_within(DEFINITIONS[name], apart) - own_keys(name)
    assert inner - documented(name).words == set()


# The formulas of counters.md are of events, which are no keys.
@pytest.mark.parametrize("name", [name for name in TABLES if TABLES[name][0][0] != "counters"])
def test_a_table_names_no_key_that_the_schema_lacks(name: str) -> None:
    choices = {choice for node in nodes(SCHEMA) for choice in node.get("enum", ())}
    like_keys = {word for word in documented(name).words if re.fullmatch(r"\w+_\w+", word)}
    assert like_keys - keys_within(SCHEMA) - choices == set()
