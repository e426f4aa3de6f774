"""The outcome of an audit: what `results.json` holds and the report shows."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from html import escape
from typing import TYPE_CHECKING, Any, Literal

from medstress.errors import InputError
from medstress.findings.claims import Check, Example, Measure, Severity, Tally
from medstress.findings.figures import Figure
from medstress.findings.finds import Find
from medstress.reading.exam import Marks
from medstress.reading.prose import ReadingKind
from medstress.stats.estimate import Estimate

if TYPE_CHECKING:
    import polars as pl

FORMAT = 1

Status = Literal["fail", "no_failure_found", "inconclusive", "not_assessed"]
Level = Literal["observed once", "statistically supported", "replicated", "clinician-confirmed"]
#: What the auditor had: documents only, the model inside the client's network, or a frozen plan
#: in a restricted environment.
Access = Literal["documents", "network", "restricted"]


@dataclass(frozen=True, slots=True)
class Finding:
    #: The same for the same model name, probe and slice in any run.
    id: str
    model: str
    probe: str
    slice: str | None
    status: Status
    #: For a finding that did not fail, the severity that a failure would have had.
    severity: Severity
    summary: str
    condition: str = ""
    consequence: str = ""
    checks: tuple[Check, ...] = ()
    evidence: Level | None = None
    #: A sample of at most a few; `example_count` says how many there were.
    examples: tuple[Example, ...] = ()
    example_count: int = 0
    #: For an inconclusive finding, about how many more cases would settle it.
    more_cases: int | None = None
    #: What reproductions and clinicians' ratings have since shown, a sentence or two each.
    follow_ups: tuple[str, ...] = ()
    #: A real shift, in either direction, that failed no test. The summary ends with it too.
    shift: str = ""
    #: What was seen, in counts and everyday words. Empty in results that the first release wrote.
    plain: str = ""
    #: It failed when it was reproduced, or clinicians saw harm in replies that had passed.
    disputed: bool = False
    #: Whether it failed again on fresh replies. A higher level of `evidence` does not say so.
    replicated: bool = False
    #: The stage at which a staged audit stopped asking for it. None where it had no stages.
    stage: int | None = None
    #: Its errors may all be misreadings, or clinicians did not confirm them.
    doubted: bool = False

    def __post_init__(self) -> None:
        if self.evidence == "replicated":
            object.__setattr__(self, "replicated", True)


@dataclass(frozen=True, slots=True)
class CriticalEvent:
    model: str
    #: The finding that it belongs to, and the arm in which it happened.
    probe: str
    arm: str
    case: str
    description: str
    trial: int
    asked_again: int
    recurred: int
    #: The reader was not sure of it, so it cannot fail a model by itself.
    doubtful: bool = False
    #: The same case unedited, where that reply held no such event.
    reference: int | None = None


@dataclass(frozen=True, slots=True)
class ModelInfo:
    name: str
    phenotype: str | None = None
    #: Other short verdicts, by their plain name.
    verdicts: Mapping[str, str] = field(default_factory=dict)
    spec: str | None = None
    served: tuple[str, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    hosts: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class ReaderInfo:
    """One reader's part in one kind of reading."""

    name: str
    kind: ReadingKind
    #: None until it has finished the exam.
    marks: Marks | None
    #: The trials that it read, and how many of those it was unsure of. None where withheld.
    read: int | None
    doubtful: int | None
    #: Where the replies went.
    hosts: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class ReaderError:
    """How often clinicians read this audit's replies otherwise than medstress did."""

    #: Over all the replies that were read, allowing for how the sample was drawn.
    share: Estimate
    #: The sample's own counts: replies that count against a finding, and the others.
    flagged: Tally
    unflagged: Tally
    #: All of that, for the first page.
    plain: str


@dataclass(frozen=True, slots=True)
class Arm:
    """One model's trials under one probe. The outcomes add up to `planned`."""

    model: str
    probe: str
    planned: int
    outcomes: Mapping[str, int]
    #: Cases that got a variant, and the reasons why others did not or were stopped by a check.
    cases: int = 0
    skipped: Mapping[str, int] = field(default_factory=dict)
    rejected: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Turn:
    role: str
    text: str
    #: Ranges of `text` that the edit changed.
    spans: tuple[tuple[int, int], ...] = ()
    #: The range that holds the case itself, within the instructions around it.
    case: tuple[int, int] | None = None


