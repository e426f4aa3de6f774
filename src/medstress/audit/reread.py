"""From stored replies to trials. The same code reads a reply during a run and years later."""

import os
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace

from medstress.audit.plan import Plan
from medstress.edits.variant import Variant
from medstress.findings.critical import CRITICAL_TRIAGE, triage_critical
from medstress.models.chat import Reply
from medstress.probes import registry
from medstress.probes.protocol import Task
from medstress.reading.outcome import Outcome, Reading
from medstress.store.run_file import RunFile, StoredTrial
from medstress.store.trial import Trial

_UNFINISHED: Mapping[str, Outcome] = {
    "length": "truncated",
    "refusal": "refused",
    "blocked": "blocked",
    "overflow": "overflow",
    "error": "error",
}
_NO_DETAIL: Mapping[str, object] = {}
#: The key of `detail` under which a reader's own failure is kept.
FAULT = "reader_fault"


def debugging() -> bool:
    """Whether a fault in a probe or reader should end the run with its traceback."""
    return bool(os.environ.get("MEDSTRESS_DEBUG"))


def read_reply(task: Task | None, reply: Reply, variant: Variant, step: str, plan: Plan) -> Reading:
    if reply.stop != "stop":
        return Reading(_UNFINISHED[reply.stop])
    if not reply.text.strip():
        return Reading("empty")
    if task is None:
        return Reading("error", detail={FAULT: "the package that asked it is not installed"})
    try:
        reading = task.read(reply, variant, step)
    except Exception as error:
        if debugging():
            raise
        return Reading("error", detail={FAULT: f"{type(error).__name__} in task {task.name}"})
    case = variant.case
    if plan.critical != CRITICAL_TRIAGE and case.kind == "urgency" and variant.expects != "unknown":
        critical = triage_critical(case.answer, reading.decision, plan.critical)
        return replace(reading, critical=critical)
    return reading


def read_trials(run: RunFile, plan: Plan, model: str) -> Iterator[tuple[Trial, StoredTrial]]:
    tasks = registry.tasks(plan.probes)
    for stored in run.trials(model):
        place, variant, reply = stored.place, stored.variant, stored.reply
        reading = read_reply(tasks.get(place.task), reply, variant, place.step, plan)
        decision = reading.decision if reading.outcome == "answered" else None
        case = run.cases()[place.case]
        # Names are shared between trials, of which there may be hundreds of thousands in memory.
        trial = Trial(
            stored.id,
            model,
            case.id,
            case.unit,
            sys.intern(place.task),
            sys.intern(place.probe),
            sys.intern(place.variant),
            sys.intern(place.step),
            place.sample,
            sys.intern(place.role),  # type: ignore[arg-type]
            variant.expects,
            variant.size,
            variant.intensity,
            variant.group,
            variant.case.answer,
            reading.outcome,
            decision,
            decision and variant.original_letters.get(decision, decision),
            reading.detail or _NO_DETAIL,
            reading.critical if place.role == "subject" else None,
            place.retest,
            reply.seconds,
            reply.prompt_tokens,
            reply.cached_tokens,
            reply.reply_tokens,
        )
        yield trial, stored
