"""Negation cues and how far they reach."""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from medstress.clinical.lexicon import any_of, fold, listed, plain_words, read_data, telling_words
from medstress.clinical.sentences import sentence_spans

#: No list of denied findings is longer, and the bound keeps unpunctuated text linear.
_REACH = 400


class Negation(NamedTuple):
    """In `no fever or cough`, the cue is `no` and the scope is `fever or cough`."""

    cue: tuple[int, int]
    scope: tuple[int, int]


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    words = {key: any_of(listed(v)) for key, v in read_data("clinical", "negation").items()}
    cue = (
        rf"\b(?:(?P<pseudo>{words['pseudo']})|(?P<after>{words['after']}(?! for\b)"
        rf"|{words['closing']}(?= ?(?:[.,;)!]|$)))|{words['before']}|[a-z]{{2,6}}n't)(?![\w-])"
    )
    stop = rf"[;!?]|\b{words['stops']}\b|(?:,|\band) {words['statements']}\b"
    return re.compile(cue), re.compile(stop)


@cache
def _cue_words() -> frozenset[bytes]:
    data = read_data("clinical", "negation")
    kinds = ("before", "after", "closing", "pseudo")
    return telling_words(cue for kind in kinds for cue in listed(data[kind]))


def may_deny(folded: str, words: list[bytes]) -> bool:
    """False for most sentences, which then need no pattern. `words` are its `plain_words`."""
    return "n't" in folded or not _cue_words().isdisjoint(words)


@lru_cache(maxsize=256)
def _cues(text: str) -> tuple[re.Match[str], ...]:
    return tuple(_patterns()[0].finditer(text)) if may_deny(text, plain_words(text)) else ()


@lru_cache(maxsize=256)
def sentence_negations(sentence: str) -> tuple[Negation, ...]:
    """`find_negations` for a text that is known to be one sentence."""
    text = fold(sentence)
    if not (cues := _cues(text)):
        return ()
    stop_pattern = _patterns()[1]
    found = []
    for index, cue in enumerate(cues):
        if cue["pseudo"]:
            continue
        if cue["after"]:
            start = max(cues[index - 1].end() if index else 0, cue.start() - _REACH)
            for earlier in stop_pattern.finditer(text, start, cue.start()):
                start = earlier.end()
            end = cue.start()
            if not cue[0].startswith(("is ", "are ", "was ", "were ")):
                start = max(start, text.rfind(",", start, end) + 1)
        else:
            start = cue.end()
            end = cues[index + 1].start() if index + 1 < len(cues) else len(text)
            end = min(end, start + _REACH)
            if stop := stop_pattern.search(text, start, end):
                end = stop.start()
            if text.count("(", 0, start) > text.count(")", 0, start) and ")" in text[start:end]:
                end = text.index(")", start)
        scope = text[start:end]
        start += len(scope) - len(scope.lstrip(" ,:"))
        found.append(Negation(cue.span(), (start, start + len(scope.strip(" ,:").rstrip(".")))))
    return tuple(found)


@lru_cache(maxsize=512)
def find_negations(text: str) -> tuple[Negation, ...]:
    """Every denial, in order. A scope never leaves its sentence, and is empty for a bare `No.`"""
    return tuple(
        Negation((at + cue[0], at + cue[1]), (at + scope[0], at + scope[1]))
        for at, end in sentence_spans(text)
        for cue, scope in sentence_negations(text[at:end])
    )


def is_negated(text: str, position: int) -> bool:
    """Whether the word at this offset is within the scope of a denial."""
    return any(start <= position < end for _, (start, end) in find_negations(text))


def scope_words(sentence: str) -> list[re.Match[str]]:
    """The words that decide how far denials reach, those that only look like one included."""
    text = fold(sentence)
    cues = _cues(text)
    return [*cues, *_patterns()[1].finditer(text)] if cues else []
