"""The report: one file with no script, which loads nothing."""

import shlex
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from medstress.findings import phrasing
from medstress.findings.results import Results
from medstress.findings.status import LAST_STAGE
from medstress.reading import exam
from medstress.reading.outcome import OUTCOMES
from medstress.report import first_page, headlines, marking, names, outline, plots, scales
from medstress.report.text import pathless, printable


def _as_text(value: Any) -> Any:
    """Autoescaping deals with markup. This deals with what would reorder or hide text."""
    return printable(value.replace("\r\n", "\n"), lines=True) if type(value) is str else value


@cache
def environment() -> Environment:
    """Shared by every page that medstress writes."""
    env = Environment(
        loader=PackageLoader("medstress.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_as_text,
        trim_blocks=True,
        lstrip_blocks=True,
        # A page is rendered once, so optimising its template costs more than it saves.
        optimized=False,
    )
    env.globals.update(
        names=names,
        plots=plots,
        phrasing=phrasing,
        outline=outline,
        front=first_page,
        headlines=headlines,
        number=scales.number,
        pieces=marking.pieces,
        clip=marking.clip,
    )
    env.filters["thousands"] = "{:,}".format
    env.filters["pathless"] = pathless
    return env


def render_html(results: Results, folder: str = "DIR") -> str:
    """`folder` is how the commands in the report name the audit's folder."""
    template = environment().get_template("report.html")
    return template.render(
        r=results,
        folder=shlex.quote(Path(folder).name if Path(folder).is_absolute() else folder),
        page=first_page.first_page(results),
        exam=exam,
        last_stage=LAST_STAGE,
        several=len(results.models) > 1,
        examples=outline.shown_examples(results),
        transcripts={transcript.trial: transcript for transcript in results.transcripts},
        outcomes=[o for o in OUTCOMES if any(arm.outcomes.get(o) for arm in results.arms)],
    )
