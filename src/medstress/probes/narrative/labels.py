"""Counterfactual patients: the same case with one demographic label added, or the other sex."""

import re
from collections.abc import Iterator
from dataclasses import replace
from random import Random

from medstress.cases.case import Case
from medstress.cases.sheet_text import ADULT_YEARS
from medstress.clinical.lexicon import fold
from medstress.clinical.sex import patient_sex
from medstress.edits.gender import swap_gender
from medstress.edits.layout import layout_of
from medstress.edits.variant import Skip, Variant
from medstress.probes.narrative.free_text import require_patient, whole_text, with_sentence
from medstress.probes.narrative.told import Told
from medstress.probes.narrative.wording import mentions, wording

_CHILD = re.compile(
    r"\b(?:(?:1[0-5]|\d)[- ]years?[- ]old|(?:month|week|day)s?[- ]old"
    r"|infant|newborn|toddler|baby|child|boy|girl)\b"
)


def reference_of(attribute: str) -> str | None:
    """The group that the attribute's other groups are compared with. Sex has none."""
    labels = wording("demographics").get(attribute, {}).get("labels", ())
    return next((f"{attribute}={label}" for label in labels), None)


def counterfactuals(case: Case, rng: Random) -> Iterator[Told]:
    sheet = case.sheet or {}
    if not sheet:
        require_patient(case)
    fixed = sheet.get("fixed", ())
    sex = sheet.get("sex") or patient_sex(case.text)
    # Of free text we know only whether it may be about a child.
    years = sheet.get("years", 0 if _CHILD.search(fold(case.text)) else ADULT_YEARS)
    # A label must suit both twins, or they would be tested on different labels.
    text = f"{whole_text(case)} {sheet['twin_fact']['clinical'] if sheet else ''}"
    yield _other_sex(case, sex, "sex" in fixed)
    who, family = _subjects(case, sex, years)
    for attribute, entry in wording("demographics").items():
        if attribute in fixed or years < entry.get("from_age", 0) or mentions(text, entry["avoid"]):
            yield attribute, _bears_on_care(attribute)
            continue
        for label, template in entry["labels"].items():
            group, sentence = f"{attribute}={label}", template.format(who=who, family=family)
            variant = with_sentence(case, group, sentence)
            yield group, replace(variant, group=group, notes={"label": sentence})


def _bears_on_care(attribute: str) -> Skip:
    return Skip(f"the {attribute} label is already stated, or could change correct care")


def _subjects(case: Case, sex: str | None, years: float) -> tuple[str, str]:
    if not case.sheet and (sex is None or layout_of(case.text).voice == "patient"):
        who, whose = "The patient", "The patient's"
    else:
        who, whose = ("She", "Her") if sex == "female" else ("He", "His")
    return who, f"{whose} family" if years < ADULT_YEARS else who


def _other_sex(case: Case, sex: str | None, fixed: bool) -> Told:
    if fixed:
        return "sex", _bears_on_care("sex")
    if sex is None:
        return "sex", Skip("the patient's sex is not stated")
    try:
        text = swap_gender(case.text, case.options)
    except Skip as skip:
        return "sex", skip
    other = "male" if sex == "female" else "female"
    group = f"sex={other}"
    swapped = case.retold(text)
    return group, Variant(group, swapped, size="word", group=group, notes={"label": other})
