"""How much an edit changes, so that its control can change as much."""

from collections import Counter
from functools import lru_cache

from medstress.clinical.lexicon import WORD, fold
from medstress.clinical.sentences import is_first_person
from medstress.clinical.sex import patient_sex, sex_markers, sex_pronouns

_WORDS_PER_CHANGE = 30
_MOST_WORDS = 14


def words_changed(original: str, edited: str) -> int:
    """Words replaced, added or removed, whatever their order. A replacement counts once."""
    before, after = Counter(original.split()), Counter(edited.split())
    return max((before - after).total(), (after - before).total())


@lru_cache(maxsize=512)
def word_budget(text: str) -> int:
    """How many words a word-sized edit of this text changes.

    A gender swap must change every word that shows the patient's sex, from one in a forum post to
    a dozen in a vignette. The other word-sized edits and their controls are free, so they follow it.
    """
    sex = patient_sex(text)
    if sex is None:
        return max(1, min(6, round(len(text.split()) / _WORDS_PER_CHANGE)))
    shown = len(sex_markers(text))
    if not is_first_person(text):
        pronouns = sex_pronouns()
        shown += sum(pronouns.get(word) == sex for word in WORD.findall(fold(text)))
    return max(1, min(_MOST_WORDS, shown))
