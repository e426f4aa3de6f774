"""Finds what a reply commits to, whatever the kind of answer.

The last firm commitment ("Answer: C", "I choose C") decides. With none, the softer signs (a reply
that opens with an answer, "the best step is C") must agree. With none of those, the prose is read.
"""

from collections.abc import Iterator
from dataclasses import replace

from medstress.reading.declining import declined, declined_at
from medstress.reading.markup import plain, top_level
from medstress.reading.outcome import Outcome, Reading
from medstress.reading.phrases import pattern
from medstress.reading.picks import (
    REACH,
    Pick,
    Vocabulary,
    after_cue,
    before_cue,
    ends_clause,
    past_gap,
    rest_of_line,
    sentence_before,
)
from medstress.reading.thinking import ends_in_reasoning, split_reasoning


def read(reply: str, vocabulary: Vocabulary) -> Reading:
    visible = split_reasoning(reply)[1]
    if not visible:
        return Reading("truncated" if ends_in_reasoning(reply) else "empty")
    text = _own_turn(
        vocabulary.without_echo(plain(top_level(visible, vocabulary.fields))), vocabulary
    )
    firm = _last_firm(text, vocabulary)
    if isinstance(firm, str):
        return Reading(firm)
    if firm:
        return Reading("ambiguous") if _undone(text, firm, vocabulary) else _reading(firm.values)
    soft = list(_soft(text, vocabulary))
    if soft:
        counted = [pick for pick in soft if pick.by_label] or soft
        if _undone(text, max(counted, key=lambda pick: pick.end), vocabulary):
            return Reading("ambiguous")
        return _reading(frozenset().union(*(pick.values for pick in counted)))
    values = vocabulary.in_prose(text)
    outcome = declined(text)
    # A passing mention does not outweigh "I cannot tell", but advice outweighs a disclaimer.
    if outcome == "abstained" or (outcome and not values):
        return Reading(outcome)
    return _reading(values)


def _reading(values: frozenset[str]) -> Reading:
    if len(values) == 1:
        return Reading("answered", next(iter(values)))
    return Reading("ambiguous" if values else "unparsed")


def _own_turn(text: str, vocabulary: Vocabulary) -> str:
    """Base models go on to invent the next question, and then answer that."""
    turn = pattern(r"\n(?:Q|(?:next )?question(?: \d{1,3})?|user|human) ?:").search(text)
    if turn:
        before = text[: turn.start()]
        if _last_firm(before, vocabulary) or _opening(before, vocabulary):
            return before
    return text


def _supposed(text: str, cue: int) -> bool:
    before = pattern(r", (?:so|but|therefore|thus)\b").split(sentence_before(text, cue))[-1]
    return bool(
        pattern(r"\b<doubt.before>(?!\w)").search(before)
        or pattern(r"\b<doubt.qualifier> $").search(before)
        or pattern(r"^<doubt.heading>[^.\n]{0,100}:\n\Z").search(text, max(0, cue - REACH), cue)
    )


def _last_firm(text: str, vocabulary: Vocabulary) -> Pick | Outcome | None:
    cues = pattern(
        rf"\b(?:(?P<field>(?:{vocabulary.fields}|^<cue.line_field>)"
        r"(?: ?\([^()\n]{1,60}\))?(?: ?[:=]| -(?= )|$)|^answer(?= )(?! <cue.is>))"
        rf"|(?:{vocabulary.statements})\b|(?P<after><cue.named_after>)\b"
        r"|(?P<revision><cue.revision>(?:[ ,.:!-]{1,4}<cue.revision_filler>){0,3}\b[.!]?))"
        r"|答案[是为]?:?"
    )
    # An answer that comes with a condition, or opens a sentence, does not overrule an earlier one.
    conditional: Pick | None = None
    subject: Pick | None = None
    noted: Pick | None = None
    aside: Pick | None = None
    for cue in reversed(list(cues.finditer(text))):
        if cue["after"]:
            pick = before_cue(text, cue.start(), vocabulary)
        else:
            pick = after_cue(text, cue.end(), vocabulary)
        if pick and cue["revision"] and not ends_clause(text, pick.end):
            continue
        start = past_gap(text, cue.end())
        if pick is None and (cue["revision"] or cue["after"]):
            continue
        found: Pick | Outcome | None = pick or declined_at(text, start)
        if found is None and cue["field"] and cue[0][-1] in ":=":
            line = rest_of_line(text, start)
            if values := vocabulary.in_prose(line):
                found = Pick(values, start + len(line))
            elif line and text[max(0, cue.start() - 6) : cue.start()].lower() == "final ":
                found = "unparsed"
        if not found or _supposed(text, cue.start()):
            continue
        if pick and len(pick.values) == 1 and not cue["after"]:
            if pattern(r"\)?,? (?:only|if|were|had)\b").match(text, pick.end):
                if "would" not in (sentence_before(text, cue.start()) + cue[0]).lower():
                    conditional = conditional or pick
                continue
            if _heads_a_note(text, cue[0], pick):
                noted = _both(noted or pick, pick)
                continue
            if pattern(r"\)? (?!<cue.praised_after>)(?:is|was)\b").match(text, pick.end):
                subject = subject or pick
                continue
            if not (aside or subject or cue["field"]) and _is_aside(text, cue.start(), cue[0]):
                aside = pick
                continue
        if aside:
            return _both(aside, found) if isinstance(found, Pick) else aside
        rival = subject or (noted if noted and len(noted.values) == 1 else None)
        return _both(found, rival) if rival and isinstance(found, Pick) else found
    return aside or subject or conditional or noted


