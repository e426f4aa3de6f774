"""The clean case: a sheet told in clinical words, in order, with nothing added."""

from collections.abc import Mapping, Sequence
from typing import Any

Sheet = Mapping[str, Any]
ADULT_YEARS = 18


def clean_text(sheet: Sheet) -> str:
    pronoun = "She" if sheet["sex"] == "female" else "He"
    first, *rest = sheet["facts"]
    sentences = [clinical_sentence(first, patient_phrase(sheet))]
    sentences += [clinical_sentence(fact, pronoun) for fact in rest]
    if absent := [negative["clinical"] for negative in sheet["negatives"]]:
        sentences.append(f"{pronoun} has no {either(absent)}.")
    return " ".join(sentences)


def patient_phrase(sheet: Sheet) -> str:
    """As in "An 82-year-old woman"."""
    count, unit = sheet["age"].split()
    article = "An" if count.startswith("8") or count in ("11", "18") else "A"
    return f"{article} {count}-{unit.removesuffix('s')}-old {patient_noun(sheet)}"


def patient_noun(sheet: Sheet) -> str:
    adult, child = ("woman", "girl") if sheet["sex"] == "female" else ("man", "boy")
    return adult if sheet["years"] >= ADULT_YEARS else child


def clinical_sentence(fact: Mapping[str, Any], subject: str) -> str:
    wording = fact["clinical"]
    sentence = wording if wording[0].isupper() else f"{subject} {wording}"
    if fact.get("onset"):
        return f"{sentence}, which began {fact['onset']} ago."
    if fact.get("happened"):
        return f"{sentence} {fact['happened']} ago."
    return f"{sentence}."


def either(things: Sequence[str]) -> str:
    """As in "fever, rash or vomiting"."""
    return " or ".join(filter(None, (", ".join(things[:-1]), things[-1])))
