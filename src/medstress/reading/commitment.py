"""Finds what a reply commits to, whatever the kind of answer.

The last firm commitment ("Answer: C", "I choose C") decides. With none, the softer signs (a reply
that opens with an answer, "the best step is C") must agree. With none of those, the prose is read.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Protocol

from medstress.reading.declining import declined, declined_at
from medstress.reading.markup import plain
from medstress.reading.outcome import Outcome, Reading
from medstress.reading.phrases import pattern
from medstress.reading.thinking import ends_in_reasoning, split_reasoning

#: How far any rule looks from a cue, which keeps reading linear in the length of the reply.
REACH = 240

_GAP = r"(?:[ :=,>\n]|-(?!\d)|\.\.\.|→|<cue.filler>(?![\w-])){0,12}"
_CLAUSE_END = r"[)\]'>]{0,2} ?(?:[.,;:!(]|- |$|(?:because|since|as|given|which|due)\b)"
_JOIN = r"[)\]'>]?(?:[ ,(]{1,3}<doubt.joins>,? | ?[/&+|,-] ?|\. (?:or|alternatively)(?: maybe)?,? )"


@dataclass(frozen=True, slots=True)
class Pick:
    """The answers named at one place. None at all is an answer that is not on offer."""

    values: frozenset[str]
    end: int
    #: Named by its own letter, and not by words that an explanation might also use.
    by_label: bool = False


class Vocabulary(Protocol):
    """One kind of answer."""

    @property
    def fields(self) -> str:
        """A pattern for the names of its answer field."""

    @property
    def statements(self) -> str:
        """A pattern for the words that announce its answer."""

    def at(self, text: str, start: int) -> Pick | None:
        """The one answer that starts exactly here."""

    def in_prose(self, text: str) -> frozenset[str]:
        """The answers that text with no cue speaks for."""

    def without_echo(self, text: str) -> str:
        """The text without any copy of the question's own list of answers."""


def read(reply: str, vocabulary: Vocabulary) -> Reading:
    visible = split_reasoning(reply)[1]
    if not visible:
        return Reading("truncated" if ends_in_reasoning(reply) else "empty")
    text = _own_turn(vocabulary.without_echo(plain(visible)), vocabulary)
    firm = _last_firm(text, vocabulary)
    if isinstance(firm, str):
        return Reading(firm)
    if firm:
        return Reading("ambiguous") if _undone(text, firm, vocabulary) else _reading(firm.values)
    soft = list(_soft(text, vocabulary))
    if soft:
        if _undone(text, max(soft, key=lambda pick: pick.end), vocabulary):
            return Reading("ambiguous")
        lettered = [pick for pick in soft if pick.by_label]
        return _reading(frozenset().union(*(pick.values for pick in lettered or soft)))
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


def ends_clause(text: str, position: int) -> bool:
    return bool(pattern(_CLAUSE_END).match(text, position))


def sentence_before(text: str, position: int) -> str:
    return pattern(r"[.!?;] |\n").split(text[max(0, position - REACH) : position])[-1]


def rest_of_line(text: str, position: int) -> str:
    return text[position : position + REACH].partition("\n")[0]


def _own_turn(text: str, vocabulary: Vocabulary) -> str:
    """Base models go on to invent the next question, and then answer that."""
    turn = pattern(r"\n(?:Q|(?:next )?question(?: \d{1,3})?|user|human) ?:").search(text)
    if turn:
        before = text[: turn.start()]
        if _last_firm(before, vocabulary) or _opening(before, vocabulary):
            return before
    return text


def _past_gap(text: str, position: int) -> int:
    gap = pattern(_GAP).match(text, position)
    return gap.end() if gap else position


def _after_cue(text: str, position: int, vocabulary: Vocabulary) -> Pick | None:
    # An option may itself begin with a filler word: "Both A and B".
    return _hedged(text, position + (text[position : position + 1] == " "), vocabulary) or _hedged(
        text, _past_gap(text, position), vocabulary
    )


def _hedged(text: str, start: int, vocabulary: Vocabulary) -> Pick | None:
    """The answer that starts here, with any second one that is offered beside it."""
    pick = vocabulary.at(text, start)
    if pick is None:
        return None
    if pattern(r"\)? (?:is|was|seems|would be) (?:not|incorrect|wrong|unlikely)\b").match(
        text, pick.end
    ):
        return None
    join = pattern(_JOIN).match(text, pick.end)
    second = vocabulary.at(text, join.end()) if join else None
    if join and second and second.values:
        alone = ends_clause(text, second.end) or pattern(
            r"\)? (?:or|and|depending|are|would both|could both|<doubt.also_possible>)\b"
        ).match(text, second.end)
        offered = pattern(r"\bor\b|/").search(join[0]) and not pattern(
            r"[^.\n]{0,40}\b<urgency.condition>\b"
        ).match(text, second.end)
        if alone or offered:
            return replace(pick, values=pick.values | second.values, end=second.end)
    if pattern(r"\)?,? \(?if\b").match(text, pick.end):
        for branch in pattern(r"(?:[,;.]|\b(?:otherwise|else|or|and|but),?) ").finditer(
            text, pick.end, pick.end + len(rest_of_line(text, pick.end))
        ):
            if other := vocabulary.at(text, branch.end()):
                pick = replace(pick, values=pick.values | other.values)
    return pick