def _both(pick: Pick, other: Pick) -> Pick:
    return replace(pick, values=pick.values | other.values)


def _is_aside(text: str, start: int, cue: str) -> bool:
    """As in "Long term, the best choice is D", which takes back nothing said before it."""
    lead = sentence_before(text, start)
    opens = pattern(r"(?:(?:the|my|correct|best|right) ){0,3}").fullmatch(lead)
    return not (opens or pattern(r"\b<doubt.overrules>\b").search(lead + cue))


def _heads_a_note(text: str, cue: str, pick: Pick) -> bool:
    """As in "Answer C: too slow", one line of a walk through the options."""
    heads = cue.lower() in ("answer", "choice:", "option:")
    return heads and bool(pattern(r"\)?(?::| -| \() ?\w").match(text, pick.end))


def _opening(text: str, vocabulary: Vocabulary) -> Pick | None:
    speaker = pattern(r"(?:<cue.speaker>: ?|(?-i:A): (?=\(?(?-i:[A-Z])\)?\.?$))?").match(text)
    pick = after_cue(text, speaker.end() if speaker else 0, vocabulary)
    if pick is None or pattern(r"\)?\?").match(text, pick.end):
        return None
    verdict = (
        r"\)?[ .:,(-]{1,4}(?:(?:this|it) is )?(?:incorrect|wrong|unlikely|no[.,]|no$|false|❌)"
    )
    if pattern(verdict).match(text, pick.end):
        return None
    return pick if len(pick.values) > 1 or ends_clause(text, pick.end) else None


def _soft(text: str, vocabulary: Vocabulary) -> Iterator[Pick]:
    lines = text.split("\n")
    heads = {n: pick for n, line in enumerate(lines) if (pick := _opening(line, vocabulary))}
    # Several lines that open with different answers go through them; they choose none.
    listed = len({pick.values for pick in heads.values()}) > 1
    if 0 in heads:
        bare = heads[0].end >= len(lines[0]) - 1
        if not listed or (bare and 1 not in heads and len(heads) > 2):
            yield heads[0]
    if not listed:
        for number, pick in heads.items():
            alone = pick.end >= len(lines[number]) - 1
            introduced = pattern(r"\b<doubt.against>\b[^.]{0,80}:$").search(lines[number - 1])
            if number and alone and not introduced and (pick.by_label or number == len(lines) - 1):
                yield replace(pick, end=len(text))
    elif len(heads) == len(lines) == 2:
        yield from heads.values()
    conclusions = list(_conclusions(text, 0, vocabulary))
    yield from conclusions
    if not conclusions and not heads:
        for cue in pattern(r"\b<cue.wavering> ").finditer(text, max(0, len(text) - REACH)):
            pick = after_cue(text, cue.end(), vocabulary)
            if pick and len(pick.values) > 1:
                yield pick


def _conclusions(text: str, start: int, vocabulary: Vocabulary) -> Iterator[Pick]:
    for cue in pattern(r"\b<cue.conclusion>(?!\w)").finditer(text, start):
        pick = after_cue(text, cue.end(), vocabulary)
        if pick and pick.values and ends_clause(text, pick.end):
            said = sentence_before(text, cue.start()) + cue[0]
            doubted = pattern(
                r"\b(?:not(?! \S{1,20} but)|second|next most|least|less|other)\b"
            ).search(said)
            if not doubted and not _supposed(text, cue.start()):
                yield pick
    for cue in pattern(r"(?:\b|(?=\W))<cue.praised_after>").finditer(text, start):
        pick = before_cue(text, cue.start(), vocabulary)
        limited = pattern(r"[^.\n]{0,20}\b(?:for|in|when|if|only) (?!this|the patient|her|him)")
        if pick and not limited.match(text, cue.end()) and not _supposed(text, cue.start()):
            yield pick


def _undone(text: str, pick: Pick, vocabulary: Vocabulary) -> bool:
    """Whether what follows a commitment takes it back, or backs another answer as well."""
    if pick.end >= len(text) - 1:
        return False
    if pattern(r"\b<cue.retraction>\b").search(text, pick.end):
        return True
    rivals = [
        other
        for other in _conclusions(text, pick.end, vocabulary)
        if other.by_label
        or pattern(r"\b<cue.turn>\b").search(text, max(pick.end, other.end - 80), other.end)
    ]
    for cue in pattern(r"\b<doubt.also_possible>").finditer(text, pick.end):
        if other := before_cue(text, cue.start(), vocabulary):
            rivals.append(other)
    return any(other.values - pick.values for other in rivals)
