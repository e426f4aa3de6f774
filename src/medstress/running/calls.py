"""Real calls: replayed from the run file where they can be, and stored before they are used."""

import asyncio
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from medstress.cases.case import Case
from medstress.edits.variant import Variant
from medstress.errors import ModelError
from medstress.models.chat import Abilities, Message, Reply, Request
from medstress.models.tool_calls import take_turn
from medstress.planning import rehearsal
from medstress.planning.panel import Member, Panel
from medstress.planning.plan import Plan
from medstress.probes.asking import SessionLost
from medstress.probes.protocol import Task
from medstress.reading.outcome import Reading
from medstress.reading.prose import Query
from medstress.running import sessions
from medstress.running.budget import Budget, Spend
from medstress.running.progress import Progress
from medstress.store.codec import call_key, encode
from medstress.store.run_file import NEVER_MADE, Place, RunFile, StoredTrial
from medstress.store.trial import Skipped


@dataclass(frozen=True, slots=True)
class Call:
    """One request to one model, with the key under which its reply is stored."""

    member: Member
    request: Request
    #: The JSON that is sent, and the same as text.
    body: dict[str, object]
    body_text: str
    key: bytes

    @classmethod
    def of(cls, member: Member, request: Request, *, sample: int = 0, retest: int = 0) -> "Call":
        body = dict(member.model.body(request))
        text = encode(body)
        return cls(member, request, body, text, call_key(member.identity, text, sample, retest))


@dataclass(slots=True)
class Calls:
    """Makes a run's calls: each at most once, within the budget and the models' concurrency."""

    plan: Plan
    run: RunFile
    budget: Budget
    progress: Progress
    #: Whether the audit was complete before this sitting, so that only a retest may be added.
    closed: bool = False
    #: The places that earlier sittings left without a reply, and this one has not yet come to.
    left_open: set[Place] = field(default_factory=set)
    #: Whether a place may be asked that has its reply. If not, none is worth looking up.
    resumed: bool = False
    #: By key, so that two probes that ask the same share one call.
    _under_way: dict[bytes, "asyncio.Future[Reply]"] = field(default_factory=dict)
    #: By member's identity.
    _slots: dict[str, asyncio.Semaphore] = field(default_factory=dict)
    _next_commit: "asyncio.Task[None] | None" = None
    _store_failure: Exception | None = None

    async def reply_to(self, call: Call, *, typical_reply: str, foreseen: bool = True) -> Reply:
        """A reply that is in the run file, or `NEVER_MADE` where the run has had to stop.

        A call that was not `foreseen`, such as a retest, gets only the budget that is left over.
        """
        if call.key in self._under_way:
            return await asyncio.shield(self._under_way[call.key])
        if (reply := self.run.finished_call(call.key)) is not None:
            self.progress.reused += 1
            return reply
        if call.member.stopped:
            return NEVER_MADE
        expected = self._cost(call, Reply(typical_reply)) if self.budget.limited else None
        if expected is not None and not self.budget.charge(Spend(1, expected), foreseen=foreseen):
            return NEVER_MADE
        shared = self._under_way[call.key] = asyncio.get_running_loop().create_future()
        try:
            reply = await self._send_and_store(call)
            shared.set_result(reply)
        finally:
            shared.cancel()
            del self._under_way[call.key]
        if expected:
            self.budget.spent += Spend(0, self._cost(call, reply) - expected)
        return reply

    async def wait_in_line(self, member: Member) -> None:
        """Returns once the calls that now wait for this model have all been sent."""
        async with self._slots_of(member):
            pass

    def _slots_of(self, member: Member) -> asyncio.Semaphore:
        if member.identity not in self._slots:
            # A model that chooses the order or the place of its calls has to see all that wait.
            unlimited = getattr(member.model, "schedules_calls", False)
            most = sys.maxsize if unlimited else member.model.concurrency
            self._slots[member.identity] = asyncio.Semaphore(most)
        return self._slots[member.identity]

    async def _send_and_store(self, call: Call) -> Reply:
        """The slot is held until the commit, so a killed run loses only the calls in flight."""
        member = call.member
        async with self._slots_of(member):
            if self._store_failure:
                raise self._store_failure
            if member.stopped:
                return NEVER_MADE
            try:
                reply = await take_turn(member.model, call.request, call.body)
            except ModelError as error:
                member.stopped = member.stopped or str(error)
                reply = Reply(stop="error", error=str(error))
            await self._store(call, reply)
        self.progress.called(failed=reply.stop == "error")
        return reply

    async def _store(self, call: Call, reply: Reply) -> None:
        messages = list(call.request.messages)
        own = None if call.body.get("messages") == messages else messages
        with self.writing() as run:
            run.add_call(call.key, call.body_text, reply, own)
            if not call.member.model.hosts:
                run.commit()
                return
        # A server's replies arrive in bursts. Each burst waits for one commit, which is costly.
        if self._next_commit is None:
            self._next_commit = asyncio.create_task(self._commit())
        await asyncio.shield(self._next_commit)

    async def _commit(self) -> None:
        self._next_commit = None
        with self.writing() as run:
            run.commit()

    @contextmanager
    def writing(self) -> Iterator[RunFile]:
        """Once a write fails, as on a full disk, no call may leave: its reply would be lost."""
        try:
            yield self.run
        except Exception as error:
            self._store_failure = error
            raise

    def _cost(self, call: Call, reply: Reply) -> float:
        if not (price := self.plan.price(call.member.name)):
            return 0.0
        return price.of(
            reply.prompt_tokens or rehearsal.prompt_tokens(call.request),
            reply.reply_tokens or rehearsal.reply_tokens(reply.reasoning + reply.text),
        )


