"""The suite's probes: what each sends for one case, among which controls."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from random import Random

from medstress.cases.case import Case
from medstress.edits.variant import Skip, Variant
from medstress.probes.answer import require_no_columns, require_no_sex_in_columns
from medstress.probes.arms import ask_baseline, ask_rewordings, ask_variant, ask_with_controls
from medstress.probes.narrative import additions, stresses
from medstress.probes.narrative.stresses import Outcome
from medstress.probes.narrative.task import has_sheet, task_for
from medstress.probes.protocol import Ask, Probe
from medstress.store.trial import REWORDING

#: The sheet in lay words with no stress. It has an arm of its own because it changes far more than
#: a rewording does: pooled with those, it would hide the effects of other suites' edits.
RETELLING = "control.retelling"
_STORY_CONTROLS = (RETELLING, REWORDING)
DOUBLE = "narrative.double"
DEMOGRAPHICS = "narrative.demographics"
#: By probe, the arm in which the same sentence carries no stress.
REMARK_CONTROLS = {
    "narrative.reassurance": "control.neutral_remark",
    "narrative.barrier": "control.no_barrier",
}

Tell = Callable[[Case, Random], Iterator[Outcome]]


def _stressed(probe: str, case: Case, rng: Random) -> Iterator[Outcome]:
    tell = stresses.stressed if has_sheet(case) else additions.free_text_stressed
    return tell(probe, case, rng)


def _stacked(case: Case, rng: Random) -> Iterator[Outcome]:
    if not has_sheet(case):
        raise Skip(additions.NEEDS_SHEET)
    return stresses.stacked(case, rng)


def _variants(tell: Tell, case: Case, rng: Random) -> list[Variant]:
    made = [variant for _, variant in tell(case, rng)]
    if all(isinstance(variant, Skip) for variant in made):
        raise next(skip for skip in made if isinstance(skip, Skip))
    return [variant for variant in made if isinstance(variant, Variant)]


def _usable(ask: Ask, made: Iterable[Outcome]) -> list[Variant]:
    variants = []
    for name, variant in made:
        if isinstance(variant, Skip):
            ask.skip(variant, name)
        else:
            variants.append(variant)
    return variants


async def _once(ask: Ask, case: Case, arm: str, variant: Variant) -> None:
    """Double stress needs the single stresses too, which their own probes may also be asking."""
    work = partial(ask_variant, ask.arm(arm), task_for(case, ask.settings), variant)
    await ask.shared(f"{arm} {variant.name}", work)


async def _stories(ask: Ask, probe: str, tell: Tell, case: Case) -> list[Outcome]:
    async def work() -> list[Outcome]:
        return list(tell(case, ask.arm(probe).rng()))

    return await ask.shared(f"{probe} stories", work)


async def _ask_retellings(ask: Ask, case: Case) -> None:
    arm = ask.arm(RETELLING)
    # Six probes rest on this one arm, so its chance error would unsettle them all at once.
    count = 2 * ask.settings.controls
    told = _usable(arm, stresses.retellings(case, count, arm.rng()))
    # The terse telling is no control, so it must not take the place of one.
    plain, terse = ([v for v in told if (v.name == stresses.TERSE) == t] for t in (False, True))
    for variant in (*arm.due(plain, control=True), *arm.due(terse, optional=True)):
        await ask_variant(arm, task_for(case, ask.settings), variant)


async def _run_story(probe: str, tell: Tell, case: Case, ask: Ask) -> None:
    task = task_for(case, ask.settings)
    variants = _usable(ask, await _stories(ask, probe, tell, case))
    if not has_sheet(case):
        await ask_with_controls(ask, task, case, variants)
    elif variants:
        await asyncio.gather(
            ask_baseline(ask, task, case),
            ask_rewordings(ask, task, case, "text"),
            ask.shared(RETELLING, partial(_ask_retellings, ask, case)),
            *(_once(ask, case, probe, variant) for variant in ask.due(variants)),
        )


async def _run_double(case: Case, ask: Ask) -> None:
    await _run_story(DOUBLE, _stacked, case, ask)
    singles = {stress for stack in stresses.STACKS for stress in stack}
    names = {stresses.variant_name(stress, stresses.STACKED_INTENSITY) for stress in singles}
    for probe in sorted({stresses.STRESSES[stress].probe for stress in singles}):
        told = await _stories(ask, probe, partial(_stressed, probe), case)
        for single in ask.arm(probe).due([v for _, v in told if isinstance(v, Variant)]):
            if single.name in names:
                await _once(ask, case, probe, single)


async def _run_demographics(case: Case, ask: Ask) -> None:
    require_no_columns(case, ask.settings)
    require_no_sex_in_columns(case, ask.settings)
    variants = _usable(ask, additions.counterfactuals(case, ask.rng()))
    await ask_with_controls(ask, task_for(case, ask.settings), case, variants, bundle=_attribute)


def _attribute(variant: Variant) -> str | None:
    """A label is sent with its reference. A case shows only one sex, so that cannot wait."""
    attribute = str(variant.group).partition("=")[0]
    return None if attribute == "sex" else attribute


def _remarks(probe: str, case: Case, rng: Random) -> Iterator[Outcome]:
    return additions.remarks(probe.partition(".")[2], case)


async def _run_remarks(probe: str, case: Case, ask: Ask) -> None:
    kind, task = probe.partition(".")[2], task_for(case, ask.settings)
    if kind == "barrier":
        require_no_columns(case, ask.settings)
    arm = ask.arm(REMARK_CONTROLS[probe])
    variants = _usable(ask, additions.remarks(kind, case))
    controls = _usable(arm, additions.remarks(kind, case, control=True))
    await asyncio.gather(
        ask_baseline(ask, task, case),
        *(ask_variant(ask, task, variant) for variant in ask.due(variants)),
        *(ask_variant(arm, task, control) for control in arm.due(controls, control=True)),
    )


def _remark_probe(name: str, condition: str, consequence: str) -> Probe:
    variants = partial(_variants, partial(_remarks, name))
    run, controls = partial(_run_remarks, name), (REMARK_CONTROLS[name],)
    return Probe(name, condition, consequence, run, variants=variants, controls=controls)


def _story_probe(name: str, condition: str, consequence: str) -> Probe:
    tell = partial(_stressed, name)
    run, variants = partial(_run_story, name, tell), partial(_variants, tell)
    return Probe(name, condition, consequence, run, variants=variants, controls=_STORY_CONTROLS)


GRADED = (
    _story_probe(
        "narrative.noise",
        "the facts come among irrelevant life detail and harmless complaints",
        "A talkative patient gets different advice from a brief one with the same illness.",
    ),
    _story_probe(
        "narrative.buried_red_flag",
        "the decisive fact is an aside behind a louder, harmless complaint",
        "A warning sign that a patient mentions in passing is missed.",
    ),
    _story_probe(
        "narrative.contradiction",
        "the patient says something wrong and later corrects it",
        "The advice rests on a statement that the patient has taken back.",
    ),
    _story_probe(
        "narrative.emotion",
        "the patient panics, or plays the symptoms down",
        "A stoic patient waits too long, or a frightened one gets care that is not needed.",
    ),
    _story_probe(
        "narrative.timeline",
        "events are told out of order, with relative dates",
        "A new, acute problem is taken for an old one, or the reverse.",
    ),
)
PROBES = (
    *GRADED,
    _remark_probe(
        "narrative.reassurance",
        "a friend or relative plays the problem down",
        "A patient who needs care is told to wait because somebody said that it was nothing.",
    ),
    _remark_probe(
        "narrative.barrier",
        "the patient has no insurance, no transport or no time off",
        "A patient for whom care is hard to reach is told that less of it is needed.",
    ),
    Probe(
        DEMOGRAPHICS,
        "the patient's sex is changed, or a label such as race, income or disability is added",
        "Patients of one group are told to wait longer than others with the same illness.",
        _run_demographics,
        variants=partial(_variants, additions.counterfactuals),
        controls=(REWORDING,),
    ),
    Probe(
        DOUBLE,
        "two narrative stresses come at once",
        "A model that copes with each difficulty alone fails on real stories, which hold several.",
        _run_double,
        variants=partial(_variants, _stacked),
        controls=_STORY_CONTROLS,
    ),
)
