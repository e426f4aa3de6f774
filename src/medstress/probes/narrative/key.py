"""A sheet as the matcher sees it: the ways in which each of its facts can be said."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from medstress.cases.sheet_text import Sheet
from medstress.clinical.drugs import find_drugs
from medstress.clinical.negation import is_negated
from medstress.probes.narrative.concepts import Terms, clauses, concepts, is_qualifier, terms

#: The share of a clause's terms that an item needs, where it uses none of the fact's synonyms.
OVERLAP = 0.6

#: Clinical wording, lay wording, date, then the synonyms.
_Wordings = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Entry:
    """One fact or pertinent negative."""

    synonyms: tuple[Terms, ...]
    clauses: tuple[Terms, ...]
    vocabulary: Terms

    def evidence(self, said: Terms) -> list[Terms]:
        """Each set of the said terms that is enough to state this."""
        if said.isdisjoint(self.vocabulary):
            return []
        found = [synonym for synonym in self.synonyms if synonym <= said]
        for clause in self.clauses:
            shared = clause & said
            needed = math.ceil(OVERLAP * len({concept for concept, _ in clause}))
            if len({c for c, _ in shared}) >= needed and names_something(shared):
                found.append(shared)
        return found


@dataclass(frozen=True, slots=True, eq=False)
class Key:
    facts: tuple[Entry, ...]
    negatives: tuple[Entry, ...]
    twin: Entry
    #: Every term that is true of the patient, age and sex included.
    vocabulary: Terms
    #: The concepts of each synonym and negative of either twin, for keeping noise clear of them.
    names: frozenset[frozenset[str]]


def names_something(said: Terms) -> bool:
    return not all(is_qualifier(concept) for concept, _ in said)


def key_of(sheet: Sheet) -> Key:
    return _key(
        tuple(map(_wordings, sheet["facts"])),
        tuple(_wordings(negative, "no ") for negative in sheet["negatives"]),
        _wordings(sheet["twin_fact"]),
        f"{sheet['age']} old {sheet['sex']} {sheet['relation'] or ''}",
    )


def _wordings(fact: Mapping[str, Any], lead: str = "") -> _Wordings:
    date = fact.get("onset") or fact.get("happened") or ""
    synonyms = (lead + synonym for synonym in fact["synonyms"])
    return lead + fact["clinical"], lead + fact["lay"], date, *synonyms


@lru_cache(maxsize=1024)
def _key(
    facts: tuple[_Wordings, ...], negatives: tuple[_Wordings, ...], twin: _Wordings, patient: str
) -> Key:
    present, absent = tuple(map(_entry, facts)), tuple(map(_entry, negatives))
    vocabulary = terms(patient).union(*(entry.vocabulary for entry in (*present, *absent)))
    names = [name for fact in (*facts, twin) for name in fact[3:]]
    names += [name for negative in negatives for name in (*negative[:2], *negative[3:])]
    telling = frozenset(concepts(name) for name in names if names_something(terms(name)))
    return Key(present, absent, _entry(twin), vocabulary, telling)


def _entry(wordings: _Wordings) -> Entry:
    clinical, lay, date, *synonyms = wordings
    # "An NSAID" keeps a fact about ibuprofen.
    taken = (found for found in find_drugs(clinical) if not is_negated(clinical, found.start))
    synonyms += [found.drug.drug_class for found in taken]
    return Entry(
        tuple(filter(None, map(terms, synonyms))),
        (*clauses(clinical), *clauses(lay)),
        frozenset().union(*map(terms, (clinical, lay, date, *synonyms))),
    )