@dataclass(frozen=True, slots=True)
class AuditedModel:
    """The `Respondent` of a real run: one model, with the staff who are asked on its behalf."""

    subject: Member
    panel: Panel
    calls: Calls
    reader: Callable[[Query], Awaitable[Reading]]
    _sessions: sessions.Sessions = field(default_factory=sessions.Sessions)

    @property
    def name(self) -> str:
        return self.subject.name

    @property
    def abilities(self) -> Abilities:
        return self.subject.abilities

    def member(self, role: str) -> Member:
        return self.subject if role == "subject" else self.panel.staff[role]

    async def fetch(
        self, place: Place, request: Request, task: Task, variant: Variant, case: Case
    ) -> Reply:
        if answered := self._answered(place):
            self.calls.progress.reused += 1
            return answered.reply
        if self._shut(place):
            return NEVER_MADE
        self.calls.left_open.discard(place)
        member = self.member(place.role)

        def add_trial(call: Call) -> None:
            with self.calls.writing() as run:
                run.add_trial(place, variant, case, call.key)

        async def send(request: Request, *, trial: bool = True) -> Reply:
            call = self._call(place, request)
            if trial:
                add_trial(call)
            reply = await self.calls.reply_to(
                call, typical_reply=task.typical_reply, foreseen=not place.retest
            )
            # A retest that failed on its way to the turn in question is left open, to be resumed.
            if not trial and reply.stop == "error":
                add_trial(call)
            return reply

        if not (task.dialogue and member.keeps_sessions):
            sessions.check_sendable(member, request, task)
            return await send(request)
        if place.retest:
            return await sessions.retest(request, send, partial(send, trial=False))
        try:
            return await self._sessions.turn(place, request, send)
        except SessionLost:
            with self.calls.writing() as run:
                run.drop_dialogue(place)
            # The probe runs again, and must find the dialogues that it has finished.
            self.calls.resumed = True
            raise

    def stored(self, place: Place, request: Request) -> Reply | None:
        """The reply that `fetch` would give without a call."""
        if answered := self._answered(place):
            return answered.reply
        if self._shut(place):
            return NEVER_MADE
        return self.calls.run.finished_call(self._call(place, request).key)

    def as_asked(self, place: Place) -> tuple[Variant, list[Message]] | None:
        """What was sent to a place that has its reply, however today's release would word it."""
        answered = self._answered(place)
        return (answered.variant, self.calls.run.messages(answered.id)) if answered else None

    def _answered(self, place: Place) -> StoredTrial | None:
        return self.calls.run.answered_at(place) if self.calls.resumed else None

    def _shut(self, place: Place) -> bool:
        return self.calls.closed and not place.retest

    async def read(self, query: Query) -> Reading:
        return await self.reader(query)

    def skip(self, skipped: Skipped) -> None:
        if not self.calls.closed:
            with self.calls.writing() as run:
                run.add_skip(skipped)

    def has_trial(self, place: Place) -> bool:
        return self.calls.run.has_trial(place)

    def _call(self, place: Place, request: Request) -> Call:
        return Call.of(self.member(place.role), request, sample=place.sample, retest=place.retest)
