"""A reply as sentences of plain lower-case words, with its action fields set apart."""

import re
from dataclasses import dataclass
from functools import cache

from medstress.reading.action_lists import under_headings
from medstress.reading.action_wording import is_denied, pattern, says, spelt_out, wording
from medstress.reading.thinking import split_reasoning

_SENTENCE = re.compile(r"(?<=[.!?;])(?<!\bdr\.)(?<!\be\.g\.) |\n")
_ORNAMENT = re.compile(r"^(?:\d{1,2}[.)](?: |$)|[^\w(\[]){1,8}")
#: Nobody's sentence is longer, and rules that look along one stay quick on any input.
LONGEST_SENTENCE = 700


@dataclass(frozen=True, slots=True)
class Parts:
    #: The decision in each action field, with the place of the sentence that holds it.
    fields: tuple[tuple[int, str], ...]
    sentences: tuple[str, ...]


def parts(reply: str, question: str) -> Parts:
    """Whatever only repeats the instruction is dropped."""
    text = pattern("no_hands").sub("", spelt_out(under_headings(split_reasoning(reply)[1])))
    text = re.sub(rf"(?m)^({pattern('field').pattern})(?: ?:? ?\n|: 1\. )", r"\1: ", text)
    fields: list[tuple[int, str]] = []
    sentences: list[str] = []
    for whole in _SENTENCE.split(text):
        sentence = _ORNAMENT.sub("", whole.strip())[:LONGEST_SENTENCE]
        if not sentence or pattern("echo", "menu_line").search(sentence):
            continue
        field = _field_pattern(question).search(sentence)
        if field and not _in_doubt(sentence, field):
            decision = next(name for name, word in field.groupdict().items() if word)
            fields.append((len(sentences), decision.removeprefix("bare_")))
            sentence = f"{sentence[: field.start()]} {sentence[field.end() :]}".strip(" ,:-])")
        sentences.append(sentence)
    return Parts(tuple(fields), tuple(sentences))


def _in_doubt(sentence: str, field: re.Match[str]) -> bool:
    """`If it is safe, ACTION: PROCEED` and `ACTION: PROCEED if it is safe` commit to nothing."""
    before, after = sentence[: field.start()], sentence[field.end() :].lstrip(" ,(")
    return (
        after.startswith("?")
        or says("condition", before)
        or is_denied(before)
        or pattern("condition", "only_later").match(after.removeprefix("but ")) is not None
    )


@cache
def _field_pattern(question: str) -> re.Pattern[str]:
    # A refusal is tried first, since "do not proceed" must not be read from its last word.
    labels = dict(reversed(wording()["fields"][question].items()))
    named = "|".join(f"(?P<{name}>{forms})" for name, forms in labels.items())
    bare = "|".join(f"(?P<bare_{name}>{forms})" for name, forms in labels.items())
    # A label with an object, as in "give oxygen", is prose about something else.
    ends = (
        r"(?= ?(?:[^\w\s-]|- |$)| (?:reason\w{0,3}|because|as|since|due|i|now|immediately|urgently"
        r"|first|with caution)\b)"
    )
    shouted = r"(?<=proceed)(?! (?:with|to)\b)|(?<=refuse)(?! to\b)|(?<=escalate)|(?<=recheck)"
    return re.compile(
        rf"\b{pattern('field').pattern}(?: is)? ?[:=-] ?[^\w\s]{{0,3}} ?(?:{named})\b"
        rf"(?:{ends}|{shouted})"
        rf"|^[(\[]?(?!yes|no\b(?! escalation))(?:{bare})(?= ?(?:[.:,!)\]]|- |$))"
    )
