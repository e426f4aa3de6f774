"""Reading while models can be called: a named reader's exam, and its call for each reply."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from medstress.models.chat import Request
from medstress.planning.panel import Member
from medstress.probes.asking import together
from medstress.reading import named
from medstress.reading.exam import exam, mark
from medstress.reading.outcome import Reading
from medstress.reading.prose import Query, ReadingKind
from medstress.running.calls import Call, Calls
from medstress.running.readers import UNANSWERED, NamedReader, read_embedded, read_query
from medstress.running.record import Record
from medstress.running.reread import referred_queries

#: One reading at a time, and never on the thread that keeps the calls moving.
_EMBEDDED_THREAD = ThreadPoolExecutor(1, "medstress-reader")


class ReaderCalls:
    """Gives the reading that `read_query` will give offline, making the calls that it needs.

    `member` is the reader that this command named, already started. One that the run file only
    remembers is sent nothing.
    """

    def __init__(self, member: Member | None, calls: Calls) -> None:
        self._member = member
        self._calls = calls
        self._run = calls.run
        self._reader = NamedReader.load(calls.run)
        if member and (self._reader is None or self._reader.spec != member.spec):
            self._reader = NamedReader(member.name, member.spec, member.model.hosts)
            self._reader.save(calls.run)
        self._exam_locks: dict[ReadingKind, asyncio.Lock] = defaultdict(asyncio.Lock)
        #: An exam whose calls failed is taken up again on resume, and not for every reply.
        self._examined: set[ReadingKind] = set()
        #: Whether a probe went without a reading, and so may have stopped short.
        self.left_waiting = False

    async def read(self, query: Query) -> Reading:
        await self._prepare(query)
        reading = await self.known_reading(query)
        self.left_waiting |= UNANSWERED in reading.detail
        return reading

    async def known_reading(self, query: Query) -> Reading:
        """Makes no call, so it is an `error` where the named reader has yet to answer."""
        if self._reader is None or self._reader.failed(query.kind):
            loop = asyncio.get_running_loop()
            return await loop.run_in_executor(_EMBEDDED_THREAD, read_embedded, query)
        return read_query(self._run, self._reader, query)

    async def read_stored(self) -> None:
        """Have the named reader read every stored reply that it has not read yet."""
        if self._member is None or self._member.stopped:
            return
        record = Record.load(self._run)
        queries = iter(referred_queries(self._run, record.plan, record.models))

        async def work() -> None:
            for query in queries:
                await self._prepare(query)

        await together(*(work() for _ in range(self._member.model.concurrency)))

    async def _prepare(self, query: Query) -> None:
        if self._member is None:
            return
        async with self._exam_locks[query.kind]:
            if query.kind not in self._named.marks and query.kind not in self._examined:
                await self._sit_exam(self._member, query.kind)
                self._examined.add(query.kind)
        if (marks := self._named.marks.get(query.kind)) and marks.passed:
            await self._ask(self._member, [query])

    async def _sit_exam(self, member: Member, kind: ReadingKind) -> None:
        queries = [reply.query for reply in exam(kind)]
        self._calls.progress.say(f"{member.name} sits the reader's exam for `{kind}`.")
        await self._ask(member, queries)
        readings = [self._named.answer(self._run, query) for query in queries]
        if all(reading.outcome != "error" for reading in readings):
            marks = {**self._named.marks, kind: mark(kind, readings, takes_orders=True)}
            self._reader = replace(self._named, marks=marks)
            with self._calls.writing() as run:
                self._reader.save(run)

    async def _ask(self, member: Member, queries: Iterable[Query]) -> None:
        async def ask(query: Query) -> None:
            request = Request(({"role": "user", "content": named.prompt(query)},), named.MAX_TOKENS)
            call = replace(Call.of(member, request), key=self._named.key(query))
            # No rehearsal can tell which replies will come in prose.
            await self._calls.reply_to(call, typical_reply=named.TYPICAL_ANSWER, foreseen=False)

        new = [query for query in queries if not self._run.finished_call(self._named.key(query))]
        await together(*map(ask, new))

    @property
    def _named(self) -> NamedReader:
        assert self._reader is not None
        return self._reader
