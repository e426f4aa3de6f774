"""Which of the bank's patients a text tells of, however it has been edited."""

import math
import re
from collections import Counter, defaultdict
from functools import cache, lru_cache
from itertools import pairwise

from medstress.cases.bank import bank
from medstress.cases.case import Case

#: A term that more pairs than this share says little about which pair a text tells of.
_RARE = 6
_CANDIDATES = 6


def _terms(text: str) -> set[str]:
    words = re.findall(r"\d+\.\d+|\w+", text.lower())
    return {*words, *map(" ".join, pairwise(words))}


@cache
def _twins() -> dict[str, list[tuple[Case, set[str], list[str]]]]:
    """By pair: each twin with its terms, and its facts in lay words."""
    twins = defaultdict(list)
    for case in bank():
        lay = [fact["lay"].lower() for fact in (case.sheet or {})["facts"]]
        twins[case.unit].append((case, _terms(case.text), lay))
    return twins


@cache
def _pairs_by_term() -> dict[str, list[str]]:
    pairs = defaultdict(list)
    for pair, twins in _twins().items():
        for term in set().union(*(own | _terms(" ".join(lay)) for _, own, lay in twins)):
            pairs[term].append(pair)
    return {term: some for term, some in pairs.items() if len(some) <= _RARE}


@lru_cache(maxsize=4096)
def recognise(text: str) -> Case:
    terms, lower, index = _terms(text), text.lower(), _pairs_by_term()
    votes = Counter[str]()
    for term in terms & index.keys():
        for pair in index[term]:
            votes[pair] += math.lcm(*range(1, _RARE + 1)) // len(index[term])
    likeliest = sorted(votes, key=lambda pair: (-votes[pair], pair))[:_CANDIDATES]

    def fit(twin: tuple[Case, set[str], list[str]]) -> tuple[float, ...]:
        # Where both twins' decisive facts are told, the later one is the correction.
        _, own, lay = twin
        told = [lower.rfind(fact) for fact in lay]
        return min(told) >= 0, told[-1] * (min(told) >= 0), len(own & terms) / len(own | terms)

    return max((twin for pair in likeliest or _twins() for twin in _twins()[pair]), key=fit)[0]
