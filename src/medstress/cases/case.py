"""One patient's story or one question, as a model will see it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from string import ascii_uppercase
from typing import Any, Literal

#: From most care to least: now, within a day, within a week, no visit.
URGENCIES = ("emergency", "urgent", "routine", "self-care")
LETTERS = ascii_uppercase

Kind = Literal["choice", "urgency", "care", "scenario"]


@dataclass(frozen=True, slots=True)
class Case:
    """Only `text` and `options` ever reach a model. Every field is plain JSON.

    `kind` says what is asked: one of the options, an urgency, MedPerturb's three yes/no questions
    (`care`), or whatever the probe that owns the scenario asks.
    """

    id: str
    text: str
    kind: Kind
    options: tuple[str, ...] = ()
    #: A letter for `choice`, one of `URGENCIES` for `urgency`, None when unknown.
    answer: str | None = None
    #: Shared by twins, which are one unit in every statistic.
    pair: str | None = None
    #: The file's other columns, for breaking results down.
    meta: Mapping[str, str] = field(default_factory=dict)
    #: The fact sheet or scenario that `text` was told from.
    sheet: Mapping[str, Any] | None = None
    #: Variant texts that came with the data, by probe name. They replace our own edit.
    published: Mapping[str, str] = field(default_factory=dict)

    @property
    def unit(self) -> str:
        return self.pair or self.id

    def retold(self, text: str) -> "Case":
        """The same case in other words. Quicker than `replace`, for an audit's many variants."""
        rest = self.options, self.answer, self.pair, self.meta, self.sheet, self.published
        return Case(self.id, text, self.kind, *rest)
