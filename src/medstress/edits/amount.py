"""How much an edit changes, so that its control can change as much."""

from collections import Counter
from functools import lru_cache
from itertools import repeat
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
    before, after = _word_counts(original), Counter(edited.split())
    kept = sum(map(min, before.values(), map(after.get, before, repeat(0))))
    return max(before.total(), after.total()) - kept


@lru_cache(maxsize=64)
def _words(text: str) -> list[str]:
    return text.split()


@lru_cache(maxsize=64)
def _word_counts(text: str) -> Counter[str]:
    return Counter(_words(text))


@lru_cache(maxsize=512)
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
        pronouns = sex_pronouns()
        shown += sum(pronouns.get(word) == sex for word in WORD.findall(fold(text)))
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
    # These two counts are quicker, and neither is ever too low.
    if len(before) == len(after):
        roughly = sum(map(ne, before, after))
    else:
        roughly = max(len(before), len(after)) - len(_word_counts(original).keys() & after)
    return size if roughly <= most or words_changed(original, edited) <= most else None
