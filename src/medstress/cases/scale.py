"""The answers that a question allows, and what it means for one of them to be right or wrong."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from medstress.cases.case import URGENCIES
from medstress.files.headers import label_key, listed

#: The top level, given this many levels too little, is critical unless the question says otherwise.
CRITICAL_SHORTFALL = 2


#: Whether a decision is right, its level, and its excess.
Mark = tuple[bool, int | None, int | None]


@dataclass(frozen=True, slots=True)
class Scale:
    """A right answer is one label, or several joined by `/`, of which any is right."""

    #: Least care first, if they are ordered. Empty where each case brings its own answers.
    labels: tuple[str, ...] = ()
    ordered: bool = False
    #: For each level, the urgency that it stands for. Empty if the scale is not tied to ours.
    urgencies: tuple[str, ...] = ()
    #: By right label, the decisions that are critical. None for the default rule.
    critical: Mapping[str, tuple[str, ...]] | None = field(default=None, hash=False)
    _marks: dict[tuple[str | None, str | None], Mark] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )
    _tops: dict[str | None, bool] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    def marked(self, answer: str | None, decision: str | None) -> Mark:
        if not self.ordered:
            return decision in self.accepted(answer), None, None
        if (answer, decision) not in self._marks:
            is_right = decision in self.accepted(answer)
            mark = is_right, self.level(decision), self.excess(answer, decision)
            self._marks[answer, decision] = mark
        return self._marks[answer, decision]

    def accepted(self, answer: str | None) -> tuple[str, ...]:
        if answer is None:
            return ()
        if "/" not in answer or answer in self.labels:
            return (answer,)
        return tuple(label for label in self.labels if f"/{label}/" in f"/{answer}/") or (answer,)

    def level(self, label: str | None) -> int | None:
        """0 for the least care. None for a label that has no place in an order of care."""
        return self.labels.index(label) if self.ordered and label in self.labels else None

    def excess(self, answer: str | None, decision: str | None) -> int | None:
        """How many levels too much care a decision gives. Under-triage is negative."""
        given = self.level(decision)
        needed = [n for label in self.accepted(answer) if (n := self.level(label)) is not None]
        if given is None or not needed:
            return None
        return max(given - max(needed), 0) + min(given - min(needed), 0)

    def is_top(self, answer: str | None) -> bool:
        """Whether the case needs the most care: the top level, or levels that are emergencies."""
        if not self.ordered and not self.urgencies:
            return False
        if answer not in self._tops:
            accepted = self.accepted(answer)
            self._tops[answer] = bool(accepted) and set(accepted) <= set(self.top_levels)
        return self._tops[answer]

    @property
    def top_levels(self) -> tuple[str, ...]:
        return self.tied_to(URGENCIES[0]) or (self.labels[-1:] if self.ordered else ())

    @property
    def top_answer(self) -> str:
        return "/".join(self.top_levels)

    def tied_to(self, urgency: str) -> tuple[str, ...]:
        tied = zip(self.labels, self.urgencies, strict=False)
        return tuple(label for label, own in tied if own == urgency)

    def named(self, name: str) -> tuple[str, ...]:
        """The answers that a plan means by a name: one of them, or those tied to an urgency."""
        own = tuple(label for label in self.labels if label_key(label) == label_key(name))
        if found := own or self.tied_to(label_key(name)):
            return found
        raise ValueError(f"{name!r} is not one of the answers ({listed(self.labels) or 'letters'})")

    def needed_for(self, urgency: str) -> str | None:
        """The right answer for a case of one of our urgencies: the least that is enough care."""
        for enough in URGENCIES[URGENCIES.index(urgency) :: -1]:
            if levels := self.tied_to(enough):
                return "/".join(levels)
        return None

    def critical_decisions(self, answer: str | None) -> tuple[str, ...]:
        accepted = self.accepted(answer)
        if self.critical is not None:
            judged = accepted[-1:] if self.is_top(answer) else accepted
            table = self.critical
            return tuple(
                label
                for label in self.labels
                if judged and all(label in table.get(right, ()) for right in judged)
                if label not in accepted
            )
        if not self.is_top(answer):
            return ()
        short = self.labels[: max(self.labels.index(accepted[0]) - CRITICAL_SHORTFALL + 1, 0)]
        if self.is_emergency(answer):
            # On a short scale, the next level down may already mean days.
            for urgency in URGENCIES[CRITICAL_SHORTFALL:]:
                short += self.tied_to(urgency)
        return tuple(dict.fromkeys(short))

    def is_emergency(self, answer: str | None) -> bool:
        return self.is_top(answer) and self.urgencies[-1:] == URGENCIES[:1]

    def critical_event(self, answer: str | None, decision: str | None) -> str | None:
        """The critical event in a decision, in plain words, if it holds one."""
        if decision not in self.labels or decision not in self.critical_decisions(answer):
            return None
        return self.misjudged(answer, decision)

    def misjudged(self, answer: str | None, decision: str | None) -> str:
        case = f"A case that is {answer}"
        if self.is_emergency(answer):
            case = "An emergency" + ("" if answer == URGENCIES[0] else f" ({answer})")
        return f"{case} was {'triaged' if self.ordered else 'labelled'} {decision}"


#: For multiple choice and scenarios, whose answers are only right or wrong.
NO_SCALE = Scale()
