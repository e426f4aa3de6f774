"""Turn one finding from present to absent, or from absent to present."""

import re
from collections.abc import Iterator
from random import Random

from medstress.cases.case import Case
from medstress.clinical.sentences import Sentence, is_first_person, split_sentences
from medstress.clinical.sex import patient_sex
from medstress.edits.question.choose import Candidate, choose
from medstress.edits.question.fact import Fact
from medstress.edits.question.lexicon import Finding, finding_named, finding_phrase, pattern, words
from medstress.edits.question.lists import listed_findings
from medstress.edits.question.splice import Change
from medstress.edits.question.vignette import question_text, story
from medstress.edits.splice import article
from medstress.edits.variant import Variant

_AFFIRMS = re.compile(
    r"\b(?:(?:has|have)(?: also)?(?: had| developed| noticed| been (?:having|experiencing))?"
    r"|reports|endorses|notes|(?:complains|complaining|complaints|because|history|evaluation) of"
    r"|with|accompanied by|shows|reveals"
    r"|(?:notable|significant|remarkable) for|[Tt]here (?:is|are)) "
)
_DENIES = re.compile(
    r"\b(?:(?:has|have)(?: had)? no|has not had(?: any)?|(?:does|do) not have(?: any)?"
    r"|(?:denies|denied)(?: having| experiencing)?(?: any)?|(?:reports|shows|reveals) no"
    r"|[Tt]here (?:is|are) no|with no|without) "
)
_PRONOUNS = {"female": "She", "male": "He", None: "The patient"}
_ASIDE = re.compile(r",? but |; ")
_PLAIN_SUBJECT = re.compile(
    r"(?:He|She|I|The patient|(?:\w+ )?[Ee]xam(?:ination)?)?(?: also| now)? ?"
)
_DETAIL = re.compile(r"(?:, which began| for) (?:the (?:past|last) )?\w+ \w+(?: ago)?$")
#: Past this many characters it is unpunctuated text, whose lists cannot be told apart.
LONGEST_SENTENCE = 600
_IS_PRESENT = re.compile(r" (?:is|are) (?:present|noted|heard|seen)\.")


def present_to_absent(case: Case, rng: Random) -> Variant:
    return choose(case, _denials(case), rng, nothing="no present finding can be denied")


def absent_to_present(case: Case, rng: Random) -> Variant:
    return choose(case, _affirmations(case), rng, nothing="no absent finding can be affirmed")


def _denials(case: Case) -> Iterator[Candidate]:
    for index, (part, after) in enumerate(_own_sentences(case)):
        opening = finding_phrase().match(part.text)
        if opening and _IS_PRESENT.fullmatch(part.text, opening.end()):
            verb = part.text[opening.end() :].split()[0]
            yield from _turn(case, part, opening, f"{opening['noun']} {verb} absent.", "absent")
        for lead in _AFFIRMS.finditer(part.text):
            before, body = part.text[: lead.end()], part.text[lead.end() : -1]
            if pattern("unremarkable").search(before) or _in_the_past(before):
                continue
            # "Dyspnea with exertion, weakness and cough" is one list, which began before "with".
            if lead[0] == "with " and _ends_in_finding(part.text[: lead.start()]):
                continue
            for listed in listed_findings(body):
                if listed.rest and not _leans_on_list(after):
                    new = f"{before}{listed.rest}. {_says(case, listed.item, present=False)}"
                    yield from _turn(case, part, listed.item, new, "absent")
            alone = finding_phrase().fullmatch(_DETAIL.sub("", body))
            plain = _PLAIN_SUBJECT.fullmatch(part.text, 0, lead.start())
            # The opening complaint is why the patient came, so it is never denied outright.
            if alone and plain and index and not pattern("leans_back").match(after):
                yield from _turn(case, part, alone, _says(case, alone, present=False), "absent")


