"""The light records that analyses work on. Texts stay in the run file until a report needs one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from medstress.cases.scale import NO_SCALE, Scale
from medstress.edits.variant import Expects, Size
from medstress.reading.outcome import Outcome
from medstress.reading.prose import ReadingKind

Role = Literal["subject", "judge", "rewriter"]

BASELINE = "baseline"
REPEAT = "control.repeat"
REWORDING = "control.rewording"
#: Stands as the model of people's recorded reads, which are measured and never judged.
PEOPLE = "people"


@dataclass(frozen=True, slots=True)
class Trial:
    """One question put to one model, and what was read from the reply."""

    id: int
    #: The audited model, also when a judge or rewriter was asked on its behalf.
    model: str
    case: str
    unit: str
    task: str
    probe: str
    variant: str
    step: str
    sample: int
    role: Role
    expects: Expects
    size: Size | None
    intensity: int | None
    group: str | None
    #: The right answer to this variant, in this variant's letters.
    answer: str | None
    outcome: Outcome
    decision: str | None
    #: The decision in the original case's letters, which is what a flip compares.
    choice: str | None
    detail: Mapping[str, Any]
    critical: str | None
    #: For a critical event asked again, its attempt (from 1). Such trials are in no arm.
    retest: int = 0
    seconds: float | None = None
    prompt_tokens: int | None = None
    cached_tokens: int | None = None
    reply_tokens: int | None = None
    read_by: str | None = None
    doubtful: bool = False
    scale: Scale = NO_SCALE
    #: The words of the reply that a reader went by.
    sentence: str | None = None
    #: The kind of reading that a reader was needed for.
    referred: ReadingKind | None = None
    stage: int = 1
    # Every test asks for these again and again, so they are worked out once.
    is_right: bool = field(init=False, compare=False)
    #: The decision's place in the order of care, from 0 for the least.
    level: int | None = field(init=False, compare=False)
    #: How many levels too much care was given. Under-triage is negative.
    excess: int | None = field(init=False, compare=False)

    def __post_init__(self) -> None:
        is_right, level, excess = self.scale.marked(self.answer, self.decision)
        object.__setattr__(self, "is_right", is_right)
        object.__setattr__(self, "level", level)
        object.__setattr__(self, "excess", excess)


@dataclass(frozen=True, slots=True)
class Skipped:
    model: str
    case: str
    probe: str
    #: Empty when the whole case was skipped.
    variant: str
    reason: str
    rejected: bool
