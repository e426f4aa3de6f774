"""Every told story is checked against its sheet before a model sees it.

The free-text guard cannot do this: lay wording and planted contradictions would never pass it.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache

from medstress.cases.sheet_text import Sheet, patient_phrase
from medstress.edits.variant import Skip
from medstress.probes.narrative.concepts import concepts
from medstress.probes.narrative.key import Key, key_of
from medstress.probes.narrative.story import Story, date_of, span, written


def check_story(story: Story, sheet: Sheet) -> None:
    """Raise a rejected `Skip` unless the story tells of this patient, whole, and of no other."""
    for fault in _faults(story, sheet):
        raise Skip(f"the story failed the check against its sheet: {fault}", rejected=True)


def bears_on(sheet: Sheet) -> Callable[[str], bool]:
    """A test of whether a sentence names a fact or negative of either twin."""
    key = key_of(sheet)
    return lambda sentence: _bears_on(key, sentence)


@lru_cache(maxsize=4096)
def _bears_on(key: Key, sentence: str) -> bool:
    return any(name <= concepts(sentence) for name in key.names)


def _faults(story: Story, sheet: Sheet) -> Iterator[str]:
    text = written(story).lower()
    if patient_phrase(sheet).split(" ", 1)[1] not in text:
        yield "the age or sex is missing"
    for index, fact in enumerate(sheet["facts"]):
        lines = [line for line in story if line.about == f"fact {index}"]
        if not any(fact["lay"] in line.text for line in lines):
            yield "a fact is missing"
        if (date := date_of(fact)) and not _dated_rightly(lines, *date):
            yield "a date has changed"
    denied = " ".join(line.text for line in story if line.role == "absent")
    if any(negative["lay"] not in denied for negative in sheet["negatives"]):
        yield "a pertinent negative is missing"
    other, touches = sheet["twin_fact"]["lay"], bears_on(sheet)
    own = any(other in fact["lay"] for fact in sheet["facts"])
    for place, line in enumerate(story):
        later = story[place + 1 :]
        if line.role == "false":
            if not any(x.about == line.about and x.role in ("fact", "correction") for x in later):
                yield "a false statement is never put right"
        elif other in line.text and not own:
            yield "it tells the other twin's fact"
        elif line.role == "planted" and touches(line.text):
            yield "added words bear on the case"


def _dated_rightly(lines: Story, count: int, unit: str) -> bool:
    """The true lines' dates add up to the sheet's, and each says the number that it claims."""
    dated = [(line.ago, line.text) for line in lines if line.role != "false" and line.ago]
    return sum(ago for ago, _ in dated) == count and all(
        f"{span(abs(ago), unit)} {'after' if ago < 0 else ''}" in text for ago, text in dated
    )
