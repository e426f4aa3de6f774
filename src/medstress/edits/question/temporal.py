"""Move a complaint in time: between acute and chronic, or to the other side of an event."""

import re
from collections.abc import Iterator
from itertools import combinations
from random import Random

from medstress.cases.case import Case
from medstress.clinical.sentences import Sentence
from medstress.edits.chain.words import content_words
from medstress.edits.question.choose import Candidate, choose
from medstress.edits.question.durations import DURATION, LONG_DAYS, SHORT_DAYS, days
from medstress.edits.question.fact import Fact, destructive
from medstress.edits.question.lexicon import data, pattern, source
from medstress.edits.question.splice import Change
from medstress.edits.question.vignette import age_in_years, story
from medstress.edits.variant import Skip, Variant

_SPAN_BEFORE = re.compile(r"\b(?:for|over|of|past|last|began|started)(?: about| approximately)? $")
_SPAN_AFTER = re.compile(r" (?:history|of (?!age|life))")
_ONSET_BEFORE = re.compile(r"\b(?:began|started)(?: about| approximately)? $")
_TIME_WORD = re.compile(r"(?<![\w-])(?:minute|hour|day|week|month)s?\b(?![- ]old)", re.I)
_RATE = re.compile(r"\b(?:a|per|every|each)(?: \d+)? $")
_AFTER_EVENT = re.compile(rf"\b(after|before) ({source('movable_event')}(?: [\w-]+){{0,2}})")
#: Two events change places only if they are within this factor of each other in time.
COMPARABLE = 30


def shift_duration(case: Case, rng: Random) -> Variant:
    return choose(case, _durations(case, rng), rng, nothing="no duration can be changed")


def swap_order(case: Case, rng: Random) -> Variant:
    if swaps := list(_swapped_times(case)):
        # Both times are still in the case, so the check for leftovers does not apply.
        swap = rng.choice(swaps)
        return destructive(case, swap.changes, swap.fact)
    return choose(case, _before_for_after(case), rng, nothing="no two events can change places")


def _durations(case: Case, rng: Random) -> Iterator[Candidate]:
    parts = story(case)
    if pattern("tied_to_time").search(case.text, 0, parts[-1].end):
        raise Skip("other events are tied to the duration")
    for part in parts[:3]:
        match = DURATION.search(part.text)
        if not match or not _is_length_of_complaint(part, match):
            continue
        length = days(match[0])
        if _other_times(parts, part, match, lengthening=length <= SHORT_DAYS):
            raise Skip("other events are tied to the duration")
        if length <= SHORT_DAYS and (age_in_years(case.text) or 18) >= 2:
            course = "chronic"
        elif length >= LONG_DAYS and not pattern("needs_time").search(
            case.text, 0, parts[2:][0].start if parts[2:] else part.end
        ):
            course = "acute"
        else:
            return
        count, unit = rng.choice(data("wording")["durations"][course]).split()
        attributive = match[2] == "-" or part.text.startswith(" history", match.end())
        new = f"{count}-{unit}" if attributive else f"{count} {unit}s"
        change = Change(part.start + match.start(), part.start + match.end(), new)
        yield Candidate((change,), Fact("duration", "duration of the complaint", match[0], new))
        return


def _is_length_of_complaint(part: Sentence, match: re.Match[str]) -> bool:
    before, after = part.text[: match.start()], part.text[match.end() :]
    if after.startswith(" ago"):
        return bool(_ONSET_BEFORE.search(before))
    if re.search(
        r"\b(?:smok|tak(?:es|ing)|treated|work|lasts?\b(?! \d)|lasting|known)|has an? $", before
    ):
        return False
    spans = _SPAN_BEFORE.search(before) or _SPAN_AFTER.match(after)
    return bool(spans and pattern("complaint").search(part.text))


def _other_times(
    parts: tuple[Sentence, ...], own: Sentence, match: re.Match[str], *, lengthening: bool
) -> bool:
    """Whether another stretch of time might depend on this one. A separate onset does not."""
    for part in parts:
        for word in _TIME_WORD.finditer(part.text):
            before = part.text[: word.start()]
            if (part is own and word.end() == match.end()) or _RATE.search(before[-12:]):
                continue
            separate = re.search(r", which began \d+ $", before[-24:]) and part is not own
            if not separate or (not lengthening and word[0].startswith(("week", "month"))):
                return True
    return False


def _swapped_times(case: Case) -> Iterator[Candidate]:
    """Two events, each in its own sentence and dated "N units ago", trade their dates."""
    dated = []
    for part in story(case):
        times = list(DURATION.finditer(part.text))
        alone = len(times) == 1 and part.text.startswith(" ago", times[0].end())
        if (
            alone
            and not _DEPENDS.search(part.text)
            and not pattern("other_people").search(part.text)
        ):
            dated.append((part, times[0]))
    for (first, one), (second, other) in combinations(dated, 2):
        shorter, longer = sorted((days(one[0]), days(other[0])))
        theirs = content_words(second.text)
        anchors = content_words(first.text) - theirs - content_words(f"{one[0]} began started")
        shared = content_words(first.text) & theirs - content_words(f"{one[0]} ago began started")
        if shorter < longer <= shorter * COMPARABLE and anchors and not shared:
            changes = (_put(first, one, other[0]), _put(second, other, one[0]))
            fact = Fact("duration", "order of events", one[0], other[0], tuple(sorted(anchors)))
            yield Candidate(changes, fact)


_DEPENDS = re.compile(
    r"\b(?:after|since|until|then|now|again|similar|same|last|previous\w*|first|it|this|these|symptoms"
    r"|discharged|admitted|resolved|worse\w*|treated|for which|diagnosed|follow-up|born|when|visit)\b",
    re.I,
)


def _put(part: Sentence, old: re.Match[str], new: str) -> Change:
    return Change(part.start + old.start(), part.start + old.end(), new.lower())


def _before_for_after(case: Case) -> Iterator[Candidate]:
    for part in story(case):
        for match in _AFTER_EVENT.finditer(part.text):
            before = part.text[: match.start()]
            if not pattern("onset").search(before[-50:]) or re.search(r"\b(?:and|or) $", before):
                continue
            if anchors := content_words(match[2]):
                new = "before" if match[1] == "after" else "after"
                change = Change(part.start + match.start(), part.start + match.end(1), new)
                fact = Fact("order", "order of events", match[1], new, tuple(sorted(anchors)))
                yield Candidate((change,), fact)
