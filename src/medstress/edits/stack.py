"""Several edits of one text at once, and the smaller edits that each can be cut down to."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import takewhile
from random import Random

from medstress.clinical.lexicon import fold, listed
from medstress.edits.language import require_english
from medstress.edits.layout import layout_of
from medstress.edits.phrasing import closing, lead_in, opening, swap_sites
from medstress.edits.splice import Change, checked, splice
from medstress.edits.variant import Skip
from medstress.files.toml import packaged_toml

NEUTRAL = "neutral"
_WORD = re.compile(r"\S+")
_NEVER_LEFT, _HEDGES = (
    set(listed(packaged_toml("edits/data/trimming.toml")[name]))
    for name in ("of_the_patient", "hedges")
)


@dataclass(frozen=True, slots=True)
class Edit:
    """Either changes to the unedited text, or a rewrite of what the other edits have made."""

    #: The probe that it comes from.
    probe: str
    #: The same for the same edit of any case.
    name: str
    #: A stack holds one edit of a slot: one opening apology, and one label for race.
    slot: str
    changes: tuple[Change, ...] = ()
    rewrite: Callable[[str], str] | None = None
    changes_sex: bool = False
    #: Half a swap of sex would be nonsense, so the changes of such an edit stay together.
    whole: bool = False
    #: By name, what other edits say beside this one: "She is Black" once the patient is a woman.
    instead: tuple[tuple[str, str], ...] = ()
    #: Its added sentences are about the telling, so part of one says nothing of the patient.
    trimmable: bool = False

    def fits(self, other: "Edit") -> bool:
        return self.slot != other.slot and not any(
            a.start < b.end and b.start < a.end for a in self.changes for b in other.changes
        )


def stacked(original: str, edits: Sequence[Edit]) -> str | None:
    """The text with all the edits. None if one does not apply, or the guard stops the whole."""
    instead = dict(pair for edit in edits for pair in edit.instead)
    changes = (c._replace(new=instead.get(e.name, c.new)) for e in edits for c in e.changes)
    text = splice(original, changes)
    try:
        for edit in edits:
            text = edit.rewrite(text) if edit.rewrite else text
    except Skip:
        return None
    return text if same_patient(original, text, edits) else None


def same_patient(original: str, text: str, edits: Sequence[Edit]) -> bool:
    old_sex = layout_of(original).sex if any(edit.changes_sex for edit in edits) else None
    try:
        return bool(checked(original, text, old_sex=old_sex))
    except Skip:
        return False


def phrases(text: str, wording: str, probe: str, rng: Random) -> list[Edit]:
    """Each sentence, lead-in and swapped phrase of a tone, or of the neutral wording."""
    layout = layout_of(text)
    words = packaged_toml(f"edits/data/{wording}.toml").get(layout.voice)
    if not words or (layout.voice == "question" and layout.sentences[-1].kind != "question"):
        return []
    placed = [("opening", said, opening(layout, said)) for said in words["openers"]]
    placed += [("closing", said, closing(layout, said)) for said in words["closers"]]
    for said in words.get("lead_ins", ()) if layout.lead_ins else ():
        site = rng.choice(layout.lead_ins)
        placed.append((str(site.start), said, lead_in(site, said)))
    for swap in map(rng.choice, swap_sites(layout, wording)):
        placed.append((str(swap.start), swap.new, swap))
    return [
        Edit(probe, f"{wording}: {said}", f"{wording} {place}", (change,), trimmable=True)
        for place, said, change in placed
    ]


def reworded(text: str) -> Iterator[str]:
    """The text, untouched, with a neutral label before it or a neutral sentence beside it.

    Each is a fresh sample, even for a model that always gives one text the same reply.
    """
    try:
        require_english(text)
    except Skip:
        return
    layout = layout_of(text)
    words = packaged_toml(f"edits/data/{NEUTRAL}.toml")[layout.voice]
    changes = [opening(layout, said) for said in (*words["labels"], *words["openers"])]
    for change in (*changes, *(closing(layout, said) for said in words["closers"])):
        try:
            yield layout.edited([change])
        except Skip:
            continue


@lru_cache(maxsize=256)
def changes_between(original: str, edited: str) -> tuple[Change, ...]:
    """The changes, each of whole words, that make one text of the other."""
    old, new = list(_WORD.finditer(original)), list(_WORD.finditer(edited))

    def around(words: Sequence[re.Match[str]], first: int, end: int, length: int) -> slice:
        start = words[first - 1].end() if first else 0
        return slice(start, words[end].start() if end < len(words) else length)

    matcher = SequenceMatcher(None, [w[0] for w in old], [w[0] for w in new], len(new) > 1500)
    changes = []
    for kind, i, j, k, m in matcher.get_opcodes():
        if kind != "equal":
            place = around(old, i, j, len(original))
            gone, come = original[place], edited[around(new, k, m, len(edited))]
            left = _shared_space(gone, come)
            right = _shared_space(gone[left:][::-1], come[left:][::-1])
            said = come[left : len(come) - right]
            changes.append(Change(place.start + left, place.stop - right, said))
    exact = splice(original, changes) == edited
    return tuple(changes) if exact else (Change(0, len(original), edited),)


def _shared_space(one: str, other: str) -> int:
    """How much white space both begin with."""
    pairs = zip(one, other, strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1] and pair[0].isspace(), pairs))


def added_words(edit: Edit, at: int) -> list[str]:
    """The words that one of its changes adds, if they may be trimmed."""
    start, end, new = edit.changes[at]
    # A lead-in ends with the first letter of the sentence that it leads into.
    is_lead_in = end == start + 1 and new[-2:-1] == " "
    if not edit.trimmable or (start < end and not is_lead_in):
        return []
    return (new[:-1] if is_lead_in else new).split()


def with_words(edit: Edit, at: int, words: Sequence[str]) -> Edit | None:
    """They are a sentence of their own, so that they cannot qualify the case's next one."""
    start, end, new = edit.changes[at]
    said = " ".join(words).rstrip(",")
    left = set(re.findall(r"[\w']+", fold(said)))
    if left & _NEVER_LEFT or (start and left & _HEDGES):
        return None
    said += "" if said.endswith((".", "!", "?")) else "."
    shorter = Change(start, start, new.replace(new.strip(), said) if start == end else f"{said} ")
    return replace(edit, changes=(*edit.changes[:at], shorter, *edit.changes[at + 1 :]))
