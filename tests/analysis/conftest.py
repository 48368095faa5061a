# SPDX-License-Identifier: MIT
import os
from pathlib import Path

import pytest
from hypothesis.configuration import set_hypothesis_home_dir

from studies import ROOT, Bench
from support import Parser

set_hypothesis_home_dir(ROOT / "build/cache/hypothesis")

# The corpus is not part of the project, so its tests exist only where it does.
collect_ignore = [] if os.environ.get("TIEREMU_CORPUS") else ["test_corpus.py"]


@pytest.fixture
def parse(tmp_path: Path, capsys: pytest.CaptureFixture[str]) -> Parser:
    return Parser(tmp_path, capsys)


@pytest.fixture
def classify(tmp_path: Path, capsys: pytest.CaptureFixture[str]) -> Parser:
    return Parser(tmp_path, capsys, ("classify",))


@pytest.fixture
def bench(
    tmp_path: Path, capsys: pytest.CaptureFixture[str], monkeypatch: pytest.MonkeyPatch
) -> Bench:
    monkeypatch.chdir(tmp_path)
    return Bench(capsys)


@pytest.fixture
def report(tmp_path: Path, capsys: pytest.CaptureFixture[str]) -> Parser:
    return Parser(tmp_path, capsys, ("report",))


@pytest.fixture
def survey(tmp_path: Path, capsys: pytest.CaptureFixture[str]) -> Parser:
    return Parser(tmp_path, capsys, ("survey",))
