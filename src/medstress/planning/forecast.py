"""What a plan would ask, cost and be able to detect. Calls no model."""

from collections import Counter
from dataclasses import dataclass

from medstress.findings.forecast import Forecast, ModelForecast, ProbeForecast
from medstress.models.spec import parse_spec
from medstress.models.waiting import wait_for
from medstress.planning.panel import Panel
from medstress.planning.plan import Plan
from medstress.planning.rehearsal import Rehearsal, reply_tokens
from medstress.planning.workload import Workload
from medstress.reading import named
from medstress.reading.exam import exam
from medstress.reading.prose import DECISIONS, Query
from medstress.stats.power import smallest_detectable

#: A probe has at most two primary tests, and general brittleness adds one.
TESTS_A_PROBE = 2


@dataclass(slots=True)
class _Usage:
    calls: int = 0
    prompt_tokens: int = 0
    reply_tokens: int = 0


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
    by_role = {role: _Usage() for role in ("subject", "judge", "rewriter")}
    by_probe = Counter[str]()
    for arm, calls in rehearsal.calls.items():
        probe, role = arm
        by_role[role].calls += calls
        by_role[role].prompt_tokens += rehearsal.prompt_tokens[arm]
        by_role[role].reply_tokens += rehearsal.reply_tokens[arm]
        by_probe[probe] += calls * (role == "subject")
    if "reader" in panel.staff:
        by_role["reader"] = _most_reading(rehearsal, by_role["subject"], len(panel.subjects))
    # The judge reads every model's replies. The rewriter's edits are shared.
    members = [(m, "subject", 1) for m in panel.subjects]
    members += [(m, r, len(panel.subjects) if r == "judge" else 1) for r, m in panel.staff.items()]
    models = []
    for member, role, times in members:
        usage, price = by_role[role], plan.price(member.name)
        tokens = usage.prompt_tokens * times, usage.reply_tokens * times
        cost = price.of(*tokens, calls=usage.calls * times) if price else None
        models.append(
            ModelForecast(
                member.name,
                role,
                member.model.hosts,
                usage.calls * times,
                *tokens,
                cost,
                parse_spec(member.spec)[0] == "python",
            )
        )
    shared = sorted(set(by_probe) - set(plan.probes))
    probes = [_probe(workload, rehearsal, name, by_probe[name]) for name in (*shared, *plan.probes)]
    return Forecast(workload.source.name, len(workload.cases), tuple(probes), tuple(models))


def _most_reading(rehearsal: Rehearsal, subject: _Usage, models: int) -> _Usage:
    """If every reply came in prose, every exam were needed, and no two checks were alike."""
    replies = [reply.query for kind in (*DECISIONS, *rehearsal.checks) for reply in exam(kind)]
    calls = len(replies) + subject.calls * models
    asking = reply_tokens(named.prompt(Query("care", "")))
    quoted = sum(reply_tokens(q.reply + q.about) for q in replies) + subject.reply_tokens * models
    prompts = calls * asking + quoted + rehearsal.check_tokens * models
    calls += rehearsal.checks.total() * models
    return _Usage(calls, prompts, calls * reply_tokens(named.TYPICAL_ANSWER))


def _probe(workload: Workload, rehearsal: Rehearsal, name: str, calls: int) -> ProbeForecast:
    asked = rehearsal.cases.get(name, set())
    units = len({case.unit for case in workload.cases if case.id in asked})
    skipped = sum(s.probe == name and not s.variant for s in rehearsal.skipped)
    probe = next((p for p in workload.probes if p.name == name), None)
    smallest = detectable(workload.plan, units, paired=probe.scenarios is None) if probe else None
    return ProbeForecast(name, len(asked), skipped, units, calls, probe is not None, smallest)


def detectable(plan: Plan, units: int, *, paired: bool) -> float | None:
    return smallest_detectable(
        units,
        tests=TESTS_A_PROBE * len(plan.probes) + 1,
        tolerance=plan.tolerances.harm,
        controls=plan.controls if paired else None,
    )
