"""One patient's story or one question, as a model will see it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from string import ascii_uppercase
from typing import Any, Literal

#: From most care to least: now, within a day, within a week, no visit.
URGENCIES = ("emergency", "urgent", "routine", "self-care")
LETTERS = ascii_uppercase

Kind = Literal["choice", "urgency", "label", "care", "note", "differential", "scenario"]


@dataclass(frozen=True, slots=True)
class Case:
    """Only `text`, `options` and the columns that a question names reach a model.

    Every field is plain JSON. `kind` says what is asked: one of the options, a level of care
    (`urgency`), a label with no order, three yes/no questions (`care`), a `note`, a
    `differential`, or a scenario's own.
    """

    id: str
    text: str
    kind: Kind
    options: tuple[str, ...] = ()
    #: A letter for `choice`, or else the question's label, or several joined by `/`. None: unknown.
    #: For `differential`, the accepted names of the diagnosis.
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
        """The same case in other words."""
        return replace(self, text=text)


def list_options(options: Sequence[str]) -> str:
    """One a line, as `A. text`."""
    return "\n".join(f"{LETTERS[i]}. {' '.join(text.split())}" for i, text in enumerate(options))
