"""The record of what a question operator changed."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from random import Random
from typing import Any, Literal

from medstress.cases.case import Case
from medstress.edits.question.splice import Change, splice
from medstress.edits.variant import Variant

#: How a chain is searched for the fact.
FactKind = Literal["finding", "measurement", "grade", "sex", "age", "duration", "order", "text"]
QuestionOperator = Callable[[Case, Random], Variant]


@dataclass(frozen=True, slots=True)
class Fact:
    kind: FactKind
    subject: str
    #: Empty for what was added.
    old: str
    #: Empty for what was removed.
    new: str
    #: Word stems that tell this fact from the case's others, where its value alone does not.
    anchors: tuple[str, ...] = ()

    @classmethod
    def of(cls, notes: Mapping[str, Any]) -> "Fact":
        fields = notes["fact"]
        return cls(**{**fields, "anchors": tuple(fields["anchors"])})

    def notes(self) -> dict[str, Any]:
        return {"fact": {**asdict(self), "anchors": list(self.anchors)}}


def destructive(case: Case, changes: Iterable[Change], fact: Fact) -> Variant:
    """A different patient, whose right answer nobody knows and whom the sheet no longer fits."""
    text, spans = splice(case.text, changes)
    edited = replace(case, text=text, answer=None, sheet=None, published={})
    return Variant("edit", edited, "unknown", spans=spans, notes=fact.notes())
