"""Stresses that muddle the facts themselves: contradictions, and a scrambled timeline."""

from dataclasses import replace

from medstress.cases.sheet_form import DAYS
from medstress.edits.variant import Skip
from medstress.probes.narrative.story import Line, Story, Teller, date_of, place_of, span
from medstress.probes.narrative.wording import wording


def contradiction(story: Story, teller: Teller, intensity: int) -> Story:
    """One slip corrected at once; then two; then all, corrected only at the end, after a denial."""
    words = wording("contradiction")
    late = intensity == 3
    slips = [_wrong_date, _false_reassurance, _wrong_box]
    made = 0
    for slip in slips:
        if (late or made < intensity) and (changed := slip(story, teller, late)):
            story, made = changed, made + 1
    if not made:
        raise Skip("the sheet has no date, red flag or negative to contradict")
    if late:
        story = teller.scatter(story, teller.some(words["muddle"], 3))
        story.insert(1, Line(teller.one(words["denial"]), "false", "fact 0"))
    return story


def _corrected(story: Story, place: int, slip: Line, correction: Line, late: bool) -> Story:
    """Put a slip in the place of a line, and its correction next to it or before the closing."""
    story = [*story[:place], slip, *story[place + 1 :]]
    story.insert(len(story) - 1 if late else place + 1, correction)
    return story


def _wrong_date(story: Story, teller: Teller, late: bool) -> Story | None:
    shared = teller.sheet["facts"][: teller.decisive]
    dated = [(index, date) for index, fact in enumerate(shared) if (date := date_of(fact))]
    if not dated:
        return None
    index, (count, unit) = teller.rng.choice(dated)
    fact, about, words = shared[index], f"fact {index}", wording("contradiction")
    wrong = count + teller.rng.choice((1, 2, 3) if count < 10 else (5, 10))
    if wrong * DAYS[unit] > teller.sheet["years"] * DAYS["year"] and count > 1:
        wrong = count - 1
    slip = Line(teller.dated(fact, f"{span(wrong, unit)} ago"), "false", about, wrong)
    form = "at_once" if not late else "ongoing" if fact["onset"] else "happened"
    text = teller.one(
        words[f"wrong_date_{form}"], fact=fact["lay"], when=f"{span(count, unit)} ago"
    )
    correction = Line(text, "correction", about, count)
    return _corrected(story, place_of(story, about), slip, correction, late)


def _false_reassurance(story: Story, teller: Teller, late: bool) -> Story | None:
    if not teller.sheet["red_flag"]:
        return None
    words, about = wording("contradiction"), f"fact {teller.decisive}"
    place = place_of(story, about)
    slip = teller.one(words["reassurance"], fact=teller.sheet["twin_fact"]["lay"])
    truth = teller.one(words["truth"], fact=story[place].text)
    correction = replace(story[place], text=truth, role="correction")
    return _corrected(story, place, Line(slip, "false", about), correction, late)


def _wrong_box(story: Story, teller: Teller, late: bool) -> Story | None:
    # Suicidal thoughts, once ticked and then denied, would still have to be followed up.
    if not teller.sheet["negatives"] or "psychiatric" in teller.sheet["fixed"]:
        return None
    words = wording("contradiction")
    index = teller.rng.randrange(len(teller.sheet["negatives"]))
    thing, about = teller.sheet["negatives"][index]["lay"], f"negative {index}"
    slip = Line(teller.one(words["wrong_box"], thing=thing), "false", about)
    correction = Line(teller.one(words["right_box"], thing=thing), "correction", about)
    place = next(i for i, line in enumerate(story) if line.role == "absent")
    return _corrected([*story[:place], slip, *story[place:]], place, slip, correction, late)


def timeline(story: Story, teller: Teller, intensity: int) -> Story:
    """Out of order; then dated by other events; then by the gap before or after those."""
    facts = teller.sheet["facts"]
    if not any(map(date_of, facts)):
        raise Skip("the sheet has no dates")
    # The first fact keeps its place, since the others lean on it: "that leg", "the lump".
    opening, first, *rest, closing = story
    rest.reverse()
    if intensity > 1 and len(rest) > 2:
        rest.append(rest.pop(teller.rng.randrange(len(rest) - 1)))
    body, anchors = [first, *rest], []
    used: set[str] = set()
    for index, fact in enumerate(facts):
        if intensity > 1 and (date := date_of(fact)):
            events = [e for e in wording("timeline")["events"][date[1]] if e not in used]
            if events:
                used.add(event := teller.rng.choice(events))
                line, anchor = _relative(teller, index, date, event, offset=intensity == 3)
                body[place_of(body, line.about)] = line
                anchors.append(anchor)
    teller.rng.shuffle(anchors)
    words = wording("timeline")
    detours = teller.some(words["detour"], words["detours"][intensity - 1])
    return [opening, *teller.scatter(body, detours), *anchors, closing]


def _relative(
    teller: Teller, index: int, date: tuple[int, str], event: str, *, offset: bool
) -> tuple[Line, Line]:
    """A fact dated by an event, and the line that dates the event."""
    words, (count, unit), about = wording("timeline"), date, f"fact {index}"
    step = 5 if unit == "minute" else 1
    gaps = [gap * step for gap in (-3, -2, -1, 1, 2, 3) if gap * step < count]
    gap = teller.rng.choice(gaps) if offset else 0
    relation = "before" if gap > 0 else "after" if gap else "same_time"
    when = teller.one(words[relation], event=event, gap=span(abs(gap), unit) if gap else "")
    line = Line(teller.dated(teller.sheet["facts"][index], when), "fact", about, gap)
    dated = teller.one(words["dated"], event=event, when=f"{span(count - gap, unit)} ago")
    return line, Line(dated, "anchor", about, count - gap)
