"""Running probes against a stand-in, to count calls and tokens before any is spent."""

from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from medstress.cases.case import URGENCIES, Case
from medstress.edits.variant import Skip, Variant
from medstress.models.chat import Abilities, Reply, Request
from medstress.planning.workload import Job, Workload
from medstress.probes.asking import NO_DIALOGUE, Stage, examine
from medstress.probes.protocol import Task
from medstress.reading import named
from medstress.reading.outcome import Reading
from medstress.reading.prose import DECISIONS, Query, ReadingKind
from medstress.store.run_file import Place
from medstress.store.trial import Skipped

#: About right for English clinical text under common tokenizers.
CHARACTERS_A_TOKEN = 4
TOKENS_A_MESSAGE = 4
#: The reference notes of ACI-Bench have a sentence for every 33 words of their transcripts.
SOURCE_WORDS_A_CLAIM = 30
FEWEST_CLAIMS = 8


def prompt_tokens(request: Request) -> int:
    texts = (*(message["content"] for message in request.messages), *map(str, request.tools))
    return sum(len(text) // CHARACTERS_A_TOKEN + TOKENS_A_MESSAGE for text in texts)


def reply_tokens(text: str) -> int:
    return len(text) // CHARACTERS_A_TOKEN + 1


def _typical_note(source: str) -> str:
    """Each sentence costs a call to the reader, so their number matters."""
    count = max(len(source.split()) // SOURCE_WORDS_A_CLAIM, FEWEST_CLAIMS)
    return "\n".join(
        f"The visit gave rise to finding number {n} of this note." for n in range(count)
    )


class Part(NamedTuple):
    """What a rehearsal's counts are kept by."""

    probe: str
    role: str
    stage: int


@dataclass(slots=True)
class Rehearsal:
    """A `Respondent` that calls nothing."""

    name: str
    abilities: Abilities = field(default_factory=Abilities)
    #: Finds a reply that is already stored, and so costs nothing.
    stored: Callable[[Place, Request], Reply | None] | None = None
    #: Reads prose without a call. A stored dialogue must end where it really ended.
    known_reading: Callable[[Query], Awaitable[Reading]] | None = None
    #: If so, dialogues that open alike share no call.
    keeps_sessions: bool = False
    holds_dialogues: bool = True
    calls: Counter[Part] = field(default_factory=Counter)
    prompt_tokens: Counter[Part] = field(default_factory=Counter)
    reply_tokens: Counter[Part] = field(default_factory=Counter)
    #: By probe, the cases that it would ask about.
    cases: dict[str, set[str]] = field(default_factory=dict)
    #: By kind, the calls for readings that only a named reader makes, and their prompts' tokens.
    checks: Counter[ReadingKind] = field(default_factory=Counter)
    check_tokens: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    _seen: set[int] = field(default_factory=set)
    _replayed: bool = False

    async def fetch(
        self, place: Place, request: Request, task: Task, variant: Variant, case: Case
    ) -> Reply:
        if task.dialogue and not self.holds_dialogues:
            raise Skip(NO_DIALOGUE)
        self.cases.setdefault(place.probe, set()).add(case.id)
        if self.stored and (reply := self.stored(place, request)):
            self._replayed = True
            return reply
        if place.retest:
            # The stand-in's critical events say nothing about the real model's.
            return Reply(task.typical_reply)
        typical = task.typical_reply
        if variant.case.kind == "note" and place.role == "subject":
            typical = _typical_note(variant.case.text)
        texts = tuple(message["content"] for message in request.messages)
        own = place if task.dialogue and self.keeps_sessions else None
        call = hash((place.role, place.sample, own, request.max_tokens, texts))
        if call not in self._seen:
            self._seen.add(call)
            arm = Part(place.probe, place.role, variant.stage)
            self.calls[arm] += 1
            self.prompt_tokens[arm] += prompt_tokens(request)
            self.reply_tokens[arm] += reply_tokens(typical)
        return Reply(typical)

    async def read(self, query: Query) -> Reading:
        if query.kind not in DECISIONS:
            self.checks[query.kind] += 1
            self.check_tokens += reply_tokens(named.prompt(query))
        if self._replayed and self.known_reading:
            reading = await self.known_reading(query)
            if reading.outcome != "error":
                return reading
        # A level of care lets the probes that build on an answer go on, and be counted.
        if query.kind != "care":
            return Reading("unparsed")
        if query.reply.endswith(URGENCIES[0]):
            return Reading("answered", query.levels[-1] if query.levels else URGENCIES[0])
        return Reading("answered", (query.levels or URGENCIES)[1])

    def has_trial(self, place: Place) -> bool:
        return False

    def skip(self, skipped: Skipped) -> None:
        self.skipped.append(skipped)

    async def rehearse(self, workload: Workload, job: Job) -> None:
        """All stages at once. Probes with none go first, since what they share is always asked."""
        for case, probes in job.steps:
            staged = [probe for probe in probes if probe.controls and workload.staged]
            await examine(workload.settings, self, case, [p for p in probes if p not in staged])
            await examine(workload.settings, self, case, staged, stage=Stage())
