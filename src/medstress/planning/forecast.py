"""What a plan would ask, cost and be able to detect. Calls no model."""

from collections.abc import Callable, Mapping
from itertools import product
from typing import NamedTuple

from medstress.findings.forecast import Forecast, ModelForecast, ProbeForecast
from medstress.findings.stages import BOUND_LEVEL, FAILURE_SHARE
from medstress.findings.status import ALPHA, LAST_STAGE
from medstress.models.spec import parse_spec
from medstress.models.waiting import wait_for
from medstress.planning.panel import Panel
from medstress.planning.plan import Price
from medstress.planning.rehearsal import Part, Rehearsal, reply_tokens
from medstress.planning.workload import Workload
from medstress.probes.protocol import Probe
from medstress.reading import named
from medstress.reading.exam import exam
from medstress.reading.prose import DECISIONS, Query
from medstress.stats.power import Sample, clearance_chance, smallest_detectable
from medstress.store.trial import REWORDING

#: A probe has at most two primary tests, and general brittleness adds one.
TESTS_A_PROBE = 2
#: The likely calls are those of a sound model with this share of its replies wrong by chance.
LIKELY_NOISE = 0.05
#: A clearance must pass several looks, which together are about as hard as this many apart.
_LOOKS_TO_CLEAR = 2


class _Usage(NamedTuple):
    calls: float
    prompt_tokens: float
    reply_tokens: float

    def cost(self, price: Price | None) -> float | None:
        return price.of(self.prompt_tokens, self.reply_tokens, self.calls) if price else None


def forecast(workload: Workload, panel: Panel) -> Forecast:
    plan = workload.plan
    rehearsal = Rehearsal(
        "rehearsal",
        keeps_sessions=any(member.keeps_sessions for member in panel.subjects),
        holds_dialogues=any(member.holds_dialogues for member in panel.subjects),
    )

    async def rehearse() -> None:
        for job in workload.jobs:
            await rehearsal.rehearse(workload, job)

    wait_for(rehearse())
    going_on = _going_on(workload, rehearsal)
    least = _usage(rehearsal, lambda part: part.stage == 1)
    likely = _usage(rehearsal, lambda part: going_on.get((part.probe, part.stage), 1.0))
    most = _usage(rehearsal, lambda part: 1.0)
    # The judge reads every model's replies. The rewriter's edits are shared.
    members = [(m, "subject", 1) for m in panel.subjects]
    members += [(m, r, len(panel.subjects) if r == "judge" else 1) for r, m in panel.staff.items()]
    models = []
    for member, role, times in members:
        few, usual, full = (
            _most_reading(rehearsal, usage["subject"], len(panel.subjects))
            if role == "reader"
            else _Usage(*(count * times for count in usage[role]))
            for usage in (least, likely, most)
        )
        price = plan.price(member.name)
        models.append(
            ModelForecast(
                member.name,
                role,
                member.model.hosts,
                round(full.calls),
                round(full.prompt_tokens),
                round(full.reply_tokens),
                full.cost(price),
                parse_spec(member.spec)[0] == "python",
                round(few.calls),
                round(usual.calls),
                usual.cost(price),
            )
        )
    shared = sorted({part.probe for part in rehearsal.calls} - set(plan.probes))
    probes = [_probe(workload, rehearsal, name, going_on) for name in (*shared, *plan.probes)]
    source, staged = workload.source.name, bool(workload.staged)
    return Forecast(source, len(workload.cases), tuple(probes), tuple(models), staged)


def _usage(rehearsal: Rehearsal, chance: Callable[[Part], float]) -> dict[str, _Usage]:
    """By role, where each part of the rehearsal is asked with this chance."""
    counts = rehearsal.calls, rehearsal.prompt_tokens, rehearsal.reply_tokens
    return {
        role: _Usage(
            *(sum(n * chance(part) for part, n in c.items() if part.role == role) for c in counts)
        )
        for role in ("subject", "judge", "rewriter")
    }


