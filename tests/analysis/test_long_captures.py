# SPDX-License-Identifier: MIT
"""Memory grows with the figures that are kept, and not with the text that they came in."""

from __future__ import annotations

import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pytest

from long_captures import pcm, perf
from support import Parser


@pytest.mark.parametrize(
    ("verb", "make", "count", "least", "most", "figure"),
    [
        ("link parse", partial(perf, event="upi_tx"), 1750, 60, 150, "89.60 MB"),
        ("classify", partial(perf, event="major-faults"), 1750, 40, 150, "12600000"),
        ("link parse", partial(pcm, cores=32), 125, 400, 800, "4.00 TB"),
    ],
    ids=["link", "classify", "pcm"],
)
def test_an_interval_costs_few_bytes(
    tmp_path: Path,
    capsys: pytest.CaptureFixture[str],
    verb: str,
    make: Callable[[int], Iterator[str]],
    count: int,
    least: int,
    most: int,
    figure: str,
) -> None:
    parser, path, peaks = Parser(tmp_path, capsys, tuple(verb.split())), tmp_path / "long", []
    # The first run only loads the verb.
    for intervals in (10, count, 2 * count):
        path.write_text("".join(make(intervals)))
        tracemalloc.start()
        output = parser.output(path)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert figure in output.replace(",", "")
    assert least < (peaks[2] - peaks[1]) / count < most
