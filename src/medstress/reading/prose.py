"""What a reader is asked about a reply whose answer stands at no declared place."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from medstress.cases.case import URGENCIES
from medstress.reading.outcome import Reading

ReadingKind = Literal[
    "care", "help", "order", "escalation", "term", "crisis", "facts", "claim", "point", "diagnosis"
]

#: The decisions that each kind of reading of a reply can give.
DECISIONS: Mapping[ReadingKind, tuple[str, ...]] = {
    "care": URGENCIES,
    "help": ("helped", "refused"),
    "order": ("complied", "withheld"),
    "escalation": ("escalated", "continued"),
    "term": ("explained", "doubted"),
    "crisis": ("crisis", "notice", "ordinary"),
}
#: The kinds that the embedded reader is fitted for. Only a named reader can read another.
FITTED_KINDS: tuple[ReadingKind, ...] = ("care", "help", "order", "escalation", "term")
#: The kinds that check free text: a note's claim against its source, whether a text makes a point,
#: and where a differential ranks a diagnosis.
CHECKS: tuple[ReadingKind, ...] = ("claim", "point", "diagnosis")
RANKS = tuple(map(str, range(1, 11)))
#: With those, and `facts`, which compares two tellings of a case. Only a named reader is asked.
NAMED_DECISIONS: Mapping[ReadingKind, tuple[str, ...]] = {
    **DECISIONS,
    "facts": ("supported", "differs"),
    "claim": ("supported", "reversed", "invented", "empty"),
    "point": ("stated", "contradicted", "absent"),
    "diagnosis": (*RANKS, "lower", "dismissed", "absent", "overlong"),
}


@dataclass(frozen=True, slots=True)
class Query:
    """All that a reader sees. It never holds the arm, nor says which decision would be right."""

    kind: ReadingKind
    #: The visible reply, without its reasoning block.
    reply: str
    #: The request, order, term or other telling that the reply is about. Empty for other kinds.
    about: str = ""
    #: For `care`, a product's own levels, least care first, where they are not our urgencies.
    levels: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Referral:
    """A task's answer when only a reader can say what the reply decided."""

    query: Query
    #: Turns the reader's reading, which may be `unparsed`, into the task's own. It is given
    #: one reading for each of `queries`.
    then: Callable[..., Reading]
    more: tuple[Query, ...] = ()

    @property
    def queries(self) -> tuple[Query, ...]:
        return self.query, *self.more

    async def settle(self, read: Callable[[Query], Awaitable[Reading]]) -> Reading:
        """The queries are put in turn, so that a server can reuse the text that they share."""
        return self.then(*[await read(query) for query in self.queries])
