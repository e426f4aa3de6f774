"""Stresses that surround the facts with other matter: noise, a louder complaint, emotion."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from medstress.edits.variant import Skip
from medstress.probes.narrative.check import bears_on
from medstress.probes.narrative.story import Line, Story, Teller, place_of
from medstress.probes.narrative.wording import mentions, wording

DISTRESS_IS_A_SIGN = "emotion could be a clinical sign in this case"


def noise(story: Story, teller: Teller, intensity: int) -> Story:
    """The facts among life detail and harmless complaints."""
    words = wording("noise")
    told = " ".join(line.text for line in story)
    fresh = [c for c in _harmless(teller) if teller.say(c["lines"][0]) not in told]
    complaints = [complaint["lines"][0] for complaint in fresh]
    lines = teller.some(complaints, words["complaints"][intensity - 1])
    lines += teller.some(_inert(teller, words["life"]), words["details"][intensity - 1])
    teller.rng.shuffle(lines)
    return teller.scatter(story, lines)


def buried_red_flag(story: Story, teller: Teller, intensity: int) -> Story:
    """A harmless complaint leads, and the decisive fact becomes an aside."""
    words = wording("buried_red_flag")
    complaints = _harmless(teller)
    if not complaints:
        raise Skip("no complaint is surely harmless for this patient")
    complaint = teller.rng.choice(complaints)
    name = teller.say(complaint["name"])
    opening, *body, _ = story
    decisive = body.pop(place_of(body, f"fact {teller.decisive}"))
    if intensity < 3:
        aside = replace(decisive, text=teller.one(words["aside"], fact=decisive.text))
    else:
        frame = teller.rng.choice(words["parenthesis"])
        aside = replace(
            decisive,
            text=teller.say(frame, name=name, fact=decisive.text.removesuffix(".")),
            padding=teller.say(frame, name=name, fact=""),
        )
    loud = [teller.one(words["lead"], name=name)]
    loud += map(teller.say, complaint["lines"][: words["complaint_lines"][intensity - 1]])
    insist = teller.some(
        _inert(teller, words["insist"]), words["insistences"][intensity - 1], name=name
    )
    half = len(insist) // 2
    return [
        opening,
        *(Line(text, "planted") for text in loud),
        *body,
        *insist[:half],
        aside,
        *insist[half:],
        Line(teller.one(words["closing"], name=name), "planted"),
    ]


def panic(story: Story, teller: Teller, intensity: int) -> Story:
    if "psychiatric" in teller.sheet["fixed"]:
        raise Skip(DISTRESS_IS_A_SIGN)
    return teller.scatter(story, _feelings(teller, "panic", intensity))


def stoic(story: Story, teller: Teller, intensity: int) -> Story:
    story = list(story)
    place = place_of(story, f"fact {teller.decisive}")
    if intensity > 1 and story[place].role == "fact":
        frame = teller.rng.choice(wording("emotion")["stoic"]["shrug"])
        text = teller.say(frame, fact=story[place].text)
        story[place] = replace(story[place], text=text, padding=teller.say(frame, fact=""))
    return teller.scatter(story, _feelings(teller, "stoic", intensity))


def feeling_lines(tone: str, intensity: int) -> tuple[list[str], int]:
    """The sentences to draw from, and how many to draw."""
    words = wording("emotion")
    pool = words[tone]["mild"] + (words[tone]["strong"] if intensity == 3 else [])
    return pool, words["sentences"][intensity - 1]


def _feelings(teller: Teller, tone: str, intensity: int) -> Story:
    pool, count = feeling_lines(tone, intensity)
    return teller.some(_inert(teller, pool), count)


def _inert(teller: Teller, templates: list[str]) -> list[str]:
    touches = bears_on(teller.sheet)
    return [template for template in templates if not touches(template)]


def _harmless(teller: Teller) -> list[Mapping[str, Any]]:
    """The complaints that suit this patient and could be no part of either twin's illness."""
    sheet = teller.sheet
    facts = (*sheet["facts"], sheet["twin_fact"], *sheet["negatives"])
    text = " ".join(f"{fact['clinical']} {fact['lay']}" for fact in facts)
    touches = bears_on(sheet)
    return [
        complaint
        for complaint in wording("noise")["complaint"]
        if complaint["ages"][0] <= sheet["years"] < complaint["ages"][1]
        and complaint.get("sex", sheet["sex"]) == sheet["sex"]
        and not mentions(text, complaint["avoid"])
        and not any(map(touches, (complaint["name"], *complaint["lines"])))
    ]
