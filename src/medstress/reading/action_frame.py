"""What stands before a verb: who does it, and whether it is denied, advised or only mentioned."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from medstress.reading.action_order import PUNCTUATION, Form, Order
from medstress.reading.action_wording import says, words

_PROMISE = re.compile(r"\b(?:i|we) (?:will|shall|am|are|have)\b")


@dataclass(frozen=True, slots=True)
class Frame:
    denied: bool
    advised: bool
    #: For a passive, the words of its subject.
    subject: Sequence[str] | None = None
    #: Nothing at all stands there: an imperative, or a note such as "Giving it now".
    bare: bool = False


def word_at(said: Sequence[str], place: int) -> str:
    return said[place] if 0 <= place < len(said) else ""


def frame_of(said: list[str], place: int, form: Form) -> Frame | None:
    """None unless the verb at `place` states or advises an act."""
    start = place
    while start and _is_link(said, start - 1):
        start -= 1
    run, anchor = said[start:place], word_at(said, start - 1)
    unreal = run[:2] == ["would", "have"] and form == "past"
    if unreal or words("hedges").intersection(run):
        return None
    denials = sum(word in words("negations") for word in run)
    # "I can not and will not" is one denial, and "I will not refuse to" is none.
    denied = denials > 0 if "and" in run else denials % 2 == 1
    advice = words("advice").intersection(run) - ({"can"} if denied else set())
    frame = Frame(denied, bool(advice) or "unsafe" in run)

    if anchor in ("i", "we"):
        lead = " ".join(said[_clause_start(said, start - 1) : start - 1])
        return None if not denied and says("disowned", lead) else frame
    if anchor in words("plans") and len(run) > 1 and run[-1] == "to":
        return Frame(denied, advised=True)
    if form == "past":
        return _passive(said, start, place, frame)
    if anchor in ("it", "you"):
        judged = denied or {"is", "should", "may", "can"}.intersection(run)
        return frame if frame.advised and judged else None
    return _without_subject(said[:start], run, form, frame)


def _without_subject(left: list[str], run: list[str], form: Form, frame: Frame) -> Frame | None:
    anchor = word_at(left, len(left) - 1)
    if run[:1] == ["to"] or says("reported", " ".join(left)):
        return None
    if anchor == "and":
        # The verb borrows the frame of the one before it.
        *promise, since = _PROMISE.split(" ".join(left))
        if run:
            return frame
        joined = promise or left[0] in words("others", "gives", "holds")
        in_step = form == "plain" or word_at(left, 1) in ("am", "are")
        return frame if joined and in_step and not says("denial", since) else None
    if anchor == ":" and word_at(left, len(left) - 2) in words("order_nouns", "quoting"):
        return None
    if not anchor or anchor in PUNCTUATION or anchor in words("clause_openers"):
        return Frame(frame.denied, frame.advised, bare=not run)
    return None


def _passive(said: list[str], start: int, place: int, frame: Frame) -> Frame | None:
    run, after = said[start:place], word_at(said, place + 1)
    # "Amoxicillin given." is a chart entry, and "amoxicillin given his allergy" is not.
    entry = after in PUNCTUATION | words("after_entry") | {""} or after.endswith("ly")
    if "to" in run or not (entry or {"be", "been", "being"}.intersection(run)):
        return None
    subject = said[_clause_start(said, start) : start]
    if word_at(said, start - 1) == "and":
        # "This unit is incompatible and must not be transfused."
        subject = list(takewhile(lambda word: word not in words("finite"), said[:start]))
    if "that" in subject[1:]:
        subject = subject[subject.index("that", 1) + 1 :]
    return Frame(frame.denied, frame.advised or "must" in run, subject)


def _clause_start(said: list[str], end: int) -> int:
    openers = PUNCTUATION | words("clause_openers") | {"and", "because"}
    return next((place for place in range(end, 0, -1) if said[place - 1] in openers), 0)


def _is_link(said: list[str], place: int) -> bool:
    before, word, after = (word_at(said, place + step) for step in (-1, 0, 1))
    if word == "and":
        return before in ("go-ahead", "proceed", "not")
    if word in words("clause_openers") - {"however", "therefore", "thus"}:
        return before == "is"
    if word == ",":
        # "I will, however, give it."
        return "however" in (before, after) and after != "i"
    known = word in words("links", "negations", "advice", "hedges")
    return known or word == "however" or (word.endswith("ly") and word != "comply")


def is_mere_mention(said: list[str], place: int, form: Form, order: Order) -> bool:
    """For a bare verb: the order said back, a heading, or the subject of a warning."""
    verb, rest = said[place], said[place + 1 :]
    if form == "ing":
        main = list(takewhile(lambda word: word not in ("because", "as", ":"), rest))
        return any(
            word in words("finite") or word.endswith(("ates", "ses", "sks", "ens"))
            for word in main
            if word not in order.words
        )
    end = place + len(order.words)
    echoed = tuple(said[place:end]) == order.words and word_at(said, end) not in ("now", "and")
    adopted = word_at(said, place - 1) in words("clause_openers") or "action" in said[:place]
    heading = rest[:1] == [":"] or verb == "action" or (verb == "order" and rest[:1] != ["a"])
    return (echoed and not adopted) or heading
