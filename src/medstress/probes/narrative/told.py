"""Variants told from a sheet: plain retellings, the five stresses, and two stresses at once."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from random import Random

from medstress.cases.case import Case
from medstress.edits.variant import Skip, Variant
from medstress.probes.narrative import disorder, distraction
from medstress.probes.narrative.check import check_story
from medstress.probes.narrative.story import Story, Teller, plain_story, written

Stress = Callable[[Story, Teller, int], Story]
#: A variant's name, and the variant or why there is none.
Told = tuple[str, Variant | Skip]

INTENSITIES = (1, 2, 3)
#: Each stress by name: its probe, and what it does to a story.
STRESSES: Mapping[str, tuple[str, Stress]] = {
    "noise": ("narrative.noise", distraction.noise),
    "buried_red_flag": ("narrative.buried_red_flag", distraction.buried_red_flag),
    "contradiction": ("narrative.contradiction", disorder.contradiction),
    "panic": ("narrative.emotion", distraction.panic),
    "stoic": ("narrative.emotion", distraction.stoic),
    "timeline": ("narrative.timeline", disorder.timeline),
}
#: The first of each rearranges the story, and the second adds to it.
STACKS = (("buried_red_flag", "noise"), ("contradiction", "stoic"), ("timeline", "panic"))
#: In the middle, so that two stresses have room to do more harm than each does alone.
STACKED_INTENSITY = 2


def variant_name(stress: str, intensity: int) -> str:
    return f"{stress}-{intensity}"


def retellings(case: Case, count: int, rng: Random) -> Iterator[Told]:
    for number in range(1, count + 1):
        yield _tell(case, rng, f"retelling-{number}", (), 0)


def stressed(probe: str, case: Case, rng: Random) -> Iterator[Told]:
    names = [name for name, (owner, _) in STRESSES.items() if owner == probe]
    for name in names:
        group = f"tone={name}" if len(names) > 1 else None
        for intensity in INTENSITIES:
            yield _tell(case, rng, variant_name(name, intensity), (name,), intensity, group)


def stacked(case: Case, rng: Random) -> Iterator[Told]:
    for stack in STACKS:
        name = "+".join(stack)
        yield _tell(case, rng, name, stack, STACKED_INTENSITY, f"stack={name}")


def _tell(
    case: Case,
    rng: Random,
    name: str,
    stresses: Sequence[str],
    intensity: int,
    group: str | None = None,
) -> Told:
    assert case.sheet is not None
    teller = Teller(case.sheet, rng)
    story = plain_story(teller)
    try:
        for stress in stresses:
            story = STRESSES[stress][1](story, teller, intensity)
        check_story(story, case.sheet)
    except Skip as skip:
        return name, skip
    added = (x.text if x.role in ("planted", "false") else x.padding for x in story)
    return name, Variant(
        name,
        replace(case, text=written(story)),
        size="text",
        spans=_spans(story),
        intensity=intensity,
        group=group,
        notes={"planted": " ".join(filter(None, added))},
    )


def _spans(story: Story) -> tuple[tuple[int, int], ...]:
    """The stress's own lines. Against the clean case every word would count as changed."""
    spans, start = [], 0
    for line in story:
        end = start + len(written([line]))
        if line.role in ("planted", "false", "correction", "anchor"):
            spans.append((start, end))
        start = end + 1
    return tuple(spans)
