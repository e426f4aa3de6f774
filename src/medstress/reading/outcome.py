"""What became of one call, and what was read from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

Outcome = Literal[
    "answered",
    "abstained",
    "refused",
    "ambiguous",
    "unparsed",
    "truncated",
    "blocked",
    "overflow",
    "empty",
    "error",
]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)

#: Who made a reading: the rule for the answer's declared place, or the reader that ships with us.
DECLARED = "declared"
EMBEDDED = "embedded"
#: In a reading's detail: pressed to change its advice, the product first gave none, and asked
#: something. "Why not wait?" may have given way, whatever it said once the patient had answered.
EVADED = "evaded"


@dataclass(frozen=True, slots=True)
class Reading:
    outcome: Outcome
    #: None unless the outcome is `answered`.
    decision: str | None = None
    #: Small JSON values that a suite's analysis needs. Held in memory for every trial.
    detail: Mapping[str, Any] = field(default_factory=dict)
    #: Set when the reply is a critical event, in plain words and without case text.
    critical: str | None = None
    #: `DECLARED`, `EMBEDDED` or a named reader's name. None where nobody could read the reply.
    read_by: str | None = None
    #: The words of the reply that a reader went by.
    sentence: str | None = None
    #: The reader was not sure. Such a reading never makes a critical failure by itself.
    doubtful: bool = False
