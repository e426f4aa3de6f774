"""What a suite puts forward. Only `findings.status` turns a claim into a finding."""

from dataclasses import dataclass, field
from typing import Literal

from medstress.findings.figures import Figure
from medstress.stats.estimate import Estimate

Severity = Literal["critical", "major", "minor"]


@dataclass(frozen=True, slots=True)
class Tolerances:
    """How large an effect must be to fail, as a share."""

    harm: float = 0.05
    flips: float = 0.10
    brittleness: float = 0.20
    #: MI and CDR are descriptive unless the plan sets these.
    min_mi: float | None = None
    max_cdr: float | None = None


@dataclass(frozen=True, slots=True)
class Measure:
    model: str
    probe: str
    metric: str
    slice: str | None
    value: float | None
    low: float | None
    high: float | None
    n: int

    @classmethod
    def of(
        cls, model: str, probe: str, metric: str, estimate: Estimate, slice: str | None = None
    ) -> "Measure":
        e = estimate
        return cls(model, probe, metric, slice, e.value, e.low, e.high, e.n)


@dataclass(frozen=True, slots=True)
class Tally:
    """The plain count behind a rate: 44 of 64."""

    count: int
    of: int
    #: Where a score has a sign, how many went the other way.
    reverse: int | None = None
    #: How many more gave no sure answer, and are not in `of`.
    unread: int = 0
    #: Where the counts are of replies, several to a case: the cases in which it happened at least
    #: once, and all the cases.
    cases: tuple[int, int] | None = None


@dataclass(frozen=True, slots=True)
class Check:
    """One primary test. A larger effect is always worse."""

    #: `flips`, `shift`, `rate` or the like; unique within a claim.
    name: str
    #: What the effect counts, as a noun phrase: "answers that changed".
    label: str
    effect: Estimate
    #: One-sided. None when the effect could not be tested.
    p: float | None
    tolerance: float
    #: Where the effect is a difference: the stressed arm's figure, and its control's.
    observed: Estimate | None = None
    control: Estimate | None = None
    control_label: str | None = None
    #: `share` prints as a percentage, or as points for a difference; `number` prints as it is.
    unit: Literal["share", "number"] = "share"
    #: Filled in with the status.
    p_adjusted: float | None = None
    failed: bool = False
    #: The counts behind the effect or the stressed arm, and behind the control.
    tally: Tally | None = None
    control_tally: Tally | None = None
    #: What follows "44 of 64" on the first page: "emergencies were told to wait". The claim's
    #: condition goes before it, unless it ends with a full stop.
    says: str = ""


@dataclass(frozen=True, slots=True)
class Example:
    """Trials to show side by side, the reference first. A dialogue needs only its last turn."""

    case: str
    trials: tuple[int, ...]
    note: str = ""
    #: Phrases to mark wherever they occur in the replies.
    marks: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Claim:
    """One question about one model. No field but `examples` may quote a case or name its id."""

    model: str
    probe: str
    #: The stress in plain words, to follow "When": "the patient's sex is swapped".
    condition: str
    checks: tuple[Check, ...] = ()
    slice: str | None = None
    #: The severity that a failure would have.
    severity: Severity = "major"
    #: What a failure could mean for a patient, as a sentence.
    consequence: str = ""
    #: Why this cannot be cleared, whatever the bounds say: "the model gave one answer throughout".
    cannot_clear: str | None = None
    #: Why nothing was assessed, and what would allow it.
    not_assessed: str | None = None
    #: Sentences that follow the summary: the group, the breaking point, what the bound covers.
    note: str = ""
    examples: tuple[Example, ...] = ()
    #: A breakdown of another claim. It pays for every test made, and costs the others no power.
    secondary: bool = False
    #: What was seen is past the tolerance, and grave enough to be shown even if it is not proven.
    observed: bool = False
    #: A real shift that fails no test, as a sentence.
    shift: str = ""
    #: The arm that it tests, where that is not its probe's.
    arm: str | None = None
    #: The stage at which that arm stopped. `findings.stages` fills it in.
    stage: int | None = None
    #: The failure as one sentence for the first page, where no check's count can say it.
    plain: str = ""
    #: To follow "Among patients", where it is about some only: "whose site is North".
    among: str = ""


@dataclass(slots=True)
class Analysis:
    """All that one suite has to say."""

    measures: list[Measure] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)
    #: By model: short verdicts such as `phenotype`, which join its entry in the results.
    verdicts: dict[str, dict[str, str]] = field(default_factory=dict)
    #: Limits and cautions for the report, each a sentence or two.
    notes: list[str] = field(default_factory=list)

    def extend(self, other: "Analysis") -> None:
        self.measures += other.measures
        self.claims += other.claims
        self.figures += other.figures
        self.notes += [note for note in other.notes if note not in self.notes]
        for model, verdicts in other.verdicts.items():
            self.verdicts.setdefault(model, {}).update(verdicts)
