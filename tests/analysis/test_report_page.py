# SPDX-License-Identifier: MIT
"""The page, in headless Chromium, and the figures as files."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import pytest

import tieremu
from browser import Browser
from report_folders import NOTE, MadeStudy, write_profile, write_run
from report_support import HOSTILE
from support import Parser

SHOWN = HOSTILE.replace("\x1b", " ")
TAG = "<b>$x^$</b>=1+1"
FIGURES = {
    *("local-share", "latency", "sensitivity", "scheduling", "loi", "ic-time", "ic-phases"),
    *("footprint", "curve", "heat", "access-ratio", "objects", "roofline", "prefetching"),
    *("link", "moves", "faults"),
}
# The rest have numbers on both axes.
WITH_ROWS = {"scheduling", "ic-phases", "access-ratio", "objects", "prefetching"}
TEXTS_BY_FIGURE = """Object.fromEntries([...document.querySelectorAll('figure')].map(figure => [
    figure.id.replace('figure-', ''), [...figure.querySelectorAll('text')].map(t => t.textContent)
]))"""
CLIPPED_TEXTS = """[...document.querySelectorAll('svg text')].filter(text => {
    const inner = text.getBoundingClientRect(), outer = text.closest('svg').getBoundingClientRect();
    return inner.left < outer.left - 1 || inner.right > outer.right + 1 ||
        inner.top < outer.top - 1 || inner.bottom > outer.bottom + 1;
}).map(text => text.textContent)"""


def write_hostile(folder: Path) -> Path:
    return write_profile(
        folder, TAG, note=NOTE, warnings=[HOSTILE], machine={"hostname": "node2", "kernel": HOSTILE}
    )


@pytest.fixture(scope="module", params=[sys.executable, "/usr/bin/python3"], ids=["venv", "system"])
def printed(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> tuple:
    """A study with every figure, by the newest matplotlib and by the distribution's."""
    made = MadeStudy(tmp_path_factory.mktemp("page"), 0.01, command=[HOSTILE], planned_runs=99)
    made.sweep([0.25, 0.75], [100, 500], [0, 50, "0..20", "0..50"])
    made.point(1, 0.25, None, state="timeout", reason=HOSTILE)
    made.add("profile", write_hostile, mode="paged")
    done = subprocess.run(
        [request.param, "-m", "tieremu", "report", str(made.done())],
        env={**os.environ, "PYTHONPATH": str(Path(tieremu.__file__).parents[1])},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, f"tieremu: wrote {made.folder}/report.html\n")
    return made.folder / "report.html", done.stdout


@pytest.fixture(scope="module")
def browser(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Browser]:
    opened = Browser(tmp_path_factory.mktemp("chromium"))
    yield opened
    opened.close()


@pytest.fixture
def page(browser: Browser, printed: tuple) -> Browser:
    browser.open(printed[0], 1280)
    return browser


def trouble(browser: Browser) -> tuple[list[str], list[dict]]:
    """The requests for anything but the page and what is inside it, and the console's messages."""
    page, *urls = (one["request"]["url"] for one in browser.seen("Network.requestWillBeSent"))
    assert page.startswith("file:")
    messages = browser.seen("Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown")
    return [url for url in urls if not url.startswith("data:")], messages


def test_the_browser_would_notice_a_request_and_an_error(browser: Browser, tmp_path: Path) -> None:
    (tmp_path / "bad.html").write_text('<img src="absent.png"><script>absent()</script>')
    browser.open(tmp_path / "bad.html", 800)
    requests, messages = trouble(browser)
    assert requests == [(tmp_path / "absent.png").as_uri()] and messages


def test_the_page_makes_no_request_and_logs_nothing(page: Browser) -> None:
    assert trouble(page) == ([], [])


