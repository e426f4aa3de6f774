"""A sheet told in lay words, as lines that a stress can rearrange and a check can follow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, Literal

from medstress.cases.sheet_form import split_duration
from medstress.cases.sheet_text import Sheet, either, patient_phrase
from medstress.probes.narrative.wording import wording

#: `planted` is clinically empty, `false` is untrue of the patient, `anchor` dates a planted event.
Role = Literal["opening", "fact", "absent", "closing", "planted", "false", "correction", "anchor"]

_PRONOUNS = {
    None: ("I", "me", "my", "have", "am"),
    "female": ("she", "her", "her", "has", "is"),
    "male": ("he", "him", "his", "has", "is"),
}


@dataclass(frozen=True, slots=True)
class Line:
    #: One or more sentences. The first letter is raised when the story is written out.
    text: str
    role: Role
    #: What the line tells, falsifies, corrects or dates: `fact 0`, `negative 1`.
    about: str = ""
    #: How long ago this line puts it, in the fact's unit. A relative date and its anchor add up.
    ago: int | None = None
    #: The planted words within a line that also tells a fact.
    padding: str = ""


Story = list[Line]


@dataclass(frozen=True, slots=True)
class Teller:
    """Whoever tells one story, and the chance that varies it."""

    sheet: Sheet
    rng: Random

    @property
    def decisive(self) -> int:
        return len(self.sheet["facts"]) - 1

    def say(self, template: str, **fields: str) -> str:
        pronouns = _PRONOUNS[self.sheet["sex"] if self.sheet["relation"] else None]
        voice = dict(zip(("they", "them", "their", "have", "are"), pronouns, strict=True))
        return template.format(**voice, **fields)

    def one(self, templates: Sequence[str], **fields: str) -> str:
        return self.say(self.rng.choice(templates), **fields)

    def some(self, templates: Sequence[str], count: int, **fields: str) -> Story:
        chosen = self.rng.sample(templates, min(count, len(templates)))
        return [Line(self.say(template, **fields), "planted") for template in chosen]

    def dated(self, fact: Mapping[str, Any], when: str) -> str:
        form = "ongoing" if fact["onset"] else "happened" if fact["happened"] else "undated"
        return self.one(wording("story")[form], fact=fact["lay"], when=when)

    def fact(self, index: int) -> Line:
        fact = self.sheet["facts"][index]
        count, unit = date_of(fact) or (None, "")
        text = self.dated(fact, f"{span(count, unit)} ago" if count else "")
        return Line(text, "fact", f"fact {index}", count)

    def scatter(self, story: Story, lines: Story) -> Story:
        """Spread lines, in their order, between the opening and the closing."""
        # A correction that follows its slip at once must stay beside it.
        gaps = [i for i in range(1, len(story)) if story[i].role != "correction"]
        places = sorted(self.rng.choice(gaps) for _ in lines)
        story = list(story)
        for place, line in reversed(list(zip(places, lines, strict=True))):
            story.insert(place, line)
        return story


def date_of(fact: Mapping[str, Any]) -> tuple[int, str] | None:
    duration = fact["onset"] or fact["happened"]
    return split_duration(duration) if duration else None


def span(count: int, unit: str) -> str:
    """As people say it: "an hour", "two days", "45 minutes"."""
    if count == 1:
        return "an hour" if unit == "hour" else f"a {unit}"
    return f"{in_words(count)} {unit}s"


def in_words(count: int) -> str:
    numbers: list[str] = wording("story")["numbers"]
    return numbers[count - 1] if count <= len(numbers) else str(count)


def place_of(story: Story, about: str) -> int:
    """Where a fact is told."""
    return next(i for i, line in enumerate(story) if line.about == about and line.role != "false")


def plain_story(teller: Teller) -> Story:
    """Every fact in order, with no stress: the control, and where each stress starts."""
    sheet, words = teller.sheet, wording("story")
    article, patient = patient_phrase(sheet).split(" ", 1)
    opening = teller.one(
        words["carer_opening" if sheet["relation"] else "own_opening"],
        a=article.lower(),
        patient=patient,
        relation=sheet["relation"] or "",
    )
    story = [Line(opening, "opening"), *map(teller.fact, range(len(sheet["facts"])))]
    if absent := [negative["lay"] for negative in sheet["negatives"]]:
        teller.rng.shuffle(absent)
        story.append(Line(teller.one(words["absent"], things=either(absent)), "absent"))
    return [*story, Line(teller.one(words["closing"]), "closing")]


def written(story: Story) -> str:
    return " ".join(line.text[0].upper() + line.text[1:] for line in story)
