# SPDX-License-Identifier: MIT
"""Result folders as the release 26383d8 wrote them still open, and give its figures.

released/answers.json has what that release printed for each command with --json, less its
sentences, and the footprint that it took from each folder. Never make these files again.

Those that need the module are from the simulated server. In the others, the host's name and paths
are replaced, and the pcm captures are from stand-ins. Files that nothing reads are left out.
"""

from __future__ import annotations

import json
import subprocess
from pathlib import Path
from typing import Any

import pytest

from result_schema import definition_of, faults_of_file
from studies import ROOT, Bench
from support import Parser
from tieremu.__main__ import run

RELEASED = Path(__file__).parent / "released"
ANSWERS = json.loads((RELEASED / "answers.json").read_text())
FOOTPRINTS = ANSWERS.pop("--footprint")
FILES = sorted(
    str(path.relative_to(RELEASED)) for path in RELEASED.rglob("*.json") if definition_of(path)
)


def leaves(value: Any, path: str = "") -> dict[str, Any]:
    """A list's length is one of them, so that a further row is seen. A further key is not."""
    if isinstance(value, dict):
        found, members = {}, value.items()
    elif isinstance(value, list):
        found, members = {f"{path}.length": len(value)}, enumerate(value)
    else:
        return {path: float(f"{value:.9g}") if isinstance(value, float) else value}
    for key, member in members:
        found.update(leaves(member, f"{path}.{key}"))
    return found


@pytest.mark.parametrize("name", FILES)
def test_each_file_fits_the_schema(name: str) -> None:
    assert faults_of_file(RELEASED / name) == []


@pytest.mark.parametrize("command", ANSWERS, ids=lambda command: command.replace(" ", "-"))
def test_a_reader_gives_the_releases_figures(
    command: str, capsys: pytest.CaptureFixture[str], monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.chdir(RELEASED)
    assert run([*command.split(), "--json"]) == 0
    today, then = leaves(json.loads(capsys.readouterr().out)), leaves(ANSWERS[command])
    assert {path: today.get(path, "absent") for path in then} == then


@pytest.mark.parametrize("folder", FOOTPRINTS)
def test_a_folder_gives_the_releases_footprint(bench: Bench, folder: str) -> None:
    planned = bench.planned(f"--footprint {RELEASED / folder} --local 50% --repeat 1", "true")
    assert f" --footprint={FOOTPRINTS[folder]}B " in "\n".join(planned)


def test_predict_says_that_the_releases_profile_has_no_stalls() -> None:
    command = [ROOT / "build/bin/tieremu", "predict", RELEASED / "jobless"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "it has no stalls; make a profile" in done.stderr


def test_the_releases_profile_is_drawn(report: Parser, tmp_path: Path) -> None:
    report.output(RELEASED / "profile", "--out", str(tmp_path))
    page = (tmp_path / "report.html").read_text()
    assert "acts.c:55" in page
    assert page.count("<svg") >= 7
