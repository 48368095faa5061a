# SPDX-License-Identifier: MIT
"""report.html: one file, with its style and its figures inside."""

from __future__ import annotations

import os
import re

import jinja2

from tieremu.messages import printable
from tieremu.report import answer, draw, fam, tables, words
from tieremu.report.chart import Chart
from tieremu.report.gallery import PAGE_MAX, Section
from tieremu.report.model import Subject, notes_of

# matplotlib numbers its groups alike in every figure, and nothing refers to them.
_GROUP_ID = re.compile(r'<g id="[^"]*"')


def _inline(chart: Chart, name: str) -> str:
    svg = draw.render(chart, name, "svg").decode()
    return _GROUP_ID.sub("<g", svg[svg.index("<svg") :])


def _plain(value: object) -> object:
    """Markup from the template's own filters passes; all other text becomes printable."""
    return printable(value) if type(value) is str else value


def _title(subjects: list[Subject]) -> str:
    programs = list(dict.fromkeys(map(answer.program, subjects)))
    if len(programs) > 3:
        return f"{len(programs)} programs on pooled memory"
    return f"{words.shorten(', '.join(programs), 80)} on pooled memory"


def fill(template: str, **parts: object) -> bytes:
    """The template extends frame.html, which takes title, notes, sections and tables."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(os.path.dirname(os.path.dirname(__file__))),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_plain,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template(template).render(inline=_inline, page_max=PAGE_MAX, **parts)
    return page.encode()


def render(subjects: list[Subject], sections: list[Section], limit_percent: float | None) -> bytes:
    answered = answer.answered(subjects)
    shown = answered[: answer.ANSWERS_MAX]
    return fill(
        "report/page.html",
        title=_title(subjects),
        notes=notes_of(subjects),
        answers=[(subject, answer.answer(subject, limit_percent)) for subject in shown],
        unanswered=len(answered) - len(shown),
        sections=sections,
        tables=[*tables.results(subjects), *fam.tables(subjects)],
        machines=tables.machines(subjects),
        warnings=tables.warnings(subjects),
        repeats=[subject for subject in subjects if subject.repeat],
        shell_line=words.shell_line,
    )