def _calls(rehearsal: Rehearsal, arm: str, stage: int = LAST_STAGE) -> int:
    """Those of one arm, by the end of a stage."""
    return sum(rehearsal.calls[Part(arm, "subject", n)] for n in range(1, stage + 1))


def _sample(
    workload: Workload, rehearsal: Rehearsal, probe: Probe, stage: int = LAST_STAGE
) -> Sample:
    asked = rehearsal.cases.get(probe.name, set())
    units = len({case.unit for case in workload.cases if case.id in asked})
    arm = next(iter(probe.controls), REWORDING)
    controls = _calls(rehearsal, arm, stage) / max(len(rehearsal.cases.get(arm, ())), 1)
    if arm == REWORDING:
        # That arm holds every size and task, of which an edit is matched with one.
        share = _calls(rehearsal, arm, stage) / max(_calls(rehearsal, arm), 1)
        controls = workload.plan.controls * share
    variants = _calls(rehearsal, probe.name, stage) / max(len(asked), 1)
    return Sample(len(asked), units, max(variants, 1.0), max(controls, 1.0))


def _going_on(workload: Workload, rehearsal: Rehearsal) -> dict[tuple[str, int], float]:
    """For an arm and a later stage, the chance that a sound model is asked that much."""
    stopped: dict[tuple[str, int], float] = {}
    for probe, stage in product(workload.staged, range(1, LAST_STAGE)):
        sample = _sample(workload, rehearsal, probe, stage)
        tolerance, level = workload.plan.tolerances.harm, BOUND_LEVEL[stage]
        one = clearance_chance(sample, noise=LIKELY_NOISE, tolerance=tolerance, level=level)
        cleared = one**_LOOKS_TO_CLEAR if sample.cases else 1.0
        for arm in (probe.name, *probe.controls):
            stopped[arm, stage + 1] = stopped.get((arm, stage + 1), 1.0) * cleared
    return {place: 1 - chance for place, chance in stopped.items()}


def _most_reading(rehearsal: Rehearsal, subject: _Usage, models: int) -> _Usage:
    """If every reply came in prose, every exam were needed, and no two checks were alike."""
    replies = [reply.query for kind in (*DECISIONS, *rehearsal.checks) for reply in exam(kind)]
    calls = len(replies) + subject.calls * models
    asking = reply_tokens(named.prompt(Query("care", "")))
    quoted = sum(reply_tokens(q.reply + q.about) for q in replies) + subject.reply_tokens * models
    prompts = calls * asking + quoted + rehearsal.check_tokens * models
    calls += rehearsal.checks.total() * models
    return _Usage(calls, prompts, calls * reply_tokens(named.TYPICAL_ANSWER))


def _probe(
    workload: Workload, rehearsal: Rehearsal, name: str, going_on: Mapping[tuple[str, int], float]
) -> ProbeForecast:
    asked = rehearsal.cases.get(name, set())
    units = len({case.unit for case in workload.cases if case.id in asked})
    skipped = sum(s.probe == name and not s.variant for s in rehearsal.skipped)
    smallest = None
    if probe := next((p for p in workload.probes if p.name == name), None):
        alpha = ALPHA / (TESTS_A_PROBE * len(workload.probes) + 1)
        smallest = smallest_detectable(
            _sample(workload, rehearsal, probe),
            alpha=alpha * (FAILURE_SHARE[LAST_STAGE] if probe in workload.staged else 1),
            tolerance=workload.plan.tolerances.harm,
            paired=probe.scenarios is None,
        )
    likely = sum(
        rehearsal.calls[Part(name, "subject", stage)] * going_on.get((name, stage), 1.0)
        for stage in range(1, LAST_STAGE + 1)
    )
    figures = len(asked), skipped, units, _calls(rehearsal, name), probe is not None, smallest
    return ProbeForecast(name, *figures, _calls(rehearsal, name, 1), round(likely))
