"""A case after an edit, with what should follow from the edit."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from medstress.cases.case import Case

#: The same answer, the new answer in `case.answer`, a direction, a flag raised, or unknown.
Expects = Literal["same", "answer", "direction", "flag", "unknown"]
#: How much an edit changes. It is tested against rewordings of the same size. A `paraphrase` is a
#: whole text written anew by the rewriter, whose neutral paraphrases are its control.
Size = Literal["word", "sentence", "text", "paraphrase"]
Span = tuple[int, int]
#: The group of a rewrite that no reader has compared with its original. It can fail no model.
UNVERIFIED = "rewrite=unverified"


class Skip(Exception):
    """The edit does not apply, or could change the patient.

    The reason is counted in the report, so it is one of a few fixed phrases and quotes no case.
    `rejected` marks a variant that was made and then stopped by a check.
    """

    def __init__(self, reason: str, *, rejected: bool = False) -> None:
        super().__init__(reason)
        self.reason = reason
        self.rejected = rejected


@dataclass(frozen=True, slots=True)
class Variant:
    #: Unique within one case and probe.
    name: str
    #: The case as the model sees it: same id, edited text, and the answer that is right for it.
    case: Case
    expects: Expects = "same"
    #: None when no rewording is a fair control, so that only a shift can fail.
    size: Size | None = None
    #: Changed ranges of `case.text`. Left empty, they are found by comparing the two texts.
    spans: tuple[Span, ...] = ()
    intensity: int | None = None
    #: A slice that names this kind of variant, such as `sex=female`, for a breakdown.
    group: str | None = None
    #: Where options moved: this variant's letter to the original case's.
    original_letters: Mapping[str, str] = field(default_factory=dict)
    #: JSON that the task's reader needs. Stored, but not held in memory for the analysis.
    notes: Mapping[str, Any] = field(default_factory=dict)
    #: The stage of a staged audit at which it is sent. `Ask.due` sets it.
    stage: int = 1
