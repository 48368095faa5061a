# SPDX-License-Identifier: MIT
"""The files of PCM and perf, damaged or saved again at seeded random."""

from __future__ import annotations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from damage import assert_orderly, damaged_text, resaved, seeded
from recordings import pattern, perf_csv, perf_json, perf_text, share
from support import SAMPLES, Parser, sample

TRACES = {"faults.csv": perf_csv([*pattern(3, 4), None, 7]), "faults.txt": perf_text(pattern(3, 4))}
TRACES["faults.jsonl"] = perf_json([*pattern(3, 4), None, 7])


@pytest.mark.parametrize("name", SAMPLES)
@seeded(30)
@given(data=st.data(), flags=st.sampled_from([["--json"], ["--csv"], []]))
def test_a_damaged_capture_gives_a_result_or_one_line(
    parse: Parser, name: str, data: st.DataObject, flags: list[str]
) -> None:
    assert_orderly(parse.run(data.draw(damaged_text(sample(name))), *flags), *flags)


@pytest.mark.parametrize("name", TRACES)
@seeded(40)
@given(data=st.data(), flags=st.sampled_from([["--json"], []]))
def test_a_damaged_trace_gives_a_result_or_one_line(
    classify: Parser, name: str, data: st.DataObject, flags: list[str]
) -> None:
    assert_orderly(classify.run(data.draw(damaged_text(TRACES[name])), *flags), *flags)


@seeded(30)
@given(content=st.binary() | st.text().map(str.encode))
def test_any_bytes_give_a_result_or_one_line(
    parse: Parser, classify: Parser, content: bytes
) -> None:
    assert_orderly(parse.run(content))
    assert_orderly(classify.run(content))


@pytest.mark.parametrize("name", SAMPLES)
@seeded(8)
@given(data=st.data())
def test_a_capture_that_was_saved_again_gives_the_same_figures(
    parse: Parser, name: str, data: st.DataObject
) -> None:
    def figures(content: str | bytes) -> list[dict[str, str]]:
        return [{**row, "time": ""} for row in parse.csv(content)]

    assert figures(data.draw(resaved(name, sample(name)))) == figures(sample(name))


@pytest.mark.parametrize("name", TRACES)
@seeded(10)
@given(data=st.data())
def test_a_trace_that_was_saved_again_has_the_same_quiet_seconds(
    classify: Parser, name: str, data: st.DataObject
) -> None:
    content = data.draw(resaved(name, TRACES[name]))
    assert share(classify.json(content)) == share(classify.json(TRACES[name]))
