# SPDX-License-Identifier: MIT
"""What Python must read and know as the C command does."""

from __future__ import annotations

import re

import pytest

from studies import ROOT
from tieremu import units

LINES = (ROOT / "tests/unit/unit_vectors.txt").read_text(encoding="utf-8").splitlines()


# Python writes rates, and reads none.
@pytest.mark.parametrize("kind", ["size", "time", "percent"])
def test_the_shared_vectors_hold(kind: str) -> None:
    parse = getattr(units, kind)
    vectors = [line.split("|")[1:] for line in LINES if line.startswith(f"{kind}|")]
    assert len(vectors) >= 10
    for text, expected in vectors:
        if not expected.startswith("!"):
            assert parse(text) == (float if kind == "percent" else int)(expected), text
            continue
        with pytest.raises(ValueError, match=re.escape(expected[1:])) as refusal:
            parse(text)
        assert f"'{text}'" in str(refusal.value)
        assert "; " in str(refusal.value)


def test_only_a_list_that_is_also_one_quantity_is_refused() -> None:
    for text in ("0,50", "0G,5G", "0, 5G", "0,5G,1G", "0..20,0..50", "1,2x", "0.5G", "0,max"):
        units.refuse_decimal_comma(text)
    for text in ("0,5G", " 0,5 gib,", "+0,5\u00b5s", "12,5%", "1,5GB/s"):
        with pytest.raises(ValueError, match="decimal comma"):
            units.refuse_decimal_comma(text)


def test_what_is_written_exactly_reads_back() -> None:
    for value in (1, 1000, 1024, 1536, 3 << 30, 5 << 40, 60 * 10**9):
        assert units.size(units.exact(value, units.SIZES)) == value
        assert units.time(units.exact(value, units.TIMES)) == value
    assert units.exact(3 << 30, units.SIZES) == "3G"
    assert units.exact(60e9, units.TIMES) == "60s"


def test_the_least_paged_cap_is_that_of_run() -> None:
    source = (ROOT / "userspace/cli/limit_flags.c").read_text()
    [mib] = re.findall(r"#define MIN_PAGED_BYTES \((\d+) \* MIB\)", source)
    assert int(mib) << 20 == units.MIN_PAGED_BYTES
