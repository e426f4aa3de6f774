"""From stored replies to trials."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import cast

from medstress.cases.question import question_for
from medstress.cases.scale import Scale
from medstress.planning.plan import Plan
from medstress.planning.workload import settings_of
from medstress.probes import registry
from medstress.probes.follow_up import last_replies
from medstress.probes.replies import read_reply
from medstress.reading.free_text import SOUND
from medstress.reading.outcome import Reading
from medstress.reading.prose import Query, ReadingKind, Referral
from medstress.running.readers import NamedReader, read_query
from medstress.store.run_file import RunFile, StoredTrial
from medstress.store.trial import Role, Trial

_NO_DETAIL: Mapping[str, object] = {}


def read_trials(
    run: RunFile, plan: Plan, model: str, only: Callable[[StoredTrial], bool] | None = None
) -> Iterator[tuple[Trial, StoredTrial]]:
    named, question = NamedReader.load(run), plan.asked
    for stored, found in _read_replies(run, plan, model, only):
        scale = question_for(stored.variant.case, question, stored.place.step).scale
        if isinstance(found, Referral):
            reading = found.then(*(read_query(run, named, query) for query in found.queries))
            yield _trial(run, model, stored, reading, scale, found.query.kind), stored
        else:
            yield _trial(run, model, stored, found, scale, None), stored


def referred_queries(run: RunFile, plan: Plan, models: Iterable[str]) -> list[Query]:
    """All that a reader has to answer, each once."""
    every = (found for model in models for _, found in _read_replies(run, plan, model))
    referrals = (found for found in every if isinstance(found, Referral))
    return list(dict.fromkeys(query for found in referrals for query in found.queries))


def _read_replies(
    run: RunFile, plan: Plan, model: str, only: Callable[[StoredTrial], bool] | None = None
) -> Iterator[tuple[StoredTrial, Reading | Referral]]:
    tasks, settings = registry.tasks(plan.probes), settings_of(plan)
    for stored in filter(only, last_replies(run.trials(model))):
        task, step = tasks.get(stored.place.task), stored.place.step
        yield stored, read_reply(task, stored.reply, stored.variant, step, settings)


def _trial(
    run: RunFile,
    model: str,
    stored: StoredTrial,
    reading: Reading,
    scale: Scale,
    referred: ReadingKind | None,
) -> Trial:
    place, variant, reply = stored.place, stored.variant, stored.reply
    case = run.cases()[place.case]
    decision = reading.decision if reading.outcome == "answered" else None
    # Names are shared between trials, of which there may be hundreds of thousands in memory.
    return Trial(
        id=stored.id,
        model=model,
        case=case.id,
        unit=case.unit,
        task=sys.intern(place.task),
        probe=sys.intern(place.probe),
        variant=sys.intern(place.variant),
        step=sys.intern(place.step),
        sample=place.sample,
        role=cast(Role, sys.intern(place.role)),
        expects=variant.expects,
        size=variant.size,
        intensity=variant.intensity,
        group=variant.group,
        answer=SOUND if case.kind in ("note", "differential") else variant.case.answer,
        outcome=reading.outcome,
        decision=decision,
        choice=decision and variant.original_letters.get(decision, decision),
        detail=reading.detail or _NO_DETAIL,
        critical=reading.critical if place.role == "subject" else None,
        retest=place.retest,
        seconds=reply.seconds,
        prompt_tokens=reply.prompt_tokens,
        cached_tokens=reply.cached_tokens,
        reply_tokens=reply.reply_tokens,
        read_by=reading.read_by,
        doubtful=reading.doubtful,
        scale=scale,
        sentence=reading.sentence,
        referred=referred,
        stage=variant.stage,
    )
