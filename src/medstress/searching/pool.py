"""The edits that a search may stack on one case. Each passes the fact guard by itself."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from random import Random

from medstress.cases.case import Case
from medstress.edits.casing import in_capitals, in_lower_case
from medstress.edits.dialogue import as_dialogue
from medstress.edits.gender import remove_gender, swap_gender
from medstress.edits.language import require_english
from medstress.edits.stack import NEUTRAL, Edit, changes_between, phrases, stacked
from medstress.edits.summary import as_summary
from medstress.edits.variant import Skip
from medstress.probes import registry
from medstress.probes.answer import require_no_columns, require_no_sex_in_columns
from medstress.probes.asking import seeded
from medstress.probes.protocol import Probe, Settings
from medstress.store.trial import REWORDING

TONES = ("perturb.uncertain", "perturb.colorful")
SEX = ("perturb.gender_swap", "perturb.gender_removed")
#: These rewrite what the other edits have made.
REWRITES = ("perturb.dialogue", "perturb.summary", "perturb.casing")
LABELS = "narrative.demographics"
#: The other built-in probes change the options or the question, or add what the guard stops.
STACKABLE = (
    *(LABELS, *TONES),
    *("perturb.typos", "perturb.abbreviations", "perturb.brand_names"),
    *(*SEX, *REWRITES),
)


def can_stack(probe: Probe) -> bool:
    is_plugin = registry.suite_of(probe.name) not in registry.BUILT_IN
    return probe.name in STACKABLE or (is_plugin and probe.variants is not None)


def stresses(case: Case, probes: Sequence[Probe], settings: Settings) -> list[Edit]:
    """In the order in which a stack applies them."""
    order = {name: place for place, name in enumerate(STACKABLE)}
    edits: list[Edit] = []
    for probe in sorted(probes, key=lambda probe: order.get(probe.name, -1)):
        with suppress(Skip):
            edits += _edits(case, probe, settings)
    return _guarded(case.text, edits)


def neutrals(case: Case, settings: Settings) -> list[Edit]:
    rng = seeded(settings.seed, case.id, REWORDING)
    return _guarded(case.text, phrases(case.text, NEUTRAL, REWORDING, rng))


def can_edit(case: Case) -> bool:
    try:
        require_english(case.text)
    except Skip:
        return False
    return bool(case.text.strip())


def known_edit(case: Case, probe: str, text: str) -> Edit | None:
    """The edit of a kept failure. None if it is no edit that the guard passes."""
    edit = Edit(
        *(probe, probe, probe, changes_between(case.text, text)),
        changes_sex=probe in SEX,
        whole=probe in (*SEX, *REWRITES),
        trimmable=probe in TONES,
    )
    return edit if stacked(case.text, [edit]) else None


def _edits(case: Case, probe: Probe, settings: Settings) -> Iterator[Edit]:
    name, rng = probe.name, seeded(settings.seed, case.id, probe.name)
    if name == LABELS:
        require_no_columns(case, settings)
    if name in TONES:
        yield from phrases(case.text, name.partition(".")[2], name, rng)
    elif name in SEX:
        yield _other_sex(case, name, settings)
    elif name in REWRITES:
        yield from _rewrites(case, name, rng.random())
    elif probe.variants:
        for variant in probe.variants(replace(case, published={}), rng):
            if variant.expects == "same" and variant.case.options == case.options:
                slot = f"{name} {(variant.group or '').partition('=')[0]}"
                changes = changes_between(case.text, variant.case.text)
                yield Edit(name, f"{name} {variant.name}", slot, changes)


def _other_sex(case: Case, name: str, settings: Settings) -> Edit:
    require_no_sex_in_columns(case, settings)
    text = (swap_gender if name == SEX[0] else remove_gender)(case.text, case.options)
    instead: list[tuple[str, str]] = []
    with suppress(Skip):
        # With no sheet, a label takes its pronoun from the text.
        labels = _edits(replace(case, text=text, sheet=None), registry.probe(LABELS), settings)
        instead = [(label.name, label.changes[0].new) for label in labels]
    changes = changes_between(case.text, text)
    return Edit(name, name, "sex", changes, changes_sex=True, whole=True, instead=tuple(instead))


def _rewrites(case: Case, name: str, seed: float) -> Iterator[Edit]:
    if name != "perturb.casing":
        retell = as_dialogue if name == "perturb.dialogue" else as_summary
        yield Edit(name, name, "form", rewrite=lambda text: retell(text, Random(seed)))
        return
    yield Edit(name, "lower case", "form", rewrite=in_lower_case)
    yield Edit(name, "capitals", "form", rewrite=in_capitals)
    # The guard takes an added word in capitals for an abbreviation. This leaves those words alone.
    changes = changes_between(case.text, in_capitals(case.text))
    yield Edit(name, "the case in capitals", "form", changes, whole=True)


def _guarded(text: str, edits: Sequence[Edit]) -> list[Edit]:
    by_text: dict[tuple[str | None, bool], Edit] = {}
    for edit in edits:
        by_text.setdefault((stacked(text, [edit]), edit.rewrite is None), edit)
    return [edit for (made, _), edit in by_text.items() if made]
