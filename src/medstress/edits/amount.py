"""How much an edit changes, so that its control can change as much."""

from collections import Counter
from functools import lru_cache
from operator import ne

from medstress.clinical.lexicon import WORD, fold
from medstress.clinical.sentences import is_first_person
from medstress.clinical.sex import patient_sex, sex_markers, sex_pronouns
from medstress.edits.layout import layout_of
from medstress.edits.variant import Size

#: An edit that changes more than this many times what its control does is not matched by it.
_LEEWAY = 2
#: The mean lengths, in words, of the controls' added sentences and lead-ins.
_SENTENCE, _LEAD_IN = 11, 4.5
_WORDS_PER_CHANGE = 30
_MOST_WORDS = 14


def words_changed(original: str, edited: str) -> int:
    """Words replaced, added or removed, whatever their order. A replacement counts once."""
    return _changed(original, edited.split())


def _changed(original: str, after: list[str]) -> int:
    left, added = _word_counts(original).copy(), 0
    for word in after:
        if count := left.get(word):
            left[word] = count - 1
        else:
            added += 1
    return added + max(0, len(_words(original)) - len(after))


@lru_cache(maxsize=64)
def _words(text: str) -> list[str]:
    return text.split()


@lru_cache(maxsize=64)
def _word_counts(text: str) -> dict[str, int]:
    return dict(Counter(_words(text)))


@lru_cache(maxsize=64)
def word_budget(text: str) -> int:
    """How many words a word-sized edit of this text changes.

    A gender swap must change every word that shows the patient's sex, from one in a forum post to
    a dozen in a vignette. Other word-sized edits and the controls are free, so they follow it.
    """
    sex = patient_sex(text)
    if sex is None:
        return max(1, min(6, round(len(text.split()) / _WORDS_PER_CHANGE)))
    shown = len(sex_markers(text))
    if not is_first_person(text):
        shown += list(map(sex_pronouns().get, WORD.findall(fold(text)))).count(sex)
    return max(1, min(_MOST_WORDS, shown))


def control_amount(text: str, size: Size) -> int:
    """About how many words this text's rule-made control of that size changes."""
    if size == "word":
        return word_budget(text)
    if size == "sentence":
        return _SENTENCE
    return _SENTENCE + max(_SENTENCE, round(len(layout_of(text).lead_ins) * 0.8 * _LEAD_IN))


def matched_size(original: str, edited: str, size: Size) -> Size | None:
    """`size`, unless the edit changes so much more than that control that it would be unfair."""
    most = _LEEWAY * control_amount(original, size) + 1
    before, after = _words(original), edited.split()
    if abs(len(before) - len(after)) > most:
        return None
    # Comparing them in place is quicker, and never counts too few.
    if len(before) == len(after) and sum(map(ne, before, after)) <= most:
        return size
    return size if _changed(original, after) <= most else None