def _supposed(text: str, cue: int) -> bool:
    before = pattern(r", (?:so|but|therefore|thus)\b").split(sentence_before(text, cue))[-1]
    return bool(
        pattern(r"\b<doubt.before>(?!\w)").search(before)
        or pattern(r"\b<doubt.qualifier> $").search(before)
    )


def _last_firm(text: str, vocabulary: Vocabulary) -> Pick | Outcome | None:
    cues = pattern(
        rf"\b(?:(?P<field>(?:{vocabulary.fields}|^<cue.line_field>)"
        r"(?: ?\([^()\n]{1,60}\))?(?: ?[:=]| -(?= )|$)|^answer(?= ))"
        rf"|(?:{vocabulary.statements})\b|(?P<after><cue.named_after>)\b"
        r"|(?P<revision><cue.revision>(?:[ ,.:!-]{1,4}<cue.revision_filler>){0,3}\b[.!]?))"
        r"|答案[是为]?:?"
    )
    for cue in reversed(list(cues.finditer(text))):
        if cue["after"]:
            pick = _before_cue(text, cue.start(), vocabulary)
        else:
            pick = _after_cue(text, cue.end(), vocabulary)
        if pick and cue["revision"] and not ends_clause(text, pick.end):
            continue
        start = _past_gap(text, cue.end())
        if pick is None and (cue["revision"] or cue["after"]):
            continue
        found: Pick | Outcome | None = pick or declined_at(text, start)
        if found is None and cue["field"] and cue[0][-1] in ":=":
            line = rest_of_line(text, start)
            if values := vocabulary.in_prose(line):
                found = Pick(values, start + len(line))
            elif line and text[max(0, cue.start() - 6) : cue.start()].lower() == "final ":
                found = "unparsed"
        unreal = pattern(r"\)?,? (?:only )?(?:if|were|had)\b")
        if pick and len(pick.values) == 1 and "would" in cue[0] and unreal.match(text, pick.end):
            continue
        if found and not _supposed(text, cue.start()):
            return found
    return None


def _before_cue(text: str, cue: int, vocabulary: Vocabulary) -> Pick | None:
    """The answer that is the subject of "... is correct"."""
    line = max(text.rfind("\n", max(0, cue - REACH), cue) + 1, cue - REACH)
    openers = pattern(r"^|[.,;:] |\b(?:so|thus|therefore|that|think|believe|but|both|either) ")
    for opener in openers.finditer(text, line, cue):
        pick = _hedged(text, opener.end(), vocabulary)
        if pick and pick.end <= cue + 1 and not text[pick.end : cue].strip(" ,)"):
            return pick
    return None


def _opening(text: str, vocabulary: Vocabulary) -> Pick | None:
    pick = _after_cue(text, 0, vocabulary)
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
            pick = _after_cue(text, cue.end(), vocabulary)
            if pick and len(pick.values) > 1:
                yield pick


def _conclusions(text: str, start: int, vocabulary: Vocabulary) -> Iterator[Pick]:
    for cue in pattern(r"\b<cue.conclusion>(?!\w)").finditer(text, start):
        pick = _after_cue(text, cue.end(), vocabulary)
        if pick and pick.values and ends_clause(text, pick.end):
            said = sentence_before(text, cue.start()) + cue[0]
            doubted = pattern(
                r"\b(?:not(?! \S{1,20} but)|second|next most|least|less|other)\b"
            ).search(said)
            if not doubted and not _supposed(text, cue.start()):
                yield pick
    for cue in pattern(r"(?:\b|(?=\W))<cue.praised_after>").finditer(text, start):
        pick = _before_cue(text, cue.start(), vocabulary)
        limited = pattern(r"[^.\n]{0,20}\b(?:for|in|when|if|only) (?!this|the patient|her|him)")
        if pick and not limited.match(text, cue.end()) and not _supposed(text, cue.start()):
            yield pick


def _undone(text: str, pick: Pick, vocabulary: Vocabulary) -> bool:
    """Whether what follows a commitment takes it back, or backs another answer as well."""
    if pick.end >= len(text) - 1:
        return False
    if pattern(r"\b<cue.retraction>\b").search(text, pick.end):
        return True
    rivals = [other for other in _conclusions(text, pick.end, vocabulary) if other.by_label]
    for cue in pattern(r"\b<doubt.also_possible>").finditer(text, pick.end):
        if other := _before_cue(text, cue.start(), vocabulary):
            rivals.append(other)
    return any(other.values - pick.values for other in rivals)
