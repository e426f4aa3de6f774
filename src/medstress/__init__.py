"""Stress tests for medical AI: where does a model break, and how sure are we?

The functions here mirror the commands. Each is imported when first used, to keep start-up quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from medstress.audit.check import check as check
    from medstress.audit.compare import compare as compare
    from medstress.audit.keep import keep as keep
    from medstress.audit.listings import export as export
    from medstress.audit.listings import list_cases as list_cases
    from medstress.audit.listings import perturb as perturb
    from medstress.audit.output import load as load
    from medstress.audit.plan_file import plan as plan
    from medstress.audit.report import write_report as write_report
    from medstress.audit.reproduce import reproduce as reproduce
    from medstress.audit.review import review as review
    from medstress.audit.run import run as run
    from medstress.audit.score import score as score
    from medstress.audit.search import search as search
    from medstress.audit.tabular import audit_tabular as audit_tabular
    from medstress.cases.case import Case as Case
    from medstress.cases.columns import Columns as Columns
    from medstress.cases.question import Question as Question
    from medstress.edits.variant import Skip as Skip
    from medstress.edits.variant import Variant as Variant
    from medstress.errors import InputError as InputError
    from medstress.errors import MedstressError as MedstressError
    from medstress.findings.claims import Analysis as Analysis
    from medstress.findings.claims import Check as Check
    from medstress.findings.claims import Claim as Claim
    from medstress.findings.claims import Measure as Measure
    from medstress.findings.evidence import Evidence as Evidence
    from medstress.findings.gate import Gate as Gate
    from medstress.findings.rates import rate_check as rate_check
    from medstress.findings.results import Results as Results
    from medstress.models.chat import Reply as Reply
    from medstress.probes.arms import ask_with_controls as ask_with_controls
    from medstress.probes.arms import edit_probe as edit_probe
    from medstress.probes.protocol import AnswerIn as AnswerIn
    from medstress.probes.protocol import Ask as Ask
    from medstress.probes.protocol import Probe as Probe
    from medstress.probes.protocol import Settings as Settings
    from medstress.probes.protocol import Suite as Suite
    from medstress.probes.protocol import Task as Task
    from medstress.reading.outcome import Reading as Reading
    from medstress.store.trial import Trial as Trial

_HOMES = {
    "Analysis": "findings.claims",
    "AnswerIn": "probes.protocol",
    "Ask": "probes.protocol",
    "Case": "cases.case",
    "Check": "findings.claims",
    "Claim": "findings.claims",
    "Columns": "cases.columns",
    "Evidence": "findings.evidence",
    "Gate": "findings.gate",
    "InputError": "errors",
    "Measure": "findings.claims",
    "MedstressError": "errors",
    "Probe": "probes.protocol",
    "Question": "cases.question",
    "Reading": "reading.outcome",
    "Reply": "models.chat",
    "Results": "findings.results",
    "Settings": "probes.protocol",
    "Skip": "edits.variant",
    "Suite": "probes.protocol",
    "Task": "probes.protocol",
    "Trial": "store.trial",
    "Variant": "edits.variant",
    "ask_with_controls": "probes.arms",
    "audit_tabular": "audit.tabular",
    "check": "audit.check",
    "compare": "audit.compare",
    "edit_probe": "probes.arms",
    "export": "audit.listings",
    "keep": "audit.keep",
    "list_cases": "audit.listings",
    "load": "audit.output",
    "perturb": "audit.listings",
    "plan": "audit.plan_file",
    "rate_check": "findings.rates",
    "reproduce": "audit.reproduce",
    "review": "audit.review",
    "run": "audit.run",
    "score": "audit.score",
    "search": "audit.search",
    "write_report": "audit.report",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'medstress' has no attribute {name!r}")
    return getattr(import_module(f"medstress.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
