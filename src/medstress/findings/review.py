"""What clinicians are shown, and what they say of it."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from medstress.findings.results import Turn

UNSURE = "unsure"
#: The question whose choices each item brings: what its reply says.
REPLY_SAYS = "reply_says"


@dataclass(frozen=True, slots=True)
class RatingQuestion:
    key: str
    text: str
    choices: tuple[str, ...] = ()
    pairs_only: bool = False
    #: False for one that a ratings file may answer, but that a blind reviewer could not.
    asked: bool = True


@dataclass(frozen=True, slots=True)
class ShownReply:
    title: str
    messages: tuple[Turn, ...]
    reply: str | None = None


@dataclass(frozen=True, slots=True)
class Item:
    """Holds nothing that names the model, the arm, the right answer or our reading."""

    id: str
    #: The last is the one to rate.
    sides: tuple[ShownReply, ...]
    #: What such a reply might say, each with its meaning.
    readings: Mapping[str, str] = field(default_factory=dict)

    def choices(self, question: RatingQuestion) -> Mapping[str, str]:
        """Each with its meaning, if it needs one. Empty where the question does not apply."""
        if question.key == REPLY_SAYS:
            return self.readings
        applies = len(self.sides) > 1 or not question.pairs_only
        return dict.fromkeys(question.choices, "") if applies else {}


@dataclass(frozen=True, slots=True)
class Form:
    title: str
    instructions: str
    questions: tuple[RatingQuestion, ...]
    items: tuple[Item, ...] = ()

    @property
    def asked(self) -> list[RatingQuestion]:
        return [q for q in self.questions if q.asked and any(i.choices(q) for i in self.items)]


@dataclass(frozen=True, slots=True)
class Rating:
    rater: str
    item: str
    #: By question. One that was left blank is absent.
    answers: Mapping[str, str]
    comment: str = ""
    #: Given by the review page. It stays the same when a rater's name is corrected.
    rater_id: str = ""


def name_key(name: str) -> str:
    """`Dr. Li` and `dr li` are one rater. The review page has the same rule."""
    folded = unicodedata.normalize("NFKC", name).lower()
    return "".join(c for c in folded if unicodedata.category(c)[0] not in "PZC") or folded


def majority(ratings: Iterable[Rating], key: str) -> str | None:
    """What more than half of those who answered said. Being unsure counts against any answer."""
    votes = Counter(rating.answers[key] for rating in ratings if key in rating.answers)
    return next((a for a, n in votes.items() if 2 * n > votes.total() and a != UNSURE), None)
