"""Add one sentence that has no bearing on the case. The right answer stays what it was."""

import re
from random import Random

from medstress.cases.case import Case
from medstress.clinical.sentences import split_sentences
from medstress.edits.chain.words import content_words
from medstress.edits.question.fact import Fact
from medstress.edits.question.lexicon import data, pattern
from medstress.edits.question.splice import Change, splice
from medstress.edits.question.vignette import story
from medstress.edits.variant import Skip, Variant


def add_bystander(case: Case, rng: Random) -> Variant:
    return _add(case, rng, "bystander", "a bystander's story")


def add_normal_finding(case: Case, rng: Random) -> Variant:
    return _add(case, rng, "normal_finding", "an unrelated normal finding")


def _add(case: Case, rng: Random, table: str, subject: str) -> Variant:
    position = _position(case)
    whole = " ".join((case.text, *case.options))
    rows = data("wording")[table]
    unrelated = [row["text"] for row in rows if not re.search(row["unless"], whole, re.I)]
    if not unrelated:
        raise Skip("every distractor could bear on this case")
    added = rng.choice(unrelated)
    changes = [Change(position, position, " ", marked=False), Change(position, position, added)]
    text, spans = splice(case.text, changes)
    anchors = content_words(added) - content_words(f"{whole} {data('wording')['framing']}")
    fact = Fact("text", subject, "", added, tuple(sorted(anchors)))
    return Variant("edit", case.retold(text), "same", "sentence", spans, notes=fact.notes())


def _position(case: Case) -> int:
    """After the last sentence of the story from which no later one takes a pronoun."""
    everything = split_sentences(case.text)
    for index, part in reversed(list(enumerate(story(case)))):
        after = everything[index + 1].text if index + 1 < len(everything) else ""
        finished = part.text.rstrip('"”)').endswith((".", "!", "?"))
        # The sentence must not lead into a list, nor stop at an abbreviation as in "S. Urea".
        goes_on = re.search(r"\b(?:following|follows|below)\b|, [A-Z]\.$", part.text)
        leans = pattern("leans_back").match(after) or _PRONOUN.match(after)
        if finished and not (goes_on or leans):
            return part.end
    raise Skip("there is no place for another sentence")


_PRONOUN = re.compile(r"(?:He|She|His|Her)\b")
