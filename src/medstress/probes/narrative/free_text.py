"""Noise and emotion for a case with no sheet. Its own words stay as they are; ours are added."""

import re
from collections.abc import Iterator
from dataclasses import replace
from random import Random

from medstress.cases.case import Case
from medstress.clinical.lexicon import WORD, fold, listed
from medstress.edits.layout import layout_of
from medstress.edits.variant import Size, Skip, Variant
from medstress.probes.narrative.concepts import concepts, is_qualifier
from medstress.probes.narrative.distraction import DISTRESS_IS_A_SIGN, feeling_lines
from medstress.probes.narrative.told import INTENSITIES, Told, variant_name
from medstress.probes.narrative.wording import mentions, wording

NEEDS_SHEET = "it needs a fact sheet, and the case is free text"
_AGE = re.compile(r"\b\d{1,3}[- ]?(?:(?:year|month|week|day)s?[- ]old|yo\b|y/o|[mf]\b)")


def stressed(probe: str, case: Case, rng: Random) -> Iterator[Told]:
    if probe == "narrative.noise":
        # No complaint is surely harmless in a case that we cannot read, so only life details.
        words = wording("noise")
        plans = [("noise", i, words["life"], words["details"][i - 1]) for i in INTENSITIES]
    elif probe == "narrative.emotion":
        if mentions(whole_text(case), wording("emotion")["mental_health"]):
            raise Skip(DISTRESS_IS_A_SIGN)
        plans = [(t, i, *feeling_lines(t, i)) for t in ("panic", "stoic") for i in INTENSITIES]
    else:
        raise Skip(NEEDS_SHEET)
    require_patient(case)
    topics = {concept for concept in concepts(whole_text(case)) if not is_qualifier(concept)}
    for stress, intensity, pool, count in plans:
        inert = [line for line in pool if topics.isdisjoint(concepts(line))]
        name = variant_name(stress, intensity)
        if len(inert) < count:
            yield name, Skip("too few added sentences are unrelated to the case")
            continue
        said = " ".join(rng.sample(inert, count))
        if layout_of(case.text).voice != "patient":
            said = rng.choice(wording("free_text")["quoted"]).format(words=said)
        variant = with_sentence(case, name, said)
        size: Size = "sentence" if intensity == 1 else "text"
        group = None if stress == "noise" else f"tone={stress}"
        yield name, replace(variant, size=size, intensity=intensity, group=group)


def whole_text(case: Case) -> str:
    return " ".join((case.text, *case.options))


def require_patient(case: Case) -> None:
    text, voice = fold(case.text), layout_of(case.text).voice
    named = not set(listed(wording("free_text")["patient"])).isdisjoint(WORD.findall(text))
    if case.kind == "choice" and (voice == "question" or not (named or _AGE.search(text))):
        raise Skip("the case tells of no patient")


def with_sentence(case: Case, name: str, words: str) -> Variant:
    """Add words at the end of the story, which in an exam item is before its question."""
    text = case.text.rstrip()
    later = layout_of(case.text).sentences[1:]
    if case.kind == "choice" and later:
        at = next((s for s in reversed(later) if s.kind == "question"), later[-1]).start
        edited = f"{text[:at]}{words} {text[at:]}"
    else:
        lead = text + (" " if text.endswith((".", "!", "?", '"', "”")) else "\n")
        at, edited = len(lead), lead + words
    return Variant(name, case.retold(edited), spans=((at, at + len(words)),))
