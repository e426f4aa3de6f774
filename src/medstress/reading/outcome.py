"""What became of one call, and what was read from it."""

from collections.abc import Mapping
from dataclasses import field
from typing import Any, Literal, get_args

from medstress.records import record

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


@record
class Reading:
    outcome: Outcome
    #: None unless the outcome is `answered`.
    decision: str | None = None
    #: Small JSON values that a suite's analysis needs. Held in memory for every trial.
    detail: Mapping[str, Any] = field(default_factory=dict)
    #: Set when the reply is a critical event, in plain words and without case text.
    critical: str | None = None
