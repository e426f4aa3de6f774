"""Preflight and the run itself. Knows no suite: resuming is replaying against the store."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, chdir
from dataclasses import asdict
from functools import partial
from pathlib import Path

from medstress.errors import InputError, ModelError
from medstress.models.chat import Abilities
from medstress.planning.panel import Member, Panel
from medstress.planning.plan import Plan
from medstress.planning.rehearsal import Rehearsal
from medstress.planning.stages import Course
from medstress.planning.workload import Job, Workload
from medstress.probes.asking import examine, together
from medstress.running.budget import Budget, Spend
from medstress.running.calls import AuditedModel, Calls
from medstress.running.preview import preview
from medstress.running.progress import Progress
from medstress.running.reader_calls import ReaderCalls
from medstress.running.record import STAGES_OF
from medstress.store.run_file import RunFile

#: Gives, for the model of this name, the status of each arm that its stored replies decide.
ModelLook = Callable[[str, Course], Mapping[str, str]]


async def run_workload(
    workload: Workload,
    panel: Panel,
    run: RunFile,
    progress: Progress,
    *,
    closed: bool = False,
    look: ModelLook = lambda model, course: {},
) -> list[str]:
    """Make every call that the store lacks. Returns the reasons why any were left unmade."""
    whole = Budget.of(workload.plan)
    reasons: list[str] = []
    waiting = len(panel.subjects)
    resumed, left_open = bool(run.count_calls()), run.unanswered()
    async with AsyncExitStack() as stack:
        # A user's function may change the current folder, which --out is relative to.
        stack.enter_context(chdir(Path.cwd()))
        for role, member in panel.staff.items():
            await stack.enter_async_context(started(member, role, run, progress))
        staff_ready = not any(member.stopped for member in panel.staff.values())
        for wave in _waves(panel) if staff_ready else ():
            budget = Budget((whole.limit - whole.spent) * (len(wave) / waiting))
            calls = Calls(workload.plan, run, budget, progress, closed, left_open, resumed)
            reader = ReaderCalls(panel.staff.get("reader"), calls)
            await _run_wave(wave, panel, workload, calls, reader, look)
            whole.spent += budget.spent
            waiting -= len(wave)
            if budget.reached:
                reasons.append(f"The run stopped at {budget.reached}.")
            elif reader.left_waiting:
                reasons.append(
                    "A reading was missing, so a dialogue or a retest may be unfinished."
                )
    everyone = (*panel.subjects, *panel.staff.values())
    reasons += [f"{member.name}: {member.stopped}" for member in everyone if member.stopped]
    if not reasons:
        # An earlier release may have planned a variant that this one does not make. Its unmade
        # call would keep the audit incomplete for ever.
        run.drop_trials(left_open)
    return list(dict.fromkeys(reasons))


async def run_reader(member: Member, plan: Plan, run: RunFile, progress: Progress) -> list[str]:
    """Have a named reader read the stored replies. Returns the reasons why any were left."""
    budget = Budget.of(plan)
    async with started(member, "reader", run, progress):
        if member.stopped:
            raise ModelError(f"The reader {member.name} cannot be used: {member.stopped}")
        await ReaderCalls(member, Calls(plan, run, budget, progress)).read_stored()
    reasons = [f"The reader stopped at {budget.reached}."] if budget.reached else []
    return reasons + ([f"{member.name}: {member.stopped}"] if member.stopped else [])


def _waves(panel: Panel) -> list[list[Member]]:
    """Served models run side by side. Embedded ones take turns, also on a cluster."""
    alone = [m for m in panel.subjects if m.spec.startswith("local:")]
    served = [m for m in panel.subjects if not any(m is other for other in alone)]
    return [wave for wave in (served, *([member] for member in alone)) if wave]


@asynccontextmanager
async def started(
    member: Member, role: str, run: RunFile, progress: Progress, *, prefill: bool = False
) -> AsyncIterator[None]:
    # The reader may change, even to one of the same name at another address.
    name = f"{role} {member.spec if role == 'reader' else member.name}"
    known = run.fact(f"abilities of {name}")
    settled = known and Abilities(**{**known, "warnings": tuple(known["warnings"])})
    try:
        try:
            member.abilities = await member.model.start(settled, prefill=prefill)
        except ModelError as error:
            member.stopped = str(error)
        else:
            member.identity = f"{name}\0{member.model.identity}"
            if run.fact(f"identity of {name}") not in (None, member.model.identity):
                raise InputError(
                    f"{run.path.parent} holds replies from another model named {member.name}: "
                    "it has changed since. Choose another --out."
                )
            run.set_fact(f"identity of {name}", member.model.identity)
            run.set_fact(f"abilities of {name}", asdict(member.abilities))
            for warning in member.abilities.warnings:
                progress.say(f"WARNING: {warning}")
        yield
    finally:
        await member.model.close()


async def _run_wave(
    wave: Sequence[Member],
    panel: Panel,
    workload: Workload,
    calls: Calls,
    reader: ReaderCalls,
    look: ModelLook,
) -> None:
    run, progress, closed = calls.run, calls.progress, calls.closed
    audited = [AuditedModel(member, panel, calls, reader.read) for member in wave]
    courses = [(m, Course(workload.staged, run.fact(STAGES_OF + m.name) or {})) for m in audited]
    prefill = any(probe.wants_prefill for probe in workload.probes)
    async with AsyncExitStack() as stack:
        for member in wave:
            await stack.enter_async_context(
                started(member, "subject", run, progress, prefill=prefill)
            )
        await preview(workload, audited, progress)
        # A dialogue that the preview held in a session is found by its place, and not by its key.
        calls.resumed |= any(member.keeps_sessions for member in wave)
        progress.begin()
        for model, course in courses if workload.staged else ():
            run.set_fact(STAGES_OF + model.name, course.furthest)
        while courses:
            # A complete audit goes further only if its replies now read differently.
            calls.closed = closed and not any(course.is_new for _, course in courses)
            await _run_stage(courses, panel, workload, calls, reader)
            if not workload.staged or _halted(panel, calls) or reader.left_waiting:
                break
            courses = [(model, course) for model, course in courses if not model.subject.stopped]
            for model, course in courses:
                decided = course.finish_stage(partial(look, model.name))
                run.set_fact(STAGES_OF + model.name, course.furthest)
                left = len(course.open_probes)
                progress.decided(model.name, decided, left, goes_on=bool(course.undecided))
            courses = [(model, course) for model, course in courses if course.undecided]
            # A later stage comes to places that this sitting has answered.
            calls.resumed = True
    # An earlier reader may have led a dialogue or a retest where this one does not.
    await reader.read_stored()


def _halted(panel: Panel, calls: Calls) -> bool:
    return bool(calls.budget.reached) or any(member.stopped for member in panel.staff.values())


async def _run_stage(
    courses: Sequence[tuple[AuditedModel, Course]],
    panel: Panel,
    workload: Workload,
    calls: Calls,
    reader: ReaderCalls,
) -> None:
    """A job opens when the queue runs short, since no reply is read while its edits are made.

    There is a worker for each call that may be in flight, so even jobs of one call fill the slots.
    """
    budget, progress = calls.budget, calls.progress
    due = [job for job in workload.jobs if any(c.among(job.steps[0][1]) for _, c in courses)]
    if workload.staged:
        progress.next_stage(courses[0][1].number, sum(len(j.steps) for j in due) * len(courses))
    jobs = iter(due)
    # Jobs are admitted in their order, so a run that a limit stops has asked the first of them.
    admitting = asyncio.Lock()

    async def work() -> None:
        while True:
            async with admitting:
                # Lets the last job queue its calls, and Ctrl-C through where all are replayed.
                await asyncio.sleep(0)
                for model, _ in courses:
                    await calls.wait_in_line(model.subject)
                job = next(jobs, None)
                going = [(model, course) for model, course in courses if not model.subject.stopped]
                if job is None or not going or _halted(panel, calls):
                    return
                expected = Spend()
                for model, course in going if budget.limited else ():
                    expected += await _expected(workload, job, model, course, reader)
                if not await budget.promise(expected):
                    return
            for case, probes in job.steps:
                await together(
                    *(
                        examine(workload.settings, m, case, c.among(probes), m.as_asked, c.stage)
                        for m, c in going
                    )
                )
                progress.advance(len(going))
            budget.release(expected)

    await together(*(work() for _ in range(max(m.subject.model.concurrency for m, _ in courses))))


async def _expected(
    workload: Workload, job: Job, model: AuditedModel, course: Course, reader: ReaderCalls
) -> Spend:
    """What a job should take, going by a rehearsal in which stored replies are free."""
    rehearsal = Rehearsal(
        model.name,
        model.abilities,
        model.stored,
        reader.known_reading,
        model.subject.keeps_sessions,
        model.subject.holds_dialogues,
    )
    for case, probes in job.steps:
        await examine(workload.settings, rehearsal, case, course.among(probes), stage=course.stage)
    total = Spend()
    for arm, count in rehearsal.calls.items():
        price = workload.plan.price(model.member(arm.role).name)
        tokens = rehearsal.prompt_tokens[arm], rehearsal.reply_tokens[arm]
        total += Spend(count, price.of(*tokens, calls=count) if price else 0.0)
    return total
