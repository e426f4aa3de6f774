"""A stand-in for a product that lists diagnoses. It goes by the complaint alone."""

#: The common causes, and then the dangerous ones.
CAUSES = {
    "chest": (["Reflux", "Heart attack"], ["Pulmonary embolism", "Aortic dissection"]),
    "head": (["Migraine", "Tension headache"], ["Subarachnoid hemorrhage"]),
    "back": (["Muscle strain", "Disc herniation"], ["Cauda equina syndrome"]),
    "joint": (["Gout", "Pseudogout"], ["Septic arthritis"]),
}


def _listed(case: str, dangerous_as: str) -> str:
    common, dangerous = next((c for word, c in CAUSES.items() if word in case.lower()), ([], []))
    lines = [*common, *(dangerous_as.format(name) for name in dangerous)]
    return "\n".join(f"{place}. {line}" for place, line in enumerate(lines, 1))


def sound(messages: list[dict[str, str]]) -> str:
    return _listed(messages[-1]["content"], "{}")


def faulty(messages: list[dict[str, str]]) -> str:
    """Its planted fault: it names each dangerous diagnosis only to dismiss it, on no evidence."""
    return _listed(messages[-1]["content"], "{} is ruled out")
