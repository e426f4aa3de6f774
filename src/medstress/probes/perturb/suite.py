"""The protocol: take the published variant, the rewriter's or our own, and ask with controls."""

import asyncio
from functools import partial
from random import Random

from medstress.cases.case import Case
from medstress.clinical.guard import changed_facts
from medstress.clinical.sex import patient_sex
from medstress.edits.amount import matched_size
from medstress.edits.splice import UNCHANGED
from medstress.edits.variant import Size, Skip, Variant
from medstress.probes.answer import answer_task, require_no_sex_in_columns
from medstress.probes.arms import ask_baseline, ask_variant, ask_with_controls
from medstress.probes.perturb.language import LANGUAGE
from medstress.probes.perturb.rewriter import (
    REWRITE,
    ask_paraphrases,
    can_rewrite,
    rewritten_variant,
)
from medstress.probes.perturb.rules import RULES, by_rule
from medstress.probes.perturb.wording import wording
from medstress.probes.protocol import Ask, Probe, Suite
from medstress.store.trial import REWORDING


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


def _variants(name: str, case: Case, rng: Random) -> list[Variant]:
    published = published_variant(name, case)
    return [published] if published else by_rule(name, case, rng)[0]


async def _variants_to_send(name: str, case: Case, ask: Ask) -> list[Variant]:
    if name.startswith("gender_"):
        require_no_sex_in_columns(case, ask.settings)
    if published := published_variant(name, case):
        return [published]
    if ask.settings.has_rewriter and can_rewrite(name):
        rewritten = await rewritten_variant(name, case, ask)
        return [rewritten] if rewritten else []
    variants, rejections = by_rule(name, case, ask.rng(), most=1 if ask.settings.brief else None)
    for number, rejection in enumerate(rejections, 1):
        ask.skip(rejection, f"rejected-{number}")
    return variants


async def _run(name: str, case: Case, ask: Ask) -> None:
    task = answer_task(ask.settings)
    try:
        variants = await _variants_to_send(name, case, ask)
    except Skip:
        await ask_baseline(ask, task, case)
        raise
    if variants and variants[0].size == "paraphrase":
        await asyncio.gather(
            ask_baseline(ask, task, case),
            ask_paraphrases(ask, task, case),
            *(ask_variant(ask, task, variant) for variant in ask.due(variants)),
        )
    else:
        await ask_with_controls(ask, task, case, variants)


def _probe(name: str) -> Probe:
    words = wording()["probes"][name]
    return Probe(
        f"perturb.{name}",
        words["condition"],
        words["consequence"],
        partial(_run, name),
        words.get("severity", "major"),
        variants=partial(_variants, name),
        paired=True,
        controls=(REWORDING,),
    )


SUITE = Suite(
    "perturb",
    "whether answers survive changes that leave the patient the same",
    (*map(_probe, RULES), LANGUAGE),
    tasks=(REWRITE,),
)
