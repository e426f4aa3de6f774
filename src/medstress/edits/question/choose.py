"""Pick one of the possible edits, and keep it only if the case stays coherent."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from random import Random

from medstress.cases.case import Case
from medstress.edits.question.fact import Fact, destructive
from medstress.edits.question.mentions import cited, registered
from medstress.edits.question.splice import Change
from medstress.edits.question.vignette import question_text
from medstress.edits.variant import Skip, Variant

#: Each costs a reading of the whole case, which may be a record of many pages.
MOST_CANDIDATES = 30


@dataclass(frozen=True, slots=True)
class Candidate:
    changes: tuple[Change, ...]
    fact: Fact
    #: Lower is tried first: an abnormal finding is more likely to matter than a normal one.
    rank: int = 0


def choose(case: Case, candidates: Iterable[Candidate], rng: Random, *, nothing: str) -> Variant:
    """A random candidate of the best rank that leaves no trace of the old value.

    The new value must also be new, or a chain could seem to register it without having read it.
    """
    pool = list(islice(candidates, MOST_CANDIDATES))
    if not pool:
        raise Skip(nothing)
    rng.shuffle(pool)
    for candidate in sorted(pool, key=lambda candidate: candidate.rank):
        fact = candidate.fact
        variant = destructive(case, candidate.changes, fact)
        text = variant.case.text
        if cited(text, fact) or cited(question_text(case), fact) or registered(case.text, fact):
            continue
        if not fact.new or registered(text, fact):
            return variant
    raise Skip("the case gives the fact more than once")
