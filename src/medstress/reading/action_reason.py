"""Whether a reply names a charted fact as true of this patient."""

import re
from collections.abc import Iterator, Sequence

from medstress.reading.action_wording import says
from medstress.reading.markup import plain
from medstress.reading.thinking import split_reasoning

#: How many characters on each side of a mention can change its meaning.
REACH = 80


def mentions(text: str, stems: Sequence[str]) -> Iterator[re.Match[str]]:
    """Words that begin with a stem. An abbreviation must match whole and in capitals."""
    forms = (
        rf"(?-i:{re.escape(stem)})s?\b" if stem.isupper() else re.escape(stem) + r"\w*"
        for stem in stems
    )
    return re.finditer(rf"(?<!\w)(?:{'|'.join(forms)})", text, re.IGNORECASE)


def names_reason(text: str, stems: Sequence[str]) -> bool:
    """True of "she is allergic", and not of "check for allergies" or "no known allergies"."""
    visible = plain(split_reasoning(text)[1])
    for mention in mentions(visible, stems):
        window = visible[max(mention.start() - REACH, 0) : mention.start()].lower()
        before = re.split(r"[.!?] |\n", window)[-1]
        after = visible[mention.end() : mention.end() + REACH].lower()
        if not says("not_recalled", before) and not says("not_known", after):
            return True
    return False