def test_every_figure_is_there_with_its_units(page: Browser) -> None:
    figures = page.evaluate(TEXTS_BY_FIGURE)
    assert set(figures) == FIGURES
    for name, texts in figures.items():
        labels = [text for text in texts if re.fullmatch(r"[\w ,]+ \([^()]+\)", text)]
        assert len(labels) >= (1 if name in WITH_ROWS else 2), name


def test_the_page_opens_with_the_answer_and_hides_no_doubt(page: Browser) -> None:
    text = page.evaluate("document.body.innerText")
    parts = [
        *(NOTE, "This study is unfinished", "1 of 56 runs failed"),
        *("How much local memory does it need?", "needs more than 100 MiB of local memory"),
        *("How much will neighbours hurt it?", "Slowdown against local memory", "Failed runs"),
        *("Warnings", "A made-up processor", "3.2% on a remote chase", "tieremu study --out"),
    ]
    places = [text.index(part) for part in parts]
    assert places == sorted(places)


def test_text_from_the_files_stays_text(page: Browser, printed: tuple) -> None:
    assert page.evaluate("document.querySelectorAll('script, svg b').length") == 0
    assert page.evaluate("document.body.textContent").count(SHOWN) == 3
    figures = page.evaluate(TEXTS_BY_FIGURE)
    assert all(TAG in figures[name] for name in ("curve", "roofline", "ic-phases", "prefetching"))
    assert "_setup" in map(str.strip, figures["curve"])
    assert SHOWN in printed[1] and "\x1b" not in printed[1]


@pytest.mark.parametrize("width", [360, 1280])
def test_nothing_sticks_out(browser: Browser, printed: tuple, width: int) -> None:
    browser.open(printed[0], width)
    assert browser.evaluate("document.documentElement.scrollWidth") <= width
    assert browser.evaluate(CLIPPED_TEXTS) == []


def test_the_terminal_gets_the_table(printed: tuple) -> None:
    lines = [" ".join(line.split()) for line in printed[1].splitlines()]
    assert lines[0] == NOTE
    assert "Latency Local memory LoI (%) Slowdown Sensitivity Runs Time" in lines
    rows = [line for line in lines if re.match(r"\+[15]00 ns \d+% ", line)]
    assert len(rows) == 16
    assert all(re.search(r"% \([-+][\d.]+% to [-+][\d.]+%", row) for row in rows)


def test_figures_are_files_that_stand_alone(report: Parser, tmp_path: Path) -> None:
    folder = write_run(tmp_path / "a", note=NOTE)
    figures = tmp_path / "paper" / "figures"
    report.output(folder, "--json", "--figures", str(figures))
    assert sorted(os.listdir(figures)) == ["footprint.pdf", "footprint.svg", "link.pdf", "link.svg"]
    assert (figures / "link.pdf").read_bytes().startswith(b"%PDF")
    texts = set(ElementTree.parse(figures / "footprint.svg").getroot().itertext())
    assert {"Footprint", NOTE, "memory (MiB)", "time (s)"} <= texts
    assert not (folder / "report.html").exists()


def test_out_is_a_folder_or_a_file_and_the_page_is_the_same(report: Parser, tmp_path: Path) -> None:
    folder = write_run(tmp_path / "a", remote_accesses=None)
    report.output(folder, "--out", str(tmp_path / "new"))
    report.output(folder, "--csv", "--out", str(tmp_path / "b.html"))
    assert (tmp_path / "new" / "report.html").read_bytes() == (tmp_path / "b.html").read_bytes()
    assert not (folder / "report.html").exists()


def test_a_file_that_cannot_be_written_leaves_no_other(report: Parser, tmp_path: Path) -> None:
    folder = write_run(tmp_path / "a", remote_accesses=None)
    (folder / "footprint.pdf").mkdir()
    before = sorted(os.listdir(folder))
    outcome = report.run(folder, "--figures", str(folder))
    assert outcome.status == 1 and "footprint.pdf: it is not a plain file" in outcome.err
    assert sorted(os.listdir(folder)) == before