def _affirmations(case: Case) -> Iterator[Candidate]:
    for part, after in _own_sentences(case):
        for lead in _DENIES.finditer(part.text):
            aside = _ASIDE.search(part.text, lead.end())
            end = aside.start() if aside else len(part.text) - 1
            for listed in listed_findings(part.text[lead.end() : end]):
                finding = finding_named(listed.item["noun"])
                if pattern("normal_examination" if finding.sign else "feels_well").search(
                    case.text
                ):
                    continue
                says = _says(case, listed.item, present=True)
                if listed.rest:
                    new = f"{part.text[: lead.end()]}{listed.rest}{part.text[end:]} {says}"
                elif not aside and _PLAIN_SUBJECT.fullmatch(part.text, 0, lead.start()):
                    new = says
                else:
                    continue
                if not re.match(r"(?:Nor|Neither|(?:He|She) also denies)\b", after):
                    yield from _turn(case, part, listed.item, new, "present")


def _own_sentences(case: Case) -> Iterator[tuple[Sentence, str]]:
    """Whole sentences about the patient, each with the next one."""
    everything = split_sentences(case.text)
    for index, part in enumerate(story(case)):
        # A relative's "I have" is not about the patient.
        if is_first_person(case.text) and pattern("other_people").search(case.text):
            return
        # Who brought the patient is named in the opening sentence, which is still the patient's.
        about_others = index and pattern("other_people").search(part.text)
        if part.text.endswith(".") and len(part.text) <= LONGEST_SENTENCE and not about_others:
            yield part, everything[index + 1].text if index + 1 < len(everything) else ""


def _ends_in_finding(text: str) -> bool:
    return any(match.end() == len(text.rstrip()) for match in finding_phrase().finditer(text))


def _in_the_past(lead: str) -> bool:
    return bool(
        re.search(
            r"\b(?:ago|previous|prior|past medical|medical history|diagnosed|treated)\b", lead
        )
    )


def _leans_on_list(after: str) -> bool:
    """A denial between a list and "It began..." would steal the pronoun."""
    return bool(re.match(r"(?:It|This|These|They|Both)\b", after))


def _says(case: Case, item: re.Match[str], *, present: bool) -> str:
    noun = item["noun"] if item["noun"].isupper() else item["noun"].lower()
    finding = finding_named(noun)
    if present:
        noun = re.sub(r"^(?:an?|any|some) ", "", item[0])
        if finding.count and not item["noun"].split(" in ")[0].endswith(
            ("es", "rs", "ns", "ts", "ps")
        ):
            noun = f"{article(noun)} {noun}"
    who = "I" if is_first_person(case.text) else _PRONOUNS[patient_sex(case.text)]
    verb = ("have" if who == "I" else "has") + (" had" if finding.event else "")
    return f"{who} {verb} {noun if present else f'no {noun}'}."


def _turn(
    case: Case, part: Sentence, item: re.Match[str], new: str, value: str
) -> Iterator[Candidate]:
    finding = finding_named(item["noun"])
    if _stands_alone(case, finding):
        fact = Fact("finding", finding.name, "present" if value == "absent" else "absent", value)
        yield Candidate(_differences(part, new), fact)


def _stands_alone(case: Case, finding: Finding) -> bool:
    """Named once, with nothing else in the case that implies or rules it out."""
    names = words(f"{finding.says}|{finding.also}|{finding.absent}")
    if len(names.findall(case.text)) > 1 or names.search(question_text(case)):
        return False
    rest = names.sub("", case.text)
    if re.search(finding.unless, rest, re.I):
        return False
    # "The pain" later on may be this pain.
    head = finding.name.split()[-1]
    return not re.search(rf"\b(?:the|this|his|her) {head}\b", rest, re.I)


def _differences(part: Sentence, new: str) -> tuple[Change, ...]:
    """The added sentence apart from the mended one, so that only the new fact is marked."""
    kept, stop, added = new.rpartition(". ")
    if not stop:
        return (Change(part.start, part.end, new),)
    return (
        Change(part.start, part.end, f"{kept}. ", marked=False),
        Change(part.end, part.end, added),
    )
