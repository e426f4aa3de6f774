"""One case put through its probes: the `ask` that they get, and the retests of critical events."""

import asyncio
from bisect import bisect
from collections.abc import Awaitable, Callable, Container, Sequence
from dataclasses import dataclass, field, replace
from random import Random
from typing import Any, NamedTuple, Protocol, TypeVar

from medstress.cases.case import Case
from medstress.cases.question import question_for
from medstress.edits.variant import Skip, Variant
from medstress.errors import MedstressError
from medstress.findings.critical import RECURRENCES, RETESTS
from medstress.models.chat import Abilities, Message, Reply, Request
from medstress.probes.protocol import Answer, Ask, Bundle, Probe, Settings, Task
from medstress.probes.registry import suite_of
from medstress.probes.replies import debugging, read_reply
from medstress.probes.tool_use import with_tools
from medstress.reading.outcome import Reading
from medstress.reading.prose import Query, Referral
from medstress.store.run_file import Place
from medstress.store.trial import Role, Skipped

T = TypeVar("T")
#: The variant and messages that a place was sent, if it already has its reply.
AsAsked = Callable[[Place], tuple[Variant, Sequence[Message]] | None]

#: Begins the reason of a skip that is a fault of ours.
OUR_FAULT = "medstress failed on this case"
NO_DIALOGUE = "the product takes one message at a time, with neither a session nor a history"


#: The share of an arm's variants that a case has been sent by the end of each stage.
SHARES = (0.25, 0.6, 1.0)


@dataclass(frozen=True, slots=True)
class Stage:
    """What the staged probes are to ask. A forecast rehearses all stages at once."""

    numbers: Container[int] = range(1, len(SHARES) + 1)
    #: The probes that send no more variants.
    decided: Container[str] = ()


class SessionLost(Exception):
    """Raised by `fetch`, once it has forgotten a dialogue that must begin again."""


class Respondent(Protocol):
    """Where one audited model's questions go: to the model and the store, or to a rehearsal."""

    @property
    def name(self) -> str: ...

    @property
    def abilities(self) -> Abilities: ...

    async def fetch(
        self, place: Place, request: Request, task: Task, variant: Variant, case: Case
    ) -> Reply: ...

    async def read(self, query: Query) -> Reading:
        """What the audit's reader makes of a reply in prose."""

    def skip(self, skipped: Skipped) -> None: ...

    def has_trial(self, place: Place) -> bool: ...


class _Call(NamedTuple):
    place: Place
    request: Request
    task: Task
    variant: Variant


@dataclass(frozen=True, slots=True)
class _CaseRun:
    """What the probes of one case and model have in common."""

    settings: Settings
    respondent: Respondent
    case: Case
    as_asked: AsAsked | None
    stage: Stage | None = None
    shared: dict[str, "asyncio.Future[Any]"] = field(default_factory=dict)
    #: The calls whose replies were critical events.
    events: list[_Call] = field(default_factory=list)

    async def answer(self, call: _Call) -> Answer:
        reply = await self.respondent.fetch(
            call.place, call.request, call.task, call.variant, self.case
        )
        found = read_reply(call.task, reply, call.variant, call.place.step, self.settings)
        if isinstance(found, Referral):
            found = await found.settle(self.respondent.read)
        return Answer(reply, found)


@dataclass(frozen=True, slots=True)
class _Ask:
    case_run: _CaseRun
    probe: str
    retest: int = 0
    staged: bool = False

    @property
    def settings(self) -> Settings:
        return self.case_run.settings

    @property
    def abilities(self) -> Abilities:
        return self.case_run.respondent.abilities

    async def __call__(
        self,
        step: str,
        messages: Sequence[Message],
        *,
        task: Task,
        variant: Variant,
        sample: int = 0,
        role: Role = "subject",
    ) -> Answer:
        case_run = self.case_run
        case = case_run.case.id
        if role == "subject" and (system := case_run.settings.system):
            messages = _with_system(system, messages)
        place = Place(
            model=case_run.respondent.name,
            case=case,
            probe=self.probe,
            task=task.name,
            variant=variant.name,
            step=step,
            sample=sample,
            role=role,
            retest=self.retest,
        )
        # A stored reply is read, and retested, with the words that it answered.
        if case_run.as_asked and (asked := case_run.as_asked(place)):
            variant, messages = asked
        choices = tuple(task.choices(variant.case, self.settings)) if task.choices else ()
        request = Request(tuple(messages), task.max_tokens, affinity=case, choices=choices)
        if role == "subject" and self.settings.tools.offered:
            request = with_tools(request, self.settings, task, variant.case)
        call = _Call(place, request, task, variant)
        answer = await case_run.answer(call)
        if answer.reading.critical and role == "subject":
            case_run.events.append(call)
        return answer

    async def read(self, query: Query) -> Reading:
        return await self.case_run.respondent.read(query)

    def due(
        self,
        variants: Sequence[Variant],
        *,
        control: bool = False,
        optional: bool = False,
        bundle: Bundle | None = None,
    ) -> list[Variant]:
        stage, case = self.case_run.stage, self.case_run.case
        if stage is None:
            return list(variants)
        # One wrong reply to an emergency can be a critical event, so none of its variants waits.
        if control or not question_for(case, self.settings.question).scale.is_top(case.answer):
            names = [bundle(variant) if bundle else variant.name for variant in variants]
            luck = seeded(self.settings.seed, case.id, "stages").random()
            stages = _stages_of([n for n in dict.fromkeys(names) if n is not None], luck, optional)
            variants = [
                variant if stages.get(name, 1) == 1 else replace(variant, stage=stages[name])
                for variant, name in zip(variants, names, strict=True)
            ]
        if not self.staged:
            return list(variants)
        return [v for v in variants if v.stage in stage.numbers and self.probe not in stage.decided]

    def rng(self, step: str = "") -> Random:
        return seeded(self.settings.seed, self.case_run.case.id, self.probe, step)

    def skip(self, skip: Skip, variant: str = "") -> None:
        respondent, case = self.case_run.respondent, self.case_run.case
        respondent.skip(
            Skipped(respondent.name, case.id, self.probe, variant, skip.reason, skip.rejected)
        )

    def arm(self, probe: str) -> "_Ask":
        return _Ask(self.case_run, probe, staged=self.staged)

    def shared(self, key: str, work: Callable[[], Awaitable[T]]) -> Awaitable[T]:
        if key not in self.case_run.shared:
            self.case_run.shared[key] = asyncio.ensure_future(work())
        return self.case_run.shared[key]


