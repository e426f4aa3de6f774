"""What single words and short phrases mean to the guard, from `data/facts.toml`."""

import re
from functools import cache, lru_cache
from typing import Literal, NamedTuple

from medstress.clinical.drugs import all_drugs
from medstress.clinical.lexicon import WORD, any_of, fold, listed, read_data, telling_words
from medstress.clinical.sex import relatives, sex_nouns, sex_pronouns

FactKind = Literal[
    "number", "side", "drug", "hypo/hyper", "time", "degree", "finding", "site", "term",
    "relative", "sex", "certainty",
]  # fmt: skip

_LISTED: tuple[FactKind, ...] = ("side", "time", "degree", "certainty", "finding", "site", "term")
_NO_PUNCTUATION = bytes(c if chr(c).isalnum() or chr(c) == "'" else ord(" ") for c in range(256))
_ENDING = re.compile(r"(?<=\w{3})(?:ies|ing|ed|es|(?<![su])s|e|y)\Z")


class Fact(NamedTuple):
    kind: FactKind
    value: str
    #: The words that it is said of: `pulse` for `88 /minute`, `knee` for `left`.
    about: frozenset[str] = frozenset()


class Vocabulary(NamedTuple):
    #: By the words of a phrase. None for an idiom or a function word.
    meanings: dict[tuple[str, ...], Fact | None]
    longest: dict[str, int]
    #: The first two words of each listed phrase that has more than one.
    openings: frozenset[tuple[str, ...]]
    long_forms: dict[str, str]
    abbreviation: re.Pattern[str]
    eponym: re.Pattern[str]
    #: The `telling_words` of all that is not yet in its first long form, and of eponyms.
    respelled_words: frozenset[bytes]
    eponym_words: frozenset[bytes]
    term_endings: tuple[str, ...]
    drug_endings: tuple[str, ...]


@lru_cache(maxsize=32768)
def stem_of(word: str) -> str:
    stem = _ENDING.sub("", word)
    return stem[:-1] if stem.endswith(("pp", "rr", "tt")) else stem


def _inflected(phrase: str) -> list[str]:
    """Listed words are matched by their forms, since stems collide: `bit` and `bite`."""
    bare = phrase.removesuffix("e")
    forms = [f"{phrase}s", f"{bare}es", f"{bare}ed", f"{bare}ing"]
    if phrase.endswith("y"):
        forms += [f"{phrase[:-1]}ies", f"{phrase[:-1]}ied"]
    if phrase.endswith(("op", "ur", "ot", "it")):
        forms += [f"{phrase}{phrase[-1]}ed", f"{phrase}{phrase[-1]}ing"]
    return forms


def words_of(text: str) -> list[str]:
    # Most phrases are plain words, which need no pattern.
    if text.isascii():
        words = text.encode().translate(_NO_PUNCTUATION).decode().split()
        if not words or "".join(words).isalpha():
            return words
    words = WORD.findall(text)
    return [word.partition("'")[0] for word in words] if "'" in text else words


@cache
def load_vocabulary() -> Vocabulary:
    data = read_data("clinical", "facts")
    patterns = {key: listed(entries) for key, entries in data["patterns"].items()}
    entries: list[tuple[str, Fact | None]] = []
    verbs = listed(data["patterns"]["light_words"])
    entries += [(form, None) for verb in verbs for form in (verb, *_inflected(verb))]
    entries += [(phrase, None) for phrase in patterns["function_words"]]
    for kind in _LISTED:
        for entry in listed(data[kind]):
            same = entry.split(" = ")
            entries += [(word, Fact(kind, same[0])) for word in same]
            if kind != "side":
                entries[:0] = [(f, Fact(kind, same[0])) for word in same for f in _inflected(word)]
    entries += [(phrase, None) for phrase in listed(data["idioms"])]
    entries += [(name, Fact("drug", d.generic)) for d in all_drugs() for name in d.names]
    entries += [(word, Fact("relative", usual)) for word, (usual, _) in relatives().items()]
    entries += [(word, Fact("sex", sex)) for word, sex in sex_nouns().items()]
    entries += [(word, Fact("sex", f"{sex} pronoun")) for word, sex in sex_pronouns().items()]
    meanings = {tuple(words_of(fold(text))): fact for text, fact in entries}
    longest: dict[str, int] = {}
    for words in meanings:
        longest[words[0]] = max(len(words), longest.get(words[0], 0))
    long_forms = {}
    for short, forms in read_data("clinical", "abbreviations").items():
        first, *others = listed(fold(forms))
        long_forms.update(dict.fromkeys((fold(short), first, *others), first))
    return Vocabulary(
        meanings,
        longest,
        frozenset(words[:2] for words in meanings if len(words) > 1),
        long_forms,
        re.compile(rf"\b{any_of(long_forms)}\b"),
        re.compile(rf"([A-Z](?<!\w.)[a-z]+)(?:['’]s?)? {any_of(patterns['eponym_heads'])}\b"),
        telling_words(form for form, first in long_forms.items() if form != first),
        telling_words(patterns["eponym_heads"]),
        tuple(patterns["term_endings"]),
        tuple(patterns["drug_endings"]),
    )


@lru_cache(maxsize=32768)
def unlisted_fact(word: str) -> Fact | None:
    if word.startswith(("hypo", "hyper")):
        return Fact("hypo/hyper", re.sub(r"(?<=\w{7})(?:ion|ive|ia|ic|ism)\Z", "", word))
    if len(word) > 5 and word.endswith(load_vocabulary().drug_endings):
        return Fact("drug", word)
    if len(word) > 3 and word.endswith(load_vocabulary().term_endings):
        return Fact("term", word.replace("ae", "e").replace("emic", "emia").removesuffix("s"))
    return None


@cache
def everyday_stems() -> frozenset[str]:
    return frozenset(map(stem_of, listed(read_data("clinical", "everyday")["words"])))


def listed_length(words: tuple[str, ...], index: int) -> int:
    """How many words the longest listed phrase that starts here has, or 0."""
    vocabulary = load_vocabulary()
    length = min(vocabulary.longest.get(words[index], 0), len(words) - index)
    while length and words[index : index + length] not in vocabulary.meanings:
        length -= 1
    return length
