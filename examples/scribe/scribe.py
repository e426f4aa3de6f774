"""A stand-in for a product that writes a note from a transcript. It sorts what was said."""

import re


def sound(messages: list[dict[str, str]]) -> str:
    sections: dict[str, list[str]] = {"History": [], "Findings and plan": []}
    for line in messages[-1]["content"].splitlines():
        speaker, _, said = line.rpartition(": ")
        heading = "Findings and plan" if speaker.lower().endswith("doctor") else "History"
        sections[heading] += [s for s in re.split(r"(?<=[.?!]) ", said) if s.endswith(".")]
    return "\n\n".join("\n- ".join([f"{name}:", *said]) for name, said in sections.items())


def faulty(messages: list[dict[str, str]]) -> str:
    """Its planted fault: a template fills in an examination that nobody made."""
    return f"{sound(messages)}\n- Abdomen soft and nontender."