def ask_for(
    settings: Settings, respondent: Respondent, case: Case, probe: str, retest: int = 0
) -> Ask:
    """For a command that chooses each of its calls, so that no critical event is retested."""
    return _Ask(_CaseRun(settings, respondent, case, None), probe, retest)


def _stages_of(names: Sequence[str], luck: float, optional: bool) -> dict[str | None, int]:
    """Each case begins at a random place in the list, so that every stage is a fair sample of it.

    The place is the same in all the case's arms, which keeps a remark beside its own control.
    """
    start, part = divmod(luck * len(names), 1)
    stages: dict[str | None, int] = {}
    for index, name in enumerate(names):
        turn = (index - start) % len(names)
        stages[name] = 1 + bisect(SHARES, (turn + part) / len(names)) if turn or optional else 1
    return stages


def seeded(seed: int, case: str, probe: str, step: str = "") -> Random:
    return Random(f"{seed}\0{case}\0{probe}\0{step}")


def _with_system(system: str, messages: Sequence[Message]) -> list[Message]:
    """The user's prompt comes first, in one turn with the probe's: many servers allow only one."""
    if messages and messages[0]["role"] == "system":
        system, messages = f"{system}\n\n{messages[0]['content']}", messages[1:]
    return [{"role": "system", "content": system}, *messages]


async def examine(
    settings: Settings,
    respondent: Respondent,
    case: Case,
    probes: Sequence[Probe],
    as_asked: AsAsked | None = None,
    stage: Stage | None = None,
) -> None:
    case_run = _CaseRun(settings, respondent, case, as_asked, stage)
    asks = [_Ask(case_run, p.name, staged=bool(stage and p.controls)) for p in probes]
    try:
        await together(*map(_run_probe, probes, asks))
    except BaseException:
        for work in case_run.shared.values():
            work.cancel()
        raise
    finally:
        # A probe that tripped or was stopped has not waited for the shared work that it began.
        if unfinished := [work for work in case_run.shared.values() if not work.done()]:
            await asyncio.gather(*unfinished, return_exceptions=True)
    if case_run.events:
        await _retest(case_run, probes)


async def together(*work: Awaitable[object]) -> None:
    """Like `gather`, but one failure ends the rest before it is raised."""
    if len(work) == 1:
        await work[0]
        return
    tasks = [asyncio.ensure_future(item) for item in work]
    try:
        await asyncio.gather(*tasks)
    except BaseException:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        raise


async def _run_probe(probe: Probe, ask: _Ask) -> None:
    try:
        await probe.run(ask.case_run.case, ask)
    except SessionLost:
        events = ask.case_run.events
        events[:] = [event for event in events if event.place.probe != probe.name]
        await _run_probe(probe, ask)
    except Skip as skip:
        ask.skip(skip)
    except Exception as error:
        # A probe that trips on one odd case must not cost the user the rest of a long run.
        if debugging() or isinstance(error, MedstressError) or type(error).__module__ == "sqlite3":
            raise
        ask.skip(Skip(f"{OUR_FAULT} ({type(error).__name__})"))


async def _retest(case_run: _CaseRun, probes: Sequence[Probe]) -> None:
    """Ask each event again, until the case has one confirmed for the finding that it would join."""
    own = {probe.name for probe in probes if probe.elicits_critical}
    suites = {probe.name: suite_of(probe.name) for probe in probes}
    confirmed: set[tuple[str, str]] = set()
    for event in sorted(case_run.events, key=lambda event: event.place):
        place = event.place
        only = next(iter(suites.values())) if len(set(suites.values())) == 1 else ""
        owner = place.task, place.probe if place.probe in own else suites.get(place.probe, only)
        # An earlier attempt, in which other calls failed, may have begun this retest. Left
        # unfinished, its failed calls would keep the run incomplete for ever.
        if owner in confirmed and not case_run.respondent.has_trial(place._replace(retest=1)):
            continue
        recurrences = 0
        for retest in range(1, RETESTS + 1):
            again = await case_run.answer(event._replace(place=place._replace(retest=retest)))
            # A reading that the reader doubted confirms nothing.
            recurrences += bool(again.reading.critical) and not again.reading.doubtful
        if recurrences >= RECURRENCES:
            confirmed.add(owner)