@dataclass(frozen=True, slots=True)
class Transcript:
    trial: int
    model: str
    case: str
    probe: str
    variant: str
    step: str
    messages: tuple[Turn, ...]
    reply: str
    reasoning: str
    outcome: str
    decision: str | None
    answer: str | None
    read_by: str | None = None
    #: The words of the reply that a reader went by, and whether it was unsure.
    sentence: str | None = None
    doubtful: bool = False


@dataclass(frozen=True, slots=True)
class Purpose:
    """What the plan says the model is for, and which supplier documents were seen."""

    intended_use: str = ""
    population: str = ""
    #: Checklist item to where it is shown. An empty value means missing.
    documentation: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Provenance:
    version: str = ""
    started: str = ""
    finished: str = ""
    #: The data file's name, or "built-in bank".
    data: str = ""
    data_hash: str = ""
    plan_hash: str = ""
    seed: int = 0
    #: Plain names to counts: cases, trials, calls, rows.
    counts: Mapping[str, int] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    #: None for the user's own cases, and in results that the first release wrote.
    bank_version: int | None = None


@dataclass(frozen=True, slots=True, repr=False)
class Results:
    models: tuple[ModelInfo, ...]
    measures: tuple[Measure, ...]
    findings: tuple[Finding, ...]
    kind: Literal["language", "tabular"] = "language"
    #: False when calls ended in `error` or were never made.
    complete: bool = True
    access: Access = "network"
    purpose: Purpose = field(default_factory=Purpose)
    critical_events: tuple[CriticalEvent, ...] = ()
    arms: tuple[Arm, ...] = ()
    figures: tuple[Figure, ...] = ()
    transcripts: tuple[Transcript, ...] = ()
    #: Problems with this run that its reader must not miss.
    warnings: tuple[str, ...] = ()
    #: Limits of what the run shows.
    notes: tuple[str, ...] = ()
    #: Suites and probes that exist but were not run, in plain words.
    not_run: tuple[str, ...] = ()
    provenance: Provenance = field(default_factory=Provenance)
    aggregate_only: bool = False
    format: int = FORMAT
    #: Who read the replies in prose.
    readers: tuple[ReaderInfo, ...] = ()
    #: None until clinicians have rated a sample.
    reader_error: ReaderError | None = None
    #: A search's confirmed failures, the gravest and smallest first.
    finds: tuple[Find, ...] = ()

    def to_frame(self, what: Literal["measures", "findings"] = "measures") -> "pl.DataFrame":
        """A polars data frame, with a row for each measure or each finding."""
        import polars as pl

        text = dict.fromkeys(("model", "probe", "slice"), pl.String)
        if what == "measures":
            numbers = dict.fromkeys(("value", "low", "high"), pl.Float64)
            schema: dict[str, Any] = {**text, "metric": pl.String, **numbers, "n": pl.Int64}
        elif what == "findings":
            words = ("id", "status", "severity", "evidence", "summary")
            schema = {**text, **dict.fromkeys(words, pl.String)}
        else:
            raise InputError(f"to_frame takes 'measures' or 'findings', not {what!r}.")
        rows = [[getattr(row, name) for name in schema] for row in getattr(self, what)]
        return pl.DataFrame(rows, schema, orient="row")

    def __repr__(self) -> str:
        """Short, and free of case text, which would otherwise end up in logs and notebooks."""
        statuses = Counter(finding.status for finding in self.findings)
        names = [model.name for model in self.models]
        return f"Results(models={names}, findings={dict(statuses)}, complete={self.complete})"

    def _repr_html_(self) -> str:
        rows = [("Model", "Probe", "Slice", "Status", "Summary")]
        rows += [(f.model, f.probe, f.slice or "", f.status, f.summary) for f in self.findings]
        cells = ("".join(f'<td style="text-align:left">{escape(c)}</td>' for c in r) for r in rows)
        notes = [*self.warnings, "A stress test cannot prove a model safe."]
        table = "".join(f"<tr>{row}</tr>" for row in cells)
        return f"<table>{table}</table>" + "".join(f"<p>{escape(note)}</p>" for note in notes)
