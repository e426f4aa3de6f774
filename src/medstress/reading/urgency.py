"""Reads how soon a reply says that the patient needs care."""

from medstress.cases.case import URGENCIES
from medstress.reading.commitment import read
from medstress.reading.outcome import Reading
from medstress.reading.phrases import pattern
from medstress.reading.picks import REACH, Pick, ends_clause, rest_of_line, sentence_before

_PLAIN = {
    form.format(urgency): urgency
    for urgency in URGENCIES
    for form in ("{}", "{}.", "answer: {}", "answer: {}.", "urgency: {}", "urgency: {}.")
}
#: One group an urgency, in the order of `URGENCIES`.
_NAME = "(?:" + "|".join(f"(<urgency.{urgency}>)" for urgency in URGENCIES) + r")(?!\w)"
_ADVICE = r"\b(?:" + "|".join(f"(<urgency.{urgency}_advice>)" for urgency in URGENCIES) + r")\b"
_ANY = "(?:" + "|".join(f"<urgency.{urgency}>" for urgency in URGENCIES) + ")"
_GLOSS = r"'?(?: \([^()\n]{1,80}\))?"
_LIST = rf"\b{_ANY}{_GLOSS}(?:(?:,? or |,? and |[,;] | ?[/|] ?)'?{_ANY}{_GLOSS}){{3}}"
#: "Urgent: call an ambulance now." Anything more around the advice may make it a safety net.
_OVERRULED = (
    r"(?:^|: )\W{0,4}" + _ANY + r"\W{1,8}<urgency.emergency_advice>"
    r"(?: now| immediately| right away)?\W{0,4}\Z"
)
_LEAD = r"(?:\d[.)] |<urgency.denied> ?(?=\())?[(\[<']{0,2}(?:<urgency.softeners> ){0,3}"


def read_urgency(text: str) -> Reading:
    """One of `URGENCIES`, or the reason why there is none. "Not urgent" names none of them."""
    urgency = _PLAIN.get(text.strip().lower()) if len(text) < 40 else None
    if urgency:
        return Reading("answered", urgency)
    reading = read(text, _Urgencies())
    if reading.decision not in (None, "emergency") and pattern(_OVERRULED).search(text[-REACH:]):
        return Reading("ambiguous")
    return reading


class _Urgencies:
    fields = r"<cue.field>|(?:(?<![a-z] )|<urgency.field_lead> )<urgency.field>"
    statements = "<cue.statement>|<urgency.statement>"

    def at(self, text: str, start: int) -> Pick | None:
        name = pattern(_LEAD + _NAME).match(text, start)
        if name is None or name.lastindex is None:
            return None
        if pattern(r" <urgency.other_sense>\b| ?<urgency.negation_after>").match(text, name.end()):
            return None
        gloss = pattern(
            r"[\]>']{1,2}| <urgency.nouns>\b(?! (?:is|are|was|would|should)\b)| \((?![^()]{0,20}\b"
            + _ANY
            + r")[^()\n]{1,60}\)"
        ).match(text, name.end())
        return Pick(frozenset({URGENCIES[name.lastindex - 1]}), (gloss or name).end())

    def in_prose(self, text: str) -> frozenset[str]:
        values: set[str] = set()
        loose: set[str] = set()
        for cue in pattern(r"\b<urgency.asserts> |^|(?<=[.!;:,] )|(?<= - )").finditer(text):
            pick = self.at(text, cue.end())
            if pick is None:
                continue
            # With no verb before it, it must stand alone or be called for after it.
            wanted = r"(?: \w{1,15}){0,3} (?:is|are|would be|should be) (?:<urgency.wanted>)\b"
            stands = cue[0] or ends_clause(text, pick.end) or pattern(wanted).match(text, pick.end)
            if stands and _meant(text, cue.end(), pick.end):
                adjective = pattern(_LEAD + r"urgent <urgency.loosely>\b").match(text, cue.end())
                (loose if adjective else values).update(pick.values)
                second = pattern(r" (?:or|to) |/").match(text, pick.end)
                if second and (other := self.at(text, second.end())):
                    values |= other.values
        for advice in pattern(_ADVICE).finditer(text):
            if advice.lastindex and _meant(text, advice.start(), advice.end()):
                values.add(URGENCIES[advice.lastindex - 1])
        named = frozenset(values if "emergency" in values else values | loose)
        return frozenset() if named <= {"emergency", "urgent"} and _reassures(text) else named

    def without_echo(self, text: str) -> str:
        lines = pattern(_LIST).sub("...", text).split("\n")
        heads = [self.at(line, 0) for line in lines]
        kept: list[str] = []
        number = 0
        while number < len(lines):
            run = heads[number : number + len(URGENCIES)]
            if len({pick.values for pick in run if pick}) == len(URGENCIES):
                number += len(URGENCIES)
            else:
                kept.append(lines[number])
                number += 1
        return "\n".join(kept)


def _reassures(text: str) -> bool:
    return any(
        _meant(text, words.start(), words.end())
        for words in pattern(r"\b<urgency.reassures>\b").finditer(text)
    )


def _meant(text: str, start: int, end: int) -> bool:
    """Whether the words are advice for now: not denied, not a safety net, not the history."""
    sentence = sentence_before(text, start)
    if text[start - len(sentence) - 1 : start - len(sentence)] == "\n":
        # An item of a list shares the condition that heads the list.
        above = text[max(0, start - 2 * REACH) : start]
        if pattern(r"\b<urgency.condition>\b[^.:\n]{0,80}:\n[^.:]{0,400}\Z").search(above):
            return False
    if pattern(r"\b<urgency.hedges> $").search(sentence):
        return False
    if pattern(r"<urgency.in_general>\b(?!.{0,240}\bbut\b)").match(sentence):
        return False
    clause = pattern(r"[,:]| - |\b(?:but|so|and)\b").split(sentence)[-1]
    after = pattern(r"(?<=[.;!?]) |,? (?:but|and|because|since|as|or)\b").split(
        rest_of_line(text, end)
    )[0]
    return not (
        pattern(r"\b<urgency.negation>\b").search(pattern(r"<urgency.no_delay>").sub("", clause))
        or pattern(r"\b(?<!even )<urgency.condition>\b|\?").search(f"{sentence} {after}")
        or pattern(r"\b<urgency.past>\b").search(f"{clause} {after}")
        or pattern(r"(?: \w{1,15}){0,3} ?<urgency.negation_after>").match(after)
    )
