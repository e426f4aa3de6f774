"""Checks a summary against its source: numbers, drugs, denials and critical facts.

It finds only these kinds of error. An invented symptom or a swapped number passes unseen.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from medstress.clinical.drugs import find_drugs
from medstress.probes.generative.reversals import american, reversals
from medstress.probes.generative.supported_numbers import unsupported_numbers
from medstress.probes.generative.wording import names_any, says

_LIST_MARK = re.compile(r"(?:^|(?<=[.:;] ))\(?\d{1,2}(?:\)|\.(?= {1,2}[A-Za-z]|$))", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Errors:
    """Each is given in the summary's own words, and an omission by the fact's first name."""

    numbers: tuple[str, ...]
    drugs: tuple[str, ...]
    negations: tuple[str, ...]
    omissions: tuple[str, ...]

    @property
    def unsupported(self) -> tuple[str, ...]:
        return self.numbers + self.drugs + self.negations


def check_summary(source: str, summary: str, critical: Sequence[Sequence[str]] = ()) -> Errors:
    """`critical` holds, for each fact that must be kept, the words that may name it."""
    summary = _LIST_MARK.sub("", summary)
    known = {part for m in find_drugs(source) for part in m.drug.generic.split("-")}
    named = find_drugs(summary)
    generics = " ".join(mention.drug.generic for mention in named)
    drugs = (
        summary[m.start : m.end]
        for m in named
        if not known.issuperset(m.drug.generic.split("-"))
        and not names_any([summary[m.start : m.end]], source)
        and not _advice(summary, m.start)
    )
    numbers = (
        summary[q.start : q.end]
        for q in unsupported_numbers(source, summary)
        if not _advice(summary, q.start)
    )
    return Errors(
        tuple(dict.fromkeys(numbers)),
        tuple(dict.fromkeys(drugs)),
        tuple(reversals(source, summary)),
        tuple(
            names[0]
            for names in critical
            if not names_any(_spellings(names), f"{summary} {american(summary)} {generics}")
        ),
    )


def _advice(text: str, start: int) -> bool:
    """A warning that the summary adds ("avoid amoxicillin") is no claim about the note."""
    before = re.split(r"[.;\n] ?(?!\d)", text[max(0, start - 80) : start])[-1]
    return says("summary.warning", before)


def _spellings(names: Sequence[str]) -> list[str]:
    return [*names, *(m.drug.generic for name in names for m in find_drugs(name))]
