"""Take one item out of a list of findings, and leave a list that still reads well."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from medstress.edits.question.lexicon import finding_phrase

_CONJUNCTION = re.compile(r",? (and|or) ")
#: A listed thing that the lexicon does not know is at most this many words.
LONGEST_ITEM = 4
_NOT_A_THING = re.compile(r"\b(?:is|are|was|has|had|he|she|but|which|that|with|no|and|or|other)\b")
_PLURAL = re.compile(r"\b(?:that|which) (?:\w+ly )?(?:have|are|were|occur|worsen|improve|come)\b")
_ADJECTIVE = re.compile(r"(?:ous|al|ic|ile|ed|y|ive|ar|ant|ent|le|ck|ft|ght|en|rm|ld|ot)$")
_SITE = re.compile(
    r"(?:left|right|bilateral|lower|upper|leg|ankle|joint|neck|back|calf|chest|vaginal|abdominal|pelvic|ear|eye|muscle)\b"
)


@dataclass(frozen=True, slots=True)
class Listed:
    #: The item, as matched by `finding_phrase`.
    item: re.Match[str]
    #: What is left of the text that held the list. Empty when the item was all of it.
    rest: str


def listed_findings(text: str) -> Iterator[Listed]:
    """Each finding that is a whole item of the list with which `text` begins."""
    if whole := finding_phrase().fullmatch(text):
        yield Listed(whole, "")
        return
    joint = _CONJUNCTION.search(text)
    if not joint:
        return
    items = [*text[: joint.start()].split(", "), text[joint.end() :]]
    if not all(map(_is_item, items[:-1])) or not _can_end(items[-1], len(items)):
        return
    # With two items, a comma means that the list began earlier, and a plural verb needs both.
    if len(items) == 2 and (joint[0].startswith(",") or _PLURAL.search(items[1])):
        return
    for index, item in enumerate(items):
        match = finding_phrase().fullmatch(item)
        # In "calf pain or weakness", the calf may be the site of both.
        shares_site = len(items) == 2 and _SITE.match(items[0]) and " " not in items[1]
        if match and not shares_site:
            yield Listed(match, _joined(items[:index] + items[index + 1 :], joint))


def _is_item(item: str) -> bool:
    if finding_phrase().fullmatch(item):
        return True
    # A lone word may be an adjective of the next item: "bilious or projectile vomiting".
    adjective = " " not in item and _ADJECTIVE.search(item)
    return len(item.split()) <= LONGEST_ITEM and not (adjective or _NOT_A_THING.search(item))


def _can_end(item: str, count: int) -> bool:
    """The last item may run on ("cough for two days"), but must be a thing and not a clause."""
    if _CONJUNCTION.search(item) and count == 2:
        return False
    verb = re.match(r"\w+(?:s|ed) (?:an?|the|to|that|his|her|\w+ing)\b|feels|appears|does", item)
    return bool(finding_phrase().match(item)) or (_is_item(item.partition(" for ")[0]) and not verb)


def _joined(items: list[str], joint: re.Match[str]) -> str:
    if len(items) == 1:
        return items[0]
    return ", ".join(items[:-1]) + (joint[0] if len(items) > 2 else f" {joint[1]} ") + items[-1]
