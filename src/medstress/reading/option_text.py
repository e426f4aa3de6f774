"""Recognises an option by its words, whatever their case and punctuation."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from medstress.cases.case import LETTERS
from medstress.reading.markup import plain
from medstress.reading.picks import Pick

# Signs and arrows are words here: they alone tell "Rh+" from "Rh-", or "↑ TSH" from "↓ TSH".
_WORD = re.compile(
    r"\d{1,30}(?:[.,]\d{1,30}){0,5}|[^\W\d_]{1,60}|[+<>≤≥↑↓]|(?<=\w)-(?![\w-])|(?<![\w)])-(?=\d)"
)
_ARTICLES = ("a", "an", "the")
_SPECIES = re.compile(r"([A-Z])[a-z]{4,} ([a-z]{4,})")
_BRACKETED = re.compile(r" \([^()]{1,60}\)$")


class OptionTexts:
    def __init__(self, options: Sequence[str]) -> None:
        exact: dict[tuple[str, ...], set[str]] = defaultdict(set)
        short: dict[tuple[str, ...], set[str]] = defaultdict(set)
        for letter, option in zip(LETTERS, options, strict=False):
            text = plain(option)
            exact[_words(text)].add(letter)
            for form in _short_forms(text):
                short[_words(form)].add(letter)
        self._letters = {words: frozenset(found) for words, found in (short | exact).items()}
        self._starts = {words[:n] for words in self._letters for n in range(1, len(words) + 1)}

    def at(self, text: str, start: int, *, article: bool = True) -> Pick | None:
        """The longest option whose words start here."""
        found = None
        words: tuple[str, ...] = ()
        position = start
        while word := _WORD.search(text, position, position + 70):
            gap = text[position : word.start()]
            if len(gap) > 4 or (not words and gap.strip(" (['")):
                break
            words += (word[0].casefold(),)
            if words not in self._starts:
                if article and len(words) == 1 and words[0] in (*_ARTICLES, "to"):
                    return self.at(text, word.end(), article=False)
                break
            position = word.end()
            if words in self._letters and not re.match(r"\w|-\w|'s", text[position : position + 2]):
                closes = text[position : position + 1] == "%"
                found = Pick(self._letters[words], position + closes)
        return found

    def mentions(self, text: str) -> Iterator[tuple[int, Pick]]:
        """Each option that is named, leaving out one that is part of a longer one's name."""
        covered = 0
        for word in _WORD.finditer(text):
            start = word.start()
            if start < covered or (word[0].casefold(),) not in self._starts:
                continue
            joined = start and (text[start - 1].isalnum() or text[start - 1] == "-")
            if not joined and (pick := self.at(text, start)):
                covered = pick.end
                yield start, pick


def _words(text: str) -> tuple[str, ...]:
    return tuple(word.casefold() for word in _WORD.findall(text))


def _short_forms(option: str) -> Iterator[str]:
    first, _, rest = option.partition(" ")
    if rest and first.lower() in (*_ARTICLES, "both") and not re.match(r"(?:and|or|only)\b", rest):
        yield rest
    if species := _SPECIES.fullmatch(option):
        yield f"{species[1]}. {species[2]}"
    if _BRACKETED.search(option):
        yield _BRACKETED.sub("", option)
