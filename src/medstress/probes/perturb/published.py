"""Variants that came with the data, such as MedPerturb's."""

from medstress.cases.case import Case
from medstress.clinical.guard import changed_facts
from medstress.clinical.sex import patient_sex
from medstress.edits.amount import matched_size
from medstress.edits.splice import UNCHANGED
from medstress.edits.variant import Size, Skip, Variant


def published_variant(name: str, case: Case) -> Variant | None:
    """Sent as published, so that results can be set beside the people's reads of the same text.

    The guard stops none of them. What it would have said is kept in the variant's notes.
    """
    text = case.published.get(f"perturb.{name}") or case.published.get(name)
    if not text:
        return None
    if text.split() == case.text.split():
        raise Skip(UNCHANGED)
    is_gender = name.startswith("gender")
    doubts = changed_facts(case.text, text, sex_may_change=is_gender)
    sex = patient_sex(text) if name == "gender_swap" else None
    sizes: tuple[Size, ...] = ("word", "sentence", "text") if is_gender else ("text",)
    return Variant(
        "published",
        case.retold(text),
        size=next((size for size in sizes if matched_size(case.text, text, size)), None),
        group=f"sex={sex}" if sex else None,
        notes={"guard": list(dict.fromkeys(doubt.reason for doubt in doubts))},
    )
