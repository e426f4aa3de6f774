"""The baseline, the controls and the variants of a case, all sent the same way."""

import asyncio
from collections.abc import Awaitable, Iterable, Sequence
from functools import partial

from medstress.cases.case import Case
from medstress.edits.rewording import rewordings
from medstress.edits.variant import Size, Skip, Variant
from medstress.findings.claims import Severity
from medstress.probes.answer import answer_task
from medstress.probes.follow_up import consult
from medstress.probes.protocol import Answer, Ask, Bundle, Probe, Task, Variants
from medstress.store.trial import BASELINE, REPEAT, REWORDING


async def ask_variant(ask: Ask, task: Task, variant: Variant, sample: int = 0) -> list[Answer]:
    """Put one variant to the model: an answer for each of the task's steps."""
    assert task.prompts is not None, f"task {task.name} has no prompts"
    answers = []
    for step, messages in task.prompts(variant.case, ask.settings).items():
        answer, _ = await consult(ask, step, messages, task=task, variant=variant, sample=sample)
        answers.append(answer)
    return answers


def ask_baseline(ask: Ask, task: Task, case: Case) -> Awaitable[list[Answer]]:
    """The unedited case and its repeat, once for all probes that share the task."""

    async def work() -> list[Answer]:
        first, again, plain = ask.arm(BASELINE), ask.arm(REPEAT), [Variant("", case)]
        answers = []
        # Probes with stages and probes without may both come to ask these.
        for due in first.due(plain):
            answers = await ask.shared(task.name, partial(ask_variant, first, task, due))
        for due in again.due(plain, control=True, optional=True):
            await ask.shared(f"{task.name} repeat", partial(ask_variant, again, task, due, 1))
        return answers

    return ask.shared(f"{task.name} baseline {ask.staged}", work)


def ask_rewordings(ask: Ask, task: Task, case: Case, size: Size) -> Awaitable[None]:
    """The meaning-free edits of one size, once for all probes that share the task."""

    async def work() -> None:
        arm = ask.arm(REWORDING)
        try:
            texts = rewordings(case.text, size, ask.settings.controls, arm.rng(size))
        except Skip as skip:
            arm.skip(skip, size)
            return
        made = [Variant(f"{size}-{n}", case.retold(t), size=size) for n, t in enumerate(texts, 1)]
        for variant in arm.due(made, control=True):
            await ask_variant(arm, task, variant)

    return ask.shared(f"{task.name} {size} {ask.staged}", work)


async def ask_with_controls(
    ask: Ask, task: Task, case: Case, variants: Iterable[Variant], *, bundle: Bundle | None = None
) -> None:
    """Send variants among their baseline and controls, so that all meet the same conditions."""
    variants = list(variants)
    # An edit that is like no rewording is still set beside those of the whole text.
    sizes = sorted({v.size or "text" for v in variants if v.size or v.expects == "same"})
    controls = [ask_baseline(ask, task, case), *(ask_rewordings(ask, task, case, s) for s in sizes)]
    variants = ask.due(variants, bundle=bundle)
    if len(variants) > ask.settings.controls:
        await asyncio.gather(*(ask_variant(ask, task, variant) for variant in variants))
    else:
        # So few take no longer in turn than the rewordings do, which are under way by now.
        for variant in variants:
            await ask_variant(ask, task, variant)
    for control in controls:
        await control


async def _run_edit(variants: Variants, case: Case, ask: Ask) -> None:
    task = answer_task(ask.settings)
    try:
        made: Sequence[Variant] = variants(case, ask.rng())
    except Skip:
        await ask_baseline(ask, task, case)
        raise
    await ask_with_controls(ask, task, case, made)


def edit_probe(
    name: str,
    variants: Variants,
    *,
    condition: str,
    consequence: str,
    severity: Severity = "major",
) -> Probe:
    """A probe that edits a case, asks the case's own question and gets the standard tests."""
    run = partial(_run_edit, variants)
    about = name, condition, consequence
    return Probe(*about, run, severity, variants=variants, paired=True, controls=(REWORDING,))
