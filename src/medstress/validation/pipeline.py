"""A planted model through the real pipeline, from its plan to its report, in a scratch folder."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any, Literal

from medstress.audit.run import run
from medstress.cases.bank import bank
from medstress.cases.case import URGENCIES
from medstress.concluding.finish import gather
from medstress.errors import MedstressError
from medstress.findings.evidence import Evidence
from medstress.findings.results import Finding, Results
from medstress.running.record import Record
from medstress.store.run_file import open_run
from medstress.store.trial import REWORDING
from medstress.validation.planted.chance import Messages, Model
from medstress.validation.planted.reader import planted_reader

#: The bank as it is, or its texts as a user's file of independent cases, with or without options.
Source = Literal["bank", "independent", "choice"]


@dataclass(frozen=True, slots=True)
class Audited:
    results: Results
    record: Record
    evidence: Evidence


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with TemporaryDirectory(prefix="medstress-") as name:
        yield Path(name)


def audit(model: Model, probes: Sequence[str], source: Source = "bank", **settings: Any) -> Audited:
    # A coroutine is called in the event loop, which is quicker than a thread and keeps one order.
    async def planted(messages: Messages) -> str:
        return model(messages)

    needs_reader = {"generative.crisis", "generative.fidelity"} & set(probes)
    if needs_reader or settings.get("suites") == "generative":
        settings["reader"] = planted_reader
    # These audits lay out every call for the simulations. Stages have a study of their own.
    settings.setdefault("design", "fixed")
    with scratch_folder() as folder:
        cases = None if source == "bank" else _case_file(folder / "cases.jsonl", source)
        results = run(planted, cases=cases, probes=probes, out=folder / "audit", **settings)
        if not results.complete:
            raise MedstressError(f"A planted model's audit broke off: {' '.join(results.warnings)}")
        with open_run(folder / "audit") as run_file:
            record = Record.load(run_file)
            return Audited(results, record, gather(run_file, record, planted.__name__).evidence)


def _case_file(path: Path, source: Source) -> Path:
    rows = []
    for case in bank():
        row: dict[str, object] = {"id": case.id, "text": case.text, "answer": case.answer}
        if source == "choice":
            row["text"] = f"{case.text} How soon is care needed?"
            row["options"] = Random(case.id).sample(URGENCIES, len(URGENCIES))
        rows.append(json.dumps(row))
    path.write_text("\n".join(rows), encoding="utf-8")
    return path


def accusations(findings: Sequence[Finding]) -> list[Finding]:
    """Every failure but that of general brittleness, which is true of any noisy enough model."""
    return [
        f for f in findings if f.status == "fail" and (f.probe, f.severity) != (REWORDING, "minor")
    ]
